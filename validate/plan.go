package validate

import (
	"slices"

	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
)

// Plan checks the records of one Avro or Protobuf writer schema against one contract. It is
// immutable, so goroutines may share it, provided that each uses its own Result.
type Plan struct {
	validator *Validator
	writer    *schema.Schema
	framed    bool
	// walker is nil if the records are judged as canonical JSON.
	walker walker
	// layered replaces the rest of the plan if the validator has a layer.
	layered layerPlan
}

// walker reads the payloads of one format.
type walker interface {
	// walk adds a payload's violations to r, and reports whether it was read to its end.
	walk(r *Result, payload []byte) bool
}

// Plan compiles the plan for a writer schema. framed says that the records come with Confluent's
// framing, which the caller removes. It is for the gateway's own packages, and is not part of the stable API.
func (v *Validator) Plan(writer *schema.Schema, framed bool) *Plan {
	p := &Plan{validator: v, writer: writer, framed: framed}
	switch {
	case v.layer != nil:
		p.layered = v.layer.plan(writer, framed)
	case v.root == nil || v.hasAliases: // Only a JSON contract can have aliases, so only the JSON walk knows them.
	case writer.Format == schema.Avro:
		p.walker = compileAvro(v.root, writer, framed)
	case writer.Format == schema.Protobuf:
		p.walker = compileProtobuf(v, writer, framed)
	}
	return p
}

// Validate is [Validator.Validate] for a payload that the plan's schema wrote. It never sets r.Rewritten.
func (p *Plan) Validate(payload []byte, r *Result) bool {
	if p.layered != nil {
		return p.layered.Validate(payload, r)
	}
	v := p.validator
	r.startBinary(v, len(payload))
	if v.root == nil {
		return r.conclude(v)
	}
	// As with JSON, no eight-byte load may read beyond the payload.
	if p.walker != nil && (!p.walker.walk(r, slices.Clip(payload)) || len(r.Violations) > 0) {
		return false
	}
	if p.walker != nil && v.schema == nil {
		return r.conclude(v)
	}
	rendered, err := format.AppendJSON(nil, p.writer, payload, p.framed)
	if err != nil {
		r.Fail(Violation{Code: CodeMalformed, Expected: string(p.writer.Format), Found: "malformed bytes", Message: "the record does not fit its schema: " + err.Error()})
		return false
	}
	if p.walker == nil {
		return v.validate(rendered, writerSchema, r)
	}
	r.Violations = append(r.Violations, checkSchema(v.schema, rendered, MaxViolations)...)
	return r.conclude(v)
}

// validateBare checks an Avro or Protobuf payload that the contract's own schema wrote.
func (v *Validator) validateBare(payload []byte, r *Result) bool {
	if v.ownPlan != nil {
		return v.ownPlan.Validate(payload, r)
	}
	r.Fail(Violation{
		Code: CodeUnknownSchema, Expected: "a writer schema", Found: "none",
		Message: "the record cannot be read, because the contract has no schema; add `schema` to the contract",
	})
	return false
}

// maxPlanSize limits the parts of one plan. Each pair of a contract's path and a
// type that can occur there is a part, so two modest schemas can have very many.
const maxPlanSize = 500_000

// oversizedPlan is the walker of a writer schema that passes maxPlanSize. It refuses every record.
type oversizedPlan struct{}

func (oversizedPlan) walk(r *Result, _ []byte) bool {
	r.Fail(Violation{
		Code: CodeLimit, Expected: "a smaller writer schema", Found: "a schema beyond the limit",
		Message: "the writer schema and the contract combine in too many ways to be checked; give the contract's deepest parts the type any",
	})
	return false
}
