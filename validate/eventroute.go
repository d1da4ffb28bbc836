package validate

import (
	"math/bits"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/schema"
)

// maxRouteSize limits the parts of an avroRoute, whose unions multiply. Records beyond it are rendered to find their event type.
const maxRouteSize = 10_000

// avroRoute leads from one Avro value to the discriminator. A nil route leads nowhere.
type avroRoute struct {
	typ *schema.Type
	// branches are a union's. In a record, the fields of before come first, and next leads on from the field after them.
	branches []*avroRoute
	before   []*schema.Field
	next     *avroRoute
	// fromEnd says that the discriminator is the payload's last value, and can be read from there.
	fromEnd bool
}

// newAvroRoute returns the route from a value of t. isLast says that nothing follows the value.
func newAvroRoute(t *schema.Type, steps []pathStep, isLast bool, room *int) *avroRoute {
	const oneByte = 64 // The numbers below this take one byte.
	*room--
	route := &avroRoute{typ: t}
	switch {
	case *room < 0:
		return nil
	case t.Kind == schema.Union:
		for _, branch := range t.Branches {
			route.branches = append(route.branches, newAvroRoute(branch, steps, isLast, room))
		}
	case len(steps) == 0:
		route.fromEnd = isLast && (t.Kind == schema.String || t.Kind == schema.Enum && len(t.Symbols) <= oneByte)
	default:
		at := slices.IndexFunc(t.Fields, func(f *schema.Field) bool { return f.Name == steps[0].name })
		if at < 0 {
			return nil
		}
		route.before, route.next = t.Fields[:at], newAvroRoute(t.Fields[at].Type, steps[1:], isLast && at == len(t.Fields)-1, room)
		if route.next == nil || route.next.fromEnd {
			return route.next
		}
	}
	return route
}

func (route *avroRoute) guess(d *discriminator, b []byte, r *Result) int {
	for at := 0; route != nil && at >= 0 && at < len(b); {
		switch t := route.typ; {
		case route.next != nil:
			route, at = route.next, avro.SkipFields(route.before, b, at)
		case route.fromEnd && t.Kind == schema.String:
			return d.atEnd(b, avroPrefix)
		case route.fromEnd:
			return d.ofNumber(t, int64(b[len(b)-1]>>1), r)
		case t.Kind == schema.String:
			value, _ := avro.Bytes(b, at)
			return d.values.find(value)
		case t.Kind == schema.Boolean:
			return d.ofNumber(t, int64(b[at]), r)
		default:
			number, next := avro.Long(b, at)
			if uint64(number) >= uint64(len(route.branches)) {
				return d.ofNumber(t, number, r)
			}
			route, at = route.branches[number], next
		}
	}
	return -1
}

// valueLength is the length of a string, with the last byte of that length as each binary format writes it.
type valueLength struct {
	bytes    int
	prefixes [2]byte
}

const avroPrefix, protoPrefix = 0, 1

func newValueLength(length int) valueLength {
	return valueLength{length, [2]byte{avroPrefix: lastVarintByte(2 * uint64(length)), protoPrefix: lastVarintByte(uint64(length))}}
}

func lastVarintByte(value uint64) byte {
	for value >= 0x80 {
		value >>= 7
	}
	return byte(value)
}

// atEnd returns the index of the event type whose name, with its length before it, ends a payload, or -1.
func (d *discriminator) atEnd(b []byte, prefix int) int {
	if len(b) >= tailBytes {
		index := d.inTail((*[tailBytes]byte)(b[len(b)-tailBytes:]), prefix)
		if index >= 0 {
			return index
		}
	}
	for i := range d.lengths {
		start := len(b) - d.lengths[i].bytes
		if start < 1 || b[start-1] != d.lengths[i].prefixes[prefix] {
			continue
		}
		index := d.values.find(b[start:])
		if index >= 0 {
			return index
		}
	}
	return -1
}

const tailBytes = 16

