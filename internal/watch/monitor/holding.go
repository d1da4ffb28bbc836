package monitor

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

// holding is what the holder keeps between passes. None of it needs to outlive
// the term: it is a copy of the store's, or is soon found out again.
type holding struct {
	term     int64
	coverage incident.Coverage
	// watches is nil until it has been read.
	watches map[string]*watch
	// heard is, by replica, when its flushes last moved on.
	heard map[string]progress
	// latest is the newest reading of the end offsets. Pending is the one that
	// the counts have yet to catch up with, if any.
	latest  reading
	pending *reading
	// failed holds the topics whose work failed in the last pass, so that each failure is logged once.
	failed map[string]error
	// unreachableSince is zero while Kafka answers.
	unreachableSince time.Time
}

type watch struct {
	incident.Watch
	// stored is the fingerprint of what the store has.
	stored uint64
}

type progress struct{ counted, at time.Time }

type reading struct {
	at   time.Time
	ends map[string]incident.End
	// unreachable says that no broker answered.
	unreachable bool
}

var seed = maphash.MakeSeed()

// fingerprint tells whether something would be stored differently.
func fingerprint[T any](value *T) uint64 {
	text, _ := json.Marshal(value) // If it cannot be encoded, storing it says so.
	return maphash.Bytes(seed, text)
}

// changed reports whether the watch differs from when it was last asked.
func (w *watch) changed() bool {
	before := w.stored
	w.stored = fingerprint(&w.Watch)
	return w.stored != before
}

func (h *holding) load(ctx context.Context, q store.Queries) (err error) {
	if h.watches != nil {
		return nil
	}
	if h.coverage, err = q.Coverage(ctx); err != nil {
		return err
	}
	stored, err := q.Watches(ctx)
	h.watches = make(map[string]*watch, len(stored))
	for _, w := range stored {
		h.watches[w.Topic] = &watch{Watch: w}
		h.watches[w.Topic].changed()
	}
	return err
}

func (h *holding) readEnds(ctx context.Context, options Options, rules *catalog.Snapshot) {
	if time.Since(h.latest.at) < time.Second {
		return
	}
	var topics []string
	for _, topic := range rules.Governed() {
		if topic.Inspected() {
			topics = append(topics, topic.Topic)
		}
	}
	ends, err := options.Ends(ctx, topics)
	h.latest = reading{time.Now().UTC().Truncate(time.Millisecond), ends, err != nil}
	if err == nil {
		h.unreachableSince = time.Time{}
	} else if h.unreachableSince.IsZero() {
		h.unreachableSince = time.Now()
	}
}

// blind reports whether another replica should try. Time without Kafka is nobody's
// silence, so a holder that alone is cut off from it would never page for one.
func (h *holding) blind(now time.Time) bool {
	return !h.unreachableSince.IsZero() && now.Sub(h.unreachableSince) >= blindFor
}
