package contract

import (
	"cmp"
	"fmt"
	"slices"

	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/schema"
)

// Fit is Misfits, and also returns the event types whose records the schema can write. It is for the gateway's own packages.
func (c *Contract) Fit(writer *schema.Schema) (events []string, misfits []Misfit) {
	format := cmp.Or(c.Format, FormatJSON)
	switch {
	case format == FormatOpaque || c.Root == nil:
		return nil, nil
	case format != Format(writer.Format):
		return nil, []Misfit{{Message: fmt.Sprintf("the schema's format is %s, but the contract's is %s", writer.Format, format), Certain: true}}
	}
	m := misfitFinder{
		binary: format.Binary(), protobuf: format == FormatProtobuf, forbid: c.Policy.UnknownFields == UnknownForbid,
		discriminator: c.EventType.Field, enveloped: c.Envelope != "", guessesTypes: c.Envelope != "" && !connect.NamesTypes(writer),
	}
	if c.Envelope == EnvelopeDebezium {
		writer = connect.RowSchema(writer)
	}
	switch {
	case writer == nil && format.Binary():
		return nil, []Misfit{{Message: "the schema is not that of a Debezium change event, which has the fields before, after and op", Certain: true}}
	case writer == nil:
		return nil, []Misfit{{Message: "the schema does not describe the row of a Debezium change event, so nothing was compared"}}
	case len(c.Events) > 0:
		return c.fitEvents(m, c.alternatives(writer))
	}
	m.compare("", c.Root, c.insideWrapper(FieldsWithSymbols(writer)))
	return nil, m.found
}

// insideWrapper returns the part of a schema's fields that the contract describes. Nil stands for any value.
func (c *Contract) insideWrapper(written *Field) *Field {
	if c.Envelope == EnvelopeConnect {
		return written.Lookup("payload")
	}
	return written
}

// alternative is one kind of record that a schema can write: a branch of its top-level union, or else all its records.
type alternative struct {
	// name is the full name of an Avro record or a Protobuf message.
	name   string
	fields *Field
}

func (c *Contract) alternatives(writer *schema.Schema) (all []alternative) {
	if writer.Root != nil && len(writer.Root.Branches) <= MaxEvents {
		for _, t := range NamedBranches(writer) {
			all = append(all, alternative{t.Name, FieldsWithSymbols(&schema.Schema{Format: writer.Format, Root: t})})
		}
		return all
	}
	for _, e := range c.eventsWrittenBy(writer) {
		all = append(all, alternative{fields: e.Root})
	}
	if all == nil {
		all = []alternative{{fields: c.insideWrapper(FieldsWithSymbols(writer))}}
	}
	return all
}

// eventsWrittenBy returns the branches of a JSON Schema's oneOf or anyOf, if the contract's discriminator tells them apart.
func (c *Contract) eventsWrittenBy(writer *schema.Schema) []*Event {
	if writer.Root != nil || c.EventType.Field == "" {
		return nil
	}
	loaded, err := jsonschema.Load(writer.Document, nil)
	if err != nil {
		return nil
	}
	union := findUnion(conjuncts(loaded.Root, nil), c.EventType.Field)
	if union == nil {
		return nil
	}
	return union.events
}

// fitEvents compares each alternative with the event types that it may have. The schema fits if any of them can pass.
func (c *Contract) fitEvents(m misfitFinder, alternatives []alternative) (events []string, misfits []Misfit) {
	roots, fits, seen := make(map[*Event]*Field), map[*Event]bool{}, map[Misfit]bool{}
	for _, e := range c.Events {
		roots[e] = c.ForEvent(e).Root
	}
	for _, written := range alternatives {
		candidates, named, found := c.candidates(written)
		// Unless the schema names its event types, those that it cannot write are left to other schemas.
		var closest []Misfit
		passes := named
		for _, e := range candidates {
			m.found, m.event = nil, e.Name
			m.compare("", roots[e], written.fields)
			certain := countCertain(m.found)
			if certain == 0 {
				fits[e], passes = true, true
			}
			if certain == 0 || named {
				found = append(found, m.found...)
			} else if closest == nil || certain < countCertain(closest) {
				closest = m.found
			}
		}
		if !passes {
			found = append(found, closest...)
		}
		for _, misfit := range found {
			if !seen[misfit] {
				seen[misfit], misfits = true, append(misfits, misfit)
			}
		}
	}
	for i := range misfits {
		misfits[i].Certain = misfits[i].Certain && len(fits) == 0
	}
	for _, e := range c.Events {
		if fits[e] {
			events = append(events, e.Name)
		}
	}
	return events, misfits
}

func countCertain(misfits []Misfit) (count int) {
	for _, m := range misfits {
		if m.Certain {
			count++
		}
	}
	return count
}

// candidates returns the event types that an alternative's records may have. named says that the schema itself
// names them, and undeclared has a Misfit if it also names a type that the contract lacks.
func (c *Contract) candidates(written alternative) (events []*Event, named bool, undeclared []Misfit) {
	for _, e := range c.Events {
		if c.EventType.SchemaName && e.NamesSchema(written.name) || c.Schema == nil && written.name != "" && e.schemaName() == written.name {
			events = append(events, e)
		}
	}
	if events == nil && c.EventType.SchemaName {
		return nil, true, []Misfit{{Message: "the contract has no event type for " + cmp.Or(written.name, "a value without a schema's name"), Certain: true}}
	}
	if events != nil {
		return events, true, nil
	}
	discriminator := written.fields.Lookup(c.EventType.Field)
	if c.EventType.Field == "" || discriminator == nil || discriminator.Enum == nil {
		return c.Events, false, nil
	}
	values := map[string]bool{}
	for _, value := range discriminator.Enum {
		values[eventName(value)] = true
	}
	events = slices.DeleteFunc(slices.Clone(c.Events), func(e *Event) bool { return !values[eventName(e.Value)] })
	if len(events) < len(values) {
		undeclared = []Misfit{{
			Field: c.EventType.Field, Certain: len(events) == 0,
			Message: fmt.Sprintf("the contract has no event type for %d of the schema's %d values", len(values)-len(events), len(values)),
		}}
	}
	return events, true, undeclared
}

// NamedBranches returns the types whose names can be a record's event type: the branches of an Avro schema that is
// a union, and otherwise the schema's only type. It is for the gateway's own packages.
func NamedBranches(writer *schema.Schema) []*schema.Type {
	if writer.Root.Kind == schema.Union && len(writer.Root.Branches) > 0 {
		return writer.Root.Branches
	}
	return []*schema.Type{writer.Root}
}
