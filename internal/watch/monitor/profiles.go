package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/profile"
)

const (
	// windowPaces is the longest that a window stays open, in paces.
	windowPaces = 30
	// windowsAtOnce keeps a transaction short, since counts wait for it.
	windowsAtOnce = 25
	// The profiles that a replica could not flush when it stopped are in a file with such a name.
	unsentProfilesPrefix = "profiles-"
	pruneProfilesEvery   = time.Minute
)

// ProfileFlusher hands one replica's profiles to the store. While the store is
// down they stay in the collector, within its bounds, and across a clean restart
// they wait in the data folder.
type ProfileFlusher struct {
	options   Options
	collector *profile.Collector
	queue     profileQueue
	trouble   trouble
}

// profileQueue is the windows that have been drained but not stored.
type profileQueue struct {
	Replica string
	// Sent is the number of the last flush that the store is known to have.
	Sent    int64
	Flushes [][]profile.Window
}

// NewProfileFlusher makes a ProfileFlusher.
func NewProfileFlusher(options Options, collector *profile.Collector) *ProfileFlusher {
	return &ProfileFlusher{
		options: options, collector: collector, queue: profileQueue{Replica: options.Replica},
		trouble: trouble{log: options.Log, broken: "keeping profiles until the registry is back", mended: "profiles reach the registry again"},
	}
}

// Run flushes until the context ends, and then a last time.
func (f *ProfileFlusher) Run(ctx context.Context) {
	var pruned time.Time
	var skipped int64
	for adopted := false; await(ctx, f.options.Catalog, 0); {
		if len(f.queue.Flushes) == 0 {
			f.drain(windowPaces * paceOf(f.options.Catalog.Snapshot()))
		}
		err := f.send(ctx, &f.queue)
		if err == nil && !adopted {
			err = f.sendUnsent(ctx)
			adopted = err == nil
		}
		if err == nil && time.Since(pruned) >= pruneProfilesEvery {
			pruned, err = time.Now(), f.prune(ctx)
			if total := f.collector.Skipped(); total > skipped {
				f.options.Log.Warn("some records were not profiled: there are too many topics, producers and fields", "records", total-skipped,
					"remedy", "set mode: off for topics that need no contract")
				skipped = total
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
		if err := f.saveUnsent(); err != nil {
			f.options.Log.Warn("profiles are lost: neither the registry nor the data folder takes them", "cause", err)
		}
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

func (f *ProfileFlusher) saveUnsent() error {
	text, err := json.Marshal(f.queue)
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(f.options.Data, unsentProfilesPrefix+f.queue.Replica+unsentSuffix), text)
}

// sendUnsent flushes in the name of the stopped replicas, so doing it twice does no harm.
func (f *ProfileFlusher) sendUnsent(ctx context.Context) error {
	for _, path := range unsentFiles(f.options.Data, unsentProfilesPrefix) {
		left, err := readProfileQueue(path)
		if err != nil {
			f.options.Log.Warn("skipping profiles left by an earlier run", "file", path, "cause", err, "remedy", "delete the file")
			continue
		}
		if err := f.send(ctx, &left); err != nil {
			return err
		}
		_ = os.Remove(path) // If it stays, the next run sends it to no effect.
	}
	return nil
}

func readProfileQueue(path string) (left profileQueue, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return left, err
	}
	// The decoder's own message could quote a value.
	if json.Unmarshal(text, &left) != nil || left.Replica == "" ||
		slices.ContainsFunc(slices.Concat(left.Flushes...), func(w profile.Window) bool { return w.Profile == nil }) {
		return left, errors.New("the file is damaged")
	}
	return left, nil
}

// unsentFiles lists what stopped replicas have left in a folder.
func unsentFiles(folder, prefix string) (paths []string) {
	files, _ := os.ReadDir(folder) // A folder that cannot be read could not be written either.
	for _, file := range files {
		if strings.HasPrefix(file.Name(), prefix) && strings.HasSuffix(file.Name(), unsentSuffix) {
			paths = append(paths, filepath.Join(folder, file.Name()))
		}
	}
	return paths
}

func replaceFile(path string, text []byte) error {
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
