package sample

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/schema"
)

// encodingError is a value that its type cannot hold.
type encodingError struct{ path, cause string }

func (e *encodingError) Error() string { return cmp.Or(e.path, "the record") + ": " + e.cause }

// encoder writes values in Avro or Protobuf. It keeps the first error.
type encoder struct{ err *encodingError }

func (e *encoder) fail(n *node, cause string) {
	if e.err == nil {
		e.err = &encodingError{n.path, cause}
	}
}

// integer returns a whole number, a day or an instant in the units of t.
func integer(n *node, t *schema.Type) *big.Int {
	switch {
	case n.number == nil:
		return new(big.Int)
	case n.kind == day:
		return floor(quotient(n.number, whole(secondsPerDay)))
	case n.kind == instant:
		return n.ticks(t.Unit)
	}
	return floor(n.number)
}

// unscaled returns a decimal times ten to the power of scale, in big-endian two's complement of at least size bytes.
func unscaled(n *node, scale, size int) []byte {
	value := floor(product(n.number, powerOfTen(scale)))
	if size == 0 || value.BitLen() >= 8*size {
		size = value.BitLen()/8 + 1
	}
	if value.Sign() < 0 {
		value.Add(value, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	return value.FillBytes(make([]byte, size))
}

func ownScale(n *node) int {
	digits, _ := n.number.FloatPrec()
	return digits
}

func symbolNumber(n *node, t *schema.Type) int64 {
	at := slices.IndexFunc(t.Symbols, func(symbol schema.Symbol) bool { return symbol.Name == n.text })
	if at < 0 {
		return -1 // No Avro enum has this number, and a contract refuses it in an open Protobuf enum.
	}
	return int64(t.Symbols[at].Number)
}

func appendFloat(b []byte, n *node, t *schema.Type) []byte {
	if t.Kind == schema.Float {
		f, _ := n.number.Float32()
		return binary.LittleEndian.AppendUint32(b, math.Float32bits(f))
	}
	f, _ := n.number.Float64()
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(f))
}

func appendSized(b, content []byte) []byte {
	return append(binary.AppendVarint(b, int64(len(content))), content...)
}

func (e *encoder) avro(b []byte, n *node) []byte {
	t := n.branch
	if n.typ.Kind == schema.Union {
		at := slices.IndexFunc(n.typ.Branches, func(branch *schema.Type) bool {
			return n.isMissing() && isNullType(branch) || !n.isMissing() && branch == t
		})
		b = binary.AppendVarint(b, int64(at))
	}
	if n.isMissing() {
		if !isNullType(n.typ) && !slices.ContainsFunc(n.typ.Branches, isNullType) {
			e.fail(n, "its type has no value that is small enough")
		}
		return b
	}
	switch t.Kind {
	case schema.Boolean:
		return append(b, byte(protowire.EncodeBool(n.truth)))
	case schema.Int32, schema.Int64:
		return binary.AppendVarint(b, integer(n, t).Int64())
	case schema.Float, schema.Double:
		return appendFloat(b, n, t)
	case schema.Enum:
		return binary.AppendVarint(b, symbolNumber(n, t))
	case schema.String, schema.Bytes:
		return appendSized(b, avroBytes(n, t))
	case schema.Fixed:
		content := avroBytes(n, t)
		if len(content) != t.Size {
			e.fail(n, "the value does not have the size of its fixed type")
		}
		return append(b, content...)
	}
	return e.avroContainer(b, n, t)
}

func avroBytes(n *node, t *schema.Type) []byte {
	switch {
	case t.Logical == schema.Decimal:
		return unscaled(n, t.Scale, t.Size)
	case t.Logical == schema.BigDecimal:
		return binary.AppendVarint(appendSized(nil, unscaled(n, ownScale(n), 0)), int64(ownScale(n)))
	case t.Logical == schema.UUID && t.Kind == schema.Fixed:
		id, err := uuid.Parse(n.text)
		if err != nil {
			return nil
		}
		return id[:]
	}
	return n.plainText()
}

func (e *encoder) avroContainer(b []byte, n *node, t *schema.Type) []byte {
	if t.Logical == schema.BigDecimal { // This is Debezium's record of a scale and a value.
		return appendSized(binary.AppendVarint(b, int64(ownScale(n))), unscaled(n, ownScale(n), 0))
	}
	if t.Kind != schema.Record && len(n.children) > 0 {
		b = binary.AppendVarint(b, int64(len(n.children)))
	}
	for _, child := range n.children {
		if t.Kind == schema.Map {
			b = appendSized(b, []byte(child.name))
		}
		b = e.avro(b, child)
	}
	if t.Kind != schema.Record {
		b = append(b, 0)
	}
	return b
}

// message appends the fields of a Protobuf message.
func (e *encoder) message(b []byte, n *node) []byte {
	t := n.branch
	varints := func(values ...int64) []byte {
		for i, value := range values {
			b = protowire.AppendVarint(protowire.AppendTag(b, protowire.Number(i+1), protowire.VarintType), uint64(value))
		}
		return b
	}
	const decimalScale, stringValue = 3, 3 // These are field numbers of confluent.type.Decimal and google.protobuf.Value.
	switch {
	case n.isMissing():
		e.fail(n, "its type has no value that is small enough")
	case t.Logical == schema.Timestamp:
		return varints(n.time().Unix(), int64(n.time().Nanosecond()))
	case t.Logical == schema.Date:
		return varints(int64(n.time().Year()), int64(n.time().Month()), int64(n.time().Day()))
	case t.Logical == schema.Decimal:
		b = protowire.AppendBytes(protowire.AppendTag(b, 1, protowire.BytesType), unscaled(n, ownScale(n), 0))
		return protowire.AppendVarint(protowire.AppendTag(b, decimalScale, protowire.VarintType), uint64(ownScale(n)))
	case t.Logical == schema.BigDecimal:
		return protowire.AppendBytes(protowire.AppendTag(varints(int64(ownScale(n))), 2, protowire.BytesType), unscaled(n, ownScale(n), 0))
	case t.Logical == schema.Wrapper:
		return e.single(b, &schema.Field{Number: 1}, t.Fields[0].Type, n)
	case t.Logical == schema.AnyJSON && n.kind == characters:
		return protowire.AppendString(protowire.AppendTag(b, stringValue, protowire.BytesType), n.text)
	case t.Logical == schema.Plain:
		for i, child := range n.children {
			b = e.field(b, t.Fields[i], child)
		}
	}
	return b
}

func (e *encoder) field(b []byte, f *schema.Field, n *node) []byte {
	switch {
	case n.isMissing():
	case f.Type.Kind == schema.Array:
		for _, item := range n.children {
			b = e.single(b, f, f.Type.Elem, item)
		}
	case f.Type.Kind == schema.Map:
		for _, value := range n.children {
			key := &node{kind: characters, text: value.name, truth: value.name == "true", number: exact(value.name)}
			entry := e.single(e.single(nil, &schema.Field{Number: 1}, f.Type.Key, key), &schema.Field{Number: 2}, f.Type.Elem, value)
			b = protowire.AppendBytes(protowire.AppendTag(b, protowire.Number(f.Number), protowire.BytesType), entry)
		}
	default:
		b = e.single(b, f, f.Type, n)
	}
	return b
}

// single appends one value of the type t, with f's tag.
func (e *encoder) single(b []byte, f *schema.Field, t *schema.Type, n *node) []byte {
	tag := func(wire protowire.Type) []byte { return protowire.AppendTag(b, protowire.Number(f.Number), wire) }
	if n.isMissing() && !isNullType(t) {
		e.fail(n, "an item of a Protobuf list or map cannot be null")
		return b
	}
	switch t.Kind {
	case schema.Record:
		if f.Group {
			return protowire.AppendTag(e.message(tag(protowire.StartGroupType), n), protowire.Number(f.Number), protowire.EndGroupType)
		}
		return protowire.AppendBytes(tag(protowire.BytesType), e.message(nil, n))
	case schema.String, schema.Bytes:
		return protowire.AppendBytes(tag(protowire.BytesType), n.plainText())
	case schema.Float:
		return appendFloat(tag(protowire.Fixed32Type), n, t)
	case schema.Double:
		return appendFloat(tag(protowire.Fixed64Type), n, t)
	case schema.Boolean:
		return protowire.AppendVarint(tag(protowire.VarintType), protowire.EncodeBool(n.truth))
	case schema.Enum:
		if isNullType(t) {
			return protowire.AppendVarint(tag(protowire.VarintType), 0)
		}
		return protowire.AppendVarint(tag(protowire.VarintType), uint64(symbolNumber(n, t)))
	}
	value := integer(n, t)
	bits := uint64(value.Int64())
	if value.IsUint64() {
		bits = value.Uint64()
	}
	switch {
	case t.Encoding == schema.ZigZag:
		return protowire.AppendVarint(tag(protowire.VarintType), protowire.EncodeZigZag(value.Int64()))
	case t.Encoding == schema.Default:
		return protowire.AppendVarint(tag(protowire.VarintType), bits)
	case t.Kind == schema.Int32 || t.Kind == schema.Uint32:
		return protowire.AppendFixed32(tag(protowire.Fixed32Type), uint32(bits))
	}
	return protowire.AppendFixed64(tag(protowire.Fixed64Type), bits)
}
