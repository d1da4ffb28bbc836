package validate

import (
	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
)

// Plan checks the records of one Avro or Protobuf writer schema against one contract. It is
// immutable, so goroutines may share it, provided that each uses its own Result.
type Plan struct {
	validator *Validator
	writer    *schema.Schema
	framed    bool
	protobuf  *protoPlan
}

// Plan compiles the plan for a writer schema. framed says that the records come with Confluent's
// framing, which the caller removes. It is for the gateway's own packages, and is not part of the stable API.
func (v *Validator) Plan(writer *schema.Schema, framed bool) *Plan {
	p := &Plan{validator: v, writer: writer, framed: framed}
	if writer.Format == schema.Protobuf {
		p.protobuf = newProtoPlan(v, writer, framed)
	}
	return p
}

// Validate is [Validator.Validate] for a payload that the plan's schema wrote. It never sets r.Rewritten.
func (p *Plan) Validate(payload []byte, r *Result) bool {
	if p.protobuf != nil {
		return p.protobuf.validate(payload, r)
	}
	rendered, err := format.AppendJSON(nil, p.writer, payload, p.framed)
	if err != nil {
		r.Fail(Violation{Code: CodeMalformed, Expected: string(p.writer.Format), Found: "malformed bytes", Message: "the record does not fit its schema: " + err.Error()})
		return false
	}
	return p.validator.ValidateRegistered(rendered, r)
}
