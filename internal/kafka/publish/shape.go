package publish

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/kafka/recorded"
)

const (
	// The batch sizes that the client accepts, and one under Kafka's default.
	minBatchSize     = 512
	maxBatchSize     = 100<<20 - 1<<10
	defaultBatchSize = 1_000_012

	// A topic's shape is looked up again after shapeLife, and all are past maxShapes.
	shapeLife = 30 * time.Second
	maxShapes = 10_000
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

// Describe looks a topic up. If only its settings cannot be read, the error comes with Kafka's defaults.
func Describe(ctx context.Context, reader recorded.Reader, name string) (Shape, error) {
	topic, err := reader.Open(ctx, name, time.Time{})
	if err != nil {
		return Shape{}, err
	}
	cleanup, cleanupErr := topic.Config(ctx, "cleanup.policy")
	limit, limitErr := topic.Config(ctx, "max.message.bytes")
	size, unreadable := strconv.Atoi(limit)
	if unreadable != nil {
		size = defaultBatchSize
	}
	return Shape{topic.ID, len(topic.Spans), strings.Contains(cleanup, "compact"), int32(min(max(size, minBatchSize), maxBatchSize))}, cmp.Or(cleanupErr, limitErr)
}

// Size is at least that of an uncompressed batch of the record alone.
func Size(r *kgo.Record) int {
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
	known map[string]datedShape
}

type datedShape struct {
	Shape
	at time.Time
}

func (s *shapes) get(topic string) datedShape {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[topic]
}

func (s *shapes) batchSize(topic string) int32 {
	return cmp.Or(s.get(topic).BatchSize, defaultBatchSize)
}

// expire has the topic looked up again before its next record.
func (s *shapes) expire(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, known := s.known[topic]; known {
		s.known[topic] = datedShape{old.Shape, old.at.Add(-shapeLife)}
	}
}

func (s *shapes) lookUp(ctx context.Context, reader recorded.Reader, topic string, now time.Time) (_ Shape, changed bool, _ error) {
	old := s.get(topic)
	if now.Sub(old.at) < shapeLife {
		return old.Shape, false, nil
	}
	shape, err := Describe(ctx, reader, topic)
	// The right to write is enough: then the broker refuses what does not fit.
	if err != nil && (shape.Partitions == 0 || !errors.Is(err, kerr.TopicAuthorizationFailed)) {
		return Shape{}, false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil || len(s.known) >= maxShapes {
		s.known = map[string]datedShape{}
	}
	old, s.known[topic] = s.known[topic], datedShape{shape, now}
	return shape, !old.at.IsZero() && old.Shape != shape, nil
}
