package gate

import (
	"contractgateway/internal/format/confluent"
	"contractgateway/validate"
)

// Format is an encoding of record values, such as JSON. The gateway reads values only through this interface.
type Format interface {
	// Validate checks a value against the contract, and reports whether it is good.
	// schemaHeader says that a header of the record names the value's schema.
	Validate(value []byte, schemaHeader bool, result *validate.Result) bool
	// JSON renders a value as JSON for profiles, drafts and display. The result may share the
	// value's memory, and is not valid JSON if the value cannot be rendered.
	JSON(value []byte) []byte
}

// formatOf returns the Format for a contract's validator. An opaque contract needs no Format
// of its own, because its validator accepts every value.
func formatOf(validator *validate.Validator) Format { return jsonFormat{validator} }

// jsonFormat is JSON, with or without the schema ID prefix of Confluent's wire format.
type jsonFormat struct{ validator *validate.Validator }

func (f jsonFormat) Validate(value []byte, schemaHeader bool, result *validate.Result) bool {
	payload := confluent.Payload(value)
	if schemaHeader || len(payload) < len(value) {
		return f.validator.ValidateRegistered(payload, result)
	}
	return f.validator.Validate(payload, result)
}

func (jsonFormat) JSON(value []byte) []byte { return confluent.Payload(value) }

// JSON renders a record's value in the format of the contract that its version header selects, or else as JSON.
func (r *Rules) JSON(version, value []byte) []byte {
	found, _ := r.pick(version)
	return found.json(value)
}

// json renders a value as JSON. v is nil for a record without a contract.
func (v *Version) json(value []byte) []byte {
	if v == nil {
		return jsonFormat{}.JSON(value)
	}
	return v.format.JSON(value)
}
