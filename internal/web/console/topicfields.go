package console

import (
	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/profile"
)

// fieldView is a field as the contract declares it and as it appears in traffic. Declared or Seen may be nil.
type fieldView struct {
	Path     string
	Declared *contract.Field
	Seen     *profile.PathSummary
	// Varies is set if the event types that have the field differ in its type or its nulls. Declared is then the first's.
	Varies bool
	// Only names the event types that have the field, unless they all do.
	Only string

	events []string
}

// Nulls describes whether the contract allows the field to be null or absent.
func (f fieldView) Nulls() string {
	switch {
	case f.Declared.MaxNull != nil:
		return "up to " + percent(*f.Declared.MaxNull) + " null"
	case f.Declared.Nullable:
		return "nullable"
	case f.Declared.Optional:
		return "optional"
	}
	return ""
}

// fieldsOf lists the declared fields of all event types, followed by the fields that appear only in traffic.
func fieldsOf(c *contract.Contract, seen *profile.Summary) []fieldView {
	fields, index := declaredFields(c)
	if seen == nil {
		return fields
	}
	for _, p := range seen.Paths {
		i, declared := index[p.Path]
		if declared {
			fields[i].Seen = &p
		} else {
			fields = append(fields, fieldView{Path: p.Path, Seen: &p})
		}
	}
	return fields
}

// declaredFields also returns the position of each path among the fields.
func declaredFields(c *contract.Contract) (fields []fieldView, index map[string]int) {
	const named = 3
	index = map[string]int{}
	if c == nil {
		return nil, index
	}
	for event, one := range c.ByEvent() {
		one.Root.Walk(func(path string, f *contract.Field) {
			if path == "" {
				return
			}
			view := fieldView{Path: path, Declared: f}
			i, known := index[path]
			if !known {
				i, index[path] = len(fields), len(fields)
				fields = append(fields, view)
			}
			first := &fields[i]
			first.Varies = first.Varies || f.Types != first.Declared.Types || view.Nulls() != first.Nulls()
			first.events = append(first.events, event)
		})
	}
	for i, f := range fields {
		if len(f.events) < len(c.Events) {
			fields[i].Only = text.Some(f.events, named)
		}
	}
	return fields, index
}
