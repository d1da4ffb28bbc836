package sample

import (
	"cmp"
	"encoding/json"
	"math/big"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonschema"
)

// Where fields cannot express a JSON Schema, its subschemas guide each value. A keyword that only
// excludes values, such as `not`, is met by drawing again.

// conjunction holds schemas that one value must all meet. Their references and branches have been followed.
type conjunction []*jsonschema.Value

func (c conjunction) has(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(c.all(word)) > 0 })
}

func (c conjunction) isSet(word string) bool {
	return slices.ContainsFunc(c.all(word), func(v *jsonschema.Value) bool { return v.Text() == "true" })
}

func (c conjunction) all(word string) (values []*jsonschema.Value) {
	for _, part := range c {
		if part.Get(word) != nil {
			values = append(values, part.Get(word))
		}
	}
	return values
}

// span returns the tightest of the limits under two keywords, such as minItems and maxItems.
func (c conjunction) span(leastWord, mostWord string, least int, most *int) (int, *int) {
	for _, limit := range c.all(leastWord) {
		least = max(least, limit.Count())
	}
	for _, limit := range c.all(mostWord) {
		if most == nil || limit.Count() < *most {
			most = new(limit.Count())
		}
	}
	return least, most
}

func allowsNothing(schema *jsonschema.Value) bool {
	return schema.Is(jsonschema.Boolean) && schema.Text() == "false"
}

// follow adds schema to c, with what it includes and with one branch of each of its choices.
func (d *drawer) follow(c conjunction, schema *jsonschema.Value) conjunction {
	if schema == nil || slices.Contains(c, schema) {
		return c
	}
	c = d.follow(append(c, schema), schema.Target)
	included := slices.Clone(schema.Get("allOf").List())
	for _, word := range []string{"anyOf", "oneOf"} {
		if len(schema.Get(word).List()) > 0 {
			included = append(included, pick(d, schema.Get(word).List()))
		}
	}
	if schema.Get("if") != nil && d.chance(0.5) {
		included = append(included, schema.Get("if"), schema.Get("then"))
	} else {
		included = append(included, schema.Get("else"))
	}
	for _, dependent := range slices.Concat(schema.Get("dependentSchemas").List(), schema.Get("dependencies").List()) {
		if dependent.Is(jsonschema.Object) && d.chance(0.8) {
			included = append(included, dependent)
		}
	}
	for _, part := range included {
		c = d.follow(c, part)
	}
	return c
}

// chooseParts chooses the branches for n, if it can so that they allow a value, and narrows n's rules by them.
func (d *drawer) chooseParts(n *node) (parts conjunction) {
	const tries = 8
	for range tries {
		parts, *n.rules, n.step = nil, *n.field, nil
		for _, guide := range n.guides {
			parts = d.follow(parts, guide)
		}
		for _, part := range parts {
			n.narrow(part)
		}
		if n.rules.Types != 0 {
			break
		}
	}
	if n.rules.Types&textTypes != 0 && !parts.has("minItems", "maxItems") {
		n.rules.MinLength, n.rules.MaxLength = parts.span("minLength", "maxLength", n.rules.MinLength, n.rules.MaxLength)
	}
	return parts
}

var schemaTypes = map[string]contract.Types{
	"string": textTypes, "number": numberTypes, "integer": wholeTypes, "boolean": contract.TypeBoolean, "array": contract.TypeArray, "object": objectTypes,
}

