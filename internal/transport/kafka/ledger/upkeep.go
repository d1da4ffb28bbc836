package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"contractgateway/internal/base/wait"
)

const (
	upkeepInterval = 5 * time.Second
	// A checkpoint is due after this many records, or recordsPerStream for each
	// stream and claim if that is more, which keeps its cost in proportion.
	checkpointAfter  = 10_000
	recordsPerStream = 4
	// forgetAfter is how long a stream is kept after its last entry, even if
	// its leader has forgotten the producer.
	forgetAfter    = 24 * time.Hour
	forgetInterval = time.Hour
)

// keepUp bounds the ledger. Any replica may do this at any time, because
// checkpoints and forgets only count where the log shows that they hold.
func (l *Ledger) keepUp(ctx context.Context) {
	var swept, released time.Time
	for {
		// The jitter keeps replicas from writing the same checkpoint together.
		if !wait.For(ctx, upkeepInterval/2+rand.N(upkeepInterval)) {
			return
		}
		now := time.Now()
		if l.readable() != nil || l.renew(ctx, now) != nil {
			continue // Healthy reports the failure, and so do the batches that it holds up.
		}
		var err error
		if now.Sub(released) > renewInterval {
			released, err = now, errors.Join(l.releaseAbandoned(ctx), l.expireSilent(ctx))
		}
		if now.Sub(swept) > forgetInterval {
			swept, err = now, errors.Join(err, l.forget(ctx, now))
		}
		if l.checkpointDue() {
			err = errors.Join(err, l.checkpoint(ctx))
		}
		if err != nil && ctx.Err() == nil {
			l.log.Warn("cannot trim the ledger, so it keeps growing", "topic", Topic, "cause", err)
		}
	}
}

func (l *Ledger) checkpointDue() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	s := l.state
	return s != nil && s.next-s.checkpointed >= int64(max(checkpointAfter, recordsPerStream*(len(s.streams)+s.claims.count)))
}

// snapshot returns every stream as it stood before an offset. It is empty while loading.
func (l *Ledger) snapshot() (saved []savedStream, covers int64, generation int) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.state == nil {
		return nil, 0, 0
	}
	return l.state.save(), l.state.next, l.generation
}

// checkpoint writes the state into the log, then deletes the records that it covers.
func (l *Ledger) checkpoint(ctx context.Context) error {
	saved, covers, generation := l.snapshot()
	records, err := checkpointRecords(saved, covers)
	if err != nil || covers == 0 {
		return err
	}
	// One part at a time, so that batches' entries never wait behind all of them.
	for _, r := range records {
		after, err := l.write(ctx, r)
		if err != nil {
			return err
		}
		if after.generation != generation {
			return errReplaced
		}
	}
	if err := l.topic.trim(ctx, covers); err != nil {
		return fmt.Errorf("delete the records before a checkpoint: %w", err)
	}
	return nil
}

// forget removes the streams that are old and that their leader has given up.
func (l *Ledger) forget(ctx context.Context, now time.Time) error {
	saved, _, _ := l.snapshot()
	old := map[partition][]savedStream{}
	for _, one := range saved {
		if one.History.Revision != 0 && now.Sub(time.UnixMilli(one.History.At)) > forgetAfter {
			old[one.Stream.partition()] = append(old[one.Stream.partition()], one)
		}
	}
	for p, streams := range old {
		held, err := l.producers.atLeader(ctx, p)
		if err != nil {
			continue // Keeping a stream is always safe, and the next sweep asks again.
		}
		var records []*record
		for _, one := range streams {
			if producer, known := held[one.Stream.Producer]; !known || producer.epoch > one.Stream.Epoch {
				records = append(records, &record{Stream: one.Stream, Forget: &forgetRecord{Revision: one.History.Revision}})
			}
		}
		if err := l.writeAll(ctx, records); err != nil {
			return err
		}
	}
	return nil
}
