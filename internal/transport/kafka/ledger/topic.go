package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
)

const (
	// fetchWait is how long the broker may hold an empty fetch.
	fetchWait = 2 * time.Second
	// maxAppendSize keeps a batch under Kafka's default limit of 1 MiB.
	maxAppendSize = 512 << 10
)

// callTimeout bounds one call to Kafka, with its retries. Only tests change it.
var callTimeout = 10 * time.Second

// errReplaced means that the log no longer continues what this replica has read: the topic was deleted,
// truncated, or trimmed past the replica's offset.
var errReplaced = errors.New("the ledger no longer continues what this replica has read")

// errAbsent means that the topic does not exist, and this replica cannot create it.
var errAbsent = errors.New("create topic")

// location is the ledger topic's id and the leader of its only partition.
type location struct {
	id     [16]byte
	leader int32
}

// topic reads and writes the ledger's partition. It sends plain requests, because a client library's consumer
// and producer would hide that the topic was deleted or truncated.
type topic struct {
	cluster Cluster
	known   atomic.Pointer[location]
}

// locate finds the partition's leader, and creates the topic if it is missing.
func (t *topic) locate(ctx context.Context) (*location, error) {
	if at := t.known.Load(); at != nil {
		return at, nil
	}
	described, err := client.TopicMetadata(ctx, t.cluster, Topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		// The new topic has no leader yet, so return an error that makes the caller retry.
		return nil, cmp.Or[error](CreateLog(ctx, t.cluster, Topic), kerr.LeaderNotAvailable)
	}
	if err != nil {
		return nil, err
	}
	leader, err := client.Leader(described, 0)
	if err != nil {
		return nil, err
	}
	at := &location{id: described.TopicID, leader: leader}
	t.known.Store(at)
	return at, nil
}

// CreateLog creates a topic like the ledger's, unless it exists: one partition, with unlimited retention.
func CreateLog(ctx context.Context, cluster kmsg.Requestor, name string) error {
	brokers, err := client.ListBrokers(ctx, cluster)
	if err != nil {
		return err
	}
	// Try a replication factor of three first, because Metadata does not list brokers that are down.
	for factor := int16(3); ; factor-- {
		err = createLog(ctx, cluster, name, factor)
		if !errors.Is(err, kerr.InvalidReplicationFactor) || int(factor) <= max(1, len(brokers)) {
			break
		}
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("%w %s: %w", errAbsent, name, err)
	}
	return nil
}

func createLog(ctx context.Context, cluster kmsg.Requestor, name string, factor int16) error {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: name, NumPartitions: 1, ReplicationFactor: factor,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{
			{Name: "cleanup.policy", Value: new("delete")},
			{Name: "retention.ms", Value: new("-1")},
			{Name: "retention.bytes", Value: new("-1")},
			{Name: "unclean.leader.election.enable", Value: new("false")},
			{Name: "min.insync.replicas", Value: new(fmt.Sprint(max(1, factor-1)))},
			// Kafka frees disk space only in whole segments, which are 1 GiB by default.
			{Name: "segment.bytes", Value: new("16777216")},
		},
	}}
	resp, err := req.RequestWith(ctx, cluster)
	if err != nil || len(resp.Topics) != 1 {
		return cmp.Or(err, client.ErrIncomplete)
	}
	return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// trim deletes the records before an offset.
func (t *topic) trim(ctx context.Context, before int64) error {
	return t.onLeader(ctx, func(ctx context.Context, leader kmsg.Requestor, _ *location) error {
		req := kmsg.NewPtrDeleteRecordsRequest()
		req.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: before}}}}
		resp, err := req.RequestWith(ctx, leader)
		if err != nil || len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return cmp.Or(err, client.ErrIncomplete)
		}
		return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	})
}

// onLeader runs call against the leader, and retries while the leader moves.
func (t *topic) onLeader(ctx context.Context, call func(context.Context, kmsg.Requestor, *location) error) error {
	return client.Retry(ctx, callTimeout, func(ctx context.Context) error {
		at, err := t.locate(ctx)
		if err == nil {
			err = call(ctx, t.cluster.Broker(at.leader), at)
		}
		if err != nil {
			t.known.CompareAndSwap(at, nil)
		}
		if errors.Is(err, errReplaced) {
			return backoff.Permanent(err)
		}
		return err
	})
}