// inTail is atEnd for a short name. It takes the first byte that is the length of what follows it, and has
// no branch that depends on that length, because the processor could not predict one.
func (d *discriminator) inTail(end *[tailBytes]byte, prefix int) int {
	const earlyLengths, lateLengths = 0x08090a0b0c0d0e0f, 0x0001020304050607
	// The spare room lets the name be read as a word.
	var tail [tailBytes + 9]byte
	copy(tail[:], end[:])
	scale := uint64(protoPrefix + 1 - prefix) // Avro doubles a length.
	early := bits.TrailingZeros64(zeroBytes(jsonscan.Word(end[:], 0)^earlyLengths*scale)) >> 3
	late := bits.TrailingZeros64(zeroBytes(jsonscan.Word(end[:], 8)^lateLengths*scale)) >> 3
	at := early + late*(early>>3)
	return d.values.find(tail[min(at+1, tailBytes):tailBytes])
}

// ofNumber returns the index of the event type that an enum, an integer or a boolean names, or -1.
func (d *discriminator) ofNumber(t *schema.Type, number int64, r *Result) int {
	switch t.Kind {
	case schema.Enum:
		at := int(number)
		if uint64(number) >= uint64(len(t.Symbols)) || int64(t.Symbols[at].Number) != number {
			at = slices.IndexFunc(t.Symbols, func(s schema.Symbol) bool { return int64(s.Number) == number })
		}
		if at < 0 {
			return -1
		}
		r.text = append(r.text[:0], t.Symbols[at].Name...)
	case schema.Boolean:
		r.text = strconv.AppendBool(r.text[:0], number != 0)
	default:
		r.text = strconv.AppendInt(r.text[:0], number, 10)
	}
	return d.values.find(r.text)
}

// protoRoute holds the fields that lead from a message to the discriminator. It is empty if the message lacks one of them.
type protoRoute []*schema.Field

func newProtoRoute(t *schema.Type, steps []pathStep) (route protoRoute) {
	for _, step := range steps {
		at := slices.IndexFunc(t.Fields, func(f *schema.Field) bool { return f.Name == step.name })
		if at < 0 {
			return nil
		}
		route, t = append(route, t.Fields[at]), t.Fields[at].Type
	}
	if t.Logical == schema.Wrapper {
		route = append(route, t.Fields[0])
	}
	return route
}

// guess takes each field's first occurrence, although a later one would replace it.
// If the discriminator ended the last record, it looks at the end first.
func (route protoRoute) guess(d *discriminator, b []byte, r *Result) int {
	if len(route) == 0 {
		return -1
	}
	leaf := route[len(route)-1]
	t, end := leaf.Type, len(b)
	switch {
	case !r.guessFromEnd || end < 2:
	case t.Kind == schema.String:
		index := d.atEnd(b, protoPrefix)
		if index >= 0 {
			return index
		}
	case t.Kind == schema.Enum && b[end-2] == lastVarintByte(protowire.EncodeTag(protowire.Number(leaf.Number), protowire.VarintType)):
		return d.ofNumber(t, int64(b[end-1]), r)
	}
	var number uint64
	for _, f := range route {
		b, number = firstProtoField(b, f.Number)
	}
	// The payload is clipped, so a value without spare capacity ends it.
	r.guessFromEnd = len(b) == cap(b)
	switch {
	case t.Kind == schema.String:
		return d.values.find(b)
	case t.Encoding == schema.ZigZag:
		return d.ofNumber(t, protowire.DecodeZigZag(number), r)
	case t.Kind == schema.Int32:
		return d.ofNumber(t, int64(int32(number)), r)
	}
	return d.ofNumber(t, int64(number), r)
}

// firstProtoField returns the bytes or the number of a field's first occurrence. Both are zero if it finds none.
func firstProtoField(b []byte, number int32) (value []byte, numeric uint64) {
	for at := 0; at < len(b); {
		tag, start := uint64(b[at]), at+1
		if tag >= 0x80 {
			tag, start = protoVarint(b, at)
		}
		if uint(start) >= uint(len(b)) {
			break
		}
		wire := protowire.Type(tag & 7)
		switch {
		case wire != protowire.BytesType:
			numeric, at = protoNumber(b, start, wire)
		case b[start] < 0x80:
			numeric, at = uint64(b[start]), start+1
		default:
			numeric, at = protoVarint(b, start)
		}
		if at == stopped || wire == protowire.BytesType && numeric > uint64(len(b)-at) {
			break
		}
		start = at
		if wire == protowire.BytesType {
			at += int(numeric)
		}
		if tag>>3 == uint64(number) {
			return b[start:at], numeric
		}
	}
	return nil, 0
}
