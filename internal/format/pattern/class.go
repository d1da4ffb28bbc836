package pattern

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	posixSyntax     = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
	propertySyntax  = regexp.MustCompile(`^\{(?:(\w+)=)?(\w+)\}`)
	controlSyntax   = regexp.MustCompile(`^c([A-Za-z])`)
	surrogateSyntax = regexp.MustCompile(`^u((?i:d[89ab])[[:xdigit:]]{2})\\u((?i:d[c-f])[[:xdigit:]]{2})`)
	hexSyntax       = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|u\{([[:xdigit:]]+)\})`)
)

// class reads what follows the opening bracket of a character class.
func (p *parser) class() *charSet {
	class := &charSet{negated: p.take("^")}
	for !p.take("]") {
		if p.takeMatch(posixSyntax) != nil {
			p.fail("a class such as [:alpha:] works only in a pattern that is all RE2")
		}
		if p.rest == "" {
			p.fail("a [ has no closing ]")
			break
		}
		low, lowSet := p.character()
		if p.rest == "-" || strings.HasPrefix(p.rest, "-]") || !p.take("-") {
			class.add(low, lowSet)
			continue
		}
		high, highSet := p.character()
		switch {
		case lowSet != nil || highSet != nil:
			class.add(low, lowSet)
			class.add('-', nil)
			class.add(high, highSet)
		case low > high:
			p.fail("a range of characters is out of order")
		default:
			class.ranges = append(class.ranges, charRange{low, high})
		}
	}
	class.merge()
	return class
}

// character reads a literal or an escape. It returns a set for an escape such as \d, and otherwise one character.
func (p *parser) character() (rune, *charSet) {
	if !p.take(`\`) {
		return p.next(), nil
	}
	coded, found := p.codedCharacter()
	if found {
		return coded, nil
	}
	if p.rest == "" {
		p.fail("a backslash ends the pattern")
	}
	c := p.next()
	control := strings.IndexRune("btnvfr", c) // These stand for the consecutive characters from \b to \r.
	switch {
	case control >= 0:
		return '\b' + rune(control), nil
	case classEscapes[c] != nil:
		return 0, classEscapes[c]
	case c == 'p', c == 'P':
		return 0, p.property(c == 'P')
	case c == '0' && (p.rest == "" || p.rest[0] < '0' || p.rest[0] > '9'):
		return 0, nil
	case c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)):
		// Taking \A or \z as a plain letter would silently change a pattern from another dialect.
		p.fail(`the escape \` + string(c) + " is unknown or incomplete in ECMA-262")
	}
	return c, nil
}

// codedCharacter reads the part after the backslash of \cX, \xHH, \uHHHH, \u{H} or a surrogate pair.
func (p *parser) codedCharacter() (c rune, found bool) {
	hex := func(digits string) rune {
		value, _ := strconv.ParseInt(digits, 16, 32) // On overflow the value is the greatest that fits.
		if value > unicode.MaxRune {
			p.fail("a code point is above 10FFFF")
		}
		return rune(value)
	}
	letter := p.takeMatch(controlSyntax)
	if letter != nil {
		return rune(letter[1][0] % 32), true
	}
	pair := p.takeMatch(surrogateSyntax)
	if pair != nil {
		return utf16.DecodeRune(hex(pair[1]), hex(pair[2])), true
	}
	digits := p.takeMatch(hexSyntax)
	if digits != nil {
		return hex(strings.Join(digits[1:], "")), true
	}
	return 0, false
}

// property reads the braces after \p or \P.
func (p *parser) property(negated bool) *charSet {
	var set *charSet
	words := p.takeMatch(propertySyntax)
	if words != nil {
		set = unicodeProperty(words[1], words[2])
	}
	if set == nil {
		p.fail(`\p names no Unicode category, script or property that is known here`)
		return &charSet{}
	}
	if negated {
		return set.inverse()
	}
	return set
}
