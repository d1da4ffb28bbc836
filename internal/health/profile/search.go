package profile

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/validate"
)

const (
	// maxSplits limits the fields that a profile follows as possible discriminators.
	maxSplits = 16
	// A discriminator is in every record, so it is looked for only in a profile's first admittingRecords records.
	admittingRecords = 8
	// maxScalars limits the fields of one record that are looked at.
	maxScalars = 256
)

// scalar is a field of the record at hand that may be a discriminator. parent is nil at the top level.
type scalar struct{ parent, key, value []byte }

func (f *scalar) isAt(keys []string) bool {
	if f.parent == nil {
		return len(keys) == 1 && string(f.key) == keys[0]
	}
	return len(keys) == 2 && string(f.key) == keys[1] && string(f.parent) == keys[0]
}

// search counts a readable record in each of p's splits, and sets e.parts to the profiles of its types. Call it before
// p takes in the record. It reports whether a separated split has gained a type.
func (e *examiner) search(p *Profile, r *sample) (gained bool) {
	e.alone = nil
	if p.declared() == (contract.EventType{}) {
		admits := p.Examined < admittingRecords && !p.admitsNone
		if admits || len(p.Splits) > 0 {
			e.findScalars(r.value)
		}
		if admits {
			e.admit(p, r)
		}
	}
	for _, s := range p.Splits {
		types := len(s.Types)
		if part := e.count(p, s, e.typeOf(s, r), r); part != nil {
			e.parts = append(e.parts, typedPart{part, s.By})
			gained = gained || len(s.Types) > types
		}
	}
	p.Searched += r.weight
	clear(e.scalars)
	e.scalars, e.alone = e.scalars[:0], nil
	return gained
}

// findScalars lists the short strings and numbers at the top of a record, and one level below it.
func (e *examiner) findScalars(b []byte) {
	add := func(parent, key []byte, at span) {
		if c := b[at.start]; (c == '"' || isDigit(c)) && at.end-at.start <= maxTypeName+len(`""`) && len(e.scalars) < maxScalars {
			e.scalars = append(e.scalars, scalar{parent, key, b[at.start:at.end]})
		}
	}
	var objects [maxSplits]struct {
		key   []byte
		start int
	}
	count := 0
	for key, at := range members(b, jsonscan.Space(b, 0)) {
		add(nil, key, at)
		if b[at.start] == '{' && count < len(objects) {
			objects[count].key, objects[count].start = key, at.start
			count++
		}
	}
	for _, object := range objects[:count] {
		for key, at := range members(b, object.start) {
			add(object.key, key, at)
		}
	}
}

// admit starts a split for each header, schema and field of the record that could name its type.
func (e *examiner) admit(p *Profile, r *sample) {
	start := func(s *Split) {
		if p.split(s.By) == nil && (len(p.Splits) < maxSplits || s.By.Field == "" || s.isConventional() && len(p.Splits) < 2*maxSplits) {
			s.Missed, p.Splits = p.Searched, append(p.Splits, s)
		}
	}
	if header, _ := typeHeader(r.headers); header != "" {
		start(&Split{By: contract.EventType{Header: header}})
	}
	if r.schemaName != "" {
		start(&Split{By: contract.EventType{SchemaName: true}})
	}
	for _, f := range e.scalars {
		text := scalarText(f.value)
		if slices.ContainsFunc(p.Splits, func(s *Split) bool { return f.isAt(s.keys) }) || !isTypeName(string(text), eventField) {
			continue
		}
		path := ""
		if f.parent != nil {
			path = fieldpath.Key(path, string(f.parent))
		}
		s := &Split{By: contract.EventType{Field: fieldpath.Key(path, string(f.key))}}
		if _, kind := s.field(); kind != unrelatedField && isTypeName(string(text), kind) {
			start(s)
		}
	}
}

// typeOf returns the value that the record has for a split's discriminator, or nil.
func (e *examiner) typeOf(s *Split, r *sample) []byte {
	keys, _ := s.field()
	switch {
	case s.By.SchemaName:
		return []byte(r.schemaName)
	case s.By.Header != "":
		value, _ := validate.LastHeader(r.headers, s.By.Header)
		return value
	case s.Declared && keys != nil:
		return scalarText(valueAt(r.value, keys))
	}
	for i := range e.scalars {
		if e.scalars[i].isAt(keys) {
			return scalarText(e.scalars[i].value)
		}
	}
	return nil
}

// count counts the record under one value of s, and returns that value's profile if s is separated.
func (e *examiner) count(p *Profile, s *Split, name []byte, r *sample) *Profile {
	for i := range s.Types {
		if t := &s.Types[i]; t.Name == string(name) {
			t.Records += r.weight
			return t.Profile
		}
	}
	t := SplitType{Name: string(name), Records: r.weight}
	switch {
	case !s.accepts(t.Name):
		s.Missed += r.weight
		return nil
	case s.isFull():
		p.miss(s, r.weight)
		return nil
	case e.separates(p, s, t.Name, r):
		p.separate(s)
		t.Profile = &Profile{Envelope: p.Envelope}
	}
	s.Types = append(s.Types, t)
	return t.Profile
}

func (s *Split) accepts(name string) bool {
	_, kind := s.field()
	switch {
	case s.Declared:
		return isUsableName(name)
	case s.By.Field == "":
		return isTypeName(name, conventionalField)
	}
	return isTypeName(name, kind)
}

// separates reports whether s must be separated, now that a record has a value that is new to it.
func (e *examiner) separates(p *Profile, s *Split, name string, r *sample) bool {
	switch {
	case s.isSeparated(), s.Declared, s.Settled, s.earlier != nil && s.earlier.isSeparated():
		return true
	case len(s.Types) == 0:
		return false
	case s.earlier != nil && s.earlier.index(name) >= 0 && s.earlier.index(s.Types[0].Name) >= 0:
		return false // The earlier windows have shown these values to be alike.
	case s.separatesAtOnce():
		return true
	}
	if e.alone == nil {
		e.alone = &Profile{}
		e.describe(e.alone, r)
	}
	return keysDiffer(&p.Root, &e.alone.Root, s.isConventional(), 0)
}
