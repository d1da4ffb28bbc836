package drift

import (
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/health/incident"
)

// SharedWith reports whether other is the same change on another member of e's family.
func (e Event) SharedWith(other Event) bool {
	return e.Family != "" && e.Family == other.Family && e.Topic != other.Topic && e.Version == other.Version &&
		e.Source == other.Source && e.same(other.Change) && (e.Common || e.SharesEventType(other))
}

// Follow closes each new event of a family's member as a person has closed the same change on another member, so that
// a member with little traffic needs no decision of its own. A change that returns to a member is reported again.
func (t *Topic) Follow(decided []TrackedEvent, now time.Time) {
	for _, c := range t.Events {
		returned := func(earlier TrackedEvent) bool { return earlier.Topic == c.Topic && earlier.same(c.Change) }
		if c.ID != 0 || c.State != Open || slices.ContainsFunc(decided, returned) {
			continue
		}
		at := slices.IndexFunc(decided, func(d TrackedEvent) bool {
			byPerson := d.ClosedBy != incident.Gateway && !d.Tracking.Followed
			return byPerson && now.Sub(d.Closed) < ForgottenAfter && d.SharedWith(c.Event) && (d.Common || d.listsAll(c.EventTypes))
		})
		if at < 0 {
			continue
		}
		d := decided[at]
		if d.State == Accepted {
			t.Accept(c, d.ClosedBy, now)
		} else {
			c.Ignore(d.ClosedBy, now)
		}
		c.Tracking.Followed, c.Note = true, fmt.Sprintf("%s with drift %d on %s", d.State, d.ID, d.Topic)
	}
}

func (e Event) listsAll(eventTypes []string) bool {
	return !slices.ContainsFunc(eventTypes, func(name string) bool { return !slices.Contains(e.EventTypes, name) })
}
