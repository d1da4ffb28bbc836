package sample

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/schema"
)

func whole(n int64) *big.Rat            { return big.NewRat(n, 1) }
func sum(a, b *big.Rat) *big.Rat        { return new(big.Rat).Add(a, b) }
func difference(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func product(a, b *big.Rat) *big.Rat    { return new(big.Rat).Mul(a, b) }
func quotient(a, b *big.Rat) *big.Rat   { return new(big.Rat).Quo(a, b) }
func floor(a *big.Rat) *big.Int         { return new(big.Int).Div(a.Num(), a.Denom()) }

// exact returns nil if the text is no number.
func exact[T ~string | ~[]byte](number T) *big.Rat {
	value, _ := new(big.Rat).SetString(string(number))
	return value
}

func powerOfTen(exponent int) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil))
}

// bound is one end of an interval. Its value is nil if there is no limit.
type bound struct {
	value *big.Rat
	open  bool
}

type interval struct{ low, high bound }

func closed(low, high *big.Rat) interval { return interval{bound{value: low}, bound{value: high}} }

func boundsOf(f *contract.Field) interval {
	return interval{bound{exact(f.Min), f.ExclusiveMin}, bound{exact(f.Max), f.ExclusiveMax}}
}

// tighter returns the stricter of two lower (+1) or upper (-1) bounds.
func (a bound) tighter(b bound, inward int) bound {
	if a.value == nil || b.value == nil {
		return cmp.Or(bound{a.value, a.open && a.value != nil}, b)
	}
	order := a.value.Cmp(b.value) * inward
	if order > 0 || order == 0 && a.open {
		return a
	}
	return b
}

func (a interval) and(b interval) interval {
	return interval{a.low.tighter(b.low, +1), a.high.tighter(b.high, -1)}
}

func (a interval) holds(value *big.Rat) bool {
	inside := func(b bound, inward int) bool {
		return b.value == nil || value.Cmp(b.value) == inward || !b.open && value.Cmp(b.value) == 0
	}
	return inside(a.low, +1) && inside(a.high, -1)
}

// scaled returns the interval of factor*x + offset for each x in a.
func (a interval) scaled(factor, offset *big.Rat) interval {
	for _, b := range []*bound{&a.low, &a.high} {
		if b.value != nil {
			b.value = sum(product(b.value, factor), offset)
		}
	}
	if factor.Sign() < 0 {
		a.low, a.high = a.high, a.low
	}
	return a
}

// multiples returns the least and the greatest k for which k*step lies in a. Either is nil if there is no limit.
func (a interval) multiples(step *big.Rat) (least, most *big.Int) {
	if a.low.value != nil {
		k := quotient(a.low.value, step)
		least = floor(k)
		if a.low.open || !k.IsInt() {
			least.Add(least, big.NewInt(1))
		}
	}
	if a.high.value != nil {
		k := quotient(a.high.value, step)
		most = floor(k)
		if a.high.open && k.IsInt() {
			most.Sub(most, big.NewInt(1))
		}
	}
	return least, most
}

// limitLength narrows f's lengths to the whole numbers in a.
func (a interval) limitLength(f *contract.Field) {
	least, most := a.and(closed(whole(0), whole(math.MaxInt32))).multiples(whole(1))
	if least.Cmp(most) <= 0 {
		f.MinLength, f.MaxLength = max(f.MinLength, int(least.Int64())), new(min(int(most.Int64()), *cmp.Or(f.MaxLength, new(math.MaxInt32))))
	}
}

// usualRanges holds the plausible numbers for the fields whose names match.
var usualRanges = []struct {
	names     *regexp.Regexp
	low, high int64
}{
	{regexp.MustCompile(`(^|_)(id|key|number|sequence|offset)$`), 1, 99_999},
	{regexp.MustCompile(`(^|_)(quantity|qty|count|attempts?|retries|version|rating|priority)(_|$)`), 1, 5},
	{regexp.MustCompile(`(^|_)(lat|latitude)$`), -90, 90},
	{regexp.MustCompile(`(^|_)(lon|lng|longitude)$`), -180, 180},
	{regexp.MustCompile(`(^|_)age$`), 18, 90},
	{regexp.MustCompile(`(^|_)year$`), 1990, 2026},
	{regexp.MustCompile(`(^|_)(percent|percentage|pct|discount|tax|fee|score)(_|$)`), 0, 50},
	{regexp.MustCompile(`(^|_)(cents|ms|bytes|size)$`), 100, 50_000},
	{regexp.MustCompile(``), 1, 500},
}

