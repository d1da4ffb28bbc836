package publish

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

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
		end, known := ends[partition]
		if known {
			origin.Position = func(*batch.Record) *dlq.Position { return &position }
		}
		part.letters = p.letters.Begin(ctx, origin)
		for _, bad := range part.bad {
			position = dlq.Position{LogEnd: end}
			if !rejectAll {
				position.Ahead, position.SameKey = bad.position.Ahead, bad.position.SameKey
			}
			part.letters.Add(bad.record, &bad.verdict)
		}
	}
}

// logEnds returns the end offsets of the partitions that have a bad record with a key. It
// leaves out the partitions whose leaders do not respond in time.
func (p *Publisher) logEnds(ctx context.Context, topic string, byPartition map[int32]*partitionBatch) map[int32]int64 {
	requested := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for partition, part := range byPartition {
		if slices.ContainsFunc(part.bad, func(bad badRecord) bool { return bad.record.Key != nil }) {
			wanted := kmsg.NewListOffsetsRequestTopicPartition()
			wanted.Partition, wanted.Timestamp = partition, client.LogEnd
			requested.Partitions = append(requested.Partitions, wanted)
		}
	}
	if len(requested.Partitions) == 0 {
		return nil
	}
	kafka, err := p.clients.Borrow()
	if err != nil {
		return nil
	}
	defer p.clients.Return(kafka, false)
	ctx, cancel := context.WithTimeout(ctx, logEndTimeout)
	defer cancel()
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{requested}
	response, _ := request.RequestWith(ctx, kafka) // After an error, the response still holds the other brokers' partitions.
	if response == nil {
		return nil
	}
	ends := map[int32]int64{}
	for _, t := range response.Topics {
		for _, partition := range t.Partitions {
			if partition.ErrorCode == 0 && partition.Offset >= 0 {
				ends[partition.Partition] = partition.Offset
			}
		}
	}
	return ends
}
