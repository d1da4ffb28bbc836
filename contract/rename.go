package contract

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"contractgateway/internal/base/text"
)

const (
	// minSimilarity is the similarity at which a removed field and an added field count as one renamed field.
	minSimilarity = 0.5
	// maxRenamePairs and maxWords limit the search for renames among one object's fields. Beyond these limits, a rename
	// is reported as a removal and an addition.
	maxRenamePairs = 10_000
	maxWords       = 12
)

// pairFields maps each old field to its successor: the new field with the same name, or else the most similar added
// field. A removed field maps to nil.
func pairFields(before, after []*Field) map[*Field]*Field {
	added := map[string]*Field{}
	for _, f := range after {
		added[f.Name] = f
	}
	successors := map[*Field]*Field{}
	var removed []*Field
	for _, f := range before {
		successors[f] = added[f.Name]
		if successors[f] == nil {
			removed = append(removed, f)
		}
		delete(added, f.Name)
	}
	if len(removed)*len(added) > maxRenamePairs {
		return successors
	}
	type candidate struct {
		old, next *Field
		score     float64
	}
	var candidates []candidate
	for _, next := range after {
		if added[next.Name] == nil {
			continue
		}
		for _, old := range removed {
			if score := similarity(old, next); score >= minSimilarity {
				candidates = append(candidates, candidate{old, next, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	for _, c := range candidates {
		if successors[c.old] == nil && added[c.next.Name] != nil {
			successors[c.old] = c.next
			delete(added, c.next.Name)
		}
	}
	return successors
}

// similarity scores two fields from 0 to 1. It returns 2 if one field's name is an alias of the other.
func similarity(a, b *Field) float64 {
	switch {
	case slices.Contains(a.Aliases, b.Name) || slices.Contains(b.Aliases, a.Name):
		return 2
	case !a.covers(b, false) && !b.covers(a, false):
		return 0
	case len(a.Fields) > 1 && slices.EqualFunc(a.Fields, b.Fields, func(x, y *Field) bool { return x.Name == y.Name }):
		return max(minSimilarity, nameSimilarity(a.Name, b.Name))
	}
	return nameSimilarity(a.Name, b.Name)
}

var word = regexp.MustCompile(`\p{Lu}+\p{Ll}*|[\p{Ll}\p{Lo}]+|\pN+`)

// nameSimilarity returns the share of two names' letters that belong to words they have in common. So `amount_cents` is
// similar to `amount_total`, but `created_at` is not similar to `updated_at`. A name that only gains or loses words
// scores at least minSimilarity.
func nameSimilarity(a, b string) float64 {
	var words [2][]string
	for i, name := range []string{a, b} {
		for _, w := range word.FindAllString(name, maxWords) {
			words[i] = append(words[i], strings.ToLower(w))
		}
	}
	first, second := strings.Join(words[0], ""), strings.Join(words[1], "")
	switch {
	case first == "" || second == "":
		return 0
	case first == second:
		return 1
	}
	common, matches, fewest := 0, 0, min(len(words[0]), len(words[1]))
	for _, w := range words[0] {
		if i := slices.IndexFunc(words[1], func(other string) bool { return sameWord(w, other) }); i >= 0 {
			common, matches = common+len(w)+len(words[1][i]), matches+1
			words[1] = slices.Delete(words[1], i, i+1)
		}
	}
	share := 0.99 * float64(common) / float64(len(first)+len(second))
	if matches == fewest {
		return max(share, minSimilarity)
	}
	return share
}

// sameWord reports whether two words are equal, apart from a misspelling or an abbreviation such as `qty` or `desc`.
func sameWord(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case a == b:
		return true
	case len(a) < 3 || a[0] != b[0]:
		return false
	case strings.HasPrefix(b, a), len(a) > 4 && text.Resembles(a, b):
		return true
	case strings.ContainsAny(a[1:], "aeiou"):
		return false
	}
	for _, letter := range a {
		var found bool
		_, b, found = strings.Cut(b, string(letter))
		if !found {
			return false
		}
	}
	return true
}
