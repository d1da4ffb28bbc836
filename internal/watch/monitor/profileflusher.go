package monitor

import (
	"context"
	"slices"
	"time"

	"contractgateway/internal/base/logonce"
	"contractgateway/internal/health/profile"
)

const (
	// windowIntervals is the longest that a profile window stays open, in flush intervals.
	windowIntervals = 30
	// windowsPerFlush keeps a transaction short, because flushes of counts wait for the same lock.
	windowsPerFlush = 25

	pruneProfilesEvery = time.Minute
)

// ProfileFlusher writes one replica's profiles to the store. While the store is down, they
// stay in the bounded collector. At a clean shutdown they are saved in the data folder.
type ProfileFlusher struct {
	options   Options
	collector *profile.Collector
	queue     profileQueue
	unsent    unsent[profileQueue]
	log       logonce.Log
}

// profileQueue holds the windows that have been taken from the collector but are not stored yet.
type profileQueue struct {
	Replica string `json:"Replica"`
	// Sent is the number of the last flush that the store is known to have.
	Sent    int64              `json:"Sent"`
	Flushes [][]profile.Window `json:"Flushes"`
}

func (q profileQueue) valid() bool {
	return q.Replica != "" && !slices.ContainsFunc(slices.Concat(q.Flushes...), func(w profile.Window) bool { return w.Profile == nil })
}

// NewProfileFlusher returns a ProfileFlusher for the collector.
func NewProfileFlusher(options Options, collector *profile.Collector) *ProfileFlusher {
	return &ProfileFlusher{
		options: options, collector: collector, queue: profileQueue{Replica: options.Replica},
		unsent: unsent[profileQueue]{options, "profiles"},
		log:    logonce.Log{Logger: options.Log, Recovered: "profiles reach the registry again"},
	}
}

// Run flushes until the context ends, and then a last time.
func (f *ProfileFlusher) Run(ctx context.Context) {
	var pruned time.Time
	var skipped int64
	for resent := false; f.options.await(ctx, 0); {
		if len(f.queue.Flushes) == 0 {
			f.drain(windowIntervals * f.options.interval())
		}
		err := f.send(ctx, &f.queue)
		if err == nil && !resent {
			err = f.unsent.resend(func(saved profileQueue) error { return f.send(ctx, &saved) })
			resent = err == nil
		}
		if err == nil && time.Since(pruned) >= pruneProfilesEvery {
			pruned, err = time.Now(), f.prune(ctx)
			total := f.collector.Skipped()
			if total > skipped {
				f.options.Log.Warn("some records were not profiled: there are too many topics, producers and fields", "records", total-skipped,
					"remedy", "set mode: off for topics that need no contract")
				skipped = total
			}
			if failure := f.collector.TakeFailure(); failure != nil {
				f.options.Log.Error("some records were not profiled", "cause", failure)
			}
		}
		if ctx.Err() == nil {
			f.log.Result("keeping profiles until the registry is back", err)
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
	f.queue.Flushes = slices.AppendSeq(f.queue.Flushes, slices.Chunk(f.collector.Drain(time.Now(), age), windowsPerFlush))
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
