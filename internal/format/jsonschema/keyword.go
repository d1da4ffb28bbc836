package jsonschema

import (
	"strings"

	"contractgateway/internal/base/text"
)

// keyword describes a JSON Schema keyword that states a rule or contains subschemas.
type keyword struct {
	holds holding
	// inPlace is true if the subschemas apply to the value itself, not to its children.
	inPlace bool
	// passive is true if the keyword never makes a record invalid.
	passive bool
	// since and until are the first and last drafts that have the keyword. Zero means no limit.
	since, until draft
	// needs names another keyword, without which this keyword has no effect.
	needs string
}

type holding int

const (
	holdsData holding = iota
	holdsCount
	holdsSchemas // one schema, or an array of schemas
	holdsNamedSchemas
)

var keywords = map[string]keyword{
	"$ref": {}, "type": {}, "enum": {}, "const": {since: draft6}, "format": {}, "pattern": {},
	"minimum": {}, "maximum": {}, "exclusiveMinimum": {}, "exclusiveMaximum": {}, "multipleOf": {},
	"required": {}, "uniqueItems": {}, "dependentRequired": {since: draft2019},

	"minLength": {holds: holdsCount}, "maxLength": {holds: holdsCount},
	"minItems": {holds: holdsCount}, "maxItems": {holds: holdsCount},
	"minProperties": {holds: holdsCount}, "maxProperties": {holds: holdsCount},
	"minContains": {holds: holdsCount, since: draft2019, needs: "contains"},
	"maxContains": {holds: holdsCount, since: draft2019, needs: "contains"},

	"definitions":           {holds: holdsNamedSchemas, passive: true},
	"$defs":                 {holds: holdsNamedSchemas, passive: true},
	"contentSchema":         {holds: holdsSchemas, passive: true},
	"properties":            {holds: holdsNamedSchemas},
	"patternProperties":     {holds: holdsNamedSchemas},
	"additionalProperties":  {holds: holdsSchemas},
	"propertyNames":         {holds: holdsSchemas, since: draft6},
	"unevaluatedProperties": {holds: holdsSchemas, since: draft2019},
	"items":                 {holds: holdsSchemas},
	"prefixItems":           {holds: holdsSchemas, since: draft2020},
	"additionalItems":       {holds: holdsSchemas, until: draft2019},
	"contains":              {holds: holdsSchemas, since: draft6},
	"unevaluatedItems":      {holds: holdsSchemas, since: draft2019},
	"allOf":                 {holds: holdsSchemas, inPlace: true},
	"anyOf":                 {holds: holdsSchemas, inPlace: true},
	"oneOf":                 {holds: holdsSchemas, inPlace: true},
	"not":                   {holds: holdsSchemas, inPlace: true},
	"if":                    {holds: holdsSchemas, inPlace: true, since: draft7},
	"then":                  {holds: holdsSchemas, inPlace: true, since: draft7, needs: "if"},
	"else":                  {holds: holdsSchemas, inPlace: true, since: draft7, needs: "if"},
	"dependencies":          {holds: holdsNamedSchemas, inPlace: true},
	"dependentSchemas":      {holds: holdsNamedSchemas, inPlace: true, since: draft2019},
}

// unenforced lists keywords that look like rules but would not be enforced
// correctly. Each maps to the advice for the error message.
var unenforced = map[string]string{
	"$dynamicRef":     `use "$ref"`,
	"$recursiveRef":   `use "$ref"`,
	"regexProperties": `use "propertyNames" with the format "regex"`,
	"min":             `rename it to "minimum"`,
	"max":             `rename it to "maximum"`,
	"fields":          `rename it to "properties"`,
	"max_null":        `move it to the contract's top-level "max_null", which maps paths to percentages`,
}

// annotations lists the keywords that state no rule, in any draft or in a common extension, so that skipping them
// needs no warning. The keyword "self" is Snowplow's, and OpenAPI's "discriminator" only repeats what a oneOf says.
var annotations = []string{
	"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment",
	"title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly",
	"contentEncoding", "contentMediaType", "self", "$supersedes", "$supersededBy", "discriminator",
}

// IsRule reports whether a keyword can make a record invalid.
func IsRule(word string) bool {
	k, known := keywords[word]
	return known && !k.passive
}

// schemasIn returns the schemas in a keyword's value.
func (k keyword) schemasIn(value *Value) []*Value {
	switch {
	case k.holds == holdsNamedSchemas, k.holds == holdsSchemas && value.Is(Array):
		return value.Elems
	case k.holds == holdsSchemas:
		return []*Value{value}
	}
	return nil
}

// inPlace returns the schemas that apply to the same value as schema does.
func inPlace(schema *Value) []*Value {
	var schemas []*Value
	if schema.Target != nil {
		schemas = append(schemas, schema.Target)
	}
	for word, value := range schema.Members {
		k := keywords[word]
		if k.inPlace {
			schemas = append(schemas, k.schemasIn(value)...)
		}
	}
	return schemas
}

var dropPunctuation = strings.NewReplacer("_", "", "-", "", "$", "", " ", "")

// misspelt returns the keyword that differs from an unknown word by at most one edit, ignoring
// case and punctuation. It returns "" for any other word, which the standard treats
// as an annotation. Real schemas have annotations such as tsAdditionalProperties.
func misspelt(word string) (meant string) {
	_, known := keywords[word]
	if known || strings.HasPrefix(word, "x-") {
		return ""
	}
	plain := strings.ToLower(dropPunctuation.Replace(word))
	for rule := range keywords {
		candidate := strings.ToLower(dropPunctuation.Replace(rule))
		switch {
		case !IsRule(rule):
		case plain == candidate:
			return rule
		case len(candidate) <= len("not"), len(plain) > len(candidate)+1:
		case text.Distance(plain, candidate) == 1:
			meant = max(meant, rule) // Map order is random, so break ties by name.
		}
	}
	return meant
}
