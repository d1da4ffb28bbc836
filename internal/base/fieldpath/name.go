package fieldpath

import (
	"strings"
	"unicode"
)

// A producer may use personal data as a JSON key, such as an e-mail address, an account number or a person's name. The
// functions in this file tell such keys from field names, by their spelling alone.

// IsName reports whether a key looks like a field name, such as `coupon_code`, `@timestamp` or `http.status`. A key
// that no contract declares is safe to show only if it does.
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

// IsData reports whether a key is certainly data, because it holds an e-mail address, a URL or a long number. For a key
// such as `Unit Price`, IsData and IsName are both false, because it could be a column heading or a person's name.
func IsData(key string) bool {
	const maxBytes, maxDigits, maxRun = 128, 8, 6
	if len(key) > maxBytes || strings.LastIndexByte(key, '@') > 0 || strings.Contains(key, "%40") || strings.Contains(key, "://") {
		return true
	}
	digits := countDigits(key)
	return digits.total > maxDigits || digits.longestRun > maxRun
}

// Undeclared returns the path to show for a key that no contract declares. If the key does not look like a field name,
// the path is `parent{}`, which hides the key.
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
