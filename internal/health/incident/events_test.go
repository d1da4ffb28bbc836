package incident

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

const (
	byType      = "event_type: {field: type}\nevents:\n"
	typedFields = "topic: orders\nversion: 1\nowner: payments\nfields: {type: string, id: integer, email: {type: string, max_null: 5%}}\n"
)

// setTyped replaces the contracts by one with the common fields type, id and email, followed by text.
func (l *timeline) setTyped(text string) {
	l.Helper()
	c, _, err := contract.Parse("c.yaml", []byte(typedFields+text))
	if err != nil {
		l.Fatal(err)
	}
	l.rules.Contracts, l.rules.Limits = []*contract.Contract{c}, nil
	for event := range c.ByEvent() {
		l.rules.Limits = append(l.rules.Limits, NullLimit{"1", event, "email", 0.05})
	}
}

func newTypedTimeline(t *testing.T, text string) *timeline {
	l := newTimeline(t, "")
	l.setTyped(text)
	l.evaluate()
	return l
}

// fifteenTypes declares the types t1 to t15, each with a cadence of as many times ten minutes as its number.
func fifteenTypes() (text string, names []string) {
	text = byType
	for n := 1; n <= 15; n++ {
		text += fmt.Sprintf("  t%d: {freshness: {every: %dm}}\n", n, 10*n)
		names = append(names, fmt.Sprint("t", n))
	}
	return text, names
}

func typed(e tally.Entry, events ...string) (entries []tally.Entry) {
	for _, e.Event = range events {
		entries = append(entries, e)
	}
	return entries
}

func TestANullRateIsMeasuredAmongItsOwnType(t *testing.T) {
	l := newTypedTimeline(t, byType+"  placed: {}\n  viewed: {}")
	l.pass(2*tick, slices.Concat(typed(nulls("web", 30, 100), "placed"), typed(good("web", 100_000), "viewed"))...)
	i := l.want("Mon 00:02 opened payments critical null_breach")
	l.wantSummary(i.Findings[0], "email was null in 30% of records of the event type placed, over its limit of 5%")
}

func TestOneCauseInEveryTypeIsOneFinding(t *testing.T) {
	text, names := fifteenTypes()
	for kind, e := range map[string]tally.Entry{"null_breach": nulls("web", 100, 100), "violations": bad("web", 1)} {
		l := newTypedTimeline(t, text)
		for reached := 1; reached <= len(names); reached++ {
			l.pass(tick, append(typed(good("web", 1), names...), typed(e, names[:reached]...)...)...)
		}
		l.want("Mon 00:02 opened payments critical " + kind)
		if findings := l.open.Findings; len(findings) != 1 || len(findings[0].Events) != 15 || !strings.Contains(findings[0].Summary, "the event types t") {
			t.Errorf("the findings are %+v", findings)
		}
	}
}

func TestEachTypeThatStopsWhileOthersFlowPages(t *testing.T) {
	text, names := fifteenTypes()
	l := newTypedTimeline(t, "freshness: {every: 1h}\n"+text)
	l.pass(tick, typed(good("web", 1), names...)...)
	l.pass(time.Hour, typed(good("web", 1), names[1:]...)...)
	i := l.want("Mon 00:17 opened payments critical silence")
	l.wantSummary(i.Findings[0], "records of the event type t1 have stopped; the contract promises one every 10m")
	l.pass(time.Hour, typed(good("web", 1), names[2:]...)...)
	l.want("Mon 01:32 updated payments critical silence")
	l.pass(tick, typed(good("web", 1), names...)...)
	l.want("Mon 02:02 resolved payments critical silence")
}

func TestASilentTopicIsOnePageWhateverItsTypesPromise(t *testing.T) {
	text, names := fifteenTypes()
	for _, cadence := range []string{"", "freshness: {every: 1h}\n", "freshness: {every: 2m}\n"} {
		l := newTypedTimeline(t, cadence+text)
		l.pass(tick, typed(good("web", 1), names...)...)
		l.pass(5 * time.Hour)
		active := slices.DeleteFunc(slices.Clone(l.open.Findings), func(f Finding) bool { return !f.active() })
		for back := 1; back <= len(names); back++ {
			l.pass(tick, typed(good("web", 1), names[:back]...)...)
		}
		if len(active) != 1 || len(l.notices) != 2 || l.notices[1].Event != Resolved || l.notices[1].Incident.Unchecked() {
			t.Errorf("with %q the findings were %+v, and the notices are %+v", cadence, active, l.notices)
		}
	}
}

func TestABadRecordInEachRunOfAnHourlyTypePagesOnce(t *testing.T) {
	l := newTypedTimeline(t, byType+"  viewed: {}\n  billed: {freshness: {every: 1h}}")
	for range 3 {
		l.pass(tick, slices.Concat(typed(bad("web", 1), "billed"), typed(good("web", 9), "billed"))...)
		l.pass(59*tick, typed(good("web", 9), "viewed")...)
	}
	l.want("Mon 00:02 opened payments critical violations")
	if got := l.evaluator.Forecasts(l.rules, monday)[0].Outlook; got != SomeBlocked {
		t.Errorf("good records of another type make the producer %s", got)
	}
	l.pass(tick, typed(good("web", 9), "billed")...)
	l.want("Mon 03:01 resolved payments critical violations")
	if got := l.evaluator.Forecasts(l.rules, monday)[0].Outlook; got != Ready {
		t.Errorf("the fixed producer is %s", got)
	}
}

