package profile

import (
	"slices"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

// Record is one record to be profiled. It is never a tombstone.
type Record struct {
	Value   []byte
	Headers []validate.Header
	// Writer is the record's writer schema, or nil. With one, Value is the payload after any framing, and Framed says
	// that the record had Confluent's framing.
	Writer *schema.Schema
	Framed bool
	// Timestamp is the record's Kafka timestamp. Both times are zero for a record from a file.
	Arrival, Timestamp time.Time
	// Unversioned is true if the record had no contract-version header.
	Unversioned bool
}

// sample is a record that is examined. Its value is JSON, or else unreadable.
type sample struct {
	value              []byte
	arrival, timestamp time.Time
	// weight is the number of records that the sample stands for.
	weight int64
	// columns is nil unless value is a row whose types a schema gives.
	columns *contract.Field
	// search says that the record is counted in the profile's splits. A Sampler has sorted records by their headers
	// and schemas already, so it leaves out the rest.
	search     bool
	headers    []validate.Header
	writer     *schema.Schema
	schemaName string
}

var examiners = sync.Pool{New: func() any { return new(examiner) }}

// Add examines a record in full, and adds it to the profile. It takes the row out of an envelope that it recognises,
// and looks for event types. It keeps no reference to the record.
func (p *Profile) Add(record Record) {
	e := examiners.Get().(*examiner)
	defer examiners.Put(e)
	// A split that this record separates copies p, so the record is counted only after it has been examined.
	if !record.Arrival.IsZero() {
		defer p.Arrivals.add(record.Arrival, maxArrivals)
	}
	r := ensure(&e.rows).read(record.Writer, record.Value, record.Framed)
	s := sample{
		value: record.Value, arrival: record.Arrival, timestamp: record.Timestamp, weight: 1, columns: r.columns,
		search: r.envelope != contract.EnvelopeDebezium || p.declared() != contract.EventType{}, headers: record.Headers, writer: record.Writer,
	}
	switch {
	case r.envelope != "" && r.value == nil:
		return
	case r.envelope != "":
		s.value = r.value
	case record.Writer != nil:
		s.value, s.schemaName = render(nil, record.Writer, record.Value, record.Framed), schemaName(record.Writer, record.Value)
	}
	var add func(*Profile)
	add = func(p *Profile) {
		if !p.isEmpty() && p.Envelope != r.envelope {
			p.setAside(add)
			return
		}
		p.Envelope, p.Wrapped = r.envelope, p.Wrapped || r.wrapped
		e.examine(p, &s)
		p.Records++
		if record.Unversioned {
			p.Unversioned++
		}
		if record.Writer != nil {
			p.countWriter(record.Writer, 1, record.Arrival)
		}
	}
	add(p)
}

// anyJSON accepts every record that at least one possible contract would accept.
var anyJSON = func() *validate.Validator {
	v, err := validate.Compile(&contract.Contract{Root: &contract.Field{Types: contract.TypeAny, Nullable: true}}, validate.Options{})
	if err != nil {
		panic(err)
	}
	return v
}()

// typedPart is the profile of a record's type under one discriminator.
type typedPart struct {
	*Profile
	by contract.EventType
}

// examine adds a record's values to p, and to the profiles of its types. The caller counts the record in p.
func (e *examiner) examine(p *Profile, r *sample) {
	r.value = slices.Clip(r.value)
	if !anyJSON.Validate(r.value, &e.result) {
		p.countExamined(r)
		p.Unreadable += r.weight
		return
	}
	gained := r.search && e.search(p, r)
	p.countExamined(r)
	e.describe(p, r)
	for _, part := range e.parts {
		part.Records += r.weight
		if !r.arrival.IsZero() {
			part.Arrivals.add(r.arrival, maxArrivals)
		}
		// A Sampler does not say which schema wrote a record with some field's value, so only the whole profile knows.
		if r.writer != nil && part.by.Field == "" {
			part.countWriter(r.writer, r.weight, r.arrival)
		}
		part.countExamined(r)
		e.describe(part.Profile, r)
	}
	const often, seldom = 16, 256
	if len(p.Splits) > 0 && (gained || p.Examined%seldom == 0 || p.Examined < seldom && p.Examined%often == 0) {
		p.review()
	}
	clear(e.parts)
	e.parts = e.parts[:0]
}

func (p *Profile) countExamined(r *sample) {
	p.Examined++
	if !r.arrival.IsZero() && !r.timestamp.IsZero() {
		p.Lag.add(r.arrival.Sub(r.timestamp), r.weight)
	}
}
