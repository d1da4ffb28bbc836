package validate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

// protoStep is how the stream reads a field.
type protoStep uint8

const (
	// stepGeneral hands the field's consecutive occurrences to the general walk.
	stepGeneral protoStep = iota
	stepText
	stepInt64
	stepInt32
	stepBool
	stepEnum
	stepDouble
	stepTimestamp
	stepMessage
	stepMessages
)

// prepareStream lets the stream read t at n, if one word can hold the fields of each and no limit on depth is near.
func (b *protoBinding) prepareStream(t *protoType, n *node) {
	b.streams = n.allowed&kindObject != 0 && n.enum == nil && len(t.fields) <= 64 && len(n.fields) <= 64 && n.depth < schema.MaxDepth/2
	if !b.streams {
		return
	}
	for i, f := range t.fields {
		bound := &b.fields[i]
		for j, other := range t.fields {
			if i == j || f.oneof != 0 && f.oneof == other.oneof {
				bound.excludes |= 1 << j
			}
		}
		if bound.index >= 0 {
			b.declared |= 1 << bound.index
			bound.node, bound.wire = &n.fields[bound.index], f.typ.wire
			bound.chooseStep(f)
		}
	}
}

func (b *protoBound) chooseStep(f protoField) {
	t := f.typ
	switch {
	case b.inner == nil, f.wires&(1<<protowire.StartGroupType) != 0, t.Encoding != schema.Default, t.isNull:
	case t.Logical == schema.Timestamp:
		b.step = stepTimestamp
	case t.Kind == schema.Record && b.inner.streams:
		b.step = stepMessage
	case t.Kind == schema.Array && b.inner.streams && b.node.unchecked&kindArray != 0:
		b.step, b.wire = stepMessages, protowire.BytesType
	default:
		b.step = scalarSteps[t.Kind]
	}
}

var scalarSteps = map[schema.Kind]protoStep{
	schema.String: stepText, schema.Int64: stepInt64, schema.Int32: stepInt32,
	schema.Boolean: stepBool, schema.Enum: stepEnum, schema.Double: stepDouble,
}

// stream checks the message in payload[at:end] in one pass, as serializers write it: no field replaces or extends
// an earlier one, and every number is known. It returns false for anything else, and the general walk starts again.
func (w *protoWalk) stream(t *protoType, n *node, b *protoBinding, at, end, depth int) bool {
	r, data := w.r, w.payload[:end]
	if n.watch != nil {
		r.watchContainer(n.watch, kindObject)
	}
	var seen uint64
	for at < len(data) {
		tag, next := uint64(data[at]), at+1
		if tag >= 0x80 {
			tag, next = protoVarint(data, at)
		}
		if tag > math.MaxUint32 || uint(next) >= uint(len(data)) {
			return false
		}
		index := t.index(protowire.Number(tag >> 3))
		if index < 0 || seen&b.fields[index].excludes != 0 {
			return false
		}
		seen |= 1 << (index & 63)
		f := &b.fields[index]
		if f.step == stepGeneral || protowire.Type(tag&7) != f.wire {
			at = w.streamGeneral(&t.fields[index], n, f, data, at, depth)
			if at == stopped {
				return false
			}
			continue
		}
		// value is a number, or the length of what follows.
		value := uint64(data[next])
		switch {
		case f.step == stepDouble:
			value, at = protoNumber(data, next, protowire.Fixed64Type)
		case value < 0x80:
			at = next + 1
		default:
			value, at = protoVarint(data, next)
		}
		if at == stopped || f.wire == protowire.BytesType && value > uint64(len(data)-at) {
			return false
		}
		c, ok := &f.inner.check, true
		switch f.step {
		case stepText:
			next, at = at, at+int(value)
			if !isASCII(data, next, at) && !utf8.Valid(data[next:at]) {
				return false
			}
			r.typedText(c, data[next:at])
		case stepInt32, stepInt64:
			ok = f.step == stepInt64 || int64(value) == int64(int32(value))
			r.typedInt(c, int64(value))
		case stepBool:
			r.typedBool(c, value != 0)
		case stepEnum:
			enum := t.fields[index].typ
			ok = value <= math.MaxInt32 && (enum.Open || enum.symbol(int32(value)) != nil) && w.enum(enum, c, int32(value))
		case stepDouble:
			r.typedFloat(c, math.Float64frombits(value))
		case stepTimestamp:
			next, at = at, at+int(value)
			ok = w.streamTimestamp(c, data[:at], next)
		case stepMessage:
			next, at = at, at+int(value)
			ok = w.stream(t.fields[index].typ, f.node, f.inner, next, at, depth+1)
		default:
			at = w.streamMessages(t.fields[index].typ.elem, f, data, tag, at, value, depth)
			ok = at != stopped
		}
		if !ok {
			return false
		}
	}
	for omitted := ^seen & (1<<len(t.fields) - 1); omitted != 0; omitted &= omitted - 1 {
		i := bits.TrailingZeros64(omitted)
		if !w.streamOmitted(&t.fields[i], n, &b.fields[i], depth) {
			return false
		}
	}
	r.shape += n.pathHash * shapeObject
	r.counts[n.objectCounter]++
	if n.firstFields.counted&b.declared|n.firstFields.required&^b.declared != 0 {
		r.finishFields(n.fields, n.firstFields, b.declared)
	}
	return w.spend(n, t.emptySize)
}

