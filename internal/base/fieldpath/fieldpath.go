// Package fieldpath builds the paths that identify values inside a record, such as `customer.id`, `items[].sku`,
// `labels{}` and `["a.b"]`. The record itself has the empty path. Each value has exactly one path, so paths can be
// compared as strings. Unprintable characters are escaped, so a path is always safe to print.
package fieldpath

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Key is the path of the key called name in the object at parent.
func Key(parent, name string) string {
	switch {
	case !plain(name):
		return parent + "[" + quote(name) + "]"
	case parent == "":
		return name
	default:
		return parent + "." + name
	}
}

// CutKey splits a path into the arguments of Key. It reports false for a path that does not end in a key.
func CutKey(path string) (parent, name string, found bool) {
	if inside, quoted := strings.CutSuffix(path, `"]`); quoted {
		at := strings.LastIndex(inside, `["`)
		if at < 0 || json.Unmarshal([]byte(path[at+1:len(path)-1]), &name) != nil {
			return "", "", false
		}
		return path[:at], name, true
	}
	at := strings.LastIndexByte(path, '.')
	name = path[at+1:]
	if !plain(name) {
		return "", "", false
	}
	return path[:max(at, 0)], name, true
}

// Items is the path of the elements of the array at parent.
func Items(parent string) string { return parent + "[]" }

// Values is the path of the values of the map at parent.
func Values(parent string) string { return parent + "{}" }

// Within reports whether path is ancestor, or lies below it.
func Within(path, ancestor string) bool {
	rest, found := strings.CutPrefix(path, ancestor)
	return found && (ancestor == "" || rest == "" || strings.ContainsAny(rest[:1], ".[{"))
}

func plain(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return hidden(r) || strings.ContainsRune(` .[]{}"\`, r)
	})
}

func hidden(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }

// quote returns a JSON string in which every unprintable character is escaped.
func quote(name string) string {
	text := []byte{'"'}
	for _, r := range name {
		switch {
		case r == '"' || r == '\\':
			text = append(text, '\\', byte(r))
		case hidden(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				text = fmt.Appendf(text, `\u%04x`, unit)
			}
		default:
			text = utf8.AppendRune(text, r)
		}
	}
	return string(append(text, '"'))
}
