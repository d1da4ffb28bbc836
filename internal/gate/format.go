package gate

// This file is the gate's only knowledge of formats: how a value is validated, and how it is rendered.

import (
	"cmp"
	"context"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

func formatOf(c *contract.Contract) schema.Format {
	return schema.Format(cmp.Or(c.Format, contract.FormatJSON))
}

// IsBinary reports whether a contract's records can be read only with their writer schema.
func IsBinary(c *contract.Contract) bool {
	return c.Format == contract.FormatAvro || c.Format == contract.FormatProtobuf
}

// NeedsSchemaRegistry reports whether a contract's records cannot be read without a Schema Registry.
func NeedsSchemaRegistry(c *contract.Contract) bool { return IsBinary(c) && takesIDs(c) }

func isOpaque(v *Version) bool { return v != nil && v.Contract.Format == contract.FormatOpaque }

// takesIDs reports whether a contract's records may have schema ids that the gate reads.
func takesIDs(c *contract.Contract) bool {
	return c.Format != contract.FormatOpaque && c.Framing != contract.FramingNone
}

// validate checks the current record, and leaves the outcome in g.result.
func (g *Gate) validate(rec *Record) {
	w, validator := &g.written, g.version.Validator
	switch {
	case w.plan == nil && !w.framed:
		g.validateUnpaired(g.version, rec)
	case validator.ReadsParts():
		g.validateWhole(g.version, rec, w.payload, validate.Encoding{Value: w.plan, Registered: w.framed})
	case w.plan != nil:
		w.plan.Validate(w.payload, &g.result)
	default:
		validator.ValidateRegistered(w.payload, &g.result)
	}
}

// validateUnpaired checks a record without the help of a writer schema: JSON with or without a schema id, an opaque
// value, or a bare binary value that names no event type.
func (g *Gate) validateUnpaired(v *Version, rec *Record) {
	payload := confluent.Payload(rec.Value)
	registered := rec.SchemaHeader || len(payload) < len(rec.Value)
	switch {
	case v.Validator.ReadsParts():
		g.validateWhole(v, rec, payload, validate.Encoding{Registered: registered && !IsBinary(v.Contract)})
	case registered:
		v.Validator.ValidateRegistered(payload, &g.result)
	default:
		v.Validator.Validate(payload, &g.result)
	}
}

// JSON returns a JSON record's value without its schema id. Use Render for a record of any format.
func (r *Rules) JSON(_, value []byte) []byte { return confluent.Payload(value) }

// Render returns a message's value as canonical JSON, and waits for its writer schema if necessary.
// The result may share the value's memory, and is not valid JSON if the value cannot be rendered.
func (r *Rules) Render(ctx context.Context, m *Message) []byte {
	record := m.Record()
	record.Key = nil // Its schema is not needed.
	g := Gate{Lookups: new(Lookups), rules: r}
	named, _ := r.pick(record.Version)
	if named == nil || takesIDs(named.Contract) {
		// The record may name a version that is no longer live, and its id says how to read it all the same.
		g.rules, named, record.Version = &Rules{Topic: r.Topic, Schemas: r.Schemas}, nil, nil
	}
	if g.Lookups.Note(g.rules, &record) != nil || g.Lookups.Wait(ctx, g.rules) != nil {
		return confluent.Payload(m.Value)
	}
	g.findWriter(&record, named)
	w := &g.written
	if w.writer == nil {
		return confluent.Payload(m.Value)
	}
	rendered, err := format.AppendJSON(nil, w.writer, w.payload, w.framed)
	if err != nil {
		return nil
	}
	return rendered
}
