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

// A baseline keeps at most maxPaths paths. The next four limits apply to each field.
const (
	maxPaths   = 1000
	maxSizes   = 8
	maxLags    = 3
	maxOffsets = 3
	maxValues  = 24
	// maxReorders is the number of accepted reorderings after which the order of an object's keys is ignored.
	maxReorders = 3
)

// fieldBaselines maps each path to its baseline.
type fieldBaselines map[string]*fieldBaseline

// fieldBaseline is the range of what the learned windows held at one path. It covers all producers and times of day, so
// a window that resembles any learned window is not drift.
type fieldBaseline struct {
	location
	Position int       `json:"Position,omitempty"`
	Forms    []feature `json:"Forms,omitempty"`
	// Aliases lists the other names that have been accepted for the field.
	Aliases  []string `json:"Aliases,omitempty"`
	Nullable bool     `json:"Nullable,omitempty"`
	Optional bool     `json:"Optional,omitempty"`
	// Samples counts the examined records that had the field.
	Samples int64 `json:"Samples"`
	// MinShares holds the lowest share of each feature in any window. It omits features that some window lacked.
	MinShares map[feature]float64 `json:"Least,omitempty"`

	// Sizes holds the quartiles of the field's numbers, once for each clearly different distribution.
	Sizes [][3]float64 `json:"Sizes,omitempty"`
	// Lags holds the median lag, in minutes, of the windows in which the lag was steady.
	Lags    []float64 `json:"Lags,omitempty"`
	Offsets []string  `json:"Offsets,omitempty"`
	Values  []string  `json:"Values,omitempty"`
	// Texts counts the strings that Values was learned from.
	Texts int64 `json:"Texts,omitempty"`
	// Unbounded is true if the field's strings are not a fixed set, so that a new value is not drift.
	Unbounded bool `json:"Unbounded,omitempty"`
	// Unit is set if every number has been a Unix time in that unit.
	Unit contract.TimeFormat `json:"Unit,omitempty"`

	// Churn says which of an object's keys are data. Reorders counts how often its fields have changed order.
	Churn    profile.Churn `json:"Churn,omitempty"`
	Reorders int           `json:"Reorders,omitempty"`
}

// baselinesOf builds baselines from one window, for path and every path below it.
func baselinesOf(s windowStats, path string) fieldBaselines {
	all := fieldBaselines{}
	for at, seen := range s {
		if fieldpath.Within(at, path) {
			all[at] = &fieldBaseline{location: seen.location, Position: seen.position}
			all[at].learn(s, at, true)
		}
	}
	return all
}

// learn widens the baselines to include a window.
func (n fieldBaselines) learn(s windowStats) {
	for parent := range n.reordered(s) {
		n[parent].Reorders = maxReorders
	}
	for path, known := range n {
		known.learn(s, path, false)
	}
	late := fieldBaselines{}
	for _, path := range slices.Sorted(maps.Keys(s)) {
		seen := s[path]
		if parent := cmp.Or(n[seen.Parent], late[seen.Parent]); n[path] == nil && len(n)+len(late) < maxPaths && (path == "" || parent != nil && !parent.folds(seen.location)) {
			late[path] = &fieldBaseline{location: seen.location, Position: seen.position}
			late[path].learn(s, path, true)
			if seen.Key && n[seen.Parent] != nil {
				late[path].Optional = true
				delete(late[path].MinShares, present)
			}
		}
	}
	maps.Copy(n, late)
	n.collapse()
}

// collapse treats an object's keys as data, and forgets them, if there are many and none of them is common.
func (n fieldBaselines) collapse() {
	keys, named := map[string]int{}, map[string]bool{"": true}
	for _, known := range n {
		if known.Key {
			keys[known.Parent]++
			named[known.Parent] = named[known.Parent] || known.MinShares[present] >= 0.05
		}
	}
	for parent, count := range keys {
		if count > maxAdded && !named[parent] && n[parent] != nil {
			n[parent].Churn = profile.AllKeys
		}
	}
	for path, known := range n {
		if parent := n[known.Parent]; parent != nil && known.MinShares[present] < 0.05 && parent.folds(known.location) {
			n.drop(path)
		}
	}
}

