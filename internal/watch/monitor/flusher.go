package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"contractgateway/internal/store"
	"contractgateway/internal/tally"
)

const (
	// flushTimeout bounds one flush, and all those at the end.
	flushTimeout = 5 * time.Second
	// The counts that a replica could not flush when it stopped are in a file with such a name.
	unsentPrefix, unsentSuffix = "counts-", ".json"
)

// Flusher hands one replica's counts to the store. While the store is down it
// keeps them, within the bounds of a tally.Backlog, and across a clean restart.
type Flusher struct {
	options Options
	replica store.Replica
	backlog tally.Backlog
	trouble trouble
}

// NewFlusher must be called before the replica takes records.
func NewFlusher(options Options) *Flusher {
	now := time.Now().Truncate(time.Millisecond)
	return &Flusher{
		options: options, replica: store.Replica{ID: options.Replica, Started: now, Counted: now},
		trouble: trouble{log: options.Log, broken: "keeping counts until the registry is back", mended: "counts reach the registry again"},
	}
}

// Run flushes until the context ends, and then a last time.
func (f *Flusher) Run(ctx context.Context) {
	// The watch waits only for the replicas that it knows of.
	f.backlog.Add(nil, f.replica.Counted)
	for adopted := false; ; {
		err := f.send(ctx)
		if err == nil && !adopted {
			err = f.sendUnsent(ctx)
			adopted = err == nil
		}
		if ctx.Err() == nil {
			f.trouble.note(err)
		}
		if !await(ctx, f.options.Catalog, 0) {
			break
		}
		f.drain(time.Now().Truncate(paceOf(f.options.Catalog.Snapshot())))
	}

	f.drain(time.Now())
	f.replica.Ended = true
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if f.send(ctx) != nil {
		if err := f.saveUnsent(); err != nil {
			f.options.Log.Warn("counts are lost: neither the registry nor the data folder takes them", "cause", err)
		}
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

// unsent is what a stopped replica leaves in its data folder.
type unsent struct {
	Replica store.Replica
	Flushes []tally.Flush
}

func (f *Flusher) saveUnsent() error {
	left := unsent{Replica: f.replica}
	_ = f.backlog.Send(func(flush tally.Flush) error { // This sender cannot fail.
		left.Flushes = append(left.Flushes, flush)
		return nil
	})
	text, err := json.Marshal(left)
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(f.options.Data, unsentPrefix+f.replica.ID+unsentSuffix), text)
}

// sendUnsent flushes in the name of the stopped replicas. So it does no harm
// if it is cut short and done again, or done by two that share a folder.
func (f *Flusher) sendUnsent(ctx context.Context) error {
	for _, path := range unsentFiles(f.options.Data, unsentPrefix) {
		left, err := readUnsent(path)
		if err != nil {
			f.options.Log.Warn("skipping counts left by an earlier run", "file", path, "cause", err, "remedy", "delete the file")
			continue
		}
		for _, flush := range left.Flushes {
			if err := f.sendOne(ctx, left.Replica, flush); err != nil {
				return err
			}
		}
		_ = os.Remove(path) // If it stays, the next run sends it to no effect.
	}
	return nil
}

func readUnsent(path string) (left unsent, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return left, err
	}
	if err := json.Unmarshal(text, &left); err != nil {
		return left, fmt.Errorf("the file is damaged: %w", err)
	}
	if left.Replica.ID == "" {
		return left, errors.New("the file names no replica")
	}
	return left, nil
}
