package fieldpath

import (
	"strings"
	"unicode"
)

// A producer may use a value as a key: an e-mail address, an account number, a
// person's name. The functions here tell such keys from the names of fields, by
// their spelling alone.

// IsName reports whether a key is spelt as programs spell a field's name, such as
// `coupon_code`, `@timestamp` or `http.status`. Only such a key is safe to show
// when no contract declares it.
func IsName(key string) bool {
	const maxBytes, maxDigits, maxRun, maxRuns = 64, 6, 4, 3
	if len(key) > maxBytes || IsData(key) || !strings.ContainsFunc(key, unicode.IsLetter) {
		return false
	}
	for _, r := range strings.TrimLeft(key, "@$#") {
		if !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("_-.", r) {
			return false
		}
	}
	digits := countDigits(key)
	return digits.total <= maxDigits && digits.longestRun <= maxRun && digits.runs <= maxRuns
}

// IsData reports whether a key cannot be a field's name, however often it occurs:
// it holds an e-mail address, a URL or a long number. A key such as `Unit Price`
// is neither data nor a name, since a column heading looks like a person's name.
func IsData(key string) bool {
	const maxBytes, maxDigits, maxRun = 128, 8, 6
	if len(key) > maxBytes || strings.LastIndexByte(key, '@') > 0 || strings.Contains(key, "%40") || strings.Contains(key, "://") {
		return true
	}
	digits := countDigits(key)
	return digits.total > maxDigits || digits.longestRun > maxRun
}

// Undeclared is the path to show for a key that no contract declares: its own if
// it looks like a field's name, and otherwise that of a map's values.
func Undeclared(parent, key string) string {
	if IsName(key) {
		return Key(parent, key)
	}
	return Values(parent)
}

type digitCount struct{ total, runs, longestRun int }

func countDigits(key string) (count digitCount) {
	run := 0
	for _, r := range key {
		if !unicode.IsDigit(r) {
			run = 0
			continue
		}
		if run == 0 {
			count.runs++
		}
		run++
		count.total++
		count.longestRun = max(count.longestRun, run)
	}
	return count
}
