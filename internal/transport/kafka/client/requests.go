package client

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The isolation levels of Fetch and ListOffsets (KIP-98).
const (
	ReadUncommitted int8 = 0
	ReadCommitted   int8 = 1
)

// ListOffsets takes these values in place of a timestamp, to return a partition's end or start offset.
const (
	LogEnd   = -1
	LogStart = -2
)

// TopicPartition names one partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// ListedOffset is one partition's result from ListOffsets.
type ListedOffset struct {
	// Offset is -1 if Err is set, or if no record is as recent as the timestamp.
	Offset int64
	Err    error
}

// ListOffsets finds each partition's offset at a timestamp, which may be LogStart or LogEnd. List a topic's
// partitions next to each other. The map has a result for every partition, even if the request fails: a
// kgo.Client sends it to several leaders, and some of them may have responded.
func ListOffsets(
	ctx context.Context, broker kmsg.Requestor, partitions []TopicPartition, timestamp int64, isolation int8,
) (map[TopicPartition]ListedOffset, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = isolation
	for i, p := range partitions {
		if i == 0 || p.Topic != partitions[i-1].Topic {
			req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.Topic})
		}
		wanted := kmsg.NewListOffsetsRequestTopicPartition()
		wanted.Partition, wanted.Timestamp = p.Partition, timestamp
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, wanted)
	}
	resp, err := req.RequestWith(ctx, broker)
	offsets := make(map[TopicPartition]ListedOffset, len(partitions))
	for _, p := range partitions {
		offsets[p] = ListedOffset{-1, cmp.Or(err, ErrIncomplete)}
	}
	if resp == nil {
		return offsets, err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			listed := ListedOffset{p.Offset, kerr.ErrorForCode(p.ErrorCode)}
			if listed.Err != nil {
				listed.Offset = -1
			}
			offsets[TopicPartition{t.Topic, p.Partition}] = listed
		}
	}
	return offsets, err
}

// Fetch is a Fetch request for one partition.
type Fetch struct {
	Topic     string
	TopicID   [16]byte
	Partition int32
	Offset    int64
	// With CheckEpoch, the response's DivergingEpoch says whether the log was truncated. LastEpoch is then
	// the leader epoch of the record before Offset, or -1.
	CheckEpoch bool
	LastEpoch  int32
	// MaxBytes is exceeded only by a single batch that is larger.
	MaxBytes int32
	// MaxWait is how long the broker may wait for a first record.
	MaxWait   time.Duration
	Isolation int8
}

// Send sends the request to the partition's leader. The caller must check the partition's own ErrorCode.
func (f Fetch) Send(ctx context.Context, leader kmsg.Requestor) (*kmsg.FetchResponseTopicPartition, error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = f.Partition, f.Offset, f.MaxBytes
	if f.CheckEpoch {
		partition.LastFetchedEpoch = f.LastEpoch
	}
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel, req.MaxWaitMillis, req.MinBytes = f.Isolation, int32(f.MaxWait.Milliseconds()), 1
	req.Topics = []kmsg.FetchRequestTopic{{Topic: f.Topic, TopicID: f.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	resp, err := req.RequestWith(ctx, leader)
	if err != nil {
		return nil, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, cmp.Or(kerr.ErrorForCode(resp.ErrorCode), ErrIncomplete)
	}
	return &resp.Topics[0].Partitions[0], nil
}
