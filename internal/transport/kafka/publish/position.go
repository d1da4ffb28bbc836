package publish

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
)

// logEndTimeout bounds the wait for end offsets, so that a partition without a leader holds no request up.
const logEndTimeout = time.Second

// badRecord is a record that becomes a dead letter, with its verdict and its place among the good ones.
type badRecord struct {
	record   *batch.Record
	verdict  gate.Verdict
	position dlq.Position
}

// sendLetters must be called before the good records are written, since a
// letter's position counts from its partition's end at that time. whole says
// that no record of the request will be written.
func (p *Publisher) sendLetters(ctx context.Context, rules *gate.Rules, byPartition map[int32]*part, whole bool) {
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
			if !whole {
				position.Ahead, position.SameKey = bad.position.Ahead, bad.position.SameKey
			}
			part.letters.Add(bad.record, &bad.verdict)
		}
	}
}

// logEnds returns the end offsets of the partitions that have a bad record with
// a key. It leaves out those that Kafka does not give in time.
func (p *Publisher) logEnds(ctx context.Context, topic string, byPartition map[int32]*part) map[int32]int64 {
	asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for partition, part := range byPartition {
		if part.keyedLetters {
			wanted := kmsg.NewListOffsetsRequestTopicPartition()
			wanted.Partition, wanted.Timestamp = partition, client.LogEnd
			asked.Partitions = append(asked.Partitions, wanted)
		}
	}
	if len(asked.Partitions) == 0 {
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
	request.Topics = []kmsg.ListOffsetsRequestTopic{asked}
	response, _ := request.RequestWith(ctx, kafka) // After an error it still holds the other brokers' partitions.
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
