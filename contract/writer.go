package contract

import "contractgateway/internal/format/schema"

// FieldsOf returns the fields that describe the canonical JSON of every record that a schema can write. Where
// the schema is recursive, or too large, the deeper values have the type any. It is for the gateway's own packages.
func FieldsOf(writer *schema.Schema) *Field { panic("not built yet") }

// Misfit is a reason why no record of some writer schema, or not all of them, can meet a contract.
type Misfit struct {
	Field, Message string
	// Certain says that the schema does not fit: a required field is missing, or has a type that cannot pass.
	// Otherwise only some of its records would break the contract.
	Certain bool
}

// Misfits compares a writer schema with the contract. The schema fits if no Misfit is Certain.
// It is for the gateway's own packages.
func (c *Contract) Misfits(writer *schema.Schema) []Misfit { panic("not built yet") }