// position is an offset together with the topic's id (KIP-516), which changes if the topic is created again.
type position struct {
	id     [16]byte
	offset int64
}

func (t *topic) offset(ctx context.Context, timestamp int64) (found position, err error) {
	err = t.onLeader(ctx, func(ctx context.Context, leader kmsg.Requestor, at *location) (err error) {
		found.id = at.id
		found.offset, err = listOffset(ctx, leader, client.TopicPartition{Topic: Topic}, timestamp)
		return err
	})
	return found, err
}

func listOffset(ctx context.Context, broker kmsg.Requestor, partition client.TopicPartition, timestamp int64) (int64, error) {
	offsets, err := client.ListOffsets(ctx, broker, []client.TopicPartition{partition}, timestamp, client.ReadUncommitted)
	return offsets[partition].Offset, cmp.Or(err, offsets[partition].Err)
}

// append writes values in order with acks=all, and returns the position after the last one. A retry may write a
// value twice, which state.apply tolerates.
func (t *topic) append(ctx context.Context, values [][]byte) (end position, err error) {
	for len(values) > 0 && err == nil {
		count, size := 1, len(values[0])
		for ; count < len(values) && size+len(values[count]) <= maxAppendSize; count++ {
			size += len(values[count])
		}
		end, err = t.appendBatch(ctx, batch.New(values[:count], time.Now()))
		values = values[count:]
	}
	return end, err
}

func (t *topic) appendBatch(ctx context.Context, b batch.Batch) (end position, err error) {
	err = t.onLeader(ctx, func(ctx context.Context, leader kmsg.Requestor, at *location) error {
		req := kmsg.NewPtrProduceRequest()
		req.Acks, req.TimeoutMillis = -1, int32(callTimeout.Milliseconds())
		req.Topics = []kmsg.ProduceRequestTopic{{Topic: Topic, TopicID: at.id, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: b}}}}
		resp, err := req.RequestWith(ctx, leader)
		if err != nil || len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return cmp.Or(err, client.ErrIncomplete)
		}
		result := resp.Topics[0].Partitions[0]
		end = position{at.id, result.BaseOffset + int64(b.Count())}
		return kerr.ErrorForCode(result.ErrorCode)
	})
	return end, err
}

// fetch returns the records from a position on, and waits up to fetchWait for some. lastEpoch is the leader
// epoch of the record before that position, or -1.
func (t *topic) fetch(ctx context.Context, from position, lastEpoch int32) (records []*kgo.Record, err error) {
	err = t.onLeader(ctx, func(ctx context.Context, leader kmsg.Requestor, at *location) error {
		if at.id != from.id {
			return errReplaced
		}
		req := client.Fetch{
			Topic: Topic, TopicID: at.id, Offset: from.offset,
			CheckEpoch: true, LastEpoch: lastEpoch, MaxBytes: 4 << 20, MaxWait: fetchWait,
		}
		result, err := req.Send(ctx, leader)
		if err != nil {
			return err
		}
		if result.ErrorCode == kerr.OffsetOutOfRange.Code || result.DivergingEpoch.EndOffset >= 0 {
			return errReplaced
		}
		options := kgo.ProcessFetchPartitionOpts{Offset: from.offset, Topic: Topic, KeepControlRecords: true}
		read, _ := kgo.ProcessFetchPartition(options, result, kgo.DefaultDecompressor(), nil)
		records = read.Records
		return read.Err
	})
	return records, err
}

// Cluster is the ledger's access to Kafka. The proxy's simulation test replaces it with a model.
type Cluster interface {
	// Requestor routes each request to the broker that should serve it.
	kmsg.Requestor
	// Broker sends requests to one broker only.
	Broker(node int32) kmsg.Requestor
}

// On returns the cluster that a client is connected to.
func On(client *kgo.Client) Cluster { return clientCluster{client} }

type clientCluster struct{ *kgo.Client }

func (c clientCluster) Broker(node int32) kmsg.Requestor {
	return clientBroker{c.Client.Broker(int(node))}
}

type clientBroker struct{ *kgo.Broker }

// Request retries DescribeProducers on a new connection, in case the old one died while it was idle. Other
// requests are retried by their callers, perhaps at a new leader.
func (b clientBroker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	if req.Key() == kmsg.DescribeProducers.Int16() {
		return b.RetriableRequest(ctx, req)
	}
	return b.Broker.Request(ctx, req)
}
