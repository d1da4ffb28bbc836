package incident

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

const tick = time.Minute

// monday is when each timeline starts.
var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// timeline watches one topic, a minute at a time. Between minutes it keeps only
// what the registry would store, so each minute is evaluated as if by a new lease holder.
type timeline struct {
	*testing.T
	now       time.Time
	rules     TopicRules
	evaluator Evaluator
	outages   []freshness.Span
	open      Tracked
	notices   []Notice
}

func newTimeline(t *testing.T, text string) *timeline {
	l := &timeline{T: t, now: monday, evaluator: Evaluator{Health: Health{Topic: "orders"}}}
	l.setContracts("version: 1\nowner: payments\n" + text)
	l.evaluate()
	return l
}

// setContracts replaces the contracts.
func (l *timeline) setContracts(texts ...string) {
	l.Helper()
	l.rules = TopicRules{}
	for _, text := range texts {
		c, _, err := contract.Parse("c.yaml", []byte("topic: orders\n"+
			"fields: {id: integer, email: {type: string, max_null: 5%}, at: {type: timestamp, nullable: true}}\n"+text))
		if err != nil {
			l.Fatal(err)
		}
		l.rules.Contracts = append(l.rules.Contracts, c)
		l.rules.Limits = append(l.rules.Limits, NullLimit{c.Version.String(), "", "email", *c.Root.Lookup("email").MaxNull})
	}
	l.rules.Policy = config.Rules{DefaultOwner: "platform"}.Resolve("orders", l.rules.Contract(""), l.now)
}

func roundTrip[T any](t *testing.T, value *T) {
	text, err := json.Marshal(value)
	if err == nil {
		*value = *new(T)
		err = json.Unmarshal(text, value)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (l *timeline) evaluate() {
	findings := l.evaluator.Evaluate(l.rules, l.now, l.outages)
	if len(findings) > 0 || !l.open.Opened.IsZero() {
		if change := l.open.Review(findings, l.rules, &l.evaluator, l.now, tick); change.Notify != "" {
			l.notices = append(l.notices, Notice{Event: change.Notify, At: l.now, Incident: l.open.Incident})
		}
		roundTrip(l.T, &l.open)
		if !l.open.Resolved.IsZero() {
			l.open = Tracked{}
		}
	}
	roundTrip(l.T, &l.evaluator)
}

// pass lets time go by, with these entries in each minute.
func (l *timeline) pass(d time.Duration, entries ...tally.Entry) {
	for range d / tick {
		l.now = l.now.Add(tick)
		for _, e := range entries {
			e.LastSeen = l.now
			if e.Accepted+e.Flagged > 0 {
				e.LastLanded = l.now
			}
			l.evaluator.Add(l.rules, e, l.now)
		}
		l.evaluate()
	}
}

// want checks the notices since the last check, each as "Mon 01:30 opened payments critical silence".
func (l *timeline) want(lines ...string) (last Incident) {
	l.Helper()
	var got []string
	for _, n := range l.notices {
		var kinds []string
		for _, f := range n.Incident.Findings {
			kinds = append(kinds, string(f.Kind))
		}
		last = n.Incident
		got = append(got, fmt.Sprint(n.At.Format("Mon 15:04 "), n.Event, " ", last.Owner, " ", last.Severity, " ", strings.Join(slices.Compact(kinds), "+")))
	}
	l.notices = nil
	if !slices.Equal(got, lines) {
		l.Fatalf("by %s the notices are %q, want %q", l.now.Format("Mon 15:04"), got, lines)
	}
	return last
}

func (l *timeline) wantSummary(f Finding, want string) {
	l.Helper()
	if f.Summary != want {
		l.Errorf("the summary is %q, want %q", f.Summary, want)
	}
}

func good(producer string, records int64) tally.Entry { return nulls(producer, 0, records) }

func nulls(producer string, nulls, records int64) tally.Entry {
	return tally.Entry{
		Key: tally.Key{Topic: "orders", Version: "1", Producer: producer},
		Sum: tally.Sum{Accepted: records}, Nulls: tally.Shares{"email": {Nulls: nulls, Total: records}},
	}
}

func bad(producer string, records int64) tally.Entry {
	e := good(producer, 0)
	e.Diverted, e.Causes = records, []tally.Cause{{Code: validate.CodeWrongType, Field: "id", Expected: "integer", Found: "string", Records: records}}
	return e
}
