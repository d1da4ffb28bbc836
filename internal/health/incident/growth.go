package incident

import (
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
)

const (
	// markerDelay is the default of Kafka's transaction.max.timeout.ms: how long
	// after its last record a transaction may write its marker.
	markerDelay = 15 * time.Minute
	// openTransactions is the most that are expected on one partition.
	openTransactions = 64
	// clockSkew is how far the replicas' clocks may differ.
	clockSkew = time.Second
	// bypassHold is how long a bypass stands on a topic without a cadence.
	bypassHold = 24 * time.Hour
	// replicationDelay is the least time that a record gets to show in its topic's end offsets.
	replicationDelay = 2 * time.Minute
)

// End is the sum of a topic's end offsets. It is unknown without Partitions.
type End struct {
	Offset     int64 `json:"Offset"`
	Partitions int   `json:"Partitions"`
}

// growth holds a topic's end offsets against what the gateway has passed.
type growth struct {
	End
	// Grew is when End was last found to have moved.
	Grew time.Time `json:"Grew,omitzero"`
	// Markers is how many offsets the transactions seen may yet take.
	Markers int64 `json:"Markers,omitempty"`
	// Credit is the records that were passed, less the growth since. Counts run ahead of the
	// readings, so only a bypass makes it negative. Debt is how negative it was at the last reading.
	Credit int64 `json:"Credit,omitempty"`
	Debt   int64 `json:"Debt,omitempty"`
	// Passed counts the records since the last reading.
	Passed int64 `json:"Passed,omitempty"`
	// Lately counts the records passed since Turned, and in the replicationDelay before it.
	// Older ones give no credit, since a retry is counted twice and lands once.
	Lately [2]int64  `json:"Lately,omitzero"`
	Turned time.Time `json:"Turned,omitzero"`
	// Since is when the present bypass began, and Records is its size.
	Since   time.Time `json:"Since,omitzero"`
	Records int64     `json:"Records,omitempty"`
}

// pass credits the topic with the offsets that some counts may have taken.
func (w *Watch) pass(e tally.Entry) {
	g := &w.Memory.Growth
	if e.LastSeen.Sub(w.LastSeen) > markerDelay {
		g.Markers = 0
	}
	g.Markers += e.Markers
	g.Passed += e.Accepted + e.Flagged + e.Unconfirmed
}

// Grow compares the topic's end at between.To with the one at between.From.
// Complete says that all counts of that time have been added.
func (w *Watch) Grow(end End, between freshness.Span, complete bool) {
	g := &w.Memory.Growth
	before, passed := g.End, g.Passed
	g.End, g.Passed, w.GrowthUnknown = end, 0, end.Partitions == 0
	if end != before {
		g.Grew = between.To
	}
	if g.Lately != [2]int64{} && between.To.Sub(g.Turned) >= replicationDelay {
		g.Lately, g.Turned = [2]int64{0, g.Lately[0]}, between.To
	}
	g.Lately[0] += passed
	grown := end.Offset - before.Offset
	// A topic that is made anew shrinks.
	if !complete || before.Partitions == 0 || end.Partitions == 0 || grown < 0 {
		g.Credit, g.Debt = passed, 0
		return
	}
	g.Credit = min(g.Credit+passed-grown, g.Lately[0]+g.Lately[1])
	g.Markers = min(g.Markers, int64(end.Partitions)*openTransactions+passed)
	if between.From.Sub(w.LastSeen) > markerDelay {
		g.Markers = 0
	}
	markers := min(max(-g.Credit, 0), g.Markers)
	g.Markers, g.Credit = g.Markers-markers, g.Credit+markers

	// While records flow, the count of one may be late. So a shortfall must outlast a reading.
	unexplained := max(-g.Credit, 0)
	if !w.LastSeen.Before(between.From.Add(-clockSkew)) {
		unexplained = min(unexplained, g.Debt)
	}
	g.Credit += unexplained
	g.Debt = max(-g.Credit, 0)
	if unexplained > 0 {
		if g.Since.IsZero() {
			g.Since = between.To
		}
		w.Bypassed, g.Records = between.To, g.Records+unexplained
	}
}
