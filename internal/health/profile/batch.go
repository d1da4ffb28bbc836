package profile

import (
	"hash/maphash"
	"iter"
	"slices"
	"sync/atomic"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
)

const (
	// maxBatchKeys limits the keys of one batch. Beyond it, new producers are profiled as Other.
	maxBatchKeys = 16
	// maxBatchEvents limits the event types of one batch, over all of its keys. Beyond it, records count as having none.
	maxBatchEvents = 2 * contract.MaxEvents
	// maxBatchWriters limits the writer schemas that one batch counts, over all of its keys and event types.
	maxBatchWriters = maxBatchEvents + 4*MaxWriters
	// A batch copies at most maxCopiedBytes and maxCopies records. It examines further records at once, which is
	// slower.
	maxCopiedBytes, maxCopies = 32 << 10, 512
	// maxPendingPaths limits the total paths in the overflow profiles of all uncommitted batches.
	maxPendingPaths = 60_000
)

// Batch holds the sampled records of one record batch until its outcome is known, and it can be committed to the
// Collector. Reset keeps its memory for reuse.
type Batch struct {
	keys    []batchKey
	events  []batchEvent
	writers []batchWriter
	copies  []recordCopy
	text    []byte
	// plainWriter is the latest writer schema that turned out not to be a change event's.
	plainWriter *schema.Schema
	// examiner is nil until it is needed.
	examiner *examiner
}

// batchKey is one key of a batch. state is the key's state when the batch first met the key, or nil, and view is its view then.
type batchKey struct {
	Key
	state *keyState
	view  *keyView
	// shareName is the glob of the topic's family, or else the topic.
	shareName string
}

// batchEvent counts the records of one key that have one label.
type batchEvent struct {
	label
	keyIndex int
	// state belongs to the state of the batchKey. It is nil for a label that is new.
	state *eventState
	// Of the records that the filter knows, one in skip+1 is sampled.
	filter *noveltyFilter
	skip   uint64

	records, unversioned, skipped int64
	wrapped                       bool
	// writer is the place in Batch.writers of the latest record's writer schema, if it had one.
	writer   int
	overflow *overflow
}

// batchWriter counts the records of one batchEvent that have one writer schema.
type batchWriter struct {
	event   int
	schema  *schema.Schema
	hash    uint64
	records int64
}

// overflow profiles the sampled records that the batch had no room to copy.
type overflow struct {
	Profile
	charge *charge
}

// charge is the amount that one overflow profile has added to the Collector's pendingPaths.
type charge struct {
	paths   atomic.Int64
	pending *atomic.Int64
}

func (c *charge) set(paths int) { c.pending.Add(int64(paths) - c.paths.Swap(int64(paths))) }

// recordCopy is a sampled record, whose value is Batch.text[start:end].
type recordCopy struct {
	event, start, end int
	weight, timestamp int64
	columns           *contract.Field
}

// Reset empties the batch.
func (b *Batch) Reset() {
	for i := range b.events {
		if o := b.events[i].overflow; o != nil {
			o.charge.set(0)
		}
	}
	clear(b.keys)
	clear(b.events)
	clear(b.writers)
	clear(b.copies)
	b.keys, b.events, b.writers, b.copies, b.text, b.plainWriter = b.keys[:0], b.events[:0], b.writers[:0], b.copies[:0], b.text[:0], nil
}

func (b *Batch) indexOf(c *Collector, key Key) int {
	find := func() int { return slices.IndexFunc(b.keys, func(l batchKey) bool { return l.Key == key }) }
	at := find()
	if at < 0 && len(b.keys) >= maxBatchKeys {
		key.Producer = Other
		if len(b.keys) >= 2*maxBatchKeys {
			key.Version = ""
		}
		at = find()
	}
	if at >= 0 {
		return at
	}
	added := batchKey{key, c.lookup(key), noView, key.Topic}
	if added.state != nil {
		added.view = added.state.view.Load()
	}
	b.keys = append(b.keys, added)
	return len(b.keys) - 1
}

// eventsOf yields the labels of one key that have records.
func (b *Batch) eventsOf(keyIndex int) iter.Seq[*batchEvent] {
	return func(yield func(*batchEvent) bool) {
		for i := range b.events {
			if e := &b.events[i]; e.keyIndex == keyIndex && e.records > 0 && !yield(e) {
				return
			}
		}
	}
}

var writerSeed = maphash.MakeSeed()

// countWriter counts a record of a writer schema, and returns a hash of the schema.
func (b *Batch) countWriter(event int, writer *schema.Schema) uint64 {
	at := &b.events[event].writer
	isIt := func(w batchWriter) bool { return w.schema == writer && w.event == event }
	if *at >= len(b.writers) || !isIt(b.writers[*at]) {
		found := slices.IndexFunc(b.writers, isIt)
		if found < 0 {
			hash := maphash.String(writerSeed, writer.Fingerprint())
			if len(b.writers) == maxBatchWriters {
				return hash
			}
			found, b.writers = len(b.writers), append(b.writers, batchWriter{event, writer, hash, 0})
		}
		*at = found
	}
	b.writers[*at].records++
	return b.writers[*at].hash
}
