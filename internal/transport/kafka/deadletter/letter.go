// Package deadletter keeps bad records, whole, in their topic's dead-letter
// topic. A letter counts as written only once every in-sync replica has it.
package deadletter

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate"
	"contractgateway/internal/transport/kafka/batch"
)

// The headers that a dead letter adds after its record's own.
const (
	// HeaderPosition comes first, and only if the record has a key and its position is known.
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

// Outcome is what the producer of a dead letter was told.
type Outcome string

const (
	// Diverted records were acknowledged.
	Diverted Outcome = "diverted"
	// Rejected records failed, with the rest of their batch.
	Rejected Outcome = "rejected"
)

// timestampLayout is RFC 3339 at Kafka's precision.
const timestampLayout = "2006-01-02T15:04:05.000Z07:00"

// Origin is the batch that letters come from.
type Origin struct {
	Rules     *gate.Rules
	Partition int32
	// Batch is nil for records that came over HTTP.
	Batch   batch.Batch
	Outcome Outcome
	// Position, if set, is called for each bad record that has a key, in the
	// batch's order. It returns nil if the record's position is not known.
	Position func(*batch.Record) *Position
}

// letter copies a record, so that it may outlive the request that brought it.
// Its own timestamp is the time of writing, which is what retention counts from.
func (o *Origin) letter(rec *batch.Record, verdict *gate.Verdict) (*kgo.Record, error) {
	violations, err := json.Marshal(verdict.Violations)
	if err != nil {
		return nil, err
	}
	headers := make([]kgo.RecordHeader, 0, len(rec.Headers)+len(added)+1)
	for _, h := range rec.Headers {
		headers = append(headers, kgo.RecordHeader{Key: string(h.Key), Value: bytes.Clone(h.Value)})
	}
	var position *Position
	if rec.Key != nil && o.Position != nil {
		position = o.Position(rec)
	}
	// An empty header keeps the record's own from being taken for the gateway's.
	if position != nil || endsWithPosition(headers) {
		headers = append(headers, kgo.RecordHeader{Key: HeaderPosition, Value: position.header()})
	}
	text := func(key, value string) kgo.RecordHeader { return kgo.RecordHeader{Key: key, Value: []byte(value)} }
	headers = append(headers,
		text(HeaderOwner, verdict.Owner),
		text(HeaderTopic, o.Rules.Topic),
		text(HeaderPartition, strconv.Itoa(int(o.Partition))),
		text(HeaderTimestamp, FormatTimestamp(time.UnixMilli(rec.Timestamp))),
		text(HeaderVersion, verdict.Version),
		text(HeaderProducer, verdict.Producer),
		text(HeaderCode, string(verdict.Violations[0].Code)),
		kgo.RecordHeader{Key: HeaderViolations, Value: violations},
		text(HeaderOutcome, string(o.Outcome)),
		text(HeaderID, o.id(rec)),
	)
	policy := cmp.Or(verdict.Policy, &o.Rules.Policy)
	return &kgo.Record{Topic: policy.DeadLetterTopic, Key: bytes.Clone(rec.Key), Value: bytes.Clone(rec.Value), Headers: headers}, nil
}

// id is the same for each of an idempotent producer's attempts at a record, and otherwise random.
func (o *Origin) id(rec *batch.Record) string {
	var id [16]byte
	if b := o.Batch; b != nil && b.ProducerID() >= 0 {
		digest := sha256.New()
		sequence := uint32(b.BaseSequence()+rec.Index) << 1 >> 1
		_, _ = fmt.Fprintf(digest, "%s %d %d %d %d ", o.Rules.Topic, o.Partition, b.ProducerID(), b.Epoch(), sequence)
		digest.Write(rec.Content())
		copy(id[:], digest.Sum(nil))
	} else {
		_, _ = rand.Read(id[:]) // It never fails.
	}
	return hex.EncodeToString(id[:])
}
