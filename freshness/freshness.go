// Package freshness decides whether a topic, or one producer of it, keeps the
// cadence that its contract promises. It is pure: the time is passed in.
package freshness

import (
	"time"

	"contractgateway/contract"
)

// State is how a feed stands against its cadence.
type State string

// The states.
const (
	// Fresh has had a record land in time.
	Fresh State = "fresh"
	// Waiting has had no record land yet, and none is overdue.
	Waiting State = "waiting"
	// Silent has stopped sending.
	Silent State = "silent"
	// NeverSeen is overdue with its first record.
	NeverSeen State = "never_seen"
	// AllRejected sends in time, but nothing lands.
	AllRejected State = "all_rejected"
)

// Overdue reports whether the promise is broken.
func (s State) Overdue() bool { return s == Silent || s == NeverSeen || s == AllRejected }

// Feed is what is known of the records of a topic, or of one producer.
type Feed struct {
	// Since is when watching began. Silence before it does not count.
	Since time.Time
	// LastSeen is when a record last came, and LastLanded when one last reached
	// the topic. Each is zero if none has.
	LastSeen, LastLanded time.Time
}

// Span is the time from From up to To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Check judges a feed at now. The outages are as for [Deadline].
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

// Deadline is when the silence after a record at last breaks the promise: Every
// and Grace later. It is zero if no cadence is promised.
//
// Under a calendar, a record that would be due outside the active hours is due
// in its first slot after they resume. A deadline outside them waits until they
// have resumed for the grace, or for half an hour if that is shorter.
//
// Outages are times when the producer could not have been heard, in order and
// without overlaps. Their active part postpones the deadline.
func Deadline(promise contract.Freshness, last time.Time, outages ...Span) time.Time {
	if promise.Every <= 0 {
		return time.Time{}
	}
	active := calendar{promise.Active}
	fit := func(deadline time.Time) time.Time {
		if opening := active.next(deadline).From; opening.After(deadline) {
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
