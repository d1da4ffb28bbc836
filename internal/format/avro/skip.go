package avro

import "contractgateway/internal/format/schema"

// skipper finds where a record ends. It does not judge values, so that a
// record with a bad string or date does not hide the records after it.
type skipper struct {
	in []byte
	// empties is how many more values may take no bytes.
	empties int
}

// value returns the offset after a value, or a fault.
func (s *skipper) value(t *schema.Type, at, depth int) (next int) {
	switch t.Kind {
	case schema.Union:
		index, next := Long(s.in, at)
		if next < 0 {
			return next
		}
		if uint64(index) >= uint64(len(t.Branches)) {
			return BadBranch
		}
		return s.value(t.Branches[index], next, depth)
	case schema.Record, schema.Array, schema.Map:
		next = s.container(t, at, depth+1)
	case schema.Int32, schema.Int64, schema.Enum:
		_, next = Long(s.in, at)
	case schema.String, schema.Bytes:
		_, next = Bytes(s.in, at)
	case schema.Fixed:
		_, next = Fixed(s.in, at, t.Size)
	default:
		_, next = Fixed(s.in, at, widths[t.Kind])
	}
	if next == at {
		s.empties--
	}
	if s.empties < 0 {
		return TooManyEmpty
	}
	return next
}

func (s *skipper) container(t *schema.Type, at, depth int) int {
	if depth > schema.MaxDepth {
		return TooDeep
	}
	if t.Kind == schema.Record {
		for i := 0; i < len(t.Fields) && at >= 0; i++ {
			at = s.value(t.Fields[i].Type, at, depth)
		}
		return at
	}
	for at >= 0 {
		count, _, next := Block(s.in, at)
		if count == 0 {
			return next
		}
		for at = next; count > 0 && at >= 0; count-- {
			if t.Kind == schema.Map {
				_, at = Bytes(s.in, at)
			}
			if at >= 0 {
				at = s.value(t.Elem, at, depth)
			}
		}
	}
	return at
}
