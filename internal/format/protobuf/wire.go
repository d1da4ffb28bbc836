package protobuf

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/schema"
)

// item is one occurrence of a field. Its value is payload[start:end], without any length prefix or group tags.
// The zero item is an omitted value.
type item struct {
	start, end int
	number     protowire.Number
	wire       protowire.Type
}

func malformed(offset int, format string, args ...any) error {
	return &schema.Error{Offset: offset, Cause: fmt.Sprintf(format, args...)}
}

// TooDeep is the Cause of the error for a record that passes schema.MaxDepth.
var TooDeep = fmt.Sprintf("messages are nested more than %d deep", schema.MaxDepth)

func tooDeep(offset int) error { return &schema.Error{Offset: offset, Cause: TooDeep} }

// unreadable explains one of protowire's negative lengths.
func unreadable(offset, code int) error {
	if errors.Is(protowire.ParseError(code), io.ErrUnexpectedEOF) {
		return malformed(offset, "the message is cut short")
	}
	return malformed(offset, "a varint is longer than 64 bits")
}

// readField reads the field at the offset, in a message at the given depth, and returns the offset after it.
func readField(data []byte, at, depth int) (item, int, error) {
	tag, size := protowire.ConsumeVarint(data[at:])
	if size < 0 {
		return item{}, 0, unreadable(at, size)
	}
	number, wire := protowire.DecodeTag(tag)
	if !number.IsValid() {
		return item{}, 0, malformed(at, "a field number is out of range")
	}
	at += size
	switch wire {
	case protowire.StartGroupType:
		return readGroup(data, at, number, depth+1)
	case protowire.EndGroupType:
		return item{at, at, number, wire}, at, nil
	}
	found, err := readValue(data, at, number, wire)
	return found, found.end, err
}

func readGroup(data []byte, start int, number protowire.Number, depth int) (item, int, error) {
	if depth > schema.MaxDepth {
		return item{}, 0, tooDeep(start)
	}
	for at := start; ; {
		inner, next, err := readField(data, at, depth)
		switch {
		case err != nil:
			return item{}, 0, err
		case inner.wire != protowire.EndGroupType:
			at = next
		case inner.number != number:
			return item{}, 0, malformed(at, "a group ends with another field's tag")
		default:
			return item{start, at, number, protowire.StartGroupType}, next, nil
		}
	}
}

// readValue reads a value of any wire type but a group.
func readValue(data []byte, at int, number protowire.Number, wire protowire.Type) (item, error) {
	if wire > protowire.Fixed32Type {
		return item{}, malformed(at, "a tag has no valid wire type")
	}
	size := protowire.ConsumeFieldValue(number, wire, data[at:])
	if size < 0 {
		return item{}, unreadable(at, size)
	}
	found := item{at, at + size, number, wire}
	if wire == protowire.BytesType {
		_, prefix := protowire.ConsumeVarint(data[at:])
		found.start += prefix
	}
	return found, nil
}

// wireType is how one value of a type is written, unless it is a group.
func wireType(t *schema.Type) protowire.Type {
	fixed := t.Encoding == schema.FixedWidth
	switch {
	case t.Kind == schema.String, t.Kind == schema.Bytes, t.Kind == schema.Record, t.Kind == schema.Map:
		return protowire.BytesType
	case t.Kind == schema.Float, fixed && (t.Kind == schema.Int32 || t.Kind == schema.Uint32):
		return protowire.Fixed32Type
	case t.Kind == schema.Double, fixed:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

// accepts reports whether a field may have a wire type. A list of numbers may be packed or not, whatever the schema says.
func accepts(f *schema.Field, wire protowire.Type) bool {
	switch {
	case f.Group:
		return wire == protowire.StartGroupType
	case f.Type.Kind == schema.Array:
		return wire == protowire.BytesType || wire == wireType(f.Type.Elem)
	}
	return wire == wireType(f.Type)
}
