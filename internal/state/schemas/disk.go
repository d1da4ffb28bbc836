package schemas

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"contractgateway/internal/base/logonce"
	"contractgateway/internal/format/schema"
)

// schemaFile matches the files that Cache.nameOf names. The first digest stands for the topic.
var schemaFile = regexp.MustCompile(`^[0-9a-f]{32}-[0-9a-f]{32}\.json$`)

func topicOfFile(name string) string { return name[:32] }

// disk keeps one file for each schema. It does nothing if dir is empty, and its failures are only logged.
type disk struct {
	dir string
	log logonce.Log

	mu    sync.Mutex
	files ledger[string]
	// used is when each file was last written or read, or its schema last seen in use, in Unix nanoseconds.
	used map[string]int64
}

func openDisk(dir string, log *slog.Logger) *disk {
	d := &disk{dir: dir, log: logonce.Log{Logger: log}, files: newLedger[string](maxStored), used: map[string]int64{}}
	if dir == "" {
		return d
	}
	entries, err := os.ReadDir(dir)
	if !errors.Is(err, os.ErrNotExist) {
		d.log.Result("cannot read the local copies of schemas", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		info, err := entry.Info()
		unfinished, _ := filepath.Match(".schema-*", name)
		switch {
		case unfinished:
			_ = os.Remove(filepath.Join(dir, name))
		case err == nil && schemaFile.MatchString(name):
			d.files.add(topicOfFile(name), name, max(info.Size(), minWeight))
			d.used[name] = info.ModTime().UnixNano()
		}
	}
	return d
}

// touch reports whether a file exists, and if so marks it as used. It does no I/O.
func (d *disk) touch(name string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	found := d.files.has(topicOfFile(name), name)
	if found {
		d.used[name] = time.Now().UnixNano()
	}
	return found
}

func (d *disk) read(name string) (source schema.Source, ok bool) {
	data, err := os.ReadFile(filepath.Join(d.dir, name))
	if err == nil && json.Unmarshal(data, &source) == nil && source.Text != "" {
		return source, true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files.remove(topicOfFile(name), name)
	delete(d.used, name)
	return schema.Source{}, false
}

func (d *disk) write(name string, source schema.Source) {
	if d.dir == "" {
		return
	}
	data, _ := json.Marshal(source) // Strings always encode.
	err := d.replace(name, data)
	d.log.Result("cannot save the local copy of a schema, which a restart during an outage needs", err)
	if err != nil {
		return
	}
	var evicted []string
	d.mu.Lock()
	d.files.add(topicOfFile(name), name, int64(max(len(data), minWeight)))
	d.used[name] = time.Now().UnixNano()
	d.files.trim(func(name string) int64 { return d.used[name] }, func(name string) {
		delete(d.used, name)
		evicted = append(evicted, name)
	})
	d.mu.Unlock()
	for _, name := range evicted {
		_ = os.Remove(filepath.Join(d.dir, name)) // A file that stays is counted again at the next start.
	}
}

func (d *disk) replace(name string, data []byte) error {
	err := os.MkdirAll(d.dir, 0o700)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(d.dir, ".schema-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	err = errors.Join(err, file.Sync(), file.Close())
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(d.dir, name))
}
