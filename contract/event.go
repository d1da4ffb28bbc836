package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
)

// MaxEvents is the most event types that one contract may have.
const MaxEvents = 500

// EventType says what tells a topic's event types apart. At most one of Field, Header and SchemaName is set.
type EventType struct {
	// Field is the path of the field whose value names the event type.
	Field string `json:"field,omitempty"`
	// Header is the name of the header whose value names it, such as ce_type.
	Header string `json:"header,omitempty"`
	// SchemaName says that the name of the record's Avro record or Protobuf message is its event type.
	SchemaName bool `json:"schema_name,omitempty"`
}

// String describes the discriminator for a message, such as "the field type".
func (t EventType) String() string {
	switch {
	case t.Field != "":
		return "the field " + t.Field
	case t.Header != "":
		return "the header " + t.Header
	case t.SchemaName:
		return "the schema's name"
	}
	return "nothing"
}

// Event is one event type of a topic. [Contract.ForEvent] gives everything that its records must meet.
type Event struct {
	Name, Description string
	// Value is the JSON value that EventType.Field has in the event's records. It is nil for any other discriminator.
	Value json.RawMessage
	// Root holds the fields that the event adds to the contract's. If Schema is set, it describes the whole record.
	// It is nil under FormatOpaque.
	Root *Field
	// Schema is the event's own schema, or the contract's schema as it applies to this event. If a branch of a JSON
	// Schema is not Lowered, its Document leaves out the other branches, unless that copy would be too large.
	Schema *Schema
	// Freshness is nil if the event makes no promise of its own.
	Freshness *Freshness
	Rules     []Rule
}

// NamesSchema reports whether a record or message with this full name has the event's type under `schema_name`.
// An event with its own Avro or Protobuf schema has that schema's name. Any other event may leave out the namespace.
func (e *Event) NamesSchema(fullName string) bool {
	if e.schemaName() != "" {
		return fullName == e.schemaName()
	}
	return fullName == e.Name || strings.HasSuffix(fullName, "."+e.Name)
}

// schemaName returns the full name of the event's own Avro record or Protobuf message, or "" if it has none.
func (e *Event) schemaName() string {
	if e.Schema == nil || e.Schema.Writer == nil || e.Schema.Writer.Root == nil {
		return ""
	}
	return e.Schema.Writer.Root.Name
}

// eventName returns the name of the event whose discriminator has this JSON value.
func eventName(value json.RawMessage) (name string) {
	if json.Unmarshal(value, &name) != nil {
		return string(value)
	}
	return name
}

// Lookup returns the field at a path in the records of one event type, or nil. With the empty name, it is the
// field of the first event type that has the path, or of a contract without event types.
func (c *Contract) Lookup(event, path string) *Field {
	for _, e := range c.Events {
		if event != "" && e.Name != event {
			continue
		}
		f := c.ForEvent(e).Root.Lookup(path)
		if f != nil || event != "" {
			return f
		}
	}
	return c.Root.Lookup(path)
}

// Event returns the event type with this name, or nil.
func (c *Contract) Event(name string) *Event {
	for _, e := range c.Events {
		if e.Name == name {
			return e
		}
	}
	return nil
}

// FindEvent is Event for a name that a user gave. Its error suggests the nearest name.
func (c *Contract) FindEvent(name string) (*Event, error) {
	e := c.Event(name)
	switch {
	case e != nil:
		return e, nil
	case len(c.Events) == 0:
		return nil, hint.With(errors.New(c.File+" has no event types"), "name no event")
	}
	return nil, hint.With(errors.New(c.File+" has no event type "+text.Quote(name)), text.Suggest(name, c.eventNames()))
}

