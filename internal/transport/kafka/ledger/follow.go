package ledger

import (
	"context"
	"errors"
	"time"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/transport/kafka/client"
)

// follow applies the ledger's new records to the state until ctx ends.
func (l *Ledger) follow(ctx context.Context) {
	var r *reader
	// earlier keeps the old state after the topic was deleted or truncated, to tell what was lost.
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
			l.noteReadError(ctx, err)
			wait.For(ctx, time.Second)
		}
	}
}

// reader is a position in the ledger's topic. lastEpoch is the leader epoch of the last record read, by which
// the broker detects that the log was truncated (KIP-320).
type reader struct {
	position
	lastEpoch int32
}

// load reads the whole topic and replaces the state. It keeps all the records in memory, to find a checkpoint
// among them. Regular trimming bounds their number.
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
	var log []logRecord
	for r.offset < end.offset {
		read, err := l.fetch(ctx, r)
		if err != nil {
			return nil, err
		}
		if len(read) == 0 {
			return nil, errReplaced // The log has become shorter, and may never reach that end offset.
		}
		log = append(log, read...)
	}
	s, whole := restore(start.offset, log)
	// Only load changes l.id, so it can read l.id without the lock.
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
		l.state, l.id, l.readErr, l.unreadSince = s, start.id, nil, time.Time{}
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
		l.readErr, l.unreadSince = nil, time.Time{}
		for _, one := range read {
			l.state.apply(one)
		}
	})
	return nil
}

// fetch reads and decodes the next records. It moves r only if it succeeds.
func (l *Ledger) fetch(ctx context.Context, r *reader) ([]logRecord, error) {
	records, err := l.topic.fetch(ctx, r.position, r.lastEpoch)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	read := make([]logRecord, len(records))
	for i, fetched := range records {
		decoded, err := decodeRecord(fetched.Value)
		if errors.Is(err, errNewerFormat) {
			return nil, err
		}
		if err != nil {
			l.log.Warn("skipped a record that no gateway wrote", "topic", Topic, "offset", fetched.Offset)
		}
		read[i] = logRecord{fetched.Offset, decoded}
	}
	last := records[len(records)-1]
	r.offset, r.lastEpoch = last.Offset+1, last.LeaderEpoch
	return read, nil
}
