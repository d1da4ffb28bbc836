package contract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"contractgateway/internal/base/text"
)

// eventPair is one event type as two contracts describe it. A contract without event types has a nil event.
type eventPair struct {
	name     string
	was, now *Event
}

// events compares the records of two contracts, of which at least one has event types.
func (d *differ) events() {
	d.discriminator()
	first := len(d.changes)
	pairs := d.pairEvents()
	changes := make([][]Change, len(pairs))
	for i, pair := range pairs {
		changes[i] = d.event(pair)
	}
	d.mergeEvents(pairs, changes)
	d.untypedRecords(first)
}

func (d *differ) discriminator() {
	was, now := d.before.EventType, d.after.EventType
	switch {
	case was == now:
		return
	case len(d.before.Events) == 0 && d.before.listedEvents(now) != nil:
		d.add(ChangeMetadata, "", nobody, "event types are now told apart, by "+now.String())
	case len(d.before.Events) == 0:
		d.add(ChangeNarrowed, "", producers, "each record now needs a declared event type, which is told by "+now.String())
	case len(d.after.Events) == 0 && d.after.listedEvents(was) != nil:
		d.add(ChangeMetadata, "", nobody, "event types are no longer told apart")
	case len(d.after.Events) == 0:
		d.add(ChangeWidened, "", consumers, "a record no longer needs a declared event type")
	default:
		d.add(ChangeType, "", everyone, "event types were told apart by "+was.String()+", now by "+now.String())
	}
	d.changes[len(d.changes)-1].Key = "event_type"
}

// listedEvents returns the names of the events that a contract without event types allows, if an enum limits the field
// that would tell them apart.
func (c *Contract) listedEvents(by EventType) (names []string) {
	if by.Field == "" {
		return nil
	}
	for _, value := range cmp.Or(c.Root.Lookup(by.Field), &Field{}).Enum {
		names = append(names, eventName(value))
	}
	return names
}

// pairEvents pairs the event types by name, and records those that only one contract has.
func (d *differ) pairEvents() (pairs []eventPair) {
	names := func(c, other *Contract) []string {
		listed := c.listedEvents(other.EventType)
		switch {
		case len(c.Events) > 0:
			return c.eventNames()
		case listed != nil:
			return listed
		}
		return other.eventNames()
	}
	was, now := names(d.before, d.after), names(d.after, d.before)
	note := func(kind ChangeKind, name string, breaks affected, detail string) {
		change := d.add(kind, "", breaks, detail)
		change.Event, change.Key = name, "events"
	}
	for _, name := range was {
		if slices.Contains(now, name) {
			pairs = append(pairs, eventPair{name, d.before.Event(name), d.after.Event(name)})
		} else {
			note(ChangeRemoved, name, producers, "the event type "+text.Quote(name)+" is gone")
		}
	}
	for _, name := range now {
		if !slices.Contains(was, name) {
			note(ChangeAdded, name, nobody, "the event type "+text.Quote(name)+" is new")
		}
	}
	return pairs
}

// view returns what c asks of the records of one event type. If c has no event types, e is nil, and the view is
// of the records that the other contract would give the type twin. Unlike ForEvent, view leaves the
// discriminator optional wherever a record may go without it.
func (c *Contract) view(e *Event, other *Contract, twin *Event) *Contract {
	if e == nil {
		one := *c
		// A field of another type has no such value, and keeps its enum so that the difference shows.
		f := cmp.Or(c.Root.Lookup(other.EventType.Field), &Field{})
		if twin.Value != nil && (f.Enum == nil || notIn([]json.RawMessage{twin.Value}, f.Enum) == "") {
			one.Root = withConstant(c.Root, other.EventType.Field, twin.Value, false)
		}
		return &one
	}
	one := c.ForEvent(e)
	if c.EventsFromSchema {
		one.Root = withConstant(e.Root, c.EventType.Field, e.Value, false)
	}
	return one
}

