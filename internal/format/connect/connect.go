// Package connect reads the envelopes that Kafka Connect and Debezium put around a row. It gives the row as canonical
// JSON, in which Connect's decimals, dates and timestamps are written as they are for Avro and Protobuf.
package connect

import (
	"fmt"

	"contractgateway/internal/format"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/schema"
)

// Envelope is a kind of envelope, or empty for none. Its values are those of a contract's `envelope`.
type Envelope string

const (
	// Debezium is a change event, with or without the wrapper.
	Debezium Envelope = "debezium"
	// Wrapper is the object {"schema": …, "payload": …} that Connect's JsonConverter writes.
	Wrapper Envelope = "connect"
)

// Change is a record that has been taken apart. Its slices are valid until the Reader's next use, and while the record is.
type Change struct {
	// Row is the new row as canonical JSON. It is nil for a delete, a truncate and a message.
	Row []byte
	// Deletes says that the change is a delete.
	Deletes bool
	// Unavailable names the columns of Row whose values Debezium does not know, as with an unchanged TOAST value in
	// PostgreSQL. Each of them holds the string Placeholder in Row, whatever its type is.
	Unavailable []string
	// Schema gives the types of Row's columns, as RowSchema does. It is nil if the record has no schema that does.
	// Consecutive records with the same schema have the same pointer.
	Schema *schema.Schema
	// NamesTypes says that a schema names the logical types of the columns. Otherwise what is Expected decides.
	NamesTypes bool

	// Before and After say where the old and the new row are written in a JSON record.
	Before, After Span
	// Inline is the wrapper's schema for the rows. Wrapped says that the record has an inline schema, even if that
	// schema does not describe the rows.
	Inline  *Schema
	Wrapped bool
	// JSON is the text that Before and After point into: the record itself, or the canonical JSON of a binary one.
	JSON []byte

	source, processed Span
}

// Span is the bytes from Start up to End. The zero Span stands for a value that is absent.
type Span struct{ Start, End int }

// In returns the span's bytes.
func (s Span) In(b []byte) []byte { return b[s.Start:s.End:s.End] }

// Error is a record that cannot be taken apart. It holds none of the record's values.
type Error struct {
	Kind ErrorKind
	// Found describes what the record is or has, and Message is a whole sentence about the record.
	Found, Message string
}

func (e *Error) Error() string { return e.Message }

// ErrorKind says why a record cannot be taken apart.
type ErrorKind uint8

// The kinds of error.
const (
	// Malformed is a record that is not JSON, or that does not fit its writer schema.
	Malformed ErrorKind = iota
	TooDeep
	// TooLarge is a row that grows beyond the limit of canonical JSON when its decimals are written out.
	TooLarge
	DuplicateKey
	// NoEnvelope is a record that can be read, but is not in the envelope.
	NoEnvelope
)

// Reader takes records apart. It allocates nothing for a JSON or Avro record whose schema it has seen. The zero
// Reader is ready to use, by one goroutine.
type Reader struct {
	scanner
	cache  cache
	change Change
	// rendered holds a binary record's JSON, and row holds a row in which a value has been converted.
	rendered, row []byte
	// copied is the offset in the record up to which row has been written.
	copied int
	// guesses says that what is Expected decides how the values of the row at hand are read.
	guesses bool
}

// maxRetained is the most bytes of a buffer that a Reader keeps once a much smaller record follows.
const maxRetained = 64 << 10

// Read takes a JSON record apart. want may be nil. Every error is an *Error.
func (r *Reader) Read(record []byte, envelope Envelope, want *Expected) (*Change, error) {
	r.release(len(record))
	outer, inner := r.split(record, envelope == Debezium)
	switch {
	case r.err != nil:
		return nil, r.err
	case !outer.isWrapper() && envelope == Wrapper:
		return nil, &Error{NoEnvelope, outer.found(record), "the record is not in Connect's wrapper, an object with only the keys schema and payload; " +
			"set schemas.enable=true for the converter, or remove `envelope` from the contract"}
	case !outer.isWrapper():
		return r.changeEvent(&outer, nil, want)
	}
	known, err := r.inlineSchema(&outer)
	if err != nil {
		return nil, err
	}
	if envelope == Debezium {
		return r.changeEvent(&inner, known, want)
	}
	change := r.wholePayload(outer.payload, known, want, false)
	if r.err != nil {
		return nil, r.err
	}
	return change, nil
}

// ReadWritten takes apart an Avro or Protobuf change event. framed says that it came with Confluent's framing, which
// the caller has removed. want may be nil. Every error is an *Error.
func (r *Reader) ReadWritten(writer *schema.Schema, payload []byte, framed bool, want *Expected) (*Change, error) {
	if writer.Format == schema.JSON {
		return r.Read(payload, Debezium, want)
	}
	event := r.render(writer, payload, framed)
	if r.err != nil {
		return nil, r.err
	}
	return r.changeEvent(&event, r.cache.ofWriter(writer), want)
}

