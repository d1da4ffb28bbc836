package gate

import (
	"contractgateway/internal/format/confluent"
	"contractgateway/validate"
)

// Format is how the values of a contract's records are encoded. It is all that
// the rest of the gateway knows of an encoding.
type Format interface {
	// Validate checks a value against the contract, and reports whether it is good.
	// schemaHeader says that a header of the record names the value's schema.
	Validate(value []byte, schemaHeader bool, result *validate.Result) bool
	// JSON renders a value for profiles, drafts and people. If the value cannot
	// be rendered, the result is not JSON. It may share the value's memory.
	JSON(value []byte) []byte
}

// formatOf returns the Format that a contract names. The validator of an opaque
// contract passes every value, so such a contract needs no Format of its own.
func formatOf(validator *validate.Validator) Format { return jsonFormat{validator} }

// jsonFormat is JSON, with or without Confluent's prefix.
type jsonFormat struct{ validator *validate.Validator }

func (f jsonFormat) Validate(value []byte, schemaHeader bool, result *validate.Result) bool {
	payload := confluent.Payload(value)
	if schemaHeader || len(payload) < len(value) {
		return f.validator.ValidateRegistered(payload, result)
	}
	return f.validator.Validate(payload, result)
}

func (jsonFormat) JSON(value []byte) []byte { return confluent.Payload(value) }

// JSON renders the value of a record whose version header is version. A value
// without a contract is taken for JSON.
func (r *Rules) JSON(version, value []byte) []byte {
	found, _ := r.pick(version)
	return found.json(value)
}

// json works on a nil Version too.
func (v *Version) json(value []byte) []byte {
	if v == nil {
		return jsonFormat{}.JSON(value)
	}
	return v.format.JSON(value)
}
