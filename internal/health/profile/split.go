package profile

import (
	"encoding/json"
	"slices"

	"contractgateway/contract"
)

// maxFoundTypes limits the values of a discriminator that no contract declares.
const maxFoundTypes = 64

// Split divides a profile's records by the values of one possible discriminator.
//
// As long as the values' records look alike, a Split only counts them, and the whole profile describes each value. Once
// a new value comes with other keys, the Split is separated: each value then has a profile of its own. So nothing is
// lost before it is known which field names the event types, and a topic with one type pays only for the counts.
type Split struct {
	By    contract.EventType `json:"by"`
	Types []SplitType        `json:"types"`
	// Missed counts the records that were searched, and had no value that can name a type.
	Missed int64 `json:"missed,omitzero"`
	// Declared says that a contract or a person named the discriminator. Settled says that a Finder had found it
	// before the records came, so that they need not show it again.
	Declared bool `json:"declared,omitzero"`
	Settled  bool `json:"settled,omitzero"`

	// keys lead to By.Field. Both they and kind are set by the method field.
	keys []string
	kind fieldKind
	// earlier is the same Split in the windows before this one, or nil.
	earlier *Split
}

// SplitType is one value of a discriminator. Profile is nil unless its Split is separated.
type SplitType struct {
	Name    string   `json:"name"`
	Records int64    `json:"n"`
	Profile *Profile `json:"profile,omitzero"`
}

// SplitOn returns an empty profile that tells event types apart by the given discriminator, and looks for no other.
// For the zero discriminator it returns the zero Profile.
func SplitOn(by contract.EventType) *Profile {
	if by == (contract.EventType{}) {
		return &Profile{}
	}
	return &Profile{EventType: by, Splits: []*Split{{By: by, Declared: true}}}
}

// SplitBy returns the profile of each event type under a discriminator, or nil if no record is known to have it. Types
// that were not kept apart, because their records had the same keys, each get a copy of their shared statistics.
func (p *Profile) SplitBy(by contract.EventType) map[string]*Profile {
	s := p.split(by)
	if s == nil || len(s.Types) == 0 {
		return nil
	}
	events := make(map[string]*Profile, len(s.Types))
	for _, t := range s.Types {
		events[t.Name] = p.partOf(s, t)
	}
	return events
}

// Untyped counts the readable records that are known to have no event type under a discriminator.
func (p *Profile) Untyped(by contract.EventType) int64 {
	if s := p.split(by); s != nil {
		return s.Missed
	}
	return p.Root.Counts.Written()
}

// WithoutEvents returns a shallow copy of p that describes only all of its records together.
func (p *Profile) WithoutEvents() *Profile {
	whole := *p
	whole.EventType, whole.Events, whole.Splits, whole.Searched, whole.Aside, whole.splitPaths = contract.EventType{}, nil, nil, 0, nil, 0
	return &whole
}

// UnmarshalJSON reads a stored profile, and restores Events.
func (p *Profile) UnmarshalJSON(text []byte) error {
	type stored Profile
	if err := json.Unmarshal(text, (*stored)(p)); err != nil {
		return err
	}
	p.Events = p.SplitBy(p.EventType)
	return nil
}

func (p *Profile) split(by contract.EventType) *Split {
	for _, s := range p.Splits {
		if s.By == by {
			return s
		}
	}
	return nil
}

// HasDeclaredEvents reports whether a contract or a person named the discriminator in p.EventType.
func (p *Profile) HasDeclaredEvents() bool { return p.declared() != contract.EventType{} }

// declared returns the discriminator that a contract or a person named, or the zero value.
func (p *Profile) declared() contract.EventType {
	if s := p.split(p.EventType); s != nil && s.Declared {
		return s.By
	}
	return contract.EventType{}
}

// field returns the keys that lead to the Split's field, and what their names suggest.
func (s *Split) field() ([]string, fieldKind) {
	if s.keys == nil && s.By.Field != "" {
		s.keys = keysOf(s.By.Field)
		s.kind = kindOf(s.keys)
	}
	return s.keys, s.kind
}

func (s *Split) isConventional() bool {
	_, kind := s.field()
	return kind >= conventionalField
}

func (s *Split) isSeparated() bool { return len(s.Types) > 0 && s.Types[0].Profile != nil }

func (s *Split) index(name string) int {
	return slices.IndexFunc(s.Types, func(t SplitType) bool { return t.Name == name })
}

