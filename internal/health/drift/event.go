// Package drift detects how a topic's records have changed from their contract or their learned baseline, and decides
// what to do about each change. It does no I/O. An event holds names, types and counts, never a record's values.
package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/base/text"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
)

// Change is one difference between the current and the earlier records, or between two revisions of a contract.
type Change struct {
	Kind contract.ChangeKind `json:"change"`
	// Field is the field's path in the baseline, or the path of an added field. It is empty for the whole record.
	Field string `json:"field,omitempty"`
	// To is a renamed field's new path.
	To     string `json:"to,omitempty"`
	Detail string `json:"detail"`
}

func (c Change) same(other Change) bool {
	return c.Kind == other.Kind && c.Field == other.Field && c.To == other.To
}

// predicates holds, for each kind of change, the end of a sentence that starts with the field's path.
var predicates = map[contract.ChangeKind]string{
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
	field, predicate := cmp.Or(c.Field, "the record"), cmp.Or(predicates[c.Kind], "has changed")
	switch c.Kind {
	case contract.ChangeRenamed:
		return field + " was renamed to " + c.To
	case contract.ChangeReordered, contract.ChangeDescription: // The detail would only repeat the predicate.
		return field + " " + predicate
	}
	return fmt.Sprintf("%s %s (%s)", field, predicate, c.Detail)
}

// State is the state of a drift event.
type State string

// The states of a drift event.
const (
	Open     State = "open"
	Accepted State = "accepted"
	Ignored  State = "ignored"
	// Gone means that the change disappeared from the records while the event was open.
	Gone State = "gone"
)

// Source is where a change was found.
type Source string

// A change is found either in a topic's records or in a new revision of its contract.
const (
	Traffic  Source = "traffic"
	Revision Source = "revision"
)

// Event is one change to one version of a topic. All producers and event types that show the change share the event.
type Event struct {
	ID      int64  `json:"id"`
	Topic   string `json:"topic"`
	Version string `json:"version,omitempty"`
	// Family is the glob of the topic's contract, if that covers a family of topics.
	Family string `json:"family,omitempty"`
	Change
	// EventTypes lists the event types that show the change, sorted. Common is true if all of the topic's event types
	// have the field, so that a decision about the event holds for all of them.
	EventTypes []string          `json:"event_types,omitempty"`
	Common     bool              `json:"common_field,omitempty"`
	Source     Source            `json:"source" enum:"traffic,revision"`
	Severity   incident.Severity `json:"severity"`
	Action     Action            `json:"action" enum:"accept,alert,pause"`
	Channels   []string          `json:"channels,omitempty"`
	State      State             `json:"state" enum:"open,accepted,ignored,gone"`
	// Remappable is true if the contract could take a renamed field's new name as an alias. Remapped is true once it
	// has.
	Remappable bool `json:"remappable,omitempty"`
	Remapped   bool `json:"remapped,omitempty"`
	// NoRemap says why a field of a contract that was renamed or removed can take no alias.
	NoRemap string `json:"no_remap,omitempty"`
	// Note reports the result of pausing a producer, adding an alias or adopting a field.
	Note string `json:"note,omitempty"`
	// Fingerprint identifies the profile in which the change was last seen.
	Fingerprint string `json:"fingerprint,omitempty"`
	// WriterSchema is the fingerprint of the writer schema that shows the change, if a schema does.
	WriterSchema string   `json:"writer_schema,omitempty"`
	Producers    []string `json:"producers,omitempty"`
	// Paused lists the producers that this event has paused.
	Paused []string `json:"paused,omitempty"`
	// Consumers names the declared consumers that read the field.
	Consumers []string  `json:"consumers,omitempty"`
	Since     time.Time `json:"since"`
	LastSeen  time.Time `json:"last_seen"`
	// Closed is when the event was accepted, ignored or found to be gone. It is zero while the event is open.
	Closed   time.Time `json:"settled,omitzero"`
	ClosedBy string    `json:"settled_by,omitempty"`
	// PromotedBy names who promoted the event. A promoted event stays open until someone accepts or ignores it.
	PromotedBy string `json:"promoted_by,omitempty"`
}

// InEvents names the event types that show the change, as in "in placed events". It is empty if there are none.
func (e Event) InEvents() string {
	const named = 3
	switch {
	case len(e.EventTypes) == 0:
		return ""
	case len(e.EventTypes) > named:
		return fmt.Sprintf("in %d event types", len(e.EventTypes))
	}
	return "in " + strings.Join(e.EventTypes, ", ") + " events"
}

// String says what changed, and in which event types.
func (e Event) String() string { return strings.TrimSpace(e.Change.String() + " " + e.InEvents()) }