// render is split for a binary record.
func (r *Reader) render(writer *schema.Schema, payload []byte, framed bool) members {
	r.release(len(payload))
	var err error
	r.rendered, err = format.AppendJSON(r.rendered[:0], writer, payload, framed)
	if err != nil {
		r.err = &Error{Malformed, "malformed bytes", "the record does not fit its schema: " + err.Error()}
		return members{}
	}
	keys, _ := r.split(r.rendered, false)
	return keys
}

// ReadWrittenKey is ReadKey for a key that has a writer schema. Every error is an *Error.
func (r *Reader) ReadWrittenKey(writer *schema.Schema, payload []byte, framed bool, want *Expected) ([]byte, error) {
	if writer.Format == schema.JSON {
		return r.ReadKey(payload, want), nil
	}
	key := r.render(writer, payload, framed)
	if r.err != nil {
		return nil, r.err
	}
	known := r.cache.ofWriter(writer)
	return r.wholePayload(key.whole, known, want, !known.rowIn(Wrapper).namesTypes).Row, nil
}

// ReadKey returns the canonical JSON of the columns in a record's key, which may be in the wrapper too. It returns
// the key as it is if that cannot be read.
func (r *Reader) ReadKey(key []byte, want *Expected) []byte {
	r.release(len(key))
	outer, _ := r.split(key, false)
	if r.err != nil {
		return key
	}
	if !outer.isWrapper() {
		return r.wholePayload(outer.whole, nil, want, true).Row
	}
	known, err := r.inlineSchema(&outer)
	if err != nil {
		return key
	}
	return r.wholePayload(outer.payload, known, want, known == nil).Row
}

// Detach drops the Reader's references to the last record, so that an idle Reader does not keep it in memory. Of the last
// Change, only Row, Unavailable and the schemas remain valid.
func (r *Reader) Detach() {
	if r.change.Row != nil {
		r.row = append(r.row[:0], r.change.Row...)
		r.change.Row = r.row
	}
	r.b, r.key, r.change.JSON = nil, nil, nil
}

func (r *Reader) release(size int) {
	largest := max(cap(r.rendered), cap(r.row), cap(r.unescaped))
	if largest > maxRetained && size < largest/8 {
		r.rendered, r.row, r.unescaped = nil, nil, nil
	}
}

// inlineSchema returns nil for a wrapper whose schema is null.
func (r *Reader) inlineSchema(wrapper *members) (*knownSchema, error) {
	text := wrapper.schema.In(r.b)
	if wrapper.known == nil && text[0] != 'n' {
		wrapper.known = r.cache.addInline(text)
		if wrapper.known == nil {
			return nil, &Error{NoEnvelope, "another schema", "the value of schema in the record's wrapper is not a Kafka Connect schema"}
		}
	}
	return wrapper.known, nil
}

// wholePayload reads a payload that is the row itself.
func (r *Reader) wholePayload(payload Span, known *knownSchema, want *Expected, guesses bool) *Change {
	r.change = Change{After: payload, JSON: r.b, Unavailable: r.change.Unavailable[:0]}
	var columns *column
	if known != nil {
		row := known.rowIn(Wrapper)
		r.change.Wrapped, r.change.Inline, r.change.Schema, columns = known.inline != nil, row.inline, row.schema, row.columns
	}
	r.change.NamesTypes, r.guesses = known != nil && !guesses, guesses
	r.change.Row = r.convertRow(payload, columns, want, false)
	return &r.change
}

func (r *Reader) changeEvent(event *members, known *knownSchema, want *Expected) (*Change, error) {
	op, problem := event.operation(r.b)
	if problem != "" {
		return nil, &Error{NoEnvelope, event.found(r.b), "the record is not a Debezium change event: " + problem}
	}
	c := &r.change
	*c = Change{Deletes: op == 'd', JSON: r.b, Unavailable: c.Unavailable[:0], source: event.source, processed: event.processed}
	if kindAt(r.b, event.before) == '{' {
		c.Before = event.before
	}
	var columns *column
	if known != nil {
		row := known.rowIn(Debezium)
		c.Wrapped, c.Inline, c.Schema, columns = known.inline != nil, row.inline, row.schema, row.columns
		c.NamesTypes = row.namesTypes
	}
	r.guesses = !c.NamesTypes
	if hasNewRow(op) {
		// An update of the primary key becomes a delete and a create, so a create can lack values too.
		c.After, c.Row = event.after, r.convertRow(event.after, columns, want, op != 'r')
	}
	if r.err != nil {
		return nil, r.err
	}
	return c, nil
}

// UnixMilli returns when the change was made in the database, or else when Debezium processed it.
func (c *Change) UnixMilli() (int64, bool) {
	at := c.processed
	s := scanner{b: c.JSON, at: c.source.Start}
	if kindAt(c.JSON, c.source) == '{' && s.find("ts_ms") {
		at = s.skip(0)
	}
	text := at.In(c.JSON)
	if jsonscan.IsNumber(text) {
		return jsonscan.ParseDecimal(text).Int64()
	}
	return 0, false
}

func malformedJSON(at int, cause string) *Error {
	return &Error{Malformed, "malformed JSON", fmt.Sprintf("the record is not JSON at byte %d: %s", at, cause)}
}