const secondsPerDay = 86_400

// numberRange returns the numbers that n may have, those that are plausible, and the usual and the least distance
// between two of them.
func (d *drawer) numberRange(n *node) (allowed, usual interval, step, finest *big.Rat) {
	f, now := n.rules, secondsOf(d.now)
	if n.kind != numeric {
		allowed, step = closed(whole(schema.MinSeconds+secondsPerDay), whole(schema.MaxSeconds-secondsPerDay)), whole(1)
		usual = closed(difference(now, big.NewRat(int64(d.window), int64(time.Second))), now)
		switch {
		case n.kind == day:
			return allowed, closed(difference(now, whole(365*secondsPerDay)), now), whole(secondsPerDay), whole(secondsPerDay)
		case f.TimeFormat == contract.TimeUnixS:
			return allowed, closed(difference(usual.low.value, step), now), step, step
		case d.window < 10*time.Second:
			step = big.NewRat(1, 1000)
		}
		return allowed, usual, step, big.NewRat(1, 1000)
	}
	allowed, step, finest = boundsOf(f), whole(1), whole(1)
	switch {
	case f.Types == contract.TypeInt32:
		allowed = allowed.and(closed(whole(math.MinInt32), whole(math.MaxInt32)))
	case f.Types == contract.TypeInt64:
		allowed = allowed.and(closed(whole(math.MinInt64), whole(math.MaxInt64)))
	case f.Types&wholeTypes == 0:
		scale := *cmp.Or(f.Scale, new(jsonschema.MaxNumber/2))
		step, finest = quotient(step, powerOfTen(min(scale, 2))), quotient(finest, powerOfTen(scale))
	}
	if n.step != nil {
		step = n.step
		if f.Types&wholeTypes != 0 {
			step = new(big.Rat).SetInt(step.Num())
		}
		finest = step
	}
	name := snakeCase(n.name)
	for _, r := range usualRanges {
		if r.names.MatchString(name) {
			usual = closed(whole(r.low), whole(r.high))
			break
		}
	}
	if d.varied && d.chance(0.2) {
		usual = closed(whole(-10), whole(10))
	}
	return allowed, usual, step, finest
}

// setNumber gives n a number or a time within wanted. It reports false, and changes nothing, if n's rules allow none.
func (d *drawer) setNumber(n *node, wanted interval) bool {
	if n.rules.Enum != nil {
		choices := slices.DeleteFunc(slices.Clone(n.rules.Enum), func(value json.RawMessage) bool { return exact(value) == nil || !wanted.holds(exact(value)) })
		if len(choices) > 0 {
			n.setJSON(pick(d, choices))
		}
		return len(choices) > 0
	}
	allowed, usual, step, finest := d.numberRange(n)
	allowed = allowed.and(wanted)
	for ; step.Cmp(finest) >= 0; step = quotient(step, whole(10)) {
		least, most := allowed.multiples(step)
		if least == nil || most == nil || least.Cmp(most) <= 0 {
			n.number = product(new(big.Rat).SetInt(d.plausible(least, most, usual, step)), step)
			return true
		}
	}
	return false
}

// plausible returns a whole number from least to most, either of which may be nil. It is that of a multiple of step
// in usual, or else as near to usual as it can be.
func (d *drawer) plausible(least, most *big.Int, usual interval, step *big.Rat) *big.Int {
	low, high := usual.multiples(step)
	width := new(big.Int).Sub(high, low)
	if width.Sign() <= 0 {
		width, high = big.NewInt(5), new(big.Int).Add(low, big.NewInt(5))
	}
	switch {
	case least != nil && least.Cmp(high) > 0:
		low, high = least, new(big.Int).Add(least, width)
	case most != nil && most.Cmp(low) < 0:
		low, high = new(big.Int).Sub(most, width), most
	}
	if least != nil && least.Cmp(low) > 0 {
		low = least
	}
	if most != nil && most.Cmp(high) < 0 {
		high = most
	}
	choices := new(big.Rat).SetInt(new(big.Int).Sub(high, low))
	offset := floor(product(sum(choices, whole(1)), big.NewRat(d.rand.Int64N(1<<53), 1<<53)))
	return offset.Add(offset, low)
}
