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

// validate checks the current record's value, and reports whether it is good.
func (g *Gate) validate(rec *Record) bool {
	w := &g.written
	switch {
	case w.plan != nil:
		return w.plan.Validate(w.payload, &g.result)
	case w.framed:
		return g.version.Validator.ValidateRegistered(w.payload, &g.result)
	}
	return g.version.validateJSON(rec, &g.result)
}

// validateJSON checks JSON, with or without a schema id. An opaque contract's validator accepts every value.
func (v *Version) validateJSON(rec *Record, result *validate.Result) bool {
	payload := confluent.Payload(rec.Value)
	if rec.SchemaHeader || len(payload) < len(rec.Value) {
		return v.Validator.ValidateRegistered(payload, result)
	}
	return v.Validator.Validate(payload, result)
}

// JSON returns a JSON record's value without its schema id. Use Render for a record of any format.
func (r *Rules) JSON(_, value []byte) []byte { return confluent.Payload(value) }

// Render returns a message's value as canonical JSON, and waits for its writer schema if necessary.
// The result may share the value's memory, and is not valid JSON if the value cannot be rendered.
func (r *Rules) Render(ctx context.Context, m *Message) []byte {
	record := m.Record()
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
