package rule

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"math/bits"

	"contractgateway/internal/format/jsonschema"
)

const (
	// maxScale is the most digits after the point of a short number.
	maxScale = 18
	// maxBits limits the numerator and the denominator of a result, to about 2,400 digits each.
	maxBits = 8192
)

// short is the number units × 10^-scale. Its methods report false if their result is not short.
type short struct {
	units int64
	scale int32
}

var powersOfTen = func() (powers [maxScale + 1]int64) {
	powers[0] = 1
	for i := range maxScale {
		powers[i+1] = 10 * powers[i]
	}
	return powers
}()

// parseShort reads a JSON number.
func parseShort(text []byte) (n short, ok bool) {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	for i, c := range text {
		switch {
		case c == '.':
			return n.withFraction(text[i+1:], negative)
		case c > '9' || n.units >= math.MaxInt64/10:
			return n, false
		}
		n.units = 10*n.units + int64(c-'0')
	}
	return n.withFraction(nil, negative)
}

func (n short) withFraction(digits []byte, negative bool) (short, bool) {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	for _, c := range digits {
		if c > '9' || n.units >= math.MaxInt64/10 {
			return n, false
		}
		n.units = 10*n.units + int64(c-'0')
	}
	if negative {
		n.units = -n.units
	}
	n.scale = int32(min(len(digits), maxScale))
	return n, len(digits) <= maxScale
}

// shortFloat returns the shortest decimal that reads back as f, if that has few digits. No two decimals of up to
// 15 digits read back as the same float64, so any such decimal that reads back as f is the right one.
func shortFloat(f float64) (short, bool) {
	for _, scale := range [...]int32{2, 6} {
		power := float64(powersOfTen[scale])
		units := math.RoundToEven(f * power)
		if math.Abs(units) < 1e15 && units/power == f {
			return short{int64(units), scale}, true
		}
	}
	return short{}, false
}

func multiply64(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= math.MaxInt64
}

// align returns the units of n and m at the larger of their scales.
func (n short) align(m short) (x, y int64, ok bool) {
	x, y, ok = n.units, m.units, true
	if n.scale < m.scale {
		x, ok = multiply64(x, powersOfTen[m.scale-n.scale])
	} else if n.scale > m.scale {
		y, ok = multiply64(y, powersOfTen[n.scale-m.scale])
	}
	return x, y, ok
}

func (n short) compare(m short) (int, bool) {
	x, y, ok := n.align(m)
	return cmp.Compare(x, y), ok
}

func (n short) add(m short) (short, bool) {
	x, y, ok := n.align(m)
	return short{x + y, max(n.scale, m.scale)}, ok && (x+y > x) == (y > 0)
}

func (n short) subtract(m short) (short, bool) {
	x, y, ok := n.align(m)
	return short{x - y, max(n.scale, m.scale)}, ok && (x-y < x) == (y > 0)
}

func (n short) multiply(m short) (short, bool) {
	units, ok := multiply64(n.units, m.units)
	return short{units, n.scale + m.scale}, ok && n.scale+m.scale <= maxScale
}

func (n short) divide(m short) (short, bool) {
	x, y, ok := n.align(m)
	if !ok || y <= 0 || x%y != 0 {
		return short{}, false
	}
	return short{units: x / y}, true
}

func (n short) remainder(m short) (short, bool) {
	x, y, ok := n.align(m)
	if !ok || y == 0 {
		return short{}, false
	}
	return short{x % y, max(n.scale, m.scale)}, true
}

// decimal is an exact number. It is short unless fraction is set, which is then never changed.
type decimal struct {
	short
	fraction *big.Rat
}

// parseDecimal reads a JSON number. It reports false for one whose digits or exponent are beyond exact arithmetic.
func parseDecimal(text []byte) (decimal, bool) {
	n, isShort := parseShort(text)
	if isShort {
		return decimal{short: n}, true
	}
	if !jsonschema.NumberFits(json.Number(text)) {
		return decimal{}, false
	}
	fraction, ok := new(big.Rat).SetString(string(text))
	if !ok {
		return decimal{}, false
	}
	return fromFraction(fraction), true
}

// fromFraction returns a short number if the fraction can be written as one.
func fromFraction(f *big.Rat) decimal {
	if f.Num().IsInt64() && f.Denom().IsInt64() {
		for scale, power := range powersOfTen {
			if power%f.Denom().Int64() != 0 {
				continue
			}
			units, ok := multiply64(f.Num().Int64(), power/f.Denom().Int64())
			if ok || scale == 0 {
				return decimal{short: short{units, int32(scale)}}
			}
			break
		}
	}
	return decimal{fraction: f}
}

func (d decimal) asFraction() *big.Rat {
	if d.fraction != nil {
		return d.fraction
	}
	return big.NewRat(d.units, powersOfTen[d.scale])
}

func (d decimal) compare(e decimal) int {
	order, ok := d.short.compare(e.short)
	if ok && d.fraction == nil && e.fraction == nil {
		return order
	}
	return d.asFraction().Cmp(e.asFraction())
}

// bitLength is that of the longer of the numerator and the denominator, or zero for a short number.
func (d decimal) bitLength() int {
	if d.fraction == nil {
		return 0
	}
	return max(d.fraction.Num().BitLen(), d.fraction.Denom().BitLen())
}

// truncated returns f without its fractional part.
func truncated(f *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(f.Num(), f.Denom())) }
