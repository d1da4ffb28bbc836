package jsonschema

import (
	"bytes"
	"net/netip"
	"regexp"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/pattern"
)

// ownFormats replace the library's checks for these formats. The library accepts signs
// in the fields of a time and spaces in a URI, and refuses some valid URI templates and every
// regular expression beyond RE2. It has no relaxed formats, and allocates for each e-mail address.
var ownFormats = map[string]func([]byte) bool{
	"uuid":         jsonscan.IsUUID,
	"date":         jsonscan.IsDate,
	"date-time":    jsonscan.IsDateTime,
	"time":         isTime,
	"email":        isEmail,
	"uri":          isURI,
	"uri-template": uriTemplate.Match,
	"regex":        isRegex,

	relaxedPrefix + "date-time": isRelaxedDateTime,
	relaxedPrefix + "time":      isRelaxedTime,
	relaxedPrefix + "duration":  isRelaxedDuration,
}

// Format returns the function that checks a string format, or nil for an unknown format.
func Format(name string) func(text []byte) bool {
	own, library := ownFormats[name], jsonschema.Formats[name]
	if own != nil || library == nil {
		return own
	}
	return func(text []byte) bool { return library(string(text)) }
}

// isTime checks a time of day by prefixing a date. That date had a leap second, so 23:59:60Z is valid.
func isTime(text []byte) bool {
	return jsonscan.IsDateTime(append([]byte("1998-12-31T"), text...))
}

func isRegex(text []byte) bool {
	_, err := pattern.Compile(string(text))
	return err == nil
}

// uriTemplate is the grammar of RFC 6570.
var uriTemplate = func() *regexp.Regexp {
	const (
		escape   = `%[[:xdigit:]]{2}`
		literal  = `[^\x00-\x20\x7f"%<>\\^{|}` + "`]"
		name     = `(?:\w|` + escape + `)+`
		variable = name + `(?:\.` + name + `)*(?:\*|:[1-9]\d{0,3})?`
	)
	return regexp.MustCompile(`^(?:` + literal + `|` + escape + `|\{[+#./;?&=,!@|]?` + variable + `(?:,` + variable + `)*\})*$`)
}()

// Bit flags for the parts of a URI in which a byte is allowed without escaping.
const (
	inScheme = 1 << iota
	inHost
	inUser
	inPath // also the query and the fragment
	inPort
	inEscape
)

var uriBytes = func() (table [256]uint8) {
	for chars, parts := range map[string]uint8{
		"0123456789":   inScheme | inHost | inUser | inPath | inPort | inEscape,
		"abcdefABCDEF": inScheme | inHost | inUser | inPath | inEscape,
		"ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ+-.": inScheme | inHost | inUser | inPath,
		"_~!$&'()*,;=": inHost | inUser | inPath,
		":":            inUser | inPath,
		"@/?":          inPath,
	} {
		for _, c := range []byte(chars) {
			table[c] = parts
		}
	}
	return table
}()

// skipRun returns what follows the leading bytes that are allowed in part.
func skipRun(text []byte, part uint8) []byte {
	for i, c := range text {
		if uriBytes[c]&part == 0 {
			return text[i:]
		}
	}
	return nil
}

// skipEscaped is skipRun for a part that may hold percent escapes.
func skipEscaped(text []byte, part uint8) []byte {
	for {
		text = skipRun(text, part)
		if len(text) < 3 || text[0] != '%' || uriBytes[text[1]]&uriBytes[text[2]]&inEscape == 0 {
			return text
		}
		text = text[3:]
	}
}

func startsWith(text []byte, c byte) bool { return len(text) > 0 && text[0] == c }

// isURI checks the syntax of RFC 3986. URIs are common in records, so it does not
// allocate, except for an IPv6 address.
func isURI(text []byte) bool {
	rest := skipRun(text, inScheme)
	if !startsWith(rest, ':') || text[0]|0x20 < 'a' || text[0]|0x20 > 'z' {
		return false
	}
	rest = rest[1:]
	authority, found := bytes.CutPrefix(rest, []byte("//"))
	if found {
		rest = skipHost(authority)
		if !endsAuthority(rest) {
			rest = skipEscaped(authority, inUser)
			if !startsWith(rest, '@') {
				return false
			}
			rest = skipHost(rest[1:])
			if !endsAuthority(rest) {
				return false
			}
		}
	}
	rest = skipEscaped(rest, inPath)
	if startsWith(rest, '#') {
		rest = skipEscaped(rest[1:], inPath)
	}
	return len(rest) == 0
}

func endsAuthority(rest []byte) bool {
	return len(rest) == 0 || rest[0] == '/' || rest[0] == '?' || rest[0] == '#'
}

// skipHost returns what follows a host and its port.
func skipHost(text []byte) []byte {
	rest := skipEscaped(text, inHost)
	if startsWith(text, '[') {
		literal, after, closed := bytes.Cut(text[1:], []byte("]"))
		address, err := netip.ParseAddr(string(literal))
		if closed && err == nil && address.Is6() && address.Zone() == "" {
			rest = after
		}
	}
	if startsWith(rest, ':') {
		rest = skipRun(rest[1:], inPort)
	}
	return rest
}
