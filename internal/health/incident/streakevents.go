package incident

import (
	"slices"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
)

// maxStreakEvents limits the pairs of event type and field that a streak remembers.
const maxStreakEvents = 1000

// streakEvent says that a streak has records of one event type. A streak spans all types, so that one cause is one finding.
type streakEvent struct {
	Name string `json:"Name"`
	// Field is the field of a violation, and empty in any other kind of streak.
	Field string    `json:"Field,omitempty"`
	First time.Time `json:"First"`
	Last  time.Time `json:"Last"`
}

func (r *streak) addEvent(e tally.Entry, causes []tally.Cause) {
	if e.Event == "" {
		return
	}
	if len(causes) == 0 {
		causes = []tally.Cause{{}}
	}
	for _, c := range causes {
		at := slices.IndexFunc(r.Events, func(known streakEvent) bool { return known.Name == e.Event && known.Field == c.Field })
		if at >= 0 {
			r.Events[at].Last = tally.Later(r.Events[at].Last, e.LastSeen)
		} else if len(r.Events) < maxStreakEvents {
			r.Events = append(r.Events, streakEvent{e.Event, c.Field, e.LastSeen, e.LastSeen})
		}
	}
}

// eventNames returns the sorted names of the streak's event types that keep accepts.
func (r streak) eventNames(keep func(streakEvent) bool) (names []string) {
	for _, e := range r.Events {
		if keep(e) {
			names = append(names, e.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r streak) eventsAt(field string) []string {
	return r.eventNames(func(e streakEvent) bool { return e.Field == field })
}

// noteTimed takes an entry some of whose records had a time, which shows that the time is not missing in every record
// of its event type. It reports whether the streak has thereby ended.
func (r *streak) noteTimed(e tally.Entry, window time.Duration) (ended bool) {
	if len(r.Events) == 0 {
		return !r.Raised
	}
	r.Events = slices.DeleteFunc(r.Events, func(known streakEvent) bool {
		return known.Name == e.Event && (!r.Raised || known.Last.Sub(known.First) < window)
	})
	return len(r.Events) == 0 && !r.Raised
}

// awaitsEvents reports whether one of the streak's event types has yet to show that it is fixed. Good records of other
// types do not show that, so a bad record in each run of an hourly type pages only once.
func (w *Evaluator) awaitsEvents(r streak, rules TopicRules, now time.Time) bool {
	return slices.ContainsFunc(r.Events, func(e streakEvent) bool {
		if w.ArrivalsOfEvent(e.Name).LastLanded.After(e.Last.Add(rules.Policy.NullWindow)) {
			return false
		}
		return r.Kind == AgeUnknown && now.Sub(e.Last) <= maxRecordWait || now.Before(freshness.Deadline(rules.eventCadence(e.Name), e.Last))
	})
}

// revisedFor reports whether an entry was judged by the current rules of the streak's version, and the streak by earlier ones.
func (r streak) revisedFor(e tally.Entry, rules TopicRules) bool {
	return r.Version == e.Version && r.Revision != 0 && r.Revision != e.Revision && rules.isCurrent(e.Version, e.Revision)
}

// noteGoodEvent takes an entry of good records, and forgets that their event type failed if that was a window ago, or
// under earlier rules. It also forgets the types that a revision has removed.
func (r *streak) noteGoodEvent(e tally.Entry, rules TopicRules) {
	if r.Producer != e.Producer {
		return
	}
	revised, c, window := r.revisedFor(e, rules), rules.Contract(r.Version), rules.Policy.NullWindow
	r.Events = slices.DeleteFunc(r.Events, func(known streakEvent) bool {
		if revised {
			return known.Name == e.Event || c == nil || c.Event(known.Name) == nil
		}
		// Another version may have other event types, so any of its records shows that the producer has moved on.
		return (known.Name == e.Event || r.Version != e.Version) && e.LastSeen.Sub(known.Last) >= window
	})
}