// SharesEventType reports whether some records could be the subject of both events.
func (e Event) SharesEventType(other Event) bool {
	return len(e.EventTypes) == 0 || len(other.EventTypes) == 0 ||
		slices.ContainsFunc(e.EventTypes, func(name string) bool { return slices.Contains(other.EventTypes, name) })
}

// AliasTypes lists the event types in which a renamed field needs an alias. It is empty for all that have the field.
func (e Event) AliasTypes() []string {
	if e.Common {
		return nil
	}
	return e.EventTypes
}

// TrackedEvent is an event together with the internal state that is needed to act on it later.
type TrackedEvent struct {
	Event
	Tracking Tracking `json:"Memory"`
}

// Tracking is the internal state of a TrackedEvent. It is stored, but the API does not show it.
type Tracking struct {
	// Live is true while the event is open, and while a closed event stops the same change from being reported again.
	Live     bool     `json:"Live"`
	Evidence evidence `json:"Evidence"`
	// Producers holds the producers that still show the change.
	Producers map[string]*producerEvidence `json:"Showing,omitempty"`
	// Resumed stops a rule from pausing producers again. Edited is true once an edit of the contract has been
	// attempted, whether or not it succeeded.
	Resumed bool `json:"Resumed"`
	Edited  bool `json:"Edited"`
	// Dormant is true if the event's alias is stored but the topic is not enforced. Consumers still receive the new
	// name, so the event stays open until the topic is enforced.
	Dormant bool `json:"Dormant,omitempty"`
	// Absorbed lists the event types whose baselines have taken in the accepted change, and Adopted those for which
	// an added field has been offered to the contract.
	Absorbed []string `json:"Absorbed,omitempty"`
	Adopted  []string `json:"Adopted,omitempty"`
	// Partial is true if some event type was still sending a common field unchanged when the change was accepted.
	Partial bool `json:"Partial,omitempty"`
	// Paired is true if a person has turned the removal of the field into a rename.
	Paired bool `json:"Paired,omitempty"`
	// Followed is true if the event was closed because of a decision on another member of its family.
	Followed bool `json:"Followed,omitempty"`
}

type producerEvidence struct {
	Last time.Time `json:"Last"`
	// CleanNeeded is how many more records must arrive without the change before it counts as gone.
	CleanNeeded int64 `json:"Owed"`
}

// evidence is a change, with the details that rules, baseline updates and contract edits need.
type evidence struct {
	Change
	// EventType is the event type whose records show the change. It is empty if they are not told apart.
	EventType string         `json:"EventType,omitempty"`
	From      contract.Types `json:"From"`
	// Wrapped is true if the records carry their own schema, in Connect's wrapper.
	Wrapped bool `json:"Wrapped,omitempty"`
	// Envelope is set if the change is that records have another envelope.
	Envelope *contract.Envelope `json:"Envelope,omitempty"`
	// Rarity says that one in this many records shows the change.
	Rarity int64 `json:"Rarity"`
	// Mixed is true if records in the old form are still arriving too.
	Mixed bool `json:"Mixed"`
	// Declared is true if the records differ from the contract, rather than from the learned baseline.
	Declared bool `json:"Declared"`
	// Forms and Offsets describe the latest values. Unit is set if the unit of a Unix time has changed.
	Forms   []feature           `json:"Forms,omitempty"`
	Offsets []string            `json:"Offsets,omitempty"`
	Unit    contract.TimeFormat `json:"Unit,omitempty"`
	// Now describes the field, and every path below it, in the current records.
	Now fieldBaselines `json:"Now,omitempty"`
	// Writer is set if a writer schema shows the change. Quiet is how long that schema must stay away to count as gone.
	Writer *writerEvidence `json:"Writer,omitempty"`
	Quiet  time.Duration   `json:"Quiet,omitempty"`
}

// Finding converts an open event to a finding for its topic's incident.
func (e Event) Finding() incident.Finding {
	const named = 3
	f := incident.Finding{
		Kind: incident.Drift, Drift: e.ID, Version: e.Version, Field: e.Field, Events: e.EventTypes, Severity: e.Severity, Summary: e.String(),
		Since: e.Since, Consumers: e.Consumers, Channels: e.Channels, Action: fmt.Sprint("gateway drift accept ", e.ID),
	}
	if e.Source == Revision {
		f.Summary += " in a revision of the contract"
	} else if len(e.Producers) > 0 {
		if len(e.EventTypes) == 0 {
			f.Summary += " in records"
		}
		f.Producer, f.Summary = e.Producers[0], f.Summary+" from "+text.Some(e.Producers, named)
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

func (c *TrackedEvent) close(state State, actor string, now time.Time) {
	c.State, c.Closed, c.ClosedBy, c.Paused = state, now, actor, nil
	c.Tracking.Live, c.Tracking.Producers = state != Gone && c.Source == Traffic, nil
}

// appendNew appends the items that are not in list yet.
func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