// folds reports whether a new key of this object is data.
func (n *fieldBaseline) folds(p location) bool {
	return p.Key && (&profile.Node{Churn: n.Churn}).Folds(p.Name)
}

func (n *fieldBaseline) learn(s windowStats, path string, first bool) {
	seen, chances := s.at(path), s.chances(path, n.location)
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
	n.Forms = appendNew(n.Forms, slices.Sorted(maps.Keys(seen.forms))...)
	if first {
		n.MinShares = map[feature]float64{}
		for _, f := range append([]feature{present, missing}, n.Forms...) {
			n.MinShares[f] = 1
		}
	}
	for f, least := range n.MinShares {
		if count, of := s.countOf(path, n.location, f); of > 0 {
			n.MinShares[f] = min(least, math.Floor(100*float64(count)/float64(of))/100)
			if n.MinShares[f] == 0 {
				delete(n.MinShares, f)
			}
		}
	}
	n.learnValues(seen, true)
}

// learnValues adds the value statistics of a window that shows no drift. Once the baseline has settled, it only fills
// in missing statistics, and follows numbers whose size changes gradually.
func (n *fieldBaseline) learnValues(seen *fieldStats, learning bool) {
	if len(n.Forms) == 0 {
		n.Forms = slices.Sorted(maps.Keys(seen.forms))
	}
	if seen.size.samples >= minSamples {
		n.learnSize(seen.size.quartiles(), learning)
	}
	if steady(seen.lag) && (learning || len(n.Lags) == 0) && len(n.Lags) <= maxLags && !n.usualLag(seen.lag) {
		n.Lags = append(n.Lags, seen.lag.mid)
	}
	if learning || len(n.Offsets) == 0 {
		for _, offset := range slices.Sorted(maps.Keys(seen.offsets)) {
			if len(n.Offsets) <= maxOffsets {
				n.Offsets = appendNew(n.Offsets, offset)
			}
		}
	}
	if texts := int64(float64(seen.forms[formString]) / seen.weight); texts > 0 && !n.Unbounded && (learning || n.Texts < minTexts) {
		late := n.Texts >= minTexts && n.newValues(seen) > 0
		n.Values = appendNew(n.Values, slices.Sorted(maps.Keys(seen.values))...)
		n.Texts += texts
		if late || seen.values == nil || len(n.Values) > maxValues {
			n.Unbounded, n.Values = true, nil
		}
	}
}

func (n *fieldBaseline) learnSize(size [3]float64, learning bool) {
	for i, known := range n.Sizes {
		if near(size, known) {
			if least, most := ratios(size, known); least > 2 || most < 0.5 {
				n.Sizes[i] = size
			}
			return
		}
	}
	// Do not learn from a window whose quartiles moved unevenly, because it may mix an old unit with a new one.
	if learning || len(n.Sizes) == 0 || slices.ContainsFunc(n.Sizes, func(known [3]float64) bool { return movedEvenly(size, known) }) {
		n.Sizes = append(n.Sizes[max(0, len(n.Sizes)-maxSizes+1):], size)
	}
}

// reordered returns the paths of the objects whose required keys are in a different order in the window.
func (n fieldBaselines) reordered(s windowStats) map[string]bool {
	keys := map[string][]string{}
	for path, known := range n {
		if seen := s[path]; seen != nil && known.Key && !known.Optional && known.Aliases == nil && seen.count == s.chances(path, known.location) {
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

// name returns the key of the field at path, or "" if the path is unknown.
func (n fieldBaselines) name(path string) string { return cmp.Or(n[path], &fieldBaseline{}).Name }

// tree converts the baseline at path, and everything below it, to a contract field.
func (n fieldBaselines) tree(path string) *contract.Field {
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

// drop removes a path and every path below it.
func (n fieldBaselines) drop(path string) {
	maps.DeleteFunc(n, func(at string, _ *fieldBaseline) bool { return fieldpath.Within(at, path) })
}
