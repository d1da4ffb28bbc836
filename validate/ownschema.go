package validate

import (
	"bytes"

	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/jsonscan"
)

// ownSchema says whether a record refers to, or contains, a schema that consumers will
// read it with. After a rename or a strip, the record must still match that schema.
type ownSchema uint8

const (
	// notLookedFor is the state until the first rewrite, so other records skip the search.
	notLookedFor ownSchema = iota
	noOwnSchema
	// registeredSchema means that the record has a schema id. The validator cannot see that schema.
	registeredSchema
	// inlineSchema means that the record is in the wrapper that Kafka Connect's
	// JsonConverter writes, {"schema": …, "payload": …}.
	inlineSchema
	// inlineRowSchema means that the record is a row which has been taken out of that wrapper.
	inlineRowSchema
	// nullSchema means that the record is in that wrapper, and its "schema" is null.
	nullSchema
	// writerSchema means that the record is Avro or Protobuf, which is never rewritten.
	writerSchema
)

// connectSchema is the schema in Connect's wrapper. Nil stands for an unknown schema, under which no key may be stripped.
type connectSchema = connect.Schema

// ValidateRegistered is Validate for a record that came with a Schema Registry id.
// The registered schema may require any of the record's keys, so the record is
// never rewritten: a key that would be renamed or stripped is a violation.
func (v *Validator) ValidateRegistered(record []byte, r *Result) bool {
	return v.validate(record, registeredSchema, r)
}

// mayRename reports whether alias may be replaced by field's name in the record b. If not, it adds a violation.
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

// mayStrip reports whether an undeclared key may be removed from the object n in
// the record b. If not, it adds a violation.
func (r *Result) mayStrip(n *node, key, b []byte) bool {
	switch own := r.findOwnSchema(b); {
	case r.isUnavailable(n.path):
	case own == noOwnSchema, own == nullSchema && inPayload(n),
		own == inlineSchema && inPayload(n) && schemaAt(r.inline, n, 1).MayOmit(key),
		own == inlineRowSchema && schemaAt(r.inlineRow, n, 0).MayOmit(key):
		return true
	case !r.full():
		r.report(CodeUnsafeRewrite, undeclaredNode(n, key), "absent", "an undeclared key",
			"is not in the contract, and cannot be stripped: "+own.reason()+"; declare the field, or stop sending it")
	}
	return false
}

func (o ownSchema) reason() string {
	if o == writerSchema {
		return "an Avro or Protobuf record is never rewritten"
	}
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
		// Consecutive records nearly always have the same schema, so the last one is cached.
		if !bytes.Equal(schema, r.inlineText) {
			r.inlineText, r.inline = append(r.inlineText[:0], schema...), connect.ParseSchema(schema)
		}
	case 'n':
		r.own = nullSchema
	default:
		r.own = noOwnSchema
	}
	return r.own
}

// wrappedSchema returns the value of "schema" if b is an object with only the keys
// "schema" and "payload". Otherwise it returns nil. It reports no syntax errors.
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

// endOfMember returns the offset of the comma or brace that ends the object member
// at b[i], or len(b) if the member does not end.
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

// schemaAt returns the part of a row's schema that describes the node n, or nil. rootDepth is the depth of the row's own node.
func schemaAt(row *connect.Schema, n *node, rootDepth int) *connect.Schema {
	if n.depth == rootDepth {
		return row
	}
	switch outer := schemaAt(row, n.parent, rootDepth); {
	case outer == nil:
		return nil
	case n == n.parent.items:
		return outer.Items
	case n == n.parent.values || outer.Type == "map":
		return outer.Values
	default:
		return outer.Member(n.field.Name)
	}
}
