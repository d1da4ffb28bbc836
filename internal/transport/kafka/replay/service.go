// Package replay lists dead letters, and publishes those that now meet their contract. Each
// gateway.id is published once.
//
// That guarantee rests on Kafka's transactions (KIP-98). A record is written in the same
// transaction as a replay marker that names its dead letter. A replay first takes its topic's
// transactional ID, which ends any open transaction of an earlier replay and fences that replay.
// Only then does it read the markers. So a replay that crashes or stalls cannot cause a duplicate.
//
// To bound its memory, a replay works through the dead letters in windows of limited size.
package replay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/client"
)

// Service lists, counts and replays the dead letters of one cluster.
type Service struct {
	Reader client.Reader
	// Options holds the brokers and the gateway's credentials, for creating a transactional client.
	Options []kgo.Opt
	// Book counts the records that are published.
	Book *tally.Aggregator

	// Tests set these fields to override windowSize, quietPeriod and maxFollowing.
	window           int
	quiet, following time.Duration
}

// open returns readers for the selection's existing dead-letter topics. s.From comes last, because it has the newest
// dead letters. denied lists the topics in s.Others that the gateway may not describe, which may or may not exist.
func (svc Service) open(ctx context.Context, s dlq.Selection) (topics []client.TopicReader, denied []string, _ error) {
	for _, name := range append(slices.Clip(s.Others), s.From) {
		letters, err := svc.Reader.Open(ctx, name, s.Since)
		switch {
		case err == nil:
			topics = append(topics, letters)
		case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		case errors.Is(err, kerr.TopicAuthorizationFailed) && name != s.From:
			denied = append(denied, name)
		default:
			return nil, nil, err
		}
	}
	return topics, denied, nil
}

// errEnough ends a read early.
var errEnough = errors.New("enough")

// readLetters calls each for the dead letters in a span, until each returns errEnough or another error.
func readLetters(ctx context.Context, letters client.TopicReader, span client.Span, each func(*dlq.Letter) error) error {
	err := letters.ReadSpan(ctx, span, func(r *kgo.Record) error {
		if l, ok := dlq.Parse(client.Message(r)); ok {
			return each(l)
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
