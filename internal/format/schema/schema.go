// Package schema models a writer schema: the schema with which a producer encoded a record.
// Avro and Protobuf schemas share one tree of types, so that the code which compares a
// writer schema with a contract, or with another writer schema, serves both formats.
package schema

import (
	"errors"
	"fmt"
	"sync"
)

// These limits apply to every schema and record, whoever supplies it.
const (
	// MaxText is the most bytes of one schema, together with its references.
	MaxText = 4 << 20
	// MaxTypes is the most types and fields that one schema may define.
	MaxTypes = 100_000
	// MaxDepth is how deeply a record's values may be nested. Java's and C++'s Protobuf parsers have the same limit.
	MaxDepth = 100
	// MaxEmptyValues is the most values without any bytes, such as Avro's nulls, that a record may hold
	// beyond one for each of its bytes. Without it, four bytes could claim a billion array items.
	MaxEmptyValues = 10_000
)

// Format is the language of a schema. Its values are those of a contract's `format`.
type Format string

// The schema languages.
const (
	Avro     Format = "avro"
	Protobuf Format = "protobuf"
	JSON     Format = "json"
)

// Source is the text of a schema, with everything that it refers to.
type Source struct {
	Format Format `json:"format"`
	// Text is an Avro schema, a JSON Schema, or a .proto file. A .proto file may also be a FileDescriptorProto in base64.
	Text string `json:"text"`
	// References holds each direct or indirect reference once, after the references that it uses itself.
	References []Reference `json:"references,omitempty"`
}

// Reference is a schema that another one uses.
type Reference struct {
	// Name is an Avro type's full name, a Protobuf import path, or the URL in a JSON Schema's $ref.
	Name string `json:"name"`
	Text string `json:"text"`
}

// File is a parsed Source. It is immutable.
type File struct {
	Source Source
	// Schemas holds a .proto file's top-level messages in their order. The other formats have exactly one.
	Schemas []*Schema
}

// Schema is what one record is written with. It is immutable, and must not be copied.
type Schema struct {
	Format Format
	// Root is nil for a JSON Schema, whose Document is bundled with its references where that is possible.
	Root     *Type
	Document []byte
	// Nested holds the messages that are declared inside a Protobuf message, in the order that message indexes count them.
	Nested []*Schema
	// File is the file that declares the schema.
	File *File

	once        sync.Once
	fingerprint string
}

// Select returns the message that Confluent's message indexes name. Without indexes it returns the first schema.
func (f *File) Select(indexes []int) (found *Schema, _ error) {
	if len(indexes) == 0 {
		indexes = []int{0}
	}
	level := f.Schemas
	for _, index := range indexes {
		if index < 0 || index >= len(level) {
			return nil, errors.New("the message indexes name no message of the schema")
		}
		found = level[index]
		level = found.Nested
	}
	return found, nil
}

// Kind is the way in which a value is encoded.
type Kind uint8

// The kinds. Avro has no unsigned integers, and Protobuf has no Null, Fixed or Union.
const (
	Null Kind = iota
	Boolean
	Int32
	Int64
	Uint32
	Uint64
	Float
	Double
	String
	Bytes
	Fixed
	Enum
	Record
	Array
	Map
	Union
)

// Logical is what a value means beyond its Kind.
type Logical uint8

const (
	// Plain means that the value is only what its Kind says.
	Plain Logical = iota
	// Decimal is Avro's decimal on Bytes or Fixed, or the message confluent.type.Decimal.
	Decimal
	// BigDecimal is Avro's big-decimal, whose values carry their own scale.
	BigDecimal
	// UUID is Avro's uuid, on String or on a Fixed of 16 bytes.
	UUID
	// Date is Avro's date in days since 1970, or the message google.type.Date.
	Date
	// Timestamp is Avro's timestamp in some Unit, or the message google.protobuf.Timestamp.
	Timestamp
	// LocalTimestamp is Avro's local-timestamp in some Unit, which has no time zone.
	LocalTimestamp
	// Wrapper is a message such as google.protobuf.StringValue, which stands for its only field.
	Wrapper
	// AnyJSON is the message google.protobuf.Struct, ListValue or Value, which stands for the JSON that it holds.
	AnyJSON
)

// Encoding is how Protobuf writes an integer.
type Encoding uint8

const (
	// Default is a plain varint.
	Default Encoding = iota
	// ZigZag is for sint32 and sint64.
	ZigZag
	// FixedWidth is for fixed32, fixed64, sfixed32 and sfixed64.
	FixedWidth
)

// Type is one type of a schema. A recursive schema is a cycle of pointers.
type Type struct {
	Kind    Kind
	Logical Logical
	// Name is the full name of a Record, an Enum or a Fixed.
	Name string
	Doc  string
	// ConnectName is the attribute connect.name, which Kafka Connect's Avro converters write, such as io.debezium.time.Date.
	ConnectName string

	// Fields are a Record's, in the order of their declaration.
	Fields []*Field
	// Elem is the type of an Array's items or a Map's values. Key is the type of a Map's keys.
	Elem, Key *Type
	// Branches are a Union's.
	Branches []*Type
	// Symbols are an Enum's. Open says that a number without a symbol is valid too, as in proto3.
	Symbols []Symbol
	Open    bool

	// Size is the length of a Fixed.
	Size int
	// Precision and Scale belong to Avro's decimal.
	Precision, Scale int
	// Unit is the number of an Avro timestamp's ticks in one second.
	Unit     int64
	Encoding Encoding
}

// Symbol is one value of an enum. In Avro its Number is its position.
type Symbol struct {
	Name   string
	Number int32
}

// Field is one field of a Record.
type Field struct {
	Name string
	Doc  string
	Type *Type
	// Aliases are the earlier names of an Avro field.
	Aliases []string
	// HasDefault says that an Avro reader can do without the field. It is no part of the fingerprint.
	HasDefault bool

	// The rest is for Protobuf. Number is the field's number.
	Number int32
	// HasPresence says that an omitted field is unset. Otherwise it has its type's zero value.
	HasPresence bool
	// Required is proto2's label, without which a parser refuses the message.
	Required bool
	// Oneof counts from 1, and is zero for a field outside every oneof.
	Oneof int
	// Group says that the field's message, or each of its messages, lies between group tags and has no length prefix.
	Group bool
}

// Error is a record that its writer schema cannot decode. It holds none of the record's values.
type Error struct {
	// Offset counts from the first byte after the framing.
	Offset int
	Cause  string
}

func (e *Error) Error() string { return fmt.Sprintf("at byte %d, %s", e.Offset, e.Cause) }
