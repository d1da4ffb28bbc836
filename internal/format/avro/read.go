package avro

import (
	"encoding/hex"
	"math"
	"unicode/utf8"

	"contractgateway/internal/format/schema"
)

// The reading functions take a record and an offset in it, and return the offset after what they read.
// When they fail, they return one of these negative faults in its place, which must not be passed on as an offset.
const (
	CutShort = -1 - iota
	Overlong
	BeyondInt
	NegativeLength
	BadBlockSize
	BadBoolean
	BadUTF8
	BadSymbol
	BadBranch
	BadDecimal
	BadDate
	BadTimestamp
	TooDeep
	TooManyEmpty
	TooLong
	TrailingBytes
)

var causes = [...]string{
	-CutShort:       "the record is cut short",
	-Overlong:       "a number is written with too many bytes",
	-BeyondInt:      "an int does not fit in 32 bits",
	-NegativeLength: "a length is negative",
	-BadBlockSize:   "a block of an array or map states a wrong count or size",
	-BadBoolean:     "a boolean is neither 0 nor 1",
	-BadUTF8:        "a string is not valid UTF-8",
	-BadSymbol:      "an enum has no symbol at the stated position",
	-BadBranch:      "a union has no branch at the stated position",
	-BadDecimal:     "a decimal is empty, malformed or too large",
	-BadDate:        "a date lies outside the years 1 to 9999",
	-BadTimestamp:   "a timestamp lies outside the years 1 to 9999",
	-TooDeep:        "values are nested too deeply",
	-TooManyEmpty:   "the record has too many values that take no bytes",
	-TooLong:        "the record is too large to be written as JSON",
	-TrailingBytes:  "more bytes follow the end of the record",
}

// Cause describes a fault for a schema.Error.
func Cause(fault int) string { return causes[-fault] }

// Long reads a zigzag varint, which must be in its shortest form.
func Long(b []byte, at int) (value int64, next int) {
	var u uint64
	for i, c := range b[at:] {
		if i == 9 && c > 1 || i > 0 && c == 0 {
			return 0, Overlong
		}
		u |= uint64(c&0x7f) << (7 * uint(i))
		if c < 0x80 {
			return int64(u>>1) ^ -int64(u&1), at + i + 1
		}
	}
	return 0, CutShort
}

// Int reads a zigzag varint of at most 32 bits.
func Int(b []byte, at int) (value int64, next int) {
	value, next = Long(b, at)
	if value != int64(int32(value)) {
		return 0, BeyondInt
	}
	return value, next
}

// Fixed reads size bytes, where size is not negative.
func Fixed(b []byte, at, size int) (value []byte, next int) {
	if size > len(b)-at {
		return nil, CutShort
	}
	return b[at : at+size], at + size
}

// Bytes reads a length and that many bytes.
func Bytes(b []byte, at int) (value []byte, next int) {
	size, at := Long(b, at)
	switch {
	case at < 0:
		return nil, at
	case size < 0:
		return nil, NegativeLength
	case size > int64(len(b)-at):
		return nil, CutShort
	}
	return b[at : at+int(size)], at + int(size)
}

// String reads a length and that many bytes of UTF-8.
func String(b []byte, at int) (value []byte, next int) {
	value, next = Bytes(b, at)
	if !utf8.Valid(value) {
		return nil, BadUTF8
	}
	return value, next
}

// Block reads the header of a block of an array or map. A count of zero ends the array or map.
// If the header states the block's size, end is the offset at which its items must end. Otherwise it is zero.
func Block(b []byte, at int) (count int64, end, next int) {
	count, next = Long(b, at)
	if count >= 0 {
		return count, 0, next
	}
	size, next := Long(b, next)
	switch {
	case next < 0:
		return 0, 0, next
	case count == math.MinInt64 || size < 0 || size > int64(len(b)-next):
		return 0, 0, BadBlockSize
	}
	return -count, next + int(size), next
}

// SplitTimestamp turns a count of ticks into the arguments of schema.TimestampInRange and schema.AppendTimestamp.
func SplitTimestamp(ticks, unit int64) (seconds, nanos int64) {
	seconds, ticks = ticks/unit, ticks%unit
	if ticks < 0 {
		seconds, ticks = seconds-1, ticks+unit
	}
	return seconds, ticks * (1e9 / unit)
}

// SplitDecimal turns the bytes of a decimal or big-decimal into the arguments of schema.AppendDecimal.
// It returns false if they are malformed or out of range.
func SplitDecimal(t *schema.Type, value []byte) (unscaled []byte, scale int, ok bool) {
	if t.Logical == schema.Decimal {
		return value, t.Scale, schema.DecimalInRange(value, t.Scale)
	}
	unscaled, at := Bytes(value, 0)
	if at < 0 {
		return nil, 0, false
	}
	own, at := Int(value, at)
	return unscaled, int(own), at == len(value) && schema.DecimalInRange(unscaled, int(own))
}

// AppendUUID appends 16 bytes in the usual form of a UUID, without quotes.
func AppendUUID(dst, value []byte) []byte {
	dst = hex.AppendEncode(dst, value[:4])
	for _, part := range [...][]byte{value[4:6], value[6:8], value[8:10], value[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), part)
	}
	return dst
}

// BareUnderConfluent reports whether Confluent's serializers write the schema's records without a length.
func BareUnderConfluent(s *schema.Schema) bool { return s.Root.Kind == schema.Bytes }
