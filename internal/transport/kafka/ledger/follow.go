package ledger

import (
	"context"
	"errors"
	"time"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/transport/kafka/client"
)

// follow keeps the state current until ctx ends.
func (l *Ledger) follow(ctx context.Context) {
	var r *reader
	// earlier is the state of a log that has to be read again.
	var earlier *state
	for ctx.Err() == nil {
		var err error
		if r == nil {
			r, err = l.load(ctx, earlier)
		} else {
			err = l.advance(ctx, r)
		}
		switch {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, errReplaced):
			l.log.Warn("reading the ledger again from its start", "cause", err)
			l.update(func() {
				if l.state != nil {
					earlier, l.state, l.complete = l.state, nil, false
				}
			})
			r = nil
		default:
			l.log.Error("cannot read the ledger; idempotent producers to enforced topics wait", "topic", Topic, "cause", err)
			l.noteTrouble(ctx, err)
			wait.For(ctx, time.Second)
		}
	}
}

// reader is a place in the log, with the epoch that proves the log unchanged before it.
type reader struct {
	position
	lastEpoch int32
}

// load reads the whole log. It holds the records until it has found a
// checkpoint, and upkeep bounds their number.
func (l *Ledger) load(ctx context.Context, earlier *state) (*reader, error) {
	start, err := l.topic.offset(ctx, client.LogStart)
	if err != nil {
		return nil, err
	}
	end, err := l.topic.offset(ctx, client.LogEnd)
	if err != nil {
		return nil, err
	}
	r := &reader{position: start, lastEpoch: -1}
	var log []logged
	for r.offset < end.offset {
		read, err := l.fetch(ctx, r)
		if err != nil {
			return nil, err
		}
		if len(read) == 0 {
			return nil, errReplaced // It has become shorter, and may never reach that end.
		}
		log = append(log, read...)
	}
	s, whole := restore(start.offset, log)
	// Only load changes l.id, so it needs no lock to read it.
	replaced := earlier != nil && (l.id != start.id || s.next < earlier.next)
	if s.loss == nil && (replaced || !whole || end.offset == 0) {
		var known map[string]bool
		if earlier != nil {
			known = earlier.topics
		}
		reported, err := l.reportLoss(ctx, known)
		if err != nil {
			return nil, err
		}
		if reported {
			return l.load(ctx, nil)
		}
	}
	if !whole {
		l.log.Error("the ledger's first records were deleted without a checkpoint; producers that had records dropped will each fail one batch",
			"topic", Topic, "remedy", "keep retention.ms=-1 and retention.bytes=-1 on it")
	}
	l.update(func() {
		l.state, l.id, l.trouble, l.unreadSince = s, start.id, nil, time.Time{}
		l.generation++
	})
	return r, nil
}

func (l *Ledger) advance(ctx context.Context, r *reader) error {
	read, err := l.fetch(ctx, r)
	if err != nil {
		return err
	}
	l.update(func() {
		l.trouble, l.unreadSince = nil, time.Time{}
		for _, one := range read {
			l.state.apply(one)
		}
	})
	return nil
}

// fetch reads and decodes the next records. It moves r only if it succeeds.
func (l *Ledger) fetch(ctx context.Context, r *reader) ([]logged, error) {
	records, err := l.topic.fetch(ctx, r.position, r.lastEpoch)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	read := make([]logged, len(records))
	for i, fetched := range records {
		decoded, err := decodeRecord(fetched.Value)
		if errors.Is(err, errNewerFormat) {
			return nil, err
		}
		if err != nil {
			l.log.Warn("skipped a record that no gateway wrote", "topic", Topic, "offset", fetched.Offset)
		}
		read[i] = logged{fetched.Offset, decoded}
	}
	last := records[len(records)-1]
	r.offset, r.lastEpoch = last.Offset+1, last.LeaderEpoch
	return read, nil
}
