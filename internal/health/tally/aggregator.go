package tally

import (
	"slices"
	"sync"
	"time"

	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

// maxKeys limits the keys of an Aggregator between drains. Beyond it, new producers are counted as Other. Beyond twice
// the limit, new topics without a contract are counted as Other too. Clients can make up topics that a family covers,
// so beyond ten times the limit that goes for any topic.
const maxKeys = 20_000

// Outcome says what happened to a batch of records.
type Outcome int

const (
	// Observed means that the whole batch was written to the topic, including its bad records.
	Observed Outcome = iota
	// Filtered means that the good records were written to the topic, and the bad ones became dead letters.
	Filtered
	// Rejected means that nothing was written to the topic, and the producer received an error.
	Rejected
	// Lost is like Filtered, but the dead letters could not be written. It happens only with acks=0, where the gateway
	// cannot report a failure to the producer.
	Lost
	// Unconfirmed means that the batch was sent to Kafka, which may or may not have written it.
	Unconfirmed
)

// Counts holds the totals of one key's records under one revision of the rules.
type Counts struct {
	Key
	Owner string
	// Revision is the fingerprint of the rules that the records were validated against.
	Revision uint64
	Sum
	// Future counts the records that are stale because their time is in the future. Unconfirmed counts the records of
	// batches with the outcome Unconfirmed.
	Future, Unconfirmed int64
	// Unresolved counts the bad records that were blocked only because their schema could not be looked up.
	Unresolved int64
	// Nulls[i] holds the null count of NullFields[i].
	NullFields []validate.NullField
	Nulls      []validate.NullCount
	Causes     []Cause
	// Markers is the largest number of transaction markers that Kafka may write after these records.
	Markers int64
	// LastSeen is when a record last arrived, and LastLanded is when one was last written to the topic.
	LastSeen, LastLanded time.Time
}

// Aggregator adds up the batches of all connections. The zero value is ready to use.
type Aggregator struct {
	// Profiles receives the sampled records of each batch.
	Profiles profile.Collector

	mu sync.Mutex
	// counts has one element for each revision of a key's contract, because revisions can differ in their NullFields.
	counts map[Key][]*Counts
}

// Commit adds a batch whose outcome is known.
func (b *Aggregator) Commit(batch *Batch, outcome Outcome, now time.Time) {
	if len(batch.PerKey) == 0 {
		return
	}
	if outcome != Unconfirmed {
		b.Profiles.Commit(&batch.Sample, now)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range batch.PerKey {
		counts := b.countsFor(&batch.PerKey[i])
		counts.add(&batch.PerKey[i], outcome, now)
		if i == 0 && !batch.NonTransactional {
			counts.Markers++
		}
	}
}

// boundedKey returns key, with its producer or topic replaced by Other if known has no room for it.
func boundedKey[T any](known map[Key]T, key Key) Key {
	if _, ok := known[key]; !ok && len(known) >= maxKeys {
		key.Producer = Other
	}
	if _, ok := known[key]; !ok && len(known) >= 2*maxKeys && key.Version == "" {
		key.Topic = Other
	}
	if _, ok := known[key]; !ok && len(known) >= 10*maxKeys {
		key = Key{Topic: Other, Producer: Other}
	}
	return key
}

func (b *Aggregator) countsFor(keyCounts *KeyCounts) *Counts {
	key := keyCounts.Key
	if len(b.counts) >= maxKeys {
		key = boundedKey(b.counts, key)
	}
	for _, counts := range b.counts[key] {
		if counts.Revision == keyCounts.Revision && slices.Equal(counts.NullFields, keyCounts.NullFields) {
			return counts
		}
	}
	if b.counts == nil {
		b.counts = map[Key][]*Counts{}
	}
	counts := &Counts{Key: key, Revision: keyCounts.Revision, NullFields: keyCounts.NullFields, Nulls: make([]validate.NullCount, len(keyCounts.Nulls))}
	b.counts[key] = append(b.counts[key], counts)
	return counts
}

func (c *Counts) add(keyCounts *KeyCounts, outcome Outcome, now time.Time) {
	if outcome == Unconfirmed {
		c.Unconfirmed += keyCounts.Good + keyCounts.Bad
		return
	}
	c.Owner, c.LastSeen = keyCounts.Owner, now
	c.Unresolved += keyCounts.Unresolved
	c.Causes = AddCauses(c.Causes, keyCounts.Causes)
	// Count the nulls of a batch that was rejected for them. Otherwise, enforcing a null SLA would end its breach.
	if outcome != Rejected || slices.ContainsFunc(keyCounts.Causes, func(c Cause) bool { return c.Code == validate.CodeNullSLA }) {
		for i, nulls := range keyCounts.Nulls {
			c.Nulls[i].Nulls += nulls.Nulls
			c.Nulls[i].Total += nulls.Total
		}
	}
	switch outcome {
	case Rejected:
		c.Rejected += keyCounts.Bad
		c.Withheld += keyCounts.Good
		return
	case Filtered:
		c.Diverted += keyCounts.Bad
	case Lost:
		c.Lost += keyCounts.Bad
	case Observed:
		c.Flagged += keyCounts.Bad
	}
	if keyCounts.Good > 0 || outcome == Observed {
		c.LastLanded = now
	}
	c.Accepted += keyCounts.Good
	c.Unchecked += keyCounts.Unchecked
	c.Stale += keyCounts.Stale
	c.Future += keyCounts.Future
	c.Untimed += keyCounts.Untimed
	c.Unknown += keyCounts.Unknown
	c.Tombstones += keyCounts.Tombstones
}

// Drain returns the counts since the previous call. A key appears once for each revision of its contract.
func (b *Aggregator) Drain() []Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	drained := make([]Counts, 0, len(b.counts))
	for _, revisions := range b.counts {
		for _, counts := range revisions {
			drained = append(drained, *counts)
		}
	}
	clear(b.counts)
	return drained
}
