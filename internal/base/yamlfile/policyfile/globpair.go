package policyfile

import (
	"slices"
	"strings"
)

// alphabet holds the characters of topic names. The dot is last, so that examples prefer other characters.
const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

// element is one position of a glob: a character, `?`, a range or `*`.
type element struct {
	// characters lists what the element matches, in the order of alphabet.
	characters string
	repeats    bool
}

func elementsOf(glob string) (elements []element) {
	for glob != "" {
		size := 1
		if glob[0] == '[' {
			size = max(strings.IndexByte(glob, ']')+1, 1)
		}
		part := glob[:size]
		e := element{characters: part, repeats: part == "*"}
		if IsGlob(part) {
			e.characters = keep(alphabet, func(c rune) bool { return Matches(part, string(c)) })
		}
		elements, glob = append(elements, e), glob[size:]
	}
	return elements
}

func keep(characters string, wanted func(rune) bool) string {
	return string(slices.DeleteFunc([]rune(characters), func(c rune) bool { return !wanted(c) }))
}

func (e element) sharedWith(other element) string {
	return keep(e.characters, func(c rune) bool { return strings.ContainsRune(other.characters, c) })
}

// LiteralPrefix returns the text before a glob's first wildcard.
func LiteralPrefix(glob string) string {
	at := strings.IndexAny(glob, "*?[")
	if at < 0 {
		return glob
	}
	return glob[:at]
}

// Overlap returns a shortest topic name that matches both globs, or "" if there is none.
func Overlap(a, b string) string {
	startA, startB := LiteralPrefix(a), LiteralPrefix(b)
	endA, endB := a[strings.LastIndexAny(a, "*?]")+1:], b[strings.LastIndexAny(b, "*?]")+1:]
	if !strings.HasPrefix(startA, startB) && !strings.HasPrefix(startB, startA) || !strings.HasSuffix(endA, endB) && !strings.HasSuffix(endB, endA) {
		return ""
	}
	search := overlapSearch{first: elementsOf(a), second: elementsOf(b), seen: map[overlapState]bool{}}
	search.add(0, 0, "")
	for n := 0; n < len(search.queue); n++ {
		at := search.queue[n]
		firstDone, secondDone := at.i == len(search.first), at.j == len(search.second)
		if firstDone && secondDone && unfinished(at.name) < 0 {
			return at.name
		}
		if !firstDone && !secondDone && len(at.name) < maxTopicName {
			search.extend(at)
		}
	}
	return ""
}

// overlapSearch is a breadth-first search for a name that takes both globs to their ends.
type overlapSearch struct {
	first, second []element
	seen          map[overlapState]bool
	queue         []overlapStep
}

// overlapStep says that name matches the first i elements of one glob, and the first j of the other.
type overlapStep struct {
	i, j int
	name string
}

type overlapState struct{ i, j, unfinished int }

// unfinished numbers the texts that can start a topic's name but are not one. It returns -1 for any other text.
func unfinished(name string) int { return slices.Index([]string{"", ".", ".."}, name) }

func (s *overlapSearch) add(i, j int, name string) {
	state := overlapState{i, j, unfinished(name)}
	if s.seen[state] {
		return
	}
	s.seen[state], s.queue = true, append(s.queue, overlapStep{i, j, name})
	if i < len(s.first) && s.first[i].repeats {
		s.add(i+1, j, name)
	}
	if j < len(s.second) && s.second[j].repeats {
		s.add(i, j+1, name)
	}
}

func (s *overlapSearch) extend(at overlapStep) {
	first, second := s.first[at.i], s.second[at.j]
	shared := first.sharedWith(second)
	if shared == "" {
		return
	}
	if !first.repeats {
		at.i++
	}
	if !second.repeats {
		at.j++
	}
	s.add(at.i, at.j, at.name+shared[:1])
}

// Covers reports whether outer matches every topic that inner does. inner is a topic's name or a glob. For two globs it
// compares element by element, so it never errs towards true, but misses that `?*` covers `*`.
func Covers(outer, inner string) bool {
	if !IsGlob(inner) {
		return Matches(outer, inner)
	}
	parts := elementsOf(inner)
	// covered[n] says that the elements of outer so far cover the first n parts.
	covered := make([]bool, len(parts)+1)
	covered[0] = true
	for _, e := range elementsOf(outer) {
		next := make([]bool, len(covered))
		next[0] = e.repeats && covered[0]
		for n, part := range parts {
			if e.repeats {
				next[n+1] = next[n] || covered[n+1]
			} else {
				next[n+1] = covered[n] && !part.repeats && part.sharedWith(e) == part.characters
			}
		}
		covered = next
	}
	return covered[len(parts)]
}
