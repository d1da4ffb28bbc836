package validate

// Debezium writes a placeholder for a value that the database did not send. Such a column is present and not null, and
// nothing else is known about it.

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// smallTypes are those whose values are always sent, so that a placeholder in such a column is a wrong value.
const smallTypes = contract.TypeBoolean | contract.TypeInteger | contract.TypeInt32 | contract.TypeInt64 | contract.TypeNumber | contract.TypeDate

// Unavailable names the columns of Row that hold Debezium's placeholder for a value that it does not know. They count
// as present, and are not checked.
func (r *Result) Unavailable() []string {
	if r.change == nil {
		return nil
	}
	return r.change.Unavailable
}

// isUnavailable reports whether a path lies in a column of the row at hand whose value is not known.
func (r *Result) isUnavailable(path string) bool {
	for _, column := range r.unavailable {
		if fieldpath.Within(path, fieldpath.Key("", column)) {
			return true
		}
	}
	return false
}

// excuses reports whether a violation is about a value that is not known. The column's key is checked as any other is.
func (r *Result) excuses(code Code, path string) bool {
	return (code == CodeWrongType || code == CodeConstraint) && r.isUnavailable(path)
}

// unavailableFields returns the fields of the row at hand that hold a placeholder, under their own name or an alias.
func (l *envelopeLayer) unavailableFields(r *Result) []string {
	s := r.enveloped
	s.unavailable = s.unavailable[:0]
	for _, column := range r.change.Unavailable {
		// An alias stands for its field only in a row that has no other name of that field.
		isOther := func(name string) bool { return name != column && pathStep{name: name}.valueIn(r.change.Row, 0, r) >= 0 }
		f := l.aliased[column]
		if f != nil && !isOther(f.Name) && !slices.ContainsFunc(f.Aliases, isOther) {
			s.unavailable = append(s.unavailable, f.Name)
		}
		s.unavailable = append(s.unavailable, column)
	}
	s.unavailable = slices.DeleteFunc(s.unavailable, func(name string) bool {
		large, declared := l.mayBeLarge[name]
		return declared && !large
	})
	return s.unavailable
}
