package server

import (
	"context"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/wait"
)

// watcher tells when files are worth reading again.
type watcher struct {
	pace pace
	// paths starts with the one that is read.
	paths []string
	// The files looked like stamp when they were last read, at readAt. While
	// that is zero, a poll reads whatever has changed since start-up.
	stamp  uint64
	readAt time.Time
}

// poll calls read if the files look changed, and reports whether what it read
// can be trusted. It also does so now and then regardless, because a contract
// may refer to a schema outside the folder.
func (w *watcher) poll(ctx context.Context, read func()) bool {
	if !rereadable(w.paths[0]) {
		return false
	}
	seen := stamp(w.paths...)
	if seen == w.stamp && time.Since(w.readAt) < w.pace.reread {
		return false
	}
	// A half-written file can be valid, so one that is still changing waits.
	if read(); !wait.For(ctx, w.pace.quiet) || stamp(w.paths...) != seen {
		return false
	}
	w.stamp, w.readAt = seen, time.Now()
	return true
}

var stampSeed = maphash.MakeSeed()

// stamp sums up the names, sizes and times of the files at or under the paths,
// without reading them. Like contract.LoadAll it follows links and passes over
// hidden entries.
func stamp(paths ...string) uint64 {
	var sum maphash.Hash
	sum.SetSeed(stampSeed)
	for _, path := range paths {
		stampPath(&sum, path, nil)
	}
	return sum.Sum64()
}

func stampPath(sum *maphash.Hash, path string, parents []os.FileInfo) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		_, _ = fmt.Fprintln(sum, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
	case info.IsDir() && !slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }):
		entries, _ := os.ReadDir(path) // Loading reports what cannot be read.
		for _, entry := range entries {
			// Other files, such as a log, may change all the time.
			name := strings.ToLower(entry.Name())
			rules := slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
			if child := filepath.Join(path, entry.Name()); name[0] != '.' && (rules || isFolder(child)) {
				stampPath(sum, child, append(parents, info))
			}
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// rereadable is false for a pipe, which would seem empty the second time.
func rereadable(path string) bool {
	info, err := os.Stat(path)
	return path != "" && (err != nil || info.IsDir() || info.Mode().IsRegular())
}
