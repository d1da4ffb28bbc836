package monitor

import (
	"context"
	"slices"
	"time"

	"contractgateway/internal/health/profile"
)

const (
	// windowPaces is the longest that a window stays open, in paces.
	windowPaces = 30
	// windowsAtOnce keeps a transaction short, since counts wait for it.
	windowsAtOnce = 25

	pruneProfilesEvery = time.Minute
)

// ProfileFlusher hands one replica's profiles to the store. While the store is
// down they stay in the collector, within its bounds, and across a clean restart
// they wait in the data folder.
type ProfileFlusher struct {
	options   Options
	collector *profile.Collector
	queue     profileQueue
	unsent    unsent[profileQueue]
	trouble   trouble
}

// profileQueue is the windows that have been drained but not stored.
type profileQueue struct {
	Replica string `json:"Replica"`
	// Sent is the number of the last flush that the store is known to have.
	Sent    int64              `json:"Sent"`
	Flushes [][]profile.Window `json:"Flushes"`
}

func (q profileQueue) whole() bool {
	return q.Replica != "" && !slices.ContainsFunc(slices.Concat(q.Flushes...), func(w profile.Window) bool { return w.Profile == nil })
}

// NewProfileFlusher makes a ProfileFlusher.
func NewProfileFlusher(options Options, collector *profile.Collector) *ProfileFlusher {
	return &ProfileFlusher{
		options: options, collector: collector, queue: profileQueue{Replica: options.Replica},
		unsent:  unsent[profileQueue]{options, "profiles"},
		trouble: trouble{log: options.Log, broken: "keeping profiles until the registry is back", mended: "profiles reach the registry again"},
	}
}

// Run flushes until the context ends, and then a last time.
func (f *ProfileFlusher) Run(ctx context.Context) {
	var pruned time.Time
	var skipped int64
	for adopted := false; f.options.await(ctx, 0); {
		if len(f.queue.Flushes) == 0 {
			f.drain(windowPaces * f.options.pace())
		}
		err := f.send(ctx, &f.queue)
		if err == nil && !adopted {
			err = f.unsent.adopt(func(left profileQueue) error { return f.send(ctx, &left) })
			adopted = err == nil
		}
		if err == nil && time.Since(pruned) >= pruneProfilesEvery {
			pruned, err = time.Now(), f.prune(ctx)
			if total := f.collector.Skipped(); total > skipped {
				f.options.Log.Warn("some records were not profiled: there are too many topics, producers and fields", "records", total-skipped,
					"remedy", "set mode: off for topics that need no contract")
				skipped = total
			}
			if failure := f.collector.TakeFailure(); failure != nil {
				f.options.Log.Error("some records were not profiled", "cause", failure)
			}
		}
		if ctx.Err() == nil {
			f.trouble.note(err)
		}
	}

	f.drain(0)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if f.send(ctx, &f.queue) != nil {
		f.unsent.save(f.queue)
	}
}

func (f *ProfileFlusher) drain(age time.Duration) {
	f.queue.Flushes = slices.AppendSeq(f.queue.Flushes, slices.Chunk(f.collector.Drain(time.Now(), age), windowsAtOnce))
}

func (f *ProfileFlusher) send(ctx context.Context, q *profileQueue) error {
	for len(q.Flushes) > 0 {
		ctx, cancel := context.WithTimeout(ctx, passTimeout)
		err := f.options.Store.FlushProfiles(ctx, q.Replica, q.Sent+1, q.Flushes[0], time.Now())
		cancel()
		if err != nil {
			return err
		}
		q.Sent, q.Flushes = q.Sent+1, q.Flushes[1:]
	}
	q.Flushes = nil
	return nil
}

func (f *ProfileFlusher) prune(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	return f.options.Store.PruneProfiles(ctx, time.Now())
}
