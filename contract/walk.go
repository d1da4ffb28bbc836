package contract

import (
	"iter"
	"strings"

	"contractgateway/internal/base/fieldpath"
)

// Walk visits f, with the empty path, and then every field below it: parents before children, and keys in the order
// written. It does nothing for a nil Field.
func (f *Field) Walk(visit func(path string, f *Field)) {
	if f != nil {
		f.walk("", visit)
	}
}

func (f *Field) walk(path string, visit func(string, *Field)) {
	visit(path, f)
	for childPath, child := range f.children(path) {
		child.walk(childPath, visit)
	}
}

// Lookup returns the field that Walk visits under path, or nil.
func (f *Field) Lookup(path string) *Field {
	if trail := f.trail("", path); trail != nil {
		return trail[0]
	}
	return nil
}

// trail returns the field at path, followed by its ancestors up to f. The argument here is f's own path.
func (f *Field) trail(here, path string) []*Field {
	if f == nil || !strings.HasPrefix(path, here) {
		return nil
	}
	if path == here {
		return []*Field{f}
	}
	for childPath, child := range f.children(here) {
		if trail := child.trail(childPath, path); trail != nil {
			return append(trail, f)
		}
	}
	return nil
}

func (f *Field) children(path string) iter.Seq2[string, *Field] {
	return func(yield func(string, *Field) bool) {
		for _, child := range f.Fields {
			if !yield(fieldpath.Key(path, child.Name), child) {
				return
			}
		}
		if f.Items != nil && !yield(fieldpath.Items(path), f.Items) {
			return
		}
		if f.Values != nil {
			yield(fieldpath.Values(path), f.Values)
		}
	}
}
