package validate

import (
	"math"
	"time"

	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

// checkOf returns the check of t's values at n, which is valid until the next call.
func (w *protoWalk) checkOf(t *protoType, n *node, b *protoBinding) *scalarCheck {
	switch {
	case b != nil:
		return &b.check
	case n == anyValue:
		return &t.unruled
	}
	return w.unboundCheck(t, n)
}

// symbolText stands for an enum that has no binding, since an enum's own check takes too long to compile for each value.
var symbolText = &schema.Type{Kind: schema.String}

func (w *protoWalk) unboundCheck(t *protoType, n *node) *scalarCheck {
	checked := t.checked
	if t.Kind == schema.Enum {
		checked = symbolText
	}
	w.check = newScalarCheck(n, checked)
	return &w.check
}

func (w *protoWalk) scalar(t *protoType, n *node, b *protoBinding, chain int32) bool {
	last, bits, ok := w.lastScalar(t, n, chain)
	if !ok {
		return false
	}
	r, c := w.r, w.checkOf(t, n, b)
	switch t.Kind {
	case schema.String:
		r.typedText(c, w.payload[last.start:last.end])
	case schema.Int32, schema.Int64:
		r.typedInt(c, int64(bits))
	case schema.Uint32, schema.Uint64:
		r.typedUint(c, bits)
	case schema.Double:
		r.typedFloat(c, math.Float64frombits(bits))
	case schema.Float:
		r.typedFloat(c, float64(math.Float32frombits(uint32(bits))))
	case schema.Boolean:
		r.typedBool(c, bits != 0)
	case schema.Bytes:
		r.typedBytes(c, w.payload[last.start:last.end])
	default:
		return w.enum(t, c, int32(bits))
	}
	return true
}

func (w *protoWalk) enum(t *protoType, c *scalarCheck, number int32) bool {
	symbol := t.symbol(number)
	switch {
	case t.isNull:
		w.r.typedNull(c.node)
		return true
	case symbol == nil:
		w.r.typedUnlisted(c, number)
		return true
	case c.writer == symbolText:
		w.r.typedText(c, symbol.name)
	default:
		w.r.typedSymbol(c, symbol.position)
	}
	return w.spend(c.node, len(symbol.name))
}

// wellKnown checks a message that stands for a single value, and whose slots start at base.
func (w *protoWalk) wellKnown(t *protoType, n *node, b *protoBinding, parts int32, base, depth int) bool {
	if t.Logical != schema.Wrapper && t.Logical != schema.AnyJSON {
		return w.timeOrDecimal(t, n, b, parts, base)
	}
	// Each of these has only one field, except for Value, whose fields are one oneof.
	for i := range t.fields {
		f, chain := &t.fields[i], w.slots[base+i].first
		if chain != 0 || f.oneof == 0 {
			return w.value(f.typ, n, b, chain, depth)
		}
	}
	w.r.typedNull(n)
	return true
}

// isPartialDate reports whether the message whose slots start at base is a date that lacks a part.
func (w *protoWalk) isPartialDate(t *protoType, base int) bool {
	part := func(i int) int64 { return int64(w.items[w.slots[base+i].last].bits) }
	return t.Logical == schema.Date && protobuf.IsPartialDate(part(0), part(1), part(2))
}

func (w *protoWalk) timeOrDecimal(t *protoType, n *node, b *protoBinding, parts int32, base int) bool {
	var numbers [3]int64
	for i := range t.fields {
		_, bits, ok := w.lastScalar(t.fields[i].typ, n, w.slots[base+i].first)
		if !ok {
			return false
		}
		numbers[i] = int64(bits)
	}
	c := w.checkOf(t, n, b)
	switch t.Logical {
	case schema.Timestamp:
		if schema.TimestampInRange(numbers[0], numbers[1]) {
			w.r.typedInstant(c, numbers[0], numbers[1])
			return true
		}
	case schema.Date:
		date := time.Date(int(numbers[0]), time.Month(numbers[1]), int(numbers[2]), 0, 0, 0, 0, time.UTC)
		year, month, day := date.Date()
		days := date.Unix() / (24 * 60 * 60)
		if numbers == [3]int64{int64(year), int64(month), int64(day)} && schema.DateInRange(days) {
			w.r.typedDate(c, days)
			return true
		}
	default:
		last := w.items[w.slots[base].last]
		unscaled, scale := w.payload[last.start:last.end], int(numbers[2])
		if len(unscaled) == 0 {
			unscaled = zeroDecimal
		}
		if schema.DecimalInRange(unscaled, scale) {
			w.r.typedDecimal(c, unscaled, scale)
			return w.spend(n, max(scale, 0))
		}
	}
	return w.malformed(n, w.items[parts].start, "a "+t.Name+" is out of range")
}

var zeroDecimal = []byte{0}
