package jsonschema

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// check refuses a schema's keywords that are misspelt or that the library would enforce
// wrongly, and warns of those that have no effect. It does not look at subschemas.
func (b *bundler) check(schema *Value) error {
	named := schema.Get("$schema")
	if named != nil {
		switch draftNamed(named.Text()) {
		case b.draft:
			named.standIn = b.draft.url()
		case 0:
			return named.refuse("name draft-04, draft-06, draft-07, 2019-09 or 2020-12 of json-schema.org", "%q is not a known draft", named.Text())
		default:
			return named.refuse(`give every part the same "$schema"`, "the rest of the schema is %s", b.draft)
		}
	}
	for word, value := range schema.Members {
		_, known := keywords[word]
		var err error
		switch {
		case !known:
			err = b.checkUnknown(word, value)
		case IsRule(word):
			err = b.checkRule(schema, word)
		}
		if err != nil && !b.lenient {
			return err
		}
	}
	return nil
}

func (b *bundler) checkUnknown(word string, value *Value) error {
	meant := misspelt(word)
	switch {
	case unenforced[word] != "":
		return value.refuse(unenforced[word], "%q cannot be enforced", word)
	case meant != "":
		return value.refuse(`rename it to "`+meant+`", or start it with "x-" if it is a note`, "unknown keyword %q", word)
	case word == "nullable":
		b.warnings.add(value, `list "null" under "type" to allow null`, `"nullable" is not JSON Schema, and has no effect`)
	case !strings.HasPrefix(word, "x-") && !slices.Contains(annotations, word):
		b.warnings.add(value, `start it with "x-" if it is a note`, fmt.Sprintf("the unknown keyword %q is not checked", word))
	}
	return nil
}

func (b *bundler) checkRule(schema *Value, word string) error {
	value := schema.Get(word)
	cause, remedy := b.draft.ignores(schema, word)
	switch {
	case cause != "":
		value.ignored = true
		b.warnings.add(value, remedy, cause)
		if word == "pattern" && value.Is(String) {
			value.standIn = "ignored" // The library's metaschema would still require RE2.
		}
	case word == "enum" && value.Is(Array) && len(value.Elems) == 0:
		return value.refuse("list the allowed values", `"enum" is empty`)
	case word == "format" && value.Is(String):
		return b.checkFormat(value)
	case word == "pattern" && value.Is(String):
		return b.checkPattern(value)
	case word == "patternProperties":
		return b.checkKeyPatterns(value)
	case keywords[word].holds == holdsCount && value.Is(Number):
		count, _ := strconv.ParseFloat(value.Text(), 64)
		if count > math.MaxInt32 {
			return value.refuse("lower it, or remove it", "%q is above %d", word, math.MaxInt32)
		}
	}
	return nil
}

// ignores says why the standard ignores a keyword in this draft, or beside the schema's other keywords. The cause is
// empty if the keyword has an effect.
func (d draft) ignores(schema *Value, word string) (cause, remedy string) {
	k := keywords[word]
	switch {
	case d < k.since:
		return fmt.Sprintf("%s ignores %q", d, word), `name ` + k.since.String() + ` or later under "$schema"`
	case k.until != 0 && d > k.until:
		return fmt.Sprintf("%s ignores %q", d, word), `name ` + k.until.String() + ` or earlier under "$schema"`
	case d < draft2019 && word != "$ref" && schema.Get("$ref") != nil:
		return fmt.Sprintf(`%s ignores %q beside "$ref"`, d, word), `move the "$ref" into an "allOf"`
	case k.needs != "" && schema.Get(k.needs) == nil:
		return fmt.Sprintf("%q does nothing without %q", word, k.needs), `add "` + k.needs + `", or remove it`
	case word == "additionalItems" && !schema.Get("items").Is(Array):
		return fmt.Sprintf(`%q does nothing unless "items" is an array`, word), "remove it"
	}
	return "", ""
}

// warnings keeps the first place of each cause and counts the others, so that a format which is used a hundred times
// does not hide the other warnings. The size of the schema bounds it.
type warnings struct {
	first  []Error
	places map[string]int
}

func (w *warnings) add(at *Value, remedy, cause string) {
	if w.places == nil {
		w.places = map[string]int{}
	}
	w.places[cause]++
	if w.places[cause] == 1 {
		w.first = append(w.first, Error{File: at.file, Pointer: at.pointer, Cause: cause, Remedy: remedy})
	}
}

func (w *warnings) list() (list []*Error) {
	for _, warning := range w.first {
		places := w.places[warning.Cause]
		if places > 1 {
			warning.Cause += fmt.Sprintf(" (the first of %d places)", places)
		}
		list = append(list, &warning)
	}
	return list
}
