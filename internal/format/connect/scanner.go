package connect

import (
	"fmt"

	"contractgateway/internal/format/jsonscan"
)

// MaxDepth is how many objects and arrays may be open at once.
const MaxDepth = 128

// scanner moves through JSON text and checks its syntax. It keeps its first error, and then stays at the text's end.
type scanner struct {
	b  []byte
	at int
	// key is the key of the member at hand. If it has escapes, it lies in unescaped.
	key, unescaped []byte
	err            *Error
}

func (s *scanner) stop(err *Error) {
	if s.err == nil {
		s.err = err
	}
	s.at = len(s.b)
}

func (s *scanner) fail(at int, fault jsonscan.Fault) {
	if s.err != nil {
		return
	}
	if at >= len(s.b) {
		fault = jsonscan.Truncated
	}
	s.stop(malformedJSON(at, fault.String()))
}

// peek skips white space, and returns the next byte, or zero at the end.
func (s *scanner) peek() byte {
	c := jsonscan.At(s.b, s.at)
	if c <= ' ' {
		s.at = jsonscan.Space(s.b, s.at)
		return jsonscan.At(s.b, s.at)
	}
	return c
}

// next moves past a container's opening bracket if first is true, and otherwise past a comma. It returns false,
// and moves past the closing bracket, if the container ends.
func (s *scanner) next(first bool, closing byte, fault jsonscan.Fault) bool {
	if first {
		s.at++
	}
	switch c := s.peek(); {
	case c == closing:
		s.at++
		return false
	case first:
		return true
	case c == ',':
		s.at++
		return true
	}
	s.fail(s.at, fault)
	return false
}

// item moves to the value of an array's next item.
func (s *scanner) item(first bool) bool { return s.next(first, ']', jsonscan.WantArrayEnd) }

// member moves to the value of an object's next member, and sets key.
func (s *scanner) member(first bool) bool {
	if !s.next(first, '}', jsonscan.WantObjectEnd) {
		return false
	}
	if s.peek() != '"' {
		s.fail(s.at, jsonscan.WantKey)
		return false
	}
	s.key = s.text()
	if s.peek() != ':' {
		s.fail(s.at, jsonscan.WantColon)
		return false
	}
	s.at++
	return true
}

// text reads the string at hand, and returns its content, which is valid until the next call.
func (s *scanner) text() []byte {
	end, escaped, fault := jsonscan.String(s.b, s.at)
	if fault != jsonscan.OK {
		s.fail(end, fault)
		return nil
	}
	content := s.b[s.at+1 : end-1]
	s.at = end
	if !escaped {
		return content
	}
	s.unescaped = jsonscan.Unescape(s.unescaped[:0], content)
	return s.unescaped
}

// find moves from an object's opening brace to the value of the first member with this key.
func (s *scanner) find(key string) bool {
	for first := true; s.member(first); first = false {
		if string(s.key) == key {
			return true
		}
		s.skip(0)
	}
	return false
}

// skip moves past a value that depth objects and arrays enclose, and returns where it is.
func (s *scanner) skip(depth int) Span {
	c := s.peek()
	start, fault := s.at, jsonscan.OK
	switch {
	case c == '"':
		s.at, _, fault = jsonscan.String(s.b, start)
	case c == '-' || c-'0' <= 9:
		s.at, _, fault = jsonscan.Number(s.b, start)
	case (c == '{' || c == '[') && depth >= MaxDepth:
		s.stop(&Error{TooDeep, "deeper nesting", fmt.Sprintf("the record passes the limit of %d levels of nesting at byte %d", MaxDepth, start)})
	case c == '{':
		for first := true; s.member(first); first = false {
			s.skip(depth + 1)
		}
	case c == '[':
		for first := true; s.item(first); first = false {
			s.skip(depth + 1)
		}
	case jsonscan.Has(s.b, start, "null"), jsonscan.Has(s.b, start, "true"):
		s.at += len("null")
	case jsonscan.Has(s.b, start, "false"):
		s.at += len("false")
	default:
		fault = jsonscan.WantValue
	}
	if fault != jsonscan.OK {
		s.fail(s.at, fault)
	}
	return Span{start, s.at}
}

// kindAt returns the first byte of a value, or zero if it is absent.
func kindAt(b []byte, value Span) byte {
	if value.End == value.Start {
		return 0
	}
	return b[value.Start]
}
