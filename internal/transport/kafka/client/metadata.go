// Package client puts plain requests to Kafka. A client's own helpers may answer
// from a cache, or paper over a topic that was deleted and created again.
package client

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kerr"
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
		return last
	}
	return nil
}
