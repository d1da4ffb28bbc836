package validate

import (
	"encoding/binary"
	"math"

	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/schema"
)

// The Avro walk is the single pass over a payload. Like the JSON walk, its methods
// take the offset of a value, and return the offset after it, or stopped.

func (p *avroPlan) walk(r *Result, b []byte) bool {
	if p.bare {
		return r.avroBinary(p.root, b, 0, len(b)) != stopped
	}
	r.empties = schema.MaxEmptyValues + len(b)
	end := r.avroValue(p.root, b, 0, 0)
	if end != stopped && end < len(b) {
		end = r.avroFault(p.root, end, avro.TrailingBytes)
	}
	if end == stopped && !p.framed && r.Violations[0].Code == CodeMalformed && seemsFramed(b) {
		r.Violations[0].Message += "; " + unwantedFraming
	}
	return end != stopped
}

const unwantedFraming = "the payload seems to start with a schema id, so set framing: confluent or send it without one"

// seemsFramed reports whether b starts as Confluent's framing does, with a zero and a four-byte id of a usual size.
func seemsFramed(b []byte) bool { return len(b) >= 5 && b[0] == 0 && b[1] == 0 }

// avroFault reports one of package avro's faults, in the value of s that starts at the offset at.
func (r *Result) avroFault(s *avroStep, at, fault int) int {
	return r.malformedBinary(s.node, schema.Avro, at, avro.Cause(fault))
}

// avroValue checks a value that lies inside depth records, arrays and maps.
func (r *Result) avroValue(s *avroStep, b []byte, at, depth int) (next int) {
	var value []byte
	switch s.kind {
	case schema.String:
		value, next = avro.String(b, at)
		if next >= 0 {
			r.typedText(&s.scalarCheck, value)
		}
	case schema.Int32, schema.Int64, schema.Enum:
		next = r.avroInteger(s, b, at)
	case schema.Double:
		value, next = avro.Fixed(b, at, 8)
		if next >= 0 {
			r.typedFloat(&s.scalarCheck, math.Float64frombits(binary.LittleEndian.Uint64(value)))
		}
	case schema.Float:
		value, next = avro.Fixed(b, at, 4)
		if next >= 0 {
			r.typedFloat(&s.scalarCheck, float64(math.Float32frombits(binary.LittleEndian.Uint32(value))))
		}
	case schema.Boolean:
		value, next = avro.Fixed(b, at, 1)
		if next >= 0 && value[0] > 1 {
			next = avro.BadBoolean
		} else if next >= 0 {
			r.typedBool(&s.scalarCheck, value[0] == 1)
		}
	case schema.Null:
		r.typedNull(s.node)
		return r.avroEmpty(s, at)
	case schema.Bytes:
		value, next = avro.Bytes(b, at)
		return r.avroBinary(s, value, at, next)
	case schema.Fixed:
		value, next = avro.Fixed(b, at, s.writer.Size)
		if next == at && r.avroEmpty(s, at) == stopped {
			return stopped
		}
		return r.avroBinary(s, value, at, next)
	case schema.Union:
		return r.avroUnion(s, b, at, depth)
	default:
		return r.avroContainer(s, b, at, depth)
	}
	if next < 0 {
		return r.avroFault(s, at, next)
	}
	return next
}

// shortASCII returns the offset after the string at b[at] if it is ASCII with a length of one byte, as most
// strings are, and can be read eight bytes at a time. Otherwise it returns zero.
func shortASCII(b []byte, at int) int {
	if at >= len(b) || b[at]&0x81 != 0 {
		return 0
	}
	end := at + 1 + int(b[at]>>1)
	if end > len(b)-8 {
		return 0
	}
	var all uint64
	for at++; at+8 <= end; at += 8 {
		all |= binary.LittleEndian.Uint64(b[at:])
	}
	all |= binary.LittleEndian.Uint64(b[at:]) & (1<<(8*uint(end-at)&63) - 1)
	if all&0x8080808080808080 != 0 {
		return 0
	}
	return end
}

// avroEmpty counts a value that takes no bytes.
func (r *Result) avroEmpty(s *avroStep, at int) int {
	r.empties--
	if r.empties < 0 {
		return r.avroFault(s, at, avro.TooManyEmpty)
	}
	return at
}

// avroInteger returns a fault without reporting it.
func (r *Result) avroInteger(s *avroStep, b []byte, at int) int {
	var value int64
	next := at + 1
	if uint(at) < uint(len(b)) && b[at]&0x81 == 0 {
		value = int64(b[at] >> 1) // Most counts and all usual enum positions are from 0 to 63, and take one byte.
	} else {
		value, next = avro.Long(b, at)
	}
	switch {
	case next < 0:
	case s.kind == schema.Enum:
		if uint64(value) >= uint64(len(s.writer.Symbols)) {
			return avro.BadSymbol
		}
		r.typedSymbol(&s.scalarCheck, int(value))
	case s.kind == schema.Int32 && value != int64(int32(value)):
		return avro.BeyondInt
	case s.logical == schema.Plain:
		r.typedInt(&s.scalarCheck, value)
	case s.logical == schema.Date:
		if !schema.DateInRange(value) {
			return avro.BadDate
		}
		r.typedDate(&s.scalarCheck, value)
	default:
		seconds, nanos := avro.SplitTimestamp(value, s.writer.Unit)
		if !schema.TimestampInRange(seconds, nanos) {
			return avro.BadTimestamp
		}
		r.typedInstant(&s.scalarCheck, seconds, nanos)
	}
	return next
}

// avroBinary checks a bytes or fixed value, whose reading started at the offset at and gave next.
func (r *Result) avroBinary(s *avroStep, value []byte, at, next int) int {
	switch {
	case next < 0:
		return r.avroFault(s, at, next)
	case s.logical == schema.Plain:
		r.typedBytes(&s.scalarCheck, value)
	case s.logical == schema.UUID:
		r.typedUUID(&s.scalarCheck, value)
	default:
		unscaled, scale, ok := avro.SplitDecimal(s.writer, value)
		if !ok {
			return r.avroFault(s, at, avro.BadDecimal)
		}
		r.typedDecimal(&s.scalarCheck, unscaled, scale)
	}
	return next
}

func (r *Result) avroUnion(s *avroStep, b []byte, at, depth int) int {
	var index int64
	next := at + 1
	if uint(at) < uint(len(b)) && b[at]&0x81 == 0 {
		index = int64(b[at] >> 1)
	} else {
		index, next = avro.Long(b, at)
	}
	if next < 0 {
		return r.avroFault(s, at, next)
	}
	if uint64(index) >= uint64(len(s.branches)) {
		return r.avroFault(s, at, avro.BadBranch)
	}
	r.shape += s.node.pathHash * shapeBranch * uint64(index)
	return r.avroValue(s.branches[index], b, next, depth)
}

// typeAt names the JSON type of the value at b[at]. If the value is malformed, the name is of no use.
func (s *avroStep) typeAt(b []byte, at int) string {
	if s.kind != schema.Union {
		return jsonType(s.writer)
	}
	index, _ := avro.Long(b, at)
	if uint64(index) >= uint64(len(s.branches)) {
		return ""
	}
	return jsonType(s.branches[index].writer)
}
