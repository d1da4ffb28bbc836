package drift

import (
	"cmp"
	"maps"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// expectation is what a field should be like.
type expectation struct {
	place
	// rule is the contract's, or else follows from usual.
	rule *contract.Field
	// usual is empty until the baseline has settled.
	usual *norm
}

// trial compares one producer's window with the baseline. The window ends with
// latest, and a change to fields must show in that too.
type trial struct {
	window, latest shape
	// declared is set if a contract is the baseline for fields.
	declared bool
	expected map[string]expectation
	usual    norms
	rules    []contract.DriftRule
	trail    *trail
	found    []evidence
}

// trail is what one producer's earlier windows leave for the next.
type trail struct {
	// Lapses counts, by path, the chances that have passed since a facet last showed.
	Lapses map[string]map[facet]int64 `json:"Lapses,omitempty"`
	// Gaps counts the flushes that have lacked a required field just after one that had it.
	Gaps map[string]int `json:"Gaps,omitempty"`
	// Held holds the new keys that may yet turn out to be renames.
	Held   map[string]bool  `json:"Held,omitempty"`
	Shifts map[string]shift `json:"Shifts,omitempty"`
	// Habits holds how regularly the contract's optional fields have been sent.
	Habits map[string]habit `json:"Habits,omitempty"`
}

// explainedLapse is how much of a field's absence a new name for it accounts for.
const explainedLapse facet = "renamed"

func newTrial(c *contract.Contract, usual norms, window, latest shape) *trial {
	t := &trial{window: window, latest: latest, usual: usual, declared: c != nil && c.Root != nil, expected: map[string]expectation{}}
	if t.declared {
		t.declare("", place{}, c.Root)
	} else {
		for path, known := range usual {
			rule := fieldOf(known.Forms...)
			sure := known.Samples >= leastLapse
			rule.Name, rule.Aliases, rule.Nullable, rule.Optional = known.Name, known.Aliases, known.Nullable || !sure, known.Optional || !sure
			// As in a contract, absent counts as null.
			rule.Nullable = rule.Nullable || rule.Optional
			t.expected[path] = expectation{known.place, rule, known}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.expected)) {
		for _, alias := range t.expected[path].rule.Aliases {
			window.unalias(path, t.expected[path].place, alias)
			latest.unalias(path, t.expected[path].place, alias)
		}
	}
	return t
}

func (t *trial) declare(path string, p place, f *contract.Field) {
	if f == nil {
		return
	}
	t.expected[path] = expectation{p, f, cmp.Or(t.usual[path], &norm{})}
	for _, key := range f.Fields {
		t.declare(fieldpath.Key(path, key.Name), place{path, key.Name, true}, key)
	}
	t.declare(fieldpath.Items(path), place{Parent: path}, f.Items)
	t.declare(fieldpath.Values(path), place{Parent: path}, f.Values)
}

// advance adds the latest records to the trail's lapses and gaps.
func (t *trial) advance() {
	lapses, gaps := map[string]map[facet]int64{}, map[string]int{}
	for path, e := range t.expected {
		if count, of := t.window.tally(path, e.place, present); count < of && !e.rule.Optional {
			gaps[path] = t.trail.Gaps[path]
			if count, of := t.latest.tally(path, e.place, present); count < of && t.trail.Lapses[path][present] == 0 {
				gaps[path]++
			}
		}
		facets := []facet{present}
		if !t.declared {
			facets = append(facets, slices.Collect(maps.Keys(e.usual.Least))...)
		}
		for _, f := range facets {
			if count, of := t.latest.tally(path, e.place, f); count == 0 && of+t.trail.Lapses[path][f] > 0 {
				if lapses[path] == nil {
					lapses[path] = map[facet]int64{}
				}
				lapses[path][f] = t.trail.Lapses[path][f] + t.latest.examined(of)
			}
		}
		if explained := t.trail.Lapses[path][explainedLapse]; explained > 0 && lapses[path][present] > 0 {
			lapses[path][explainedLapse] = explained
		}
	}
	t.trail.Lapses, t.trail.Gaps = lapses, gaps
}

func (t *trial) enough(count, of int64) bool {
	return t.window.examined(count) >= leastRecords && count*leastShare >= of
}

// missed is how often a facet would have shown since it last did, at its lowest usual share.
func (t *trial) missed(path string, f facet) float64 {
	if usual := t.expected[path].usual; usual.Samples >= leastMissed || f == missing {
		return float64(t.trail.Lapses[path][f]) * usual.Least[f]
	}
	return 0
}

// add notes a change, unless its path has a key that may be a value.
func (t *trial) add(kind contract.ChangeKind, path string, count, of int64, detail string) *evidence {
	e := evidence{Change: Change{Kind: kind, Field: path, Detail: detail}, Rarity: of / max(count, 1), Now: normsOf(t.window, path), Declared: t.declared}
	e.Forms, e.Offsets = slices.Sorted(maps.Keys(t.latest.at(path).forms)), slices.Sorted(maps.Keys(t.latest.at(path).offsets))
	if expected, known := t.expected[path]; known {
		e.From = expected.rule.Types
	}
	if !t.mayShow(path) {
		return &e
	}
	t.found = append(t.found, e)
	return &t.found[len(t.found)-1]
}

// habit is how one producer has sent an optional field while the baseline is still being
// learnt. It lets a contract's field be missed long before the baseline has settled.
type habit struct {
	// Sent and Chances end with the last records that had the field.
	Sent    int64 `json:"Sent"`
	Chances int64 `json:"Chances"`
	// Irregular says that the field has come back after a lapse, so that another means nothing.
	Irregular bool `json:"Irregular,omitempty"`
}

// noteHabits must run before advance, which forgets the lapses that have ended.
// Once the baseline has settled, it keeps only the habits of fields that are still missing.
func (t *trial) noteHabits(settled bool) {
	habits := map[string]habit{}
	for path, e := range t.expected {
		if !t.declared || !e.Key || !e.rule.Optional {
			continue
		}
		h, lapse := t.trail.Habits[path], t.trail.Lapses[path][present]
		if count, of := t.latest.tally(path, e.place, present); count > 0 {
			if settled {
				continue
			}
			h.Irregular = h.Irregular || lapse*h.Sent >= leastLapse*max(h.Chances, 1)
			h.Sent, h.Chances = h.Sent+t.latest.examined(count), h.Chances+lapse+t.latest.examined(of)
		}
		if h.Sent > 0 && len(habits) < maxNorms {
			habits[path] = h
		}
	}
	t.trail.Habits = habits
}

// expectHabits stands in for the baseline where that does not say how often a field is sent.
// A field that most records lack may come in bursts, so it has to wait for the baseline.
func (t *trial) expectHabits() {
	for path, h := range t.trail.Habits {
		e, known := t.expected[path]
		if !known || h.Irregular || h.Sent < leastMissed || 2*h.Sent < h.Chances || e.usual.Least[present] > 0 {
			continue
		}
		usual := *e.usual
		usual.Samples, usual.Least = h.Sent, map[facet]float64{present: float64(h.Sent) / float64(h.Chances)}
		e.usual = &usual
		t.expected[path] = e
	}
}
