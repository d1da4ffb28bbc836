package gate

import (
	"slices"

	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// Paused is the violation that each record of a paused producer gets.
func Paused(producer, reason string) validate.Violation {
	return validate.Violation{
		Code: validate.CodePaused, Expected: "a producer that is not paused", Found: "a paused one",
		Message: "producer " + producer + " is paused (" + reason + "); end that with `gateway drift accept` or `gateway drift resume`",
	}
}

// pauseState holds the buffers that the gate reuses for the records of a paused producer.
type pauseState struct {
	// violations starts with the violation for the pause. It is empty if the current producer is not paused.
	violations []validate.Violation
	// uncounted receives and discards the counts that the record would have added if it had been good.
	uncounted tally.KeyCounts
}

func (p *pauseState) resolve(rules *Rules, producer string) {
	p.violations = p.violations[:0]
	if pause, paused := rules.Pauses[producer]; paused {
		p.violations = append(p.violations, pause)
	}
}

// judgePaused returns the violation for the pause, followed by the record's other violations.
func (g *Gate) judgePaused(rec *Record) []validate.Violation {
	p, line := &g.pause, g.line
	p.uncounted.Nulls = slices.Grow(p.uncounted.Nulls[:0], len(line.Nulls))[:len(line.Nulls)]
	g.line = &p.uncounted
	others := g.judge(rec)
	g.line = line
	p.violations = append(p.violations[:1], others[:min(len(others), validate.MaxViolations-1)]...)
	return p.violations
}
