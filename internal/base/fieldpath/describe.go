package fieldpath

import "strings"

// Describe names what a path stands for, in the words of a sentence: "the key", "the key's field id", "the header
// traceparent" or "the rule end_after_start". The path of a field in a record's value describes itself.
func Describe(path string) string {
	parent, name, _ := CutKey(path)
	switch {
	case path == RecordKey:
		return "the key"
	case Within(path, RecordKey):
		return "the key's field " + strings.TrimPrefix(path[len(RecordKey):], ".")
	case parent == Headers:
		return "the header " + name
	case parent == rules:
		return "the rule " + name
	}
	return path
}

// InValue reports whether a path stands for a record's value or for a part of it, and not for its key, a header or a rule.
func InValue(path string) bool {
	return !Within(path, RecordKey) && !Within(path, Headers) && !Within(path, rules)
}
