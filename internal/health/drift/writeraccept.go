package drift

import (
	"cmp"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/schema"
)

// acceptWritten makes a change between schemas part of what is normal. What the baseline has learned about the field no
// longer holds, and the detectors would report the change again if it stayed.
func (s *versionState) acceptWritten(e evidence) {
	same := func(other evidence) bool { return other.same(e.Change) }
	for _, w := range s.Writers {
		for _, shown := range slices.Concat(w.Pending, w.Drift) {
			if same(shown) && len(w.Accepted) < maxLive {
				w.Accepted = appendNew(w.Accepted, shown.Change)
			}
		}
		w.Pending, w.Drift = slices.DeleteFunc(w.Pending, same), slices.DeleteFunc(w.Drift, same)
	}
	switch e.Kind {
	case contract.ChangeReordered:
	case contract.ChangeNowNullable, contract.ChangeNowRequired:
		known := s.Baseline.loosen(e.Field)
		known.Nullable, known.Optional, known.MinShares = true, true, nil
	case contract.ChangeNewValue:
		known := s.Baseline.loosen(e.Field)
		known.Unbounded, known.Values = true, nil
	default:
		s.Baseline.relearn(e.Field)
		s.Baseline.relearn(cmp.Or(e.To, e.Field))
	}
	if e.Kind != contract.ChangeAdded && !s.Settled.IsZero() {
		s.restart()
	}
}

// settleAddition lets later schemas be compared with a field that a contract lacks, once its addition is accepted.
func (s *versionState) settleAddition(e evidence) {
	for _, w := range s.Writers {
		w.Pending = slices.DeleteFunc(w.Pending, func(other evidence) bool { return other.same(e.Change) })
	}
}

// loosen returns the baseline of a field. A field that has none gets one that expects nothing, if there is room.
func (n fieldBaselines) loosen(path string) *fieldBaseline {
	parent, name, isKey := fieldpath.CutKey(path)
	known := cmp.Or(n[path], &fieldBaseline{location: location{parent, name, isKey}, Nullable: true, Optional: true})
	if isKey && len(n) < maxPaths {
		n[path] = known
	}
	return known
}

// relearn forgets what was learned about a field and the fields below it.
func (n fieldBaselines) relearn(path string) {
	known := n.loosen(path)
	for at := range n {
		if at != path && fieldpath.Within(at, path) {
			delete(n, at)
		}
	}
	*known = fieldBaseline{location: known.location, Nullable: true, Optional: true}
}

// amendWritten edits a contract to include a change that a writer schema has made.
func amendWritten(c *contract.Contract, e evidence) {
	f, now := c.Root.Lookup(e.Field), e.Writer.Rule
	switch {
	case now == nil:
	case e.Kind == contract.ChangeAdded:
		at, _, _ := fieldpath.CutKey(e.Field)
		parent := c.Root.Lookup(at)
		if f == nil && parent != nil {
			parent.Fields = append(parent.Fields, e.Writer.addedField())
		}
	case f == nil:
	case e.Kind == contract.ChangeRenamed:
		f.Name, f.Aliases = now.Name, nil
		updateReferences(c, e.Field, e.To)
	case e.Kind == contract.ChangeNowNullable:
		f.Nullable, f.Optional = true, true
	case e.Kind == contract.ChangeNewValue:
		for _, symbol := range now.Symbols {
			if !slices.Contains(enumTexts(f), symbol) {
				f.Enum = append(f.Enum, schema.AppendString(nil, []byte(symbol)))
			}
		}
	default:
		now := now.field()
		now.Name, now.Description, now.MaxNull, now.Nullable, now.Optional = f.Name, f.Description, f.MaxNull, f.Nullable, f.Optional
		now.NullValues = f.NullValues
		if e.Kind == contract.ChangeWidened && f.Types&numbers != 0 && now.Types&^numbers == 0 {
			now.Min, now.Max, now.Enum = f.Min, f.Max, f.Enum
		}
		*f = *now
		clearTimeField(c, e.Field, f)
	}
}

// addedField returns the rule for a new field. It is nullable, because earlier schemas lack the field.
func (w *writerEvidence) addedField() *contract.Field {
	f := w.Rule.field()
	f.Nullable, f.Optional = true, true
	return f
}

// writtenField is the stored form of a schema's field, from which the contract's next version is written.
type writtenField struct {
	Name       string              `json:"Name,omitempty"`
	Types      contract.Types      `json:"Types"`
	TimeFormat contract.TimeFormat `json:"TimeFormat,omitempty"`
	Nullable   bool                `json:"Nullable,omitempty"`
	Symbols    []string            `json:"Symbols,omitempty"`
	Fields     []*writtenField     `json:"Fields,omitempty"`
	Items      *writtenField       `json:"Items,omitempty"`
	Values     *writtenField       `json:"Values,omitempty"`
}

// newWrittenField keeps the fields below f if deep is set, and otherwise the symbols of f's enum.
func newWrittenField(f *contract.Field, deep bool) *writtenField {
	if f == nil {
		return nil
	}
	w := &writtenField{Name: f.Name, Types: cmp.Or(f.Types, contract.TypeAny), TimeFormat: f.TimeFormat, Nullable: f.Nullable || f.Optional}
	if !deep {
		w.Symbols = enumTexts(f)
		return w
	}
	w.Items, w.Values = newWrittenField(f.Items, true), newWrittenField(f.Values, true)
	for _, child := range f.Fields {
		w.Fields = append(w.Fields, newWrittenField(child, true))
	}
	return w
}

func (w *writtenField) field() *contract.Field {
	if w == nil {
		return nil
	}
	f := &contract.Field{
		Name: w.Name, Types: w.Types, TimeFormat: w.TimeFormat, Nullable: w.Nullable, Optional: w.Nullable,
		Items: w.Items.field(), Values: w.Values.field(),
	}
	for _, child := range w.Fields {
		f.Fields = append(f.Fields, child.field())
	}
	return f
}
