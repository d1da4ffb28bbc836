package jsonschema

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// draft is a version of JSON Schema. Later ones are greater.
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

// draftOf is the draft of a whole schema.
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

// keyword describes a word that states a rule or holds schemas.
type keyword struct {
	holds holding
	// inPlace marks schemas that apply to the value itself, not to its parts.
	inPlace bool
	// passive marks a word that judges nothing.
	passive bool
	// since and until bound the drafts that have the word. Zero is unbounded.
	since, until draft
	// needs is a keyword without which this one does nothing.
	needs string
}

type holding int

const (
	holdsData holding = iota
	holdsCount
	holdsSchemas // one, or an array of them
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

// unenforced maps words that read as rules, but would not be enforced rightly,
// to their remedies.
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

// IsRule reports whether a word of a schema can make a record invalid.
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
		if k := keywords[word]; k.inPlace {
			schemas = append(schemas, k.schemasIn(value)...)
		}
	}
	return schemas
}

// vet refuses the rules of one schema that would be skipped or misjudged.
func (d draft) vet(schema *Value) error {
	if named := schema.Get("$schema"); named != nil {
		switch draftNamed(named.Text()) {
		case d:
		case 0:
			return named.refuse("name draft-04, draft-06, draft-07, 2019-09 or 2020-12 of json-schema.org", "%q is not a known draft", named.Text())
		default:
			return named.refuse(`give every part the same "$schema"`, "the rest of the schema is %s", d)
		}
	}
	for word, value := range schema.Members {
		if remedy, found := unenforced[word]; found {
			return value.refuse(remedy, "%q cannot be enforced", word)
		}
		if _, known := keywords[word]; !known {
			if meant := misspelt(word); meant != "" {
				return value.refuse(`rename it to "`+meant+`", or start it with "x-" if it is a note`, "unknown keyword %q", word)
			}
		}
		if !IsRule(word) {
			continue
		}
		if err := d.vetPlace(schema, word); err != nil {
			return err
		}
		if err := vetValue(word, value); err != nil {
			return err
		}
	}
	return nil
}

// vetPlace refuses a rule that the standard ignores where it stands.
func (d draft) vetPlace(schema *Value, word string) error {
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

func vetValue(word string, value *Value) error {
	switch {
	case word == "enum" && value.Is(Array) && len(value.Elems) == 0:
		return value.refuse("list the allowed values", `"enum" is empty`)
	case word == "format" && value.Is(String) && Format(value.Text()) == nil:
		return value.refuse("remove it, or use one of "+formatNames(), "format %q cannot be checked", value.Text())
	case word == "pattern" && value.Is(String):
		return vetPattern(value, value.Text())
	case word == "patternProperties":
		for pattern, place := range value.Members {
			if err := vetPattern(place, pattern); err != nil {
				return err
			}
			place.keyPattern = regexp.MustCompile(pattern)
		}
	case keywords[word].holds == holdsCount && value.Is(Number):
		if count, _ := strconv.ParseFloat(value.Text(), 64); count > math.MaxInt32 {
			return value.refuse("lower it, or remove it", "%q is above %d", word, math.MaxInt32)
		}
	}
	return nil
}

func vetPattern(place *Value, pattern string) error {
	if _, err := regexp.Compile(pattern); err != nil {
		return place.refuse(`write it in RE2, which has no lookaround or backreferences and spells \u00e9 as \x{00e9}`,
			"the pattern does not compile: %q", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return nil
}

var dropPunctuation = strings.NewReplacer("_", "", "-", "", "$", "", " ", "")

// misspelt returns the rule that an unknown word is one slip away from, apart
// from case and punctuation. Any other unknown word is a note, as the standard
// says: real schemas hold such words as tsAdditionalProperties.
func misspelt(word string) (meant string) {
	if strings.HasPrefix(word, "x-") {
		return ""
	}
	plain := strings.ToLower(dropPunctuation.Replace(word))
	for rule := range keywords {
		candidate := strings.ToLower(dropPunctuation.Replace(rule))
		switch {
		case !IsRule(rule):
		case plain == candidate:
			return rule
		case len(candidate) > len("not") && oneSlipApart(plain, candidate):
			meant = max(meant, rule) // any fixed choice
		}
	}
	return meant
}

// oneSlipApart reports whether one letter was added, lost, changed or swapped.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) == 1
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
	return swapped || a[1:] == b || a == b[1:] || a[1:] == b[1:]
}
