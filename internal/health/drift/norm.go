package drift

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/profile"
)

// What a baseline keeps at most: paths, and of one field its sizes, lags, offsets and values.
const (
	maxNorms   = 1000
	maxSizes   = 8
	maxLags    = 3
	maxOffsets = 3
	maxValues  = 24
	// maxReorders is from when an object's keys are taken to have no order.
	maxReorders = 3
)

// norms is what is usual at each path.
type norms map[string]*norm

// norm is the envelope of what windows have held at one path. It spans all
// producers and hours, so a window that is like any one of them is no drift.
type norm struct {
	place
	Position int     `json:"Position,omitempty"`
	Forms    []facet `json:"Forms,omitempty"`
	// Aliases are other names that have been accepted.
	Aliases  []string `json:"Aliases,omitempty"`
	Nullable bool     `json:"Nullable,omitempty"`
	Optional bool     `json:"Optional,omitempty"`
	// Samples counts the times that the field was there.
	Samples int64 `json:"Samples"`
	// Least is, for each facet that every window had, its lowest share.
	Least map[facet]float64 `json:"Least,omitempty"`

	// Sizes holds the quartiles of windows that differ much from each other.
	Sizes [][3]float64 `json:"Sizes,omitempty"`
	// Lags holds the median lags of the windows in which it was steady.
	Lags    []float64 `json:"Lags,omitempty"`
	Offsets []string  `json:"Offsets,omitempty"`
	Values  []string  `json:"Values,omitempty"`
	// Texts counts the values that Values was learnt from.
	Texts int64 `json:"Texts,omitempty"`
	// Unbounded says that new values are usual.
	Unbounded bool `json:"Unbounded,omitempty"`
	// Unit is set if every number has been a Unix time in that unit.
	Unit contract.TimeFormat `json:"Unit,omitempty"`

	// Churn says which of an object's keys are data, and Reorders how often the others have changed places.
	Churn    profile.Churn `json:"Churn,omitempty"`
	Reorders int           `json:"Reorders,omitempty"`
}

// normsOf describes a shape from a path down.
func normsOf(s shape, path string) norms {
	all := norms{}
	for at, seen := range s {
		if fieldpath.Within(at, path) {
			all[at] = &norm{place: seen.place, Position: seen.position}
			all[at].learn(s, at, true)
		}
	}
	return all
}

// learn widens the norms to take in a window.
func (n norms) learn(s shape) {
	for parent := range n.reordered(s) {
		n[parent].Reorders = maxReorders
	}
	for path, known := range n {
		known.learn(s, path, false)
	}
	late := norms{}
	for _, path := range slices.Sorted(maps.Keys(s)) {
		seen := s[path]
		if parent := cmp.Or(n[seen.Parent], late[seen.Parent]); n[path] == nil && len(n)+len(late) < maxNorms && (path == "" || parent != nil && !parent.folds(seen.place)) {
			late[path] = &norm{place: seen.place, Position: seen.position}
			late[path].learn(s, path, true)
			if seen.Key && n[seen.Parent] != nil {
				late[path].Optional = true
				delete(late[path].Least, present)
			}
		}
	}
	maps.Copy(n, late)
	n.collapse()
}

// collapse forgets the keys of objects that have many, of which none is common. They are data.
func (n norms) collapse() {
	keys, named := map[string]int{}, map[string]bool{"": true}
	for _, known := range n {
		if known.Key {
			keys[known.Parent]++
			named[known.Parent] = named[known.Parent] || known.Least[present] >= 0.05
		}
	}
	for parent, count := range keys {
		if count > maxAdded && !named[parent] {
			n[parent].Churn = profile.AllKeys
		}
	}
	for path, known := range n {
		if parent := n[known.Parent]; parent != nil && known.Least[present] < 0.05 && parent.folds(known.place) {
			n.drop(path)
		}
	}
}

// folds reports whether a new key of this object is data.
func (n *norm) folds(p place) bool { return p.Key && (&profile.Node{Churn: n.Churn}).Folds(p.Name) }

func (n *norm) learn(s shape, path string, first bool) {
	seen, chances := s.at(path), s.chances(path, n.place)
	if chances == 0 {
		return
	}
	if numeric := seen.node.Counts.Numeric(); numeric > 0 {
		if unit := seen.unit(); len(n.Forms) == 0 && seen.units[unit] == numeric {
			n.Unit = unit
		} else if seen.units[n.Unit] < numeric {
			n.Unit = ""
		}
	}
	n.Churn = max(n.Churn, seen.node.Churn)
	n.Samples, n.Nullable, n.Optional = n.Samples+s.examined(seen.count), n.Nullable || seen.nulls > 0, n.Optional || seen.count < chances
	for _, form := range slices.Sorted(maps.Keys(seen.forms)) {
		n.Forms = appendNew(n.Forms, form)
	}
	if first {
		n.Least = map[facet]float64{}
		for _, f := range append([]facet{present, missing}, n.Forms...) {
			n.Least[f] = 1
		}
	}
	for f, least := range n.Least {
		if count, of := s.tally(path, n.place, f); of > 0 {
			n.Least[f] = min(least, math.Floor(100*float64(count)/float64(of))/100)
			if n.Least[f] == 0 {
				delete(n.Least, f)
			}
		}
	}
	n.learnValues(seen, true)
}

