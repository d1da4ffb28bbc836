package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/client"
)

func (s Stream) partition() client.TopicPartition {
	return client.TopicPartition{Topic: s.Topic, Partition: s.Partition}
}

// producer is what a broker remembers of one producer id on one partition.
type producer struct {
	epoch int16
	// next is the sequence number that the broker expects from the producer.
	next int32
}

// partitionProducers is one partition of a DescribeProducers response.
type partitionProducers struct {
	held map[int64]producer
	err  error
}

type (
	describedPartitions = map[client.TopicPartition]partitionProducers
	describeCalls       = coalescer[client.TopicPartition, describedPartitions]
)

// producers reads the brokers' producer state with DescribeProducers (KIP-664).
type producers struct {
	ctx     context.Context
	cluster Cluster

	mu sync.Mutex
	// byNode combines concurrent lookups on the same broker into one request.
	byNode map[int32]*describeCalls
}

// at returns one broker's current producer state for a partition. The broker may be a follower.
func (p *producers) at(ctx context.Context, node int32, partition client.TopicPartition) (map[int64]producer, error) {
	p.mu.Lock()
	calls := p.byNode[node]
	if calls == nil {
		calls = &describeCalls{call: func(partitions []client.TopicPartition) (describedPartitions, error) {
			return p.describe(node, partitions)
		}}
		p.byNode[node] = calls
	}
	p.mu.Unlock()

	described, err := calls.do(ctx, partition)
	if err == nil {
		err = described[partition].err
	}
	if err != nil {
		return nil, fmt.Errorf("describe the producers of %s/%d on broker %d: %w", partition.Topic, partition.Partition, node, err)
	}
	return described[partition].held, nil
}

func (p *producers) describe(node int32, partitions []client.TopicPartition) (describedPartitions, error) {
	described := describedPartitions{}
	byTopic := map[string][]int32{}
	for _, partition := range partitions {
		if _, listed := described[partition]; !listed {
			described[partition] = partitionProducers{err: client.ErrIncomplete}
			byTopic[partition.Topic] = append(byTopic[partition.Topic], partition.Partition)
		}
	}
	req := kmsg.NewPtrDescribeProducersRequest()
	for name, indexes := range byTopic {
		req.Topics = append(req.Topics, kmsg.DescribeProducersRequestTopic{Topic: name, Partitions: indexes})
	}
	ctx, cancel := context.WithTimeout(p.ctx, callTimeout)
	defer cancel()
	resp, err := req.RequestWith(ctx, p.cluster.Broker(node))
	if err != nil {
		return nil, err
	}
	for _, t := range resp.Topics {
		for _, result := range t.Partitions {
			held := make(map[int64]producer, len(result.ActiveProducers))
			for _, active := range result.ActiveProducers {
				held[active.ProducerID] = producer{int16(active.ProducerEpoch), advance(active.LastSequence, 1)}
			}
			described[client.TopicPartition{Topic: t.Topic, Partition: result.Partition}] = partitionProducers{held, kerr.ErrorForCode(result.ErrorCode)}
		}
	}
	return described, nil
}

// atLeader returns the leader's producer state for a partition, which is empty if the topic was deleted.
func (p *producers) atLeader(ctx context.Context, partition client.TopicPartition) (map[int64]producer, error) {
	leader, err := leaderOf(ctx, p.cluster, partition)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return p.at(ctx, leader, partition)
}

// committed returns an error unless the broker leads the partition, and everything that earlier leaders wrote is
// replicated. It relies on ListOffsets, which a new leader refuses until then (KIP-207).
func (p *producers) committed(ctx context.Context, node int32, partition client.TopicPartition) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := listOffset(ctx, p.cluster.Broker(node), partition, client.LogEnd)
	return err
}

func leaderOf(ctx context.Context, broker kmsg.Requestor, partition client.TopicPartition) (int32, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	described, err := client.TopicMetadata(ctx, broker, partition.Topic)
	if err != nil {
		return 0, err
	}
	return client.Leader(described, partition.Partition)
}
