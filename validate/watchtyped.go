package validate

import (
	"encoding/base64"

	recordrule "contractgateway/internal/format/rule"
	"contractgateway/internal/format/schema"
)

// newWatchedCheck is newScalarCheck for a node with a watch. No value is known to pass. A value is written as JSON for
// the watch, unless the check has an after, which means that the rules can take the value as it is.
func newWatchedCheck(n *node, t *schema.Type) scalarCheck {
	plain := newScalarCheck(n.watch.plain, t)
	c := scalarCheck{node: n, writer: t, shape: plain.shape, lowest: 1, highest: 0, bits: plain.bits, passes: make([]bool, len(t.Symbols))}
	if n.watch.nulls == nil && takesNatively(n.watch.place.Kind, t) {
		plain.shape = 0
		c.after, c.place = &plain, n.watch.place
	}
	return c
}

// takesNatively reports whether rules that expect a kind of value can take a value of t without its JSON.
func takesNatively(kind recordrule.Kind, t *schema.Type) bool {
	switch {
	case t.Logical == schema.Timestamp, t.Logical == schema.Date:
		return kind == recordrule.Timestamp
	case t.Logical == schema.Decimal, t.Logical == schema.BigDecimal:
		return kind == recordrule.Number
	case t.Logical != schema.Plain:
		return false
	case t.Kind == schema.Enum:
		return kind == recordrule.String
	}
	return kind == recordrule.Number && t.Kind != schema.Float && t.Kind != schema.String
}

// watchBytes reports whether the usual checks apply to the bytes.
func (r *Result) watchBytes(n *node, value []byte) bool {
	w := n.watch
	if w.nulls != nil || w.place.Kind != recordrule.Bytes {
		r.text = base64.StdEncoding.AppendEncode(r.text[:0], value)
	}
	switch {
	case w.isNullText(r.text):
		r.nullValue(n)
		return false
	case w.place == nil:
	case w.place.Kind == recordrule.Bytes:
		r.captured.SetBytes(w.place, value)
	default:
		r.captured.SetString(w.place, r.text)
	}
	return true
}

// captureDecimal reports whether the rules could take a decimal, whose unscaled value is in two's complement.
func (r *Result) captureDecimal(place *recordrule.Place, unscaled []byte, scale int) bool {
	if len(unscaled) > 8 {
		return false
	}
	units := int64(int8(unscaled[0]))
	for _, c := range unscaled[1:] {
		units = units<<8 | int64(c)
	}
	return r.captured.SetDecimal(place, units, scale)
}
