package deadletter

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/validate"
)

// MarkerTopic says which letters have been replayed.
const MarkerTopic = "_gateway.replays"

// added is the headers that make a record a letter, in their order.
var added = [...]string{
	HeaderOwner, HeaderTopic, HeaderPartition, HeaderTimestamp, HeaderVersion,
	HeaderProducer, HeaderCode, HeaderViolations, HeaderOutcome, HeaderID,
}

// ID is a letter's gateway.id.
type ID [16]byte

// ParseID reads 32 hexadecimal digits.
func ParseID(text string) (id ID, ok bool) {
	if len(text) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(text))
	return id, err == nil
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Letter is a dead letter as it was read back. It shares its record's memory.
type Letter struct {
	ID                       ID
	Owner, Version, Producer string
	Code                     validate.Code
	Outcome                  Outcome
	// Original is the record as it was sent, with the topic and partition that it was going to.
	Original kgo.Record
	// Position is nil unless the record has a key, and its place in that partition was recorded.
	Position *Position
	// Written, Topic, Partition and Offset are the letter's own.
	Written   time.Time
	Topic     string
	Partition int32
	Offset    int64

	violations []byte
}

// Parse reports false for a record that no gateway wrote. It goes by position,
// since the original may have headers of the same names.
func Parse(r *kgo.Record) (*Letter, bool) {
	own := len(r.Headers) - len(added)
	if own < 0 || !slices.EqualFunc(r.Headers[own:], added[:], func(h kgo.RecordHeader, key string) bool { return h.Key == key }) {
		return nil, false
	}
	header := func(key string) []byte { return r.Headers[own+slices.Index(added[:], key)].Value }
	text := func(key string) string { return string(header(key)) }
	id, ok := ParseID(text(HeaderID))
	partition, partitionErr := strconv.ParseUint(text(HeaderPartition), 10, 31)
	outcome := Outcome(text(HeaderOutcome))
	if !ok || partitionErr != nil || outcome != Diverted && outcome != Rejected {
		return nil, false
	}
	// A producer's timestamp may lie beyond the years that RFC 3339 can write.
	sent, ok := ParseTimestamp(header(HeaderTimestamp))
	if !ok {
		sent = r.Timestamp
	}
	letter := &Letter{
		ID: id, Owner: text(HeaderOwner), Version: text(HeaderVersion), Producer: text(HeaderProducer),
		Code: validate.Code(text(HeaderCode)), Outcome: outcome, violations: header(HeaderViolations),
		Original: kgo.Record{
			Topic: text(HeaderTopic), Partition: int32(partition), Timestamp: sent,
			Key: r.Key, Value: r.Value, Headers: r.Headers[:own:own],
		},
		Written: r.Timestamp, Topic: r.Topic, Partition: r.Partition, Offset: r.Offset,
	}
	if endsWithPosition(letter.Original.Headers) {
		last := own - 1
		letter.Position, letter.Original.Headers = parsePosition(r.Headers[last].Value), r.Headers[:last:last]
	}
	return letter, true
}

// ParseTimestamp reads a gateway.timestamp. It reports false if the record had none.
func ParseTimestamp(header []byte) (time.Time, bool) {
	at, err := time.Parse(timestampLayout, string(header))
	return at, err == nil && at.UnixMilli() >= 0
}

// FormatTimestamp writes a gateway.timestamp.
func FormatTimestamp(at time.Time) string { return at.UTC().Format(timestampLayout) }

// Violations returns what was wrong with the record when it arrived.
func (l *Letter) Violations() []validate.Violation {
	var violations []validate.Violation
	if json.Unmarshal(l.violations, &violations) != nil || len(violations) == 0 {
		return []validate.Violation{{Code: l.Code, Message: "the letter's " + HeaderViolations + " header cannot be read"}}
	}
	for i := range violations {
		hideKey(&violations[i])
	}
	return violations
}

// hideKey takes a key that may be a value out of a violation. Release 1 wrote every undeclared key into its letters.
func hideKey(v *validate.Violation) {
	parent, key, isKey := fieldpath.CutKey(v.Field)
	// A repeated key may be a declared one, such as `Unit Price`.
	doubtful := v.Code == validate.CodeUnknownField && !fieldpath.IsName(key) || v.Code == validate.CodeDuplicateKey && fieldpath.IsData(key)
	if isKey && doubtful {
		hidden := fieldpath.Values(parent)
		v.Field, v.Message = hidden, strings.ReplaceAll(v.Message, v.Field, hidden)
	}
}

// Filter chooses among one topic's letters. A zero field, other than Topic, chooses all.
type Filter struct {
	Topic    string
	Code     validate.Code
	Producer string
	// Key is that of the original record.
	Key string
	// Since and Until bound when a letter was written. Until is not included.
	Since, Until time.Time
}

// Matches holds Code against each violation, not only the first.
func (f Filter) Matches(l *Letter) bool {
	return l.Original.Topic == f.Topic && (f.Producer == "" || l.Producer == f.Producer) && (f.Key == "" || string(l.Original.Key) == f.Key) &&
		!l.Written.Before(f.Since) && (f.Until.IsZero() || l.Written.Before(f.Until)) &&
		(f.Code == "" || f.Code == l.Code || slices.ContainsFunc(l.Violations(), func(v validate.Violation) bool { return v.Code == f.Code }))
}

// Clone returns a letter that shares no memory with the batch that it was read from.
func (l *Letter) Clone() *Letter {
	c := *l
	c.violations, c.Original.Key, c.Original.Value = bytes.Clone(l.violations), bytes.Clone(l.Original.Key), bytes.Clone(l.Original.Value)
	c.Original.Headers = make([]kgo.RecordHeader, len(l.Original.Headers))
	for i, h := range l.Original.Headers {
		c.Original.Headers[i] = kgo.RecordHeader{Key: strings.Clone(h.Key), Value: bytes.Clone(h.Value)}
	}
	return &c
}
