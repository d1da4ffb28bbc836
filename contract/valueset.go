package contract

import (
	"cmp"
	"encoding/json"
	"slices"
)

// jsonKinds is a set of JSON types.
type jsonKinds uint8

const (
	jsonNull jsonKinds = 1 << iota
	jsonBoolean
	jsonInteger
	jsonFraction
	jsonString
	jsonArray
	jsonObject

	jsonNumber = jsonInteger | jsonFraction
	jsonAll    = jsonObject<<1 - 1
)

// valueSet is a set of JSON values that includes every value that a schema accepts. Unlike fields, value sets can be
// intersected and united. They are shared, so they must not be modified once built. A nil *valueSet is the set of all
// values.
type valueSet struct {
	kinds jsonKinds
	// loose means that the set may include values that its schema rejects.
	loose bool
	// choices lists the values other than null. Nil allows all.
	choices     []schemaChoice
	description string

	numberRules
	stringRules
	arrayRules
	objectRules
}

type numberRules struct{ low, high schemaBound }

type stringRules struct {
	characters      schemaSpan
	pattern, format string
}

type arrayRules struct {
	length schemaSpan
	items  *valueSet
}

type objectRules struct {
	keys []schemaKey
	// rest is the set of values allowed under undeclared keys. If it is nil, unknown_fields decides about those keys.
	rest *valueSet
}

// schemaChoice is one scalar of an enum. Equal values have equal ids.
type schemaChoice struct {
	kind jsonKinds
	id   string
	text json.RawMessage
}

type schemaKey struct {
	name     string
	values   *valueSet
	required bool
}

// schemaBound is a numeric limit. Its zero value is no limit.
type schemaBound struct {
	number    json.Number
	exclusive bool
}

// tighter returns the stricter of two lower (+1) or upper (-1) bounds.
func (a schemaBound) tighter(b schemaBound, direction int) schemaBound {
	if a.number == "" || b.number == "" {
		return cmp.Or(a, b)
	}
	order := exactValue(a.number).Cmp(exactValue(b.number)) * direction
	if order > 0 || order == 0 && a.exclusive {
		return a
	}
	return b
}

// schemaSpan bounds a length. Its zero value allows any.
type schemaSpan struct {
	least, most int
	capped      bool
}

func (a schemaSpan) within(b schemaSpan) schemaSpan {
	if b.capped && (!a.capped || b.most < a.most) {
		a.most, a.capped = b.most, true
	}
	a.least = max(a.least, b.least)
	return a
}

// setAlgebra combines value sets within a budget of steps, because references can make a small schema describe an
// enormous tree. Once the budget is spent, every result is unknownSet.
type setAlgebra struct{ steps int }

const maxSetSteps = 500_000

var (
	anySet = &valueSet{kinds: jsonAll}
	// unknownSet stands for rules that only the JSON Schema library can check. Those rules may declare any key, so
	// unknownSet allows every key, and unknown_fields neither strips nor forbids any.
	unknownSet = &valueSet{kinds: jsonAll, loose: true, objectRules: objectRules{rest: anySet}}
)

func (g *setAlgebra) exhausted(a, b *valueSet) bool {
	g.steps += 1 + len(a.keys) + len(b.keys) + len(a.choices) + len(b.choices)
	return g.steps > maxSetSteps
}

// both returns the intersection of a and b.
func (g *setAlgebra) both(a, b *valueSet) *valueSet {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	if g.exhausted(a, b) {
		return unknownSet
	}
	s := &valueSet{
		kinds:       a.kinds & b.kinds,
		loose:       a.loose || b.loose || schemaClash(a.pattern, b.pattern) || schemaClash(a.format, b.format),
		description: cmp.Or(a.description, b.description),
		numberRules: numberRules{a.low.tighter(b.low, +1), a.high.tighter(b.high, -1)},
		stringRules: stringRules{a.characters.within(b.characters), cmp.Or(a.pattern, b.pattern), cmp.Or(a.format, b.format)},
		arrayRules:  arrayRules{a.length.within(b.length), g.both(a.items, b.items)},
		objectRules: objectRules{rest: g.both(a.rest, b.rest)},
	}
	s.keys = pairKeys(a, b, func(x, y schemaKey) schemaKey {
		return schemaKey{x.name, g.both(x.values, y.values), x.required || y.required}
	})
	switch {
	case a.choices != nil && b.choices != nil:
		s.choose(sharedChoices(a, b))
	case a.choices != nil:
		s.choose(a.choices)
	case b.choices != nil:
		s.choose(b.choices)
	}
	return s
}

