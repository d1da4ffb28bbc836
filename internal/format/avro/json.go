package avro

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"contractgateway/internal/format/schema"
)

// MaxJSON is the most bytes of JSON that a record of some size may give. A record holds no field names,
// so a small one could repeat a long name without end. Escapes make a string at most six times as long.
func MaxJSON(size int) int {
	return int(min(1<<20+256*int64(size), 32<<20+6*int64(size), math.MaxInt32))
}

// AppendJSON appends a record's canonical JSON, in which a repeated map key stays repeated.
// If the record is malformed, it returns dst as it was, and a *schema.Error.
func AppendJSON(dst []byte, s *schema.Schema, payload []byte) ([]byte, error) {
	r := renderer{in: payload, out: dst, limit: len(dst) + MaxJSON(len(payload)), empties: schema.MaxEmptyValues + len(payload)}
	next := r.value(s.Root, 0, 0)
	if next >= 0 && next < len(payload) {
		r.start, next = next, TrailingBytes
	}
	if next < 0 {
		return dst, &schema.Error{Offset: r.start, Cause: Cause(next)}
	}
	return r.out, nil
}

// AppendConfluentJSON is AppendJSON for a payload from Confluent's serializers, which write a top-level "bytes" without its length.
func AppendConfluentJSON(dst []byte, s *schema.Schema, payload []byte) ([]byte, error) {
	if !BareUnderConfluent(s) {
		return AppendJSON(dst, s, payload)
	}
	out, ok := appendBinary(dst, s.Root, payload)
	if !ok {
		return dst, &schema.Error{Cause: Cause(BadDecimal)}
	}
	return out, nil
}

// renderer has methods that return the next offset or a fault, as the reading functions do.
type renderer struct {
	in, out []byte
	// limit is the most bytes of out, and empties is how many more values may take no bytes.
	limit, empties int
	// start is the offset of what is being read, which is where a fault is reported.
	start int
}

// value renders a value that lies inside depth records, arrays and maps.
func (r *renderer) value(t *schema.Type, at, depth int) (next int) {
	r.start = at
	switch t.Kind {
	case schema.Union:
		return r.union(t, at, depth)
	case schema.Record, schema.Array, schema.Map:
		next = r.container(t, at, depth+1)
	case schema.Int32, schema.Int64, schema.Enum:
		next = r.integer(t, at)
	case schema.String, schema.Bytes, schema.Fixed:
		next = r.sequence(t, at)
	default:
		next = r.fixedWidth(t, at)
	}
	if next == at {
		r.empties--
	}
	switch {
	case next < 0:
		return next
	case r.empties < 0:
		return TooManyEmpty
	case len(r.out) > r.limit:
		return TooLong
	}
	return next
}

func (r *renderer) union(t *schema.Type, at, depth int) int {
	index, next := Long(r.in, at)
	if next < 0 {
		return next
	}
	if uint64(index) >= uint64(len(t.Branches)) {
		return BadBranch
	}
	return r.value(t.Branches[index], next, depth) // A branch is never itself a union.
}

func (r *renderer) container(t *schema.Type, at, depth int) int {
	if depth > schema.MaxDepth {
		return TooDeep
	}
	brackets := "{}"
	if t.Kind == schema.Array {
		brackets = "[]"
	}
	r.out = append(r.out, brackets[0])
	if t.Kind == schema.Record {
		at = r.fields(t, at, depth)
	} else {
		at = r.blocks(t, at, depth)
	}
	// Each member is followed by a comma, and the last comma gives way to the bracket.
	r.out = append(bytes.TrimSuffix(r.out, []byte(",")), brackets[1])
	return at
}

func (r *renderer) fields(t *schema.Type, at, depth int) int {
	for _, field := range t.Fields {
		r.out = append(schema.AppendString(r.out, []byte(field.Name)), ':')
		if len(r.out) > r.limit {
			return TooLong
		}
		at = r.value(field.Type, at, depth)
		if at < 0 {
			break
		}
		r.out = append(r.out, ',')
	}
	return at
}

