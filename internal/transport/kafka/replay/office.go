// Package replay reads dead letters back, and publishes those that now meet
// their contract, each gateway.id once.
//
// A record and the marker that names its letter are written in one transaction.
// A replay first takes its topic's transactional id, which ends whatever an
// earlier replay had open and keeps that one from committing again. Only then
// does it read the markers. So Kafka alone makes it once, whatever dies or stalls.
//
// Memory is bounded by working through the letters a window at a time.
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

// Office is the way to the dead letters of one cluster.
type Office struct {
	Reader client.Reader
	// Options sets up a further client with the gateway's identity.
	Options []kgo.Opt
	// Book counts what is published.
	Book *tally.Book

	// These replace windowSize, quietPeriod and maxFollowing in tests.
	window           int
	quiet, following time.Duration
}

// open returns the dead-letter topics that exist, with From last, since it has the newest letters.
// denied names the others that the gateway may not describe. Kafka does not say whether those exist.
func (o Office) open(ctx context.Context, s dlq.Selection) (topics []client.TopicReader, denied []string, _ error) {
	for _, name := range append(slices.Clip(s.Others), s.From) {
		letters, err := o.Reader.Open(ctx, name, s.Since)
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

// readLetters calls each for the letters of a span, until it returns errEnough or another error.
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
