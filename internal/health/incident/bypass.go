package incident

import (
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
)

const (
	// markerDelay is how long after its last record a transaction may write its marker. It is the default of Kafka's
	// transaction.max.timeout.ms.
	markerDelay = 15 * time.Minute
	// openTransactions is the most open transactions that are expected on one partition.
	openTransactions = 64
	// clockSkew is how far the replicas' clocks may differ.
	clockSkew = time.Second
	// bypassHold is how long a bypass finding lasts on a topic without freshness.every.
	bypassHold = 24 * time.Hour
	// replicationDelay is the shortest time that a record is given to appear in its topic's end offsets.
	replicationDelay = 2 * time.Minute
)

// EndOffsets is the sum of the end offsets of a topic's partitions. If Partitions is zero, the sum is unknown.
type EndOffsets struct {
	Offset     int64 `json:"Offset"`
	Partitions int   `json:"Partitions"`
	// Missing is true if the broker says that there is no such topic.
	Missing bool `json:"Missing,omitempty"`
}

// growth compares a topic's end offsets with the records that the gateway forwarded, to find producers that bypass it.
type growth struct {
	EndOffsets
	// Grew is when the end offsets were last seen to change.
	Grew time.Time `json:"Grew,omitzero"`
	// Markers is how many more offsets the markers of known transactions may use.
	Markers int64 `json:"Markers,omitempty"`
	// Credit is the number of forwarded records minus the growth of the offsets. Records are counted before their
	// offsets are read, so only a bypass makes it negative. Debt is the shortfall at the previous reading.
	Credit int64 `json:"Credit,omitempty"`
	Debt   int64 `json:"Debt,omitempty"`
	// Passed counts the records forwarded since the previous reading of the offsets.
	Passed int64 `json:"Passed,omitempty"`
	// Recent counts the records forwarded since Rotated, and in the replicationDelay before that. Older records give no
	// credit, because a retried record is counted twice but written once.
	Recent  [2]int64  `json:"Lately,omitzero"`
	Rotated time.Time `json:"Turned,omitzero"`
	// Since is when the current bypass began, and Records counts the records that have bypassed the gateway since.
	Since   time.Time `json:"Since,omitzero"`
	Records int64     `json:"Records,omitempty"`
}

// addForwarded credits the topic with the offsets that an entry's records and transaction markers may have used.
func (w *Evaluator) addForwarded(e tally.Entry) {
	g := &w.State.Growth
	if e.LastSeen.Sub(w.LastSeen) > markerDelay {
		g.Markers = 0
	}
	g.Markers += e.Markers
	g.Passed += e.Accepted + e.Flagged + e.Unconfirmed
}

// CompareOffsets looks for a bypass by comparing end, read at between.To, with the offsets read at between.From.
// complete is true if all replicas' counts for that period have been added.
func (w *Evaluator) CompareOffsets(end EndOffsets, between freshness.Span, complete bool) {
	g := &w.State.Growth
	before, passed := g.EndOffsets, g.Passed
	g.EndOffsets, g.Passed, w.GrowthUnknown = end, 0, end.Partitions == 0
	if end != before {
		g.Grew = between.To
	}
	if g.Recent != [2]int64{} && between.To.Sub(g.Rotated) >= replicationDelay {
		g.Recent, g.Rotated = [2]int64{0, g.Recent[0]}, between.To
	}
	g.Recent[0] += passed
	grown := end.Offset - before.Offset
	if before.Partitions == 0 && end.Partitions > 0 {
		// Counts run ahead of readings, so those that came with the unknown reading may be of records after this one.
		passed += g.Credit
	}
	// The offsets shrink when a topic is deleted and created again.
	if !complete || before.Partitions == 0 || end.Partitions == 0 || grown < 0 {
		g.Credit, g.Debt = passed, 0
		return
	}
	g.Credit = min(g.Credit+passed-grown, g.Recent[0]+g.Recent[1])
	g.Markers = min(g.Markers, int64(end.Partitions)*openTransactions+passed)
	if between.From.Sub(w.LastSeen) > markerDelay {
		g.Markers = 0
	}
	markers := min(max(-g.Credit, 0), g.Markers)
	g.Markers, g.Credit = g.Markers-markers, g.Credit+markers

	// While records are flowing, a count may arrive late. So a shortfall counts only if it lasts for two readings.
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