// event returns the changes to one event type.
func (d *differ) event(pair eventPair) []Change {
	part := differ{
		before: d.before.view(pair.was, d.after, pair.now), after: d.after.view(pair.now, d.before, pair.was),
		eventField: cmp.Or(d.after.EventType.Field, d.before.EventType.Field), differences: d.differences,
	}
	part.record()
	if part.before.Schema == nil || part.after.Schema == nil {
		// The order of an event's fields follows from which of them are common.
		part.changes = slices.DeleteFunc(part.changes, func(c Change) bool { return c.Kind == ChangeReordered })
	}
	was, now := cmp.Or(pair.was, &Event{}), cmp.Or(pair.now, &Event{})
	if d.before.EventType.SchemaName && d.after.EventType.SchemaName {
		part.schemaNames(was, now)
	}
	if was.Description != now.Description {
		part.add(ChangeDescription, "", nobody, "the event's description was edited")
	}
	part.freshness(was.Freshness, now.Freshness)
	return part.changes
}

// schemaNames compares the names under which `schema_name` finds an event type.
func (d *differ) schemaNames(was, now *Event) {
	switch {
	case was.schemaName() == now.schemaName():
	case now.schemaName() != "":
		d.add(ChangeNarrowed, "", producers, "a record's schema must now be named "+text.Quote(now.schemaName())).Key = "event_type"
	case !now.NamesSchema(was.schemaName()):
		d.add(ChangeNarrowed, "", producers, "a record's schema may no longer be named "+text.Quote(was.schemaName())).Key = "event_type"
	}
}

// mergeEvents records each event's changes under its name. A change that all events share is recorded once, without a name.
func (d *differ) mergeEvents(pairs []eventPair, changes [][]Change) {
	events := map[string]int{}
	for _, own := range changes {
		seen := map[string]bool{}
		for _, c := range own {
			seen[fmt.Sprintf("%#v", c)] = true
		}
		for id := range seen {
			events[id]++
		}
	}
	for i, own := range changes {
		for _, c := range own {
			shared := events[fmt.Sprintf("%#v", c)] == len(pairs) && (len(pairs) > 1 || d.before.declaresForAll(c) || d.after.declaresForAll(c))
			switch {
			case !shared:
				c.Event = pairs[i].name
			case i > 0:
				continue
			case c.Field == "" && (c.Kind == ChangeSLA || c.Kind == ChangeDescription):
				c.Detail = "for each event type, " + c.Detail
			}
			d.changes = append(d.changes, c)
		}
	}
}

// declaresForAll reports whether a change concerns a field or a rule that is common to the contract's events.
func (c *Contract) declaresForAll(change Change) bool {
	if len(c.Events) == 0 || change.Field == "" {
		return false
	}
	return !c.EventsFromSchema && c.Root.Lookup(change.Field) != nil ||
		slices.ContainsFunc(c.Rules, func(rule Rule) bool { return rule.path() == change.Field })
}

// untypedRecords qualifies the changes from the index first on, if the old schema let a record go without its
// discriminator. Such a record is checked against all branches, so a change to any of them can make it match two.
func (d *differ) untypedRecords(first int) {
	if !d.before.allowsUntyped() {
		return
	}
	unless := "a producer sends records without " + text.Quote(d.before.EventType.Field)
	was, now := d.before.union, d.after.union
	if d.after.allowsUntyped() && was.exclusive != now.exclusive {
		kind, breaks, must := ChangeWidened, consumers, "may now match several branches"
		if now.exclusive {
			kind, breaks, must = ChangeNarrowed, nobody, "must now match only one branch"
		}
		d.add(kind, "", breaks, "a record without an event type "+must).Key = "schema"
	}
	if len(d.changes) == first && d.after.EventsFromSchema && was.branches != now.branches {
		d.add(ChangeNarrowed, "", nobody, "the event types are spread over another number of branches").Key = "schema"
	}
	harmless := []ChangeKind{ChangeDescription, ChangeReordered, ChangeSLA}
	for i := first; i < len(d.changes); i++ {
		c := &d.changes[i]
		if !c.BreaksProducers && !slices.Contains(harmless, c.Kind) {
			c.Unless = strings.TrimPrefix(c.Unless+", or "+unless, ", or ")
		}
	}
}

// allowsUntyped reports whether a branch of the contract's schema accepts a record without a discriminator.
func (c *Contract) allowsUntyped() bool {
	return c.EventsFromSchema && slices.ContainsFunc(c.Events, func(e *Event) bool {
		trail := e.Root.trail("", c.EventType.Field)
		return slices.ContainsFunc(trail, (*Field).MayBeNull) ||
			len(trail) > 0 && slices.ContainsFunc(trail[1:], func(parent *Field) bool { return parent.Types != TypeObject })
	})
}
