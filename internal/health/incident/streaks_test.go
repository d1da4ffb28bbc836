package incident

import (
	"slices"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

func TestAMillionViolationsMakeOnePage(t *testing.T) {
	l := newTimeline(t, "")
	l.pass(100*tick, bad("web", 10_000), good("web", 1))
	l.wantSummary(l.want("Mon 00:02 opened payments critical violations").Findings[0],
		"records from web break the contract and are sent to dead-letter.orders: wrong_type at id (expected integer, found string)")
	l.pass(time.Hour, good("web", 1))
	if f := l.want("Mon 01:50 resolved payments critical violations").Findings; len(f) != 1 || f[0].Records != 1_000_000 {
		t.Errorf("got %+v", f)
	}
}

func TestABadRecordInEachHourlyBatchPagesOnce(t *testing.T) {
	l := newTimeline(t, hourly)
	for range 5 {
		l.pass(tick, bad("export", 1), good("export", 100))
		l.pass(tick, good("export", 100))
		l.pass(58 * tick)
	}
	l.pass(tick, good("export", 100))
	l.want("Mon 00:02 opened payments critical violations", "Mon 05:01 resolved payments critical violations")
}

func TestObservedViolationsOnlyWarn(t *testing.T) {
	l := newTimeline(t, "policy: {mode: observe}\nconsumers: [{name: mailer, fields: [email]}, {name: billing, fields: [id]}]")
	flagged := bad("web", 1)
	flagged.Sum = tally.Sum{Flagged: 1}
	l.pass(5*tick, flagged)
	if f := l.want("Mon 00:02 opened payments warning violations").Findings[0]; !slices.Equal(f.Consumers, []string{"billing"}) {
		t.Errorf("got %+v", f)
	}
	l.rules.Policy.Mode = contract.ModeEnforce
	l.pass(5*tick, bad("web", 1))
	l.want("Mon 00:07 updated payments critical violations")
}

func TestViolationsPointAtTheirLettersIfThereAreAny(t *testing.T) {
	flagged := bad("web", 1)
	flagged.Sum = tally.Sum{Flagged: 1}
	l := newTimeline(t, "policy: {mode: observe}")
	l.pass(5*tick, flagged)
	if f := l.want("Mon 00:02 opened payments warning violations").Findings[0]; f.Action != "gateway status orders" {
		t.Errorf("under observe: %+v", f)
	}
	l = newTimeline(t, "")
	l.pass(5*tick, bad("web", 1))
	if f := l.want("Mon 00:02 opened payments critical violations").Findings[0]; f.Action != "gateway dlq list orders" {
		t.Errorf("under enforce: %+v", f)
	}
}

func TestATopicWithoutAContractPagesOnlyIfItIsEnforced(t *testing.T) {
	l := newTimeline(t, "")
	l.setContracts()
	e := tally.Entry{Key: tally.Key{Topic: "orders", Producer: "web"}, Sum: tally.Sum{Accepted: 1}}
	l.grow(0)
	l.pass(tick, e)
	l.pass(time.Hour)
	l.grow(100)
	l.pass(time.Hour)
	l.want()
	l.rules.Policy.Mode = contract.ModeEnforce
	e.Sum, e.Causes = tally.Sum{Diverted: 1}, []tally.Cause{{Code: validate.CodeNoContract, Records: 1}}
	l.pass(2*tick, e)
	l.want("Mon 02:03 opened platform critical violations")
}

const aged = "freshness: {max_age: 15m, time_field: at}"

func TestStaleRecordsPage(t *testing.T) {
	l := newTimeline(t, aged)
	stale := good("web", 10)
	stale.Stale = 3
	l.pass(30*tick, stale)
	l.wantSummary(l.want("Mon 00:02 opened payments critical stale").Findings[0], "records from web are stale: at is more than 15m old on arrival")
	l.pass(30*tick, good("web", 10))
	l.want("Mon 00:40 resolved payments critical stale")
}

func TestRecordsWithoutATimeAreNeverHealthy(t *testing.T) {
	l := newTimeline(t, aged)
	some, all := good("web", 10), good("web", 10)
	some.Untimed, all.Untimed = 9, 10
	for range 10 {
		l.pass(5*tick, all)
		if !l.evaluator.AgeUnknown {
			t.Fatal("the age counts as known")
		}
		l.pass(tick, some)
	}
	l.want()
	l.pass(time.Hour, all)
	l.pass(time.Hour)
	l.wantSummary(l.want("Mon 01:12 opened payments warning age_unknown").Findings[0], "max_age cannot be evaluated: at is missing in every record from web")
	l.pass(tick, good("web", 1))
	if l.evaluator.AgeUnknown {
		t.Error("the age is still unknown")
	}
	l.want("Mon 03:01 resolved payments warning age_unknown")
}

func TestEnforcingAFixedProducerIsNotCritical(t *testing.T) {
	l := newTimeline(t, "policy: {mode: observe}")
	flagged := bad("web", 1)
	flagged.Sum = tally.Sum{Flagged: 1}
	l.pass(5*tick, flagged)
	l.pass(tick, good("web", 1))
	l.rules.Policy.Mode = contract.ModeEnforce
	l.pass(time.Hour, good("web", 1))
	l.wantSummary(l.want("Mon 00:02 opened payments warning violations", "Mon 00:15 resolved payments warning violations").Findings[0],
		"records from web break the contract and are let through under observe: wrong_type at id (expected integer, found string)")
}
