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

// errReplaced means that what was read so far is not a prefix of the log: the
// topic was deleted, truncated, or trimmed past this reader.
var errReplaced = errors.New("the ledger no longer continues what this replica has read")

// errAbsent means that the topic does not exist, and this replica cannot make it.
var errAbsent = errors.New("create topic")

// location is where the ledger's one partition is.
type location struct {
	id     [16]byte
	leader int32
}

// topic is the ledger's partition in Kafka. It uses plain requests, not a
// client's consumer and producer, which would paper over a replaced log.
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
		return nil, t.create(ctx)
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

// create makes the topic, and on success asks for a retry, by when it has a leader.
func (t *topic) create(ctx context.Context) error {
	if err := CreateLog(ctx, t.cluster, Topic); err != nil {
		return err
	}
	return kerr.LeaderNotAvailable
}

// CreateLog makes a topic like the ledger's, unless it exists: one partition
// from which Kafka never discards a record.
func CreateLog(ctx context.Context, cluster kmsg.Requestor, name string) error {
	metadata, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, cluster)
	if err != nil {
		return err
	}
	// Three replicas, counting brokers that are down, or as many as there can be.
	for factor := int16(3); ; factor-- {
		err = createLog(ctx, cluster, name, factor)
		if !errors.Is(err, kerr.InvalidReplicationFactor) || int(factor) <= max(1, len(metadata.Brokers)) {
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
			// Kafka frees disk only by whole segments, of 1 GiB by default.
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

// position is a place in one incarnation of the topic.
type position struct {
	id     [16]byte
	offset int64
}

func (t *topic) offset(ctx context.Context, which int64) (found position, err error) {
	err = t.onLeader(ctx, func(ctx context.Context, leader kmsg.Requestor, at *location) (err error) {
		found.id = at.id
		found.offset, err = listOffset(ctx, leader, partition{Topic, 0}, which)
		return err
	})
	return found, err
}

func listOffset(ctx context.Context, broker kmsg.Requestor, part partition, which int64) (int64, error) {
	asked := kmsg.NewListOffsetsRequestTopicPartition()
	asked.Partition, asked.Timestamp = part.index, which
	req := kmsg.NewPtrListOffsetsRequest()
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: part.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}}
	resp, err := req.RequestWith(ctx, broker)
	if err != nil {
		return 0, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return 0, client.ErrIncomplete
	}
	answer := resp.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// append writes values in order with acks=all, and returns the position after
// the last. A retry may repeat them, which the fold ignores.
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
		if err != nil {
			return err
		}
		if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return client.ErrIncomplete
		}
		answer := resp.Topics[0].Partitions[0]
		end = position{at.id, answer.BaseOffset + int64(b.Count())}
		return kerr.ErrorForCode(answer.ErrorCode)
	})
	return end, err
}

// fetch waits briefly for the records from a position on. lastEpoch is the
// leader epoch of the record before it, or -1.
func (t *topic) fetch(ctx context.Context, from position, lastEpoch int32) (records []*kgo.Record, err error) {
	err = t.onLeader(ctx, func(ctx context.Context, leader kmsg.Requestor, at *location) error {
		if at.id != from.id {
			return errReplaced
		}
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.FetchOffset, partition.LastFetchedEpoch, partition.PartitionMaxBytes = from.offset, lastEpoch, 4<<20
		req := kmsg.NewPtrFetchRequest()
		req.MaxWaitMillis, req.MinBytes = int32(fetchWait.Milliseconds()), 1
		req.Topics = []kmsg.FetchRequestTopic{{Topic: Topic, TopicID: at.id, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
		resp, err := req.RequestWith(ctx, leader)
		if err != nil {
			return err
		}
		if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return errors.Join(client.ErrIncomplete, kerr.ErrorForCode(resp.ErrorCode))
		}
		answer := &resp.Topics[0].Partitions[0]
		if answer.ErrorCode == kerr.OffsetOutOfRange.Code || answer.DivergingEpoch.EndOffset >= 0 {
			return errReplaced
		}
		options := kgo.ProcessFetchPartitionOpts{Offset: from.offset, Topic: Topic, KeepControlRecords: true}
		read, _ := kgo.ProcessFetchPartition(options, answer, kgo.DefaultDecompressor(), nil)
		records = read.Records
		return read.Err
	})
	return records, err
}
