package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"contractgateway/internal/gate"
	"contractgateway/internal/transport/kafka/client"
)

// lookupTimeout bounds the retries of Lookup.
const lookupTimeout = 15 * time.Second

// Streams sends a Metadata request, since a client's cache may lack the newest topics.
func (t *Transport) Streams(ctx context.Context) ([]string, error) {
	return client.ListTopics(ctx, t.client)
}

// Lookup implements [transport.Transport].
func (t *Transport) Lookup(ctx context.Context, topic string) error {
	_, err := client.LookupTopic(ctx, t.client, topic, lookupTimeout)
	return err
}

// Consumers returns, for each topic, the groups that have committed an offset on it.
func (t *Transport) Consumers(ctx context.Context) (map[string][]string, error) {
	admin, byTopic := kadm.NewClient(t.client), map[string][]string{}
	listed, err := admin.ListGroups(ctx)
	if groups := listed.Groups(); len(groups) > 0 {
		fetched := admin.FetchManyOffsets(ctx, groups...)
		for _, group := range groups {
			if err == nil {
				err = fetched[group].Err
			}
			for topic := range fetched[group].Fetched {
				byTopic[topic] = append(byTopic[topic], group)
			}
		}
	}
	if err != nil {
		return byTopic, fmt.Errorf("ask Kafka for its consumer groups: %w", err)
	}
	return byTopic, nil
}

// ReadRecent reads committed records, and shares limit among the partitions.
func (t *Transport) ReadRecent(ctx context.Context, name string, since time.Time, limit int64, each func(*gate.Message) error) error {
	topic, err := t.Reader.Open(ctx, name, since)
	if err != nil {
		return err
	}
	return topic.Newest(limit).ReadMessages(ctx, each)
}
