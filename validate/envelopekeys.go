package validate

// A row is checked as canonical JSON, which consumers never see. So `strip` and aliases rewrite the rows as they are
// written, with the help of a validator that knows only the contract's keys.

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/format/connect"
)

// checkKeys applies `strip`, `forbid` and aliases to the old row, and rewrites the record if either row changes.
func (l *envelopeLayer) checkKeys(r *Result, reading rowReading, own ownSchema) {
	change, s := r.change, r.enveloped
	rewritesNewRow := r.Rewritten != nil
	r.Rewritten = nil
	if reading.keys == nil {
		return
	}
	if cap(s.output) > maxRetainedSize && len(change.JSON) < cap(s.output)/8 {
		s.output = nil
	}
	s.output = s.output[:0]
	s.keys.inlineRow = r.inlineRow
	rows, copied := [...]connect.Span{change.Before, change.After}, 0
	if change.After.Start < change.Before.Start {
		slices.Reverse(rows[:])
	}
	for _, row := range rows {
		if row == (connect.Span{}) || row == change.After && !rewritesNewRow {
			continue
		}
		keys := reading.keys
		if row == change.Before {
			keys = l.oldRowKeys(r, row.In(change.JSON), reading)
		}
		s.keys.unavailable = nil
		if row == change.After {
			s.keys.unavailable = s.unavailable
		}
		keys.validate(row.In(change.JSON), own, &s.keys)
		if row == change.Before {
			r.addOldRowViolations(s.keys.Violations)
		}
		if s.keys.Rewritten != nil {
			s.output = append(append(s.output, change.JSON[copied:row.Start]...), s.keys.Rewritten...)
			copied = row.End
		}
	}
	if copied > 0 {
		s.output = append(s.output, change.JSON[copied:]...)
		r.Rewritten = s.output
	}
}

// oldRowKeys returns the validator for the old row, which may be of another event type than the new one. It is stripped
// as a row of its own type, so that a delete cannot publish what was stripped from the row's create.
func (l *envelopeLayer) oldRowKeys(r *Result, row []byte, ofNewRow rowReading) *Validator {
	events := l.row.events
	switch {
	case l.policy == contract.UnknownForbid:
		return l.anyRow.keys
	case l.policy != contract.UnknownStrip || events == nil:
		return ofNewRow.keys
	}
	index, _ := events.named(r)
	if events.field != nil {
		index, _ = events.field.find(row, r)
	}
	if index < 0 {
		return ofNewRow.keys
	}
	return l.ofEvent[events.contract.Events[index].Name].keys
}

// addOldRowViolations leaves out what the new row has been blamed for, and a forbidden column that is null, which
// is how a delete fills the columns that it does not know.
func (r *Result) addOldRowViolations(violations []Violation) {
	for _, v := range violations {
		known := slices.ContainsFunc(r.Violations, func(other Violation) bool { return other.Code == v.Code && other.Field == v.Field })
		if !known && !r.full() && (v.Code != CodeUnknownField || v.Found != "null") {
			v.Message = "in the old row, " + v.Message
			r.Violations = append(r.Violations, v)
		}
	}
}

func (l *envelopeLayer) compileReadings(c *contract.Contract) (err error) {
	var roots []*contract.Field
	l.aliased, l.mayBeLarge = map[string]*contract.Field{}, map[string]bool{}
	for name, one := range c.ByEvent() {
		roots = append(roots, one.Root)
		for _, f := range one.Root.Fields {
			l.mayBeLarge[f.Name] = l.mayBeLarge[f.Name] || f.Types&^smallTypes != 0
			for _, alias := range f.Aliases {
				l.aliased[alias] = f
			}
		}
		if name == "" {
			continue
		}
		if l.ofEvent == nil {
			l.ofEvent = map[string]rowReading{}
		}
		l.ofEvent[name], _, err = l.compileReading(one.Root)
		if err != nil {
			return err
		}
	}
	l.anyRow, l.eventsDisagree, err = l.compileReading(roots...)
	return err
}

// compileReading returns the reading of a row that any of roots may describe, and whether they disagree about a column.
func (l *envelopeLayer) compileReading(roots ...*contract.Field) (reading rowReading, disagree bool, err error) {
	var e expectations
	reading.expected = e.of(roots)
	keys := keysOf(roots, l.policy == contract.UnknownStrip)
	reading.keys, err = compilePlain(&contract.Contract{Root: keys}, Options{UnknownFields: l.policy})
	if err == nil && !reading.keys.hasAliases && l.policy != contract.UnknownStrip && l.policy != contract.UnknownForbid {
		reading.keys = nil
	}
	return reading, e.disagree, err
}

// children holds what lies below some fields that describe the same value.
type children struct {
	// names lists the declared keys in order, and byName has each one's fields.
	names         []string
	byName        map[string][]*contract.Field
	items, values []*contract.Field
}

func childrenOf(fields []*contract.Field) children {
	below := children{byName: map[string][]*contract.Field{}}
	for _, f := range fields {
		for _, member := range f.Fields {
			if below.byName[member.Name] == nil {
				below.names = append(below.names, member.Name)
			}
			below.byName[member.Name] = append(below.byName[member.Name], member)
		}
		if f.Items != nil {
			below.items = append(below.items, f.Items)
		}
		if f.Values != nil && !f.Closed {
			below.values = append(below.values, f.Values)
		}
	}
	return below
}

// keysOf returns a field that declares the keys and aliases of all of fields, and allows every value. A closed object
// stays closed only under `strip`, because otherwise that is a constraint.
func keysOf(fields []*contract.Field, strips bool) *contract.Field {
	if len(fields) == 0 {
		return nil
	}
	below := childrenOf(fields)
	keys := &contract.Field{
		Name: fields[0].Name, Types: contract.TypeAny, Nullable: true, Optional: true,
		Items: keysOf(below.items, strips), Values: keysOf(below.values, strips),
		Closed: strips && slices.ContainsFunc(fields, func(f *contract.Field) bool { return f.Closed }),
	}
	taken := map[string]bool{}
	for _, name := range below.names {
		member := keysOf(below.byName[name], strips)
		for _, f := range below.byName[name] {
			for _, alias := range f.Aliases {
				if below.byName[alias] == nil && !taken[alias] {
					member.Aliases, taken[alias] = append(member.Aliases, alias), true
				}
			}
		}
		keys.Fields = append(keys.Fields, member)
	}
	return keys
}
