package protobuf

import (
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/schema"
)

// NullValue is the name of the enum whose values stand for null.
const NullValue = "google.protobuf.NullValue"

func (r *renderer) bytes(found item) []byte { return r.payload[found.start:found.end] }

// bits returns a numeric value, with a signed integer extended to 64 bits. An omitted value is zero.
func (r *renderer) bits(t *schema.Type, found item) (bits uint64) {
	switch found.wire {
	case protowire.Fixed32Type:
		narrow, _ := protowire.ConsumeFixed32(r.bytes(found))
		if t.Kind == schema.Int32 {
			return uint64(int32(narrow))
		}
		return uint64(narrow)
	case protowire.Fixed64Type:
		bits, _ = protowire.ConsumeFixed64(r.bytes(found))
	default:
		bits, _ = protowire.ConsumeVarint(r.bytes(found))
	}
	if t.Encoding == schema.ZigZag {
		return uint64(protowire.DecodeZigZag(bits))
	}
	return bits
}

// checkScalars checks every occurrence of a field, even those that a later one replaces.
func (r *renderer) checkScalars(t *schema.Type, items []item) error {
	for _, found := range items {
		bits := r.bits(t, found)
		signed := t.Kind == schema.Int32 || t.Kind == schema.Enum
		switch {
		case t.Kind == schema.String && !utf8.Valid(r.bytes(found)):
			return malformed(found.start, "a string is not valid UTF-8")
		case signed && int64(bits) != int64(int32(bits)), t.Kind == schema.Uint32 && bits > math.MaxUint32:
			return malformed(found.start, "an integer does not fit in 32 bits")
		case t.Kind == schema.Enum && !t.Open && r.symbol(t, int32(bits)) == "":
			return malformed(found.start, "the closed enum %s does not list this number", t.Name)
		}
	}
	return nil
}

// symbol returns the first name of an enum's number, or nothing.
func (r *renderer) symbol(t *schema.Type, number int32) string {
	if r.symbols[t] == nil {
		r.symbols[t] = map[int32]string{}
		for _, symbol := range slices.Backward(t.Symbols) {
			r.symbols[t][symbol.Number] = symbol.Name
		}
	}
	return r.symbols[t][number]
}

// lastScalar writes the last occurrence of a field, or its zero value if there is none.
func (r *renderer) lastScalar(t *schema.Type, items []item) error {
	err := r.checkScalars(t, items)
	if err != nil {
		return err
	}
	found := last(items)
	bits := r.bits(t, found)
	switch t.Kind {
	case schema.Boolean:
		r.out = strconv.AppendBool(r.out, bits != 0)
	case schema.Int32, schema.Int64:
		r.out = strconv.AppendInt(r.out, int64(bits), 10)
	case schema.Uint32, schema.Uint64:
		r.out = strconv.AppendUint(r.out, bits, 10)
	case schema.Float:
		r.out = schema.AppendFloat(r.out, float64(math.Float32frombits(uint32(bits))), 32)
	case schema.Double:
		r.out = schema.AppendFloat(r.out, math.Float64frombits(bits), 64)
	case schema.String:
		r.out = schema.AppendString(r.out, r.bytes(found))
	case schema.Bytes:
		r.out = schema.AppendBytes(r.out, r.bytes(found))
	default:
		r.enum(t, int32(bits))
	}
	return nil
}

func (r *renderer) enum(t *schema.Type, number int32) {
	if t.Name == NullValue {
		r.out = append(r.out, "null"...)
		return
	}
	name := r.symbol(t, number)
	if name == "" {
		name = strconv.Itoa(int(number))
	}
	r.out = schema.AppendString(r.out, []byte(name))
}

// IsPartialDate reports whether a google.type.Date leaves out a part, as a birthday without a year
// does. That is valid, but it names no day, so it is an ordinary message.
func IsPartialDate(year, month, day int64) bool {
	return min(year, month, day) == 0 && year <= 9999 && month <= 12 && day <= 31
}

// isSingleValue reports whether a message of a well-known type stands for one value. Unknown
// fields make no difference, since consumers skip them, but a wrong wire type must stay visible.
func (r *renderer) isSingleValue(t *schema.Type, m message) bool {
	for _, f := range t.Fields {
		_, wrongWire := m.unknown[protowire.Number(f.Number)]
		if wrongWire {
			return false
		}
	}
	part := func(i int) int64 { return int64(r.bits(t.Fields[i].Type, last(m.items[t.Fields[i]]))) }
	return t.Logical != schema.Date || !IsPartialDate(part(0), part(1), part(2))
}

// wellKnown writes a message that stands for a single value.
func (r *renderer) wellKnown(t *schema.Type, m message) error {
	if t.Logical != schema.Wrapper && t.Logical != schema.AnyJSON {
		return r.timeOrDecimal(t, m)
	}
	// Each of these has only one field, except for Value, whose fields are one oneof.
	for _, f := range t.Fields {
		if len(m.items[f]) > 0 || f.Oneof == 0 {
			return r.value(f.Type, m.items[f], m.depth)
		}
	}
	r.out = append(r.out, "null"...)
	return nil
}

func (r *renderer) timeOrDecimal(t *schema.Type, m message) error {
	var numbers [3]int64
	for i, f := range t.Fields {
		err := r.checkScalars(f.Type, m.items[f])
		if err != nil {
			return err
		}
		numbers[i] = int64(r.bits(f.Type, last(m.items[f])))
	}
	var valid bool
	switch t.Logical {
	case schema.Timestamp:
		if numbers[1] >= 0 && numbers[1] < int64(time.Second) {
			r.out, valid = schema.AppendTimestamp(r.out, numbers[0], numbers[1], false)
		}
	case schema.Date:
		date := time.Date(int(numbers[0]), time.Month(numbers[1]), int(numbers[2]), 0, 0, 0, 0, time.UTC)
		if numbers[0] > 0 && numbers == [3]int64{int64(date.Year()), int64(date.Month()), int64(date.Day())} {
			r.out, valid = schema.AppendDate(r.out, date.Unix()/(24*60*60))
		}
	default:
		unscaled := r.bytes(last(m.items[t.Fields[0]]))
		if len(unscaled) == 0 {
			unscaled = []byte{0}
		}
		r.out, valid = schema.AppendDecimal(r.out, unscaled, int(numbers[2]))
	}
	if !valid {
		return malformed(m.offset, "a %s is out of range", t.Name)
	}
	return nil
}
