package drift

import (
	"cmp"
	"maps"
	"slices"

	"contractgateway/contract"
)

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
		now := fieldOf(novel...)
		if family := familyOf(e.rule); now.Types&^family == 0 && now.Types != contract.TypeTimestamp {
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

// familyOf returns the types that JSON writes in the same way as one of the types of f.
func familyOf(f *contract.Field) contract.Types {
	if unixTime(f) {
		return numbers
	}
	return families(f.Types)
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
	return f.Types&contract.TypeTimestamp != 0 && !slices.Contains([]contract.TimeFormat{"", contract.TimeRFC3339, contract.TimeLocal}, f.TimeFormat)
}

// accepts reports whether a value of the given form matches the expectation.
func (d *detector) accepts(e expectation, form feature) bool {
	types := formTypes[form]
	if !d.declared && slices.Contains(e.baseline.Forms, form) || types != contract.TypeTimestamp && e.rule.Types&types != 0 ||
		unixTime(e.rule) && types&wholes != 0 {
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
