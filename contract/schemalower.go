package contract

import (
	"cmp"
	"encoding/json"
	"slices"

	"contractgateway/internal/format/jsonschema"
)

// The bounds of a lowered tree. What lies beyond is left to the library.
const (
	maxLoweredFields = 20_000
	maxLoweredDepth  = 32
)

// schemaLowering turns a JSON Schema into fields that never reject a record
// which the schema accepts.
type schemaLowering struct {
	shapeAlgebra
	shapes map[*jsonschema.Value]*schemaShape
	fields int
	// loose is set once the fields accept more than the schema does.
	loose bool
}

func lowerSchema(schema *jsonschema.Value) (root *Field, exact bool) {
	l := &schemaLowering{shapes: map[*jsonschema.Value]*schemaShape{}}
	root = l.field(l.shape(schema), 0)
	return root, !l.loose
}

var schemaKinds = map[string]jsonKinds{
	"null": jsonNull, "boolean": jsonBoolean, "integer": jsonInteger, "number": jsonNumber,
	"string": jsonString, "array": jsonArray, "object": jsonObject,
}

// loweredKeywords are the rules that shapes express. Any other makes one loose.
var loweredKeywords = []string{
	"$ref", "type", "enum", "const", "allOf", "anyOf", "oneOf",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
	"minLength", "maxLength", "pattern", "format",
	"items", "minItems", "maxItems", "properties", "required", "additionalProperties",
}

func (l *schemaLowering) shape(schema *jsonschema.Value) *schemaShape {
	switch {
	case schema == nil || schema.Scalar == true:
		return nil
	case schema.Scalar == false:
		return &schemaShape{}
	}
	if s, seen := l.shapes[schema]; seen {
		return s
	}
	l.shapes[schema] = unknownShape // what a recursive reference finds
	s := l.both(l.ownShape(schema), l.shape(schema.Target))
	if enum := schema.Get("enum"); enum != nil {
		s = l.both(s, enumShape(enum.List()))
	}
	if constant := schema.Get("const"); constant != nil {
		s = l.both(s, enumShape([]*jsonschema.Value{constant}))
	}
	for _, part := range schema.Get("allOf").List() {
		s = l.both(s, l.shape(part))
	}
	s = l.both(s, l.union(schema.Get("anyOf").List(), false))
	s = l.both(s, l.union(schema.Get("oneOf").List(), true))
	s = l.both(s, l.conditionalKeys(schema))
	s = l.both(s, requiredShape(schema.Get("required")))
	l.shapes[schema] = s
	return s
}

// ownShape lowers the keywords that need no other schema for the same value.
func (l *schemaLowering) ownShape(schema *jsonschema.Value) *schemaShape {
	s := &schemaShape{
		kinds:       typeKinds(schema.Get("type")),
		description: schema.Get("description").Text(),
		numberShape: numberShape{
			low:  keywordBound(schema.Get("minimum"), schema.Get("exclusiveMinimum"), +1),
			high: keywordBound(schema.Get("maximum"), schema.Get("exclusiveMaximum"), -1),
		},
		stringShape: stringShape{
			characters: keywordSpan(schema.Get("minLength"), schema.Get("maxLength")),
			pattern:    schema.Get("pattern").Text(),
			format:     schema.Get("format").Text(),
		},
		arrayShape: arrayShape{length: keywordSpan(schema.Get("minItems"), schema.Get("maxItems"))},
	}
	for word := range schema.Members {
		s.loose = s.loose || jsonschema.IsRule(word) && !slices.Contains(loweredKeywords, word)
	}
	if items := schema.Get("items"); items.Is(jsonschema.Array) || schema.Get("prefixItems") != nil {
		s.loose = true
	} else {
		s.items = l.shape(items)
	}
	for name, property := range schema.Get("properties").Members {
		s.keys = append(s.keys, schemaKey{name: name, shape: l.shape(property)})
	}
	switch unevaluated := schema.Get("unevaluatedProperties"); {
	case schema.Get("patternProperties") != nil:
		s.rest = anyShape
	case unevaluated.Is(jsonschema.Object) && schema.Get("additionalProperties") == nil:
		s.rest = anyShape
	default:
		s.rest = l.shape(schema.Get("additionalProperties"))
	}
	return s
}

func typeKinds(types *jsonschema.Value) jsonKinds {
	if types == nil {
		return jsonAll
	}
	kinds := schemaKinds[types.Text()]
	for _, name := range types.List() {
		kinds |= schemaKinds[name.Text()]
	}
	return kinds
}

// keywordBound reads a bound, whose exclusive keyword is a boolean in draft-04.
func keywordBound(inclusive, exclusive *jsonschema.Value, direction int) schemaBound {
	bound := schemaBound{number: json.Number(inclusive.Text())}
	if exclusive.Is(jsonschema.Number) {
		return bound.tighter(schemaBound{json.Number(exclusive.Text()), true}, direction)
	}
	bound.exclusive = inclusive != nil && exclusive.Text() == "true"
	return bound
}

func keywordSpan(least, most *jsonschema.Value) schemaSpan {
	return schemaSpan{least: least.Count(), most: most.Count(), capped: most != nil}
}

