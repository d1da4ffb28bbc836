// Package drift finds how traffic has moved away from its baseline, and decides
// what follows. It holds types and pure decisions. An event has names, types and
// counts, never a record's values.
package drift

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/base/text"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
)

// Change is one way in which records, or a contract, differ from before.
type Change struct {
	Kind contract.ChangeKind `json:"change"`
	// Field is the path in the baseline, or an added field's. It is empty for the record itself.
	Field string `json:"field,omitempty"`
	// To is a renamed field's new path.
	To     string `json:"to,omitempty"`
	Detail string `json:"detail"`
}

func (c Change) same(other Change) bool {
	return c.Kind == other.Kind && c.Field == other.Field && c.To == other.To
}

// sayings finish a sentence whose subject is the field.
var sayings = map[contract.ChangeKind]string{
	contract.ChangeRemoved:       "is gone",
	contract.ChangeType:          "has a different type",
	contract.ChangeNarrowed:      "has a narrower range of values",
	contract.ChangeWidened:       "has a wider range of values",
	contract.ChangeNowRequired:   "is now always set",
	contract.ChangeNowNullable:   "is no longer always set",
	contract.ChangeTimezoneShift: "has moved to another time zone",
	contract.ChangeScaleShift:    "has changed its unit or scale",
	contract.ChangeNewValue:      "has new values",
	contract.ChangeAdded:         "is a new field",
	contract.ChangeReordered:     "has its fields in another order",
	contract.ChangeDescription:   "has a new description",
}

// String says what changed, in one line.
func (c Change) String() string {
	field, saying := cmp.Or(c.Field, "the record"), cmp.Or(sayings[c.Kind], "has changed")
	switch c.Kind {
	case contract.ChangeRenamed:
		return field + " was renamed to " + c.To
	case contract.ChangeReordered, contract.ChangeDescription: // Their detail says the same.
		return field + " " + saying
	}
	return fmt.Sprintf("%s %s (%s)", field, saying, c.Detail)
}

// State is where an event stands.
type State string

// The states.
const (
	Open     State = "open"
	Accepted State = "accepted"
	Ignored  State = "ignored"
	// Gone is an open event that the traffic no longer shows.
	Gone State = "gone"
)

// Source is where a change was found.
type Source string

// The sources.
const (
	Traffic  Source = "traffic"
	Revision Source = "revision"
)

// Event is one change to one version of a topic, whichever producers show it.
type Event struct {
	ID      int64  `json:"id"`
	Topic   string `json:"topic"`
	Version string `json:"version,omitempty"`
	Change
	Source   Source            `json:"source" enum:"traffic,revision"`
	Severity incident.Severity `json:"severity"`
	Action   Action            `json:"action" enum:"accept,alert,pause"`
	Channels []string          `json:"channels,omitempty"`
	State    State             `json:"state" enum:"open,accepted,ignored,gone"`
	// Remappable says that a contract could take the new name as an alias, and Remapped that it has.
	Remappable bool `json:"remappable,omitempty"`
	Remapped   bool `json:"remapped,omitempty"`
	// Note says what became of a pause, a remap or an adoption.
	Note string `json:"note,omitempty"`
	// Fingerprint is that of the shape in which the change last showed.
	Fingerprint string   `json:"fingerprint,omitempty"`
	Producers   []string `json:"producers,omitempty"`
	// Paused holds the producers whose records this event has stopped.
	Paused []string `json:"paused,omitempty"`
	// Consumers names the declared consumers that read the field.
	Consumers []string  `json:"consumers,omitempty"`
	Since     time.Time `json:"since"`
	LastSeen  time.Time `json:"last_seen"`
	// Settled is zero while the event is open.
	Settled   time.Time `json:"settled,omitzero"`
	SettledBy string    `json:"settled_by,omitempty"`
	// PromotedBy keeps the event open until someone accepts or ignores it.
	PromotedBy string `json:"promoted_by,omitempty"`
}

// Case is an event, and what it takes to act on it later.
type Case struct {
	Event
	Memory Memory `json:"Memory"`
}

// Memory is the part of a Case that only this package reads.
type Memory struct {
	// Live is set while the event is open, or stands in the way of a second one like it.
	Live     bool     `json:"Live"`
	Evidence evidence `json:"Evidence"`
	// Showing holds, by producer, how recently it showed the change.
	Showing map[string]*showing `json:"Showing,omitempty"`
	// Resumed keeps a rule from pausing again. Edited says that the contract
	// has been given the alias or the field, or has refused it.
	Resumed bool `json:"Resumed"`
	Edited  bool `json:"Edited"`
	// Dormant says that the event's alias is stored, but that its topic is not enforced.
	// Consumers still get the new name, so the event stays open until it is.
	Dormant bool `json:"Dormant,omitempty"`
}

type showing struct {
	Last time.Time `json:"Last"`
	// Owed is how many records must come without the change before it is gone.
	Owed int64 `json:"Owed"`
}

// evidence is what a detector knows of a change, beyond its words.
type evidence struct {
	Change
	From contract.Types `json:"From"`
	// Rarity is how many records there are to each that shows the change.
	Rarity int64 `json:"Rarity"`
	// Mixed says that the old form is still being sent too.
	Mixed bool `json:"Mixed"`
	// Declared says that it is the contract that the records differ from.
	Declared bool `json:"Declared"`
	// Forms and Offsets are those of the latest values, and Unit is set if it has changed.
	Forms   []facet             `json:"Forms,omitempty"`
	Offsets []string            `json:"Offsets,omitempty"`
	Unit    contract.TimeFormat `json:"Unit,omitempty"`
	// Now describes the field as it is now, and all that is below it.
	Now norms `json:"Now,omitempty"`
}

// Finding is an open event as a part of its topic's incident.
func (e Event) Finding() incident.Finding {
	const named = 3
	f := incident.Finding{
		Kind: incident.Drift, Drift: e.ID, Version: e.Version, Field: e.Field, Severity: e.Severity, Summary: e.String(),
		Since: e.Since, Consumers: e.Consumers, Channels: e.Channels, Action: fmt.Sprint("gateway drift accept ", e.ID),
	}
	if e.Source == Revision {
		f.Summary += " in a revision of the contract"
	} else if len(e.Producers) > 0 {
		f.Producer, f.Summary = e.Producers[0], f.Summary+" in records from "+text.Some(e.Producers, named)
	}
	if len(e.Paused) > 0 {
		f.Kind, f.Summary = incident.Paused, f.Summary+"; paused: "+text.Some(e.Paused, named)
	}
	if e.Note != "" {
		f.Summary += "; " + e.Note
	}
	if e.Remappable && !e.Remapped {
		f.Action += " --remap"
	}
	return f
}

func (c *Case) settle(state State, actor string, now time.Time) {
	c.State, c.Settled, c.SettledBy, c.Paused = state, now, actor, nil
	c.Memory.Live, c.Memory.Showing = state != Gone && c.Source == Traffic, nil
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
