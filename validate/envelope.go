package validate

import (
	"errors"

	"contractgateway/contract"
)

// envelopeState is the part of a Result that describes a record's envelope.
type envelopeState struct{ row []byte }

// Row returns the row inside the last record's envelope, as canonical JSON. It is nil for a change without a new row,
// such as a delete, and means nothing unless the contract has an envelope.
func (r *Result) Row() []byte { return r.row }

func compileEnvelope(*contract.Contract, Options) (*Validator, error) {
	return nil, errors.New("`envelope` cannot be enforced")
}
