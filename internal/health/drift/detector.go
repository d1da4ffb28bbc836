package drift

import (
	"cmp"
	"maps"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// expectation is what a field is compared with.
type expectation struct {
	location
	// rule comes from the contract or, without a contract, is derived from baseline.
	rule *contract.Field
	// baseline is empty until the version's baseline has settled.
	baseline *fieldBaseline
}

// detector compares one producer's window with the contract and the baseline. latest is the newest flush in the window.
// A change to fields is reported only if it shows in latest too.
type detector struct {
	window, latest windowStats
	// declared is true if fields are compared with a contract, rather than with the learned baseline.
	declared bool
	// rows is true if the records are the rows of a table.
	rows      bool
	expected  map[string]expectation
	baselines fieldBaselines
	rules     []contract.DriftRule
	history   *producerHistory
	found     []evidence
}

// producerHistory is the state that carries over from one window of a producer to the next.
type producerHistory struct {
	// Absences counts, for each path and feature, the consecutive examined records that have lacked the feature.
	Absences map[string]map[feature]int64 `json:"Lapses,omitempty"`
	// Gaps counts, for each required field, the flushes that lacked the field right after a flush that had it.
	Gaps map[string]int `json:"Gaps,omitempty"`
	// RenameCandidates holds the new keys that may still turn out to be renamed fields.
	RenameCandidates map[string]bool            `json:"Held,omitempty"`
	Shifts           map[string]pendingShift    `json:"Shifts,omitempty"`
	Presence         map[string]presenceHistory `json:"Habits,omitempty"`
}

// renamedAbsence is the key in Absences for the part of a field's absence that a rename explains.
const renamedAbsence feature = "renamed"

func newDetector(c *contract.Contract, baseline fieldBaselines, window, latest windowStats) *detector {
	d := &detector{window: window, latest: latest, baselines: baseline, declared: c != nil && c.Root != nil, expected: map[string]expectation{}}
	if d.declared {
		d.declare("", location{}, c.Root)
	} else {
		for path, known := range baseline {
			rule := fieldOf(known.Forms...)
			sure := known.Samples >= minAbsence
			rule.Name, rule.Aliases, rule.Nullable, rule.Optional = known.Name, known.Aliases, known.Nullable || !sure, known.Optional || !sure
			// As in a contract, an absent field counts as null.
			rule.Nullable = rule.Nullable || rule.Optional
			d.expected[path] = expectation{known.location, rule, known}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(d.expected)) {
		for _, alias := range d.expected[path].rule.Aliases {
			window.mergeAlias(path, d.expected[path].location, alias)
			latest.mergeAlias(path, d.expected[path].location, alias)
		}
	}
	return d
}

func (d *detector) declare(path string, p location, f *contract.Field) {
	if f == nil {
		return
	}
	d.expected[path] = expectation{p, f, cmp.Or(d.baselines[path], &fieldBaseline{})}
	for _, key := range f.Fields {
		d.declare(fieldpath.Key(path, key.Name), location{path, key.Name, true}, key)
	}
	d.declare(fieldpath.Items(path), location{Parent: path}, f.Items)
	d.declare(fieldpath.Values(path), location{Parent: path}, f.Values)
}

// advance adds the latest records to the absences and gaps in the producer's history.
func (d *detector) advance() {
	absences, gaps := map[string]map[feature]int64{}, map[string]int{}
	for path, e := range d.expected {
		if count, of := d.window.countOf(path, e.location, present); count < of && !e.rule.Optional {
			gaps[path] = d.history.Gaps[path]
			if count, of := d.latest.countOf(path, e.location, present); count < of && d.history.Absences[path][present] == 0 {
				gaps[path]++
			}
		}
		facets := []feature{present}
		if !d.declared {
			facets = append(facets, slices.Collect(maps.Keys(e.baseline.MinShares))...)
		}
		for _, f := range facets {
			if count, of := d.latest.countOf(path, e.location, f); count == 0 && of+d.history.Absences[path][f] > 0 {
				if absences[path] == nil {
					absences[path] = map[feature]int64{}
				}
				absences[path][f] = d.history.Absences[path][f] + d.latest.examined(of)
			}
		}
		if explained := d.history.Absences[path][renamedAbsence]; explained > 0 && absences[path][present] > 0 {
			absences[path][renamedAbsence] = explained
		}
	}
	d.history.Absences, d.history.Gaps = absences, gaps
}

func (d *detector) enough(count, of int64) bool {
	return d.window.examined(count) >= minRecords && count*maxRarity >= of
}

// missed returns how many occurrences of a feature were expected during its current absence, at its lowest share.
func (d *detector) missed(path string, f feature) float64 {
	if baseline := d.expected[path].baseline; baseline.Samples >= minMissed || f == missing {
		return float64(d.history.Absences[path][f]) * baseline.MinShares[f]
	}
	return 0
}

// add reports a change, unless its path contains a key that might be data. The caller may fill in the result.
func (d *detector) add(kind contract.ChangeKind, path string, count, of int64, detail string) *evidence {
	e := evidence{Change: Change{Kind: kind, Field: path, Detail: detail}, Rarity: of / max(count, 1), Now: baselinesOf(d.window, path), Declared: d.declared}
	e.Forms, e.Offsets = slices.Sorted(maps.Keys(d.latest.at(path).forms)), slices.Sorted(maps.Keys(d.latest.at(path).offsets))
	if expected, known := d.expected[path]; known {
		e.From = expected.rule.Types
	}
	if !d.safeToShow(path) {
		return &e
	}
	d.found = append(d.found, e)
	return &d.found[len(d.found)-1]
}

// presenceHistory records how often one producer has sent an optional field of a contract while the baseline is
// learning. It allows the field's removal to be detected long before the baseline settles.
type presenceHistory struct {
	// The field was in Sent out of Chances records, counted up to the last flush that had the field.
	Sent    int64 `json:"Sent"`
	Chances int64 `json:"Chances"`
	// Irregular is true if the field has returned after a long absence, so that another absence proves nothing.
	Irregular bool `json:"Irregular,omitempty"`
}

// updatePresence must run before advance, which forgets the absences that have ended. Once the baseline has settled, it
// keeps only the histories of fields that are still absent.
func (d *detector) updatePresence(settled bool) {
	histories := map[string]presenceHistory{}
	for path, e := range d.expected {
		if !d.declared || !e.Key || !e.rule.Optional {
			continue
		}
		h, absence := d.history.Presence[path], d.history.Absences[path][present]
		if count, of := d.latest.countOf(path, e.location, present); count > 0 {
			if settled {
				continue
			}
			h.Irregular = h.Irregular || absence*h.Sent >= minAbsence*max(h.Chances, 1)
			h.Sent, h.Chances = h.Sent+d.latest.examined(count), h.Chances+absence+d.latest.examined(of)
		}
		if h.Sent > 0 && len(histories) < maxPaths {
			histories[path] = h
		}
	}
	d.history.Presence = histories
}

// expectFromPresence uses a field's presence history where the baseline does not say how often the field is sent. It
// skips a field that most records lack, because such a field may come in bursts.
func (d *detector) expectFromPresence() {
	for path, h := range d.history.Presence {
		e, known := d.expected[path]
		if !known || h.Irregular || h.Sent < minMissed || 2*h.Sent < h.Chances || e.baseline.MinShares[present] > 0 {
			continue
		}
		baseline := *e.baseline
		baseline.Samples, baseline.MinShares = h.Sent, map[feature]float64{present: float64(h.Sent) / float64(h.Chances)}
		e.baseline = &baseline
		d.expected[path] = e
	}
}
