package jsonschema

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/base/text"
)

// draft is a version of JSON Schema. A later draft has a greater value.
type draft int

const (
	draft4    draft = 4
	draft6    draft = 6
	draft7    draft = 7
	draft2019 draft = 2019
	draft2020 draft = 2020
)

// draftNamed returns the draft that a $schema names, or zero.
func draftNamed(url string) draft {
	_, name, _ := strings.Cut(strings.TrimSuffix(url, "#"), "://json-schema.org/")
	return map[string]draft{
		"draft-04/schema": draft4, "draft-06/schema": draft6, "draft-07/schema": draft7,
		"draft/2019-09/schema": draft2019, "draft/2020-12/schema": draft2020, "schema": draft2020,
	}[name]
}

// draftOf returns the draft that a root schema names. The default is 2020-12.
func draftOf(root *Value) draft { return cmp.Or(draftNamed(root.Get("$schema").Text()), draft2020) }

func (d draft) String() string {
	switch d {
	case draft2019:
		return "draft 2019-09"
	case draft2020:
		return "draft 2020-12"
	}
	return "draft-0" + strconv.Itoa(int(d))
}

func (d draft) idKeyword() string {
	if d == draft4 {
		return "id"
	}
	return "$id"
}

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
	"nullable":        `remove it, and list "null" under "type" to allow null`,
	"min":             `rename it to "minimum"`,
	"max":             `rename it to "maximum"`,
	"fields":          `rename it to "properties"`,
	"max_null":        `move it to the contract's top-level "max_null", which maps paths to percentages`,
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

// check refuses a schema's keywords that the library would ignore or enforce
// wrongly. It does not look at subschemas.
func (d draft) check(schema *Value) error {
	named := schema.Get("$schema")
	if named != nil {
		switch draftNamed(named.Text()) {
		case d:
		case 0:
			return named.refuse("name draft-04, draft-06, draft-07, 2019-09 or 2020-12 of json-schema.org", "%q is not a known draft", named.Text())
		default:
			return named.refuse(`give every part the same "$schema"`, "the rest of the schema is %s", d)
		}
	}
	for word, value := range schema.Members {
		remedy, found := unenforced[word]
		if found {
			return value.refuse(remedy, "%q cannot be enforced", word)
		}
		meant := misspelt(word)
		if meant != "" {
			return value.refuse(`rename it to "`+meant+`", or start it with "x-" if it is a note`, "unknown keyword %q", word)
		}
		if !IsRule(word) {
			continue
		}
		if err := d.checkContext(schema, word); err != nil {
			return err
		}
		if err := checkValue(word, value); err != nil {
			return err
		}
	}
	return nil
}

// checkContext refuses a keyword that the standard ignores in this draft, or beside the schema's other keywords.
func (d draft) checkContext(schema *Value, word string) error {
	k, value := keywords[word], schema.Get(word)
	switch {
	case d < k.since:
		return value.refuse(`name `+k.since.String()+` or later under "$schema"`, "%s ignores %q", d, word)
	case k.until != 0 && d > k.until:
		return value.refuse(`name `+k.until.String()+` or earlier under "$schema"`, "%s ignores %q", d, word)
	case d < draft2019 && word != "$ref" && schema.Get("$ref") != nil:
		return value.refuse(`move the "$ref" into an "allOf"`, `%s ignores %q beside "$ref"`, d, word)
	case k.needs != "" && schema.Get(k.needs) == nil:
		return value.refuse(`add "`+k.needs+`", or remove it`, "%q does nothing without %q", word, k.needs)
	case word == "additionalItems" && !schema.Get("items").Is(Array):
		return value.refuse("remove it", `%q does nothing unless "items" is an array`, word)
	}
	return nil
}

func checkValue(word string, value *Value) error {
	switch {
	case word == "enum" && value.Is(Array) && len(value.Elems) == 0:
		return value.refuse("list the allowed values", `"enum" is empty`)
	case word == "format" && value.Is(String) && Format(value.Text()) == nil:
		known := strings.Join(slices.Sorted(maps.Keys(jsonschema.Formats)), ", ")
		return value.refuse("remove it, or use one of "+known, "format %q cannot be checked", value.Text())
	case word == "pattern" && value.Is(String):
		return checkPattern(value, value.Text())
	case word == "patternProperties":
		for pattern, place := range value.Members {
			if err := checkPattern(place, pattern); err != nil {
				return err
			}
			place.keyPattern = regexp.MustCompile(pattern)
		}
	case keywords[word].holds == holdsCount && value.Is(Number):
		count, _ := strconv.ParseFloat(value.Text(), 64)
		if count > math.MaxInt32 {
			return value.refuse("lower it, or remove it", "%q is above %d", word, math.MaxInt32)
		}
	}
	return nil
}

func checkPattern(place *Value, pattern string) error {
	if _, err := regexp.Compile(pattern); err != nil {
		return place.refuse(`write it in RE2, which has no lookaround or backreferences and spells \u00e9 as \x{00e9}`,
			"the pattern does not compile: %q", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return nil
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
