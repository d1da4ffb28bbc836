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

type partition struct {
	topic string
	index int32
}

func (s Stream) partition() partition { return partition{s.Topic, s.Partition} }

// producer is what a broker remembers of one producer id on one partition.
type producer struct {
	epoch int16
	// next is the sequence number that it expects.
	next int32
}

// description is a broker's answer for one partition.
type description struct {
	held map[int64]producer
	err  error
}

// producers asks brokers which sequence numbers they hold.
type producers struct {
	ctx     context.Context
	cluster Cluster

	mu sync.Mutex
	// byNode has one element for each broker of the cluster.
	byNode map[int32]*shared[partition, map[partition]description]
}

func newProducers(ctx context.Context, cluster Cluster) *producers {
	return &producers{ctx: ctx, cluster: cluster, byNode: map[int32]*shared[partition, map[partition]description]{}}
}

// at returns what one broker holds now. Followers answer too.
func (p *producers) at(ctx context.Context, node int32, part partition) (map[int64]producer, error) {
	p.mu.Lock()
	calls := p.byNode[node]
	if calls == nil {
		calls = &shared[partition, map[partition]description]{
			call: func(parts []partition) (map[partition]description, error) { return p.describe(node, parts) },
		}
		p.byNode[node] = calls
	}
	p.mu.Unlock()

	described, err := calls.do(ctx, part)
	if err == nil {
		err = described[part].err
	}
	if err != nil {
		return nil, fmt.Errorf("describe the producers of %s/%d on broker %d: %w", part.topic, part.index, node, err)
	}
	return described[part].held, nil
}

func (p *producers) describe(node int32, parts []partition) (map[partition]description, error) {
	described := map[partition]description{}
	byTopic := map[string][]int32{}
	for _, part := range parts {
		if _, asked := described[part]; !asked {
			described[part] = description{err: client.ErrIncomplete}
			byTopic[part.topic] = append(byTopic[part.topic], part.index)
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
		for _, answer := range t.Partitions {
			held := make(map[int64]producer, len(answer.ActiveProducers))
			for _, active := range answer.ActiveProducers {
				held[active.ProducerID] = producer{int16(active.ProducerEpoch), advance(active.LastSequence, 1)}
			}
			described[partition{t.Topic, answer.Partition}] = description{held, kerr.ErrorForCode(answer.ErrorCode)}
		}
	}
	return described, nil
}

// atLeader returns what the leader holds, which is nothing if the topic was deleted.
func (p *producers) atLeader(ctx context.Context, part partition) (map[int64]producer, error) {
	leader, err := leaderOf(ctx, p.cluster, part)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return p.at(ctx, leader, part)
}

// leads reports whether a broker takes itself for the partition's leader.
func (p *producers) leads(ctx context.Context, node int32, part partition) bool {
	leader, err := leaderOf(ctx, p.cluster.Broker(node), part)
	return err == nil && leader == node
}

// committed fails unless a broker leads the partition, and has replicated all
// that earlier leaders wrote. Until then it does not tell where the log ends.
func (p *producers) committed(ctx context.Context, node int32, part partition) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := listOffset(ctx, p.cluster.Broker(node), part, client.LogEnd)
	return err
}

func leaderOf(ctx context.Context, broker kmsg.Requestor, part partition) (int32, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	described, err := client.TopicMetadata(ctx, broker, part.topic)
	if err != nil {
		return 0, err
	}
	return client.Leader(described, part.index)
}
