package tally

import (
	"slices"
	"sync"
	"time"

	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

// maxKeys bounds a Book between drains. Past it, new producers count as Other,
// and past twice as many so do new topics whose records have no contract.
const maxKeys = 20_000

// Outcome is what became of a batch.
type Outcome int

const (
	// Observed batches landed whole, bad records too.
	Observed Outcome = iota
	// Filtered batches landed without their bad records, which were dead-lettered.
	Filtered
	// Rejected batches did not land, and their producer was told.
	Rejected
	// Lost batches landed without their bad records, whose dead letters could not
	// be written. Only acks=0 allows that, since no failure can reach its producer.
	Lost
	// Unconfirmed batches were sent to Kafka, which may or may not have written them.
	Unconfirmed
)

// Counts is what one key's records came to.
type Counts struct {
	Key
	Owner string
	// Revision is that of Line.
	Revision uint64
	Sum
	// Future is that of Line, and Unconfirmed the size of the batches with that outcome.
	Future, Unconfirmed int64
	// Nulls is parallel to NullFields.
	NullFields []validate.NullField
	Nulls      []validate.NullCount
	Causes     []Cause
	// Markers is the most transaction markers that may follow these records.
	Markers int64
	// LastSeen is when a record last came, and LastLanded when one reached the topic.
	LastSeen, LastLanded time.Time
}

// Book sums the batches of all connections. The zero Book is ready.
type Book struct {
	// Profiles gets each batch's sample.
	Profiles profile.Collector

	mu sync.Mutex
	// counts keeps apart the revisions of a contract, whose null counts do not line up.
	counts map[Key][]*Counts
}

// Commit adds a batch whose outcome is known.
func (b *Book) Commit(batch *Batch, outcome Outcome, now time.Time) {
	if len(batch.Lines) == 0 {
		return
	}
	if outcome != Unconfirmed {
		b.Profiles.Commit(&batch.Sample, now)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range batch.Lines {
		counts := b.open(&batch.Lines[i])
		counts.add(&batch.Lines[i], outcome, now)
		if i == 0 && !batch.Unmarked {
			counts.Markers++
		}
	}
}

// bounded is the key under which to count, given those known so far.
func bounded[T any](known map[Key]T, key Key) Key {
	if _, ok := known[key]; !ok && len(known) >= maxKeys {
		key.Producer = Other
	}
	if _, ok := known[key]; !ok && len(known) >= 2*maxKeys && key.Version == "" {
		key.Topic = Other
	}
	return key
}

func (b *Book) open(line *Line) *Counts {
	key := line.Key
	if len(b.counts) >= maxKeys {
		key = bounded(b.counts, key)
	}
	for _, counts := range b.counts[key] {
		if counts.Revision == line.Revision && slices.Equal(counts.NullFields, line.NullFields) {
			return counts
		}
	}
	if b.counts == nil {
		b.counts = map[Key][]*Counts{}
	}
	counts := &Counts{Key: key, Revision: line.Revision, NullFields: line.NullFields, Nulls: make([]validate.NullCount, len(line.Nulls))}
	b.counts[key] = append(b.counts[key], counts)
	return counts
}

func (c *Counts) add(line *Line, outcome Outcome, now time.Time) {
	if outcome == Unconfirmed {
		c.Unconfirmed += line.Good + line.Bad
		return
	}
	c.Owner, c.LastSeen = line.Owner, now
	c.Causes = AddCauses(c.Causes, line.Causes)
	// If only the batches without nulls counted, enforcing a breach would end it.
	if outcome != Rejected || slices.ContainsFunc(line.Causes, func(c Cause) bool { return c.Code == validate.CodeNullSLA }) {
		for i, nulls := range line.Nulls {
			c.Nulls[i].Nulls += nulls.Nulls
			c.Nulls[i].Total += nulls.Total
		}
	}
	switch outcome {
	case Rejected:
		c.Rejected += line.Bad
		c.Withheld += line.Good
		return
	case Filtered:
		c.Diverted += line.Bad
	case Lost:
		c.Lost += line.Bad
	case Observed:
		c.Flagged += line.Bad
	}
	if line.Good > 0 || outcome == Observed {
		c.LastLanded = now
	}
	c.Accepted += line.Good
	c.Stale += line.Stale
	c.Future += line.Future
	c.Untimed += line.Untimed
	c.Unknown += line.Unknown
	c.Tombstones += line.Tombstones
}

// Drain returns the counts since the last call. A key appears once for each
// revision of its contract.
func (b *Book) Drain() []Counts {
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
