// Package deadletter writes bad records, complete, to their dead-letter topics, and creates and
// configures those topics. A dead letter counts as written only once every in-sync replica has it.
package deadletter

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
)

// MarkerTopic holds the replay markers, which record the dead letters that a replay has published or skipped.
const MarkerTopic = "_gateway.replays"

// Origin describes the batch that a delivery's bad records come from.
type Origin struct {
	Rules     *gate.Rules
	Partition int32
	// Batch is nil for records that came over HTTP.
	Batch   batch.Batch
	Outcome dlq.Outcome
	// Position, if set, is called for each bad record that has a key, in the
	// batch's order. It returns nil if the record's position is not known.
	Position func(*batch.Record) *dlq.Position
}

// letter builds a bad record's dead letter. It copies the record, because the request's memory is
// reused. The dead letter's Kafka timestamp is the time of writing, so that retention counts from then.
func (o *Origin) letter(rec *batch.Record, verdict *gate.Verdict) *kgo.Record {
	original := gate.Message{
		Topic: o.Rules.Topic, Partition: o.Partition, Timestamp: time.UnixMilli(rec.Timestamp),
		Key: bytes.Clone(rec.Key), Value: bytes.Clone(rec.Value), Headers: make([]gate.Header, len(rec.Headers)),
	}
	for i, h := range rec.Headers {
		original.Headers[i] = gate.Header{Key: string(h.Key), Value: bytes.Clone(h.Value)}
	}
	l := dlq.New(o.id(rec), original, verdict, o.Outcome)
	if rec.Key != nil && o.Position != nil {
		l.Position = o.Position(rec)
	}
	return client.Record(l.Message())
}

// id returns a record's dead-letter ID. Every retry by an idempotent producer gets the same ID. Other IDs are random.
func (o *Origin) id(rec *batch.Record) (id dlq.ID) {
	if b := o.Batch; b != nil && b.ProducerID() >= 0 {
		digest := sha256.New()
		sequence := uint32(b.BaseSequence()+rec.Index) << 1 >> 1
		_, _ = fmt.Fprintf(digest, "%s %d %d %d %d ", o.Rules.Topic, o.Partition, b.ProducerID(), b.Epoch(), sequence)
		digest.Write(rec.Content())
		copy(id[:], digest.Sum(nil))
	} else {
		_, _ = rand.Read(id[:]) // It never fails.
	}
	return id
}
