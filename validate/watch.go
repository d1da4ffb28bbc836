package validate

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
	recordrule "contractgateway/internal/format/rule"
)

// watch is the extra work for a field that has null values, or that a record rule reads. No value of such a field is
// taken as valid unseen, so each reaches a check, which hands it to the watch. Other fields stay on the fast path.
type watch struct {
	// nulls is nil if the field has no null values, and place is nil if no rule reads it.
	nulls *enum
	place *recordrule.Place
	// plain is the node without its watch, for the usual checks of a scalar.
	plain *node
}

// addWatch gives n a watch if it needs one. The rest of n must be complete.
func (n *node) addWatch(place *recordrule.Place) error {
	if n.field.NullValues == nil && !place.IsRead() {
		return nil
	}
	nulls, err := compileEnum(n.field.NullValues)
	if err != nil {
		return fmt.Errorf("%s: null_values: %w", subject(n.path), err)
	}
	plain := *n
	n.watch = &watch{nulls: nulls, plain: &plain}
	n.unchecked, n.uncheckedDigits, n.onlyEnum = n.unchecked&^(kindString|kindNumber), 0, false
	if place.IsRead() {
		n.watch.place, n.tracksElements = place, true
		n.unchecked &^= kindBoolean | kindObject
	}
	return nil
}

// isNullText reports whether a string is one of the null values. The string of a decimal also stands for its number.
func (w *watch) isNullText(text []byte) bool {
	if w.nulls == nil {
		return false
	}
	return w.nulls.strings.find(text) >= 0 ||
		w.plain.types&(contract.TypeDecimal|contract.TypeString) == contract.TypeDecimal && jsonscan.IsNumber(text) && w.isNullNumber(text)
}

func (w *watch) isNullNumber(text []byte) bool {
	return w.nulls != nil && len(w.nulls.numbers) > 0 && w.nulls.hasNumber(jsonscan.ParseDecimal(text))
}

// nullValue handles a value that counts as missing.
func (r *Result) nullValue(n *node) {
	r.counts[n.presentCounter]--
	r.shape += n.pathHash * shapeNull
	if !n.field.MayBeNull() && !r.full() {
		r.report(CodeRequired, n, n.expectedType(), "null", "is required, but is one of its null_values")
	}
}

func (r *Result) watchString(n *node, text []byte) {
	w := n.watch
	if w.nulls != nil && w.isNullText(text) {
		r.nullValue(n)
		return
	}
	switch {
	case w.place == nil:
	case w.place.Kind == recordrule.String:
		r.captured.SetString(w.place, text)
	default:
		r.captureString(w, text)
	}
	if w.plain.unchecked&kindString == 0 {
		r.checkString(w.plain, text)
	}
}

func (r *Result) watchNumber(n *node, text []byte) {
	w := n.watch
	if w.nulls != nil && w.isNullNumber(text) {
		r.nullValue(n)
		return
	}
	switch {
	case w.place == nil:
	case w.place.Kind == recordrule.Number:
		r.captured.SetNumber(w.place, text)
	default:
		r.captureNumber(w, text)
	}
	if w.plain.unchecked&kindNumber == 0 && (len(text) > w.plain.uncheckedDigits || jsonscan.Digits(text, 0) < len(text)) {
		r.checkNumber(w.plain, text)
	}
}

func (r *Result) watchBoolean(n *node, b []byte, i int) {
	w := n.watch
	if w.place != nil {
		r.captured.SetBool(w.place, b[i] == 't')
	}
	if w.plain.unchecked&kindBoolean == 0 {
		r.checkBoolean(w.plain, b, i)
	}
}

// watchContainer notes the start of an object or an array.
func (r *Result) watchContainer(w *watch, kind kinds) {
	switch {
	case w.place == nil:
	case kind == kindArray:
		r.captured.OpenList(w.place)
	default:
		r.captured.OpenObject(w.place)
	}
}

// captureString gives the rules a string, or the number, time or bytes that it stands for. The string may be invalid.
func (r *Result) captureString(w *watch, text []byte) {
	switch w.place.Kind {
	case recordrule.Number:
		if jsonscan.IsNumber(text) {
			r.captured.SetNumber(w.place, text)
		}
	case recordrule.Timestamp:
		var t jsonscan.Timestamp
		var midnight [len("2006-01-02T00:00:00Z")]byte
		if len(text) == len(time.DateOnly) {
			text = append(append(midnight[:0], text...), "T00:00:00Z"...)
		}
		if t.ParseISO8601(text) {
			r.captured.SetTime(w.place, t.Time(w.plain.location))
		}
	case recordrule.Bytes:
		encoding := base64.StdEncoding
		if len(text)%4 != 0 {
			encoding = base64.RawStdEncoding
		}
		r.decoded, _ = encoding.AppendDecode(r.decoded[:0], text)
		r.captured.SetBytes(w.place, r.decoded)
	default:
		r.captured.SetString(w.place, text)
	}
}

// captureNumber gives the rules a number, or the Unix time that it stands for.
func (r *Result) captureNumber(w *watch, text []byte) {
	if w.place.Kind != recordrule.Timestamp {
		r.captured.SetNumber(w.place, text)
		return
	}
	seconds, nanos, _ := jsonscan.ParseDecimal(text).Split(w.plain.unixShift)
	r.captured.SetTime(w.place, time.Unix(seconds, nanos))
}

// isNullValueAt reports whether a scalar that encoding/json decoded is a null value of the field below n that the
// tokens of a JSON pointer lead to.
func (n *node) isNullValueAt(tokens []string, scalar any) bool {
	for _, token := range tokens {
		switch index := n.names.find([]byte(token)); {
		case index >= 0:
			n = &n.fields[index]
		case n.items != nil && jsonscan.IsNumber([]byte(token)):
			n = n.items
		case n.values != nil:
			n = n.values
		default:
			return false
		}
	}
	switch scalar := scalar.(type) {
	case string:
		return n.watch != nil && n.watch.isNullText([]byte(scalar))
	case json.Number:
		return n.watch != nil && n.watch.isNullNumber([]byte(scalar))
	}
	return false
}
