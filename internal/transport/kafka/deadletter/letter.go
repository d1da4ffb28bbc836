// Package deadletter keeps bad records, whole, in their topic's dead-letter
// topic. A letter counts as written only once every in-sync replica has it.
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

// MarkerTopic says which dead letters have been replayed.
const MarkerTopic = "_gateway.replays"

// Origin is the batch that letters come from.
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

// letter copies a record, so that it may outlive the request that brought it.
// Its own timestamp is the time of writing, which is what retention counts from.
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

// id is the same for each of an idempotent producer's attempts at a record, and otherwise random.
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
