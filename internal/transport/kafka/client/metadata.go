// Package client puts plain requests to Kafka. A client's own helpers may answer
// from a cache, or paper over a topic that was deleted and created again.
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

// What ListOffsets takes in place of a timestamp.
const (
	LogEnd   = -1
	LogStart = -2
)

// ErrIncomplete reports an answer that lacks what was asked for.
var ErrIncomplete = errors.New("the broker's answer leaves out a topic or partition")

// TopicMetadata describes one topic, without creating it. The topic's own error is returned too.
func TopicMetadata(ctx context.Context, broker kmsg.Requestor, name string) (*kmsg.MetadataResponseTopic, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	resp, err := req.RequestWith(ctx, broker)
	if err != nil || len(resp.Topics) != 1 {
		return nil, cmp.Or(err, ErrIncomplete)
	}
	return &resp.Topics[0], kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// Leader finds a partition's leader in a topic's description.
func Leader(topic *kmsg.MetadataResponseTopic, partition int32) (int32, error) {
	for _, p := range topic.Partitions {
		if p.Partition == partition && p.Leader >= 0 {
			return p.Leader, nil
		}
	}
	return -1, kerr.LeaderNotAvailable
}

// Retry repeats a call while leaders move, for up to timeout, or until it gives
// an error that Kafka or backoff.Permanent marks as final. It returns the last
// error that the end of the time did not cause.
func Retry(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var last error
	attempt := func() error {
		err := call(ctx)
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if code, ok := errors.AsType[*kerr.Error](err); ok && !code.Retriable {
			return backoff.Permanent(err)
		}
		return err
	}
	pace := backoff.NewExponentialBackOff(backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(500*time.Millisecond))
	if backoff.Retry(attempt, backoff.WithContext(pace, ctx)) != nil {
		return Classify(last)
	}
	return nil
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
