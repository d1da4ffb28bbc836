package contract

import (
	"cmp"
	"encoding/json"
	"math"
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

// schemaShape is a set of JSON values that holds all those that a schema
// accepts. Shapes can be intersected and united, which fields cannot. They are
// shared, so none changes once built, and nil is the shape of every value.
type schemaShape struct {
	kinds jsonKinds
	// loose marks a shape that may hold values which its schema rejects.
	loose bool
	// choices lists the values other than null. Nil allows all.
	choices     []schemaChoice
	description string

	numberShape
	stringShape
	arrayShape
	objectShape
}

type numberShape struct{ low, high schemaBound }

type stringShape struct {
	characters      schemaSpan
	pattern, format string
}

type arrayShape struct {
	length schemaSpan
	items  *schemaShape
}

type objectShape struct {
	keys []schemaKey
	// rest is the shape under each undeclared key. Nil leaves them to the policy.
	rest *schemaShape
}

// schemaChoice is one scalar of an enum. Equal values have equal ids.
type schemaChoice struct {
	kind jsonKinds
	id   string
	text json.RawMessage
}

type schemaKey struct {
	name     string
	shape    *schemaShape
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

func (a schemaSpan) ceiling() int {
	if !a.capped {
		return math.MaxInt
	}
	return a.most
}

func (a schemaSpan) within(b schemaSpan) schemaSpan {
	if b.ceiling() < a.ceiling() {
		a.most, a.capped = b.most, true
	}
	a.least = max(a.least, b.least)
	return a
}

// shapeAlgebra combines shapes within a budget, because references can make a
// small schema describe an enormous tree. Past it every result is unknownShape.
type shapeAlgebra struct{ steps int }

const maxShapeSteps = 500_000

var (
	anyShape = &schemaShape{kinds: jsonAll}
	// unknownShape stands for rules that only the library can judge. Since they
	// may declare any key, it leaves none for the policy to strip or forbid.
	unknownShape = &schemaShape{kinds: jsonAll, loose: true, objectShape: objectShape{rest: anyShape}}
)

func (g *shapeAlgebra) exhausted(a, b *schemaShape) bool {
	g.steps += 1 + len(a.keys) + len(b.keys) + len(a.choices) + len(b.choices)
	return g.steps > maxShapeSteps
}

// both returns the shape of the values in a and in b.
func (g *shapeAlgebra) both(a, b *schemaShape) *schemaShape {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	if g.exhausted(a, b) {
		return unknownShape
	}
	s := &schemaShape{
		kinds:       a.kinds & b.kinds,
		loose:       a.loose || b.loose || schemaClash(a.pattern, b.pattern) || schemaClash(a.format, b.format),
		description: cmp.Or(a.description, b.description),
		numberShape: numberShape{a.low.tighter(b.low, +1), a.high.tighter(b.high, -1)},
		stringShape: stringShape{a.characters.within(b.characters), cmp.Or(a.pattern, b.pattern), cmp.Or(a.format, b.format)},
		arrayShape:  arrayShape{a.length.within(b.length), g.both(a.items, b.items)},
		objectShape: objectShape{rest: g.both(a.rest, b.rest)},
	}
	s.keys = pairKeys(a, b, func(x, y schemaKey) schemaKey {
		return schemaKey{x.name, g.both(x.shape, y.shape), x.required || y.required}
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

// choose narrows a new shape to those choices that are of its kinds.
func (s *schemaShape) choose(choices []schemaChoice) {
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

func sharedChoices(a, b *schemaShape) []schemaChoice {
	inB := map[string]bool{}
	for _, choice := range b.choices {
		inB[choice.id] = true
	}
	return slices.DeleteFunc(slices.Clone(a.choices), func(choice schemaChoice) bool { return !inB[choice.id] })
}

// pairKeys merges what a and b each say of every key that either declares.
func pairKeys(a, b *schemaShape, merge func(x, y schemaKey) schemaKey) []schemaKey {
	onlyB := make(map[string]schemaKey, len(b.keys))
	for _, y := range b.keys {
		onlyB[y.name] = y
	}
	var keys []schemaKey
	for _, x := range a.keys {
		y, declared := onlyB[x.name]
		if !declared {
			y = schemaKey{name: x.name, shape: b.rest}
		}
		delete(onlyB, x.name)
		keys = append(keys, merge(x, y))
	}
	for _, y := range b.keys {
		if _, left := onlyB[y.name]; left {
			keys = append(keys, merge(schemaKey{name: y.name, shape: a.rest}, y))
		}
	}
	return keys
}

// either returns the shape of the values in a or in b, but not in both if
// exclusive. It is exact when they differ in type or are plain lists of values.
func (g *shapeAlgebra) either(a, b *schemaShape, exclusive bool) *schemaShape {
	if a == nil && b == nil {
		return nil
	}
	a, b = cmp.Or(a, anyShape), cmp.Or(b, anyShape)
	if g.exhausted(a, b) {
		return unknownShape
	}
	s := &schemaShape{kinds: a.kinds | b.kinds, loose: a.loose || b.loose, description: cmp.Or(a.description, b.description)}
	// only returns the side that alone allows kind, and no rules if both do.
	only := func(kind jsonKinds) *schemaShape {
		switch {
		case b.kinds&kind == 0:
			return a
		case a.kinds&kind == 0:
			return b
		}
		return anyShape
	}
	s.numberShape, s.stringShape = only(jsonNumber).numberShape, only(jsonString).stringShape
	s.arrayShape, s.objectShape = only(jsonArray).arrayShape, only(jsonObject).objectShape
	shared := a.kinds & b.kinds
	if a.kinds&jsonNumber != 0 && b.kinds&jsonNumber != 0 {
		shared |= jsonNumber
	}
	if shared&jsonArray != 0 {
		s.items = g.either(a.items, b.items, false)
	}
	if shared&jsonObject != 0 {
		s.objectShape = g.eitherObject(a, b)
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

// eitherObject keeps every key that either side declares, so that the policy
// does not take one branch's keys for unknown.
func (g *shapeAlgebra) eitherObject(a, b *schemaShape) objectShape {
	object := objectShape{keys: pairKeys(a, b, func(x, y schemaKey) schemaKey {
		return schemaKey{x.name, g.either(x.shape, y.shape, false), x.required && y.required}
	})}
	if a.rest != nil && b.rest != nil || a.isMap() || b.isMap() {
		object.rest = g.either(a.rest, b.rest, false)
	}
	return object
}

func (s *schemaShape) isMap() bool { return s.rest != nil && s.rest.kinds != 0 }

// listed reports whether choices and null are all the values of the shape.
func (s *schemaShape) listed() bool { return s.choices != nil || s.kinds&^jsonNull == 0 }

// plain reports whether the shape has no rule for numbers or strings.
func (s *schemaShape) plain() bool {
	return s.numberShape == numberShape{} && s.stringShape == stringShape{}
}
