package gate

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// eventRules holds what differs between the event types of one version.
type eventRules struct {
	// index is the place in Version.events. Index zero has no name, and is for the records that have no event type.
	index int
	name  string
	// freshness is nil if the records may have any age.
	freshness      *contract.Freshness
	nullFields     []validate.NullField
	forbiddenNulls []forbiddenNull
}

// noEvent is for the records that have no contract.
var noEvent = new(eventRules)

func compileEvents(c *contract.Contract, validator *validate.Validator) (events []eventRules) {
	add := func(name string, freshness *contract.Freshness) {
		if freshness != nil && freshness.MaxAge == 0 {
			freshness = nil
		}
		events = append(events, eventRules{index: len(events), name: name, freshness: freshness, nullFields: validator.NullFieldsOf(name)})
	}
	add("", c.Freshness)
	for _, e := range c.Events {
		add(e.Name, c.ForEvent(e).Freshness)
	}
	return events
}

// beginEvents prepares to count the records of the version and the producer that resolve has just found.
func (g *Gate) beginEvents() {
	g.event, g.eventLines, g.verdict.Event = noEvent, g.eventLines[:0], ""
	if g.version != nil {
		g.event = &g.version.events[0]
	}
	if g.version == nil || len(g.version.events) == 1 {
		at := g.openLine()
		g.line = &g.tally.PerKey[at]
		return
	}
	g.eventLines = slices.Grow(g.eventLines, len(g.version.events))[:len(g.version.events)]
	clear(g.eventLines)
}

// selectEvent makes the current record count under one of its version's event types.
func (g *Gate) selectEvent(index int) {
	g.event = &g.version.events[index]
	g.verdict.Event = g.event.name
	if g.eventLines[index] == 0 {
		g.eventLines[index] = int32(g.openLine()) + 1
	}
	g.line = &g.tally.PerKey[g.eventLines[index]-1]
}

// openLine returns the position of the tally line for the current version, producer and event type.
func (g *Gate) openLine() int {
	key := tally.Key{Topic: g.rules.Topic, Producer: g.verdict.Producer, Event: g.event.name}
	if g.version != nil {
		key.Version = g.version.Name
	}
	at := g.tally.Index(key, g.verdict.Owner, g.event.nullFields)
	g.tally.PerKey[at].Revision = g.rules.revision(g.version)
	return at
}
