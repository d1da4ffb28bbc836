package incident

import (
	"cmp"
	"slices"
	"time"

	"contractgateway/internal/tally"
	"contractgateway/validate"
)

// The warnings before a topic's enforce_from. Each is a kind of its own, so that each is news.
const (
	EnforcedIn14Days Kind = "enforced_in_14d"
	EnforcedIn7Days  Kind = "enforced_in_7d"
	EnforcedIn1Day   Kind = "enforced_in_1d"
)

var countdown = []struct {
	kind  Kind
	ahead time.Duration
}{{EnforcedIn1Day, 24 * time.Hour}, {EnforcedIn7Days, 7 * 24 * time.Hour}, {EnforcedIn14Days, 14 * 24 * time.Hour}}

// judgeDate warns of a date that would block records. It wakes nobody, and
// clears when the topic is ready or the date moves.
func (w *Watch) judgeDate(terms Terms, now time.Time) []Finding {
	date := terms.Policy.EnforceFrom
	if !terms.Policy.Pending {
		return nil
	}
	f := Finding{Severity: Warning, Summary: "enforcement begins at " + date.UTC().Format(time.RFC3339), Action: "gateway rollout status " + w.Topic}
	switch {
	case len(terms.Contracts) == 0 && !w.LastSeen.IsZero():
		f.Summary, f.Action = f.Summary+", and without a contract every record will be blocked", "gateway draft --live "+w.Topic
	case slices.ContainsFunc(w.Memory.Runs, func(r run) bool { return r.Kind == Violations }):
		f.Summary += ", and the records that break the contract will be blocked"
	default:
		return nil
	}
	for _, step := range countdown {
		if f.Kind, f.Since = step.kind, date.Add(-step.ahead); !now.Before(f.Since) {
			return []Finding{f}
		}
	}
	return nil
}

// Outlook is what enforcing would do to records.
type Outlook string

// The outlooks, worst first.
const (
	AllBlocked  Outlook = "all_blocked"
	SomeBlocked Outlook = "some_blocked"
	// Untested has had no record under the present contracts.
	Untested Outlook = "untested"
	Ready    Outlook = "ready"
)

// Worse returns the worse of two outlooks.
func (o Outlook) Worse(other Outlook) Outlook {
	order := []Outlook{AllBlocked, SomeBlocked, Untested, Ready}
	return order[min(slices.Index(order, o), slices.Index(order, other))]
}

// Forecast is what enforcing would do to one producer's records on one topic.
type Forecast struct {
	Producer string    `json:"producer"`
	Outlook  Outlook   `json:"outlook" enum:"all_blocked,some_blocked,untested,ready"`
	LastSeen time.Time `json:"last_seen,omitzero"`
	Blocked  int64     `json:"blocked,omitempty" doc:"How many records have broken the contract since the producer last mended"`
	Causes   []Blocker `json:"causes,omitempty" doc:"The commonest first"`
}

// Blocker is one reason for which records would be blocked.
type Blocker struct {
	Code  validate.Code `json:"code"`
	Field string        `json:"field,omitempty"`
}

// Forecasts covers each producer that is known. What came before revised was
// judged by other contracts, so it says nothing.
func (w *Watch) Forecasts(hasContract bool, revised time.Time) []Forecast {
	forecasts, producers := []Forecast{}, slices.Clone(w.Producers)
	for _, r := range w.Memory.Runs {
		if r.Kind == Violations && !slices.ContainsFunc(producers, func(p Producer) bool { return p.Name == r.Producer }) {
			producers = append(producers, Producer{Name: r.Producer, Arrivals: Arrivals{LastSeen: r.Last}})
		}
	}
	for _, p := range producers {
		f := Forecast{Producer: p.Name, Outlook: Ready, LastSeen: p.LastSeen}
		var causes []tally.Cause
		for _, r := range w.Memory.Runs {
			if r.Kind == Violations && r.Producer == p.Name && r.Last.After(revised) {
				f.Outlook, f.Blocked, causes = SomeBlocked, f.Blocked+r.Records, tally.AddCauses(causes, r.Causes)
			}
		}
		switch {
		case !hasContract:
			f.Outlook, f.Blocked, causes = AllBlocked, 0, []tally.Cause{{Code: validate.CodeNoContract}}
		case !p.LastSeen.After(revised):
			f.Outlook = Untested
		}
		slices.SortStableFunc(causes, func(a, b tally.Cause) int { return cmp.Compare(b.Records, a.Records) })
		for _, c := range causes {
			f.Causes = append(f.Causes, Blocker{c.Code, c.Field})
		}
		forecasts = append(forecasts, f)
	}
	return forecasts
}
