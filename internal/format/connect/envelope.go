package connect

import (
	"slices"

	"contractgateway/internal/format/jsonscan"
)

// members says where the values of an envelope's keys are.
type members struct {
	whole                                Span
	schema, payload                      Span
	before, after, op, source, processed Span
	// known is set if the value of schema is in the cache.
	known *knownSchema
	// keys counts the object's keys, and foreign those that neither Connect nor Debezium writes.
	keys, foreign int
}

// split checks a record's syntax, and finds its keys. If inPayload is true, it finds the keys of its payload too.
func (r *Reader) split(record []byte, inPayload bool) (outer, inner members) {
	// Eight-byte loads must not read the bytes after the record, which another goroutine may be writing.
	r.b, r.at, r.err = slices.Clip(record), 0, nil
	if inPayload {
		r.findMembers(&outer, &inner, 0)
	} else {
		r.findMembers(&outer, nil, 0)
	}
	r.peek()
	if r.at < len(record) {
		r.fail(r.at, jsonscan.TrailingText)
	}
	return outer, inner
}

func (r *Reader) findMembers(m, payload *members, depth int) {
	if r.peek() != '{' {
		m.whole = r.skip(depth)
		return
	}
	start := r.at
	for first := true; r.member(first); first = false {
		m.keys++
		value := m.valueOf(r.key)
		switch {
		case value == nil:
			if !isEnvelopeKey(r.key) {
				m.foreign++
			}
			r.skip(depth + 1)
		case *value != Span{}:
			r.stop(&Error{DuplicateKey, "duplicate key", "the key " + string(r.key) + " appears more than once in the record's envelope"})
		case value == &m.schema && depth == 0:
			m.schema, m.known = r.skipSchema()
		case value == &m.payload && payload != nil:
			r.findMembers(payload, nil, depth+1)
			m.payload = payload.whole
		default:
			*value = r.skip(depth + 1)
		}
	}
	m.whole = Span{start, r.at}
}

// skipSchema moves past an inline schema. That is most of a record, so one that is in the cache is only compared.
func (r *Reader) skipSchema() (Span, *knownSchema) {
	r.peek()
	start := r.at
	known := r.cache.inlineAt(r.b[start:])
	if known == nil {
		return r.skip(1), nil
	}
	r.at += len(known.text)
	return Span{start, r.at}, known
}

func (m *members) valueOf(key []byte) *Span {
	switch string(key) {
	case "schema":
		return &m.schema
	case "payload":
		return &m.payload
	case "before":
		return &m.before
	case "after":
		return &m.after
	case "op":
		return &m.op
	case "source":
		return &m.source
	case "ts_ms":
		return &m.processed
	}
	return nil
}

func isEnvelopeKey(key []byte) bool {
	switch string(key) {
	case "schema", "payload", "before", "after", "op", "source", "transaction", "ts_ms", "ts_us", "ts_ns", "message":
		return true
	}
	return false
}

// isWrapper applies JsonConverter's own test: it refuses a wrapper with any further key.
func (m *members) isWrapper() bool {
	return m.keys == 2 && m.schema != Span{} && m.payload != Span{}
}

// found describes a value that is not in its envelope.
func (m *members) found(b []byte) string {
	if kindAt(b, m.whole) == '{' {
		return "another object"
	}
	return "no object"
}

// hasNewRow reports whether an operation is a create, a snapshot's read or an update.
func hasNewRow(op byte) bool { return op == 'c' || op == 'r' || op == 'u' }

// operation returns the letter of a change event's op, or else the reason why m is no change event.
func (m *members) operation(b []byte) (op byte, problem string) {
	text := m.op.In(b)
	if len(text) == len(`"c"`) && text[0] == '"' {
		op = text[1]
	}
	isNull := func(value Span) bool { return kindAt(b, value) == 0 || kindAt(b, value) == 'n' }
	switch {
	case kindAt(b, m.whole) != '{':
		return 0, "it is not an object"
	case m.op == Span{}:
		return 0, "it has no op; if a transformation such as ExtractNewRecordState unwraps the rows, use `envelope: connect` or no envelope"
	case !hasNewRow(op) && op != 'd' && op != 't' && op != 'm':
		return 0, "its op is none of c, r, u, d, t and m"
	case hasNewRow(op) && kindAt(b, m.after) != '{':
		return 0, "its op needs a new row, but after is not an object"
	case !hasNewRow(op) && !isNull(m.after):
		return 0, "its op has no new row, but after is not null"
	case !isNull(m.before) && kindAt(b, m.before) != '{':
		return 0, "before is neither an object nor null"
	}
	return op, ""
}

// Recognize returns the envelope of a JSON record that has no contract to name it. It reads only the first key of
// most other records.
func (r *Reader) Recognize(record []byte) Envelope {
	i := jsonscan.Space(record, 0)
	key := jsonscan.Space(record, min(i+1, len(record)))
	if jsonscan.At(record, i) != '{' || jsonscan.At(record, key) != '"' {
		return ""
	}
	end, _, fault := jsonscan.String(slices.Clip(record), key)
	if fault != jsonscan.OK || !isEnvelopeKey(record[key+1:end-1]) {
		return ""
	}
	event, inner := r.split(record, true)
	if r.err != nil {
		return ""
	}
	var envelope Envelope
	if event.isWrapper() {
		known, err := r.inlineSchema(&event)
		if err != nil || known != nil && !isConnectType(known.inline.Type) {
			return ""
		}
		envelope, event = Wrapper, inner
	}
	if event.looksLikeChange(record) {
		return Debezium
	}
	return envelope
}

// looksLikeChange is stricter than operation, because an application's own events may have a key called op too.
func (m *members) looksLikeChange(b []byte) bool {
	_, problem := m.operation(b)
	if problem != "" {
		return false
	}
	source := scanner{b: b, at: m.source.Start}
	return m.foreign == 0 && m.before != Span{} && m.after != Span{} || kindAt(b, m.source) == '{' && source.find("connector")
}
