package jsonscan

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
)

func isDigit(c byte) bool { return c-'0' <= 9 }

// Digits skips a run of digits.
func Digits(b []byte, i int) int {
	for ; i <= len(b)-8; i += 8 {
		w := Word(b, i) ^ '0'*lows
		if found := ((w + (0x80-10)*lows) | w) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(b) && b[i]-'0' <= 9 {
		i++
	}
	return i
}

// Number scans the number at b[i]. plain is true if the number has no fraction and no exponent.
func Number(b []byte, i int) (end int, plain bool, fault Fault) {
	if At(b, i) == '-' {
		i++
	}
	end = Digits(b, i)
	if end == i || (b[i] == '0' && end > i+1) {
		return i, false, BadNumber
	}
	plain = true
	if At(b, end) == '.' {
		i, plain = end+1, false
		end = Digits(b, i)
		if end == i {
			return i, false, BadNumber
		}
	}
	if At(b, end)|0x20 == 'e' {
		i, plain = end+1, false
		if sign := At(b, i); sign == '+' || sign == '-' {
			i++
		}
		end = Digits(b, i)
		if end == i {
			return i, false, BadNumber
		}
	}
	return end, plain, OK
}

// A larger exponent is clamped to exponentCap. The cap is so far above extremeExponent
// that a clamped number is always Extreme, however many digits it has.
const (
	exponentCap     = 1e17
	extremeExponent = 1e15
)

// Decimal is the exact value of a JSON number. It points into the number's text and
// never expands the exponent, so every operation takes time linear in the text's length.
type Decimal struct {
	// The value is sign × 0.digits × 10^exponent. digits has no leading or trailing
	// zero, but may contain the decimal point. count is its length without the point.
	digits   []byte
	count    int64
	exponent int64
	sign     int
}

// ParseDecimal parses text, which must be exactly one number that Number accepts.
func ParseDecimal(text []byte) Decimal {
	d := Decimal{sign: 1}
	first := 0
	if text[0] == '-' {
		d.sign, first = -1, 1
	}
	point := Digits(text, first)
	end := point
	if At(text, point) == '.' {
		end = Digits(text, point+1)
	}
	if end < len(text) {
		d.exponent = parseExponent(text[end+1:])
	}
	for first < end && text[first] <= '0' {
		first++
	}
	if first == end {
		return Decimal{}
	}
	for text[end-1] <= '0' {
		end--
	}
	d.digits, d.count = text[first:end], int64(end-first)
	d.exponent += int64(point - first)
	if point < first {
		d.exponent++
	} else if point < end {
		d.count--
	}
	return d
}

func parseExponent(text []byte) int64 {
	var exponent int64
	for _, c := range text {
		if isDigit(c) {
			exponent = min(exponent*10+int64(c-'0'), exponentCap)
		}
	}
	if text[0] == '-' {
		return -exponent
	}
	return exponent
}

// IsInteger reports whether d is a whole number. Both 3.0 and 3e2 are.
func (d Decimal) IsInteger() bool { return d.exponent >= d.count }

// Scale returns the number of digits after the point, without trailing zeros.
func (d Decimal) Scale() int64 { return max(d.count-d.exponent, 0) }

// IsNumber reports whether b is exactly one JSON number.
func IsNumber(b []byte) bool {
	end, _, fault := Number(b, 0)
	return fault == OK && end == len(b)
}

// Extreme reports whether d's exponent is beyond ±10^15. Compare is exact
// unless both of its operands are extreme.
func (d Decimal) Extreme() bool {
	return d.exponent > extremeExponent || d.exponent < -extremeExponent
}

// Compare returns -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Compare(e Decimal) int {
	if d.sign != e.sign {
		return cmp.Compare(d.sign, e.sign)
	}
	if d.exponent != e.exponent {
		return d.sign * cmp.Compare(d.exponent, e.exponent)
	}
	x, y := d.digits, e.digits
	for len(x) > 0 && len(y) > 0 {
		x, y = bytes.TrimPrefix(x, point), bytes.TrimPrefix(y, point)
		if x[0] != y[0] {
			return d.sign * cmp.Compare(x[0], y[0])
		}
		x, y = x[1:], y[1:]
	}
	return d.sign * cmp.Compare(len(x), len(y))
}

var point = []byte{'.'}

// Split returns the whole part of d × 10^shift and the first nine digits of its
// fraction, both with d's sign. ok is false if the whole part does not fit in an int64.
func (d Decimal) Split(shift int) (whole, billionths int64, ok bool) {
	const int64Digits, fractionDigits = 19, 9
	places := d.exponent + int64(shift)
	if d.sign == 0 || places <= -fractionDigits {
		return 0, 0, true
	}
	if places > int64Digits {
		return 0, 0, false
	}
	magnitude, rest := takeDigits(d.digits, max(places, 0))
	fraction, _ := takeDigits(rest, fractionDigits+min(places, 0))
	if magnitude > math.MaxInt64 && (d.sign > 0 || magnitude > -math.MinInt64) {
		return 0, 0, false
	}
	sign := int64(d.sign)
	return sign * int64(magnitude), sign * int64(fraction), true // For -2^63, the overflow gives the right result.
}

// takeDigits reads count digits from text, and pads with zeros if text is shorter.
func takeDigits(text []byte, count int64) (value uint64, rest []byte) {
	for range count {
		value *= 10
		if At(text, 0) == '.' {
			text = text[1:]
		}
		if len(text) > 0 {
			value, text = value+uint64(text[0]-'0'), text[1:]
		}
	}
	return value, text
}

// Int64 returns d if it is an integer in the range of int64.
func (d Decimal) Int64() (int64, bool) {
	if !d.IsInteger() {
		return 0, false
	}
	whole, _, ok := d.Split(0)
	return whole, ok
}
