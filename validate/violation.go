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
	// Expected describes what the contract requires.
	Expected string `json:"expected"`
	// Found describes the type that the record has. It never contains a value.
	Found string `json:"found"`
	// Message is a sentence for people to read. Programs should not parse it.
	Message string `json:"message"`
}

// Code is the kind of a violation.
type Code string

// The codes that a [Validator] reports.
const (
	// CodeMalformed is a record that is not JSON, or that its Avro or Protobuf schema cannot decode.
	CodeMalformed Code = "malformed"
	// CodeDuplicateKey is a key that occurs twice in one object.
	CodeDuplicateKey Code = "duplicate_key"
	// CodeWrongType is a value of the wrong type, or a malformed timestamp, date or UUID.
	CodeWrongType Code = "wrong_type"
	// CodeRequired is a required field that is null or absent.
	CodeRequired Code = "required"
	// CodeConstraint is a value that breaks a rule such as an enum or a bound.
	CodeConstraint Code = "constraint"
	// CodeUnknownField is an undeclared key in an object that forbids undeclared keys.
	CodeUnknownField Code = "unknown_field"
	// CodeLimit is a record that is too deep, large or costly to check.
	CodeLimit Code = "limit"
	// CodeUnsafeRewrite is a key that would be renamed or stripped, in a record that has
	// a schema id or an inline schema. The rewritten record might not match that schema.
	CodeUnsafeRewrite Code = "unsafe_rewrite"
	// CodeUnknownEvent is a record whose event type the contract does not declare.
	CodeUnknownEvent Code = "unknown_event"
	// CodeRule is a record that fails one of the contract's rules.
	CodeRule Code = "rule"
)

// The codes that the gateway adds to dead letters. Of these, a [Validator] reports only CodeUnknownSchema.
const (
	// CodeStale is a record older than max_age.
	CodeStale Code = "stale"
	// CodeNullSLA is a null in a field whose null rate is above its max_null.
	CodeNullSLA Code = "null_sla"
	// CodeNoContract is a record for a topic that needs a contract and has none.
	CodeNoContract Code = "no_contract"
	// CodeMissingVersion is a record that does not name a contract version.
	CodeMissingVersion Code = "missing_version"
	// CodeUnknownVersion is a record that names a contract version which is not in force.
	CodeUnknownVersion Code = "unknown_version"
	// CodeUnknownSchema is a record whose writer schema cannot be found or used.
	CodeUnknownSchema Code = "unknown_schema"
	// CodePaused is a record from a producer that a drift rule has paused.
	CodePaused Code = "paused"
)