func (r *renderer) blocks(t *schema.Type, at, depth int) int {
	for {
		r.start = at
		count, end, next := Block(r.in, at)
		if count == 0 {
			return next
		}
		for range count {
			next = r.item(t, next, depth)
			if next < 0 {
				return next
			}
			r.out = append(r.out, ',')
		}
		if end != 0 && next != end {
			r.start = at
			return BadBlockSize
		}
		at = next
	}
}

func (r *renderer) item(t *schema.Type, at, depth int) int {
	if t.Kind == schema.Map {
		at = r.value(t.Key, at, depth)
		if at < 0 {
			return at
		}
		r.out = append(r.out, ':')
	}
	return r.value(t.Elem, at, depth)
}

func (r *renderer) integer(t *schema.Type, at int) int {
	n, next := Long(r.in, at)
	var ok bool
	switch {
	case next < 0:
	case t.Kind == schema.Enum:
		if uint64(n) >= uint64(len(t.Symbols)) {
			return BadSymbol
		}
		r.out = schema.AppendString(r.out, []byte(t.Symbols[n].Name))
	case t.Kind == schema.Int32 && n != int64(int32(n)):
		return BeyondInt
	case t.Logical == schema.Plain:
		r.out = strconv.AppendInt(r.out, n, 10)
	case t.Logical == schema.Date:
		r.out, ok = schema.AppendDate(r.out, n)
		if !ok {
			return BadDate
		}
	default:
		seconds, nanos := SplitTimestamp(n, t.Unit)
		r.out, ok = schema.AppendTimestamp(r.out, seconds, nanos, t.Logical == schema.LocalTimestamp)
		if !ok {
			return BadTimestamp
		}
	}
	return next
}

func (r *renderer) sequence(t *schema.Type, at int) (next int) {
	var value []byte
	switch t.Kind {
	case schema.String:
		value, next = String(r.in, at)
		r.out = schema.AppendString(r.out, value)
		return next
	case schema.Fixed:
		value, next = Fixed(r.in, at, t.Size)
	default:
		value, next = Bytes(r.in, at)
	}
	if next < 0 {
		return next
	}
	out, ok := appendBinary(r.out, t, value)
	if !ok {
		return BadDecimal
	}
	r.out = out
	return next
}

// appendBinary appends a bytes or fixed value. It returns false for a bad decimal.
func appendBinary(dst []byte, t *schema.Type, value []byte) ([]byte, bool) {
	switch t.Logical {
	case schema.Plain:
		return schema.AppendBytes(dst, value), true
	case schema.UUID:
		return append(AppendUUID(append(dst, '"'), value), '"'), true
	default:
		unscaled, scale, ok := SplitDecimal(t, value)
		if !ok {
			return dst, false
		}
		return schema.AppendDecimal(dst, unscaled, scale)
	}
}

// widths holds the size of each kind that always has the same size.
var widths = [...]int{schema.Null: 0, schema.Boolean: 1, schema.Float: 4, schema.Double: 8}

func (r *renderer) fixedWidth(t *schema.Type, at int) int {
	value, next := Fixed(r.in, at, widths[t.Kind])
	switch {
	case next < 0:
	case t.Kind == schema.Null:
		r.out = append(r.out, "null"...)
	case t.Kind == schema.Float:
		r.out = schema.AppendFloat(r.out, float64(math.Float32frombits(binary.LittleEndian.Uint32(value))), 32)
	case t.Kind == schema.Double:
		r.out = schema.AppendFloat(r.out, math.Float64frombits(binary.LittleEndian.Uint64(value)), 64)
	case value[0] > 1:
		return BadBoolean
	default:
		r.out = strconv.AppendBool(r.out, value[0] == 1)
	}
	return next
}
