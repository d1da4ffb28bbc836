package server

import (
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/base/yamlfile"
)

// watcher tells when files are worth reading again.
type watcher struct {
	pace pace
	// paths starts with the one that is read.
	paths []string
	// outdated, if set, reports whether files that are the same need reading all the same.
	outdated func() bool

	// The files had this stamp and digest when they were last read, and still at
	// checked. Before that, a poll reads whatever has changed since start-up.
	stamp, digest uint64
	checked       time.Time
	// size is their total size then.
	size int64
}

// poll calls read if the files have changed, and reports whether what it read can
// be trusted. Now and then it compares their bytes too, since an edit can keep a
// file's size and time.
func (w *watcher) poll(ctx context.Context, read func()) bool {
	if !rereadable(w.paths[0]) {
		return false
	}
	seen := sumFiles(w.paths, stamp)
	if seen == w.stamp && time.Since(w.checked) < w.pace.reread {
		return false
	}
	content := sumFiles(w.paths, digest)
	if seen == w.stamp && content == w.digest && (w.outdated == nil || !w.outdated()) {
		w.checked = time.Now()
		return false
	}
	// A half-written file can be valid, so one that is still changing waits, and
	// longer if it has shrunk, as it does while a slow program writes it anew.
	size, quiet := totalSize(w.paths), w.pace.quiet
	if size < w.size {
		quiet *= 10
	}
	read()
	if !wait.For(ctx, quiet) || sumFiles(w.paths, stamp) != seen {
		return false
	}
	w.stamp, w.digest, w.checked, w.size = seen, content, time.Now(), size
	return true
}

func newWatcher(pace pace, paths ...string) watcher {
	return watcher{pace: pace, paths: paths, size: totalSize(paths)}
}

func totalSize(paths []string) (size int64) {
	for _, path := range paths {
		walk(path, nil, func(_ string, info os.FileInfo) { size += info.Size() })
	}
	return size
}

// stamp is how a file looks from outside.
func stamp(sum io.Writer, path string, info os.FileInfo) {
	_, _ = fmt.Fprintln(sum, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
}

// digest is what a file holds. Loading reports one that cannot be read or is too large.
func digest(sum io.Writer, path string, _ os.FileInfo) {
	data, _ := yamlfile.Read(path)
	_, _ = sum.Write(data)
}

var sumSeed = maphash.MakeSeed()

// sumFiles hashes what describe writes of each file at or under the paths.
func sumFiles(paths []string, describe func(sum io.Writer, path string, info os.FileInfo)) uint64 {
	var sum maphash.Hash
	sum.SetSeed(sumSeed)
	for _, path := range paths {
		walk(path, nil, func(path string, info os.FileInfo) { describe(&sum, path, info) })
	}
	return sum.Sum64()
}

// walk follows links and passes over hidden entries, as contract.LoadAll does.
func walk(path string, parents []os.FileInfo, visit func(path string, info os.FileInfo)) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		visit(path, info)
	case info.IsDir() && !slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }):
		entries, _ := os.ReadDir(path) // Loading reports what cannot be read.
		for _, entry := range entries {
			// Other files, such as a log, may change all the time.
			name := strings.ToLower(entry.Name())
			rules := slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
			if child := filepath.Join(path, entry.Name()); name[0] != '.' && (rules || isFolder(child)) {
				walk(child, append(parents, info), visit)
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
