package jsonscan

import (
	"bytes"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// special finds the first byte of w that is a quote, a backslash, a control character or not
// ASCII. The lowest set bit of the result is that byte's high bit. Ignore the higher bits.
func special(w uint64) uint64 {
	return (((w ^ '"'*lows) - lows) | ((w ^ '\\'*lows) - lows) | (w - ' '*lows) | w) & highs
}

// Prefix keeps the bytes of w up to and including the first quote, backslash,
// control character or non-ASCII byte. It clears the bytes after that one.
func Prefix(w uint64) uint64 {
	found := special(w)
	return w & (found ^ (found - 1))
}

// Plain skips a string's ASCII characters that need no escape. It reads eight
// bytes at a time, so it may stop early within the last seven bytes of b.
func Plain(b []byte, i int) int {
	for ; i <= len(b)-8; i += 8 {
		if found := special(Word(b, i)); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	return i
}

// String scans the string whose opening quote is b[i]. Its content is
// b[i+1:end-1], which needs Unescape if escaped is true.
func String(b []byte, i int) (end int, escaped bool, fault Fault) {
	for i++; i <= len(b)-8; i += 8 {
		if found := special(Word(b, i)); found != 0 {
			i += bits.TrailingZeros64(found) >> 3
			if b[i] == '"' {
				return i + 1, false, OK
			}
			break
		}
	}
	return stringRest(b, i)
}

// stringRest is the slow path of String, for escapes, non-ASCII text and the last bytes of b.
func stringRest(b []byte, i int) (end int, escaped bool, fault Fault) {
	for i < len(b) {
		switch c := b[i]; {
		case c == '"':
			return i + 1, escaped, OK
		case c == '\\':
			_, size, fault := escape(b[i:])
			if fault != OK {
				return i, false, fault
			}
			i, escaped = i+size, true
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRune(b[i:])
			if size == 1 {
				return i, false, InvalidUTF8
			}
			i += size
		case c < ' ':
			return i, false, ControlCharacter
		case i > len(b)-8:
			i++
		default:
			i += bits.TrailingZeros64(special(Word(b, i))) >> 3
		}
	}
	return len(b), false, Truncated
}

var shortEscapes = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// escape decodes the escape that starts b. A surrogate pair is one escape.
func escape(b []byte) (r rune, size int, fault Fault) {
	if c := shortEscapes[At(b, 1)]; c != 0 {
		return rune(c), 2, OK
	}
	r = codeUnit(b)
	if r < 0 {
		return 0, 0, BadEscape
	}
	if !utf16.IsSurrogate(r) {
		return r, 6, OK
	}
	r = utf16.DecodeRune(r, codeUnit(b[6:]))
	if r == utf8.RuneError {
		return 0, 0, LoneSurrogate
	}
	return r, 12, OK
}

// codeUnit decodes the \uXXXX that starts b, or returns -1.
func codeUnit(b []byte) rune {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range b[2:6] {
		switch lower := c | 0x20; {
		case isDigit(c):
			r = r<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			r = r<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// Unescape decodes the escapes in content, and appends the result to dst. String must have accepted content.
func Unescape(dst, content []byte) []byte {
	for {
		i := bytes.IndexByte(content, '\\')
		if i < 0 {
			return append(dst, content...)
		}
		r, size, _ := escape(content[i:])
		dst = utf8.AppendRune(append(dst, content[:i]...), r)
		content = content[i+max(size, 1):]
	}
}

// Characters counts the code points of valid UTF-8.
func Characters(text []byte) int {
	count, i := len(text), 0
	for ; i <= len(text)-8; i += 8 {
		w := Word(text, i)
		count -= bits.OnesCount64(w &^ (w << 1) & highs)
	}
	for _, c := range text[i:] {
		if !utf8.RuneStart(c) {
			count--
		}
	}
	return count
}
