package monitor

import (
	"context"
	"time"

	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
)

// flushTimeout bounds one flush, and all those at the end.
const flushTimeout = 5 * time.Second

// Flusher hands one replica's counts to the store. While the store is down it
// keeps them, within the bounds of a tally.Backlog, and across a clean restart.
type Flusher struct {
	options Options
	replica store.Replica
	backlog tally.Backlog
	unsent  unsent[countsLeft]
	trouble trouble
}

// NewFlusher must be called before the replica takes records.
func NewFlusher(options Options) *Flusher {
	now := time.Now().Truncate(time.Millisecond)
	return &Flusher{
		options: options, replica: store.Replica{ID: options.Replica, Started: now, Counted: now},
		unsent:  unsent[countsLeft]{options, "counts"},
		trouble: trouble{log: options.Log, broken: "keeping counts until the registry is back", mended: "counts reach the registry again"},
	}
}

// Failure says why the last flush failed, or is nil. Every flush writes, so it shows a store that can only be read.
func (f *Flusher) Failure() error { return f.trouble.failure() }

// Run flushes until the context ends, and then a last time.
func (f *Flusher) Run(ctx context.Context) {
	// The watch waits only for the replicas that it knows of.
	f.backlog.Add(nil, f.replica.Counted)
	for adopted := false; ; {
		err := f.send(ctx)
		if err == nil && !adopted {
			err = f.unsent.adopt(func(left countsLeft) error { return f.sendLeft(ctx, left) })
			adopted = err == nil
		}
		if ctx.Err() == nil {
			f.trouble.note(err)
		}
		if !f.options.await(ctx, 0) {
			break
		}
		f.drain(time.Now().Truncate(f.options.pace()))
	}

	f.drain(time.Now())
	f.replica.Ended = true
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if f.send(ctx) != nil {
		f.unsent.save(countsLeft{f.replica, f.backlog.Waiting()})
	}
}

func (f *Flusher) drain(counted time.Time) {
	// The store tells flushes apart by their time, so that moves on even if the clock goes back.
	f.replica.Counted = tally.Later(counted.Truncate(time.Millisecond), f.replica.Counted.Add(time.Millisecond))
	f.backlog.Add(f.options.Drain(), f.replica.Counted)
}

func (f *Flusher) send(ctx context.Context) error {
	return f.backlog.Send(func(flush tally.Flush) error { return f.sendOne(ctx, f.replica, flush) })
}

// sendOne says that the replica has ended only with its last flush.
func (f *Flusher) sendOne(ctx context.Context, r store.Replica, flush tally.Flush) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	r.Counted, r.Ended = flush.Counted, r.Ended && flush.Counted.Equal(r.Counted)
	return f.options.Store.Flush(ctx, r, flush.Entries)
}

// countsLeft is what a stopped replica leaves of its backlog.
type countsLeft struct {
	Replica store.Replica `json:"Replica"`
	Flushes []tally.Flush `json:"Flushes"`
}

func (c countsLeft) whole() bool { return c.Replica.ID != "" }

func (f *Flusher) sendLeft(ctx context.Context, left countsLeft) error {
	for _, flush := range left.Flushes {
		if err := f.sendOne(ctx, left.Replica, flush); err != nil {
			return err
		}
	}
	return nil
}
