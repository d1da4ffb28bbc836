package contract

import "encoding/json"

// Schema is the JSON Schema of a `schema:` contract.
type Schema struct {
	// Document is the schema, bundled so that it refers to nothing outside itself.
	Document json.RawMessage
	// Lowered reports whether the contract's Root says all that Document does.
	// Otherwise a record must pass both.
	Lowered bool
}
