package validate

import (
	"math"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
)

func (r *Result) checkBoolean(n *node, b []byte, i int) {
	switch {
	case n.watch != nil:
		r.watchBoolean(n, b, i)
	case n.allowed&kindBoolean == 0:
		r.wrongType(n, "boolean")
	case !r.inEnum(n.enum, b, i):
		r.notInEnum(n, "boolean")
	}
}

func (r *Result) checkString(n *node, text []byte) {
	if n.onlyEnum && n.enum.strings.find(text) >= 0 {
		return
	}
	if n.watch != nil {
		r.watchString(n, text)
		return
	}
	if (n.types&contract.TypeString == 0 || n.isTime) && !r.checkStringType(n, text) {
		return
	}
	if n.enum != nil && n.enum.strings.find(text) < 0 {
		r.notInEnum(n, "string")
	}
	if n.boundsLength() {
		if length := jsonscan.Characters(text); length < n.minLength || length > n.maxLength {
			r.wrongLength(n, length, "string", "character")
		}
	}
	if n.pattern != nil {
		r.checkPattern(n, text)
	}
	if n.inStringFormat != nil && !n.inStringFormat(text) {
		r.wrongStringFormat(n)
	}
}

// checkPattern matches text against n's pattern. Only the first match that exceeds the record's budget is reported.
func (r *Result) checkPattern(n *node, text []byte) {
	if r.patternSteps.Exceeded() && n.pattern.Backtracks() {
		return
	}
	matched := n.pattern.Match(text, &r.patternSteps)
	if r.patternSteps.Exceeded() && n.pattern.Backtracks() {
		r.report(CodeLimit, n, "a string that its pattern can check within the step limit", "string",
			"takes too many steps to match against its pattern; shorten the string, or write the pattern in RE2")
	} else if !matched {
		r.noMatch(n)
	}
}

// checkStringType reports whether the rules for strings are still to be applied to text. They are not if text has none
// of n's types, which adds a violation, or if it is a decimal or bytes, which have their own rules.
func (r *Result) checkStringType(n *node, text []byte) bool {
	if n.types&contract.TypeTimestamp != 0 && !n.isUnix() {
		var t jsonscan.Timestamp
		if n.format == contract.TimeISO8601 {
			if t.ParseISO8601(text) {
				r.noteTime(n, &t)
				return true
			}
		} else if t.Parse(text) {
			return r.checkTimestamp(n, &t)
		}
	}
	if n.types&contract.TypeString != 0 ||
		n.types&contract.TypeUUID != 0 && jsonscan.IsUUID(text) ||
		n.types&contract.TypeDate != 0 && jsonscan.IsDate(text) {
		return true
	}
	r.checkEncoded(n, text)
	return false
}

func (r *Result) checkTimestamp(n *node, t *jsonscan.Timestamp) bool {
	offset, zoned := t.Offset()
	inFormat := zoned == (n.format == contract.TimeRFC3339)
	if inFormat {
		r.noteTime(n, t)
	}
	switch {
	case n.types&contract.TypeString != 0:
	case !inFormat:
		r.wrongTimeFormat(n, zoned)
		return false
	case zoned && n.fixedOffset && offset != n.offset:
		r.wrongZone(n)
	}
	return true
}

// noteTime keeps t if it gives the record's age.
func (r *Result) noteTime(n *node, t *jsonscan.Timestamp) {
	if n.isTime {
		r.when.form, r.when.written = writtenTime, *t
	}
}

func (r *Result) checkNumber(n *node, text []byte) {
	if n.watch != nil {
		r.watchNumber(n, text)
		return
	}
	d := jsonscan.ParseDecimal(text)
	if !r.isUnixTime(n, d) && !isNumberOf(n.types, d) {
		r.wrongNumberType(n, d)
		return
	}
	if n.enum != nil && !n.enum.hasNumber(d) {
		r.notInEnum(n, numberType(d))
	}
	if n.types&contract.TypeDecimal != 0 && n.field.Scale != nil && d.Scale() > int64(*n.field.Scale) {
		r.wrongScale(n)
	}
	if n.min != nil {
		if order := d.Compare(*n.min); order < 0 || order == 0 && n.field.ExclusiveMin {
			r.outOfBounds(n, d, n.field.Min, n.field.ExclusiveMin, "at least", "more than")
		}
	}
	if n.max != nil {
		if order := d.Compare(*n.max); order > 0 || order == 0 && n.field.ExclusiveMax {
			r.outOfBounds(n, d, n.field.Max, n.field.ExclusiveMax, "at most", "less than")
		}
	}
}

func isNumberOf(types contract.Types, d jsonscan.Decimal) bool {
	if types&(contract.TypeNumber|contract.TypeDecimal) != 0 || types&contract.TypeInteger != 0 && d.IsInteger() {
		return true
	}
	whole, ok := d.Int64()
	return ok && (types&contract.TypeInt64 != 0 ||
		types&contract.TypeInt32 != 0 && math.MinInt32 <= whole && whole <= math.MaxInt32)
}

// A Unix timestamp must fall in the years 0000 to 9999, as in RFC 3339. This limit
// also catches most timestamps in the wrong unit, such as milliseconds for seconds.
const firstSecond, lastSecond = -62_167_219_200, 253_402_300_799

// isUnixTime reports whether n accepts Unix timestamps and d is a valid one.
func (r *Result) isUnixTime(n *node, d jsonscan.Decimal) bool {
	if n.types&contract.TypeTimestamp == 0 || !n.isUnix() {
		return false
	}
	seconds, nanos, ok := d.Split(n.unixShift)
	if !ok || seconds < firstSecond || seconds > lastSecond {
		return false
	}
	if n.isTime {
		r.when.form, r.when.unix = unixTime, time.Unix(seconds, nanos)
	}
	return true
}
