package publish

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/transport/kafka/client"
)

const (
	// franz-go accepts batch sizes from minBatchSize to maxBatchSize. defaultBatchSize is below
	// the brokers' default limit.
	minBatchSize     = 512
	maxBatchSize     = 100<<20 - 1<<10
	defaultBatchSize = 1_000_012

	// infoTTL is how long a TopicInfo is cached.
	infoTTL = 30 * time.Second
	// leadersTTL is how long a topic's list of available partitions is cached. It is also the
	// timeout for refreshing it.
	leadersTTL      = time.Second
	describeTimeout = 15 * time.Second
)

// TopicInfo holds the properties of a topic that decide where records go and which records the topic accepts.
type TopicInfo struct {
	// ID is the topic ID (KIP-516), which differs from that of a deleted topic with the same name.
	ID         [16]byte
	Partitions int
	Compacted  bool
	// BatchSize is the topic's max.message.bytes, within the range that franz-go accepts.
	BatchSize int32
}

// Describe looks up a topic and all its settings, even if some partitions have no leader. If
// only the settings cannot be read, it returns the error together with Kafka's default limits.
func Describe(ctx context.Context, kafka *kgo.Client, name string) (Topic, map[string]string, error) {
	topic, err := client.LookupTopic(ctx, kafka, name, describeTimeout)
	if err != nil {
		return Topic{}, nil, err
	}
	known := Topic{TopicInfo: TopicInfo{ID: topic.TopicID, Partitions: len(topic.Partitions), BatchSize: defaultBatchSize}, available: available(topic)}
	configs, err := client.TopicConfigs(ctx, kafka, name)
	if size, parseErr := strconv.Atoi(configs["max.message.bytes"]); parseErr == nil {
		known.BatchSize = int32(min(max(size, minBatchSize), maxBatchSize))
	}
	known.Compacted = strings.Contains(configs["cleanup.policy"], "compact")
	return known, configs, err
}

// available lists the partitions that have a leader.
func available(topic *kmsg.MetadataResponseTopic) (partitions []int32) {
	for _, p := range topic.Partitions {
		if p.Leader >= 0 {
			partitions = append(partitions, p.Partition)
		}
	}
	return partitions
}

// Size returns an upper bound on the size of an uncompressed batch that holds only this record.
func Size(r *gate.Message) int {
	const framing, lengths = 128, 10
	size := framing + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += lengths + len(h.Key) + len(h.Value)
	}
	return size
}

// topicCache caches the metadata of the topics that the Publisher has written to.
type topicCache struct{ client.Cache[string, Topic] }

// Topic is a topic's properties, and the list of its partitions that had a leader at the time availableAt.
type Topic struct {
	TopicInfo
	available   []int32
	availableAt time.Time
}

// anyAvailable picks a random partition that has a leader. If none has a leader, it picks
// any partition, because an election may finish before the records time out.
func (t Topic) anyAvailable() int32 {
	if len(t.available) == 0 {
		return rand.Int32N(int32(t.Partitions))
	}
	return t.available[rand.IntN(len(t.available))]
}

func (s *topicCache) batchSize(topic string) int32 {
	known, _, _ := s.Get(topic)
	return cmp.Or(known.BatchSize, defaultBatchSize)
}

// expire makes the next request for the topic look it up again.
func (s *topicCache) expire(topic string) {
	s.Update(topic, func(entry *client.Cached[Topic]) { entry.At = time.Time{} })
}

// lookUp returns a topic's metadata, from the cache if that is recent. changed says that its TopicInfo has changed.
func (s *topicCache) lookUp(ctx context.Context, kafka *kgo.Client, topic string, now time.Time) (_ Topic, changed bool, _ error) {
	known, age, _ := s.Get(topic)
	if age < infoTTL {
		return s.withLeaders(ctx, kafka, topic, known, now), false, nil
	}
	known, _, err := Describe(ctx, kafka, topic)
	// DescribeConfigs permission is optional. Without it the defaults apply, and the broker refuses what does not fit.
	if err != nil && (known.Partitions == 0 || !errors.Is(err, kerr.TopicAuthorizationFailed)) {
		return Topic{}, false, err
	}
	known.availableAt = now
	old, existed := s.Put(topic, known)
	return known, existed && old.TopicInfo != known.TopicInfo, nil
}

// withLeaders refreshes the list of available partitions if it is old. Only one caller at a time
// does the refresh. Other callers get the earlier list, and so does that caller if Kafka is slow.
func (s *topicCache) withLeaders(ctx context.Context, kafka *kgo.Client, topic string, known Topic, now time.Time) Topic {
	due := false
	s.Update(topic, func(entry *client.Cached[Topic]) {
		due = now.Sub(entry.Value.availableAt) >= leadersTTL
		if due {
			entry.Value.availableAt = now
		}
	})
	if !due {
		return known
	}
	described, err := client.LookupTopic(ctx, kafka, topic, leadersTTL)
	if err != nil {
		return known
	}
	if described.TopicID != known.ID || len(described.Partitions) != known.Partitions {
		s.expire(topic)
		return known
	}
	known.available = available(described)
	s.Update(topic, func(entry *client.Cached[Topic]) {
		if entry.Value.TopicInfo == known.TopicInfo {
			entry.Value.available = known.available
		}
	})
	return known
}
