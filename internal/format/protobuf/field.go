package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/schema"
)

// Occurrence is one field as the wire has it. Its value is payload[Start:End], without any length prefix or group tags.
type Occurrence struct {
	Start, End int
	Number     protowire.Number
	Wire       protowire.Type
}

// ReadField reads the field at an offset of data, which ends where the field's message ends, and returns the
// offset after the field. depth is that of the message, and is 1 for the root. An error is a *schema.Error.
func ReadField(data []byte, at, depth int) (Occurrence, int, error) {
	found, next, err := readField(data, at, depth)
	if err == nil && found.wire == protowire.EndGroupType {
		err = malformed(at, "a group ends that never began")
	}
	return Occurrence{found.start, found.end, found.number, found.wire}, next, err
}

// WireType is how one value of a type is written, unless it is a group.
func WireType(t *schema.Type) protowire.Type { return wireType(t) }

// Accepts reports whether a field may have a wire type.
func Accepts(f *schema.Field, wire protowire.Type) bool { return accepts(f, wire) }

// MaxJSON is the most bytes of canonical JSON that a record of the given size may have.
func MaxJSON(size int) int { return baseOutput + outputPerByte*size }

// AppendValueJSON is AppendJSON for one value of a record: the one that the occurrences of a field add up to.
func AppendValueJSON(dst []byte, t *schema.Type, payload []byte, occurrences []Occurrence) ([]byte, error) {
	items := make([]item, len(occurrences))
	for i, o := range occurrences {
		items[i] = item{o.Start, o.End, o.Number, o.Wire}
	}
	return appendItems(dst, t, payload, items)
}
