package incident

import (
	"fmt"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/tally"
)

func (l *timeline) wantOutlooks(want string) {
	l.Helper()
	var got string
	for _, f := range l.watch.Forecasts(l.terms, monday) {
		got += fmt.Sprintf("%s %s;", f.Producer, f.Outlook)
	}
	if got != want {
		l.Errorf("the outlooks are %q, want %q", got, want)
	}
}

func TestAQuietBrokenProducerStaysBlockedUntilItsOwnRuleChanges(t *testing.T) {
	l := newTimeline(t, "")
	records := bad("job", 500)
	records.Revision, l.terms.Revisions = 1, map[string]uint64{"1": 1}
	l.pass(tick, records)
	l.pass(time.Hour)

	l.terms.Policy.Mode = contract.ModeOff
	l.pass(time.Hour)
	l.terms.Policy.Mode = contract.ModeEnforce
	l.wantOutlooks("job some_blocked;")

	root := l.terms.Contracts[0].Root
	l.terms.Revisions["1"], root.Lookup("id").Description, root.Lookup("email").Pattern = 2, "The order's number", "@"
	l.wantOutlooks("job some_blocked;")

	l.terms.Revisions["1"], root.Lookup("id").Types = 3, contract.TypeString
	if forecast := l.watch.Forecasts(l.terms, l.now)[0]; forecast.Outlook != Untested || forecast.Blocked != 0 {
		t.Errorf("after its field's type has changed, the forecast is %+v", forecast)
	}
}

func TestAPolicyChangeInTheConfigurationRefreshesAForecast(t *testing.T) {
	l := newTimeline(t, "")
	records := bad("job", 500)
	records.Revision, l.terms.Revisions = 1, map[string]uint64{"1": 1}
	l.pass(tick, records)

	// The contract does not set unknown_fields, so the value from gateway.yaml applies.
	l.terms.Revisions["1"], l.terms.Policy.UnknownFields = 2, contract.UnknownStrip
	if forecast := l.watch.Forecasts(l.terms, l.now)[0]; forecast.Outlook != Untested || forecast.Blocked != 0 {
		t.Errorf("after unknown_fields has changed, the forecast is %+v", forecast)
	}
}

func TestAnEnforcedBreachBlocksEveryProducerThatSendsNulls(t *testing.T) {
	l := newTimeline(t, "policy: {on_null_breach: enforce}")
	l.pass(5*tick, nulls("app", 40, 1000), nulls("import", 100, 100), good("web", 100))
	l.wantOutlooks("app some_blocked;import some_blocked;web ready;")
}

func TestManyFieldsAndProducersKeepABoundedNumberOfShares(t *testing.T) {
	var w Watch
	terms, shares := Terms{}, tally.Shares{}
	terms.Policy.NullWindow = 10 * time.Minute
	for n := range 2000 {
		field := fmt.Sprint("f", n)
		terms.Limits, shares[field] = append(terms.Limits, NullLimit{"1", field, 0.01}), tally.Share{Nulls: 9, Total: 9}
	}
	var findings []Finding
	for n := range 100 {
		now := monday.Add(time.Duration(n) * time.Second)
		w.Add(terms, tally.Entry{Key: tally.Key{Version: "1", Producer: fmt.Sprint("p", n%50)}, Nulls: shares, LastSeen: now}, now)
		findings = w.JudgeRecords(terms, now)
	}
	if kept := w.sharesKept(); kept > 2*maxShares || len(findings) == 0 || findings[0].Producer == "" {
		t.Errorf("%d shares are kept, for %d findings", kept, len(findings))
	}
}
