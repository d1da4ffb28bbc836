package validate

import (
	"encoding/base64"
	"math"
	"strconv"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/schema"
)

// The typed methods of Result apply a scalarCheck to a decoded value. Each adds to the shape and sets the time
// field. A value that is not known to pass is written as canonical JSON into r.text, and judged by the rules for JSON.
// The caller must already have refused what is malformed, such as invalid UTF-8 or a date that is out of range.

func (r *Result) typedNull(n *node) {
	r.counts[n.presentCounter]--
	r.shape += n.pathHash * shapeNull
	if n.unchecked&kindNull == 0 {
		r.null(n)
	}
}

func (r *Result) typedBool(c *scalarCheck, value bool) {
	r.shape += c.shape
	if !c.free {
		r.text = strconv.AppendBool(r.text[:0], value)
		r.checkBoolean(c.node, r.text, 0)
	}
}

func (r *Result) typedInt(c *scalarCheck, value int64) {
	r.shape += c.shape
	if value < c.lowest || value > c.highest {
		r.checkInt(c, value)
	}
}

func (r *Result) checkInt(c *scalarCheck, value int64) {
	if c.after != nil {
		r.captured.SetInt(c.place, value)
		r.typedInt(c.after, value)
		return
	}
	r.text = strconv.AppendInt(r.text[:0], value, 10)
	r.checkNumber(c.node, r.text)
}

func (r *Result) typedUint(c *scalarCheck, value uint64) {
	if value <= math.MaxInt64 {
		r.typedInt(c, int64(value))
		return
	}
	r.shape += c.shape
	if !c.free {
		r.text = strconv.AppendUint(r.text[:0], value, 10)
		r.checkNumber(c.node, r.text)
	}
}

// typedFloat takes a float or a double.
func (r *Result) typedFloat(c *scalarCheck, value float64) {
	r.shape += c.shape
	if c.free || value > c.above && value < c.below {
		return
	}
	if c.after != nil && r.captured.SetFloat(c.place, value) {
		r.typedFloat(c.after, value)
		return
	}
	n := c.node
	r.text = schema.AppendFloat(r.text[:0], value, c.bits)
	switch {
	case r.text[0] != '"':
		r.checkNumber(n, r.text)
	case n.field.Types&contract.TypeAny != 0:
		r.checkString(n, unquoted(r.text))
	default:
		r.wrongType(n, "NaN or infinity")
	}
}

func unquoted(text []byte) []byte { return text[1 : len(text)-1] }

func (r *Result) typedText(c *scalarCheck, text []byte) {
	r.shape += c.shape
	if !c.free {
		r.checkString(c.node, text)
	}
}

func (r *Result) typedBytes(c *scalarCheck, value []byte) {
	r.shape += c.shape
	if c.free {
		return
	}
	n := c.node
	if n.watch != nil && !r.watchBytes(n, value) {
		return
	}
	if n.field.Types&(contract.TypeBytes|contract.TypeAny) == 0 {
		r.wrongType(n, "bytes")
		return
	}
	if n.enum != nil || n.pattern != nil {
		r.text = base64.StdEncoding.AppendEncode(r.text[:0], value)
	}
	if n.enum != nil && n.enum.strings.find(r.text) < 0 {
		r.notInEnum(n, "bytes")
	}
	r.checkLength(n, len(value), "bytes", "byte")
	if n.pattern != nil {
		r.checkPattern(n, r.text)
	}
}

// typedSymbol takes a position in the enum's Symbols. The unlisted number of an open enum goes to typedUnlisted.
func (r *Result) typedSymbol(c *scalarCheck, position int) {
	r.shape += c.shape
	if c.free || c.passes[position] {
		return
	}
	r.text = append(r.text[:0], c.writer.Symbols[position].Name...)
	if c.after == nil {
		r.checkString(c.node, r.text)
		return
	}
	r.captured.SetString(c.place, r.text)
	r.typedSymbol(c.after, position)
}

func (r *Result) typedUnlisted(c *scalarCheck, number int32) {
	r.text = strconv.AppendInt(r.text[:0], int64(number), 10)
	r.typedText(c, r.text)
}

// typedInstant takes a timestamp or a local timestamp, for which schema.TimestampInRange holds.
func (r *Result) typedInstant(c *scalarCheck, seconds, nanos int64) {
	r.shape += c.shape
	n, local := c.node, c.writer.Logical == schema.LocalTimestamp
	switch {
	case c.free:
	case c.onlyTime:
		r.when.form, r.when.unix = unixTime, time.Unix(seconds, nanos)
	case c.after != nil:
		r.captured.SetTime(c.place, time.Unix(seconds, nanos))
		r.typedInstant(c.after, seconds, nanos)
	case !local && n.types&contract.TypeTimestamp != 0 && n.isUnix():
		r.text = appendUnixTime(r.text[:0], seconds, nanos, n.unixShift)
		r.checkNumber(n, r.text)
	default:
		r.text, _ = schema.AppendTimestamp(r.text[:0], seconds, nanos, local)
		r.checkString(n, unquoted(r.text))
	}
}