// enumShape keeps only the types of an enum that lists arrays or objects.
func enumShape(values []*jsonschema.Value) *schemaShape {
	s := &schemaShape{}
	var choices []schemaChoice
	for _, value := range values {
		choice := schemaChoice{kind: schemaKinds[string(value.Kind)], text: value.JSON()}
		choice.id = string(choice.text)
		if choice.kind == jsonNumber {
			number := exactValue(json.Number(value.Text()))
			choice.kind, choice.id = jsonFraction, number.RatString()
			if number.IsInt() {
				choice.kind = jsonInteger
			}
		}
		s.kinds |= choice.kind
		if choice.kind != jsonNull {
			choices = append(choices, choice)
		}
	}
	if s.kinds&(jsonArray|jsonObject) != 0 {
		s.loose, s.rest = true, anyShape
	} else {
		s.choose(choices)
	}
	return s
}

func requiredShape(required *jsonschema.Value) *schemaShape {
	if required == nil {
		return nil
	}
	s := &schemaShape{kinds: jsonAll}
	for _, name := range required.List() {
		s.keys = append(s.keys, schemaKey{name: name.Text(), required: true})
	}
	return s
}

func (l *schemaLowering) union(branches []*jsonschema.Value, exclusive bool) *schemaShape {
	if len(branches) == 0 {
		return nil
	}
	s := l.shape(branches[0])
	for _, branch := range branches[1:] {
		s = l.either(cmp.Or(s, anyShape), l.shape(branch), exclusive)
	}
	return s
}

// conditionalKeys declares, with any value, the keys of the schemas that apply
// only to some records. Otherwise the policy would take them for unknown.
func (l *schemaLowering) conditionalKeys(schema *jsonschema.Value) *schemaShape {
	var s *schemaShape
	conditional := []*jsonschema.Value{schema.Get("if"), schema.Get("then"), schema.Get("else")}
	for _, part := range slices.Concat(conditional, schema.Get("dependentSchemas").List(), schema.Get("dependencies").List()) {
		if part.Is(jsonschema.Object) {
			s = l.both(s, l.either(l.shape(part), anyShape, false))
		}
	}
	return s
}

// field expands a shape into fields. No two paths share one, so that each can
// take its own null SLA.
func (l *schemaLowering) field(s *schemaShape, depth int) *Field {
	s = cmp.Or(s, anyShape)
	l.fields++
	if l.fields > maxLoweredFields || depth > maxLoweredDepth {
		s = unknownShape
	}
	l.loose = l.loose || s.loose
	f := &Field{Nullable: s.kinds&jsonNull != 0, Description: s.description}
	if s.allowsAnyValue() {
		f.Types = TypeAny
		return f
	}
	for _, choice := range s.choices {
		f.Enum = append(f.Enum, choice.text)
	}
	if s.kinds&jsonBoolean != 0 {
		f.Types |= TypeBoolean
	}
	if s.kinds&jsonNumber != 0 {
		lowerNumber(f, s)
	}
	if s.kinds&jsonString != 0 {
		lowerString(f, s)
	}
	if s.kinds&jsonArray != 0 {
		f.Types |= TypeArray
		if s.items != nil {
			f.Items = l.field(s.items, depth+1)
		}
	}
	if s.kinds&jsonObject != 0 {
		l.lowerObject(f, s, depth)
	}
	l.lowerLength(f, s)
	return f
}

func (s *schemaShape) allowsAnyValue() bool {
	return s.kinds|jsonNull == jsonAll && s.choices == nil && s.plain() && s.arrayShape == arrayShape{} &&
		len(s.keys) == 0 && (s.rest == nil || s.rest == anyShape)
}

func lowerNumber(f *Field, s *schemaShape) {
	if s.kinds&jsonFraction != 0 {
		f.Types |= TypeNumber
	} else {
		f.Types |= TypeInteger
	}
	f.Min, f.ExclusiveMin = s.low.number, s.low.exclusive
	f.Max, f.ExclusiveMax = s.high.number, s.high.exclusive
}

func lowerString(f *Field, s *schemaShape) {
	f.Pattern = s.pattern
	switch s.format {
	case "uuid":
		f.Types |= TypeUUID
	case "date":
		f.Types |= TypeDate
	case "date-time":
		f.Types |= TypeTimestamp
	default:
		f.Types |= TypeString
		f.StringFormat = s.format
	}
}

func (l *schemaLowering) lowerObject(f *Field, s *schemaShape, depth int) {
	f.Closed = s.rest != nil && s.rest.kinds == 0
	for _, key := range s.keys {
		if f.Closed && !key.required && key.shape != nil && key.shape.kinds == 0 {
			continue // forbidden like any other key
		}
		child := l.field(key.shape, depth+1)
		child.Name, child.Optional = key.name, !key.required
		f.Fields = append(f.Fields, child)
	}
	// An object that declares nothing is a map: its keys are data, not drift.
	if s.isMap() || len(s.keys) == 0 && !f.Closed {
		f.Values = l.field(s.rest, depth+1)
	}
	if f.Values != nil && len(f.Fields) == 0 {
		f.Types |= TypeMap
	} else {
		f.Types |= TypeObject
	}
}

// lowerLength sets the one length that a field has for strings and arrays alike.
func (l *schemaLowering) lowerLength(f *Field, s *schemaShape) {
	var span schemaSpan
	switch s.kinds & (jsonString | jsonArray) {
	case jsonString:
		span = s.characters
	case jsonArray:
		span = s.length
	case jsonString | jsonArray:
		if s.characters == s.length {
			span = s.length
		} else {
			l.loose = true
		}
	}
	f.MinLength = span.least
	if span.capped {
		f.MaxLength = &span.most
	}
}
