package profile

import (
	"hash/maphash"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

const (
	// maxBatchKeys limits the keys of one batch. Beyond it, new producers are profiled as Other.
	maxBatchKeys = 16
	// A batch copies at most maxCopiedBytes and maxCopies records. It examines further records at once, which is
	// slower.
	maxCopiedBytes, maxCopies = 32 << 10, 512
	// maxPendingPaths limits the total paths in the overflow profiles of all uncommitted batches.
	maxPendingPaths  = 60_000
	rememberedShapes = 512
	// maxBatchWriters limits the writer schemas that one batch counts, over all of its keys.
	maxBatchWriters = 4 * MaxWriters
)

// Batch holds the sampled records of one record batch until its outcome is known, and it can be committed to the
// Collector. Reset keeps its memory for reuse.
type Batch struct {
	keys   []batchKey
	copies []recordCopy
	text   []byte
	// writers has at most maxBatchWriters entries.
	writers []batchWriter
	// examiner is nil until it is needed.
	examiner *examiner
}

type batchKey struct {
	Key
	records, unversioned, skipped int64
	overflow                      *overflow
}

// batchWriter counts the records of one key that have one writer schema.
type batchWriter struct {
	keyIndex int
	schema   *schema.Schema
	hash     uint64
	records  int64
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
	keyIndex, start, end int
	weight, timestamp    int64
}

// Reset empties the batch.
func (b *Batch) Reset() {
	for _, l := range b.keys {
		if l.overflow != nil {
			l.overflow.charge.set(0)
		}
	}
	clear(b.keys)
	clear(b.writers)
	b.writers = b.writers[:0]
	b.keys, b.copies, b.text = b.keys[:0], b.copies[:0], b.text[:0]
}

func (b *Batch) indexOf(key Key) int {
	find := func() int { return slices.IndexFunc(b.keys, func(l batchKey) bool { return l.Key == key }) }
	at := find()
	if at < 0 && len(b.keys) >= maxBatchKeys {
		key.Producer = Other
		if len(b.keys) >= 2*maxBatchKeys {
			key.Version = ""
		}
		at = find()
	}
	if at < 0 {
		at, b.keys = len(b.keys), append(b.keys, batchKey{Key: key})
	}
	return at
}

// Sampler picks the records to examine: every record that holds something new, and a random sample of the rest. A
// record that is not picked costs no lock and no allocation. A Sampler is for one goroutine. Call Begin first.
type Sampler struct {
	collector *Collector
	batch     *Batch
	keyIndex  int
	now       time.Time
	// unversioned is 1 if the current records have no contract-version header, and 0 otherwise.
	unversioned int64
	// Of the records that the filter knows, one in skip+1 is sampled.
	filter *noveltyFilter
	skip   uint64

	random rand.PCG
	// knownShapes caches the record shapes that a filter has accepted, each hashed with that filter's id.
	knownShapes *[rememberedShapes]uint64
	result      validate.Result
	// rendered is memory for canonical JSON.
	rendered []byte
}

// Begin starts a sequence of records that have the same profile key.
func (s *Sampler) Begin(c *Collector, b *Batch, key Key, unversioned bool, now time.Time) {
	if s.knownShapes == nil {
		s.knownShapes = new([rememberedShapes]uint64)
		s.random.Seed(rand.Uint64(), rand.Uint64())
	}
	s.collector, s.batch, s.keyIndex, s.now, s.unversioned = c, b, b.indexOf(key), now, 0
	if unversioned {
		s.unversioned = 1
	}
	s.filter, s.skip = c.sampling(b.keys[s.keyIndex].Key, now)
}

// Count counts a record without reading its value.
func (s *Sampler) Count() {
	l := &s.batch.keys[s.keyIndex]
	l.records++
	l.unversioned += s.unversioned
}

// Add counts a record, and may sample it. shape is the validate.Result's shape if the record met a contract, and zero
// otherwise. timestamp is the Kafka timestamp in Unix milliseconds, or negative if there is none.
func (s *Sampler) Add(value []byte, timestamp int64, shape uint64) {
	s.Count()
	switch {
	case s.skip == 0 || !s.isKnown(value, shape):
		s.take(value, timestamp, 1)
	case s.random.Uint64()&s.skip == 0:
		s.take(value, timestamp, int64(s.skip)+1)
	}
}

func (s *Sampler) isKnown(value []byte, shape uint64) bool {
	if shape == 0 {
		return s.filter.isKnown(value, &s.result)
	}
	slot, shape := s.slotOf(shape)
	if *slot != shape && s.filter.isKnown(value, &s.result) {
		*slot = shape
	}
	return *slot == shape
}

// slotOf returns a shape's slot in knownShapes, and what the slot holds if the current filter knows the shape.
func (s *Sampler) slotOf(shape uint64) (slot *uint64, known uint64) {
	const mix = 0x9e3779b97f4a7c15
	known = (shape ^ s.filter.id) * mix
	return &s.knownShapes[known>>32%rememberedShapes], known
}

// AddWritten is Add for a record with a writer schema. payload follows any framing, and framed says that the record had
// Confluent's. A binary record is rendered only if it is sampled or its shape is new. Records whose shape is zero are
// sampled at random, after the first of each schema.
func (s *Sampler) AddWritten(writer *schema.Schema, payload []byte, framed bool, timestamp int64, shape uint64) {
	hash := s.batch.countWriter(s.keyIndex, writer)
	if writer.Format == schema.JSON {
		s.Add(payload, timestamp, shape)
		return
	}
	s.Count()
	switch {
	case s.skip == 0 || !s.isKnownWritten(writer, payload, framed, shape, hash):
		s.take(s.render(writer, payload, framed), timestamp, 1)
	case s.random.Uint64()&s.skip == 0:
		s.take(s.render(writer, payload, framed), timestamp, int64(s.skip)+1)
	}
}

func (s *Sampler) isKnownWritten(writer *schema.Schema, payload []byte, framed bool, shape, hash uint64) bool {
	slot, known := s.slotOf(shape ^ hash)
	switch {
	case *slot == known:
		return true
	case shape == 0:
		*slot = known
		return false
	case s.filter.isKnown(s.render(writer, payload, framed), &s.result):
		*slot = known
	}
	return *slot == known
}

// render returns canonical JSON that is valid until the next call.
func (s *Sampler) render(writer *schema.Schema, payload []byte, framed bool) []byte {
	value := render(s.rendered, writer, payload, framed)
	if cap(value) <= maxCopiedBytes {
		s.rendered = value
	}
	return value
}

var writerSeed = maphash.MakeSeed()

// countWriter counts a record of a writer schema, and returns a hash of the schema.
func (b *Batch) countWriter(keyIndex int, writer *schema.Schema) uint64 {
	for i := range b.writers {
		w := &b.writers[i]
		if w.schema == writer && w.keyIndex == keyIndex {
			w.records++
			return w.hash
		}
	}
	hash := maphash.String(writerSeed, writer.Fingerprint())
	if len(b.writers) < maxBatchWriters {
		b.writers = append(b.writers, batchWriter{keyIndex, writer, hash, 1})
	}
	return hash
}

func (s *Sampler) take(value []byte, timestamp, weight int64) {
	b := s.batch
	if len(b.text)+len(value) > maxCopiedBytes || len(b.copies) == maxCopies {
		s.examine(arrived(value, timestamp, s.now), weight)
		return
	}
	b.copies = append(b.copies, recordCopy{s.keyIndex, len(b.text), len(b.text) + len(value), weight, timestamp})
	b.text = append(b.text, value...)
}

func (s *Sampler) examine(record Record, weight int64) {
	l, pending := &s.batch.keys[s.keyIndex], &s.collector.pendingPaths
	if pending.Load() >= maxPendingPaths {
		l.skipped += weight
		return
	}
	if l.overflow == nil {
		l.overflow = &overflow{charge: &charge{pending: pending}}
		// A broken connection never resets its batches, so release the charge on garbage collection too.
		runtime.AddCleanup(l.overflow, func(c *charge) { c.set(0) }, l.overflow.charge)
	}
	ensure(&s.batch.examiner).examine(&l.overflow.Profile, record, weight)
	l.overflow.charge.set(l.overflow.paths)
}

func arrived(value []byte, timestamp int64, now time.Time) Record {
	record := Record{Value: value, Arrival: now}
	if timestamp >= 0 {
		record.Timestamp = time.UnixMilli(timestamp)
	}
	return record
}
