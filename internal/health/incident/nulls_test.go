package incident

import (
	"slices"
	"testing"
	"time"

	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

func TestAHoveringRatePagesOnce(t *testing.T) {
	l := newTimeline(t, "consumers: [{name: mailer, fields: [email]}, {name: billing, fields: [id]}]")
	for _, perMille := range []int64{51, 49, 52} {
		l.pass(10*tick, good("app", 500), nulls("web", perMille, 500))
	}
	f := l.want("Mon 00:02 opened payments critical null_breach").Findings[0]
	l.wantSummary(f, "email was null in 5.1% of records, over its limit of 5%")
	if f.Producer != "web" || !slices.Equal(f.Consumers, []string{"mailer"}) {
		t.Errorf("got %+v", f)
	}
	l.pass(time.Hour, nulls("web", 48, 1000))
	l.want()
	l.pass(time.Hour, nulls("web", 48, 1000)) // It takes about 100,000 records to tell 4.8% from 5%.
	l.want("Mon 02:21 resolved payments critical null_breach")
}

func TestARateAtTheLimitIsNoBreach(t *testing.T) {
	for perMille := range int64(1000) {
		n := nullWindow{added: tally.Share{Total: 1}, Slots: []slot{{Share: tally.Share{Nulls: perMille, Total: 1000}}}}
		n.evaluate(float64(perMille)/10/100, tick, 1, monday)
		if !n.Breach.Since.IsZero() {
			t.Errorf("%d nulls in 1000 breach a limit of as many", perMille)
		}
	}
}

func TestTheWindowStretchesOnASlowTopic(t *testing.T) {
	l := newTimeline(t, "")
	trickle := func(records int, e tally.Entry) {
		for range records {
			l.pass(4 * tick)
			l.pass(tick, e)
		}
	}
	trickle(6, nulls("web", 1, 1))
	trickle(93, good("web", 1))
	if rate := l.evaluator.Nulls[0]; l.want().ID != 0 || rate.Evaluated || rate.Share != (tally.Share{Nulls: 6, Total: 99}) {
		t.Fatalf("got %+v", rate)
	}
	if slots := len(l.evaluator.State.Windows[0].Slots); slots > maxSlots {
		t.Errorf("the window has %d slots", slots)
	}
	trickle(99, good("web", 1))
	l.want("Mon 08:21 opened payments critical null_breach") // Ten minutes under the limit are not a whole window.
	trickle(2, good("web", 1))
	l.want("Mon 16:40 resolved payments critical null_breach")
}

func TestOnlyNewRecordsStartABreach(t *testing.T) {
	l := newTimeline(t, "")
	l.pass(5*tick, good("web", 1000))
	l.pass(tick, nulls("web", 10, 100))
	l.pass(time.Hour) // The window shrinks to the last hundred.
	l.want()
}

func TestABreachClearsAfterABurstOfGoodRecords(t *testing.T) {
	l := newTimeline(t, "")
	l.pass(tick, nulls("web", 100, 100))
	l.pass(tick, good("web", 100))
	l.pass(time.Hour)
	l.want("Mon 00:02 opened payments critical null_breach", "Mon 00:21 resolved payments critical null_breach")
}

func TestABreachEndsWithItsVersionOrItsTraffic(t *testing.T) {
	l := newTimeline(t, "")
	l.pass(2*tick, nulls("web", 100, 100))
	l.setContracts("version: 2\nowner: payments")
	l.pass(tick)
	l.want("Mon 00:02 opened payments critical null_breach", "Mon 00:03 resolved payments critical null_breach")

	l = newTimeline(t, "")
	l.pass(2*tick, nulls("web", 100, 100))
	l.now = l.now.Add(maxRecordWait - tick)
	l.pass(5 * tick)
	l.want("Mon 00:02 opened payments critical null_breach", "Mon 00:03 resolved payments critical null_breach")
}

func TestRefusedNullsBelongToTheirBreach(t *testing.T) {
	l := newTimeline(t, hourly+"policy: {on_null_breach: enforce}")
	l.pass(tick, nulls("web", 100, 100))
	refused := nulls("web", 100, 100)
	refused.Sum, refused.Causes = tally.Sum{Diverted: 100}, []tally.Cause{{Code: validate.CodeNullSLA, Field: "email", Records: 100}}
	l.pass(3*time.Hour, refused)
	l.wantSummary(l.want("Mon 00:02 opened payments critical null_breach").Findings[0],
		"email was null in 100% of records, over its limit of 5%; records with a null there are now sent to dead-letter.orders")
	l.pass(time.Hour, good("web", 100))
	l.want("Mon 03:21 resolved payments critical null_breach")
}
