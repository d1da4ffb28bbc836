package profile

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"contractgateway/validate"
)

const (
	// maxLines bounds the keys of one batch. Further producers count as one.
	maxLines = 16
	// A batch keeps copies of up to maxCopied bytes and maxCopies records.
	// It examines further ones at once, which is slower.
	maxCopied, maxCopies = 32 << 10, 512
	// maxPending bounds the paths that all batches on their way hold of those.
	maxPending       = 60_000
	rememberedShapes = 512
)

// Batch is what a profile needs of one batch of records. It enters the Collector
// only once the batch's fate is known, and keeps its memory across Reset.
type Batch struct {
	lines  []line
	copies []copied
	text   []byte
	// examiner is nil until it is needed.
	examiner *examiner
}

type line struct {
	Key
	records, unversioned, skipped int64
	overflow                      *overflow
}

// overflow describes the records that there was no room to copy.
type overflow struct {
	Profile
	charge *charge
}

// charge is an overflow's part of the Collector's pending paths.
type charge struct {
	paths   atomic.Int64
	pending *atomic.Int64
}

func (c *charge) set(paths int) { c.pending.Add(int64(paths) - c.paths.Swap(int64(paths))) }

// copied is a record whose value is text[start:end].
type copied struct {
	line, start, end  int
	weight, timestamp int64
}

// Reset empties the batch.
func (b *Batch) Reset() {
	for _, l := range b.lines {
		if l.overflow != nil {
			l.overflow.charge.set(0)
		}
	}
	clear(b.lines)
	b.lines, b.copies, b.text = b.lines[:0], b.copies[:0], b.text[:0]
}

func (b *Batch) line(key Key) int {
	find := func() int { return slices.IndexFunc(b.lines, func(l line) bool { return l.Key == key }) }
	at := find()
	if at < 0 && len(b.lines) >= maxLines {
		key.Producer = Other
		if len(b.lines) >= 2*maxLines {
			key.Version = ""
		}
		at = find()
	}
	if at < 0 {
		at, b.lines = len(b.lines), append(b.lines, line{Key: key})
	}
	return at
}

// Sampler picks the records that are worth examining: each that holds something
// new, and a random sample of the others. Any other costs no lock or allocation.
// It serves one goroutine, and the zero Sampler is ready for Begin.
type Sampler struct {
	collector *Collector
	batch     *Batch
	line      int
	now       time.Time
	// unversioned is 1 for records without the version header.
	unversioned int64
	// One in skip+1 of the records that pass the sieve is sampled.
	sieve *sieve
	skip  uint64

	random rand.PCG
	// passed holds shapes that passed a sieve, each mixed with the sieve's id.
	passed *[rememberedShapes]uint64
	result validate.Result
}

// Begin starts a run of records that have the same key.
func (s *Sampler) Begin(c *Collector, b *Batch, key Key, unversioned bool, now time.Time) {
	if s.passed == nil {
		s.passed = new([rememberedShapes]uint64)
		s.random.Seed(rand.Uint64(), rand.Uint64())
	}
	s.collector, s.batch, s.line, s.now, s.unversioned = c, b, b.line(key), now, 0
	if unversioned {
		s.unversioned = 1
	}
	s.sieve, s.skip = c.plan(b.lines[s.line].Key, now)
}

// Count notes a record whose value is not to be read.
func (s *Sampler) Count() {
	l := &s.batch.lines[s.line]
	l.records++
	l.unversioned += s.unversioned
}

// See notes a record. Shape is that of its validate.Result if it met a contract,
// and else zero. Timestamp is Kafka's, in Unix milliseconds, or negative.
func (s *Sampler) See(value []byte, timestamp int64, shape uint64) {
	s.Count()
	switch {
	case s.skip == 0 || !s.familiar(value, shape):
		s.take(value, timestamp, 1)
	case s.random.Uint64()&s.skip == 0:
		s.take(value, timestamp, int64(s.skip)+1)
	}
}

func (s *Sampler) familiar(value []byte, shape uint64) bool {
	if shape == 0 {
		return s.sieve.passes(value, &s.result)
	}
	const mix = 0x9e3779b97f4a7c15
	shape = (shape ^ s.sieve.id) * mix
	slot := &s.passed[shape>>32%rememberedShapes]
	if *slot != shape && s.sieve.passes(value, &s.result) {
		*slot = shape
	}
	return *slot == shape
}

func (s *Sampler) take(value []byte, timestamp, weight int64) {
	b := s.batch
	if len(b.text)+len(value) > maxCopied || len(b.copies) == maxCopies {
		s.examine(arrived(value, timestamp, s.now), weight)
		return
	}
	b.copies = append(b.copies, copied{s.line, len(b.text), len(b.text) + len(value), weight, timestamp})
	b.text = append(b.text, value...)
}

func (s *Sampler) examine(record Record, weight int64) {
	l, pending := &s.batch.lines[s.line], &s.collector.pending
	if pending.Load() >= maxPending {
		l.skipped += weight
		return
	}
	if l.overflow == nil {
		l.overflow = &overflow{charge: &charge{pending: pending}}
		// The batches of a connection that breaks are never reset.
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
