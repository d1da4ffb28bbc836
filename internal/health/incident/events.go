package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/tally"
)

// namedEvents is how many event types a summary names. The finding lists them all.
const namedEvents = 3

// EventArrivals holds the arrivals of one declared event type. Its Flow is empty unless the type has a cadence of its own.
type EventArrivals struct {
	Name string `json:"name"`
	Arrivals
}

func (h Health) findEvent(name string) (at int, known bool) {
	return slices.BinarySearchFunc(h.Events, name, func(e EventArrivals, name string) int { return strings.Compare(e.Name, name) })
}

// ArrivalsOfEvent returns the arrivals of an event type, which are zero if nothing is known about it.
func (h Health) ArrivalsOfEvent(name string) Arrivals {
	at, known := h.findEvent(name)
	if !known {
		return Arrivals{}
	}
	return h.Events[at].Arrivals
}

// event returns the arrivals of an event type, and adds them if they are new. The pointer is valid until the next call.
func (w *Evaluator) event(name string) *Arrivals {
	at, known := w.findEvent(name)
	if !known {
		w.Events = slices.Insert(w.Events, at, EventArrivals{Name: name})
	}
	return &w.Events[at].Arrivals
}

// forgetUndeclaredEvents drops the event types that no live version has.
func (w *Evaluator) forgetUndeclaredEvents(rules TopicRules) {
	if len(w.Events) == 0 {
		return
	}
	declared := map[string]bool{}
	for _, c := range rules.Contracts {
		for _, e := range c.Events {
			declared[e.Name] = true
		}
	}
	w.Events = slices.DeleteFunc(w.Events, func(e EventArrivals) bool { return !declared[e.Name] })
}

// evaluateEventFlow holds each event type to its own cadence. Call it after evaluateFlow. It finds nothing while
// the whole topic is overdue, because the topic's finding then covers every type.
func (w *Evaluator) evaluateEventFlow(rules TopicRules, now time.Time, outages []freshness.Span) []Finding {
	for i := range w.Events {
		w.Events[i].Flow = ""
	}
	earlier := w.State.EventsSince
	w.State.EventsSince = map[string]time.Time{}
	var overdue []Finding
	for _, e := range rules.eventsWithCadence() {
		since := cmp.Or(earlier[e.Name], tally.Later(now, rules.LoadedAt))
		w.State.EventsSince[e.Name] = since
		a := w.event(e.Name)
		a.Flow = Flow(freshness.Check(*e.Freshness, freshness.Feed{Since: since, LastSeen: a.LastSeen, LastLanded: a.LastLanded}, now, outages...))
		f := Finding{Severity: Critical, Events: []string{e.Name}}
		switch {
		case !a.Flow.overdue():
			continue
		case a.Flow == FlowAllRejected && rules.blocksNulls() && slices.ContainsFunc(w.Nulls, func(n NullRate) bool { return n.Event == e.Name && !n.Breached.IsZero() }):
			continue // The page about the breach has already said that these records are blocked.
		case a.Flow == FlowAllRejected:
			f.Kind, f.Since = AllRejected, cmp.Or(a.LastLanded, since)
		case w.Flow == FlowBypassed:
			a.Flow = FlowBypassed
		case a.Flow == FlowNeverSeen:
			f.Kind, f.Severity, f.Since = NeverSeen, Warning, since
		default:
			f.Kind, f.Since = Silence, a.LastSeen
		}
		f.Overdue = freshness.Deadline(*e.Freshness, tally.Later(f.Since, since), outages...)
		overdue = append(overdue, f)
	}
	if w.Flow.overdue() {
		return nil
	}
	findings := mergeOverdue(overdue)
	for i := range findings {
		w.describeOverdueEvents(&findings[i], rules)
	}
	return findings
}

func (f Flow) overdue() bool { return f == FlowBypassed || freshness.State(f).Overdue() }

// mergeOverdue makes one finding of the event types that stopped together. The type that was overdue first leads it.
func mergeOverdue(overdue []Finding) (merged []Finding) {
	slices.SortStableFunc(overdue, func(a, b Finding) int { return a.Overdue.Compare(b.Overdue) })
	for _, f := range overdue {
		at := slices.IndexFunc(merged, f.stoppedWith)
		if at < 0 {
			merged = append(merged, f)
		} else {
			merged[at].Events = append(merged[at].Events, f.Events...)
		}
	}
	return merged
}

// stoppedWith reports whether f's records had already stopped when those of an earlier finding became overdue. Feeds
// with different cadences become overdue hours apart, although one fault has stopped them all.
func (f Finding) stoppedWith(earlier Finding) bool {
	return f.Kind == earlier.Kind && !earlier.Overdue.IsZero() && !f.Since.After(earlier.Overdue)
}

func (w *Evaluator) describeOverdueEvents(f *Finding, rules TopicRules) {
	which := eventTypes(f.Events)
	switch f.Kind {
	case NeverSeen:
		f.Summary = "no record of " + which + " has ever been seen"
	case AllRejected:
		f.Summary = "records of " + which + " keep coming, but every one is rejected"
	default:
		f.Summary = "records of " + which + " have stopped"
	}
	if f.Kind != AllRejected && !w.State.Growth.Since.IsZero() {
		f.Summary += ", unless they are among those that bypass the gateway"
	}
	one := "one"
	if len(f.Events) > 1 {
		one += " of " + f.Events[0]
	}
	f.Summary += fmt.Sprintf("; the contract promises %s every %s", one, text.Duration(rules.eventCadence(f.Events[0]).Every))
	f.Consumers = rules.Consumers("")
}

// eventTypes names event types for a summary.
func eventTypes(names []string) string {
	if len(names) == 1 {
		return "the event type " + names[0]
	}
	return "the event types " + text.Some(names, namedEvents)
}

// ofEvents returns " of the event type NAME" for a summary, or "" if there are no names.
func ofEvents(names ...string) string {
	if len(names) == 0 || names[0] == "" {
		return ""
	}
	return " of " + eventTypes(names)
}

// eventsWithCadence lists the event types for which the highest version promises an interval.
func (t TopicRules) eventsWithCadence() (events []*contract.Event) {
	c := t.Contract("")
	if c == nil {
		return nil
	}
	for _, e := range c.Events {
		if e.Freshness != nil && e.Freshness.Every > 0 {
			events = append(events, e)
		}
	}
	return events
}

// eventCadence returns an event type's own freshness rule in the highest version. Its Every is zero if it has no cadence.
func (t TopicRules) eventCadence(name string) contract.Freshness {
	c := t.Contract("")
	if c == nil || c.Event(name) == nil {
		return contract.Freshness{}
	}
	return *cmp.Or(c.Event(name).Freshness, &contract.Freshness{})
}

// ageLimit returns the rule that limits the age of a version's records of one event type, or of none if event is empty.
func (t TopicRules) ageLimit(version, event string) contract.Freshness {
	c := t.Contract(version)
	if c == nil || c.Event(event) == nil {
		return t.freshness(version)
	}
	// Leaving out the event's fields saves merging them with the common ones.
	return *cmp.Or(c.ForEvent(&contract.Event{Freshness: c.Event(event).Freshness}).Freshness, &contract.Freshness{})
}

// limitsAge reports whether a version has a max_age for any of the event types, or for the whole topic if there are none.
func (t TopicRules) limitsAge(version string, events []string) bool {
	if len(events) == 0 {
		return t.freshness(version).MaxAge > 0
	}
	return slices.ContainsFunc(events, func(event string) bool { return t.ageLimit(version, event).MaxAge > 0 })
}
