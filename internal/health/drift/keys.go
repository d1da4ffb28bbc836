package drift

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// Events reach pages and logs, and edits reach contracts, so neither may hold a key
// that is a value, such as a person's name. A key that is not spelt as a field's
// name may still be a column heading, such as `Unit Price`; that takes evidence.

// headingShare is the share of every window of the baseline that must have had a heading.
const headingShare = 0.5

// mayShow reports whether each key in a path is a field's name.
func (t *trial) mayShow(path string) bool {
	for path != "" {
		p := t.placeOf(path)
		if p.Key && !fieldpath.IsName(p.Name) && !t.isHeading(path, p) {
			return false
		}
		path = p.Parent
	}
	return true
}

func (t *trial) placeOf(path string) place {
	if e, known := t.expected[path]; known {
		return e.place
	}
	if usual := t.usual[path]; usual != nil {
		return usual.place
	}
	return t.window.at(path).place
}

// isHeading trusts a contract's keys, new keys beside a contract's headings, and the baseline's steady keys.
func (t *trial) isHeading(path string, p place) bool {
	_, expected := t.expected[path]
	switch {
	case t.declared && expected:
		return true
	case fieldpath.IsData(p.Name):
		return false
	case t.declared:
		parent := t.expected[p.Parent].rule
		return parent != nil && slices.ContainsFunc(parent.Fields, hasDoubtfulKey)
	}
	usual := t.usual[path]
	return usual != nil && usual.Samples >= leastMissed && usual.Least[present] >= headingShare
}

func hasDoubtfulKey(f *contract.Field) bool { return !fieldpath.IsName(f.Name) }

// withoutDoubtfulKeys leaves undescribed the contents of each object that has a key which may be a value.
func withoutDoubtfulKeys(root *contract.Field) *contract.Field {
	root.Walk(func(_ string, f *contract.Field) {
		if slices.ContainsFunc(f.Fields, hasDoubtfulKey) {
			f.Fields = nil
		}
	})
	return root
}
