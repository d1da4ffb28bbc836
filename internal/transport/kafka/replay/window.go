package replay

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
)

// windowSize bounds the dead letters whose IDs are held in memory at once.
const windowSize = 100_000

// retryLookahead is how many offsets past a window are searched for producers' retries of the window's dead letters.
const retryLookahead = windowSize

// windowOptions says which dead letters a window holds, and how their replay markers are read.
type windowOptions struct {
	dlq.Selection
	includeRejected bool
	// waitForCommits waits for markers that are still being committed. requireMarkers makes it
	// an error if the marker topic does not exist.
	waitForCommits, requireMarkers bool
	// firstMarker is the lowest offset of a marker that counts. Dead letters in earlier markers are replayed again.
	firstMarker int64
	// followKeys tracks the dead letters' keys, so that later records with the same keys can be found.
	followKeys bool
}

// window is a range of offsets in one dead-letter partition, with the state of the selected dead letters in it.
type window struct {
	span    client.Span
	letters map[dlq.ID]*letterState
	// published has an entry for each dead letter's content. It is true if a replay has published that content.
	published map[digest]bool
	oldest    time.Time
	keys      history
	// changeEvents says that the window has a dead letter with a key whose value is a change event.
	changeEvents bool
}

type letterState struct {
	written time.Time
	action  dlq.ReplayAction
	// rejected says that the producer was told of a failure at its latest attempt to send the record.
	rejected bool
}

// windows divides the dead letters into windows, and calls each for one window at a time.
func (svc Service) windows(ctx context.Context, letters client.TopicReader, options windowOptions, each func(*window) error) error {
	for _, rest := range letters.Spans {
		for rest.From < rest.To {
			w, err := svc.nextWindow(ctx, letters, rest, options)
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

func (svc Service) nextWindow(ctx context.Context, letters client.TopicReader, rest client.Span, options windowOptions) (*window, error) {
	w := &window{span: rest, letters: map[dlq.ID]*letterState{}, published: map[digest]bool{}, keys: newHistory()}
	err := readLetters(ctx, letters, rest, func(l *dlq.Letter) error {
		known := w.letters[l.ID]
		switch {
		case known != nil:
			known.rejected = l.Outcome == dlq.Rejected
		case l.Outcome == dlq.Rejected && !options.includeRejected || !options.Matches(l):
		case len(w.letters) < cmp.Or(svc.window, windowSize):
			w.add(l)
		default:
			w.span.To = min(w.span.To, l.Offset)
		}
		if options.followKeys && l.Original.Key != nil && l.Offset < w.span.To && w.letters[l.ID] != nil {
			w.keys.watch(l)
			w.changeEvents = w.changeEvents || dlq.IsChangeEvent(&l.Original)
		}
		if l.Offset >= w.span.To+retryLookahead {
			return errEnough
		}
		return nil
	})
	if err != nil || len(w.letters) == 0 {
		return w, err
	}
	return w, svc.readMarkers(ctx, options, w.oldest, func(d decision, marker *kgo.Record) {
		w.keys.noteDecision(d, marker)
		if marker.Offset >= options.firstMarker {
			w.apply(d)
		}
	})
}

func (w *window) add(l *dlq.Letter) {
	w.letters[l.ID] = &letterState{written: l.Written, rejected: l.Outcome == dlq.Rejected}
	w.published[contentOf(&l.Original)] = false
	if w.oldest.IsZero() || l.Written.Before(w.oldest) {
		w.oldest = l.Written
	}
}

func (w *window) apply(d decision) {
	if l := w.letters[d.id]; l != nil {
		l.action = d.action
	}
	if _, ours := w.published[d.content]; ours && d.action == dlq.Published {
		w.published[d.content] = true
	}
}
