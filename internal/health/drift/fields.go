package drift

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
)

// The thresholds for reporting a change to fields. docs/concepts/drift.md documents them.
const (
	// A new type or a null must occur in at least minRecords records, and in at least one record in maxRarity.
	minRecords = 3
	maxRarity  = 100
	// minAbsence is how many consecutive records must lack a required field before it counts as removed.
	minAbsence = 10
	// minMissed is how many expected occurrences of anything else must be missed before it counts as gone.
	minMissed = 100
	// maxAdded is the most new keys in one object that count as fields. More than that are treated as data.
	maxAdded = 20
)

// fields finds the changes to keys, types and nulls.
func (d *detector) fields() {
	d.expectFromPresence()
	lacking, unknown := map[string][]string{}, map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(d.expected)) {
		e := d.expected[path]
		if count, of := d.window.countOf(path, e.location, present); count < of {
			lacking[e.Parent] = append(lacking[e.Parent], path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(d.latest)) {
		if _, known := d.expected[path]; !known && d.latest[path].Key && d.window[path] != nil {
			unknown[d.latest[path].Parent] = append(unknown[d.latest[path].Parent], path)
		}
	}
	explained, candidates := map[string]bool{}, map[string]bool{}
	for _, parent := range slices.Sorted(maps.Keys(unknown)) {
		if d.hasFields(parent) {
			d.newKeys(parent, lacking[parent], unknown[parent], explained, candidates)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(d.expected)) {
		e := d.expected[path]
		if explained[path] {
			delete(d.history.Gaps, path)
		} else if d.latest.chances(path, e.location) > 0 {
			d.presence(path, e)
			d.types(path, e)
		}
	}
	d.history.RenameCandidates = candidates
}

// hasFields reports whether the keys of the object at path are field names, rather than data.
func (d *detector) hasFields(path string) bool {
	e, known := d.expected[path]
	return known && e.rule.Types&contract.TypeObject != 0 && e.rule.Values == nil && (!d.declared || len(e.rule.Fields) > 0)
}

// newKeys reports each new key of one object as either a renamed field or an added field.
func (d *detector) newKeys(parent string, lacking, unknown []string, explained, candidates map[string]bool) {
	before, after := &contract.Field{Types: contract.TypeObject}, &contract.Field{Types: contract.TypeObject}
	paths := map[string]string{}
	var inPlace map[string]string
	if d.rows && parent == "" && len(lacking) > 0 {
		inPlace = d.renamedInRows()
	}
	for _, path := range lacking {
		if e := d.expected[path]; !e.rule.Optional || e.baseline.MinShares[present] > 0 || d.isColumn(e.location) {
			old := *e.rule
			if !d.declared {
				old = *d.baselines.tree(path)
			}
			old.Aliases = renameTargets(d.rules, path)
			if inPlace[e.Name] != "" && old.Aliases == nil {
				old.Aliases = []string{inPlace[e.Name]}
			}
			before.Fields, paths[fieldpath.Key("", e.Name)] = append(before.Fields, &old), path
		}
	}
	if len(before.Fields) > 0 {
		for _, path := range unknown {
			after.Fields, paths[fieldpath.Key("", d.window[path].Name)] = append(after.Fields, baselinesOf(d.window, path).tree(path)), path
		}
	}
	for _, c := range compare(before, after) {
		if from, to := paths[c.Field], paths[c.To]; c.Kind == contract.ChangeRenamed && from != "" && d.renamed(from, to, candidates) {
			explained[from], explained[to] = true, true
		}
	}
	for _, path := range unknown {
		if seen := d.window[path]; !explained[path] && len(seen.forms) > 0 && !d.expected[parent].baseline.folds(seen.location) && (len(unknown) <= maxAdded || d.declared) {
			d.add(contract.ChangeAdded, path, seen.count, d.window.at(parent).count, fieldOf(slices.Collect(maps.Keys(seen.forms))...).Types.String())
		}
	}
}

// renamed decides whether the field from was renamed to the similar field to, and reports the rename if it is certain.
// It returns true if the new field explains the old field's absence, even when it is too early to report that.
func (d *detector) renamed(from, to string, candidates map[string]bool) bool {
	e := d.expected[from]
	kept, of := d.latest.countOf(from, e.location, present)
	moved, sure := d.latest[to].count, false
	switch {
	case kept+moved > of: // Some records have both fields.
		return false
	case d.isColumn(e.location):
		both := d.window.at(from).count+d.window[to].count > d.window.chances(from, e.location)
		if both || kept+moved < of {
			return false
		}
		sure = true
	case !e.rule.Optional:
		sure = kept == 0 || d.window[to].count >= minRecords
		if 2*moved < of-kept {
			return false
		}
	case kept == 0:
		sure, candidates[to] = d.missed(from, present) >= minAbsence, d.history.RenameCandidates[to]
	case d.history.RenameCandidates[to]:
		candidates[to] = true
		return false
	default:
		candidates[to] = true
	}
	if absences := d.history.Absences[from]; absences != nil {
		absences[renamedAbsence] = absences[present]
	}
	if sure {
		found := d.add(contract.ChangeRenamed, from, d.window[to].count, d.window.chances(from, e.location), "now "+to)
		found.To, found.Now, found.Mixed = to, baselinesOf(d.window, to), kept > 0
		if d.isColumn(e.location) {
			found.Rarity = 1 // Every later row has the new name, however few the window holds.
		}
	}
	return true
}

func (d *detector) presence(path string, e expectation) {
	seen, latest := d.window.at(path), d.latest.at(path)
	of := d.window.chances(path, e.location)
	absent := of - seen.count
	absence := d.history.Absences[path][present] - d.history.Absences[path][renamedAbsence]
	dropped := d.isColumn(e.location) && latest.count < d.latest.chances(path, e.location)
	switch {
	case !e.rule.Optional && (absence >= minAbsence || dropped), e.baseline.Samples >= minMissed && float64(absence)*e.baseline.MinShares[present] >= minMissed:
		delete(d.history.Gaps, path)
		d.add(contract.ChangeRemoved, path, 1, 1, "was "+cmp.Or(e.rule.Types.String(), "null"))
	case !e.rule.Nullable && e.rule.NullValues == nil && latest.nulls > 0 && d.enough(seen.nulls, of):
		d.add(contract.ChangeNowNullable, path, seen.nulls, of, fmt.Sprintf("null in %d of %d", seen.nulls, of))
	// A removal that starts in the middle of a flush causes two gaps. So the field must also have come back.
	case d.history.Gaps[path]+int(min(latest.count, 1)) > 2 && latest.count < d.latest.chances(path, e.location) && d.enough(absent, of):
		d.add(contract.ChangeNowNullable, path, absent, of, fmt.Sprintf("absent in %d of %d", absent, of))
	case !d.declared && d.missed(path, missing) >= minMissed:
		d.add(contract.ChangeNowRequired, path, 1, 1, "was null or absent in at least "+text.Percent(e.baseline.MinShares[missing], 2)+", now never")
	}
}

func (d *detector) types(path string, e expectation) {
	seen, latest := d.window.at(path), d.latest.at(path)
	if e.rule.Types == 0 || d.newUnit(path, e) {
		return
	}
	var novel []feature
	var count int64
	for _, form := range slices.Sorted(maps.Keys(latest.forms)) {
		// A contract accepts 3.0 as an integer, although a profile counts it as a number.
		whole := form == formNumber && d.declared && !seen.fractional() && d.accepts(e, formInt32)
		if !whole && !d.accepts(e, form) {
			novel, count = append(novel, form), count+seen.forms[form]
		}
	}
	if of := seen.count - seen.nulls; d.enough(count, of) {
		// Classify by the new forms alone. Otherwise, a flush with both the old and a new type would look like a
		// widening.
		now, family := fieldOf(novel...), families(e.rule.Types)
		if unixTime(e.rule) {
			family = numbers
		}
		if now.Types&^family == 0 && now.Types != contract.TypeTimestamp {
			now.Types |= e.rule.Types
			now.TimeFormat = e.rule.TimeFormat
		}
		c := retyped(e.rule, simplifyTypes(now))
		d.add(cmp.Or(c.Kind, contract.ChangeWidened), path, count, of, c.Detail).Mixed = len(novel) < len(latest.forms)
	}
	// A switch to cents makes all numbers whole. That is a change of scale, so do not report a narrower type.
	rescaled := len(e.baseline.Sizes) > 0 && seen.size.samples > 0 && (seen.size.samples < minSamples || e.baseline.unusualSize(seen.size))
	if d.declared || len(novel) > 0 || len(d.history.Absences[path]) == 0 || rescaled {
		return
	}
	left := slices.DeleteFunc(slices.Clone(e.baseline.Forms), func(form feature) bool { return d.missed(path, form) >= minMissed })
	if len(left) < len(e.baseline.Forms) && len(latest.forms) > 0 {
		if c := retyped(e.rule, fieldOf(slices.AppendSeq(left, maps.Keys(seen.forms))...)); c.Kind == contract.ChangeNarrowed {
			d.add(c.Kind, path, 1, 1, c.Detail)
		}
	}
}

// families returns every type that JSON writes like one of the given types.
func families(types contract.Types) (all contract.Types) {
	for _, family := range []contract.Types{numbers, texts, objects} {
		if types&family != 0 {
			all |= family
		}
	}
	return all
}

func unixTime(f *contract.Field) bool {
	return f.Types&contract.TypeTimestamp != 0 && !slices.Contains([]contract.TimeFormat{"", contract.TimeRFC3339, contract.TimeLocal, contract.TimeISO8601}, f.TimeFormat)
}

// accepts reports whether a value of the given form matches the expectation.
func (d *detector) accepts(e expectation, form feature) bool {
	types := formTypes[form]
	if !d.declared && slices.Contains(e.baseline.Forms, form) || types != contract.TypeTimestamp && e.rule.Types&types != 0 ||
		unixTime(e.rule) && types&wholes != 0 {
		return true
	}
	// A profile does not tell a decimal or base64 from other strings. The validator does.
	if form == formString && e.rule.Types&(contract.TypeDecimal|contract.TypeBytes) != 0 {
		return true
	}
	kind := retyped(e.rule, fieldOf(form)).Kind
	return kind == "" || kind == contract.ChangeNarrowed
}

// retyped classifies a change of type as `gateway diff` does. The result's Kind is empty if the type is unchanged.
func retyped(before, after *contract.Field) (change contract.Change) {
	bare := func(f *contract.Field) *contract.Field {
		return &contract.Field{Types: f.Types, TimeFormat: f.TimeFormat}
	}
	for _, c := range compare(bare(before), bare(after)) {
		if change.Kind == "" || change.Kind == contract.ChangeNarrowed {
			change = c
		}
	}
	return change
}

func compare(before, after *contract.Field) []contract.Change {
	return contract.Compare(&contract.Contract{Root: before}, &contract.Contract{Root: after})
}
