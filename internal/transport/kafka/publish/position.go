package publish

import (
	"context"
	"slices"
	"time"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
)

// logEndTimeout bounds the wait for end offsets, so that a partition without a leader does not delay the request.
const logEndTimeout = time.Second

// badRecord is a record that will become a dead letter.
type badRecord struct {
	record   *batch.Record
	verdict  gate.Verdict
	position dlq.Position
}

// sendLetters starts writing the dead letters. It must be called before the good records are
// written, because a dead letter's position is relative to its partition's end offset at
// that time. rejectAll says that no record of the request will be written.
func (p *Publisher) sendLetters(ctx context.Context, rules *gate.Rules, byPartition map[int32]*partitionBatch, rejectAll bool) {
	ends := p.logEnds(ctx, rules.Topic, byPartition)
	for partition, part := range byPartition {
		if len(part.bad) == 0 {
			continue
		}
		var position dlq.Position
		origin := deadletter.Origin{Rules: rules, Partition: partition, Outcome: dlq.Rejected}
		end, listed := ends[client.TopicPartition{Topic: rules.Topic, Partition: partition}]
		if listed && end.Offset >= 0 {
			origin.Position = func(*batch.Record) *dlq.Position { return &position }
		}
		part.letters = p.letters.Begin(ctx, origin)
		for _, bad := range part.bad {
			position = dlq.Position{LogEnd: end.Offset}
			if !rejectAll {
				position.Ahead, position.SameKey = bad.position.Ahead, bad.position.SameKey
			}
			part.letters.Add(bad.record, &bad.verdict)
		}
	}
}

// logEnds returns the end offsets of the partitions that have a bad record with a key. The
// offset is -1 if the partition's leader does not respond in time.
func (p *Publisher) logEnds(ctx context.Context, topic string, byPartition map[int32]*partitionBatch) map[client.TopicPartition]client.ListedOffset {
	var partitions []client.TopicPartition
	for partition, part := range byPartition {
		if slices.ContainsFunc(part.bad, func(bad badRecord) bool { return bad.record.Key != nil }) {
			partitions = append(partitions, client.TopicPartition{Topic: topic, Partition: partition})
		}
	}
	if len(partitions) == 0 {
		return nil
	}
	kafka, err := p.clients.Borrow()
	if err != nil {
		return nil
	}
	defer p.clients.Return(kafka, false)
	ctx, cancel := context.WithTimeout(ctx, logEndTimeout)
	defer cancel()
	offsets, _ := client.ListOffsets(ctx, kafka, partitions, client.LogEnd, client.ReadUncommitted) // Each partition has its own error.
	return offsets
}
