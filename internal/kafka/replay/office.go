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
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/kafka/deadletter"
	"contractgateway/internal/kafka/recorded"
	"contractgateway/internal/tally"
)

// windowSize bounds the letters whose ids are in memory.
const windowSize = 100_000

// retryReach is how many offsets past a window are searched for later attempts at its letters.
const retryReach = windowSize

// Office is the way to the dead letters of one cluster.
type Office struct {
	Reader recorded.Reader
	// Options sets up a further client with the gateway's identity.
	Options []kgo.Opt
	// Book counts what is published.
	Book *tally.Book

	// window replaces windowSize in tests.
	window int
}

// Selection is some letters of one topic.
type Selection struct {
	// From is the dead-letter topic.
	From string
	deadletter.Filter
}

// open gives a dead-letter topic that does not exist no spans.
func (o Office) open(ctx context.Context, s Selection) (recorded.Topic, error) {
	letters, err := o.Reader.Open(ctx, s.From, s.Since)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return recorded.Topic{}, nil
	}
	return letters, err
}

// errEnough ends a read early.
var errEnough = errors.New("enough")

// readLetters calls each for the letters of a span, until it returns errEnough or another error.
func readLetters(ctx context.Context, letters recorded.Topic, span recorded.Span, each func(*deadletter.Letter) error) error {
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

// window is a stretch of one partition of letters, and what is known of the diverted ones that were chosen.
type window struct {
	span  recorded.Span
	fates map[deadletter.ID]Fate
	// refused holds those whose producer was told of a failure at its last attempt.
	refused map[deadletter.ID]bool
	// published says of their contents whether a replay has published the same.
	published map[digest]bool
	oldest    time.Time
}

// windows calls each for one window after another. It shows every chosen letter to survey first.
func (o Office) windows(ctx context.Context, s Selection, letters recorded.Topic, settled bool, survey func(*deadletter.Letter), each func(*window) error) error {
	size := o.window
	if size == 0 {
		size = windowSize
	}
	for _, rest := range letters.Spans {
		for rest.From < rest.To {
			w := &window{span: rest, fates: map[deadletter.ID]Fate{}, refused: map[deadletter.ID]bool{}, published: map[digest]bool{}}
			err := readLetters(ctx, letters, rest, func(l *deadletter.Letter) error {
				if _, known := w.fates[l.ID]; known {
					w.refused[l.ID] = l.Outcome == deadletter.Rejected
				} else if l.Outcome == deadletter.Diverted && s.Matches(l) {
					if len(w.fates) < size {
						w.add(l)
						survey(l)
					} else {
						w.span.To = min(w.span.To, l.Offset)
					}
				}
				if l.Offset >= w.span.To+retryReach {
					return errEnough
				}
				return nil
			})
			if err == nil && len(w.fates) > 0 {
				err = o.readMarks(ctx, s.Topic, w.oldest, settled, w.mark)
			}
			if err == nil {
				err = each(w)
			}
			if err != nil {
				return err
			}
			rest.From = w.span.To
		}
	}
	return nil
}

func (w *window) add(l *deadletter.Letter) {
	w.fates[l.ID], w.published[contentOf(&l.Original)] = Waiting, false
	if w.oldest.IsZero() || l.Written.Before(w.oldest) {
		w.oldest = l.Written
	}
}

func (w *window) mark(id deadletter.ID, content digest, fate Fate) {
	if _, ours := w.fates[id]; ours {
		w.fates[id] = fate
	}
	if _, ours := w.published[content]; ours && fate == Published {
		w.published[content] = true
	}
}
