package incident

import (
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
)

// Flow says whether a topic or a producer meets freshness.every. It is empty if the contract does not set that key.
type Flow string

// The flows are the states of package freshness, plus FlowBypassed, which only the topic's end offsets can show.
const (
	FlowFresh = Flow(freshness.Fresh)
	// FlowWaiting means that no record has arrived yet, and none is overdue.
	FlowWaiting     = Flow(freshness.Waiting)
	FlowSilent      = Flow(freshness.Silent)
	FlowNeverSeen   = Flow(freshness.NeverSeen)
	FlowAllRejected = Flow(freshness.AllRejected)
	FlowBypassed    = Flow("bypassed")
)

// Health is the current condition of a topic, as its Evaluator last found it.
type Health struct {
	Topic string `json:"topic"`
	Arrivals
	// Bypassed is when the topic last grew by more records than the gateway had forwarded.
	Bypassed time.Time `json:"bypassed,omitzero"`
	// GrowthUnknown is true while the topic's end offsets cannot be read from Kafka.
	GrowthUnknown bool `json:"growth_unknown,omitempty"`
	// AgeUnknown is true while some producer's records have no time to compare with max_age.
	AgeUnknown bool `json:"age_unknown,omitempty"`
	// Producers holds the declared producers and the most recent undeclared ones, sorted by name.
	Producers []Producer `json:"producers,omitempty"`
	// Nulls holds the fields that have a null SLA.
	Nulls []NullRate `json:"nulls,omitempty"`
}

// Arrivals says when the records of a topic or a producer last arrived.
type Arrivals struct {
	Flow Flow `json:"flow,omitempty"`
	// LastSeen is when a record last arrived, and LastLanded is when one was last written to the topic.
	LastSeen   time.Time `json:"last_seen,omitzero"`
	LastLanded time.Time `json:"last_landed,omitzero"`
}

// Producer holds the arrivals of one producer on one topic.
type Producer struct {
	Name string `json:"name"`
	// Declared is when the producer was first seen in the contract's `producers` list, or zero if it is not listed.
	Declared time.Time `json:"declared,omitzero"`
	Arrivals
}

// NullRate compares a field's nulls in the current null_window with its null SLA.
type NullRate struct {
	Version string `json:"version"`
	Field   string `json:"field"`
	// Limit is the field's max_null, from 0 to 1.
	Limit float64 `json:"limit"`
	tally.Share
	// Evaluated is false until the window holds null_min_records.
	Evaluated bool `json:"evaluated"`
	// Breached is when the current breach began, or zero if there is none.
	Breached time.Time `json:"breached,omitzero"`
}
