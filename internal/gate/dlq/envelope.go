package dlq

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"contractgateway/internal/gate"
	"contractgateway/validate"
)

// These headers make up a dead letter's envelope. They follow the record's own headers.
const (
	// HeaderEvent is the first header of the envelope. It is written if the record has a declared event type.
	HeaderEvent = "gateway.event"
	// HeaderPosition is written if the record has a key and a known position.
	HeaderPosition   = "gateway.position"
	HeaderOwner      = "gateway.owner"
	HeaderTopic      = "gateway.topic"
	HeaderPartition  = "gateway.partition"
	HeaderTimestamp  = "gateway.timestamp"
	HeaderVersion    = "gateway.version"
	HeaderProducer   = "gateway.producer"
	HeaderCode       = "gateway.code"
	HeaderViolations = "gateway.violations"
	HeaderOutcome    = "gateway.outcome"
	HeaderID         = "gateway.id"
)

// timestampLayout is RFC 3339 with milliseconds, which is the precision of Kafka's timestamps.
const timestampLayout = "2006-01-02T15:04:05.000Z07:00"

// envelopeHeader is a header that every dead letter has.
type envelopeHeader struct {
	name  string
	write func(*Letter) string
	// read reports false for a value that no gateway could have written.
	read func(l *Letter, value string) bool
}

func textHeader[T ~string](name string, field func(*Letter) *T) envelopeHeader {
	return envelopeHeader{name, func(l *Letter) string { return string(*field(l)) }, func(l *Letter, value string) bool {
		*field(l) = T(value)
		return true
	}}
}

// envelope lists the envelope's headers in the order in which they are written.
var envelope = [...]envelopeHeader{
	textHeader(HeaderOwner, func(l *Letter) *string { return &l.Owner }),
	textHeader(HeaderTopic, func(l *Letter) *string { return &l.Original.Topic }),
	{HeaderPartition, func(l *Letter) string { return strconv.Itoa(int(l.Original.Partition)) }, func(l *Letter, value string) bool {
		partition, err := strconv.ParseUint(value, 10, 31)
		l.Original.Partition = int32(partition)
		return err == nil
	}},
	{HeaderTimestamp, func(l *Letter) string { return formatTimestamp(l.Original.Timestamp) }, func(l *Letter, value string) bool {
		// A producer's timestamp may lie beyond the years that RFC 3339 can write.
		l.Original.Timestamp = cmp.Or(parseTimestamp(value), l.Written)
		return true
	}},
	textHeader(HeaderVersion, func(l *Letter) *string { return &l.Version }),
	textHeader(HeaderProducer, func(l *Letter) *string { return &l.Producer }),
	textHeader(HeaderCode, func(l *Letter) *validate.Code { return &l.Code }),
	textHeader(HeaderViolations, func(l *Letter) *string { return &l.violations }),
	textHeader(HeaderOutcome, func(l *Letter) *Outcome { return &l.Outcome }),
	{HeaderID, func(l *Letter) string { return l.ID.String() }, func(l *Letter, value string) (ok bool) {
		l.ID, ok = ParseID(value)
		return ok
	}},
}

// Message returns what a transport stores for the dead letter: the original key
// and value, the original headers, and then the envelope.
func (l *Letter) Message() *gate.Message {
	headers := append(make([]gate.Header, 0, len(l.Original.Headers)+len(envelope)+2), l.Original.Headers...)
	// If the record's own last header has the name of an optional one, add an empty one so that Parse does not misread it.
	if l.Event != "" || endsWith(headers, HeaderEvent) {
		headers = append(headers, gate.Header{Key: HeaderEvent, Value: []byte(l.Event)})
	}
	if l.Position != nil || endsWith(headers, HeaderPosition) {
		headers = append(headers, gate.Header{Key: HeaderPosition, Value: l.Position.header()})
	}
	for _, h := range envelope {
		headers = append(headers, gate.Header{Key: h.name, Value: []byte(h.write(l))})
	}
	return &gate.Message{Key: l.Original.Key, Value: l.Original.Value, Headers: headers}
}

// Parse reads a stored message as a dead letter, which shares the message's memory. It
// reports false if no gateway wrote the message. It looks for the envelope only among the
// last headers, because the original record may have headers with the same names.
func Parse(stored *gate.Message) (*Letter, bool) {
	own := len(stored.Headers) - len(envelope)
	if own < 0 {
		return nil, false
	}
	l := &Letter{
		Original: gate.Message{Key: stored.Key, Value: stored.Value},
		Place:    Place{stored.Topic, stored.Partition, stored.Offset}, Written: stored.Timestamp,
	}
	for _, wanted := range envelope {
		at := slices.IndexFunc(stored.Headers[own:], func(h gate.Header) bool { return h.Key == wanted.name })
		if at < 0 || !wanted.read(l, string(stored.Headers[own+at].Value)) {
			return nil, false
		}
	}
	if endsWith(stored.Headers[:own], HeaderPosition) {
		own--
		l.Position = parsePosition(stored.Headers[own].Value)
	}
	if endsWith(stored.Headers[:own], HeaderEvent) {
		own--
		l.Event = string(stored.Headers[own].Value)
	}
	l.Original.Headers = stored.Headers[:own:own]
	return l, l.Outcome == Diverted || l.Outcome == Rejected
}

func endsWith(headers []gate.Header, name string) bool {
	return len(headers) > 0 && headers[len(headers)-1].Key == name
}

func formatTimestamp(at time.Time) string { return at.UTC().Format(timestampLayout) }

// parseTimestamp returns the zero time if the header cannot be parsed, or says that the record had no timestamp.
func parseTimestamp(header string) time.Time {
	at, err := time.Parse(timestampLayout, header)
	if err != nil || at.UnixMilli() < 0 {
		return time.Time{}
	}
	return at
}

// OriginalTimestamp returns the timestamp that a replayed record had when it was first sent.
func OriginalTimestamp(replayed *gate.Message) time.Time {
	for _, h := range slices.Backward(replayed.Headers) {
		if at := parseTimestamp(string(h.Value)); h.Key == HeaderTimestamp && !at.IsZero() {
			return at
		}
	}
	return replayed.Timestamp
}
