package incident

import (
	"fmt"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

func (l *timeline) wantOutlooks(want string) {
	l.Helper()
	var got string
	for _, f := range l.evaluator.Forecasts(l.rules, monday) {
		got += fmt.Sprintf("%s %s;", f.Producer, f.Outlook)
	}
	if got != want {
		l.Errorf("the outlooks are %q, want %q", got, want)
	}
}

func TestAQuietBrokenProducerStaysBlockedUntilItsOwnRuleChanges(t *testing.T) {
	l := newTimeline(t, "")
	records := bad("job", 500)
	records.Revision, l.rules.Revisions = 1, map[string]uint64{"1": 1}
	l.pass(tick, records)
	l.pass(time.Hour)

	l.rules.Policy.Mode = contract.ModeOff
	l.pass(time.Hour)
	l.rules.Policy.Mode = contract.ModeEnforce
	l.wantOutlooks("job some_blocked;")

	root := l.rules.Contracts[0].Root
	l.rules.Revisions["1"], root.Lookup("id").Description, root.Lookup("email").Pattern = 2, "The order's number", "@"
	l.wantOutlooks("job some_blocked;")

	l.rules.Revisions["1"], root.Lookup("id").Types = 3, contract.TypeString
	if forecast := l.evaluator.Forecasts(l.rules, l.now)[0]; forecast.Outlook != Untested || forecast.Blocked != 0 {
		t.Errorf("after its field's type has changed, the forecast is %+v", forecast)
	}
}

func TestAPolicyChangeInTheConfigurationEndsOnlyItsOwnCause(t *testing.T) {
	l := newTimeline(t, "")
	wrongType, unknownKey := bad("job", 500), bad("web", 500)
	unknownKey.Causes = []tally.Cause{{Code: validate.CodeUnknownField, Field: "extra", Records: 500}}
	wrongType.Revision, unknownKey.Revision, l.rules.Revisions = 1, 1, map[string]uint64{"1": 1}
	l.pass(tick, wrongType, unknownKey)
	l.wantOutlooks("job some_blocked;web some_blocked;")

	// The contract sets neither key, so the values from gateway.yaml apply, and the contract is not revised.
	l.rules.Revisions["1"], l.rules.Policy.UnknownFields, l.rules.Policy.Tombstones = 2, contract.UnknownStrip, contract.TombstonesForbid
	l.wantOutlooks("job some_blocked;web untested;")
}

func TestAnEnforcedBreachBlocksEveryProducerThatSendsNulls(t *testing.T) {
	l := newTimeline(t, "policy: {on_null_breach: enforce}")
	l.pass(5*tick, nulls("app", 40, 1000), nulls("import", 100, 100), good("web", 100))
	l.wantOutlooks("app some_blocked;import some_blocked;web ready;")
}

func TestManyFieldsAndProducersKeepABoundedNumberOfShares(t *testing.T) {
	var w Evaluator
	rules, shares := TopicRules{}, tally.Shares{}
	rules.Policy.NullWindow = 10 * time.Minute
	for n := range 2000 {
		field := fmt.Sprint("f", n)
		rules.Limits, shares[field] = append(rules.Limits, NullLimit{"1", "", field, 0.01}), tally.Share{Nulls: 9, Total: 9}
	}
	var findings []Finding
	for n := range 100 {
		now := monday.Add(time.Duration(n) * time.Second)
		w.Add(rules, tally.Entry{Key: tally.Key{Version: "1", Producer: fmt.Sprint("p", n%50)}, Nulls: shares, LastSeen: now}, now)
		findings = w.EvaluateRecords(rules, now)
	}
	if kept := w.sharesKept(); kept > 2*maxShares || len(findings) == 0 || findings[0].Producer == "" {
		t.Errorf("%d shares are kept, for %d findings", kept, len(findings))
	}
}

func TestMostlyUncheckedProducerIsNotReady(t *testing.T) {
	l := newTimeline(t, "")
	unchecked := good("job", 0)
	unchecked.Accepted, unchecked.Unchecked = 5000, 5000
	l.pass(tick, unchecked, good("job", 1))
	l.wantOutlooks("job untested;")
	l.pass(time.Hour, good("job", 1))
	l.wantOutlooks("job ready;")
}

func TestUnresolvedRecordsAskForAReplayAndBlameNoProducer(t *testing.T) {
	l := newTimeline(t, "")
	unresolved := good("job", 0)
	unresolved.Diverted, unresolved.Unresolved = 50, 50
	l.pass(tick, good("job", 10))
	l.pass(3*tick, unresolved)
	l.wantOutlooks("job ready;")
	f := l.open.Findings
	if len(l.notices) != 1 || len(f) != 1 || f[0].Kind != SchemaUnavailable || f[0].Severity != Warning || f[0].Action != "gateway dlq replay orders" {
		t.Errorf("%d notices, of the findings %+v", len(l.notices), f)
	}
}
