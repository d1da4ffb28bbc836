package text

import "strings"

// Suggest is the remedy for a word that is not among the known ones: the one
// that it most resembles, or else the list.
func Suggest(word string, known []string) string {
	const longestList = 16
	switch best := Closest(word, known); {
	case best != "":
		return "did you mean " + Quote(best) + "?"
	case len(known) == 0:
		return "remove it"
	case len(known) > longestList:
		return "use one of " + quoteAll(known[:longestList]) + ", ..."
	default:
		return "use one of " + quoteAll(known)
	}
}

// Resembles reports whether one word is likely a misspelling of the other.
func Resembles(a, b string) bool { return Closest(a, []string{b}) != "" }

// Closest is the known word of which word is likely a misspelling, or empty.
func Closest(word string, known []string) string {
	const longest = 100
	if len(word) > longest {
		return ""
	}
	best, least := "", min((len(word)+1)/3, 2)+1
	for _, candidate := range known {
		if d := Distance(fold(word), fold(candidate)); d < least && d < len(candidate) {
			best, least = candidate, d
		}
	}
	return best
}

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, ", ")
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes maxNull, max-null and max_null the same word.
func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// Distance counts the insertions, deletions, changes and swaps from a to b.
func Distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := previous[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