// learnValues takes in the statistics of a window that shows no drift. Once the
// baseline has settled it only fills gaps, and follows sizes that move gradually.
func (n *norm) learnValues(seen *sight, unsettled bool) {
	if len(n.Forms) == 0 {
		n.Forms = slices.Sorted(maps.Keys(seen.forms))
	}
	if seen.size.samples >= leastSamples {
		n.learnSize(seen.size.quartiles(), unsettled)
	}
	if steady(seen.lag) && (unsettled || len(n.Lags) == 0) && len(n.Lags) <= maxLags && !n.usualLag(seen.lag) {
		n.Lags = append(n.Lags, seen.lag.mid)
	}
	if unsettled || len(n.Offsets) == 0 {
		for _, offset := range slices.Sorted(maps.Keys(seen.offsets)) {
			if len(n.Offsets) <= maxOffsets {
				n.Offsets = appendNew(n.Offsets, offset)
			}
		}
	}
	if texts := int64(float64(seen.forms[formString]) / seen.weight); texts > 0 && !n.Unbounded && (unsettled || n.Texts < leastTexts) {
		late := n.Texts >= leastTexts && n.newValues(seen) > 0
		for _, value := range slices.Sorted(maps.Keys(seen.values)) {
			n.Values = appendNew(n.Values, value)
		}
		n.Texts += texts
		if late || seen.values == nil || len(n.Values) > maxValues {
			n.Unbounded, n.Values = true, nil
		}
	}
}

func (n *norm) learnSize(size [3]float64, unsettled bool) {
	for i, known := range n.Sizes {
		if near(size, known) {
			if least, most := ratios(size, known); least > 2 || most < 0.5 {
				n.Sizes[i] = size
			}
			return
		}
	}
	// A window that straddles a shift has not moved as a whole, and teaches nothing.
	if unsettled || len(n.Sizes) == 0 || slices.ContainsFunc(n.Sizes, func(known [3]float64) bool { return movedWhole(size, known) }) {
		n.Sizes = append(n.Sizes[max(0, len(n.Sizes)-maxSizes+1):], size)
	}
}

// reordered returns the objects whose required keys a shape has in another order.
func (n norms) reordered(s shape) map[string]bool {
	keys := map[string][]string{}
	for path, known := range n {
		if seen := s[path]; seen != nil && known.Key && !known.Optional && known.Aliases == nil && seen.count == s.chances(path, known.place) {
			keys[known.Parent] = append(keys[known.Parent], path)
		}
	}
	moved := map[string]bool{}
	for parent, paths := range keys {
		slices.SortFunc(paths, func(a, b string) int {
			return cmp.Or(n[a].Position-n[b].Position, s[a].position-s[b].position)
		})
		if n[parent] != nil && n[parent].Reorders < maxReorders && !slices.IsSortedFunc(paths, func(a, b string) int { return s[a].position - s[b].position }) {
			moved[parent] = true
		}
	}
	return moved
}

// name is the key of the field at path.
func (n norms) name(path string) string { return cmp.Or(n[path], &norm{}).Name }

// tree is the field at path as a contract would have it.
func (n norms) tree(path string) *contract.Field {
	known := n[path]
	if known == nil {
		return nil
	}
	f := fieldOf(known.Forms...)
	f.Name, f.Types = known.Name, cmp.Or(f.Types, contract.TypeAny)
	f.Nullable = known.Nullable || known.Optional
	f.Optional = f.Nullable
	f.Items, f.Values = n.tree(fieldpath.Items(path)), n.tree(fieldpath.Values(path))
	var keys []string
	for at, child := range n {
		if child.Key && child.Parent == path {
			keys = append(keys, at)
		}
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(n[a].Position-n[b].Position, cmp.Compare(a, b)) })
	for _, at := range keys {
		f.Fields = append(f.Fields, n.tree(at))
	}
	if f.Values != nil && f.Fields == nil {
		f.Types = f.Types&^contract.TypeObject | contract.TypeMap
	} else {
		f.Values = nil
	}
	return f
}

// drop forgets a path and all that is below it.
func (n norms) drop(path string) {
	maps.DeleteFunc(n, func(at string, _ *norm) bool { return fieldpath.Within(at, path) })
}
