package drift

import (
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
)

// The notes on an event whose alias has been stored.
const (
	RemappedNote = "remapped to the old name"
	DormantNote  = "the alias is stored, but consumers get the new name until the topic is enforced"
)

// Remap leaves an edit that gives a renamed field its new name as an alias. The event must be Remappable.
func (t *Topic) Remap(c *Case) {
	c.Memory.Edited, t.Edits = true, append(t.Edits, Edit{Case: c, Alias: c.Memory.Evidence.Now.name(c.To)})
}

// Accept settles an event, and moves what was learnt. A contract stays as it is,
// so an event about one stays live, and the change is not reported again.
func (t *Topic) Accept(c *Case, actor string, now time.Time) {
	reverted := c.State == Gone
	c.settle(Accepted, actor, now)
	e, s := c.Memory.Evidence, t.Streams[c.Version]
	if c.Source == Revision || e.Declared || s == nil || s.Settled.IsZero() {
		return
	}
	s.Usual.move(e, e.Mixed || reverted || s.shared(c.Producers, now))
	if c.Kind != contract.ChangeAdded && c.Kind != contract.ChangeReordered {
		s.restart()
	}
	// A field that the baseline has no room for must not be news again.
	c.Memory.Live = c.Kind == contract.ChangeAdded && s.Usual[c.Field] == nil
	t.moved(c.Version, actor, "accepted "+c.String(), now)
}

// Resume lets an event's producers send again, whichever events have paused them. Those stay open, and do not pause again.
func (t *Topic) Resume(c *Case) {
	resumed := slices.Clone(c.Paused)
	for _, other := range t.Cases {
		if left := slices.DeleteFunc(slices.Clone(other.Paused), func(name string) bool { return slices.Contains(resumed, name) }); len(left) < len(other.Paused) {
			other.Paused, other.Memory.Resumed = left, true
		}
	}
}

// Ignore settles the event and leaves the baseline where it is.
func (c *Case) Ignore(actor string, now time.Time) { c.settle(Ignored, actor, now) }

// Promote makes the event a finding of at least a warning, whatever its state.
func (c *Case) Promote(actor string) {
	c.State, c.Settled, c.SettledBy, c.PromotedBy, c.Memory.Live = Open, time.Time{}, "", actor, true
	if !c.Severity.AtLeast(incident.Warning) {
		c.Severity = incident.Warning
	}
}
