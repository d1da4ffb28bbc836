package jsonschema

import "github.com/santhosh-tekuri/jsonschema/v5"

// The limits of RFC 5321 on an address, on its part before the @, and on each label of its domain.
const maxAddress, maxLocalPart, maxLabel = 254, 64, 63

// Bit flags for the parts of an e-mail address in which a byte is allowed without quoting.
const (
	inLocalPart = 1 << iota
	inLabel
)

var emailBytes = func() (table [256]uint8) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-") {
		table[c] = inLocalPart | inLabel
	}
	for _, c := range []byte("!#$%&'*+/=?^_`{|}~") {
		table[c] = inLocalPart
	}
	return table
}()

// isEmail gives the library's verdict. It passes an address of the usual form by itself, without allocating.
func isEmail(text []byte) bool {
	return isUsualEmail(text) || jsonschema.Formats["email"](string(text))
}

// isUsualEmail reports whether text is words joined by dots, an @, and a host name, all in ASCII.
func isUsualEmail(text []byte) bool {
	if len(text) > maxAddress {
		return false
	}
	start, at := 0, 0
	for ; at < len(text) && text[at] != '@'; at++ {
		switch {
		case emailBytes[text[at]]&inLocalPart != 0:
		case text[at] == '.' && at > start:
			start = at + 1
		default:
			return false
		}
	}
	if at == start || at == len(text) || at > maxLocalPart {
		return false
	}
	start = at + 1
	for i := start; i <= len(text); i++ {
		if i < len(text) && emailBytes[text[i]]&inLabel != 0 {
			continue
		}
		if i < len(text) && text[i] != '.' || i == start || i-start > maxLabel || text[start] == '-' || text[i-1] == '-' {
			return false
		}
		start = i + 1
	}
	return true
}
