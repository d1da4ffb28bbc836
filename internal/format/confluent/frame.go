package confluent

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/google/uuid"
)

const (
	// SchemaHeader is the header that names the schema of a record's value.
	SchemaHeader = "__value_schema_id"
	// MaxIndexes is the most message indexes of a record, and so how deeply its message may be declared.
	MaxIndexes = 32

	guidPrefixSize = 17
)

// These errors are fixed values, so that a bad record costs no allocation.
var (
	ErrNoFraming = errors.New("the record has no schema id, either before its value or in the header " + SchemaHeader)
	ErrCutShort  = errors.New("the value ends inside its schema id")
	ErrHeader    = errors.New("the header " + SchemaHeader + " holds neither a schema id nor a GUID")
	ErrIndexes   = errors.New("no valid message indexes follow the schema id; some serializers, such as that of kafkajs, leave them out")
)

// ID names a schema in a registry, by its number or by its GUID. It is comparable.
type ID struct {
	Number int32
	GUID   [16]byte
	IsGUID bool
}

// String returns the ID as a registry's URLs spell it.
func (id ID) String() string {
	if id.IsGUID {
		return uuid.UUID(id.GUID).String()
	}
	return strconv.Itoa(int(id.Number))
}

// Frame is a record's value, split at its schema id.
type Frame struct {
	ID ID
	// Rest follows the id, in the header or in the value. For Protobuf it starts with the message indexes.
	Rest []byte
	// Payload is the value without its id. For Protobuf, use the payload that Indexes returns.
	Payload []byte
	// InHeader says that the id came from the header, so that Payload is the whole value.
	InHeader bool
}

// Parse finds a value's schema id as consumers do, without allocating. schemaHeader is the value
// of the record's last SchemaHeader, or nil if there is none. The header beats the prefix.
func Parse(value, schemaHeader []byte) (Frame, error) {
	if schemaHeader == nil {
		id, rest, err := cutID(value)
		return Frame{ID: id, Rest: rest, Payload: rest}, err
	}
	id, rest, err := cutID(schemaHeader)
	if err != nil {
		return Frame{}, ErrHeader
	}
	return Frame{ID: id, Rest: rest, Payload: value, InHeader: true}, nil
}

func cutID(b []byte) (id ID, rest []byte, _ error) {
	switch {
	case len(b) == 0 || b[0] > 1:
		return ID{}, nil, ErrNoFraming
	case b[0] == 0 && len(b) >= prefixSize:
		return ID{Number: int32(binary.BigEndian.Uint32(b[1:]))}, b[prefixSize:], nil
	case b[0] == 1 && len(b) >= guidPrefixSize:
		return ID{GUID: [16]byte(b[1:]), IsGUID: true}, b[guidPrefixSize:], nil
	}
	return ID{}, nil, ErrCutShort
}

// Indexes reads a Protobuf record's message indexes into room, and returns them with
// the message's bytes. The short form for a schema's first message gives one index of zero.
func (f *Frame) Indexes(room *[MaxIndexes]int) (indexes []int, payload []byte, _ error) {
	count, size := binary.Varint(f.Rest)
	if size <= 0 || count < 0 || count > MaxIndexes {
		return nil, nil, ErrIndexes
	}
	payload = f.Rest[size:]
	room[0] = 0
	for i := range count {
		index, size := binary.Varint(payload)
		if size <= 0 || index < 0 || index != int64(int32(index)) {
			return nil, nil, ErrIndexes
		}
		room[i], payload = int(index), payload[size:]
	}
	if f.InHeader {
		payload = f.Payload
	}
	return room[:max(1, count)], payload, nil
}

// IsApicurioHeader reports whether a header is one with which Apicurio's serializers name the schema of a value.
func IsApicurioHeader(name []byte) bool { return bytes.HasPrefix(name, []byte("apicurio.value.")) }

// OtherFraming names what a value looks like, or returns "". It is a guess, for the text of a violation
// after Parse has failed or the id has proved unknown: Apicurio's 8-byte id reads as the id 0.
func OtherFraming(value []byte, hasApicurioHeader bool) string {
	const apicurioSize, glueSize, singleObjectSize = 9, 18, 10
	text := bytes.TrimSpace(value)
	switch {
	case hasApicurioHeader:
		return "Apicurio's header framing"
	case len(value) >= apicurioSize && string(value[:prefixSize]) == "\x00\x00\x00\x00\x00":
		return "Apicurio's framing with an 8-byte id"
	case len(value) >= glueSize && value[0] == 3 && (value[1] == 0 || value[1] == 5):
		return "AWS Glue's framing"
	case len(value) >= singleObjectSize && value[0] == 0xc3 && value[1] == 1:
		return "Avro's single-object encoding"
	case bytes.HasPrefix(value, []byte("Obj\x01")):
		return "an Avro container file"
	case len(text) >= 2 && (text[0] == '{' && text[len(text)-1] == '}' || text[0] == '[' && text[len(text)-1] == ']'):
		return "plain JSON"
	}
	return ""
}
