package profile

import "contractgateway/contract"

const (
	// A Finder settles on a field after at least finderRecords examined records, and only if the keys that the field
	// explains have a total strength of finderStrength. That is more than a profile asks, because it is for good.
	finderRecords  = 100
	finderStrength = 7.5
)

// Finder finds what tells a topic's event types apart, from windows that may each hold too little to show it. The zero
// Finder is ready to use, and it can be stored as JSON.
type Finder struct {
	// EventType is the zero value until the discriminator is found, and does not change afterwards.
	EventType contract.EventType `json:"event_type,omitzero"`
	// Earlier names the event types that had been seen before the window in which the discriminator was found.
	Earlier []string `json:"earlier,omitzero"`
	// Seen outlines the records so far: it has their keys, but no values. It is nil once the discriminator is found.
	Seen *Profile `json:"seen,omitzero"`
}

// Add takes in the next window, and keeps no reference to it.
func (f *Finder) Add(window *Profile) {
	if f.EventType != (contract.EventType{}) || len(window.Splits) == 0 && (window.Searched == 0 || f.isExperienced() && len(f.Seen.Splits) == 0) {
		return
	}
	seen := ensure(&f.Seen)
	earlier := map[contract.EventType][]SplitType{}
	for _, s := range seen.Splits {
		earlier[s.By] = s.Types
	}
	if s := window.split(window.EventType); s != nil && s.Settled {
		f.EventType = s.By
	} else {
		seen.merge(window)
		seen.eachPart((*Profile).outline)
		best := seen.review()
		if seen.Examined >= finderRecords && (best.rank > rankField || best.strength >= finderStrength) {
			f.EventType = seen.EventType
		}
	}
	if f.EventType != (contract.EventType{}) {
		f.Seen = nil
		for _, t := range earlier[f.EventType] {
			f.Earlier = append(f.Earlier, t.Name)
		}
	}
}

// isExperienced reports whether f has seen enough records to know which fields may be a discriminator.
func (f *Finder) isExperienced() bool { return f.Seen != nil && f.Seen.Examined >= trialRecords }

// prepare tells an empty window what f has learnt, so that the window need not try each field again. The window refers
// to f until its method forget is called.
func (f *Finder) prepare(window *Profile) {
	switch {
	case f.EventType.Field != "":
		window.Splits, window.admitsNone = []*Split{{By: f.EventType, Settled: true}}, true
	case f.isExperienced():
		window.admitsNone = true
		for _, s := range f.Seen.Splits {
			if keys, kind := s.field(); keys != nil {
				window.Splits = append(window.Splits, &Split{By: s.By, keys: keys, kind: kind, earlier: s})
			}
		}
	}
}

// forget undoes Finder.prepare.
func (p *Profile) forget() {
	p.admitsNone = false
	for _, s := range p.Splits {
		s.earlier = nil
	}
}

// outline drops everything but the keys that count as evidence, and how often they occur.
func (p *Profile) outline() {
	p.Arrivals, p.Lag, p.Writers = Spans{}, nil, nil
	p.Root.outline(0)
	p.enforceLimits()
}

func (n *Node) outline(depth int) {
	*n = Node{Name: n.Name, Counts: n.Counts, Fields: n.Fields, Churn: n.Churn, Deep: n.Deep}
	if depth == maxKeyDepth {
		n.Fields = nil
	}
	for _, f := range n.Fields {
		f.outline(depth + 1)
	}
}
