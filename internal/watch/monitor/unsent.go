package monitor

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const unsentSuffix = ".json"

// leftovers is what one flusher could not send before its replica stopped.
type leftovers interface {
	// whole reports whether what was read is fit to send.
	whole() bool
}

// unsent keeps one kind of leftovers in the data folder, a file for each replica, for the next start.
type unsent[T leftovers] struct {
	options Options
	// kind starts the files' names, and names them in the log.
	kind string
}

func (u unsent[T]) save(left T) {
	path := filepath.Join(u.options.Data, u.kind+"-"+u.options.Replica+unsentSuffix)
	text, err := json.Marshal(left)
	if err == nil {
		err = os.WriteFile(path+".new", text, 0o600)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		u.options.Log.Warn(u.kind+" are lost: neither the registry nor the data folder takes them", "cause", err)
	}
}

// adopt sends and deletes what stopped replicas have left. Send must flush in
// their name. Then it does no harm if this is cut short and done again, or done
// by two that share a folder.
func (u unsent[T]) adopt(send func(T) error) error {
	files, _ := os.ReadDir(u.options.Data) // A folder that cannot be read could not be written either.
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), u.kind+"-") || !strings.HasSuffix(file.Name(), unsentSuffix) {
			continue
		}
		path := filepath.Join(u.options.Data, file.Name())
		left, err := u.read(path)
		if err != nil {
			u.options.Log.Warn("skipping "+u.kind+" left by an earlier run", "file", path, "cause", err, "remedy", "delete the file")
			continue
		}
		if err := send(left); err != nil {
			return err
		}
		_ = os.Remove(path) // If it stays, the next run sends it to no effect.
	}
	return nil
}

func (unsent[T]) read(path string) (left T, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return left, err
	}
	// The decoder's own message could quote a value.
	if json.Unmarshal(text, &left) != nil || !left.whole() {
		return left, errors.New("the file is damaged")
	}
	return left, nil
}
