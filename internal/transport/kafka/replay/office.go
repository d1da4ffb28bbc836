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

	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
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

// Selection is some letters of one topic.
type Selection struct {
	// From is the topic's dead-letter topic. Others may hold its letters too:
	// those of its other versions, and those that it had earlier.
	From   string
	Others []string
	deadletter.Filter
	// State narrows a list, unless it is empty. A replay has its own options for that.
	State State
}

// open returns the dead-letter topics that exist, with From last, since it has the newest letters.
// denied names the others that the gateway may not describe. Kafka does not say whether those exist.
func (o Office) open(ctx context.Context, s Selection) (topics []client.TopicReader, denied []string, _ error) {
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
func readLetters(ctx context.Context, letters client.TopicReader, span client.Span, each func(*deadletter.Letter) error) error {
	err := letters.ReadSpan(ctx, span, func(r *kgo.Record) error {
		if l, ok := deadletter.Parse(r); ok {
			return each(l)
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
