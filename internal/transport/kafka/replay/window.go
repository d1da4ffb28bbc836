package replay

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
)

// windowSize bounds the letters whose ids are in memory.
const windowSize = 100_000

// retryReach is how many offsets past a window are searched for later attempts at its letters.
const retryReach = windowSize

// windowing says which letters a window holds, and what it learns about them.
type windowing struct {
	dlq.Selection
	includeRejected bool
	// settled makes it wait for markers that are still being committed.
	settled bool
	// firstMarker is the offset of the first marker that counts.
	firstMarker int64
	// followKeys makes it prepare the history of its letters' keys.
	followKeys bool
}

// window is a stretch of one partition of letters, and what is known of those that were chosen.
type window struct {
	span    client.Span
	letters map[dlq.ID]*letterState
	// published says of their contents whether a replay has published the same.
	published map[digest]bool
	oldest    time.Time
	keys      history
	// changeEvents says that a letter with a key holds a change event.
	changeEvents bool
}

type letterState struct {
	written time.Time
	fate    dlq.Fate
	// refused says that its producer was told of a failure at the last attempt.
	refused bool
}

// windows calls each for one window after another.
func (o Office) windows(ctx context.Context, letters client.TopicReader, how windowing, each func(*window) error) error {
	for _, rest := range letters.Spans {
		for rest.From < rest.To {
			w, err := o.nextWindow(ctx, letters, rest, how)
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

func (o Office) nextWindow(ctx context.Context, letters client.TopicReader, rest client.Span, how windowing) (*window, error) {
	w := &window{span: rest, letters: map[dlq.ID]*letterState{}, published: map[digest]bool{}, keys: newHistory()}
	err := readLetters(ctx, letters, rest, func(l *dlq.Letter) error {
		known := w.letters[l.ID]
		switch {
		case known != nil:
			known.refused = l.Outcome == dlq.Rejected
		case l.Outcome == dlq.Rejected && !how.includeRejected || !how.Matches(l):
		case len(w.letters) < cmp.Or(o.window, windowSize):
			w.add(l)
		default:
			w.span.To = min(w.span.To, l.Offset)
		}
		if how.followKeys && l.Original.Key != nil && l.Offset < w.span.To && w.letters[l.ID] != nil {
			w.keys.watch(l)
			w.changeEvents = w.changeEvents || dlq.IsChangeEvent(&l.Original)
		}
		if l.Offset >= w.span.To+retryReach {
			return errEnough
		}
		return nil
	})
	if err != nil || len(w.letters) == 0 {
		return w, err
	}
	return w, o.readMarks(ctx, how.Topic, w.oldest, how.settled, func(d decision, marker *kgo.Record) {
		w.keys.noteDecision(d, marker)
		if marker.Offset >= how.firstMarker {
			w.mark(d)
		}
	})
}

func (w *window) add(l *dlq.Letter) {
	w.letters[l.ID], w.published[contentOf(&l.Original)] = &letterState{written: l.Written, refused: l.Outcome == dlq.Rejected}, false
	if w.oldest.IsZero() || l.Written.Before(w.oldest) {
		w.oldest = l.Written
	}
}

func (w *window) mark(d decision) {
	if l := w.letters[d.id]; l != nil {
		l.fate = d.fate
	}
	if _, ours := w.published[d.content]; ours && d.fate == dlq.Published {
		w.published[d.content] = true
	}
}
