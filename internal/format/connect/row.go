package connect

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"time"

	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/schema"
)

// Expected is what a contract expects of a value, as far as that decides how the value is read. Nil expects nothing.
type Expected struct {
	// Date says that an integer is a count of days, if no schema says what it is.
	Date bool
	// Decimal says that an object of scale and value is a decimal, if no schema says what it is. With a Scale, so is base64.
	Decimal bool
	Scale   *int
	// A timestamp is written without an offset if Local is true, and as a number if Unit, its ticks in one second, is not zero.
	Local bool
	Unit  int64

	// Fields are an object's. Elem is for an array's items, and for the values of an object's other keys.
	Fields map[string]*Expected
	Elem   *Expected
}

var (
	expectNothing = &Expected{}
	// untyped is the column of a value that no schema describes.
	untyped = &column{t: anyJSON()}
)

// convertRow returns the canonical JSON of a row whose syntax has been checked. It copies the row only if a value changes.
func (r *Reader) convertRow(row Span, columns *column, want *Expected, mayLackValues bool) []byte {
	if columns == nil && want == nil && !mayLackValues {
		return row.In(r.b)
	}
	r.row, r.at, r.copied = r.row[:0], row.Start, row.Start
	r.convert(columns, want, mayLackValues)
	if r.copied == row.Start {
		return row.In(r.b)
	}
	r.row = append(r.row, r.b[r.copied:row.End]...)
	return r.row
}

// convert moves past one value, and writes what replaces it, or any value inside it, to r.row.
func (r *Reader) convert(c *column, want *Expected, mayLackValues bool) {
	if c == nil {
		c = untyped
	}
	if want == nil {
		want = expectNothing
	}
	switch kind := r.peek(); {
	case kind == '{' && (c.t.Logical == schema.BigDecimal || r.guesses && want.Decimal):
		r.variableScaleDecimal()
	case kind == '{' && (c != untyped || want != expectNothing || mayLackValues):
		r.convertMembers(c, want, mayLackValues)
	case kind == '[' && (c.elem != nil || want.Elem != nil):
		for first := true; r.item(first); first = false {
			r.convert(c.elem, want.Elem, false)
		}
	case kind == '"':
		r.convertString(c.t, want)
	case kind == '-' || kind-'0' <= 9:
		r.convertNumber(c.t, want)
	default:
		r.skip(0)
	}
}

func (r *Reader) convertMembers(c *column, want *Expected, mayLackValues bool) {
	for first := true; r.member(first); first = false {
		if mayLackValues && r.replacePlaceholder() {
			continue
		}
		member, declared := c.fields[string(r.key)]
		if !declared {
			member = c.elem
		}
		wanted, declared := want.Fields[string(r.key)]
		if !declared {
			wanted = want.Elem
		}
		r.convert(member, wanted, false)
	}
}

// replace writes text in place of the value from start up to the scanner's position.
func (r *Reader) replace(start int, text []byte) {
	r.row = append(append(r.row, r.b[r.copied:start]...), text...)
	r.copied = r.at
	if len(r.row) > avro.MaxJSON(len(r.b)) {
		r.stop(&Error{TooLarge, "a larger row", "the record's row is too large once its decimals are written out; send fewer, or give them a smaller scale"})
	}
}

// A value that cannot be converted, such as PostgreSQL's infinite date, stays as it is written.
func (r *Reader) convertNumber(t *schema.Type, want *Expected) {
	value := r.skip(0)
	isDate := t.Logical == schema.Date || r.guesses && want.Date && (t == untyped.t || t.Kind == schema.Int32)
	isTimestamp := t.Logical == schema.Timestamp && t.Unit != 0 && t.Unit != want.Unit
	if !isDate && !isTimestamp {
		return
	}
	n, ok := jsonscan.ParseDecimal(value.In(r.b)).Int64()
	var room [48]byte
	var text []byte
	switch {
	case !ok:
	case isDate:
		text, ok = schema.AppendDate(room[:0], n)
	default:
		seconds, nanos := avro.SplitTimestamp(n, t.Unit)
		text, ok = want.appendTimestamp(room[:0], seconds, nanos)
	}
	if ok {
		r.replace(value.Start, text)
	}
}

func (e *Expected) appendTimestamp(dst []byte, seconds, nanos int64) ([]byte, bool) {
	if e.Unit == 0 {
		return schema.AppendTimestamp(dst, seconds, nanos, e.Local)
	}
	ticks := seconds * e.Unit
	if !schema.TimestampInRange(seconds, nanos) || ticks/e.Unit != seconds || ticks+e.Unit < ticks {
		return dst, false
	}
	return strconv.AppendInt(dst, ticks+nanos/(1e9/e.Unit), 10), true
}

