package incident

import (
	"cmp"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

const (
	// maxFailing limits the failing producers that a topic remembers. Further producers share one entry.
	maxFailing = 100
	// failingKept is how long an idle failing producer is remembered. It is longer than the interval of a monthly job.
	failingKept = 35 * 24 * time.Hour
)

// Outlook says what enforcing a topic's contracts would do to a producer's records.
type Outlook string

// The outlooks, worst first.
const (
	AllBlocked  Outlook = "all_blocked"
	SomeBlocked Outlook = "some_blocked"
	// Untested means that the producer has sent no record under the current contracts.
	Untested Outlook = "untested"
	Ready    Outlook = "ready"
)

// Worse returns the worse of two outlooks.
func (o Outlook) Worse(other Outlook) Outlook {
	order := []Outlook{AllBlocked, SomeBlocked, Untested, Ready}
	return order[min(slices.Index(order, o), slices.Index(order, other))]
}

// Forecast predicts what enforcement would do to one producer's records on one topic.
type Forecast struct {
	Producer string    `json:"producer"`
	Outlook  Outlook   `json:"outlook" enum:"all_blocked,some_blocked,untested,ready"`
	LastSeen time.Time `json:"last_seen,omitzero"`
	Blocked  int64     `json:"blocked,omitempty" doc:"How many records have broken rules that are still in force, since the producer last recovered"`
	Causes   []Blocker `json:"causes,omitempty" doc:"The commonest first"`
}

// Blocker is one reason for which records would be blocked.
type Blocker struct {
	Code  validate.Code `json:"code"`
	Field string        `json:"field,omitempty"`
}

// String says what is wrong, such as "wrong_type at total" or "the rule end_after_start fails".
func (b Blocker) String() string {
	place := fieldpath.Describe(b.Field)
	_, isRule := fieldpath.RuleName(b.Field)
	switch {
	case b.Code == validate.CodeUnknownEvent && b.Field == "":
		return "their event type is not declared (unknown_event)"
	case b.Code == validate.CodeUnknownEvent:
		return place + " names no declared event type (unknown_event)"
	case isRule && b.Code == validate.CodeLimit:
		return place + " passes its cost limit"
	case isRule:
		return place + " fails"
	case b.Field == "":
		return string(b.Code)
	}
	return string(b.Code) + " at " + place
}

// noteFailing remembers a producer's bad records until it sends only good ones, at least a null_window later. Unlike a
// finding, this entry does not end just because the producer is idle, or sends good records of other event types.
func (w *Evaluator) noteFailing(rules TopicRules, e tally.Entry, bad int64, causes []tally.Cause) {
	if bad == 0 && e.Accepted > e.Tombstones+e.Unchecked {
		for i := range w.State.Failing {
			w.State.Failing[i].noteGoodEvent(e, rules)
		}
	}
	w.State.Failing = slices.DeleteFunc(w.State.Failing, func(r streak) bool {
		if r.Producer != e.Producer {
			return false
		}
		revised := r.revisedFor(e, rules) && (bad > 0 || len(r.Events) == 0)
		return revised || bad == 0 && e.Accepted > e.Tombstones+e.Unchecked && e.LastSeen.Sub(r.Last) >= rules.Policy.NullWindow && len(r.Events) == 0
	})
	if bad > 0 && rules.isCurrent(e.Version, e.Revision) {
		w.State.Failing = extend(w.State.Failing, maxFailing, Violations, e, bad, causes)
		for i := range w.State.Failing {
			if r := &w.State.Failing[i]; r.Version == e.Version && r.Revision == e.Revision && (r.Producer == e.Producer || r.Producer == tally.Other) {
				r.noteRules(rules, e.Event, causes)
			}
		}
	}
}

// reviewFailing forgets the failing producers that have been idle for failingKept. It also imports the streaks that
// release 1 stored, which have no revision.
func (w *Evaluator) reviewFailing(now time.Time) {
	for _, r := range w.State.Streaks {
		if r.Kind == Violations && r.Revision == 0 && !slices.ContainsFunc(w.State.Failing, func(known streak) bool { return known.Producer == r.Producer }) {
			r.Causes, r.Events = slices.Clone(r.Causes), slices.Clone(r.Events)
			w.State.Failing = append(w.State.Failing, r)
		}
	}
	w.State.Failing = slices.DeleteFunc(w.State.Failing, func(r streak) bool {
		if now.Sub(r.Last) < failingKept {
			return false
		}
		w.Producers = slices.DeleteFunc(w.Producers, func(p Producer) bool { return p.Name == r.Producer && !p.LastSeen.After(r.Last) })
		return true
	})
}

// leavesUntested reports whether the streak is a producer's latest evidence. Its causes may no longer
// apply after a change of policy, which does not show that the producer's records are good now.
func (r streak) leavesUntested(p Producer, rules TopicRules) bool {
	live := r.Version != "" && rules.Contract(r.Version) != nil
	return r.Producer == p.Name && !rules.isCurrent(r.Version, r.Revision) && (live || !p.LastSeen.After(r.Last))
}

// blocking returns, for each producer, the records that enforcing the rules would block.
func (w *Evaluator) blocking(rules TopicRules) (streaks []streak) {
	for _, r := range w.State.Failing {
		if !rules.isCurrent(r.Version, r.Revision) {
			r = r.stillFailing(rules)
		}
		if r.Records > 0 {
			streaks = append(streaks, r)
		}
	}
	for _, n := range w.State.Windows {
		if n.Breach.Since.IsZero() || rules.Policy.OnNullBreach != contract.ReactionEnforce {
			continue
		}
		for _, s := range n.nullSenders() {
			streaks = append(streaks, streak{Producer: s.Name, Records: s.Nulls, Causes: []tally.Cause{{Code: validate.CodeNullSLA, Field: n.Field, Records: s.Nulls}}})
		}
	}
	return streaks
}

// Forecasts returns a forecast for each known producer. Records from before revised were validated against other
// contracts, so they do not show that a producer is ready.
func (w *Evaluator) Forecasts(rules TopicRules, revised time.Time) []Forecast {
	forecasts, producers, blocking := []Forecast{}, slices.Clone(w.Producers), w.blocking(rules)
	for _, r := range slices.Concat(w.State.Failing, blocking) {
		if !slices.ContainsFunc(producers, func(p Producer) bool { return p.Name == r.Producer }) {
			producers = append(producers, Producer{Name: r.Producer, Arrivals: Arrivals{LastSeen: r.Last}})
		}
	}
	for _, p := range producers {
		f := Forecast{Producer: p.Name, Outlook: Ready, LastSeen: p.LastSeen}
		var causes []tally.Cause
		for _, r := range blocking {
			if r.Producer == p.Name {
				f.Blocked, causes = f.Blocked+r.Records, tally.AddCauses(causes, r.Causes)
			}
		}
		switch {
		case len(rules.Contracts) == 0:
			f.Outlook, f.Blocked, causes = AllBlocked, 0, []tally.Cause{{Code: validate.CodeNoContract}}
		case f.Blocked > 0:
			f.Outlook = SomeBlocked
		case p.Unchecked, !p.LastSeen.After(revised), slices.ContainsFunc(w.State.Failing, func(r streak) bool { return r.leavesUntested(p, rules) }):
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

// The warnings before a topic's enforce_from date. Each is a separate kind, so that each sends a notice.
const (
	EnforcedIn14Days Kind = "enforced_in_14d"
	EnforcedIn7Days  Kind = "enforced_in_7d"
	EnforcedIn1Day   Kind = "enforced_in_1d"
)

// countdownStep is one of the warnings before a date.
type countdownStep struct {
	enforced, sunset Kind
	ahead            time.Duration
}

var countdown = []countdownStep{
	{EnforcedIn1Day, SunsetIn1Day, 24 * time.Hour},
	{EnforcedIn7Days, SunsetIn7Days, 7 * 24 * time.Hour},
	{EnforcedIn14Days, SunsetIn14Days, 14 * 24 * time.Hour},
}

// countdownAt returns the warning that is due for a date, if the date is near enough for one.
func countdownAt(date, now time.Time) (step countdownStep, near bool) {
	for _, step := range countdown {
		if !now.Before(date.Add(-step.ahead)) {
			return step, true
		}
	}
	return step, false
}

// evaluateDeadline warns if records will be blocked from the topic's enforce_from date. The finding is never critical,
// and it clears when the topic is ready or the date is moved.
func (w *Evaluator) evaluateDeadline(rules TopicRules, now time.Time) []Finding {
	date := rules.Policy.EnforceFrom
	if !rules.Policy.Pending {
		return nil
	}
	f := Finding{Severity: Warning, Summary: "enforcement begins at " + date.UTC().Format(time.RFC3339), Action: "gateway rollout status " + w.Topic}
	switch {
	case len(rules.Contracts) == 0 && !w.LastSeen.IsZero():
		f.Summary, f.Action = f.Summary+", and without a contract every record will be blocked", "gateway draft --live "+w.Topic
	case len(w.blocking(rules)) > 0:
		f.Summary += ", and the records that break the contract will be blocked"
	default:
		return nil
	}
	step, near := countdownAt(date, now)
	if !near {
		return nil
	}
	f.Kind, f.Since = step.enforced, date.Add(-step.ahead)
	return []Finding{f}
}
