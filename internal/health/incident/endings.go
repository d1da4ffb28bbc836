package incident

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/health/tally"
)

func unchecked(because string) Ending { return Ending{Because: because, Unchecked: true} }

// endingOf says why a finding has just cleared. The evaluator may be nil.
func endingOf(f Finding, rules TopicRules, w *Evaluator) Ending {
	switch {
	case w != nil && !w.Deleted.IsZero():
		return w.endingOfMember()
	case f.Kind == LettersExpiring:
		return Ending{Because: "those letters have been replayed, or Kafka has deleted them"}
	case rules.Policy.Mode == contract.ModeOff:
		return unchecked("the topic's mode is now off, so nothing checks it")
	case w == nil || f.Field == tally.Other || f.Kind == Drift || f.Kind == Paused || f.Kind == Unwatched:
		return Ending{}
	case f.Kind.IsSunset():
		return w.endingOfSunset(f, rules)
	case f.Version != "" && rules.Contract(f.Version) == nil:
		return unchecked("version " + f.Version + " has been retired")
	}
	switch f.Kind {
	case NullBreach, RuleBreach:
		return w.endingOfBreach(f)
	case SchemaUnavailable:
		return Ending{Because: "no more records have been diverted, though the earlier ones still need a replay"}
	case Stale, AgeUnknown:
		if !rules.limitsAge(f.Version, f.Events) {
			return unchecked("the contract no longer has a max_age")
		}
	case Silence, NeverSeen, AllRejected:
		return w.endingOfOverdue(f)
	case Violations:
		if slices.ContainsFunc(w.State.Failing, func(r streak) bool { return r.Producer == f.Producer }) {
			return Ending{Because: "no more bad records have come, though no good ones have shown a fix"}
		}
	case EnforcedIn14Days, EnforcedIn7Days, EnforcedIn1Day:
		if rules.Policy.Mode == contract.ModeEnforce {
			return Ending{Because: "the topic is now enforced"}
		}
		if len(w.evaluateDeadline(rules, rules.Policy.EnforceFrom)) > 0 {
			return Ending{Because: "the date is nearer, or has been moved"}
		}
	}
	return Ending{}
}

// arrivalsOf returns the arrivals of a declared producer. For any other name, it returns the topic's arrivals.
func (w *Evaluator) arrivalsOf(producer string) Arrivals {
	if at := slices.IndexFunc(w.Producers, func(p Producer) bool { return p.Name == producer && !p.Declared.IsZero() }); at >= 0 {
		return w.Producers[at].Arrivals
	}
	return w.Arrivals
}

func (w *Evaluator) endingOfBreach(f Finding) Ending {
	ofField := slices.DeleteFunc(slices.Clone(w.Nulls), func(n NullRate) bool { return n.Version != f.Version || n.Field != f.Field })
	measured := slices.DeleteFunc(slices.Clone(ofField), func(n NullRate) bool {
		return !slices.Contains(f.Events, n.Event) && (n.Event != "" || len(f.Events) > 0)
	})
	switch {
	case slices.ContainsFunc(measured, func(n NullRate) bool { return n.Total > 0 }):
		return Ending{}
	case len(measured) > 0:
		return unchecked("no record" + ofEvents(f.Events...) + " has come for a week")
	case len(ofField) > 0 && len(f.Events) == 0:
		return unchecked("the rate is now measured afresh, for each event type by itself")
	case len(ofField) > 0 && ofField[0].Event == "":
		return unchecked("the rate is now measured afresh, for all records together")
	case f.Kind == RuleBreach:
		return unchecked("the rule no longer has a max_failing")
	}
	return unchecked("the field no longer has a null SLA")
}

func (w *Evaluator) endingOfOverdue(f Finding) Ending {
	a := w.arrivalsOf(f.Producer)
	if len(f.Events) > 0 {
		a = w.ArrivalsOfEvent(f.Events[0])
	}
	switch {
	case a.Flow.overdue() && len(f.Events) > 0:
		return Ending{Because: "another finding now covers it"}
	case a.Flow.overdue(), a.LastLanded.After(f.Since), w.IsFamily() && !w.LastSeen.IsZero():
		return Ending{} // If records are still overdue, a different finding has replaced this one.
	}
	return unchecked("the contract no longer expects a record by now")
}