// appendUnixTime appends a time as a JSON number, in the unit that shift turns into seconds.
func appendUnixTime(dst []byte, seconds, nanos int64, shift int) []byte {
	if seconds < 0 {
		dst, seconds = append(dst, '-'), -seconds
		if nanos > 0 {
			seconds, nanos = seconds-1, 1e9-nanos
		}
	}
	dst = strconv.AppendInt(dst, seconds, 10)
	point := len(dst)
	dst = strconv.AppendInt(dst, 1e9+nanos, 10) // The leading 1 keeps the zeros, and gives way to the point.
	dst[point] = '.'
	return strconv.AppendInt(append(dst, 'e'), int64(-shift), 10)
}

// typedDate takes days since 1970, for which schema.DateInRange holds.
func (r *Result) typedDate(c *scalarCheck, days int64) {
	r.shape += c.shape
	switch {
	case c.free:
	case c.after != nil:
		r.captured.SetTime(c.place, time.Unix(days*24*60*60, 0))
		r.typedDate(c.after, days)
	default:
		r.text, _ = schema.AppendDate(r.text[:0], days)
		r.checkString(c.node, unquoted(r.text))
	}
}

// typedUUID takes 16 bytes. A UUID that is written as a string goes to typedText.
func (r *Result) typedUUID(c *scalarCheck, value []byte) {
	r.shape += c.shape
	if !c.free {
		r.text = avro.AppendUUID(r.text[:0], value)
		r.checkString(c.node, r.text)
	}
}

// typedDecimal takes a decimal for which schema.DecimalInRange holds.
func (r *Result) typedDecimal(c *scalarCheck, unscaled []byte, scale int) {
	r.shape += c.shape
	switch {
	case c.free:
	case c.after != nil && r.captureDecimal(c.place, unscaled, scale):
		r.typedDecimal(c.after, unscaled, scale)
	default:
		r.text, _ = schema.AppendDecimal(r.text[:0], unscaled, scale)
		r.checkNumber(c.node, r.text)
	}
}

// startBinary prepares r for the walk of an Avro or Protobuf payload of some size.
func (r *Result) startBinary(v *Validator, size int) {
	r.reset(v, size)
	r.own, r.enclosing = writerSchema, v.root
}

// undeclaredField handles a key that the object n does not declare, whose value has the JSON type found. The
// caller then reads the value at n.values, after startElement, or else at anyValue, with r.enclosing set.
func (r *Result) undeclaredField(n *node, name []byte, found string) {
	if n.undeclared == acceptKeys {
		return
	}
	r.Unknown++
	switch {
	case r.full():
	case n.undeclared == forbidKeys:
		r.report(CodeUnknownField, undeclaredNode(n, name), "absent", found, notDeclared(string(name)))
	case n.undeclared == stripKeys:
		r.mayStrip(n, name, nil)
	}
}

// jsonType names the JSON type of a value of t, which is not a union.
func jsonType(t *schema.Type) string {
	switch t.Logical {
	case schema.Decimal, schema.BigDecimal:
		return "number"
	case schema.UUID, schema.Date, schema.Timestamp, schema.LocalTimestamp:
		return "string"
	case schema.Wrapper:
		return jsonType(t.Fields[0].Type)
	}
	switch t.Kind {
	case schema.Null:
		return "null"
	case schema.Boolean:
		return "boolean"
	case schema.String, schema.Bytes, schema.Fixed, schema.Enum:
		return "string"
	case schema.Record, schema.Map:
		return "object"
	case schema.Array:
		return "array"
	}
	return "number"
}

// malformedBinary replaces the violations so far with one that says where and why the
// record cannot be decoded. n may be anyValue if r.enclosing is set. It returns stopped.
func (r *Result) malformedBinary(n *node, format schema.Format, at int, cause string) int {
	r.stop()
	n = r.declared(n)
	location, name := r.location(n), "Avro"
	if format == schema.Protobuf {
		name = "Protobuf"
	}
	message := "the record does not fit its " + name + " schema at byte " + strconv.Itoa(at)
	if n.path != "" {
		message += ", in " + location
	}
	r.Violations = append(r.Violations, Violation{
		Code: CodeMalformed, Field: n.path, Location: ifIndexed(location, n.path),
		Expected: name, Found: "malformed " + name, Message: message + ": " + cause,
	})
	return stopped
}

// tooDeepBinary is malformedBinary for a record that passes schema.MaxDepth.
func (r *Result) tooDeepBinary(n *node, at int) int { return r.deeperThan(schema.MaxDepth, n, at) }
