// Package pattern matches the regular expressions of contracts and JSON Schemas.
//
// A pattern that RE2 accepts has RE2's meaning, and runs in linear time. Any other pattern is read as ECMA-262 with the
// u flag, which adds lookaround, backreferences and \u escapes. Such a pattern needs backtracking, so it runs under a
// [Budget]. The budget counts steps and not time, so that every replica gives a record the same verdict.
package pattern

import (
	"math"
	"regexp"
)

// Pattern is a compiled, unanchored regular expression. It is safe for concurrent use.
type Pattern struct {
	// Exactly one of these is set.
	re2     *regexp.Regexp
	program *program
}

// Compile compiles a pattern. If neither dialect accepts it, the error describes the fault under ECMA-262.
func Compile(source string) (*Pattern, error) {
	re2, err := regexp.Compile(source)
	if err == nil {
		return &Pattern{re2: re2}, nil
	}
	return compileECMA(source)
}

func compileECMA(source string) (*Pattern, error) {
	tree, err := parse(source)
	if err != nil {
		return nil, err
	}
	return &Pattern{program: compileProgram(tree)}, nil
}

// Backtracks reports whether the pattern is beyond RE2, so that matching it spends steps.
func (p *Pattern) Backtracks() bool { return p.re2 == nil }

// Match reports whether text contains a match. If the budget is exceeded afterwards, the result means nothing.
func (p *Pattern) Match(text []byte, budget *Budget) bool {
	if p.re2 != nil {
		return p.re2.Match(text)
	}
	return p.program.search(text, budget)
}

// MatchString is Match for a string.
func (p *Pattern) MatchString(text string, budget *Budget) bool {
	if p.re2 != nil {
		return p.re2.MatchString(text)
	}
	return p.program.search([]byte(text), budget)
}

// Budget is the number of steps that remain for all the matches in one record. A step is roughly one character
// compared. Whether a budget is exceeded does not depend on the order of the matches.
type Budget int64

const (
	baseSteps    = 100_000
	stepsPerByte = 100

	// Unlimited is the budget for repeating a match that is known to have finished within its budget.
	Unlimited Budget = math.MaxInt64
)

// NewBudget returns the budget for a record of size bytes.
func NewBudget(size int) Budget { return baseSteps + stepsPerByte*Budget(size) }

// Exceeded reports whether a match was abandoned.
func (b Budget) Exceeded() bool { return b < 0 }
