package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"

	"contractgateway/internal/format/jsonscan"
)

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
	r.matcher = bracketMatcher{opener: text[0], indent: r.indent}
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
	if r.matcher.truncated {
		return r.decodedEnd(text, n, final)
	}
	if !found || inArray || bytes.Contains(text[:n], newline) {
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

// decodedEnd decides whether a record that seems to be truncated after n bytes is
// really valid JSON that spans lines without indentation.
func (r *Reader) decodedEnd(text []byte, n int, final bool) (end int, found bool) {
	// Decoding again from each line above a known syntax error would take quadratic time.
	if r.line < r.errorLine {
		return n, true
	}
	var value json.RawMessage
	err := json.NewDecoder(bytes.NewReader(text)).Decode(&value)
	if err == nil {
		r.matcher.truncated = false
		return len(value), true
	}
	if syntaxError, ok := errors.AsType[*json.SyntaxError](err); ok {
		text = text[:max(syntaxError.Offset-1, 0)]
	} else if !final {
		return n, false
	}
	r.errorLine = r.line + bytes.Count(text, newline)
	return n, true
}

// bracketMatcher finds the end of one value, valid or not, in text that arrives in pieces.
type bracketMatcher struct {
	// opener is the value's first byte, and indent is the indentation of its first line.
	opener byte
	indent int
	// wholeLine makes the value end at the next line break, whatever its brackets are.
	wholeLine bool
	// truncated is set if the value was still open at a line that is indented no
	// further than the value and does not close it. The value ends before that line.
	truncated bool

	depth             int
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
		case m.atLineStart && m.column <= m.indent && !closes(m.opener, c):
			m.truncated = true
			return i, true
		case c == '"':
			m.inString = true
		case opens(c):
			m.depth++
		case (c == '}' || c == ']') && m.depth > 0:
			m.depth--
			if m.depth == 0 {
				return i + 1, true
			}
		}
		m.atLineStart = false
	}
	return len(text), false
}

func closes(opener, c byte) bool { return opener == '{' && c == '}' || opener == '[' && c == ']' }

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
