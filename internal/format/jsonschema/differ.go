package jsonschema

import (
	"math/big"
	"slices"

	"contractgateway/internal/base/fieldpath"
)

// Difference is a rule in which two schemas differ.
type Difference struct {
	// Field is the path of the value that the rule applies to, and Rule is the keyword.
	Field, Rule string
	// Before and After are the keyword's values. Each is nil where the schema lacks it.
	Before, After *Value
}

// Bundle is the text of a bundled schema, with the changes that its contract makes to formats.
type Bundle struct {
	Text    []byte
	Formats Formats
}

// Differences compares two bundled schemas. The zero Bundle stands for the empty schema. It follows
// references, and ignores annotations and the order of keys. It descends into properties,
// additionalProperties, items and allOf, and compares other keywords as a whole.
func Differences(before, after Bundle) []Difference {
	var roots [2]*Value
	for i, bundle := range []Bundle{before, after} {
		if bundle.Text != nil {
			loaded, err := LoadWithFormats(bundle.Text, nil, bundle.Formats)
			if err != nil {
				return []Difference{{Rule: "$schema"}}
			}
			roots[i] = loaded.Root
		}
	}
	if before.Text != nil && after.Text != nil && draftOf(roots[0]) != draftOf(roots[1]) {
		return []Difference{{Rule: "$schema"}}
	}
	d := differ{walked: map[[2]*Value]bool{}}
	d.walk("", roots[0], roots[1])
	return d.found
}

type differ struct {
	walked map[[2]*Value]bool
	found  []Difference
}

func (d *differ) walk(path string, a, b *Value) {
	if d.walked[[2]*Value{a, b}] {
		return
	}
	d.walked[[2]*Value{a, b}] = true
	if allowsNothing(a) || allowsNothing(b) {
		if allowsNothing(a) != allowsNothing(b) {
			d.found = append(d.found, Difference{path, "type", a, b})
		}
		return
	}
	either := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return a.Get(word) != nil || b.Get(word) != nil })
	}
	// These keywords change which keys or items the others apply to, so descending would give wrong paths.
	keysPlain, itemsPlain := !either("patternProperties", "unevaluatedProperties"), !either("prefixItems", "unevaluatedItems")
	for _, word := range union(a, b) {
		x, y := a.Get(word), b.Get(word)
		switch {
		case !IsRule(word):
		case word == "$ref":
			d.walk(path, target(a), target(b))
		case word == "properties" && keysPlain:
			for _, name := range union(x, y) {
				d.walk(fieldpath.Key(path, name), x.Get(name), y.Get(name))
			}
		case word == "additionalProperties" && keysPlain:
			d.walk(fieldpath.Values(path), x, y)
		case word == "items" && itemsPlain && !x.Is(Array) && !y.Is(Array):
			d.walk(fieldpath.Items(path), x, y)
		case word == "allOf" && len(x.List()) == len(y.List()):
			for i := range x.List() {
				d.walk(path, x.List()[i], y.List()[i])
			}
		case !comparison{}.keyword(word, a, b):
			d.found = append(d.found, Difference{path, word, x, y})
		}
	}
}

func allowsNothing(schema *Value) bool { return schema != nil && schema.Scalar == false }

func target(schema *Value) *Value {
	if schema == nil {
		return nil
	}
	return schema.Target
}

// union lists the keys of two objects, either of which may be nil.
func union(a, b *Value) (keys []string) {
	for key := range a.Members {
		keys = append(keys, key)
	}
	for key := range b.Members {
		if a.Get(key) == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// comparison tests whole schemas for equality. It holds the pairs that it has
// already visited, so that recursive schemas do not make it loop.
type comparison map[[2]*Value]bool

func (s comparison) schema(a, b *Value) bool {
	if !a.Is(Object) || !b.Is(Object) {
		return a != nil && equal(a, b)
	}
	if s[[2]*Value{a, b}] {
		return true
	}
	s[[2]*Value{a, b}] = true
	return !slices.ContainsFunc(union(a, b), func(word string) bool { return IsRule(word) && !s.keyword(word, a, b) })
}

func (s comparison) keyword(word string, a, b *Value) bool {
	x, y, k := a.Get(word), b.Get(word), keywords[word]
	switch {
	case x == nil || y == nil:
		return false
	case word == "$ref":
		return s.schema(a.Target, b.Target)
	case word == "format":
		return a.Format() == b.Format()
	case k.holds == holdsNamedSchemas:
		return !slices.ContainsFunc(union(x, y), func(name string) bool { return !s.schema(x.Get(name), y.Get(name)) })
	case k.holds == holdsSchemas:
		return x.Kind == y.Kind && slices.EqualFunc(k.schemasIn(x), k.schemasIn(y), s.schema)
	}
	return equal(x, y) || word != "const" && sameSet(x, y)
}

// sameSet reports whether two arrays have the same elements, compared as JSON text, in any order.
func sameSet(a, b *Value) bool {
	sorted := func(list *Value) (texts []string) {
		for _, value := range list.Elems {
			texts = append(texts, string(value.JSON()))
		}
		slices.Sort(texts)
		return texts
	}
	return a.Is(Array) && b.Is(Array) && slices.Equal(sorted(a), sorted(b))
}

// equal reports whether two values are the same JSON.
func equal(a, b *Value) bool {
	switch {
	case b == nil || a.Kind != b.Kind || len(a.Elems) != len(b.Elems):
		return false
	case a.Is(Number) && a.Scalar != b.Scalar:
		x, _ := new(big.Rat).SetString(a.Text())
		y, _ := new(big.Rat).SetString(b.Text())
		return x != nil && y != nil && x.Cmp(y) == 0
	case a.Is(Object):
		return !slices.ContainsFunc(a.Keys, func(key string) bool { return !equal(a.written(key), b.written(key)) })
	}
	return a.Scalar == b.Scalar && slices.EqualFunc(a.Elems, b.Elems, equal)
}
