package incident

import (
	"slices"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
)

const maxOutages = 200

// Coverage records how far the lease holder has evaluated the replicas' counts, and which periods it has no counts for.
type Coverage struct {
	// Horizon is the time up to which the counts of all replicas have been evaluated.
	Horizon time.Time `json:"Horizon"`
	// Outages lists, in order, the periods in which no replica could accept records.
	Outages []freshness.Span `json:"Outages"`
	// Lost is the end of the latest period for which some replica's counts never arrived.
	Lost time.Time `json:"Lost"`
	// Sampled is when the topics' end offsets were last read.
	Sampled time.Time `json:"Sampled"`
}

// Advance moves Horizon forward. Any time in between that no span in up covers is recorded as an outage.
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
