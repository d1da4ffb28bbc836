// Package protogen draws random Protobuf records for property tests.
package protogen

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"contractgateway/internal/format/schema"
)

// maxDepth is the depth from which messages have only their required fields.
const maxDepth = 4

// Message draws a valid record of a message type, encoded as no ordinary serializer would: fields are shuffled,
// omitted and repeated, messages and lists come in several parts, oneofs change their member, and map keys recur.
func Message(t *rapid.T, record *schema.Type) []byte { return message(t, record, 0) }

func message(t *rapid.T, record *schema.Type, depth int) []byte {
	var fields [][]byte
	for _, f := range record.Fields {
		count := 0
		if depth < maxDepth {
			count = max(0, rapid.IntRange(-depth, 3-depth/2).Draw(t, f.Name))
		}
		// Each part of a date is complete, so that any merger of the parts is a real day.
		if f.Required || record.Logical == schema.Date {
			count = max(count, 1)
		}
		for range count {
			fields = append(fields, field(t, record, f, depth))
		}
	}
	var out []byte
	for _, encoded := range rapid.Permutation(fields).Draw(t, "order") {
		out = append(out, encoded...)
	}
	return out
}

func field(t *rapid.T, record *schema.Type, f *schema.Field, depth int) []byte {
	number := protowire.Number(f.Number)
	item := f.Type
	if item.Kind == schema.Array {
		item = item.Elem
	}
	if f.Group {
		out := append(protowire.AppendTag(nil, number, protowire.StartGroupType), message(t, item, depth+1)...)
		return protowire.AppendTag(out, number, protowire.EndGroupType)
	}
	wire, encoded := value(t, item, depth)
	bounded := record.Logical == schema.Date || record.Logical == schema.Timestamp || record.Logical == schema.Decimal
	switch {
	case bounded && wire == protowire.VarintType:
		encoded = protowire.AppendVarint(nil, rapid.Uint64Range(1, 12).Draw(t, "part"))
	case f.Type.Kind == schema.Array && wire != protowire.BytesType && rapid.Bool().Draw(t, "packed"):
		var run []byte
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			_, encoded = value(t, item, depth)
			run = append(run, encoded...)
		}
		wire, encoded = protowire.BytesType, protowire.AppendBytes(nil, run)
	}
	return append(protowire.AppendTag(nil, number, wire), encoded...)
}

func value(t *rapid.T, of *schema.Type, depth int) (protowire.Type, []byte) {
	var content []byte
	switch of.Kind {
	case schema.Record:
		content = message(t, of, depth+1)
	case schema.Map:
		entry := []*schema.Field{{Name: "key", Number: 1, Type: of.Key}, {Name: "value", Number: 2, Type: of.Elem, Required: !mayBeEmpty(of.Elem)}}
		content = message(t, &schema.Type{Fields: entry}, depth+1)
	case schema.String:
		content = []byte(rapid.StringN(0, 4, -1).Draw(t, "string"))
	case schema.Bytes:
		content = rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(t, "bytes")
	default:
		return numeric(t, of)
	}
	return protowire.BytesType, protowire.AppendBytes(nil, content)
}

func mayBeEmpty(of *schema.Type) bool {
	for _, f := range of.Fields {
		if f.Required {
			return false
		}
	}
	return of.Logical != schema.Date
}

func numeric(t *rapid.T, of *schema.Type) (protowire.Type, []byte) {
	var bits uint64
	switch of.Kind {
	case schema.Float:
		return protowire.Fixed32Type, protowire.AppendFixed32(nil, math.Float32bits(rapid.Float32().Draw(t, "float")))
	case schema.Double:
		return protowire.Fixed64Type, protowire.AppendFixed64(nil, math.Float64bits(rapid.Float64().Draw(t, "double")))
	case schema.Boolean:
		bits = rapid.Uint64Range(0, 2).Draw(t, "bool")
	case schema.Enum:
		bits = uint64(rapid.SampledFrom(of.Symbols).Draw(t, "symbol").Number)
		if of.Open && rapid.Bool().Draw(t, "unlisted") {
			bits = uint64(rapid.Int32().Draw(t, "number"))
		}
	case schema.Int32:
		bits = uint64(rapid.Int32().Draw(t, "int32"))
	case schema.Uint32:
		bits = uint64(rapid.Uint32().Draw(t, "uint32"))
	default:
		bits = uint64(rapid.Int64().Draw(t, "int64"))
	}
	switch {
	case of.Encoding == schema.ZigZag:
		bits = protowire.EncodeZigZag(int64(bits))
	case of.Encoding == schema.FixedWidth && (of.Kind == schema.Int32 || of.Kind == schema.Uint32):
		return protowire.Fixed32Type, protowire.AppendFixed32(nil, uint32(bits))
	case of.Encoding == schema.FixedWidth:
		return protowire.Fixed64Type, protowire.AppendFixed64(nil, bits)
	}
	return protowire.VarintType, protowire.AppendVarint(nil, bits)
}
