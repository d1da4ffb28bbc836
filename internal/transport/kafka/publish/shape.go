package publish

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/transport/kafka/client"
)

const (
	// The batch sizes that the client accepts, and one under Kafka's default.
	minBatchSize     = 512
	maxBatchSize     = 100<<20 - 1<<10
	defaultBatchSize = 1_000_012

	// A topic's shape is looked up again after shapeLife, and all are past maxShapes.
	shapeLife = 30 * time.Second
	maxShapes = 10_000
	// Its leaders are looked up again after leadersLife, for at most that long.
	leadersLife     = time.Second
	describeTimeout = 15 * time.Second
)

// Shape is what a writer must know of a topic.
type Shape struct {
	// ID tells the topic from an earlier one of its name.
	ID         [16]byte
	Partitions int
	Compacted  bool
	// BatchSize is the largest batch that the topic takes.
	BatchSize int32
}

// Describe looks a topic up, also while some of its partitions have no leader.
// If only its settings cannot be read, the error comes with Kafka's defaults.
func Describe(ctx context.Context, reader client.Reader, name string) (Shape, error) {
	known, err := describe(ctx, reader.Client, name)
	return known.Shape, err
}

func describe(ctx context.Context, kafka *kgo.Client, name string) (knownTopic, error) {
	topic, err := client.LookupTopic(ctx, kafka, name, describeTimeout)
	if err != nil {
		return knownTopic{}, err
	}
	known := knownTopic{Shape: Shape{ID: topic.TopicID, Partitions: len(topic.Partitions), BatchSize: defaultBatchSize}, available: available(topic)}
	configs, err := client.TopicConfigs(ctx, kafka, name)
	if size, unreadable := strconv.Atoi(configs["max.message.bytes"]); unreadable == nil {
		known.BatchSize = int32(min(max(size, minBatchSize), maxBatchSize))
	}
	known.Compacted = strings.Contains(configs["cleanup.policy"], "compact")
	return known, err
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

// Size is at least that of an uncompressed batch of the record alone.
func Size(r *gate.Message) int {
	const framing, lengths = 128, 10
	size := framing + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += lengths + len(h.Key) + len(h.Value)
	}
	return size
}

// shapes remembers the topics that were written to.
type shapes struct {
	mu    sync.Mutex
	known map[string]knownTopic
}

type knownTopic struct {
	Shape
	available []int32
	// When Shape and available were looked up.
	shapeAt, availableAt time.Time
}

// anyAvailable picks a partition that has a leader. If none has, any will do,
// since an election may end before the records time out.
func (t knownTopic) anyAvailable() int32 {
	if len(t.available) == 0 {
		return rand.Int32N(int32(t.Partitions))
	}
	return t.available[rand.IntN(len(t.available))]
}

func (s *shapes) get(topic string) knownTopic {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[topic]
}

func (s *shapes) batchSize(topic string) int32 {
	return cmp.Or(s.get(topic).BatchSize, defaultBatchSize)
}

// update changes what is remembered of a topic, if anything is.
func (s *shapes) update(topic string, change func(*knownTopic)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.known[topic]; ok {
		change(&known)
		s.known[topic] = known
	}
}

// expire has the topic looked up again before its next record.
func (s *shapes) expire(topic string) {
	s.update(topic, func(t *knownTopic) { t.shapeAt = time.Time{} })
}

// lookUp also reports whether the topic's Shape has changed since the last call.
func (s *shapes) lookUp(ctx context.Context, kafka *kgo.Client, topic string, now time.Time) (_ knownTopic, changed bool, _ error) {
	if known := s.get(topic); now.Sub(known.shapeAt) < shapeLife {
		return s.withLeaders(ctx, kafka, topic, known, now), false, nil
	}
	known, err := describe(ctx, kafka, topic)
	// The right to write is enough: then the broker refuses what does not fit.
	if err != nil && (known.Partitions == 0 || !errors.Is(err, kerr.TopicAuthorizationFailed)) {
		return knownTopic{}, false, err
	}
	known.shapeAt, known.availableAt = now, now
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil || len(s.known) >= maxShapes {
		s.known = map[string]knownTopic{}
	}
	old, existed := s.known[topic]
	s.known[topic] = known
	return known, existed && old.Shape != known.Shape, nil
}

// withLeaders refreshes which partitions are available. One request does so at
// a time. The others use the earlier list, and so does it if Kafka is slow.
func (s *shapes) withLeaders(ctx context.Context, kafka *kgo.Client, topic string, known knownTopic, now time.Time) knownTopic {
	due := false
	s.update(topic, func(t *knownTopic) {
		due = now.Sub(t.availableAt) >= leadersLife
		if due {
			t.availableAt = now
		}
	})
	if !due {
		return known
	}
	described, err := client.LookupTopic(ctx, kafka, topic, leadersLife)
	if err != nil {
		return known
	}
	if described.TopicID != known.ID || len(described.Partitions) != known.Partitions {
		s.expire(topic)
		return known
	}
	known.available = available(described)
	s.update(topic, func(t *knownTopic) {
		if t.Shape == known.Shape {
			t.available = known.available
		}
	})
	return known
}
