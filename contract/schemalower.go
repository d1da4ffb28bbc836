package contract

import (
	"cmp"
	"encoding/json"
	"slices"

	"contractgateway/internal/format/jsonschema"
)

// The limits on the fields made from one schema. The JSON Schema library alone validates what lies beyond them.
const (
	maxLoweredFields = 20_000
	maxLoweredDepth  = 32
)

// schemaLowering converts ("lowers") a JSON Schema to fields. The fields may accept more than the schema, but never
// reject a record that the schema accepts.
type schemaLowering struct {
	setAlgebra
	sets   map[*jsonschema.Value]*valueSet
	fields int
	// loose is set once the fields accept more than the schema does.
	loose bool
	// budget is set for a writer's schema. pathBytes is then about the most that the path at hand can measure.
	budget    *textBudget
	pathBytes int
}

func lowerSchema(schema *jsonschema.Value) (root *Field, exact bool) {
	l := &schemaLowering{sets: map[*jsonschema.Value]*valueSet{}}
	root = l.field(l.setOf(schema), 0)
	return root, !l.loose
}

var schemaKinds = map[string]jsonKinds{
	"null": jsonNull, "boolean": jsonBoolean, "integer": jsonInteger, "number": jsonNumber,
	"string": jsonString, "array": jsonArray, "object": jsonObject,
}

// loweredKeywords are the keywords that a valueSet can express. Any other rule makes the set loose.
var loweredKeywords = []string{
	"$ref", "type", "enum", "const", "allOf", "anyOf", "oneOf",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
	"minLength", "maxLength", "pattern", "format",
	"items", "minItems", "maxItems", "properties", "required", "additionalProperties",
}

func (l *schemaLowering) setOf(schema *jsonschema.Value) *valueSet {
	switch {
	case schema == nil || schema.Scalar == true:
		return nil
	case schema.Scalar == false:
		return &valueSet{}
	}
	if s, seen := l.sets[schema]; seen {
		return s
	}
	l.sets[schema] = unknownSet // A recursive $ref to this schema finds this entry.
	s := l.withConstants(l.both(l.ownSet(schema), l.setOf(schema.Target)), schema)
	for _, part := range schema.Get("allOf").List() {
		s = l.both(s, l.setOf(part))
	}
	l.sets[schema] = l.withUnions(s, schema, nil)
	return l.sets[schema]
}

func (l *schemaLowering) withConstants(s *valueSet, schema *jsonschema.Value) *valueSet {
	if enum := schema.Get("enum"); enum != nil {
		s = l.both(s, enumSet(enum.List()))
	}
	if constant := schema.Get("const"); constant != nil {
		s = l.both(s, enumSet([]*jsonschema.Value{constant}))
	}
	return s
}

// withUnions narrows s by a schema's unions, apart from the one to skip, and then by its conditional and required keys.
func (l *schemaLowering) withUnions(s *valueSet, schema, skip *jsonschema.Value) *valueSet {
	for _, word := range []string{"anyOf", "oneOf"} {
		if schema.Get(word) != skip {
			s = l.both(s, l.union(schema.Get(word).List(), word == "oneOf"))
		}
	}
	s = l.both(s, l.conditionalKeys(schema))
	return l.both(s, requiredSet(schema.Get("required")))
}

