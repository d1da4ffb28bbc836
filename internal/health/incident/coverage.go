package incident

import (
	"slices"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
)

// maxOutages bounds the outages that are remembered.
const maxOutages = 200

// Coverage is how far the watch has got, and when it could not see.
type Coverage struct {
	// Horizon is the time up to which all replicas' counts have been judged.
	Horizon time.Time `json:"Horizon"`
	// Outages are the times when no gateway could take records, in order.
	Outages []freshness.Span `json:"Outages"`
	// Lost is the end of the last time of which some counts never came.
	Lost time.Time `json:"Lost"`
	// Sampled is when the end offsets that the watches hold were read.
	Sampled time.Time `json:"Sampled"`
}

// Advance moves the horizon on. Whatever up does not cover of the way is an outage.
func (c *Coverage) Advance(horizon time.Time, up []freshness.Span) {
	if !horizon.After(c.Horizon) {
		return
	}
	covered := c.Horizon
	c.Horizon = horizon
	if covered.IsZero() {
		return
	}
	up = append(slices.Clone(up), freshness.Span{From: horizon, To: horizon})
	slices.SortFunc(up, func(a, b freshness.Span) int { return a.From.Compare(b.From) })
	for _, span := range up {
		if span.From.After(covered) && !span.From.After(horizon) {
			if last := len(c.Outages) - 1; last >= 0 && c.Outages[last].To.Equal(covered) {
				c.Outages[last].To = span.From
			} else {
				c.Outages = append(c.Outages, freshness.Span{From: covered, To: span.From})
			}
		}
		covered = tally.Later(covered, span.To)
	}
	c.Outages = c.Outages[max(len(c.Outages)-maxOutages, 0):]
}
