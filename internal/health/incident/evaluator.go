package incident

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
	"contractgateway/internal/base/yamlfile/policyfile"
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
	// Nulls holds the fields that have a null SLA, and the rules that have a max_failing.
	Nulls []NullRate `json:"nulls,omitempty"`
	// Events holds the declared event types that have been seen or have a cadence, sorted by name.
	Events []EventArrivals `json:"events,omitempty"`
	// Senders is sorted by version and producer.
	Senders []Sender `json:"senders,omitempty"`
	// Deleted is when a family's topic was found to be deleted or abandoned. It is not watched again until it returns.
	Deleted time.Time `json:"deleted,omitzero"`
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
// If Field is the path of a rule, Nulls counts its failures, and Limit is its max_failing.
type NullRate struct {
	Version string `json:"version"`
	// Event is the event type among whose records the rate is measured, or empty if the contract has no event types.
	Event string `json:"event,omitempty"`
	Field string `json:"field"`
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

	// shares caches the result of sharesKept between two evaluations. It is zero if that is not known.
	shares int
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
	// EventsSince holds the time from which silence counts, for each event type that has a cadence.
	EventsSince map[string]time.Time `json:"EventsSince,omitempty"`
	// Missing is when the broker first said that the topic does not exist, or zero if it does.
	Missing time.Time `json:"Missing,omitzero"`
	// Crowded is when a family last had a record on a topic that is not watched.
	Crowded time.Time `json:"Crowded,omitzero"`
}

// Add adds an entry from the flush that ends at the time counted.
func (w *Evaluator) Add(rules TopicRules, e tally.Entry, counted time.Time) {
	w.addForwarded(e)
	if e.LastSeen.IsZero() {
		return // The entry has only records that Kafka did not confirm.
	}
	w.add(e)
	w.addSender(e)
	if e.Event != "" {
		w.event(e.Event).add(e)
	}
	if w.IsFamily() {
		return
	}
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

// Evaluate returns the findings of EvaluateRecords, and those about freshness, bypasses, the enforce_from date and sunsets.
// outages lists the periods in which no replica could accept records.
func (w *Evaluator) Evaluate(rules TopicRules, now time.Time, outages []freshness.Span) []Finding {
	w.forgetUndeclaredEvents(rules)
	w.reviewSenders(rules, now)
	w.reviewMembership(rules, now)
	if rules.Policy.Mode == contract.ModeOff || !w.Deleted.IsZero() {
		rules, w.State = TopicRules{}, EvaluatorState{Failing: w.State.Failing, Missing: w.State.Missing}
	}
	if w.IsFamily() {
		return w.withAction(w.evaluateFamily(rules, now, outages))
	}
	findings := w.EvaluateRecords(rules, now)
	w.reviewFailing(now)
	findings = slices.Concat(findings, w.evaluateFlow(rules, now, outages), w.evaluateEventFlow(rules, now, outages), w.evaluateDeadline(rules, now))
	if rules.Family == "" { // A family is warned once, for all its topics.
		findings = append(findings, w.evaluateSunsets(rules, now)...)
	}
	return w.withAction(findings)
}

func (w *Evaluator) withAction(findings []Finding) []Finding {
	for i := range findings {
		findings[i].Action = cmp.Or(findings[i].Action, "gateway status "+policyfile.ShellWord(w.Topic))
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