// narrow applies the keywords of one schema that concern the value itself.
func (n *node) narrow(schema *jsonschema.Value) {
	f := n.rules
	if f.Types&contract.TypeAny != 0 {
		f.Types = jsonTypes
	}
	if f.Types&contract.TypeNumber != 0 {
		f.Types |= contract.TypeInteger
	}
	names := schema.Get("type")
	if names != nil || allowsNothing(schema) {
		allowed := schemaTypes[names.Text()]
		for _, name := range names.List() {
			allowed |= schemaTypes[name.Text()]
		}
		f.Types &= allowed
	}
	if schema.Get("enum") != nil {
		narrowEnum(f, schema.Get("enum").List())
	}
	if schema.Get("const") != nil {
		narrowEnum(f, []*jsonschema.Value{schema.Get("const")})
	}
	f.Pattern, f.StringFormat = cmp.Or(f.Pattern, schema.Get("pattern").Text()), cmp.Or(f.StringFormat, schema.Format())

	bounds := boundsOf(f).and(interval{schemaBound(schema, "minimum", "exclusiveMinimum", +1), schemaBound(schema, "maximum", "exclusiveMaximum", -1)})
	if bounds.low.value != nil {
		f.Min, f.ExclusiveMin = json.Number(decimalText(bounds.low.value)), bounds.low.open
	}
	if bounds.high.value != nil {
		f.Max, f.ExclusiveMax = json.Number(decimalText(bounds.high.value)), bounds.high.open
	}
	step := exact(schema.Get("multipleOf").Text())
	if step != nil && n.step != nil {
		step = product(step, new(big.Rat).SetInt(quotient(n.step, step).Num())) // This is their least common multiple.
	}
	n.step = cmp.Or(step, n.step)
}

// narrowEnum keeps the values that f allows too. If only null is left, f allows no type.
func narrowEnum(f *contract.Field, values []*jsonschema.Value) {
	var kept []json.RawMessage
	for _, value := range values {
		written := value.JSON()
		same := func(other json.RawMessage) bool {
			x, y := exact(written), exact(other)
			return string(written) == string(other) || x != nil && y != nil && x.Cmp(y) == 0
		}
		if !value.Is(jsonschema.Null) && (f.Enum == nil || slices.ContainsFunc(f.Enum, same)) {
			kept = append(kept, written)
		}
	}
	f.Enum = kept
	if kept == nil {
		f.Types = 0
	}
}

// schemaBound reads a minimum or a maximum. Its exclusive keyword is a boolean in draft-04, and a number later.
func schemaBound(schema *jsonschema.Value, inclusive, exclusive string, inward int) bound {
	open := schema.Get(exclusive).Text()
	return bound{exact(schema.Get(inclusive).Text()), open == "true"}.tighter(bound{exact(open), true}, inward)
}

// tuple returns the schemas for an array's first items, and the one for the rest.
func tuple(schema *jsonschema.Value) (first []*jsonschema.Value, rest *jsonschema.Value) {
	if schema.Get("items").Is(jsonschema.Array) {
		return schema.Get("items").List(), schema.Get("additionalItems")
	}
	return schema.Get("prefixItems").List(), schema.Get("items")
}

// contained returns how many of an array's first items are to match a schema's `contains`.
func contained(schema *jsonschema.Value) int {
	switch {
	case schema.Get("contains") == nil:
		return 0
	case schema.Get("minContains") == nil:
		return 1
	}
	return schema.Get("minContains").Count()
}

// itemCount returns the least and the greatest length of an array. A tuple is filled if it may be.
func (c conjunction) itemCount(f *contract.Field) (least int, most *int) {
	least, most = c.span("minItems", "maxItems", f.MinLength, f.MaxLength)
	for _, part := range c {
		first, _ := tuple(part)
		wanted := len(first) + contained(part)
		least = max(least, min(wanted, *cmp.Or(most, &wanted)))
		if first != nil {
			most = new(least)
		}
	}
	return least, most
}

func (c conjunction) ofItem(i int) (guides []*jsonschema.Value) {
	for _, part := range c {
		first, rest := tuple(part)
		switch {
		case i < len(first):
			guides = append(guides, first[i])
		case rest != nil:
			guides = append(guides, rest)
		}
		if i >= len(first) && i < len(first)+contained(part) {
			guides = append(guides, part.Get("contains"))
		}
	}
	return guides
}
