package incident

import (
	"cmp"
	"slices"
	"time"

	"contractgateway/internal/tally"
	"contractgateway/validate"
)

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
