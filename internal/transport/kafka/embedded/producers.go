package embedded

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type activeProducer = kmsg.DescribeProducersResponseTopicPartitionActiveProducer

// partition names its topic by id, so that a recreated topic starts empty.
type partition struct {
	topic [16]byte
	index int32
}

// attempt is a batch that the cluster has received, and may or may not have appended.
type attempt struct {
	partition
	topicName string
	producer  activeProducer
	// end is the partition's high watermark if the batch is appended.
	end int64
}

// producers serves DescribeProducers, without checking ACLs or reporting open transactions. A kfake control
// function sees requests but not responses. However, kfake handles one request at a time, so a batch was
// accepted exactly if its partition has grown by the batch's size when the next request arrives.
//
// Control functions run one at a time, so no lock is needed. The cluster's own records always take more memory
// than this state does.
type producers struct {
	cluster  *kfake.Cluster
	attempts []attempt
	written  map[partition]map[int64]activeProducer
}

func (p *producers) control(req kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake fixes the order of the results.
	p.resolveAttempts()
	switch req := req.(type) {
	case *kmsg.ProduceRequest:
		p.note(req)
	case *kmsg.DescribeProducersRequest:
		p.cluster.KeepControl()
		return p.describe(req), nil, true
	}
	return nil, nil, false
}

func (p *producers) note(req *kmsg.ProduceRequest) {
	for _, t := range req.Topics {
		topic := p.cluster.TopicInfo(t.Topic)
		if topic == nil {
			topic = p.cluster.TopicIDInfo(t.TopicID)
		}
		if topic == nil {
			continue
		}
		for _, sent := range t.Partitions {
			var batch kmsg.RecordBatch
			if batch.ReadFrom(sent.Records) != nil || batch.ProducerID < 0 || batch.NumRecords <= 0 {
				continue
			}
			before := p.cluster.PartitionInfo(topic.Topic, sent.Partition)
			if before == nil {
				continue
			}
			p.attempts = append(p.attempts, attempt{
				partition: partition{topic.TopicID, sent.Partition},
				topicName: topic.Topic,
				end:       before.HighWatermark + int64(batch.NumRecords),
				producer: activeProducer{
					ProducerID:            batch.ProducerID,
					ProducerEpoch:         int32(batch.ProducerEpoch),
					LastSequence:          (batch.FirstSequence + batch.LastOffsetDelta) & math.MaxInt32,
					LastTimestamp:         batch.MaxTimestamp,
					CoordinatorEpoch:      -1,
					CurrentTxnStartOffset: -1,
				},
			})
		}
	}
}

func (p *producers) resolveAttempts() {
	for _, a := range p.attempts {
		after := p.cluster.PartitionInfo(a.topicName, a.index)
		if after == nil || after.HighWatermark < a.end {
			continue
		}
		if p.written[a.partition] == nil {
			p.written[a.partition] = map[int64]activeProducer{}
		}
		p.written[a.partition][a.producer.ProducerID] = a.producer
	}
	p.attempts = p.attempts[:0]
}

// describe responds on any broker, because a real cluster's followers do so too.
func (p *producers) describe(req *kmsg.DescribeProducersRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeProducersResponse()
	resp.Version = req.Version
	for _, requested := range req.Topics {
		topic := p.cluster.TopicInfo(requested.Topic)
		result := kmsg.DescribeProducersResponseTopic{Topic: requested.Topic}
		for _, index := range requested.Partitions {
			described := kmsg.DescribeProducersResponseTopicPartition{Partition: index}
			if topic == nil || p.cluster.PartitionInfo(requested.Topic, index) == nil {
				described.ErrorCode = kerr.UnknownTopicOrPartition.Code
			} else {
				for _, producer := range p.written[partition{topic.TopicID, index}] {
					described.ActiveProducers = append(described.ActiveProducers, producer)
				}
			}
			result.Partitions = append(result.Partitions, described)
		}
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}
