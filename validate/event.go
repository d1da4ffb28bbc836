package validate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/schema"
)

// eventLayer finds each record's event type, and hands the record to that type's plain validator.
type eventLayer struct {
	contract *contract.Contract
	// validators follows the order of the contract's events. names maps an event's name to its index.
	validators []*Validator
	names      nameTable
	// common checks what all event types share, for the records that have none of them.
	common *Validator
	// untyped is common, unless the contract's schema allows records without a discriminator. It then holds that whole schema.
	untyped *Validator
	// field is nil unless a field tells the event types apart.
	field *discriminator
	// path is where violations of the discriminator are reported, and expected describes its values.
	path, expected string
}

// eventPlace says where a plain validator stands among a contract's event types.
type eventPlace struct {
	name string
	// number is the event's index in the contract plus one, or zero for the records that have no event type.
	number int
	// firstNull is where the event's fields start in the whole contract's NullFields. unlisted says that they are not there.
	firstNull int
	unlisted  bool
}

// Event returns the last record's event type. It is empty if the record has no declared type, or could not be read to its end.
func (r *Result) Event() string {
	if r.validator == nil {
		return ""
	}
	return r.validator.event.name
}

// EventNumber returns one more than the index of the last record's Event in the contract's Events, or zero if it is empty.
func (r *Result) EventNumber() int {
	if r.validator == nil {
		return 0
	}
	return r.validator.event.number
}

func compileEvents(c *contract.Contract, opts Options) (*Validator, error) {
	if c.Format.Binary() && c.Framing == contract.FramingNone && c.Schema == nil && c.EventType.Header == "" {
		return nil, errors.New("with `framing: none`, nothing says which event's schema wrote a record; " +
			"tell the events apart by a header, or give the contract one `schema` for all of them")
	}
	l := &eventLayer{contract: c, names: newNameTable(len(c.Events)), expected: listEvents(c.Events)}
	if c.EventType.Header != "" {
		l.path = fieldpath.Key(fieldpath.Headers, c.EventType.Header)
	}
	if c.EventType.Field != "" {
		l.path, l.field = c.EventType.Field, newDiscriminator(c)
	}
	if err := l.compileTypes(opts); err != nil {
		return nil, err
	}
	if err := l.compileUntyped(opts); err != nil {
		return nil, err
	}
	v := &Validator{counters: 1, binary: c.Format.Binary(), layers: layers{layer: l, events: l}}
	for _, one := range append(slices.Clip(l.validators), l.untyped) {
		if !one.event.unlisted {
			one.event.firstNull, v.nullFields = len(v.nullFields), append(v.nullFields, one.nullFields...)
		}
	}
	switch {
	case !v.binary:
	case c.Schema != nil && c.Schema.Writer != nil:
		v.ownPlan = v.Plan(c.Schema.Writer, false)
	case c.EventType.Header != "":
		v.ownPlan = &Plan{validator: v, layered: ownSchemasPlan{l}}
	}
	return v, nil
}

func (l *eventLayer) compileTypes(opts Options) error {
	c := l.contract
	// The events that have the contract's own JSON Schema share it, so that it is loaded once.
	var shared *jsonschema.Document
	for i, e := range c.Events {
		if !l.names.add(e.Name, i) {
			return fmt.Errorf("the event type %q is declared twice; remove one", e.Name)
		}
		one := c.ForEvent(e)
		if l.field != nil {
			if e.Value == nil || one.Root.Lookup(l.path) == nil {
				return fmt.Errorf("the event type %q has no value for %s; declare that field", e.Name, l.path)
			}
			one.Root = l.field.withObjectsOnly(one.Root, 0)
		}
		if c.EventsFromSchema && blocksUndeclared(c, opts) {
			one.Root = withSchemaKeys(one.Root, c.Root)
		}
		reuses := shared != nil && one.Schema == c.Schema
		if reuses {
			one.Schema = new(*one.Schema)
			one.Schema.Lowered = true
		}
		v, err := compileTimedIfPossible(*one, opts)
		if err != nil {
			return fmt.Errorf("event type %s: %w", e.Name, err)
		}
		if reuses {
			v.schema = new(*shared)
			v.exemptNullValues(one.Root)
		} else if e.Schema == c.Schema {
			shared = v.schema
		}
		v.event = eventPlace{name: e.Name, number: i + 1}
		for j := range v.nullFields {
			v.nullFields[j].Event = e.Name
		}
		l.validators = append(l.validators, v)
	}
	return nil
}

