package pattern

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// charSet is a set of code points: the union of its ranges, tables and subsets, or the complement of that union.
type charSet struct {
	// ranges are sorted and do not overlap.
	ranges  []charRange
	tables  []*unicode.RangeTable
	subsets []*charSet
	negated bool
}

type charRange struct{ low, high rune }

var (
	digits = &charSet{ranges: []charRange{{'0', '9'}}}
	word   = &charSet{ranges: []charRange{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}}
	spaces = &charSet{ranges: []charRange{{'\t', '\r'}, {0x2028, 0x2029}, {0xfeff, 0xfeff}}, tables: []*unicode.RangeTable{unicode.Zs}}
	dot    = &charSet{ranges: []charRange{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}, negated: true}

	classEscapes = map[rune]*charSet{'d': digits, 'D': digits.inverse(), 'w': word, 'W': word.inverse(), 's': spaces, 'S': spaces.inverse()}
)

func (s *charSet) has(c rune) bool {
	low, high := 0, len(s.ranges)
	for low < high {
		middle := (low + high) / 2
		switch {
		case c < s.ranges[middle].low:
			high = middle
		case c > s.ranges[middle].high:
			low = middle + 1
		default:
			return !s.negated
		}
	}
	for _, subset := range s.subsets {
		if subset.has(c) {
			return !s.negated
		}
	}
	return unicode.In(c, s.tables...) != s.negated
}

// cost is the number of steps that testing one character takes.
func (s *charSet) cost() Budget { return Budget(1 + len(s.subsets)) }

func (s charSet) inverse() *charSet {
	s.negated = !s.negated
	return &s
}

// add adds a subset, or the character c if subset is nil. The caller must call merge afterwards.
func (s *charSet) add(c rune, subset *charSet) {
	if subset != nil {
		s.subsets = append(s.subsets, subset)
	} else {
		s.ranges = append(s.ranges, charRange{c, c})
	}
}

// merge sorts the ranges, and joins those that touch.
func (s *charSet) merge() {
	slices.SortFunc(s.ranges, func(a, b charRange) int { return cmp.Compare(a.low, b.low) })
	merged := s.ranges[:0]
	for _, next := range s.ranges {
		last := len(merged) - 1
		if last >= 0 && next.low-1 <= merged[last].high {
			merged[last].high = max(merged[last].high, next.high)
		} else {
			merged = append(merged, next)
		}
	}
	s.ranges = merged
}

// unicodeProperty returns the set for \p{key=name}, or for \p{name} if key is empty. It returns nil if it is unknown.
func unicodeProperty(key, name string) *charSet {
	category := unicode.Categories[cmp.Or(unicode.CategoryAliases[name], name)]
	var table *unicode.RangeTable
	switch key {
	case "General_Category", "gc":
		table = category
	case "Script", "sc":
		table = unicode.Scripts[name]
	case "":
		table = cmp.Or(category, unicode.Properties[name], unicode.Scripts[name])
		if table == nil {
			return otherProperties()[name]
		}
	}
	if table == nil {
		return nil
	}
	return tables(table)
}

func tables(list ...*unicode.RangeTable) *charSet { return &charSet{tables: list} }

//go:embed emoji.txt
var emojiRanges string

// otherProperties returns the properties that package unicode has no table for.
var otherProperties = sync.OnceValue(func() map[string]*charSet {
	lower, upper := tables(unicode.Ll, unicode.Other_Lowercase), tables(unicode.Lu, unicode.Other_Uppercase)
	alphabetic := tables(unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase)
	sets := map[string]*charSet{
		"Any": {negated: true}, "ASCII": {ranges: []charRange{{0, unicode.MaxASCII}}}, "Assigned": tables(unicode.Cn).inverse(),
		"Alphabetic": alphabetic, "Alpha": alphabetic, "Lowercase": lower, "Lower": lower, "Uppercase": upper, "Upper": upper,
		"Math": tables(unicode.Sm, unicode.Other_Math), "space": tables(unicode.White_Space),
	}
	for line := range strings.Lines(emojiRanges) {
		if line[0] == '#' {
			continue
		}
		words, set := strings.Fields(line), &charSet{}
		for _, span := range words[1:] {
			first, last, _ := strings.Cut(span, "-")
			low, _ := strconv.ParseInt(first, 16, 32) // The embedded file holds only hexadecimal numbers.
			high, _ := strconv.ParseInt(cmp.Or(last, first), 16, 32)
			set.ranges = append(set.ranges, charRange{rune(low), rune(high)})
		}
		sets[words[0]] = set
	}
	return sets
})
