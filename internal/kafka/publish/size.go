package publish

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/kafka/recorded"
)

// The batch sizes that the client accepts, and Kafka's default.
const (
	minBatchSize     = 512
	maxBatchSize     = 100<<20 - 1<<10
	defaultBatchSize = 1_000_012
)

// BatchSize is the largest batch that a topic takes.
func BatchSize(ctx context.Context, topic recorded.Topic) (int32, error) {
	setting, err := topic.Config(ctx, "max.message.bytes")
	size, unreadable := strconv.Atoi(setting)
	if unreadable != nil {
		size = defaultBatchSize
	}
	return int32(min(max(size, minBatchSize), maxBatchSize)), err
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
