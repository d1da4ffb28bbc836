package validate

import (
	"contractgateway/contract"
	"contractgateway/internal/format/schema"
)

// layer checks the records of a contract that has an envelope or event types, with the help of plain validators.
type layer interface {
	validate(record []byte, own ownSchema, r *Result) bool
	plan(writer *schema.Schema, framed bool) layerPlan
}

// layerPlan is a layer's counterpart of [Plan].
type layerPlan interface {
	Validate(payload []byte, r *Result) bool
}

// layers is the part of a Validator that lies around the walk over a value.
type layers struct {
	// layer is nil for a plain contract.
	layer layer
}

// Header is one header of a record.
type Header struct{ Name, Value []byte }

// layerState is the part of a Result that lies around the walk over a value. Starting a walk does not clear it.
type layerState struct {
	// hasParts says that the record came with its key and headers. Otherwise nothing is known about them.
	hasParts bool
	// key is plain text, or the canonical JSON of a key with fields. It is nil if the record has no key.
	key     []byte
	headers []Header
}

// Compile builds the validator for c, which must not change afterwards.
func Compile(c *contract.Contract, opts Options) (*Validator, error) {
	if c.Envelope != "" {
		return compileEnvelope(c, opts)
	}
	return compilePlain(c, opts)
}
