package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/transport/kafka/client"
)

// lookupTimeout bounds the retries of Lookup.
const lookupTimeout = 15 * time.Second

// Streams sends a new Metadata request, because the client's cached metadata may not have the newest topics.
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
	fetched := admin.FetchManyOffsets(ctx, listed.Groups()...)
	for _, group := range listed.Groups() {
		err = cmp.Or(err, fetched[group].Err)
		for topic := range fetched[group].Fetched {
			byTopic[topic] = append(byTopic[topic], group)
		}
	}
	if err != nil {
		return byTopic, fmt.Errorf("list Kafka's consumer groups: %w", err)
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

// offsetsTimeout bounds each of the two requests that Ends sends.
const offsetsTimeout = 2 * time.Second

// Ends sums the end offsets of each topic's partitions. It leaves out a topic if any partition
// is unavailable, because that partition's recovery would look like new records. It does not
// use kadm, which fails the whole call if the gateway may not describe one of the topics.
func (t *Transport) Ends(parent context.Context, topics []string) (map[string]incident.EndOffsets, error) {
	ends := map[string]incident.EndOffsets{}
	if len(topics) == 0 {
		return ends, nil
	}
	describe := kmsg.NewPtrMetadataRequest()
	for _, name := range topics {
		describe.Topics = append(describe.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	ctx, cancel := context.WithTimeout(parent, offsetsTimeout)
	defer cancel()
	described, err := describe.RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}

	var partitions []client.TopicPartition
	for _, topic := range described.Topics {
		switch {
		case topic.Topic == nil:
		case topic.ErrorCode == kerr.UnknownTopicOrPartition.Code:
			ends[*topic.Topic] = incident.EndOffsets{Partitions: 1, Missing: true} // A missing topic counts as empty.
		case topic.ErrorCode == 0:
			for _, p := range topic.Partitions {
				partitions = append(partitions, client.TopicPartition{Topic: *topic.Topic, Partition: p.Partition})
			}
		}
	}
	if len(partitions) == 0 {
		return ends, nil
	}
	ctx, cancel = context.WithTimeout(parent, offsetsTimeout)
	defer cancel()
	offsets, _ := client.ListOffsets(ctx, t.client, partitions, client.LogEnd, client.ReadUncommitted) // Each partition has its own error.
	for _, p := range partitions {
		ends[p.Topic] = incident.EndOffsets{Offset: ends[p.Topic].Offset + offsets[p].Offset, Partitions: ends[p.Topic].Partitions + 1}
	}
	for p, listed := range offsets {
		if listed.Err != nil {
			delete(ends, p.Topic)
		}
	}
	return ends, nil
}
