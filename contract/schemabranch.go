package contract

import (
	"encoding/json"
	"fmt"
	"slices"

	"contractgateway/internal/base/text"
	"contractgateway/internal/format/jsonschema"
)

// The limits on the documents of events. Past them, an event is checked against the contract's whole schema.
const (
	maxBranchSchemas = 20_000
	maxBranchBytes   = 4 << 20
	maxBranchesBytes = 32 << 20
)

// branchWriter writes a JSON Schema in which one branch has taken the place of a union. It copies only the
// definitions that the result refers to.
type branchWriter struct {
	// parts are the schemas that the record itself must meet. One of them has the union.
	parts         []*jsonschema.Value
	union, branch *jsonschema.Value
	definitions   []definition
	numbers       map[definition]int
	schemas       int
	text          []byte
}

// definition is a schema that a $ref names. Where the union is reached from a value inside the record, all its
// branches remain, so one schema may be written in both forms.
type definition struct {
	schema *jsonschema.Value
	// ofRecord says that the schema applies to the record itself.
	ofRecord bool
}

// branchDocument returns the schema for the records that can match only this branch of the union, or nil if it is too large.
func branchDocument(parts []*jsonschema.Value, union, branch *jsonschema.Value) json.RawMessage {
	w := branchWriter{parts: parts, union: union, branch: branch, numbers: map[definition]int{}}
	w.text = append(w.text, '{')
	draft := parts[0].Get("$schema")
	if draft != nil {
		w.key("$schema")
		w.text = append(w.text, draft.JSON()...)
	}
	w.rules(parts[0], true)
	w.key("definitions")
	w.text = append(w.text, '{')
	for i := 0; i < len(w.definitions) && len(w.text) <= maxBranchBytes; i++ {
		w.key(fmt.Sprint(i))
		w.schema(w.definitions[i].schema, w.definitions[i].ofRecord)
	}
	if len(w.text) > maxBranchBytes || w.schemas > maxBranchSchemas {
		return nil
	}
	return append(w.text, "}}"...)
}

func (w *branchWriter) comma() {
	last := w.text[len(w.text)-1]
	if last != '{' && last != '[' {
		w.text = append(w.text, ',')
	}
}

func (w *branchWriter) key(name string) {
	w.comma()
	w.text = append(append(w.text, text.JSON(name)...), ':')
}

func (w *branchWriter) schema(s *jsonschema.Value, ofRecord bool) {
	w.schemas++
	if !s.Is(jsonschema.Object) {
		w.text = append(w.text, s.JSON()...)
		return
	}
	w.text = append(w.text, '{')
	w.rules(s, ofRecord && slices.Contains(w.parts, s))
	w.text = append(w.text, '}')
}

// rules writes the keywords of s that can make a record invalid. The branch joins the allOf of the union's schema.
func (w *branchWriter) rules(s *jsonschema.Value, ofRecord bool) {
	all := s.Get("allOf").List()
	for word, value := range s.Members {
		switch {
		case !jsonschema.IsRule(word) || word == "allOf":
		case ofRecord && value == w.union:
			all = append(slices.Clone(all), w.branch)
		case word == "$ref":
			w.reference(definition{s.Target, ofRecord})
		default:
			w.key(word)
			w.value(value)
		}
	}
	if len(all) == 0 {
		return
	}
	w.key("allOf")
	w.text = append(w.text, '[')
	for _, part := range all {
		w.comma()
		w.schema(part, ofRecord)
	}
	w.text = append(w.text, ']')
}

func (w *branchWriter) reference(to definition) {
	number, known := w.numbers[to]
	if !known {
		number = len(w.definitions)
		w.numbers[to], w.definitions = number, append(w.definitions, to)
	}
	w.key("$ref")
	w.text = fmt.Appendf(w.text, `"#/definitions/%d"`, number)
}

// value copies a keyword's value, and points each $ref in it at the copy of its target.
func (w *branchWriter) value(v *jsonschema.Value) {
	switch v.Kind {
	case jsonschema.Object:
		w.schemas++
		w.text = append(w.text, '{')
		for name, member := range v.Members {
			if name == "$ref" && v.Target != nil {
				w.reference(definition{v.Target, false})
				continue
			}
			w.key(name)
			w.value(member)
		}
		w.text = append(w.text, '}')
	case jsonschema.Array:
		w.text = append(w.text, '[')
		for _, item := range v.Elems {
			w.comma()
			w.value(item)
		}
		w.text = append(w.text, ']')
	case jsonschema.Boolean:
		w.schemas++
		w.text = append(w.text, v.JSON()...)
	default:
		w.text = append(w.text, v.JSON()...)
	}
}
