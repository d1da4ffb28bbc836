package schema

import (
	"encoding/base64"
	"math"
	"math/big"
	"strconv"
	"time"
)

// These are the ranges of the values that canonical JSON can hold.
const (
	// MinSeconds and MaxSeconds count from 1970, and span the years 1 to 9999. So do MinDays and MaxDays.
	MinSeconds = -62_135_596_800
	MaxSeconds = 253_402_300_799
	MinDays    = MinSeconds / secondsPerDay
	MaxDays    = MaxSeconds / secondsPerDay
	// MaxDecimalBytes holds a thousand digits. The time to print a number grows faster than its length.
	MaxDecimalBytes = 416
	// MaxScale is the furthest that a decimal's point may move in either direction.
	MaxScale = 1000

	secondsPerDay = 86_400
)

// AppendFloat appends the shortest number that reads back as f in 32 or 64 bits.
// JSON has no number for NaN and the infinities, so they become strings.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// AppendString appends text, which must be valid UTF-8, as a JSON string.
func AppendString(dst, text []byte) []byte {
	const digits = "0123456789abcdef"
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&0xf])
		}
	}
	return append(dst, '"')
}

// AppendBytes appends b as a JSON string in standard base64.
func AppendBytes(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
}

// TimestampInRange reports whether a time lies in the years 1 to 9999, with nanos that are a part of one second.
func TimestampInRange(seconds, nanos int64) bool {
	return seconds >= MinSeconds && seconds <= MaxSeconds && nanos >= 0 && nanos < 1e9
}

// AppendTimestamp appends an RFC 3339 string in UTC, or without an offset if it is local.
// It appends nothing, and returns false, if the time is out of range.
func AppendTimestamp(dst []byte, seconds, nanos int64, local bool) ([]byte, bool) {
	if !TimestampInRange(seconds, nanos) {
		return dst, false
	}
	dst = time.Unix(seconds, nanos).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano)
	if local {
		dst = dst[:len(dst)-len("Z")]
	}
	return append(dst, '"'), true
}

// DateInRange reports whether a count of days since 1970 lies in the years 1 to 9999.
func DateInRange(days int64) bool { return days >= MinDays && days <= MaxDays }

// AppendDate appends a count of days since 1970 as the string YYYY-MM-DD.
// It appends nothing, and returns false, if the date is out of range.
func AppendDate(dst []byte, days int64) ([]byte, bool) {
	if !DateInRange(days) {
		return dst, false
	}
	return append(time.Unix(days*secondsPerDay, 0).UTC().AppendFormat(append(dst, '"'), time.DateOnly), '"'), true
}

// DecimalInRange reports whether a decimal has from 1 to MaxDecimalBytes bytes, and a scale within MaxScale.
func DecimalInRange(unscaled []byte, scale int) bool {
	return len(unscaled) > 0 && len(unscaled) <= MaxDecimalBytes && scale >= -MaxScale && scale <= MaxScale
}

// AppendDecimal appends an exact JSON number with scale digits after its point. A negative scale becomes an exponent.
// The unscaled value is in big-endian two's complement. It appends nothing, and returns false, if the decimal is out of range.
func AppendDecimal(dst, unscaled []byte, scale int) ([]byte, bool) {
	if !DecimalInRange(unscaled, scale) {
		return dst, false
	}
	var room [48]byte
	digits := appendInteger(room[:0], unscaled)
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...), true
	case scale < 0:
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(-scale), 10), true
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...), true
	}
	dst = append(dst, "0."...)
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, digits...), true
}

// appendInteger allocates only for a value beyond 64 bits.
func appendInteger(dst, b []byte) []byte {
	for len(b) > 8 && int8(b[0]) == int8(b[1])>>7 {
		b = b[1:] // This byte only repeats the sign.
	}
	if len(b) <= 8 {
		n := int64(int8(b[0]))
		for _, c := range b[1:] {
			n = n<<8 | int64(c)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(b)
	if int8(b[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n.Append(dst, 10)
}