func TestEachTypeHasItsOwnMaxAge(t *testing.T) {
	l := newTypedTimeline(t, byType+"  viewed: {}\n  placed: {freshness: {max_age: 5m}}\n  billed: {freshness: {max_age: 1h}}")
	stale, untimed := good("web", 1), good("web", 1)
	stale.Stale, untimed.Untimed = 1, 1
	l.pass(15*tick, slices.Concat(typed(stale, "placed"), typed(untimed, "billed"), typed(good("web", 1), "viewed"))...)
	i := l.want("Mon 00:02 opened payments critical stale", "Mon 00:12 updated payments critical stale+age_unknown")
	l.wantSummary(i.Findings[0], "records of the event type placed from web are stale: the Kafka timestamp is more than 5m old on arrival")
	l.wantSummary(i.Findings[1], "max_age cannot be evaluated: the Kafka timestamp is missing in every record of the event type billed from web")
}

func TestABreachAcrossAllTypesEndsWhenTheyAreToldApart(t *testing.T) {
	l := newTimeline(t, "")
	l.pass(2*tick, nulls("web", 50, 100))
	l.want("Mon 00:02 opened payments critical null_breach")
	l.setTyped(byType + "  placed: {}\n  viewed: {}")
	l.pass(tick)
	i := l.want("Mon 00:03 resolved payments critical null_breach")
	if !i.Unchecked() || !strings.Contains(i.Findings[0].Because, "afresh, for each event type") {
		t.Errorf("the breach ended as %+v", i.Findings[0].Ending)
	}
}

func TestARulesRateHasItsOwnWords(t *testing.T) {
	l, e, path := newTimeline(t, ""), good("web", 100), fieldpath.Rule("in_order")
	l.rules.Limits, e.Nulls = []NullLimit{{"1", "", path, 0.01}}, tally.Shares{path: {Nulls: 3, Total: 100}}
	l.pass(2*tick, e)
	l.wantSummary(l.want("Mon 00:02 opened payments critical rule_breach").Findings[0], "the rule in_order failed for 3% of records; its limit is 1%")
	l.rules.Limits = nil
	l.pass(tick)
	if got := l.want("Mon 00:03 resolved payments critical rule_breach").Findings[0].Outcome(); strings.Contains(got, "null") {
		t.Errorf("the resolve says %q", got)
	}
}

func TestCausesBeyondTheValueAreNamedAndOutliveOtherEdits(t *testing.T) {
	const text = "key: uuid\nheaders: {trace: string}\n" + byType + "  placed: {rules: {positive: value.id > 0}}\n"
	for _, c := range []struct {
		event           string
		cause           tally.Cause
		words, from, to string
	}{
		{"placed", tally.Cause{Code: validate.CodeRule, Field: "(rules).positive"}, "the rule positive fails in the event type placed", "> 0", ">= 0"},
		{"placed", tally.Cause{Code: validate.CodeWrongType, Field: "(key)"}, "wrong_type at the key in", "uuid", "string"},
		{"placed", tally.Cause{Code: validate.CodeRequired, Field: "(headers).trace"}, "required at the header trace in", "trace:", "span:"},
		{"", tally.Cause{Code: validate.CodeUnknownEvent, Field: "type"}, "type names no declared event type", "  placed:", "  held: {}\n  placed:"},
	} {
		l, e := newTypedTimeline(t, text), bad("web", 1)
		c.cause.Records = 1
		e.Event, e.Revision, e.Causes, l.rules.Revisions = c.event, 1, []tally.Cause{c.cause}, map[string]uint64{"1": 1}
		l.pass(2*tick, e)
		if got := l.open.Findings[0].Summary; !strings.Contains(got, c.words) {
			t.Errorf("the summary is %q, want %q in it", got, c.words)
		}
		l.rules.Revisions["1"] = 2
		for revised, want := range map[string]Outlook{"description: other\n" + text: SomeBlocked, strings.Replace(text, c.from, c.to, 1): Untested} {
			l.setTyped(revised)
			if got := l.evaluator.Forecasts(l.rules, l.now)[0].Outlook; got != want {
				t.Errorf("after %s, the producer is %s under %q, want %s", c.cause.Code, got, revised, want)
			}
		}
	}
}

func TestOtherTypesDoNotShowThatAFailingTypeIsReadyAfterARevision(t *testing.T) {
	const viewed = byType + "  viewed: {}\n"
	l := newTypedTimeline(t, viewed+"  billed: {}\n  refunded: {}")
	revise := func(revision uint64, text string) {
		l.rules.Revisions = map[string]uint64{"1": revision}
		l.setTyped(text)
	}
	send := func(e tally.Entry, events ...string) {
		e.Revision = l.rules.Revisions["1"]
		l.pass(tick, typed(e, events...)...)
	}
	revise(1, viewed+"  billed: {}\n  refunded: {}")
	send(bad("web", 1), "billed", "refunded")
	revise(2, viewed+"  billed: {}\n  held: {}")
	send(good("web", 1), "viewed")
	l.wantOutlooks("web some_blocked;")
	send(good("web", 1), "billed")
	l.wantOutlooks("web ready;")
}