// ForEvent returns the contract that the records of one event type must meet, as a contract without event types.
// It has the common fields followed by the event's, and both sets of rules. Its cadence is the event's alone, and its
// max_age and time_field are the event's or else the contract's. It shares fields with c, so neither may be changed afterwards.
func (c *Contract) ForEvent(e *Event) *Contract {
	one := *c
	one.EventType, one.Events, one.EventsFromSchema, one.union, one.source = EventType{}, nil, false, schemaUnion{}, ""
	one.Root, one.Schema = e.Root, e.Schema
	if e.Schema == nil {
		one.Root = withFields(c.Root, e.Root)
	}
	if e.Value != nil {
		one.Root = withConstant(one.Root, c.EventType.Field, e.Value, true)
	}
	one.Rules, one.Freshness = slices.Concat(c.Rules, e.Rules), e.Freshness
	if c.Freshness != nil && !c.isUntimed(e, c.Freshness.TimeField) && (c.Freshness.MaxAge > 0 || e.Freshness != nil && e.Freshness.MaxAge > 0) {
		freshness := *cmp.Or(e.Freshness, &Freshness{})
		freshness.MaxAge = cmp.Or(freshness.MaxAge, c.Freshness.MaxAge)
		freshness.TimeField = cmp.Or(freshness.TimeField, c.Freshness.TimeField)
		one.Freshness = &freshness
	}
	return &one
}

// isUntimed reports whether e is a branch of the contract's schema that has no timestamp at the path of a time_field.
// The contract's max_age cannot apply to it. Release 1 allowed that, so it is not an error.
func (c *Contract) isUntimed(e *Event, timeField string) bool {
	return c.EventsFromSchema && timeField != "" && e.Root != nil && cmp.Or(e.Root.Lookup(timeField), &Field{}).Types != TypeTimestamp
}

// ByEvent yields each event type's name with the result of ForEvent. A contract without event types yields only
// itself, under the empty name.
func (c *Contract) ByEvent() iter.Seq2[string, *Contract] {
	return func(yield func(string, *Contract) bool) {
		if len(c.Events) == 0 {
			yield("", c)
		}
		for _, e := range c.Events {
			if !yield(e.Name, c.ForEvent(e)) {
				return
			}
		}
	}
}

// HasMaxAge reports whether the contract limits the age of any of its records.
func (c *Contract) HasMaxAge() bool {
	limits := func(f *Freshness) bool { return f != nil && f.MaxAge > 0 }
	return limits(c.Freshness) || slices.ContainsFunc(c.Events, func(e *Event) bool { return limits(e.Freshness) })
}

// withFields returns a copy of the object common that also has own's fields. An object that both declare gets the fields of both.
func withFields(common, own *Field) *Field {
	if common == nil || own == nil {
		return cmp.Or(common, own)
	}
	merged := *common
	merged.Fields = slices.Clone(common.Fields)
	for _, f := range own.Fields {
		at := slices.IndexFunc(common.Fields, func(key *Field) bool { return key.Name == f.Name })
		if at < 0 {
			merged.Fields = append(merged.Fields, f)
		} else {
			merged.Fields[at] = withFields(common.Fields[at], f)
		}
	}
	return &merged
}

// withConstant returns a copy of root in which the field at path has only the given value. With required, neither it
// nor its parents may be null.
func withConstant(root *Field, path string, value json.RawMessage, required bool) *Field {
	trail := root.trail("", path)
	for i := 1; i < len(trail); i++ {
		if !slices.Contains(trail[i].Fields, trail[i-1]) {
			return root // The path leads through an array or a map.
		}
	}
	if trail == nil {
		return root
	}
	var below *Field
	for i, f := range trail {
		copied := *f
		if required {
			copied.Nullable, copied.Optional, copied.MaxNull = false, false, nil
		}
		if i == 0 {
			copied.Enum = []json.RawMessage{value}
		} else {
			copied.Fields = slices.Clone(f.Fields)
			copied.Fields[slices.Index(f.Fields, trail[i-1])] = below
		}
		below = &copied
	}
	return below
}

// clone returns a copy of f that shares no Field with it.
func (f *Field) clone() *Field {
	if f == nil {
		return nil
	}
	copied := *f
	copied.Items, copied.Values, copied.Fields = f.Items.clone(), f.Values.clone(), slices.Clone(f.Fields)
	for i, child := range f.Fields {
		copied.Fields[i] = child.clone()
	}
	return &copied
}
