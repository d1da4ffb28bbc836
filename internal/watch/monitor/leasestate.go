package monitor

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"contractgateway/internal/base/logonce"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

// leaseState is what the lease holder keeps in memory between passes. It can be dropped when
// the lease is lost, because all of it is in the store or is quickly measured again.
type leaseState struct {
	term     int64
	coverage incident.Coverage
	// watches is nil until it has been read from the store.
	watches map[string]*watch
	// progress has, by replica, when this holder last saw the replica's flushes advance.
	progress map[string]flushProgress
	// latest is the newest reading of the topics' end offsets. pending, if set, is an earlier
	// reading that waits for the counts of its records to be flushed.
	latest        endOffsets
	pending       *endOffsets
	topicFailures logonce.Log
	// unreachableSince is zero while Kafka is reachable.
	unreachableSince time.Time
}

type watch struct {
	incident.Evaluator
	// stored is the fingerprint of the Watch as it is in the store.
	stored uint64
}

type flushProgress struct{ counted, at time.Time }

type endOffsets struct {
	at   time.Time
	ends map[string]incident.EndOffsets
	// asked lists the topics whose offsets were requested, in order.
	asked []string
	// unreachable means that no broker responded.
	unreachable bool
}

var seed = maphash.MakeSeed()

// fingerprint hashes a value's JSON, to detect whether the value needs to be stored again.
func fingerprint[T any](value *T) uint64 {
	text, _ := json.Marshal(value) // Storing the value reports an encoding error.
	return maphash.Bytes(seed, text)
}

// deletedKept is how long the watch of a family's deleted topic is kept. If the topic returns by then, it is watched again at once.
const deletedKept = 24 * time.Hour

// expired reports whether the watch can be forgotten.
func (w *watch) expired(terms incident.TopicRules, now time.Time) bool {
	if !w.Deleted.IsZero() {
		return now.Sub(w.Deleted) > deletedKept
	}
	return len(terms.Contracts) == 0 && w.LastSeen.Before(now.Add(-store.Hours.Retention()))
}

// changed reports whether the watch has changed since the last call.
func (w *watch) changed() bool {
	before := w.stored
	w.stored = fingerprint(&w.Evaluator)
	return w.stored != before
}

func (s *leaseState) load(ctx context.Context, q store.Queries) (err error) {
	if s.watches != nil {
		return nil
	}
	if s.coverage, err = q.Coverage(ctx); err != nil {
		return err
	}
	stored, err := q.Watches(ctx)
	s.watches = make(map[string]*watch, len(stored))
	for _, w := range stored {
		s.watches[w.Topic] = &watch{Evaluator: w}
		s.watches[w.Topic].changed()
	}
	return err
}

func (s *leaseState) readEnds(ctx context.Context, options Options, rules *catalog.Snapshot) {
	if time.Since(s.latest.at) < time.Second {
		return
	}
	var topics []string
	for _, topic := range rules.WithContracts() {
		if topic.Inspected() {
			topics = append(topics, topic.Topic)
		}
	}
	for _, member := range rules.Members(slices.Collect(maps.Keys(s.watches))) {
		if member.Inspected() {
			topics = append(topics, member.Topic)
		}
	}
	slices.Sort(topics)
	ends, err := options.EndOffsets(ctx, topics)
	s.latest = endOffsets{time.Now().UTC().Truncate(time.Millisecond), ends, topics, err != nil}
	if err == nil {
		s.unreachableSince = time.Time{}
	} else if s.unreachableSince.IsZero() {
		s.unreachableSince = time.Now()
	}
}

// cutOffFromKafka reports whether another replica should take the lease. Time without Kafka does not count
// as silence on a topic, so a holder that alone cannot reach Kafka would never page for a silent topic.
func (s *leaseState) cutOffFromKafka(now time.Time) bool {
	return !s.unreachableSince.IsZero() && now.Sub(s.unreachableSince) >= maxTimeWithoutKafka
}