func (l *eventLayer) compileUntyped(opts Options) (err error) {
	c := l.contract
	whole := *c
	whole.EventType, whole.Events, whole.EventsFromSchema = contract.EventType{}, nil, false
	common := whole
	common.Root, common.Schema, common.Rules = commonRoot(c), nil, nil
	l.common, err = compileTimedIfPossible(common, opts)
	if err != nil {
		return err
	}
	l.common.event.unlisted, l.common.nullFields, l.common.nullCounters = true, nil, nil
	l.untyped = l.common
	if c.EventsFromSchema && slices.ContainsFunc(c.Events, l.field.mayLack) {
		l.untyped, err = compileTimedIfPossible(whole, opts)
	}
	return err
}

// compileTimedIfPossible is compilePlain for some of a contract's records. They have no time if only others declare its time_field.
func compileTimedIfPossible(c contract.Contract, opts Options) (*Validator, error) {
	if c.Freshness != nil && c.Freshness.TimeField != "" {
		f := c.Root.Lookup(c.Freshness.TimeField)
		if f == nil || f.Types&contract.TypeTimestamp == 0 {
			c.Freshness = nil
		}
	}
	return compilePlain(&c, opts)
}

func listEvents(events []*contract.Event) string {
	const room = 200
	names := make([]string, len(events))
	for i, e := range events {
		names[i] = e.Name
	}
	listed := strings.Join(names, ", ")
	if len(listed) > room {
		return fmt.Sprintf("one of the contract's %d event types", len(events))
	}
	return "one of " + listed
}

func (l *eventLayer) validate(record []byte, own ownSchema, r *Result) bool {
	if l.field == nil {
		index, miss := l.named(r)
		if index >= 0 {
			return l.validators[index].validate(record, own, r)
		}
		l.common.validate(record, own, r)
		return l.refuse(miss, r)
	}
	// An event type's discriminator is a constant, so a record that passes under the guessed type has that type.
	record = slices.Clip(record)
	guess := l.field.guess(record, r)
	if guess >= 0 && l.validators[guess].validate(record, own, r) {
		return true
	}
	index, miss := l.field.find(record, r)
	switch {
	case index < 0 && miss.code != CodeUnknownEvent && l.untyped != l.common:
		return l.untyped.validate(record, own, r)
	case index < 0:
		l.common.validate(record, own, r)
		return l.refuse(miss, r)
	case index == guess:
		return false
	case guess >= 0:
		r.guessFromEnd = !r.guessFromEnd // An inner object has a key like the discriminator.
	}
	return l.validators[index].validate(record, own, r)
}

// eventMiss says why a record has no declared event type. It is empty if the record came without what would tell.
type eventMiss struct {
	code  Code
	found string
}

var (
	absentEvent  = eventMiss{CodeRequired, "absent"}
	nullEvent    = eventMiss{CodeRequired, "null"}
	unknownEvent = eventMiss{CodeUnknownEvent, "another event type"}
)

// named returns the index of the event type that the record's header names, or -1.
func (l *eventLayer) named(r *Result) (int, eventMiss) {
	if l.contract.EventType.SchemaName {
		return -1, absentEvent
	}
	if !r.hasParts {
		return -1, eventMiss{}
	}
	name, found := r.header(l.contract.EventType.Header)
	switch {
	case !found:
		return -1, absentEvent
	case name == nil:
		return -1, nullEvent
	}
	return l.names.find(slices.Clip(name)), unknownEvent
}

// namedBy returns the index of the event type that a record's or a message's name gives, or -1.
func (l *eventLayer) namedBy(t *schema.Type) int {
	return slices.IndexFunc(l.contract.Events, func(e *contract.Event) bool { return e.NamesSchema(t.Name) })
}

// refuse puts the violation for a miss before those that l.common found. It reports whether the record is good all the same.
func (l *eventLayer) refuse(miss eventMiss, r *Result) bool {
	if miss == (eventMiss{}) || r.validator == nil {
		return len(r.Violations) == 0
	}
	v := Violation{Code: miss.code, Field: l.path, Expected: l.expected, Found: miss.found}
	place := cmp.Or(l.path, "the record's schema")
	switch miss.code {
	case CodeRequired:
		v.Message = place + " is required to tell the event type, but is " + miss.found
	case CodeWrongType:
		v.Message = place + " must be " + l.expected + ", found " + miss.found
	default:
		v.Message = place + " names an event type that the contract does not declare; it must be " + l.expected
	}
	if l.field != nil {
		inParent := func(other Violation) bool {
			return other.Field != l.path && fieldpath.Within(l.path, other.Field) && (other.Code == CodeRequired || other.Code == CodeWrongType)
		}
		if slices.ContainsFunc(r.Violations, inParent) {
			return false
		}
		r.Violations = slices.DeleteFunc(r.Violations, func(other Violation) bool { return other.Field == l.path && other.Code != CodeDuplicateKey })
	}
	r.Violations = slices.Insert(r.Violations[:min(len(r.Violations), MaxViolations-1)], 0, v)
	return false
}