func schemaClash(a, b string) bool { return a != "" && b != "" && a != b }

// choose restricts a set that is still being built to the given choices. It drops the choices whose type the set does
// not allow.
func (s *valueSet) choose(choices []schemaChoice) {
	allowed, seen := s.kinds, map[string]bool{}
	s.kinds &= jsonNull
	s.choices = []schemaChoice{}
	for _, choice := range choices {
		if choice.kind&allowed != 0 && !seen[choice.id] {
			seen[choice.id] = true
			s.kinds |= choice.kind
			s.choices = append(s.choices, choice)
		}
	}
}

func sharedChoices(a, b *valueSet) []schemaChoice {
	inB := map[string]bool{}
	for _, choice := range b.choices {
		inB[choice.id] = true
	}
	return slices.DeleteFunc(slices.Clone(a.choices), func(choice schemaChoice) bool { return !inB[choice.id] })
}

// pairKeys calls merge for every key that a or b declares. A side that does not declare the key contributes its rule
// for undeclared keys.
func pairKeys(a, b *valueSet, merge func(x, y schemaKey) schemaKey) []schemaKey {
	onlyB := make(map[string]schemaKey, len(b.keys))
	for _, y := range b.keys {
		onlyB[y.name] = y
	}
	var keys []schemaKey
	for _, x := range a.keys {
		y, declared := onlyB[x.name]
		if !declared {
			y = schemaKey{name: x.name, values: b.rest}
		}
		delete(onlyB, x.name)
		keys = append(keys, merge(x, y))
	}
	for _, y := range b.keys {
		if _, left := onlyB[y.name]; left {
			keys = append(keys, merge(schemaKey{name: y.name, values: a.rest}, y))
		}
	}
	return keys
}

// either returns the union of a and b, for anyOf or, if exclusive is set, for oneOf. The result is exact only if a and
// b have no type in common, or are both plain enums.
func (g *setAlgebra) either(a, b *valueSet, exclusive bool) *valueSet {
	if a == nil && b == nil {
		return nil
	}
	a, b = cmp.Or(a, anySet), cmp.Or(b, anySet)
	if g.exhausted(a, b) {
		return unknownSet
	}
	s := &valueSet{kinds: a.kinds | b.kinds, loose: a.loose || b.loose, description: cmp.Or(a.description, b.description)}
	// only returns a or b if just that side allows the kind. If both do, it returns a set without rules.
	only := func(kind jsonKinds) *valueSet {
		switch {
		case b.kinds&kind == 0:
			return a
		case a.kinds&kind == 0:
			return b
		}
		return anySet
	}
	s.numberRules, s.stringRules = only(jsonNumber).numberRules, only(jsonString).stringRules
	s.arrayRules, s.objectRules = only(jsonArray).arrayRules, only(jsonObject).objectRules
	shared := a.kinds & b.kinds
	if a.kinds&jsonNumber != 0 && b.kinds&jsonNumber != 0 {
		shared |= jsonNumber
	}
	if shared&jsonArray != 0 {
		s.items = g.either(a.items, b.items, false)
	}
	if shared&jsonObject != 0 {
		s.objectRules = g.eitherObject(a, b)
	}
	if a.listed() && b.listed() {
		s.choose(slices.Concat(a.choices, b.choices))
		if a.plain() && b.plain() && (!exclusive || len(sharedChoices(a, b)) == 0) {
			shared &= jsonNull
		}
	} else if len(a.choices)+len(b.choices) > 0 {
		s.loose = true
	}
	if !exclusive {
		shared &^= jsonNull
	}
	s.loose = s.loose || shared != 0
	return s
}

// eitherObject keeps every key that either side declares, so that unknown_fields does not treat the keys of one branch
// as undeclared.
func (g *setAlgebra) eitherObject(a, b *valueSet) objectRules {
	object := objectRules{keys: pairKeys(a, b, func(x, y schemaKey) schemaKey {
		return schemaKey{x.name, g.either(x.values, y.values, false), x.required && y.required}
	})}
	if a.rest != nil && b.rest != nil || a.isMap() || b.isMap() {
		object.rest = g.either(a.rest, b.rest, false)
	}
	return object
}

func (s *valueSet) isMap() bool { return s.rest != nil && s.rest.kinds != 0 }

// listed reports whether the set holds nothing but its choices and possibly null.
func (s *valueSet) listed() bool { return s.choices != nil || s.kinds&^jsonNull == 0 }

// plain reports whether the set has no rule for numbers or strings.
func (s *valueSet) plain() bool {
	return s.numberRules == numberRules{} && s.stringRules == stringRules{}
}
