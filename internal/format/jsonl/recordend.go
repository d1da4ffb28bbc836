package jsonl

import (
	"bytes"
	"encoding/json"

	"contractgateway/internal/format/jsonscan"
)

// maxDepth is the nesting beyond which a value counts as broken.
const maxDepth = 1024

var newline = []byte("\n")

func opens(c byte) bool { return c == '{' || c == '[' }

func trimSpace(text []byte) []byte {
	for len(text) > 0 && jsonscan.IsSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// recordEnd returns the length of the record that starts text. If found is false, more text
// could change that length. The caller sets final when it cannot supply more text.
func (r *Reader) recordEnd(text []byte, final bool) (n int, found bool) {
	r.matcher = bracketMatcher{indent: r.indent}
	inArray := r.array != outside
	if !inArray && !opens(text[0]) {
		return r.lineEnd(text)
	}
	if !inArray && r.jsonLines {
		// In JSON Lines, a line that ends in a brace is one record, whatever is inside it.
		n, found = r.lineEnd(text)
		if !found || bytes.HasSuffix(trimSpace(text[:n]), []byte("}")) {
			return n, found
		}
		r.matcher.wholeLine = false
	}
	n, found = r.matcher.feed(text)
	if inArray || !found && !final || n > r.maxRecord {
		return n, found
	}
	if _, below, spansLines := bytes.Cut(trimSpace(text[:n]), newline); spansLines {
		space := below[:jsonscan.Space(below, 0)]
		indent := len(space) - 1 - bytes.LastIndexByte(space, '\n')
		if indent > r.indent || json.Valid(text[:n]) {
			return n, found
		}
		return r.lineEnd(text) // The lines below are records of their own, after a line that was cut short.
	}
	if !found || r.matcher.broken {
		return n, found
	}
	// The rest of the line belongs to the record, unless the stream has several records on a line.
	rest := bytes.TrimLeft(text[n:], " \t\r")
	if len(rest) == 0 || opens(rest[0]) && !r.jsonLines {
		return n, len(rest) > 0
	}
	r.jsonLines = r.jsonLines || !r.inline
	return r.lineEnd(text)
}

func (r *Reader) lineEnd(text []byte) (n int, found bool) {
	r.matcher.wholeLine = true
	return r.matcher.feed(text)
}

// bracketMatcher finds the end of one value, valid or not, in text that arrives in pieces. A value that is
// never closed ends before the first line that is indented no further than the value and cannot continue it.
// So valid JSON is never cut, and the objects nested in a malformed record are not taken for records.
type bracketMatcher struct {
	// indent is the indentation of the value's first line.
	indent int
	// wholeLine makes the value end at the next line break, whatever its brackets are.
	wholeLine bool
	// broken is set once the value is known to be cut short, or is nested deeper than maxDepth.
	broken bool

	depth int
	// isArray says which of the open brackets are arrays, by depth.
	isArray [maxDepth]bool
	// last is the latest byte outside strings that is not white space.
	last              byte
	inString, escaped bool
	// column counts the indentation of the current line while atLineStart is set.
	column      int
	atLineStart bool
}

// feed returns how much of text belongs to the value, and whether the value ends there.
func (m *bracketMatcher) feed(text []byte) (n int, ended bool) {
	if m.wholeLine {
		line, _, ended := bytes.Cut(text, newline)
		return len(line), ended
	}
	for i := 0; i < len(text); i++ {
		if m.inString {
			i += m.skipString(text[i:])
			if i == len(text) {
				break
			}
			m.inString = false
			if text[i] == '"' {
				continue
			}
			m.broken = true
		}
		c := text[i]
		switch {
		case m.depth == 0 && (c == '\n' || c == ',' || c == ']'):
			return i, true
		case c == '\n':
			m.column, m.atLineStart = 0, true
			continue
		case c == ' ' || c == '\t' || c == '\r':
			m.column++
			continue
		case m.atLineStart && m.column <= m.indent && !m.continues(c):
			m.broken = true
			return i, true
		case c == '"':
			m.inString = true
		case opens(c):
			m.depth++
			m.broken = m.broken || m.depth >= maxDepth
			m.isArray[m.depth%maxDepth] = c == '['
		case (c == '}' || c == ']') && m.depth > 0:
			m.depth--
			if m.depth == 0 {
				return i + 1, true
			}
		}
		m.last, m.atLineStart = c, false
	}
	return len(text), false
}

// continues reports whether a line that starts with c can belong to the value.
func (m *bracketMatcher) continues(c byte) bool {
	inArray := m.isArray[m.depth%maxDepth]
	switch {
	case c == '}', c == ']':
		return c == '}' || inArray
	case m.broken:
		return false
	case m.last == ':', m.last == '[', m.last == ',' && inArray:
		return true
	case m.last == '{', m.last == ',':
		return c == '"'
	}
	return c == ',' || c == ':'
}

// skipString returns the offset of the closing quote or line break that ends the
// current string, or the length of text if the string goes on.
func (m *bracketMatcher) skipString(text []byte) int {
	escaped := m.escaped
	m.escaped = false
	for i, c := range text {
		if c == '\n' || c == '"' && !escaped {
			return i
		}
		escaped = c == '\\' && !escaped
	}
	m.escaped = escaped
	return len(text)
}
