package validate

// Violation is one way in which a record breaks its contract.
type Violation struct {
	Code Code `json:"code"`
	// Field is a path such as items[].sku, or empty for the whole record.
	Field string `json:"field"`
	// Location is Field with its array indexes filled in, such as items[2].sku.
	// It is empty if Field passes through no array, or if the indexes are not
	// known. To count violations by cause, use Code and Field, not Location.
	Location string `json:"location,omitempty"`
	// Expected is what the contract asks for, in words.
	Expected string `json:"expected"`
	// Found is a type, never a value.
	Found string `json:"found"`
	// Message is a sentence for a person. Programs should go by Code and Field.
	Message string `json:"message"`
}

// Code is the kind of a violation.
type Code string

// The codes that a [Validator] reports.
const (
	// CodeMalformed is a record that is not JSON.
	CodeMalformed Code = "malformed"
	// CodeDuplicateKey is a key that one object has twice.
	CodeDuplicateKey Code = "duplicate_key"
	// CodeWrongType is a value of another type, or a string in another form.
	CodeWrongType Code = "wrong_type"
	// CodeRequired is a field that is null or absent, and may not be.
	CodeRequired Code = "required"
	// CodeConstraint is a value that breaks a rule such as an enum or a bound.
	CodeConstraint Code = "constraint"
	// CodeUnknownField is an undeclared key where those are forbidden.
	CodeUnknownField Code = "unknown_field"
	// CodeLimit is a record that is too deep, large or costly to check.
	CodeLimit Code = "limit"
	// CodeUnsafeRewrite is an alias or a key to strip, in a record that names or
	// carries its own schema and might not fit it afterwards.
	CodeUnsafeRewrite Code = "unsafe_rewrite"
)

// The codes that only the gateway reports. Its dead letters hold them too.
const (
	// CodeStale is a record older than max_age.
	CodeStale Code = "stale"
	// CodeNullSLA is a null in a field that is over its max_null.
	CodeNullSLA Code = "null_sla"
	// CodeNoContract is a record for a topic that needs a contract and has none.
	CodeNoContract Code = "no_contract"
	// CodeMissingVersion is a record that names no version.
	CodeMissingVersion Code = "missing_version"
	// CodeUnknownVersion is a record that names a version which is not live.
	CodeUnknownVersion Code = "unknown_version"
	// CodePaused is a record from a producer that a drift rule has paused.
	CodePaused Code = "paused"
)
