package schemadoc

import (
	"math/big"
	"slices"
)

// Differ finds a rule in which two bundled schemas differ, and returns its JSON
// pointer. It follows references, and passes over notes, the order of keys, and
// properties that only the later schema declares. It passes over differences in
// the explained keywords too, though not in the schemas that they hold.
func Differ(before, after []byte, explained []string) (pointer string, differs bool) {
	a, errBefore := Load(before, nil)
	b, errAfter := Load(after, nil)
	if errBefore != nil || errAfter != nil {
		return "", true
	}
	if draftOf(a.Root) != draftOf(b.Root) {
		return "/$schema", true
	}
	d := differ{explained: explained, seen: map[[2]*Value]bool{}}
	if place := d.schema(a.Root, b.Root); place != nil {
		return place.pointer, true
	}
	return "", false
}

// differ's methods return the first place that differs, or nil.
type differ struct {
	explained []string
	seen      map[[2]*Value]bool
}

func (d differ) schema(a, b *Value) *Value {
	if !a.Is(Object) || !b.Is(Object) {
		return unless(equal(a, b), b)
	}
	if d.seen[[2]*Value{a, b}] {
		return nil
	}
	d.seen[[2]*Value{a, b}] = true
	for _, word := range slices.Concat(a.Keys, b.Keys) {
		if !IsRule(word) {
			continue
		}
		if place := d.keyword(word, a, b); place != nil {
			return place
		}
	}
	return nil
}

func (d differ) keyword(word string, a, b *Value) *Value {
	x, y, explained := a.Get(word), b.Get(word), slices.Contains(d.explained, word)
	k := keywords[word]
	switch {
	case x == nil:
		return unless(explained || word == "properties", y)
	case y == nil:
		return unless(explained, x)
	case word == "$ref":
		return d.schema(a.Target, b.Target)
	case k.holds == holdsNamedSchemas:
		return d.named(x, y, word == "properties", explained)
	case k.holds != holdsSchemas:
		return unless(explained || equal(x, y) || word != "const" && sameSet(x, y), y)
	}
	were, are := k.schemasIn(x), k.schemasIn(y)
	if x.Kind != y.Kind || len(were) != len(are) {
		return unless(explained, y)
	}
	for i := range were {
		if place := d.schema(were[i], are[i]); place != nil {
			return place
		}
	}
	return nil
}

func (d differ) named(x, y *Value, mayGrow, explained bool) *Value {
	for name, was := range x.Members {
		place := unless(explained, was)
		if now := y.Get(name); now != nil {
			place = d.schema(was, now)
		}
		if place != nil {
			return place
		}
	}
	return unless(mayGrow || len(x.Keys) == len(y.Keys), y)
}

func unless(same bool, place *Value) *Value {
	if same {
		return nil
	}
	return place
}

// sameSet reports whether two arrays hold the same texts in any order.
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
		return !slices.ContainsFunc(a.Keys, func(key string) bool { return !equal(a.Get(key), b.Get(key)) })
	}
	return a.Scalar == b.Scalar && slices.EqualFunc(a.Elems, b.Elems, equal)
}
