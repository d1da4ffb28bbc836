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
	// parts is nil if the contract reads neither a record's key nor its headers.
	parts *parts
	// events is nil unless the contract has event types.
	events *eventLayer
	// event is set in the plain validators that an eventLayer holds.
	event eventPlace
}

// layerState is the part of a Result that lies around the walk over a value. Starting a walk does not clear it.
type layerState struct {
	// hasParts says that the record came with its key and headers. Otherwise nothing is known about them.
	hasParts bool
	// recordKey is plain text, or the canonical JSON of a key with fields. It is nil if the record has no key, or a bad one.
	recordKey []byte
	headers   []Header
	// part holds the walks over the key and the headers. It is nil until it is needed.
	part *partState
	// guessFromEnd says that the last records had their discriminator near their end.
	guessFromEnd bool
}

// Compile builds the validator for c, which must not change afterwards.
func Compile(c *contract.Contract, opts Options) (v *Validator, err error) {
	switch {
	case c.Envelope != "":
		v, err = compileEnvelope(c, opts)
	case len(c.Events) > 0:
		v, err = compileEvents(c, opts)
	default:
		v, err = compilePlain(c, opts)
	}
	if err != nil {
		return nil, err
	}
	v.parts, err = compileParts(c, opts)
	if err != nil {
		return nil, err
	}
	return v, nil
}

// within returns a validator that has v's null fields and event types, and hands each record to outer.
func (v *Validator) within(outer layer) *Validator {
	return &Validator{nullFields: v.nullFields, counters: 1, layers: layers{layer: outer, events: v.events}}
}
