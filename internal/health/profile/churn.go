package profile

import (
	"bytes"
	"slices"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonscan"
)

// Churn says which keys of a JSON object are data, such as IDs in a map, rather than field names. Each level includes
// the levels before it.
type Churn uint8

// The levels of churn.
const (
	// Identifiers treats as data the numbers, dates, UUIDs and keys that fieldpath.IsData recognises.
	Identifiers Churn = iota
	// Numbered also treats as data every key that contains a digit.
	Numbered
	// AllKeys treats as data every key that is not a field already.
	AllKeys
)

const (
	// An object's Churn rises to Numbered at maxRareNumbered rare keys with a digit, and to AllKeys at maxRare others.
	maxRareNumbered, maxRare = 12, 150
	// maxFields limits the fields of one object, even if they are in every record.
	maxFields = 512
)

func (c Churn) covers(key []byte) bool {
	if c == AllKeys || jsonscan.IsUUID(key) || fieldpath.IsData(string(key)) {
		return true
	}
	if c == Numbered {
		return slices.ContainsFunc(key, isDigit)
	}
	// "+1" is a field name (as in a count of votes), but a telephone number is data.
	if len(key) > len("+1") && (key[0] == '+' || key[0] == '-') {
		key = key[1:]
	}
	return len(key) > 0 && isDigit(key[0]) && len(bytes.Trim(key, "0123456789+-.:/ TZ")) == 0
}

// Folds reports whether key is data, so that n.Values describes its values and no field does.
func (n *Node) Folds(key string) bool { return n.Churn.covers([]byte(key)) && n.index(key) < 0 }

// rare reports whether the field f was in fewer than half of n's objects.
func (n *Node) rare(f *Node) bool { return 2*f.Counts.Written() < n.Counts.Object }

// fold removes the selected fields, and merges their statistics into n.Values.
func (n *Node) fold(selected func(*Node) bool) {
	n.Fields = slices.DeleteFunc(n.Fields, func(f *Node) bool {
		if !selected(f) {
			return false
		}
		ensure(&n.Values).merge(f)
		return true
	})
}

// FoldAmbiguousKeys treats as data every key, in n and below, that is not spelled like a field name, unless it recurs
// as a column heading does. Only that tells `Unit Price` from `Jane Doe`. It reports whether it folded any key.
func (n *Node) FoldAmbiguousKeys() (folded bool) {
	const minOccurrences = 5
	n.each(func(n *Node) {
		fields := len(n.Fields)
		n.fold(func(f *Node) bool {
			// A profile that release 1 stored may have fields whose names are really data.
			return !fieldpath.IsName(f.Name) && (fieldpath.IsData(f.Name) || n.rare(f) || f.Counts.Written() < minOccurrences)
		})
		folded = folded || len(n.Fields) < fields
	})
	return folded
}

// MapValues returns a new node that describes the values under all of n's keys. n must describe maps.
func (n *Node) MapValues() *Node {
	return Combine("", append(slices.Clip(n.Fields), n.Values))
}

// Combine returns a new node that describes the values of all the nodes, of which any may be nil.
func Combine(name string, nodes []*Node) *Node {
	combined := &Node{Name: name}
	for _, n := range nodes {
		if n != nil {
			combined.merge(n)
		}
	}
	combined.each((*Node).collapse)
	return combined
}

// collapse raises n.Churn if n has many rare keys, and folds the rare fields that the level covers.
func (n *Node) collapse() {
	if n.Churn == Identifiers && len(n.Fields) < maxRareNumbered {
		return
	}
	numbered, others := 0, 0
	for _, f := range n.Fields {
		switch {
		case !n.rare(f):
		case Numbered.covers([]byte(f.Name)):
			numbered++
		default:
			others++
		}
	}
	if numbered >= maxRareNumbered {
		n.Churn = max(n.Churn, Numbered)
	}
	if others >= maxRare {
		n.Churn = AllKeys
	}
	n.fold(func(f *Node) bool { return n.rare(f) && n.Churn.covers([]byte(f.Name)) })
}

// enforceLimits folds the keys that are data, and trims the profile to maxPaths and maxFields.
func (p *Profile) enforceLimits() { p.trim(maxPaths) }

func (p *Profile) trim(limit int) {
	p.paths = 1
	p.Root.each(func(n *Node) {
		room := max(limit-p.paths, 0)
		if n.Deep || room == 0 && n.children() > 0 {
			n.Deep, n.Fields, n.Items, n.Values = true, nil, nil, nil
			return
		}
		n.collapse()
		room = min(room, maxFields)
		if len(n.Fields) > room {
			n.Churn = AllKeys
			n.fold(func(*Node) bool { room--; return room < 0 })
		}
		p.paths += n.children()
	})
}

func (n *Node) children() int {
	count := len(n.Fields)
	for _, element := range [...]*Node{n.Items, n.Values} {
		if element != nil {
			count++
		}
	}
	return count
}
