// Package jsonscan reads the tokens of JSON text in place, eight bytes at a time and without allocating. It
// is stricter than encoding/json: text must be valid UTF-8, and an escaped surrogate must be half of a pair.
//
// A scanning function takes the text and the offset of a token's first byte. It
// returns the offset after the token, or a Fault and the offset of the error.
package jsonscan

import "encoding/binary"

// Fault is the kind of a JSON syntax error. The zero Fault, OK, means no error.
type Fault uint8

// The kinds of syntax error.
const (
	OK Fault = iota
	Truncated
	InvalidUTF8
	LoneSurrogate
	ControlCharacter
	BadEscape
	BadNumber
	WantValue
	WantKey
	WantColon
	WantObjectEnd
	WantArrayEnd
	TrailingText
)

var faultText = [...]string{
	OK:               "no fault",
	Truncated:        "the text ends early",
	InvalidUTF8:      "invalid UTF-8",
	LoneSurrogate:    `a \u escape is half of a surrogate pair`,
	ControlCharacter: "a control character in a string is not escaped",
	BadEscape:        "an invalid escape in a string",
	BadNumber:        "an invalid number",
	WantValue:        "expected a value",
	WantKey:          "expected a key in double quotes",
	WantColon:        "expected a colon after the key",
	WantObjectEnd:    "expected a comma or a closing brace",
	WantArrayEnd:     "expected a comma or a closing bracket",
	TrailingText:     "more text follows the value",
}

// String describes the fault without quoting the text.
func (f Fault) String() string { return faultText[f] }

// Multiplying a byte by lows repeats that byte across a 64-bit word. highs selects the high bit of each byte.
const (
	lows  = 0x0101010101010101
	highs = 0x8080808080808080
)

// Word returns the eight bytes at b[i:] as a little-endian integer.
func Word(b []byte, i int) uint64 { return binary.LittleEndian.Uint64(b[i : i+8 : i+8]) }

// At returns b[i], or zero if i is out of range. No JSON token starts with a zero byte.
func At(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

// IsSpace reports whether c is white space in JSON.
func IsSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t')
}

// Space skips white space.
func Space(b []byte, i int) int {
	for uint(i) < uint(len(b)) && IsSpace(b[i]) {
		i++
	}
	return i
}

// Has reports whether b[i:] starts with literal.
func Has(b []byte, i int, literal string) bool {
	return len(b)-i >= len(literal) && string(b[i:i+len(literal)]) == literal
}