func (s *Split) records() (records int64) {
	for _, t := range s.Types {
		records += t.Records
	}
	return records
}

func (s *Split) isFull() bool {
	return len(s.Types) >= contract.MaxEvents || !s.Declared && len(s.Types) >= maxFoundTypes
}

// miss counts records for which s has no room. Unless s is known to name the event types, that shows its values to be
// unbounded, so it is left without any, and the next review drops it.
func (p *Profile) miss(s *Split, records int64) {
	s.Missed += records
	if s.By != p.EventType && !s.Declared && !s.Settled {
		s.Missed, s.Types = s.Missed+s.records(), nil
	}
}

// partOf returns the profile of one value of s: its own, or else a copy of p.
func (p *Profile) partOf(s *Split, t SplitType) *Profile {
	if t.Profile != nil {
		return t.Profile
	}
	part := &Profile{}
	part.Merge(p.WithoutEvents())
	if len(s.Types) == 1 && s.Missed == 0 && p.Records-p.Unreadable > t.Records {
		t.Records = p.Records - p.Unreadable // The count in s is only an estimate if the records were sampled.
	}
	part.Records, part.Unversioned, part.Unreadable, part.Skipped = t.Records, min(p.Unversioned, t.Records), 0, 0
	if s.By.Field != "" {
		part.Writers = nil
	}
	if len(s.Types) == 1 {
		return part
	}
	// The times of all values together would make each value look more frequent than it is.
	part.Arrivals = Spans{}
	part.Root.each(func(n *Node) {
		if n.Times != nil {
			n.Times.Instants = Spans{}
		}
	})
	if n := part.Root.Lookup(s.By.Field); n != nil && len(n.Tokens) > 0 {
		n.Tokens = []Token{{t.Name, n.Counts.Textual()}}
	}
	return part
}

// separate gives each value of s a profile. Call it before p takes in the records that differ.
func (p *Profile) separate(s *Split) {
	for i, t := range s.Types {
		s.Types[i].Profile = p.partOf(s, t)
	}
}

func (s *Split) join() {
	for i := range s.Types {
		s.Types[i].Profile = nil
	}
}

// separatesAtOnce reports whether a new value separates s whatever its records look like. Types that have the same
// keys may still differ in their nulls and values, and the first records of a window say little about that.
func (s *Split) separatesAtOnce() bool {
	return s.By.Field == "" || s.isConventional() && len(s.Types) == 1
}

// mergeSplits merges other's splits into p's. p must not have taken in the rest of other yet.
func (p *Profile) mergeSplits(other *Profile) {
	for _, s := range p.Splits {
		if other.split(s.By) == nil {
			s.Missed += other.Searched
		}
	}
	for _, theirs := range other.Splits {
		s := p.split(theirs.By)
		if s == nil {
			s = &Split{By: theirs.By, Missed: p.Searched, Settled: true, keys: theirs.keys, kind: theirs.kind}
			p.Splits = append(p.Splits, s)
		}
		s.Missed += theirs.Missed
		s.Declared, s.Settled = s.Declared || theirs.Declared, s.Settled && theirs.Settled
		p.mergeTypes(s, other, theirs)
	}
	p.Searched += other.Searched
}

func (p *Profile) mergeTypes(s *Split, other *Profile, theirs *Split) {
	separated := s.isSeparated() || theirs.isSeparated()
	if !separated && len(s.Types) > 0 && slices.ContainsFunc(theirs.Types, func(t SplitType) bool { return s.index(t.Name) < 0 }) {
		separated = s.separatesAtOnce() || keysDiffer(&p.Root, &other.Root, s.isConventional(), 0)
	}
	if separated {
		p.separate(s)
	}
	for _, t := range theirs.Types {
		at := s.index(t.Name)
		if at < 0 && s.isFull() {
			p.miss(s, t.Records)
			continue
		}
		if at < 0 {
			at, s.Types = len(s.Types), append(s.Types, SplitType{Name: t.Name})
		}
		s.Types[at].Records += t.Records
		if separated {
			ensure(&s.Types[at].Profile).Merge(other.partOf(theirs, t))
		}
	}
}

// eachPart calls visit for p, and for every profile inside it.
func (p *Profile) eachPart(visit func(*Profile)) {
	visit(p)
	for _, s := range p.Splits {
		for _, t := range s.Types {
			if t.Profile != nil {
				visit(t.Profile)
			}
		}
	}
	if p.Aside != nil {
		p.Aside.eachPart(visit)
	}
}
