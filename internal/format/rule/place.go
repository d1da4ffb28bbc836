package rule

import (
	"iter"
	"maps"
	"slices"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
)

// Place is a path of a record that a rule reads, or that leads to one. A nil Place stands for any other path.
type Place struct {
	Kind Kind
	need need
	// The place's value is in the slot at offset, within the frame whose index is frameIndex.
	frameIndex, offset int32
	frame              *frame

	set     *Set
	typ     *Type
	parent  *Place
	fields  map[string]*Place
	element *Place
	// path is in the form of package fieldpath, and source is how a rule writes it.
	path, source string
}

// need is how much the rules must know about a value.
type need uint8

const (
	needNothing need = iota
	needPresence
	needValue
)

// frame describes a run of slots in a Record. The record has one, and so has each item of a list and each entry of
// a map. The fields of nested objects are in the frame of the outermost object.
type frame struct{ index, width int32 }

// An element's frame starts with a link to the next one. In a map, the entry's key follows.
const linkSlot, keySlot = 0, 1

func (s *Set) newPlace(parent *Place, t *Type, path, source string) *Place {
	p := &Place{Kind: t.Kind, set: s, typ: t, parent: parent, path: path, source: source, frame: s.root}
	switch {
	case parent == nil:
	case parent.Kind == Object:
		p.frame = parent.frame
	default:
		p.frame = &frame{index: s.frames, width: linkSlot + 1}
		if parent.Kind == Map {
			p.frame.width = keySlot + 1
		}
		s.frames++
	}
	p.frameIndex = p.frame.index
	switch t.Kind {
	case List:
		p.element = s.newPlace(p, t.Element, fieldpath.Items(path), fieldpath.Items(source))
	case Map:
		p.element = s.newPlace(p, t.Element, fieldpath.Values(path), fieldpath.Values(source))
	}
	return p
}

// IsRead reports whether the value at p must be put into a Record.
func (p *Place) IsRead() bool { return p != nil && p.need != needNothing }

// Field returns the place of an object's field, or nil.
func (p *Place) Field(name string) *Place {
	if p == nil {
		return nil
	}
	return p.fields[name]
}

// Fields yields the places of an object's fields, with their names.
func (p *Place) Fields() iter.Seq2[string, *Place] { return maps.All(p.fields) }

// Element returns the place of the elements if p is of the given kind, which is List or Map. Otherwise it returns nil.
func (p *Place) Element(kind Kind) *Place {
	if p == nil || p.Kind != kind || !p.element.IsRead() {
		return nil
	}
	return p.element
}

// selectField returns the place of the field that a rule names.
func (p *Place) selectField(name string) (*Place, *Error) {
	if p.fields[name] != nil {
		return p.fields[name], nil
	}
	t, source := p.typ.Fields[name], fieldpath.Key(p.source, name)
	if t == nil {
		known := slices.Sorted(maps.Keys(p.typ.Fields))
		if p != p.set.Headers {
			return nil, &Error{text.Quote(source) + " is not a declared field", text.Suggest(name, known)}
		}
		meant := text.Closest(name, known)
		if meant != "" {
			return nil, &Error{"the header " + text.Quote(name) + " is not declared", "write " + text.Quote(meant) + ", or declare it under `headers`"}
		}
		t = optionalString
	}
	if p.fields == nil {
		p.fields = map[string]*Place{}
	}
	p.fields[name] = p.set.newPlace(p, t, fieldpath.Key(p.path, name), source)
	return p.fields[name], nil
}

// require gives p a slot. The value of a list or a map includes its elements.
func (p *Place) require(n need) {
	if p.need == needNothing {
		p.offset = p.frame.width
		p.frame.width++
	}
	p.need = max(p.need, n)
	if n == needValue && p.element != nil {
		p.element.require(n)
	}
}

// mayBeMissing reports whether a good record can lack a value at p.
func (p *Place) mayBeMissing() bool {
	return p != nil && (p.typ.Optional || p.frame != p.set.root || p.parent.mayBeMissing())
}

func (p *Place) variable() *Place {
	if p.parent == nil {
		return p
	}
	return p.parent.variable()
}
