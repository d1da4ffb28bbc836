package validate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"contractgateway/internal/format/jsonscan"
)

// enum is a set of allowed values, kept by kind.
type enum struct {
	strings nameTable
	// numbers is sorted.
	numbers []jsonscan.Decimal
	// others holds the booleans, objects and arrays.
	others []*literal
	// expected describes the allowed values, for Violation.Expected.
	expected string
}

// literal is one parsed value of an enum.
type literal struct {
	kind kinds
	// text is a string's content, or the spelling of true, false or null.
	text    string
	number  jsonscan.Decimal
	items   []*literal
	members map[string]*literal
}

func compileEnum(values []json.RawMessage) (*enum, error) {
	if values == nil {
		return nil, nil
	}
	e := &enum{strings: newNameTable(len(values)), expected: listValues(values)}
	for _, text := range values {
		l := &literal{}
		if err := l.UnmarshalJSON(text); err != nil {
			return nil, err
		}
		switch l.kind {
		case kindString:
			e.strings.add(l.text, 0)
		case kindNumber:
			e.numbers = append(e.numbers, l.number)
		default:
			e.others = append(e.others, l)
		}
	}
	slices.SortFunc(e.numbers, jsonscan.Decimal.Compare)
	return e, nil
}

func listValues(values []json.RawMessage) string {
	const room = 200
	if len(values) == 0 {
		return "no value"
	}
	var listed []string
	size := 0
	for _, value := range values {
		var compact bytes.Buffer
		size += len(value) + len(", ")
		if size > room || json.Compact(&compact, value) != nil {
			return fmt.Sprintf("one of the enum's %d values", len(values))
		}
		listed = append(listed, compact.String())
	}
	return "one of " + strings.Join(listed, ", ")
}

// UnmarshalJSON parses an enum value, or a part of one. For a null inside an array or
// an object, encoding/json stores a nil *literal and does not call this method.
func (l *literal) UnmarshalJSON(text []byte) (err error) {
	if !json.Valid(text) {
		return fmt.Errorf("%q is not JSON; quote it if it is a string", text)
	}
	text = bytes.TrimSpace(text)
	switch text[0] {
	case '"':
		l.kind, err = kindString, json.Unmarshal(text, &l.text)
	case '[':
		l.kind, err = kindArray, json.Unmarshal(text, &l.items)
	case '{':
		l.kind, err = kindObject, json.Unmarshal(text, &l.members)
	case 't', 'f', 'n':
		l.kind, l.text = kindBoolean, string(text)
	default:
		l.kind = kindNumber
		l.number, err = contractNumber(json.Number(text))
	}
	return err
}

func (e *enum) hasNumber(d jsonscan.Decimal) bool {
	_, found := slices.BinarySearchFunc(e.numbers, d, jsonscan.Decimal.Compare)
	return found
}

// inEnum reports whether e contains the boolean, object or array at b[i], which must be valid JSON.
func (r *Result) inEnum(e *enum, b []byte, i int) bool {
	for _, l := range e.others {
		if _, equal := r.equals(l, b, i); equal {
			return true
		}
	}
	return false
}

// equals compares l with the valid JSON value at b[i]. If they are equal, it also
// returns the offset after that value.
func (r *Result) equals(l *literal, b []byte, i int) (end int, equal bool) {
	switch {
	case l == nil:
		return i + len("null"), b[i] == 'n'
	case l.kind == kindString && b[i] == '"':
		end, escaped, _ := jsonscan.String(b, i)
		return end, string(r.content(b[i+1:end-1], escaped)) == l.text
	case l.kind == kindNumber:
		end, _, fault := jsonscan.Number(b, i)
		return end, fault == jsonscan.OK && jsonscan.ParseDecimal(b[i:end]).Compare(l.number) == 0
	case l.kind == kindArray && b[i] == '[':
		return r.equalsArray(l, b, i)
	case l.kind == kindObject && b[i] == '{':
		return r.equalsObject(l, b, i)
	default:
		return i + len(l.text), l.kind == kindBoolean && jsonscan.Has(b, i, l.text)
	}
}

// nextElement skips the bracket, brace or comma at b[i], and returns the offset of
// the next element or member. After the last one, it returns the container's end.
func nextElement(b []byte, i int) (next int, more bool) {
	i = jsonscan.Space(b, i)
	if b[i] != ']' && b[i] != '}' {
		i = jsonscan.Space(b, i+1)
	}
	if b[i] == ']' || b[i] == '}' {
		return i + 1, false
	}
	return i, true
}

func (r *Result) equalsArray(l *literal, b []byte, i int) (end int, equal bool) {
	var more bool
	for _, item := range l.items {
		i, more = nextElement(b, i)
		if !more {
			return i, false
		}
		i, equal = r.equals(item, b, i)
		if !equal {
			return i, false
		}
	}
	i, more = nextElement(b, i)
	return i, !more
}

// equalsObject does not look for duplicate keys, because the walk reports them separately.
func (r *Result) equalsObject(l *literal, b []byte, i int) (end int, equal bool) {
	var more bool
	for range len(l.members) {
		i, more = nextElement(b, i)
		if !more {
			return i, false
		}
		keyEnd, escaped, _ := jsonscan.String(b, i)
		member, found := l.members[string(r.content(b[i+1:keyEnd-1], escaped))]
		if !found {
			return i, false
		}
		i, equal = r.equals(member, b, jsonscan.Space(b, jsonscan.Space(b, keyEnd)+1))
		if !equal {
			return i, false
		}
	}
	i, more = nextElement(b, i)
	return i, !more
}
