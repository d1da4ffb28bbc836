package validate

import (
	"bytes"
	"encoding/json"

	"contractgateway/internal/format/jsonscan"
)

// ownSchema is how a record names or carries the schema that its consumers read
// it by. A rewrite must leave the record fitting that schema.
type ownSchema uint8

const (
	// notLookedFor lasts until the first rewrite, so a record without one pays nothing.
	notLookedFor ownSchema = iota
	noOwnSchema
	// registeredSchema is behind a schema id, where the validator cannot see it.
	registeredSchema
	// inlineSchema is in the wrapper of Connect's JsonConverter, {"schema": …, "payload": …}.
	inlineSchema
	// nullSchema is that wrapper around a payload that has no schema.
	nullSchema
)

// ValidateRegistered is Validate for a record that came with a schema id. Its
// schema may require any of its keys, so an alias or a key to strip is a violation.
func (v *Validator) ValidateRegistered(record []byte, r *Result) bool {
	return v.validate(record, registeredSchema, r)
}

// mayRename reports whether the record b may have an alias replaced by field's
// name. If not, it adds the violation.
func (r *Result) mayRename(field *node, alias, b []byte) bool {
	own := r.findOwnSchema(b)
	if own == noOwnSchema || own == nullSchema && inPayload(field.parent) {
		return true
	}
	if !r.full() {
		r.report(CodeUnsafeRewrite, field, "the field's own name", "an alias",
			"came as its alias "+string(alias)+", which cannot be renamed: "+own.reason()+"; send the field under its own name")
	}
	return false
}

// mayStrip reports whether the record b may lose an undeclared key of the object
// n. If not, it adds the violation.
func (r *Result) mayStrip(n *node, key, b []byte) bool {
	switch own := r.findOwnSchema(b); {
	case own == noOwnSchema, own == nullSchema && inPayload(n), own == inlineSchema && r.inline.at(n).mayLack(key):
		return true
	case !r.full():
		r.report(CodeUnsafeRewrite, stranger(n, key), "absent", "an undeclared key",
			"is not in the contract, and cannot be stripped: "+own.reason()+"; declare the field, or stop sending it")
	}
	return false
}

func (o ownSchema) reason() string {
	if o == registeredSchema {
		return "the record has a schema id, and might no longer fit that schema"
	}
	return "the record is in Connect's schema and payload wrapper, and would no longer fit it"
}

func inPayload(n *node) bool {
	return n.parent != nil && (n.depth == 1 && n.field.Name == "payload" || inPayload(n.parent))
}

func (r *Result) findOwnSchema(b []byte) ownSchema {
	if r.own != notLookedFor {
		return r.own
	}
	switch schema := r.wrappedSchema(b); jsonscan.At(schema, 0) {
	case '{':
		r.own = inlineSchema
		// Neighbouring records nearly always carry the same schema.
		if !bytes.Equal(schema, r.inlineText) {
			r.inlineText, r.inline = append(r.inlineText[:0], schema...), parseConnectSchema(schema)
		}
	case 'n':
		r.own = nullSchema
	default:
		r.own = noOwnSchema
	}
	return r.own
}

// wrappedSchema returns the value of `schema` if b is an object of just that key
// and `payload`, and otherwise nil. It leaves faults of syntax to the walk.
func (r *Result) wrappedSchema(b []byte) (schema []byte) {
	i := jsonscan.Space(b, 0)
	for _, opening := range []byte("{,") {
		start := jsonscan.Space(b, min(i+1, len(b)))
		if jsonscan.At(b, i) != opening || jsonscan.At(b, start) != '"' {
			return nil
		}
		end, escaped, fault := jsonscan.String(b, start)
		if fault != jsonscan.OK {
			return nil
		}
		key := b[start+1 : end-1]
		if escaped {
			r.laterKey = jsonscan.Unescape(r.laterKey[:0], key)
			key = r.laterKey
		}
		if string(key) != "schema" && string(key) != "payload" {
			return nil
		}
		i = endOfMember(b, end)
		if string(key) == "schema" {
			schema = bytes.TrimLeft(b[end:i], ": \t\r\n")
		}
	}
	if jsonscan.At(b, i) != '}' {
		return nil
	}
	return schema
}

// endOfMember returns the comma or brace that ends the object member which b[i]
// is in, or len(b) if there is none.
func endOfMember(b []byte, i int) int {
	for depth := 0; i < len(b); i++ {
		switch c := b[i]; {
		case c == '"':
			end, _, fault := jsonscan.String(b, i)
			if fault != jsonscan.OK {
				return len(b)
			}
			i = end - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}'):
			return i
		case c == '}' || c == ']':
			depth--
		}
	}
	return len(b)
}

// connectSchema is the part of a Connect schema that says which keys a payload
// must have. A nil one is unknown, and so lets no key go.
type connectSchema struct {
	Type     string           `json:"type"`
	Optional bool             `json:"optional"`
	Field    string           `json:"field"`
	Fields   []*connectSchema `json:"fields"`
	Items    *connectSchema   `json:"items"`
	Values   *connectSchema   `json:"values"`

	byName map[string]*connectSchema
}

func parseConnectSchema(text []byte) *connectSchema {
	var schema connectSchema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil
	}
	return &schema
}

// field returns a struct's field, or nil.
func (s *connectSchema) field(name []byte) *connectSchema {
	if s.byName == nil {
		s.byName = map[string]*connectSchema{}
		for _, field := range s.Fields {
			if field != nil {
				s.byName[field.Field] = field
			}
		}
	}
	return s.byName[string(name)]
}

// at returns the part of the payload's schema s that describes n, or nil.
func (s *connectSchema) at(n *node) *connectSchema {
	if !inPayload(n) {
		return nil
	}
	if n.depth == 1 {
		return s
	}
	switch outer := s.at(n.parent); {
	case outer == nil:
		return nil
	case n == n.parent.items:
		return outer.Items
	case n == n.parent.values || outer.Type == "map":
		return outer.Values
	default:
		return outer.field([]byte(n.field.Name))
	}
}

// mayLack reports whether JsonConverter still reads an object that lacks key.
func (s *connectSchema) mayLack(key []byte) bool {
	if s == nil || s.Type != "struct" {
		return s != nil && s.Type == "map"
	}
	field := s.field(key)
	return field == nil || field.Optional
}
