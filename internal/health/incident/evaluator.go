package incident

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
)

// maxProducers limits the undeclared producers that a topic remembers.
const maxProducers = 50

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
	// Unchecked says that most of the producer's latest records were not validated, so they do not show that it is ready.
	Unchecked bool `json:"unchecked,omitempty"`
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

// Evaluator turns one topic's counts into findings. It holds all the state for this, so a new lease holder can load a
// stored Evaluator and continue where the previous one stopped.
type Evaluator struct {
	Health
	State EvaluatorState `json:"Memory"`
}

// EvaluatorState is the internal state of an Evaluator. It is stored, but the API does not show it.
type EvaluatorState struct {
	// Promised is when the topic's contract was first seen to set freshness.every.
	Promised time.Time `json:"Promised,omitzero"`
	// UncountedUntil holds the latest time at which a record may have gone uncounted, for each declared producer. The
	// key "" is for the whole topic.
	UncountedUntil map[string]time.Time `json:"Excused,omitempty"`
	Windows        []nullWindow         `json:"Windows,omitempty"`
	Streaks        []streak             `json:"Runs,omitempty"`
	// Failing holds the producers that have sent bad records, and no good ones since.
	Failing []streak `json:"Failing,omitempty"`
	Growth  growth   `json:"Growth,omitzero"`
	// Checks has an element for each of the Producers that has sent records.
	Checks map[string]checks `json:"Checks,omitempty"`
}

// Add adds an entry from the flush that ends at the time counted.
func (w *Evaluator) Add(rules TopicRules, e tally.Entry, counted time.Time) {
	w.addForwarded(e)
	if e.LastSeen.IsZero() {
		return // The entry has only records that Kafka did not confirm.
	}
	w.add(e)
	producer := w.producer(e.Producer)
	w.addChecks(rules, producer, e)
	producer.add(e)
	w.addNulls(rules, e, counted)
	w.addStreaks(rules, e)
}

func (a *Arrivals) add(e tally.Entry) {
	a.LastSeen, a.LastLanded = tally.Later(a.LastSeen, e.LastSeen), tally.Later(a.LastLanded, e.LastLanded)
}

// producer returns the named producer, and adds it if it is new. The pointer is valid until the next call.
func (w *Evaluator) producer(name string) *Producer {
	find := func() (int, bool) {
		return slices.BinarySearchFunc(w.Producers, name, func(p Producer, name string) int { return strings.Compare(p.Name, name) })
	}
	if at, known := find(); known {
		return &w.Producers[at]
	}
	others, oldest := 0, -1
	for i, p := range w.Producers {
		if !p.Declared.IsZero() {
			continue
		}
		others++
		if oldest < 0 || p.LastSeen.Before(w.Producers[oldest].LastSeen) {
			oldest = i
		}
	}
	if others >= maxProducers {
		w.Producers = slices.Delete(w.Producers, oldest, oldest+1)
	}
	at, _ := find()
	w.Producers = slices.Insert(w.Producers, at, Producer{Name: name})
	return &w.Producers[at]
}

// EvaluateRecords returns the findings about the records' contents. First add all replicas' counts up to now.
func (w *Evaluator) EvaluateRecords(rules TopicRules, now time.Time) []Finding {
	return w.withAction(append(w.evaluateNulls(rules, now), w.evaluateStreaks(rules, now)...))
}

// Evaluate returns the findings of EvaluateRecords, and those about freshness, bypasses and the enforce_from date.
// outages lists the periods in which no replica could accept records.
func (w *Evaluator) Evaluate(rules TopicRules, now time.Time, outages []freshness.Span) []Finding {
	if rules.Policy.Mode == contract.ModeOff {
		rules, w.State = TopicRules{}, EvaluatorState{Failing: w.State.Failing}
	}
	ofRecords := w.EvaluateRecords(rules, now)
	w.reviewFailing(now)
	return slices.Concat(ofRecords, w.withAction(w.evaluateFlow(rules, now, outages)), w.evaluateDeadline(rules, now))
}

func (w *Evaluator) withAction(findings []Finding) []Finding {
	for i := range findings {
		findings[i].Action = cmp.Or(findings[i].Action, "gateway status "+w.Topic)
	}
	return findings
}

// from returns " from PRODUCER" for a summary, or "" if producer is empty.
func from(producer string) string {
	if producer == "" {
		return ""
	}
	return " from " + producer
}
