package demo

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
)

const sceneTimeout = time.Minute

func (d *Demo) runScene(ctx context.Context, s *scene) (SceneResult, error) {
	ctx, cancel := context.WithTimeout(ctx, sceneTimeout)
	defer cancel()
	if err := send(ctx, d.Addr(), s); err != nil {
		return SceneResult{}, err
	}
	written, err := readTopic(ctx, d.Brokers(), s.topic)
	if err != nil {
		return SceneResult{}, err
	}
	letters, err := readTopic(ctx, d.Brokers(), deadLetterTopic(s.topic))
	if err != nil {
		return SceneResult{}, err
	}
	return compareRecords(s, written, letters)
}

func deadLetterTopic(topic string) string {
	return policyfile.DeadLetterTopic(config.DefaultDeadLetterTopic, topic)
}

// newProducer returns an ordinary idempotent producer that uses the gateway as its bootstrap address.
func newProducer(gateway, name string) (*kgo.Client, error) {
	return kgo.NewClient(kgo.SeedBrokers(gateway), kgo.ClientID(name), kgo.ProducerBatchMaxBytes(16<<10),
		kgo.MetadataMinAge(100*time.Millisecond), kgo.AllowAutoTopicCreation())
}

func send(ctx context.Context, gateway string, s *scene) error {
	client, err := newProducer(gateway, s.producer)
	if err != nil {
		return err
	}
	defer client.Close()
	for i := range s.records {
		client.Produce(ctx, s.records[i].Record, func(_ *kgo.Record, err error) { s.records[i].err = err })
		if s.oneByOne || i == len(s.records)-1 {
			if err := client.Flush(ctx); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// readTopic reads all of a topic directly from the brokers, and not through the gateway.
func readTopic(ctx context.Context, brokers []string, topic string) ([]*kgo.Record, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	if err == nil {
		err = ends.Error()
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil
	}
	total := 0
	ends.Each(func(end kadm.ListedOffset) { total += int(end.Offset) })
	var records []*kgo.Record
	for err == nil && len(records) < total {
		fetches := client.PollFetches(ctx)
		records = append(records, fetches.Records()...)
		err = fetches.Err()
	}
	return records, err
}
