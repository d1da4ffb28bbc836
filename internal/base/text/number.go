// Package text writes numbers, durations, lists and users' own text for people
// to read, so that every message, page and screen writes them the same way.
package text

import "strconv"

// Number groups digits in threes.
func Number(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Count gives a number its noun, which must take "s" in the plural.
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Percent writes a share from 0 to 1 to so many significant digits, and to more
// where it would read 100% without being that. So 0% means none, and 100% all.
func Percent(share float64, digits int) string {
	for ; ; digits++ {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*share, 'g', digits, 64), 64)
		if rounded != 100 || 100*share == 100 {
			return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
		}
	}
}
