package incident

import (
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
)

// Flow is how a topic or a producer stands against its cadence. It is empty
// where none is promised.
type Flow string

// The flows: the states of a feed, and one that only the topic's offsets show.
const (
	FlowFresh = Flow(freshness.Fresh)
	// FlowWaiting has had no record yet, and none is overdue.
	FlowWaiting     = Flow(freshness.Waiting)
	FlowSilent      = Flow(freshness.Silent)
	FlowNeverSeen   = Flow(freshness.NeverSeen)
	FlowAllRejected = Flow(freshness.AllRejected)
	FlowBypassed    = Flow("bypassed")
)

// Health is what the watch knows of a topic.
type Health struct {
	Topic string `json:"topic"`
	Arrivals
	// Bypassed is when the topic last grew by more than the gateway had passed.
	Bypassed time.Time `json:"bypassed,omitzero"`
	// GrowthUnknown is set while Kafka does not give the topic's end offsets.
	GrowthUnknown bool `json:"growth_unknown,omitempty"`
	// AgeUnknown is set while some producer's records have no time to hold against max_age.
	AgeUnknown bool `json:"age_unknown,omitempty"`
	// Producers holds the declared ones and the latest others, by name.
	Producers []Producer `json:"producers,omitempty"`
	// Nulls holds the fields that have a null SLA.
	Nulls []NullRate `json:"nulls,omitempty"`
}

// Arrivals is when a topic's or a producer's records came.
type Arrivals struct {
	Flow Flow `json:"flow,omitempty"`
	// LastSeen is when a record last came, and LastLanded when one reached the topic.
	LastSeen   time.Time `json:"last_seen,omitzero"`
	LastLanded time.Time `json:"last_landed,omitzero"`
}

// Producer is one name's records on one topic.
type Producer struct {
	Name string `json:"name"`
	// Declared is when the watch first found it under `producers:`, or zero.
	Declared time.Time `json:"declared,omitzero"`
	Arrivals
}

// NullRate is a field's nulls in the current window, against its SLA.
type NullRate struct {
	Version string `json:"version"`
	Field   string `json:"field"`
	// Limit is a share from 0 to 1.
	Limit float64 `json:"limit"`
	tally.Share
	// Evaluated is false until the window holds null_min_records.
	Evaluated bool `json:"evaluated"`
	// Breached is when the breach began, or zero without one.
	Breached time.Time `json:"breached,omitzero"`
}
