package profile

import (
	"math/rand/v2"
	"runtime"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

const rememberedShapes = 512

// Sampler picks the records to examine: every record that holds something new for its event type, and a random sample
// of the rest. A record that is not picked costs no lock and no allocation. A Sampler is for one goroutine. Call Begin
// first, and then for each record Select and one of the methods that add it.
type Sampler struct {
	collector *Collector
	batch     *Batch
	keyIndex  int
	now       time.Time
	// unversioned is 1 if the current records have no contract-version header, and 0 otherwise.
	unversioned int64

	// contract is nil for records without one. sorted is what it says about their types and their envelope.
	contract *contract.Contract
	sorted   sorting
	// field is the discriminator that was found in the key's earlier records, or nil.
	field *Split
	// untyped is the place in Batch.events of the records without a type, and selected that of the next record.
	untyped, selected int
	// declared holds the place of each of the contract's event types, plus one, or zero if it has not occurred.
	declared []int32
	// places caches places by a hash of their names.
	places *[rememberedEvents]uint16

	// rows is nil until it is needed. enveloped says that the last record without a contract had an envelope.
	rows      *rowReader
	enveloped bool

	random rand.PCG
	// knownShapes caches the record shapes that a filter has accepted, each hashed with that filter's id.
	knownShapes *[rememberedShapes]uint64
	result      validate.Result
	// rendered is memory for canonical JSON.
	rendered []byte
}

// Source is what a sequence of records has in common.
type Source struct {
	Key
	// Contract is nil if the records have none.
	Contract *contract.Contract
	// Unversioned says that the records have no contract-version header.
	Unversioned bool
}

// Begin starts a sequence of records that have the same source.
func (s *Sampler) Begin(c *Collector, b *Batch, source Source, now time.Time) {
	if s.knownShapes == nil {
		s.knownShapes, s.places = new([rememberedShapes]uint64), new([rememberedEvents]uint16)
		s.random.Seed(rand.Uint64(), rand.Uint64())
	}
	s.collector, s.batch, s.keyIndex, s.now, s.unversioned, s.enveloped = c, b, b.indexOf(c, source.Key), now, 0, false
	if source.Unversioned {
		s.unversioned = 1
	}
	if source.Contract != nil {
		b.keys[s.keyIndex].shareName = source.Contract.Topic
	}
	s.beginSorting(source.Contract)
}

// Count counts a record without reading its value.
func (s *Sampler) Count() { s.count(s.selected) }

func (s *Sampler) count(at int) {
	e := &s.batch.events[at]
	e.records++
	e.unversioned += s.unversioned
}

// Add counts a record, and may sample it. shape is the validate.Result's shape if the record met a contract, and zero
// otherwise. timestamp is the Kafka timestamp in Unix milliseconds, or negative if there is none.
func (s *Sampler) Add(value []byte, timestamp int64, shape uint64) {
	s.addJSON(nil, value, timestamp, shape)
}

func (s *Sampler) addJSON(writer *schema.Schema, value []byte, timestamp int64, shape uint64) {
	// A filter never knows a record in an envelope, so envelopes are looked for only in records that are not known.
	triedEnvelope := s.enveloped
	if triedEnvelope && s.addEnveloped(writer, value, false, timestamp) {
		return
	}
	at := s.selected
	if s.field != nil {
		at = s.placeOfJSON(value, s.sorted.envelope)
	}
	known := s.isKnown(at, value, shape)
	if !known && s.contract == nil && !triedEnvelope && s.addEnveloped(writer, value, false, timestamp) {
		return
	}
	if weight := s.weigh(at, writer, known); weight > 0 {
		s.take(at, value, nil, timestamp, weight)
	}
}

// weigh counts a record. It returns the number of records that this one stands for, or zero if it is not sampled.
func (s *Sampler) weigh(at int, writer *schema.Schema, known bool) int64 {
	s.count(at)
	if writer != nil {
		s.batch.countWriter(at, writer)
	}
	switch skip := s.batch.events[at].skip; {
	case !known:
		return 1
	case s.random.Uint64()&skip == 0:
		return int64(skip) + 1
	}
	return 0
}

// isKnown reports whether a record holds nothing new, and so need not be examined.
func (s *Sampler) isKnown(at int, value []byte, shape uint64) bool {
	e := &s.batch.events[at]
	if e.skip == 0 {
		return false
	}
	if shape == 0 {
		return e.filter.isKnown(s.withNulls(e, value), &s.result)
	}
	slot, shape := s.slotOf(e, shape)
	if *slot != shape && e.filter.isKnown(s.withNulls(e, value), &s.result) {
		*slot = shape
	}
	return *slot == shape
}

// slotOf returns a shape's slot in knownShapes, and what the slot holds if the filter of e knows the shape.
func (s *Sampler) slotOf(e *batchEvent, shape uint64) (slot *uint64, known uint64) {
	const mix = 0x9e3779b97f4a7c15
	known = (shape ^ e.filter.id) * mix
	// A shape has two slots, so that two shapes that take turns do not keep evicting each other.
	at := known >> 32 % rememberedShapes
	if s.knownShapes[at] != known && (s.knownShapes[at^1] == known || s.random.Uint64()&1 == 0) {
		at ^= 1
	}
	return &s.knownShapes[at], known
}

// withNulls returns a record with null in place of the values that its contract counts as missing.
func (s *Sampler) withNulls(e *batchEvent, value []byte) []byte {
	if s.contract == nil {
		return value
	}
	if event := s.contract.Event(e.name); event != nil {
		value = withoutNullValues(value, event.Root)
	}
	return withoutNullValues(value, s.contract.Root)
}

// AddRow is Add for the row in the envelope that the contract names. writer is the schema of the whole record, or
// nil, and wrapped says that the record came in Connect's wrapper.
func (s *Sampler) AddRow(writer *schema.Schema, value []byte, wrapped bool, timestamp int64, shape uint64) {
	s.addRow(writer, row{envelope: s.sorted.envelope, value: value, wrapped: wrapped}, timestamp, shape)
}

func (s *Sampler) addRow(writer *schema.Schema, r row, timestamp int64, shape uint64) {
	at := s.placeOfJSON(r.value, r.envelope)
	s.batch.events[at].wrapped = s.batch.events[at].wrapped || r.wrapped
	if weight := s.weigh(at, writer, !r.isNewSchema && s.isKnown(at, r.value, shape)); weight > 0 {
		s.take(at, r.value, r.columns, timestamp, weight)
	}
}

// addEnveloped adds the row of a record without a contract. It returns false if the record has no envelope.
func (s *Sampler) addEnveloped(writer *schema.Schema, payload []byte, framed bool, timestamp int64) bool {
	r := ensure(&s.rows).read(writer, payload, framed)
	if r.value != nil {
		s.addRow(writer, r, timestamp, 0)
	}
	s.enveloped = r.envelope != ""
	return s.enveloped
}

// AddWritten is Add for a record with a writer schema. payload follows any framing, and framed says that the record had
// Confluent's. A binary record is rendered only if it is sampled or its shape is new. Records whose shape is zero are
// sampled at random, after the first of each schema.
func (s *Sampler) AddWritten(writer *schema.Schema, payload []byte, framed bool, timestamp int64, shape uint64) {
	if writer.Format == schema.JSON {
		s.addJSON(writer, payload, timestamp, shape)
		return
	}
	if s.contract == nil && writer != s.batch.plainWriter {
		if s.addEnveloped(writer, payload, framed, timestamp) {
			return
		}
		s.batch.plainWriter = writer
	}
	at := s.selected
	if at == s.untyped && s.mayFindTypes() {
		at = placeOf(s, sorting{by: contract.EventType{SchemaName: true}}, schemaName(writer, payload))
	}
	known := s.isKnownWritten(&s.batch.events[at], writer, payload, framed, shape, s.batch.countWriter(at, writer))
	if weight := s.weigh(at, nil, known); weight > 0 {
		s.take(at, s.render(writer, payload, framed), nil, timestamp, weight)
	}
}

func (s *Sampler) isKnownWritten(e *batchEvent, writer *schema.Schema, payload []byte, framed bool, shape, hash uint64) bool {
	if e.skip == 0 {
		return false
	}
	slot, known := s.slotOf(e, shape^hash)
	switch {
	case *slot == known:
		return true
	case shape == 0:
		*slot = known
		return false
	case e.filter.isKnown(s.withNulls(e, s.render(writer, payload, framed)), &s.result):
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

func (s *Sampler) take(at int, value []byte, columns *contract.Field, timestamp, weight int64) {
	b, e := s.batch, &s.batch.events[at]
	value = s.withNulls(e, value)
	if len(b.text)+len(value) > maxCopiedBytes || len(b.copies) == maxCopies {
		record := arrived(value, timestamp, s.now)
		record.weight, record.columns, record.search = weight, columns, e.searches(b.keys[s.keyIndex].view.found)
		s.examine(e, &record)
		return
	}
	b.copies = append(b.copies, recordCopy{at, len(b.text), len(b.text) + len(value), weight, timestamp, columns})
	b.text = append(b.text, value...)
}

func (s *Sampler) examine(e *batchEvent, record *sample) {
	pending := &s.collector.pendingPaths
	if pending.Load() >= maxPendingPaths {
		e.skipped += record.weight
		return
	}
	if e.overflow == nil {
		e.overflow = &overflow{Profile{Envelope: e.envelope}, &charge{pending: pending}}
		// A broken connection never resets its batches, so release the charge on garbage collection too.
		runtime.AddCleanup(e.overflow, func(c *charge) { c.set(0) }, e.overflow.charge)
	}
	ensure(&s.batch.examiner).examine(&e.overflow.Profile, record)
	e.overflow.charge.set(e.overflow.paths + e.overflow.splitPaths)
}

func arrived(value []byte, timestamp int64, now time.Time) sample {
	record := sample{value: value, arrival: now}
	if timestamp >= 0 {
		record.timestamp = time.UnixMilli(timestamp)
	}
	return record
}
