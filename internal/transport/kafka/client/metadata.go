package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ListOffsets takes these values in place of a timestamp, to return a partition's end or start offset.
const (
	LogEnd   = -1
	LogStart = -2
)

// ErrIncomplete means that a response leaves out a topic or partition that the request named.
var ErrIncomplete = errors.New("the broker's response leaves out a topic or partition")

// TopicMetadata describes one topic without auto-creating it. It also returns the topic's error code as an error.
func TopicMetadata(ctx context.Context, broker kmsg.Requestor, name string) (*kmsg.MetadataResponseTopic, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	resp, err := req.RequestWith(ctx, broker)
	if err != nil || len(resp.Topics) != 1 {
		return nil, cmp.Or(err, ErrIncomplete)
	}
	return &resp.Topics[0], kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// Leader returns the broker ID of a partition's leader.
func Leader(topic *kmsg.MetadataResponseTopic, partition int32) (int32, error) {
	for _, p := range topic.Partitions {
		if p.Partition == partition && p.Leader >= 0 {
			return p.Leader, nil
		}
	}
	return -1, kerr.LeaderNotAvailable
}

// LookupTopic is TopicMetadata with retries, for up to timeout. A topic that does not exist fails at once.
func LookupTopic(ctx context.Context, broker kmsg.Requestor, name string, timeout time.Duration) (topic *kmsg.MetadataResponseTopic, err error) {
	err = Retry(ctx, timeout, func(ctx context.Context) (err error) {
		topic, err = TopicMetadata(ctx, broker, name)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return backoff.Permanent(err)
		} else if err == nil && len(topic.Partitions) == 0 {
			return ErrIncomplete
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look up topic %s: %w", name, err)
	}
	return topic, nil
}

// ListTopics returns the names of all the topics that the client may describe.
func ListTopics(ctx context.Context, broker kmsg.Requestor) (names []string, err error) {
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, broker)
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		if topic.Topic != nil {
			names = append(names, *topic.Topic)
		}
	}
	return names, nil
}

// TopicConfigs returns all of a topic's settings, by name.
func TopicConfigs(ctx context.Context, kafka *kgo.Client, name string) (map[string]string, error) {
	configs := map[string]string{}
	err := retryRead(ctx, func(ctx context.Context) error {
		described, err := kadm.NewClient(kafka).DescribeTopicConfigs(ctx, name)
		if err != nil || len(described) != 1 {
			return cmp.Or(err, ErrIncomplete)
		}
		for _, c := range described[0].Configs {
			configs[c.Key] = c.MaybeValue()
		}
		return described[0].Err
	})
	if err != nil {
		return nil, fmt.Errorf("read the configuration of topic %s: %w", name, err)
	}
	return configs, nil
}
