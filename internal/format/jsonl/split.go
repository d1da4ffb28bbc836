package jsonl

// maxDepth is the nesting beyond which a value is taken to be broken.
const maxDepth = 1024

// splitter finds the end of one value, in text that arrives in pieces. A value
// that is never closed ends before the first line which is indented no further
// than the value itself and cannot continue it, so valid JSON is never cut.
type splitter struct {
	// indent is that of the line on which the value starts.
	indent int
	broken bool

	depth int
	// arrays has a bit for each depth that is an array.
	arrays            [maxDepth / 64]uint64
	inString, escaped bool
	// last is the latest byte outside strings that is not space.
	last byte
	// column counts the space that starts a line, while lineStart is set.
	column    int
	lineStart bool
}

// feed returns how much of text belongs to the value, and whether it ends there.
func (s *splitter) feed(text []byte) (n int, done bool) {
	for i := 0; i < len(text); i++ {
		if s.inString {
			i += s.skipString(text[i:])
			if i == len(text) {
				break
			}
			s.inString = false
			if text[i] == '"' {
				continue
			}
			s.broken = true // by a line break
		}
		switch c := text[i]; {
		case s.depth == 0 && (c == '\n' || c == ',' || c == ']'):
			return i, true
		case c == '\n':
			s.column, s.lineStart = 0, true
		case c == ' ' || c == '\t' || c == '\r':
			s.column++
		case s.lineStart && s.column <= s.indent && !s.continues(c):
			s.broken = true
			return i, true
		case s.token(c):
			return i + 1, true
		}
	}
	return len(text), false
}

// skipString returns the offset of a string's closing quote or line break, or
// the length of text if it has neither.
func (s *splitter) skipString(text []byte) int {
	escaped := s.escaped
	s.escaped = false
	for i, c := range text {
		if c == '\n' || c == '"' && !escaped {
			return i
		}
		escaped = c == '\\' && !escaped
	}
	s.escaped = escaped
	return len(text)
}

// token notes a byte that is not space, and reports whether it closes the value.
func (s *splitter) token(c byte) bool {
	s.last, s.lineStart = c, false
	switch c {
	case '"':
		s.inString = true
	case '{', '[':
		s.depth++
		s.broken = s.broken || s.depth >= maxDepth
		word, bit := s.level()
		*word &^= bit
		if c == '[' {
			*word |= bit
		}
	case '}', ']':
		if s.depth > 0 {
			s.depth--
			return s.depth == 0
		}
	}
	return false
}

func (s *splitter) level() (word *uint64, bit uint64) {
	return &s.arrays[s.depth%maxDepth/64], 1 << (s.depth % 64)
}

// continues reports whether a line that starts with c can belong to the value.
func (s *splitter) continues(c byte) bool {
	word, bit := s.level()
	inArray := *word&bit != 0
	switch {
	case c == '}':
		return true
	case c == ']':
		return inArray
	case s.broken:
		return false
	case s.last == ':' || s.last == '[' || s.last == ',' && inArray:
		return true
	case s.last == '{' || s.last == ',':
		return c == '"'
	}
	return c == ',' || c == ':'
}
