package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/transport/kafka/client"
)

const (
	maintenanceInterval = 5 * time.Second
	// A checkpoint is due after checkpointAfter records, or after recordsPerStream records for each stream and
	// claim if that is more. A large state is thus written less often.
	checkpointAfter  = 10_000
	recordsPerStream = 4
	// forgetAfter is the least time for which a stream is kept after its last entry.
	forgetAfter    = 24 * time.Hour
	forgetInterval = time.Hour
)

// maintain renews this replica's lease and keeps the ledger small, until ctx ends. Replicas need no coordination
// for this, because each record that they write names the offset or revision for which it is valid.
func (l *Ledger) maintain(ctx context.Context) {
	var swept, released time.Time
	// The jitter keeps replicas from writing the same checkpoint together.
	for wait.For(ctx, maintenanceInterval/2+rand.N(maintenanceInterval)) {
		now := time.Now()
		if l.readable() != nil || l.renew(ctx, now) != nil {
			continue // Healthy reports this failure, and so does each batch that it delays.
		}
		var err error
		if now.Sub(released) > renewInterval {
			released = now
			err = errors.Join(l.releaseAbandoned(ctx), l.expireSilent(ctx))
		}
		if now.Sub(swept) > forgetInterval {
			swept = now
			err = errors.Join(err, l.forget(ctx, now))
		}
		if l.checkpointDue() {
			err = errors.Join(err, l.checkpoint(ctx))
		}
		if err != nil && ctx.Err() == nil {
			l.log.Warn("cannot trim the ledger, so it keeps growing", "topic", Topic, "cause", err)
		}
	}
}

func (l *Ledger) checkpointDue() (due bool) {
	l.read(func(s *state) {
		due = s.next-s.checkpointed >= int64(max(checkpointAfter, recordsPerStream*(len(s.streams)+s.claims.count)))
	})
	return due
}

// checkpointItems returns the state as it was before offset covers. It returns nothing while the state is loading.
func (l *Ledger) checkpointItems() (saved []checkpointItem, covers int64, generation int) {
	l.read(func(s *state) { saved, covers, generation = s.save(), s.next, l.generation })
	return saved, covers, generation
}

// checkpoint writes the state into the log, then deletes the records that it covers.
func (l *Ledger) checkpoint(ctx context.Context) error {
	saved, covers, generation := l.checkpointItems()
	records, err := checkpointRecords(saved, covers)
	if err != nil || covers == 0 {
		return err
	}
	// Write one part at a time, so that no batch's entry waits behind the whole checkpoint.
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

// forget removes the streams that have had no entry for forgetAfter, if their leader has forgotten the producer
// or has seen a newer epoch.
func (l *Ledger) forget(ctx context.Context, now time.Time) error {
	saved, _, _ := l.checkpointItems()
	old := map[client.TopicPartition][]checkpointItem{}
	for _, one := range saved {
		if one.History.Revision != 0 && now.Sub(time.UnixMilli(one.History.At)) > forgetAfter {
			old[one.Stream.partition()] = append(old[one.Stream.partition()], one)
		}
	}
	for p, streams := range old {
		held, err := l.producers.atLeader(ctx, p)
		if err != nil {
			continue // Keeping a stream is always safe, and the next round tries again.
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
