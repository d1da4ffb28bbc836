package drift

import (
	"cmp"
	"maps"
	"slices"

	"contractgateway/contract"
)

func (t *trial) types(path string, e expectation) {
	seen, latest := t.window.at(path), t.latest.at(path)
	if e.rule.Types == 0 || t.newUnit(path, e) {
		return
	}
	var novel []facet
	var count int64
	for _, form := range slices.Sorted(maps.Keys(latest.forms)) {
		// To a contract 3.0 is an integer, though it is written as a number.
		whole := form == formNumber && t.declared && !seen.fractional() && t.takes(e, formInt32)
		if !whole && !t.takes(e, form) {
			novel, count = append(novel, form), count+seen.forms[form]
		}
	}
	if of := seen.count - seen.nulls; t.enough(count, of) {
		// Only the new forms count, or the first flush of a new type would pass for a widening.
		now := fieldOf(novel...)
		if kin := kinOf(e.rule); now.Types&^kin == 0 && now.Types != contract.TypeTimestamp {
			now.Types |= e.rule.Types
			now.TimeFormat = e.rule.TimeFormat
		}
		c := retyped(e.rule, tidy(now))
		t.add(cmp.Or(c.Kind, contract.ChangeWidened), path, count, of, c.Detail).Mixed = len(novel) < len(latest.forms)
	}
	// Cents are whole numbers, and that is a shift of scale.
	rescaled := len(e.usual.Sizes) > 0 && seen.size.samples > 0 && (seen.size.samples < leastSamples || e.usual.unusualSize(seen.size))
	if t.declared || len(novel) > 0 || len(t.trail.Lapses[path]) == 0 || rescaled {
		return
	}
	left := slices.DeleteFunc(slices.Clone(e.usual.Forms), func(form facet) bool { return t.missed(path, form) >= leastMissed })
	if len(left) < len(e.usual.Forms) && len(latest.forms) > 0 {
		if c := retyped(e.rule, fieldOf(slices.AppendSeq(left, maps.Keys(seen.forms))...)); c.Kind == contract.ChangeNarrowed {
			t.add(c.Kind, path, 1, 1, c.Detail)
		}
	}
}

// kinOf returns the types that JSON writes like one of the field's.
func kinOf(f *contract.Field) contract.Types {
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

// takes reports whether a value of this form is no news.
func (t *trial) takes(e expectation, form facet) bool {
	types := formTypes[form]
	if !t.declared && slices.Contains(e.usual.Forms, form) || types != contract.TypeTimestamp && e.rule.Types&types != 0 ||
		unixTime(e.rule) && types&wholes != 0 {
		return true
	}
	kind := retyped(e.rule, fieldOf(form)).Kind
	return kind == "" || kind == contract.ChangeNarrowed
}

// retyped classifies a change of type as `gateway diff` does. Its kind is empty if there is none.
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