func (r *Reader) convertString(t *schema.Type, want *Expected) {
	start := r.at
	content := r.text()
	var room [48]byte
	var text []byte
	var ok bool
	switch {
	case t.Logical == schema.Decimal:
		text, ok = appendDecimal(room[:0], content, t.Scale)
	case t == untyped.t && r.guesses && want.Scale != nil:
		// Under decimal.handling.mode=string a number has a point unless its scale is zero, and base64 never has one.
		if *want.Scale > 0 || !isDigits(content) {
			text, ok = appendDecimal(room[:0], content, *want.Scale)
		}
	case t.Logical == schema.Date && t.Kind == schema.String:
		day, zoned := bytes.CutSuffix(content, []byte("Z"))
		ok = zoned && jsonscan.IsDate(day)
		if ok {
			text = schema.AppendString(room[:0], day)
		}
	case t.Logical == schema.Timestamp && (want.Local || want.Unit != 0):
		var parsed jsonscan.Timestamp
		if parsed.Parse(content) {
			instant := parsed.Time(time.UTC)
			text, ok = want.appendTimestamp(room[:0], instant.Unix(), int64(instant.Nanosecond()))
		}
	}
	if ok {
		r.replace(start, text)
	}
}

func isDigits(text []byte) bool { return jsonscan.Digits(text, 0) == len(text) }

var strictBase64 = base64.StdEncoding.Strict()

// appendDecimal appends the number whose unscaled value is in base64, as Connect writes it.
func appendDecimal(dst, encoded []byte, scale int) ([]byte, bool) {
	if len(encoded) > strictBase64.EncodedLen(schema.MaxDecimalBytes) || bytes.ContainsAny(encoded, "\r\n") {
		return dst, false
	}
	var room [48]byte
	unscaled, err := strictBase64.AppendDecode(room[:0], encoded)
	if err != nil {
		return dst, false
	}
	return schema.AppendDecimal(dst, unscaled, scale)
}

// variableScaleDecimal converts the object at hand if it has just a scale and a value.
func (r *Reader) variableScaleDecimal() {
	start, keys := r.at, 0
	var scale, value Span
	for first := true; r.member(first); first = false {
		keys++
		switch string(r.key) {
		case "scale":
			scale = r.skip(0)
		case "value":
			value = r.skip(0)
		default:
			r.skip(0)
		}
	}
	if keys != 2 || !jsonscan.IsNumber(scale.In(r.b)) || kindAt(r.b, value) != '"' {
		return
	}
	places, ok := jsonscan.ParseDecimal(scale.In(r.b)).Int64()
	if !ok || places != int64(int32(places)) {
		return
	}
	end := r.at
	r.at = value.Start
	var room [48]byte
	text, ok := appendDecimal(room[:0], r.text(), int(places))
	r.at = end
	if ok {
		r.replace(start, text)
	}
}

// Placeholder is what Debezium writes by default for a value that the database did not send.
const Placeholder = "__debezium_unavailable_value"

// maxUnavailable is the most columns of one row that may hold a placeholder. No PostgreSQL table has more.
const maxUnavailable = 1600

// placeholders holds the JSON of Placeholder in each type of column. The first is that of text.
var placeholders = func() (forms [][]byte) {
	text, encoded := strconv.Quote(Placeholder), string(schema.AppendBytes(nil, []byte(Placeholder)))
	pair := "{" + text + ":" + text + "}"
	var integers []byte
	for _, c := range []byte(Placeholder) {
		integers = strconv.AppendInt(append(integers, ','), int64(c), 10)
	}
	for _, form := range []string{
		text, encoded, "[" + text + "]", "[" + encoded + "]", "[" + string(integers[1:]) + "]", pair, strconv.Quote(pair),
		`["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`, // An array of UUIDs holds the version 3 UUID of the text.
	} {
		forms = append(forms, []byte(form))
	}
	return forms
}()

// replacePlaceholder moves past the value of the member at hand if that is a placeholder, and notes its column.
func (r *Reader) replacePlaceholder() bool {
	kind := r.peek()
	start, names := r.at, r.change.Unavailable
	// Most values are ruled out by their first two bytes.
	second := jsonscan.At(r.b, start+1)
	if kind != '[' && kind != '{' && (kind != '"' || second != '_' && second != 'X' && second != '{') {
		return false
	}
	form := slices.IndexFunc(placeholders, func(form []byte) bool { return bytes.HasPrefix(r.b[start:], form) })
	if form < 0 || len(names) == maxUnavailable {
		return false
	}
	// The last record nearly always lacked the same columns, so their names are reused.
	names = slices.Grow(names, 1)[:len(names)+1]
	last := &names[len(names)-1]
	if *last != string(r.key) {
		*last = string(r.key)
	}
	r.change.Unavailable = names
	r.at += len(placeholders[form])
	r.replace(start, placeholders[0])
	return true
}
