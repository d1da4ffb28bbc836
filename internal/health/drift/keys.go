package drift

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// Events appear in pages and logs, and edits appear in contracts, so neither may contain a key that is really data,
// such as a person's name. A key that is not spelled like a field name is shown only if there is evidence that it is a
// column heading, such as `Unit Price`.

// headingShare is the fraction of the records, in every window of the baseline, that must have a column heading.
const headingShare = 0.5

// safeToShow reports whether every key in path is a field name or a column heading.
func (d *detector) safeToShow(path string) bool {
	for path != "" {
		p := d.locationOf(path)
		if p.Key && !fieldpath.IsName(p.Name) && !d.isHeading(path, p) {
			return false
		}
		path = p.Parent
	}
	return true
}

func (d *detector) locationOf(path string) location {
	if e, known := d.expected[path]; known {
		return e.location
	}
	if baseline := d.baselines[path]; baseline != nil {
		return baseline.location
	}
	return d.window.at(path).location
}

// isHeading reports whether an oddly spelled key is a column heading. It is one if the contract declares it, if the
// contract declares such a key in the same object, or if the baseline has it in most records.
func (d *detector) isHeading(path string, p location) bool {
	_, expected := d.expected[path]
	switch {
	case d.declared && expected:
		return true
	case fieldpath.IsData(p.Name):
		return false
	case d.declared:
		parent := d.expected[p.Parent].rule
		return parent != nil && slices.ContainsFunc(parent.Fields, hasAmbiguousKey)
	}
	baseline := d.baselines[path]
	return baseline != nil && baseline.Samples >= minMissed && baseline.MinShares[present] >= headingShare
}

func hasAmbiguousKey(f *contract.Field) bool { return !fieldpath.IsName(f.Name) }

// withoutAmbiguousKeys removes the fields of every object that has a key which might be data.
func withoutAmbiguousKeys(root *contract.Field) *contract.Field {
	root.Walk(func(_ string, f *contract.Field) {
		if slices.ContainsFunc(f.Fields, hasAmbiguousKey) {
			f.Fields = nil
		}
	})
	return root
}
