// Package freshness decides whether a topic, or one of its producers, sends records
// as often as its contract promises. It does no I/O, and callers pass in the time.
package freshness

import (
	"time"

	"contractgateway/contract"
)

// State says whether a feed is on time, and if not, why.
type State string

// The states.
const (
	// Fresh means that a record was written to the topic in time.
	Fresh State = "fresh"
	// Waiting means that no record has been written yet, and the first is not overdue.
	Waiting State = "waiting"
	// Silent means that the feed has stopped sending.
	Silent State = "silent"
	// NeverSeen means that the feed's first record is overdue.
	NeverSeen State = "never_seen"
	// AllRejected means that records arrive in time, but none is written to the topic.
	AllRejected State = "all_rejected"
)

// Overdue reports whether the feed has missed its deadline.
func (s State) Overdue() bool { return s == Silent || s == NeverSeen || s == AllRejected }

// Feed holds the latest activity of a topic, or of one producer on a topic.
type Feed struct {
	// Since is when monitoring began. Silence before then does not count.
	Since time.Time
	// LastSeen is when a record last arrived at the gateway, and LastLanded is when a
	// record was last written to the topic. Each is zero if that has never happened.
	LastSeen, LastLanded time.Time
}

// Span is the time from From up to To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Check returns a feed's state at the time now. See [Deadline] for outages.
func Check(promise contract.Freshness, feed Feed, now time.Time, outages ...Span) State {
	overdue := func(last time.Time) bool {
		deadline := Deadline(promise, later(last, feed.Since), outages...)
		return !deadline.IsZero() && !now.Before(deadline)
	}
	switch {
	case !overdue(feed.LastLanded) && feed.LastLanded.IsZero():
		return Waiting
	case !overdue(feed.LastLanded):
		return Fresh
	case !overdue(feed.LastSeen):
		return AllRejected
	case feed.LastSeen.IsZero() && feed.LastLanded.IsZero():
		return NeverSeen
	}
	return Silent
}

// Deadline returns when a feed becomes overdue if its latest record arrived at last.
// That is normally Every plus Grace later. It is zero if promise has no Every.
//
// With active hours, a record that would be due outside them is due at the first multiple
// of Every after they resume, but at most a day after. A deadline outside the active hours
// moves to their next start, plus Grace or 30 minutes, whichever is shorter.
//
// Outages are periods in which the gateway could not have received records. They must be sorted and
// must not overlap. The part of an outage that falls in the active hours postpones the deadline.
func Deadline(promise contract.Freshness, last time.Time, outages ...Span) time.Time {
	if promise.Every <= 0 {
		return time.Time{}
	}
	active := calendar{promise.Active}
	fit := func(deadline time.Time) time.Time {
		opening := active.next(deadline).From
		if opening.After(deadline) {
			return opening.Add(min(promise.Grace, 30*time.Minute))
		}
		return deadline
	}
	deadline := fit(active.due(last, promise.Every).Add(promise.Grace))
	for _, outage := range outages {
		if outage.From.Before(deadline) && outage.To.After(last) {
			deadline = fit(deadline.Add(active.within(Span{later(outage.From, last), outage.To})))
		}
	}
	return deadline
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
