package sample

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"contractgateway/contract"
	"contractgateway/internal/format/pattern"
)

// textPattern is a regular expression, with a tree from which likely matches are drawn.
type textPattern struct {
	// compiled is nil if the expression is not valid. tree is nil if not even its likeness is RE2.
	compiled *pattern.Pattern
	tree     *syntax.Regexp
}

// pattern caches its results, of which there are no more than the contract has patterns.
func (d *drawer) pattern(source string) *textPattern {
	p := d.patterns[source]
	if p != nil {
		return p
	}
	p = new(textPattern)
	p.compiled, _ = pattern.Compile(source)
	p.tree, _ = syntax.Parse(source, syntax.Perl)
	if p.tree == nil {
		p.tree, _ = syntax.Parse(likeRE2(source), syntax.Perl)
	}
	d.patterns[source] = p
	return p
}

func (p *textPattern) matches(text string) bool {
	steps := pattern.NewBudget(len(text))
	return p.compiled != nil && p.compiled.MatchString(text, &steps)
}

// ecmaToken matches an escape, a class, the start of a lookaround, or any one character.
var ecmaToken = regexp.MustCompile(`(?s)\\u\{[[:xdigit:]]+\}|\\u[[:xdigit:]]{4}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<?[=!]|.`)

var (
	unicodeEscape = regexp.MustCompile(`\\u(?:\{([[:xdigit:]]+)\}|([[:xdigit:]]{4}))`)
	lookaround    = regexp.MustCompile(`^\(\?<?[=!]$`)
	backreference = regexp.MustCompile(`^\\[1-9]$`)
)

// backreferenceName starts the name of the empty group that stands for a backreference.
const backreferenceName = "backreference_"

// likeRE2 rewrites an ECMA-262 pattern without its lookaround, so that a match of the result is worth trying.
func likeRE2(source string) string {
	var like strings.Builder
	skipped := 0 // This is the depth inside a lookaround.
	for _, token := range ecmaToken.FindAllString(source, -1) {
		switch {
		case lookaround.MatchString(token), skipped > 0 && token == "(":
			skipped++
		case skipped > 0 && token == ")":
			skipped--
		case skipped > 0:
		case backreference.MatchString(token):
			like.WriteString("(?P<" + backreferenceName + token[1:] + ">)")
		default:
			like.WriteString(unicodeEscape.ReplaceAllString(token, `\x{$1$2}`))
		}
	}
	return like.String()
}

// matching returns a string that probably matches p, and probably has one of f's lengths.
func (d *drawer) matching(p *textPattern, f *contract.Field) string {
	if p.tree == nil {
		return d.words(1)
	}
	shortest := matchWriter{drawer: d}
	shortest.write(p.tree)
	least := max(f.MinLength, len(shortest.text))
	length := d.between(least, min(least+8, *cmp.Or(f.MaxLength, new(least+8))))
	w := matchWriter{drawer: d, extra: length - len(shortest.text), greedy: f.MinLength > 0 && d.chance(0.5)}
	w.write(p.tree)
	return string(w.text)
}

// matchWriter writes one match of a regular expression.
type matchWriter struct {
	*drawer
	text []rune
	// extra is how many characters may be added by repeats that are not needed. greedy gives them all to the first.
	extra  int
	greedy bool
	groups [][]rune
}

// readable holds the characters that a match has wherever it can.
var readable = []rune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")

func (w *matchWriter) write(e *syntax.Regexp) {
	switch e.Op {
	case syntax.OpLiteral:
		w.text = append(w.text, e.Rune...)
	case syntax.OpCharClass:
		w.class(e.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.class([]rune{' ', '~'})
	case syntax.OpCapture:
		w.group(e)
	case syntax.OpStar:
		w.repeat(e.Sub[0], 0, -1)
	case syntax.OpPlus:
		w.repeat(e.Sub[0], 1, -1)
	case syntax.OpQuest:
		w.repeat(e.Sub[0], 0, 1)
	case syntax.OpRepeat:
		w.repeat(e.Sub[0], e.Min, e.Max)
	case syntax.OpConcat:
		for _, part := range e.Sub {
			w.write(part)
		}
	case syntax.OpAlternate:
		w.write(pick(w.drawer, e.Sub))
	}
}

func (w *matchWriter) group(e *syntax.Regexp) {
	number, isReference := strings.CutPrefix(e.Name, backreferenceName)
	if isReference && len(number) == 1 && int(number[0]-'1') < len(w.groups) {
		w.text = append(w.text, w.groups[number[0]-'1']...)
	}
	start := len(w.text)
	w.write(e.Sub[0])
	if !isReference && e.Cap < 10 {
		w.groups = append(w.groups, make([][]rune, max(0, e.Cap-len(w.groups)))...)
		w.groups[e.Cap-1] = slices.Clone(w.text[start:])
	}
}

// repeat writes e from least to most times. A negative most is no limit.
func (w *matchWriter) repeat(e *syntax.Regexp, least, most int) {
	for count := 0; count != most && len(w.text) < 8*w.room; count++ {
		if count >= least && (w.extra <= 0 || !w.greedy && w.chance(0.25)) {
			return
		}
		before := len(w.text)
		w.write(e)
		if count >= least {
			w.extra -= max(1, len(w.text)-before)
		}
	}
}

// class writes one character from ranges, in which first and last characters alternate.
func (w *matchWriter) class(ranges []rune) {
	var plain []rune
	for r := range slices.Chunk(ranges, 2) {
		for _, c := range readable {
			if r[0] <= c && c <= r[1] {
				plain = append(plain, c)
			}
		}
	}
	if len(plain) > 0 && (!w.varied || w.chance(0.8)) {
		w.text = append(w.text, pick(w.drawer, plain))
		return
	}
	const tries = 20
	for try := 1; len(ranges) > 0; try++ {
		at := 2 * w.rand.IntN(len(ranges)/2)
		c := rune(w.between(int(ranges[at]), int(min(ranges[at+1], ranges[at]+127))))
		if unicode.IsPrint(c) || try == tries {
			w.text = append(w.text, c)
			return
		}
	}
}
