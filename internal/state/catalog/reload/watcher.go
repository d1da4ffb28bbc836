package reload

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

// watcher detects changes to files by polling them.
type watcher struct {
	options Options
	// paths lists the files and folders to watch. The first is the path that the caller reads.
	paths []string
	// further lists the files that those under paths refer to. It may change between polls.
	further []string
	// outdated may be nil. It reports whether the files must be read again although they are unchanged.
	outdated func() bool

	// stamp, digest and size describe the files as they were last read, and checked is when that was last
	// confirmed. stamp and digest start at zero, so the first poll reads any change made since start-up.
	stamp, digest uint64
	checked       time.Time
	size          int64
}

// poll calls read if the files have changed, and returns true if they then stayed the same for the quiet period. An
// edit can keep a file's size and modification time, so poll also compares the content once in each RereadInterval.
func (w *watcher) poll(ctx context.Context, read func()) bool {
	if !rereadable(w.paths[0]) {
		return false
	}
	paths := slices.Concat(w.paths, w.further)
	seen := sumFiles(paths, stamp)
	if seen == w.stamp && time.Since(w.checked) < w.options.RereadInterval {
		return false
	}
	content := sumFiles(paths, digest)
	if seen == w.stamp && content == w.digest && (w.outdated == nil || !w.outdated()) {
		w.checked = time.Now()
		return false
	}
	// A half-written file can be valid, so wait to see whether it is still changing. Wait longer
	// if it has shrunk, as it does while a slow program rewrites it.
	size, quiet := totalSize(paths), w.options.QuietPeriod
	if size < w.size {
		quiet *= 10
	}
	read()
	if !wait.For(ctx, quiet) || sumFiles(paths, stamp) != seen {
		return false
	}
	w.stamp, w.digest, w.checked, w.size = seen, content, time.Now(), size
	return true
}

func newWatcher(options Options, paths ...string) watcher {
	return watcher{options: options, paths: paths, size: totalSize(paths)}
}

func totalSize(paths []string) (size int64) {
	for _, path := range paths {
		walk(path, nil, func(_ string, info os.FileInfo) { size += info.Size() })
	}
	return size
}

// stamp writes a file's metadata to sum.
func stamp(sum io.Writer, path string, info os.FileInfo) {
	_, _ = fmt.Fprintln(sum, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
}

// digest writes a file's content to sum. It ignores a read error, which the file's parser reports.
func digest(sum io.Writer, path string, _ os.FileInfo) {
	data, _ := yamlfile.Read(path)
	_, _ = sum.Write(data)
}

var sumSeed = maphash.MakeSeed()

// sumFiles hashes what describe writes for each file at or under the paths.
func sumFiles(paths []string, describe func(sum io.Writer, path string, info os.FileInfo)) uint64 {
	var sum maphash.Hash
	sum.SetSeed(sumSeed)
	for _, path := range paths {
		walk(path, nil, func(path string, info os.FileInfo) { describe(&sum, path, info) })
	}
	return sum.Sum64()
}

// walk follows symbolic links and skips hidden entries, as contract.LoadAll does.
func walk(path string, parents []os.FileInfo, visit func(path string, info os.FileInfo)) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		visit(path, info)
	case info.IsDir() && !slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }):
		entries, _ := os.ReadDir(path) // contract.LoadAll reports a folder that cannot be read.
		for _, entry := range entries {
			// Only YAML, JSON and schema files count. Other files, such as a log, may change all the time.
			name := strings.ToLower(entry.Name())
			rules := slices.Contains([]string{".yaml", ".yml", ".json", ".avsc", ".proto"}, filepath.Ext(name))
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
