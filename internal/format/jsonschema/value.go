package jsonschema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"contractgateway/internal/base/text"
	"contractgateway/internal/format/pattern"
)

// Value is one JSON value of a schema. Unlike a decoded map, it keeps the order of keys, the digits of numbers,
// and its position in its file. Most methods accept a nil receiver, which stands for an absent keyword.
type Value struct {
	// Scalar is a bool, json.Number or string. It is nil for other kinds.
	Scalar any
	Kind   Kind
	// Keys are an object's keys, and Elems its values or an array's elements.
	Keys  []string
	Elems []*Value
	// Target is the schema that this schema's $ref names.
	Target *Value

	index         map[string]*Value
	file, pointer string
	isSchema      bool
	// keyPattern is the compiled key of a schema under patternProperties.
	keyPattern *pattern.Pattern
	// ignored is true for the value of a keyword that has no effect. Get and Members skip it, but JSON keeps it.
	ignored bool
	// standIn and keyStandIn, if set, replace a string and its key in the library's copy of the schema.
	standIn, keyStandIn string
}

// Kind is a JSON type, by its name in JSON Schema.
type Kind string

// The JSON types.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
)

// kindOf is the type of a value that encoding/json decoded with UseNumber.
func kindOf(decoded any) Kind {
	switch decoded.(type) {
	case bool:
		return Boolean
	case json.Number:
		return Number
	case string:
		return String
	case []any:
		return Array
	case map[string]any:
		return Object
	}
	return Null
}

// Get returns the value under key, or nil.
func (v *Value) Get(key string) *Value {
	value := v.written(key)
	if value == nil || value.ignored {
		return nil
	}
	return value
}

// written is Get for a key that may be an ignored keyword.
func (v *Value) written(key string) *Value {
	if v == nil {
		return nil
	}
	return v.index[key]
}

// Format returns the name of the format that a schema's strings are checked against, or "" if there is none.
func (v *Value) Format() string {
	format := v.Get("format")
	if format == nil {
		return ""
	}
	return cmp.Or(format.standIn, format.Text())
}

// Is reports whether v is present and of the given kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// List returns an array's elements or an object's values.
func (v *Value) List() []*Value {
	if v == nil {
		return nil
	}
	return v.Elems
}

// Members yields an object's keys and values in the order written.
func (v *Value) Members(yield func(string, *Value) bool) {
	if !v.Is(Object) {
		return
	}
	for i, key := range v.Keys {
		if !v.Elems[i].ignored && !yield(key, v.Elems[i]) {
			return
		}
	}
}

// Text returns a string's characters, and a number or boolean as written.
func (v *Value) Text() string {
	if v == nil || v.Scalar == nil {
		return ""
	}
	return fmt.Sprint(v.Scalar)
}

// Count returns the value of a keyword such as minLength, which may be written as
// 2.0. It returns zero for an absent keyword.
func (v *Value) Count() int {
	count, _ := strconv.ParseFloat(v.Text(), 64)
	return int(count)
}

// JSON returns v as compact JSON text.
func (v *Value) JSON() json.RawMessage { return v.appendJSON(nil, false) }

// appendJSON writes v as it was written, or with its stand-ins.
func (v *Value) appendJSON(b []byte, standIns bool) []byte {
	if standIns && v.standIn != "" {
		return append(b, text.JSON(v.standIn)...)
	}
	brackets := "[]"
	switch v.Kind {
	case Object:
		brackets = "{}"
	case Array:
	default:
		return append(b, text.JSON(v.Scalar)...)
	}
	b = append(b, brackets[0])
	for i, elem := range v.Elems {
		if i > 0 {
			b = append(b, ',')
		}
		if v.Kind == Object {
			key := v.Keys[i]
			if standIns {
				key = cmp.Or(elem.keyStandIn, key)
			}
			b = fmt.Appendf(b, "%s:", text.JSON(key))
		}
		b = elem.appendJSON(b, standIns)
	}
	return append(b, brackets[1])
}

// add appends a key that the object does not have.
func (v *Value) add(key string, value *Value) {
	if v.index == nil {
		v.index = map[string]*Value{}
	}
	v.index[key] = value
	v.Keys, v.Elems = append(v.Keys, key), append(v.Elems, value)
}

func (v *Value) remove(key string) {
	i := slices.Index(v.Keys, key)
	if i >= 0 {
		v.Keys, v.Elems = slices.Delete(v.Keys, i, i+1), slices.Delete(v.Elems, i, i+1)
		delete(v.index, key)
	}
}

// child follows one token of a JSON pointer.
func (v *Value) child(token string) *Value {
	if !v.Is(Array) {
		return v.written(token)
	}
	i, err := strconv.Atoi(token)
	if err == nil && i >= 0 && i < len(v.Elems) {
		return v.Elems[i]
	}
	return nil
}

func (v *Value) follow(tokens []string) *Value {
	for _, token := range tokens {
		v = v.child(token)
	}
	return v
}

// token returns the JSON pointer token of the i-th element or member.
func (v *Value) token(i int) string {
	if v.Kind == Array {
		return strconv.Itoa(i)
	}
	return escapeToken.Replace(v.Keys[i])
}

var (
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")
)

// pointerTokens splits a JSON pointer as it is written in a URL's fragment.
func pointerTokens(fragment string) []string {
	plain, err := url.PathUnescape(fragment)
	if err == nil {
		fragment = plain
	}
	tokens := strings.Split(fragment, "/")[1:]
	for i, token := range tokens {
		tokens[i] = unescapeToken.Replace(token)
	}
	return tokens
}

// parse reads the JSON text of one schema file.
func parse(text []byte, file string) (*Value, error) {
	if !utf8.Valid(text) {
		return nil, &Error{File: file, Cause: "the schema is not valid UTF-8", Remedy: "save it as UTF-8"}
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		cause := err.Error()
		syntax, ok := errors.AsType[*json.SyntaxError](err)
		if ok {
			cause = fmt.Sprintf("line %d: %s", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), cause)
		}
		return nil, &Error{File: file, Cause: "the schema is not JSON: " + cause, Remedy: "correct its syntax"}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	root := &Value{file: file}
	return root, root.read(decoder, 0)
}

// read fills v from the decoder. The decoder cannot fail, because parse has checked the text's syntax.
func (v *Value) read(decoder *json.Decoder, depth int) error {
	if depth > maxSchemaDepth {
		return v.refuse("move the inner part to $defs and name it with $ref", "the schema nests deeper than %d levels", maxSchemaDepth)
	}
	token, _ := decoder.Token()
	switch token {
	case json.Delim('{'):
		v.Kind = Object
	case json.Delim('['):
		v.Kind = Array
	default:
		v.Kind, v.Scalar = kindOf(token), token
		number, ok := token.(json.Number)
		if ok && !NumberFits(number) {
			return v.refuse("write a shorter number", "the number has more than %d characters, or an exponent beyond that", MaxNumber)
		}
		return nil
	}
	for decoder.More() {
		if err := v.readElem(decoder, depth); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

func (v *Value) readElem(decoder *json.Decoder, depth int) error {
	elem := &Value{file: v.file}
	if v.Kind == Array {
		v.Elems = append(v.Elems, elem)
	} else {
		token, _ := decoder.Token()
		key, _ := token.(string)
		if v.Get(key) != nil {
			return v.refuse("keep one of them", "key %q is written twice", key)
		}
		v.add(key, elem)
	}
	elem.pointer = v.pointer + "/" + v.token(len(v.Elems)-1)
	return elem.read(decoder, depth+1)
}
