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

// maxProducers bounds the undeclared producers that a topic remembers.
const maxProducers = 50

// Watch turns one topic's counts into findings. It is all the state that this
// takes, so whoever reads a stored Watch carries on where its writer stopped.
type Watch struct {
	Health
	Memory Memory `json:"Memory"`
}

// Memory is the part of a Watch that only the Watch reads.
type Memory struct {
	// Promised is when the watch first found a cadence.
	Promised time.Time `json:"Promised,omitzero"`
	// Excused holds, by declared producer and under "" for the topic, the last
	// time at which a record may have gone uncounted.
	Excused map[string]time.Time `json:"Excused,omitempty"`
	Windows []window             `json:"Windows,omitempty"`
	Runs    []run                `json:"Runs,omitempty"`
	// Failing holds the producers whose bad records no good ones have followed.
	Failing []run  `json:"Failing,omitempty"`
	Growth  growth `json:"Growth,omitzero"`
}

// Add takes in counts that reach up to a time.
func (w *Watch) Add(terms Terms, e tally.Entry, counted time.Time) {
	w.pass(e)
	if e.LastSeen.IsZero() {
		return // It has only records that Kafka did not confirm.
	}
	w.see(e)
	w.producer(e.Producer).see(e)
	w.addNulls(terms, e, counted)
	w.addRuns(terms, e)
}

func (a *Arrivals) see(e tally.Entry) {
	a.LastSeen, a.LastLanded = tally.Later(a.LastSeen, e.LastSeen), tally.Later(a.LastLanded, e.LastLanded)
}

// producer finds or adds one. The result is valid until the next call.
func (w *Watch) producer(name string) *Producer {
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

// JudgeRecords returns what is wrong with the records added so far. All
// replicas' counts up to now must have been added.
func (w *Watch) JudgeRecords(terms Terms, now time.Time) []Finding {
	return w.withAction(append(w.judgeNulls(terms, now), w.judgeRuns(terms, now)...))
}

// Judge is JudgeRecords, and also returns what is wrong with their flow. The
// outages are when no gateway could take records.
func (w *Watch) Judge(terms Terms, now time.Time, outages []freshness.Span) []Finding {
	if terms.Policy.Mode == contract.ModeOff {
		terms, w.Memory = Terms{}, Memory{Failing: w.Memory.Failing}
	}
	ofRecords := w.JudgeRecords(terms, now)
	w.reviewFailing(now)
	return slices.Concat(ofRecords, w.withAction(w.judgeFlow(terms, now, outages)), w.judgeDate(terms, now))
}

func (w *Watch) withAction(findings []Finding) []Finding {
	for i := range findings {
		findings[i].Action = cmp.Or(findings[i].Action, "gateway status "+w.Topic)
	}
	return findings
}

// from names a producer in a summary, if there is one.
func from(producer string) string {
	if producer == "" {
		return ""
	}
	return " from " + producer
}
