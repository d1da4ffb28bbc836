package contract

import (
	"encoding/json"
	"strings"
)

// Field is the rule for one JSON value. Each constraint applies only to values
// of the kind that it concerns, so Min says nothing about a string, unless that is a decimal.
type Field struct {
	// Name is the key in the parent object. It is empty for the root, for an
	// array's items and for a map's values.
	Name string
	// Types lists what a value other than null may be.
	Types Types
	// Nullable allows an explicit null, and Optional allows the key to be absent. `nullable` and `max_null` set both.
	// Only a JSON Schema can set one without the other.
	Nullable, Optional bool
	// MaxNull is the null SLA as a share from 0 to 1, or nil without one.
	MaxNull *float64

	// NullValues holds the strings and numbers that count as a missing value, as JSON text.
	// They are allowed only if MayBeNull is true, and no other constraint applies to them.
	NullValues []json.RawMessage
	// Enum holds the allowed values other than null, as JSON text. Nil allows all.
	Enum []json.RawMessage
	// Min and Max are exact decimal bounds. Empty means unbounded.
	Min, Max json.Number
	// ExclusiveMin and ExclusiveMax exclude the bound itself. Only a JSON Schema can set them, as with Closed.
	ExclusiveMin, ExclusiveMax bool
	// Scale is the most digits after a decimal's point, not counting trailing zeros. Nil is unbounded.
	Scale *int
	// MinLength and MaxLength bound a string's characters, an array's items or the decoded bytes of TypeBytes.
	// A nil MaxLength is unbounded.
	MinLength int
	MaxLength *int
	// Pattern is an unanchored regular expression, read as RE2 if RE2 accepts it, and otherwise as ECMA-262.
	Pattern string
	// StringFormat is a format of strings that has no type of its own, such as email or uri.
	StringFormat string
	// TimeFormat and Zone qualify TypeTimestamp. An empty format is TimeRFC3339.
	// Zone is utc, an offset such as +02:00 or, for TimeLocal and TimeISO8601, an IANA name.
	TimeFormat TimeFormat
	Zone       string

	// Fields are an object's declared keys, in the order written.
	Fields []*Field
	// Closed forbids undeclared keys whatever the policy says.
	Closed bool
	// Items is the rule for an array's elements. Nil allows anything.
	Items *Field
	// Values is the rule for each undeclared key, which makes the object a map.
	Values *Field

	Description string
	// Aliases are other keys that the gateway rewrites to Name. The slice is empty but not nil when the contract says
	// `aliases: []`.
	Aliases []string
	// Discovered marks a field that the gateway adopted from traffic.
	Discovered bool
}

// MayBeNull reports whether the field may be null or absent, or have one of its NullValues. Such a field has a null rate.
func (f *Field) MayBeNull() bool { return f.Nullable || f.Optional || f.MaxNull != nil }

// Types is a set of field types, as in TypeString|TypeInt64.
type Types uint16

// The field types.
const (
	TypeString Types = 1 << iota
	TypeBoolean
	TypeInteger
	TypeInt32
	TypeInt64
	TypeNumber
	TypeUUID
	TypeDate
	TypeTimestamp
	TypeObject
	TypeArray
	TypeMap
	TypeAny
	// TypeDecimal is a number, or a string that holds one.
	TypeDecimal
	// TypeBytes is a string of standard base64, padded or not.
	TypeBytes
)

// typeNames lists the types in the order of their bits.
var typeNames = []string{"string", "boolean", "integer", "int32", "int64", "number", "uuid", "date", "timestamp", "object", "array", "map", "any", "decimal", "bytes"}

// String names the types as a contract does, joined by " or ".
func (t Types) String() string { return strings.Join(t.names(), " or ") }

func (t Types) names() (names []string) {
	for bit, name := range typeNames {
		if t&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// encoded returns the type, if any, that decodes a field's strings before its rules apply. Beside TypeString, every
// string is plain text.
func (t Types) encoded() Types {
	if t&TypeString != 0 {
		return 0
	}
	return t & (TypeDecimal | TypeBytes)
}

// TimeFormat is how a timestamp is written.
type TimeFormat string

// The timestamp formats.
const (
	TimeRFC3339 TimeFormat = "rfc3339"
	TimeLocal   TimeFormat = "local"
	TimeUnixS   TimeFormat = "unix_s"
	TimeUnixMs  TimeFormat = "unix_ms"
	TimeUnixUs  TimeFormat = "unix_us"
	TimeUnixNs  TimeFormat = "unix_ns"
	// TimeISO8601 takes any spelling of the offset. A time without one is read in the field's zone, or else in UTC.
	TimeISO8601 TimeFormat = "iso8601"
)