func (w *protoWalk) streamOmitted(f *protoField, n *node, bound *protoBound, depth int) bool {
	switch {
	case f.required:
		return false
	case f.hasPresence && bound.node != nil:
		w.r.typedNull(bound.node)
	case bound.step == stepBool:
		w.r.typedBool(&bound.inner.check, false)
	default:
		w.nesting = n.depth + 1
		return w.field(f, n, bound, protoSlot{}, depth)
	}
	return true
}

// streamGeneral reads the consecutive occurrences of the field at data[at]. It returns the offset after them, or stopped.
func (w *protoWalk) streamGeneral(f *protoField, n *node, bound *protoBound, data []byte, at, depth int) int {
	first := len(w.items)
	for at < len(data) {
		tag, _ := protoVarint(data, at)
		if tag>>3 != uint64(f.number) {
			break
		}
		found, next, err := protobuf.ReadField(data, at, depth)
		if err != nil || f.wires>>found.Wire&1 == 0 {
			return stopped
		}
		item := protoItem{start: int32(found.Start), end: int32(found.End), next: int32(len(w.items) + 1), wire: found.Wire}
		if found.Start < found.End {
			item.bits, _ = protoNumber(data, found.Start, found.Wire)
		}
		w.items, at = append(w.items, item), next
	}
	w.items[len(w.items)-1].next = 0
	w.nesting = n.depth + 1
	if !w.field(f, n, bound, protoSlot{first: int32(first)}, depth) {
		return stopped
	}
	w.items = w.items[:first]
	return at
}

// streamMessages reads a list's consecutive messages, of which the first has a size and
// starts at data[at]. It returns the offset after them, or stopped.
func (w *protoWalk) streamMessages(t *protoType, f *protoBound, data []byte, tag uint64, at int, size uint64, depth int) int {
	r, n := w.r, f.node
	if n.watch != nil {
		r.watchContainer(n.watch, kindArray)
	}
	l := protoList{shape: r.shape + n.pathHash*shapeArray}
	for {
		r.startElement(n.items, nil)
		r.shape = 0
		if at == stopped || size > uint64(len(data)-at) || !w.stream(t, n.items, f.inner, at, at+int(size), depth+1) {
			return stopped
		}
		l.add(n, r.shape)
		at += int(size)
		following, next := protoVarint(data, at)
		if following != tag {
			break
		}
		size, at = protoVarint(data, next)
	}
	r.shape = l.shape
	r.checkLength(n, l.count, "array", "item")
	return at
}

// streamTimestamp reads the timestamp in data[at:], which has its seconds before its nanos.
func (w *protoWalk) streamTimestamp(c *scalarCheck, data []byte, at int) bool {
	const secondsTag, nanosTag = 1 << 3, 2 << 3
	var seconds, nanos uint64
	if at < len(data) && data[at] == secondsTag {
		seconds, at = protoVarint(data, at+1)
	}
	if uint(at) < uint(len(data)) && data[at] == nanosTag {
		nanos, at = protoVarint(data, at+1)
	}
	if at != len(data) || !schema.TimestampInRange(int64(seconds), int64(nanos)) {
		return false
	}
	w.r.typedInstant(c, int64(seconds), int64(nanos))
	return true
}

// isASCII reports whether data[start:end] is known to be ASCII. It reads whole words, so it cannot tell if end is below 8.
func isASCII(data []byte, start, end int) bool {
	if end < 8 {
		return false
	}
	all := binary.LittleEndian.Uint64(data[end-8:]) >> (8 * uint(max(8-(end-start), 0)))
	for ; start < end-8; start += 8 {
		all |= binary.LittleEndian.Uint64(data[start:])
	}
	return all&0x8080808080808080 == 0
}