// ownSet lowers the keywords that apply directly, leaving out those that combine schemas, such as $ref and allOf.
func (l *schemaLowering) ownSet(schema *jsonschema.Value) *valueSet {
	s := &valueSet{
		kinds:       typeKinds(schema.Get("type")),
		description: schema.Get("description").Text(),
		numberRules: numberRules{
			low:  keywordBound(schema.Get("minimum"), schema.Get("exclusiveMinimum"), +1),
			high: keywordBound(schema.Get("maximum"), schema.Get("exclusiveMaximum"), -1),
		},
		stringRules: stringRules{
			characters: keywordSpan(schema.Get("minLength"), schema.Get("maxLength")),
			pattern:    schema.Get("pattern").Text(),
			format:     schema.Format(),
		},
		arrayRules: arrayRules{length: keywordSpan(schema.Get("minItems"), schema.Get("maxItems"))},
	}
	for word := range schema.Members {
		s.loose = s.loose || jsonschema.IsRule(word) && !slices.Contains(loweredKeywords, word)
	}
	if items := schema.Get("items"); items.Is(jsonschema.Array) || schema.Get("prefixItems") != nil {
		s.loose = true
	} else {
		s.items = l.setOf(items)
	}
	for name, property := range schema.Get("properties").Members {
		s.keys = append(s.keys, schemaKey{name: name, values: l.setOf(property)})
	}
	unevaluated := schema.Get("unevaluatedProperties")
	if schema.Get("patternProperties") != nil || unevaluated.Is(jsonschema.Object) && schema.Get("additionalProperties") == nil {
		s.rest = anySet
	} else {
		s.rest = l.setOf(schema.Get("additionalProperties"))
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

// keywordBound reads a minimum or a maximum. Its exclusive keyword is a boolean in draft-04, and a number in later
// drafts.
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

// enumSet returns the set of an enum's values. If the enum lists arrays or objects, the set keeps only the values'
// types.
func enumSet(values []*jsonschema.Value) *valueSet {
	s := &valueSet{}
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
		s.loose, s.rest = true, anySet
	} else {
		s.choose(choices)
	}
	return s
}

func requiredSet(required *jsonschema.Value) *valueSet {
	if required == nil {
		return nil
	}
	s := &valueSet{kinds: jsonAll}
	for _, name := range required.List() {
		s.keys = append(s.keys, schemaKey{name: name.Text(), required: true})
	}
	return s
}

func (l *schemaLowering) union(branches []*jsonschema.Value, exclusive bool) *valueSet {
	if len(branches) == 0 {
		return nil
	}
	s := l.setOf(branches[0])
	for _, branch := range branches[1:] {
		s = l.either(cmp.Or(s, anySet), l.setOf(branch), exclusive)
	}
	return s
}

// conditionalKeys declares the keys of conditional subschemas, such as if and then, and allows them any value.
// Otherwise unknown_fields would treat these keys as undeclared.
func (l *schemaLowering) conditionalKeys(schema *jsonschema.Value) *valueSet {
	var s *valueSet
	conditional := []*jsonschema.Value{schema.Get("if"), schema.Get("then"), schema.Get("else")}
	for _, part := range slices.Concat(conditional, schema.Get("dependentSchemas").List(), schema.Get("dependencies").List()) {
		if part.Is(jsonschema.Object) {
			s = l.both(s, l.either(l.setOf(part), anySet, false))
		}
	}
	return s
}

// field converts a valueSet to a tree of fields. No two paths share a Field, so that each path can have its own null
// SLA.
func (l *schemaLowering) field(s *valueSet, depth int) *Field {
	s = cmp.Or(s, anySet)
	l.fields++
	if l.fields > maxLoweredFields || depth > maxLoweredDepth {
		s = unknownSet
	}
	if l.budget != nil {
		defer func(outer int) { l.pathBytes = outer }(l.pathBytes)
		s = l.withinBudget(s)
	}
	l.loose = l.loose || s.loose
	f := &Field{Nullable: s.kinds&jsonNull != 0, Description: s.description}
	if l.budget != nil {
		f.Description = l.budget.description(s.description)
	}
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

func (s *valueSet) allowsAnyValue() bool {
	return s.kinds|jsonNull == jsonAll && s.choices == nil && s.plain() && s.arrayRules == arrayRules{} &&
		len(s.keys) == 0 && (s.rest == nil || s.rest == anySet)
}

func lowerNumber(f *Field, s *valueSet) {
	if s.kinds&jsonFraction != 0 {
		f.Types |= TypeNumber
	} else {
		f.Types |= TypeInteger
	}
	f.Min, f.ExclusiveMin = s.low.number, s.low.exclusive
	f.Max, f.ExclusiveMax = s.high.number, s.high.exclusive
}

func lowerString(f *Field, s *valueSet) {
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

func (l *schemaLowering) lowerObject(f *Field, s *valueSet, depth int) {
	f.Closed = s.rest != nil && s.rest.kinds == 0
	for _, key := range s.keys {
		if f.Closed && !key.required && key.values != nil && key.values.kinds == 0 {
			continue // A closed object forbids this key without declaring it.
		}
		child := l.field(key.values, depth+1)
		child.Name, child.Optional = key.name, !key.required
		f.Fields = append(f.Fields, child)
	}
	// An object that declares no keys is a map: its keys are data, so a new key is not drift.
	if s.isMap() || len(s.keys) == 0 && !f.Closed {
		f.Values = l.field(s.rest, depth+1)
	}
	if f.Values != nil && len(f.Fields) == 0 {
		f.Types |= TypeMap
	} else {
		f.Types |= TypeObject
	}
}

// lowerLength sets the field's length limits. A Field has one pair of limits for both strings and arrays, so the
// lowering is loose if the schema gives them different limits.
func (l *schemaLowering) lowerLength(f *Field, s *valueSet) {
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
