package drift

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"contractgateway/internal/base/text"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// The evidence that a change to fields takes. docs/concepts/drift.md states it.
const (
	// leastRecords, and one record in leastShare, must show a new type or a null.
	leastRecords = 3
	leastShare   = 100
	// leastLapse is how many records in a row must lack a required field.
	leastLapse = 10
	// leastMissed is how many sightings of anything else must have failed to come.
	leastMissed = 100
	// maxAdded is the most new keys in one object that are taken for fields, not data.
	maxAdded = 20
)

// fields finds the changes to keys, types and nulls.
func (t *trial) fields() {
	t.expectHabits()
	lacking, unknown := map[string][]string{}, map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(t.expected)) {
		e := t.expected[path]
		if count, of := t.window.tally(path, e.place, present); count < of {
			lacking[e.Parent] = append(lacking[e.Parent], path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.latest)) {
		if _, known := t.expected[path]; !known && t.latest[path].Key && t.window[path] != nil {
			unknown[t.latest[path].Parent] = append(unknown[t.latest[path].Parent], path)
		}
	}
	explained, held := map[string]bool{}, map[string]bool{}
	for _, parent := range slices.Sorted(maps.Keys(unknown)) {
		if t.hasFields(parent) {
			t.newKeys(parent, lacking[parent], unknown[parent], explained, held)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.expected)) {
		e := t.expected[path]
		if explained[path] {
			delete(t.trail.Gaps, path)
		} else if t.latest.chances(path, e.place) > 0 {
			t.presence(path, e)
			t.types(path, e)
		}
	}
	t.trail.Held = held
}

// hasFields reports whether the keys of the object at path are names, not data.
func (t *trial) hasFields(path string) bool {
	e, known := t.expected[path]
	return known && e.rule.Types&contract.TypeObject != 0 && e.rule.Values == nil && (!t.declared || len(e.rule.Fields) > 0)
}

// newKeys tells the renames among one object's new keys from the additions.
func (t *trial) newKeys(parent string, lacking, unknown []string, explained, held map[string]bool) {
	before, after := &contract.Field{Types: contract.TypeObject}, &contract.Field{Types: contract.TypeObject}
	paths := map[string]string{}
	for _, path := range lacking {
		if e := t.expected[path]; !e.rule.Optional || e.usual.Least[present] > 0 {
			old := *e.rule
			if !t.declared {
				old = *t.usual.tree(path)
			}
			old.Aliases = foretold(t.rules, path)
			before.Fields, paths[fieldpath.Key("", e.Name)] = append(before.Fields, &old), path
		}
	}
	if len(before.Fields) > 0 {
		for _, path := range unknown {
			after.Fields, paths[fieldpath.Key("", t.window[path].Name)] = append(after.Fields, normsOf(t.window, path).tree(path)), path
		}
	}
	for _, c := range compare(before, after) {
		if from, to := paths[c.Field], paths[c.To]; c.Kind == contract.ChangeRenamed && from != "" && t.renamed(from, to, held) {
			explained[from], explained[to] = true, true
		}
	}
	for _, path := range unknown {
		if seen := t.window[path]; !explained[path] && len(seen.forms) > 0 && !t.expected[parent].usual.folds(seen.place) && (len(unknown) <= maxAdded || t.declared) {
			t.add(contract.ChangeAdded, path, seen.count, t.window.at(parent).count, fieldOf(slices.Collect(maps.Keys(seen.forms))...).Types.String())
		}
	}
}

// renamed weighs two fields whose names and types are alike. It reports whether
// the new one accounts for the old one's absence, even if it is too soon to say so.
func (t *trial) renamed(from, to string, held map[string]bool) bool {
	e := t.expected[from]
	kept, of := t.latest.tally(from, e.place, present)
	moved, sure := t.latest[to].count, false
	switch {
	case kept+moved > of: // Some records have both.
		return false
	case !e.rule.Optional:
		sure = kept == 0 || t.window[to].count >= leastRecords
		if 2*moved < of-kept {
			return false
		}
	case kept == 0:
		sure, held[to] = t.missed(from, present) >= leastLapse, t.trail.Held[to]
	case t.trail.Held[to]:
		held[to] = true
		return false
	default:
		held[to] = true
	}
	if lapses := t.trail.Lapses[from]; lapses != nil {
		lapses[explainedLapse] = lapses[present]
	}
	if sure {
		found := t.add(contract.ChangeRenamed, from, t.window[to].count, t.window.chances(from, e.place), "now "+to)
		found.To, found.Now, found.Mixed = to, normsOf(t.window, to), kept > 0
	}
	return true
}

func (t *trial) presence(path string, e expectation) {
	seen, latest := t.window.at(path), t.latest.at(path)
	of := t.window.chances(path, e.place)
	absent := of - seen.count
	lapse := t.trail.Lapses[path][present] - t.trail.Lapses[path][explainedLapse]
	switch {
	case !e.rule.Optional && lapse >= leastLapse, e.usual.Samples >= leastMissed && float64(lapse)*e.usual.Least[present] >= leastMissed:
		delete(t.trail.Gaps, path)
		t.add(contract.ChangeRemoved, path, 1, 1, "was "+cmp.Or(e.rule.Types.String(), "null"))
	case !e.rule.Nullable && latest.nulls > 0 && t.enough(seen.nulls, of):
		t.add(contract.ChangeNowNullable, path, seen.nulls, of, fmt.Sprintf("null in %d of %d", seen.nulls, of))
	// A removal starts in the middle of a flush, and so makes two gaps. The field must come back.
	case t.trail.Gaps[path]+int(min(latest.count, 1)) > 2 && latest.count < t.latest.chances(path, e.place) && t.enough(absent, of):
		t.add(contract.ChangeNowNullable, path, absent, of, fmt.Sprintf("absent in %d of %d", absent, of))
	case !t.declared && t.missed(path, missing) >= leastMissed:
		t.add(contract.ChangeNowRequired, path, 1, 1, "was null or absent in at least "+text.Percent(e.usual.Least[missing], 2)+", now never")
	}
}
