package monitor

import (
	"context"
	"time"

	"contractgateway/internal/base/logonce"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
)

// flushTimeout limits one flush. At shutdown, it limits all remaining flushes together.
const flushTimeout = 5 * time.Second

// Flusher writes one replica's counts to the store. While the store is down, it keeps them
// in a bounded tally.Backlog, which it saves in the data folder at a clean shutdown.
type Flusher struct {
	options Options
	replica store.Replica
	backlog tally.Backlog
	unsent  unsent[unsentCounts]
	log     logonce.Log
}

// NewFlusher returns a Flusher. Call it before the replica takes records.
func NewFlusher(options Options) *Flusher {
	now := time.Now().Truncate(time.Millisecond)
	return &Flusher{
		options: options, replica: store.Replica{ID: options.Replica, Started: now, Counted: now},
		unsent: unsent[unsentCounts]{options, "counts"},
		log:    logonce.Log{Logger: options.Log, Recovered: "counts reach the registry again"},
	}
}

// Failure returns the error of the last flush, or nil. Every flush writes, so this also detects a read-only database.
func (f *Flusher) Failure() error { return f.log.Err() }

// Run flushes until the context ends, and then a last time.
func (f *Flusher) Run(ctx context.Context) {
	// Register with an empty flush, because the lease holder waits only for the replicas that it knows about.
	f.backlog.Add(nil, f.replica.Counted)
	for resent := false; ; {
		err := f.send(ctx)
		if err == nil && !resent {
			err = f.unsent.resend(func(saved unsentCounts) error { return f.sendUnsent(ctx, saved) })
			resent = err == nil
		}
		if ctx.Err() == nil {
			f.log.Result("keeping counts until the registry is back", err)
		}
		if !f.options.await(ctx, 0) {
			break
		}
		f.drain(time.Now().Truncate(f.options.interval()))
	}

	f.drain(time.Now())
	f.replica.Ended = true
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if f.send(ctx) != nil {
		f.unsent.save(unsentCounts{f.replica, f.backlog.Waiting()})
	}
}

func (f *Flusher) drain(counted time.Time) {
	// The store identifies a flush by its time, so that time must advance even if the clock goes back.
	f.replica.Counted = tally.Later(counted.Truncate(time.Millisecond), f.replica.Counted.Add(time.Millisecond))
	f.backlog.Add(f.options.Drain(), f.replica.Counted)
}

func (f *Flusher) send(ctx context.Context) error {
	return f.backlog.Send(func(flush tally.Flush) error { return f.sendOne(ctx, f.replica, flush) })
}

// sendOne stores one flush. It marks the replica as ended only with the replica's last flush.
func (f *Flusher) sendOne(ctx context.Context, r store.Replica, flush tally.Flush) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	r.Counted, r.Ended = flush.Counted, r.Ended && flush.Counted.Equal(r.Counted)
	return f.options.Store.Flush(ctx, r, flush.Entries)
}

// unsentCounts is the backlog that a stopped replica saved in the data folder.
type unsentCounts struct {
	Replica store.Replica `json:"Replica"`
	Flushes []tally.Flush `json:"Flushes"`
}

func (c unsentCounts) valid() bool { return c.Replica.ID != "" }

func (f *Flusher) sendUnsent(ctx context.Context, saved unsentCounts) error {
	for _, flush := range saved.Flushes {
		if err := f.sendOne(ctx, saved.Replica, flush); err != nil {
			return err
		}
	}
	return nil
}
