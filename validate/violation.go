// Package validate checks JSON records against a contract in one pass over
// their bytes. A good record costs no allocation, and no verdict depends on
// float64 rounding. Violations never hold a record's values.
package validate

// Violation is one way in which a record breaks its contract.
type Violation struct {
	Code Code `json:"code"`
	// Field is a path such as items[].sku, or empty for the whole record.
	Field    string `json:"field"`
	Expected string `json:"expected"`
	// Found is a type, never a value.
	Found   string `json:"found"`
	Message string `json:"message"`
}

// Code is the kind of a violation.
type Code string

// The violation codes.
const (
	CodeMalformed      Code = "malformed"
	CodeDuplicateKey   Code = "duplicate_key"
	CodeWrongType      Code = "wrong_type"
	CodeRequired       Code = "required"
	CodeConstraint     Code = "constraint"
	CodeUnknownField   Code = "unknown_field"
	CodeStale          Code = "stale"
	CodeNullSLA        Code = "null_sla"
	CodeNoContract     Code = "no_contract"
	CodeMissingVersion Code = "missing_version"
	CodeUnknownVersion Code = "unknown_version"
	CodePaused         Code = "paused"
	CodeLimit          Code = "limit"
)
