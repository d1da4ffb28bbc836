package pattern

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxSource limits the bytes of an ECMA-262 pattern, which may come from a record under the format "regex".
	maxSource = 64 << 10
	// maxNesting limits the depth of groups, and so the depth of recursion.
	maxNesting = 200
	// unbounded is the upper count of * and +.
	unbounded = math.MaxInt32
)

type nodeKind uint8

const (
	nodeSet nodeKind = iota
	nodeSequence
	nodeChoice
	nodeCapture
	nodeRepeat
	nodeLook
	nodeBackreference
	nodeStart
	nodeEnd
	nodeBoundary
)

// node is one part of a parsed pattern.
type node struct {
	kind  nodeKind
	parts []*node
	set   *charSet
	// group numbers a capture or the target of a backreference, from 1. A repeat contains the captures after group, up
	// to lastGroup.
	group, lastGroup int
	// name is the target of a backreference, if it was written as \k<name>.
	name                  string
	least, most           int
	lazy, negated, behind bool
}

// syntaxTree is a parsed pattern.
type syntaxTree struct {
	root           *node
	groups         int
	backreferences []*node
}

// parser reads ECMA-262 syntax as the u flag defines it. Like browsers without that flag, it also takes escaped
// punctuation, a stray bracket or brace, and a hyphen beside a class escape as literals, since real schemas rely on
// them. It remembers its first error and then sees the end of the input.
type parser struct {
	syntaxTree
	source, rest string
	names        map[string]int
	err          error
}

func parse(source string) (*syntaxTree, error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("it is longer than %d KiB", maxSource>>10)
	}
	p := parser{source: source, rest: source, names: map[string]int{}}
	p.root = p.choice(0)
	if p.take(")") {
		p.fail("a ) has no opening (")
	}
	for _, reference := range p.backreferences {
		if reference.name != "" {
			reference.group = p.names[reference.name]
		}
		if p.err == nil && (reference.group == 0 || reference.group > p.groups) {
			return nil, fmt.Errorf("a backreference names none of the %d groups", p.groups)
		}
	}
	return &p.syntaxTree, p.err
}

func (p *parser) fail(cause string) {
	if p.err == nil {
		p.err = fmt.Errorf("%s, at character %d", cause, utf8.RuneCountInString(p.source[:len(p.source)-len(p.rest)]))
	}
	p.rest = ""
}

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// takeMatch consumes a match of an anchored expression, and returns its groups. It returns nil if there is no match.
func (p *parser) takeMatch(syntax *regexp.Regexp) []string {
	groups := syntax.FindStringSubmatch(p.rest)
	if groups != nil {
		p.rest = p.rest[len(groups[0]):]
	}
	return groups
}

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return c
}

func (p *parser) choice(depth int) *node {
	if depth > maxNesting {
		p.fail(fmt.Sprintf("groups nest deeper than %d levels", maxNesting))
	}
	choice := &node{kind: nodeChoice}
	for more := true; more; more = p.take("|") {
		sequence := &node{kind: nodeSequence}
		for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
			sequence.parts = append(sequence.parts, p.term(depth))
		}
		choice.parts = append(choice.parts, sequence)
	}
	return choice
}

func (p *parser) term(depth int) *node {
	switch {
	case p.take("^"):
		return &node{kind: nodeStart}
	case p.take("$"):
		return &node{kind: nodeEnd}
	case p.take(`\b`):
		return &node{kind: nodeBoundary}
	case p.take(`\B`):
		return &node{kind: nodeBoundary, negated: true}
	}
	for _, opening := range []string{"(?=", "(?!", "(?<=", "(?<!"} {
		if p.take(opening) {
			return &node{
				kind: nodeLook, parts: []*node{p.groupBody(depth)},
				behind: strings.Contains(opening, "<"), negated: strings.Contains(opening, "!"),
			}
		}
	}
	groupsBefore := p.groups
	atom := p.atom(depth)
	least, most, found := p.quantifier()
	if !found {
		return atom
	}
	return &node{kind: nodeRepeat, parts: []*node{atom}, least: least, most: most, lazy: p.take("?"), group: groupsBefore, lastGroup: p.groups}
}

var (
	countSyntax  = regexp.MustCompile(`^\{(\d+)(,?)(\d*)\}`)
	nameSyntax   = regexp.MustCompile(`^<([\pL$_][\pL\pN$_]*)>`)
	numberSyntax = regexp.MustCompile(`^\\([1-9]\d*)`)
)

func (p *parser) quantifier() (least, most int, found bool) {
	switch {
	case p.take("*"):
		return 0, unbounded, true
	case p.take("+"):
		return 1, unbounded, true
	case p.take("?"):
		return 0, 1, true
	}
	counts := p.takeMatch(countSyntax)
	switch {
	case counts == nil:
		return 0, 0, false
	case counts[2] == "":
		return count(counts[1]), count(counts[1]), true
	case counts[3] == "":
		return count(counts[1]), unbounded, true
	case count(counts[1]) > count(counts[3]):
		p.fail("the counts of a repeat are out of order")
	}
	return count(counts[1]), count(counts[3]), true
}

// count reads decimal digits. A number beyond 32 bits becomes unbounded, which is what ParseInt returns with its error.
func count(digits string) int {
	value, _ := strconv.ParseInt(digits, 10, 32)
	return int(value)
}

func (p *parser) atom(depth int) *node {
	_, _, repeats := p.quantifier()
	number := p.takeMatch(numberSyntax)
	switch {
	case repeats:
		p.fail("there is nothing to repeat")
		return &node{kind: nodeSequence}
	case number != nil:
		return p.backreference(&node{group: count(number[1])})
	case p.take(`\k`):
		return p.backreference(&node{name: p.groupName()})
	case p.take("(?:"):
		return p.groupBody(depth)
	case p.take("("):
		return p.capture(depth)
	case p.take("."):
		return &node{set: dot}
	case p.take("["):
		return &node{set: p.class()}
	}
	c, set := p.character()
	if set == nil {
		set = &charSet{ranges: []charRange{{c, c}}}
	}
	return &node{set: set}
}

func (p *parser) backreference(n *node) *node {
	n.kind = nodeBackreference
	p.backreferences = append(p.backreferences, n)
	return n
}

func (p *parser) capture(depth int) *node {
	p.groups++
	group := p.groups
	if p.take("?") {
		if !strings.HasPrefix(p.rest, "<") {
			p.fail("flags and other kinds of group after (? work only in a pattern that is all RE2")
		}
		name := p.groupName()
		if p.names[name] != 0 {
			p.fail("two groups have the same name")
		}
		p.names[name] = group
	}
	return &node{kind: nodeCapture, group: group, parts: []*node{p.groupBody(depth)}}
}

func (p *parser) groupName() string {
	name := p.takeMatch(nameSyntax)
	if name == nil {
		p.fail("a group's <name> is missing or malformed")
		return ""
	}
	return name[1]
}

func (p *parser) groupBody(depth int) *node {
	body := p.choice(depth + 1)
	if !p.take(")") {
		p.fail("a ( has no closing )")
	}
	return body
}
