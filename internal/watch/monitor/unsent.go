package monitor

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const unsentSuffix = ".json"

// unsent saves what a flusher could not send before shutdown, so that the next start can send it. Each
// replica writes one file in the data folder. T's valid method reports whether a decoded file is complete.
type unsent[T interface{ valid() bool }] struct {
	options Options
	// kind is the prefix of the file names, and the word for their content in the log.
	kind string
}

func (u unsent[T]) save(saved T) {
	path := filepath.Join(u.options.Data, u.kind+"-"+u.options.Replica+unsentSuffix)
	text, err := json.Marshal(saved)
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

// resend sends and deletes the files that stopped replicas have left. send must flush under the ID of the
// stopped replica. That makes it safe to repeat an interrupted resend, and for two replicas to share a folder.
func (u unsent[T]) resend(send func(T) error) error {
	files, _ := os.ReadDir(u.options.Data) // A folder that cannot be read could not be written either.
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), u.kind+"-") || !strings.HasSuffix(file.Name(), unsentSuffix) {
			continue
		}
		path := filepath.Join(u.options.Data, file.Name())
		saved, err := u.read(path)
		if err != nil {
			u.options.Log.Warn("skipping "+u.kind+" left by an earlier run", "file", path, "cause", err, "remedy", "delete the file")
			continue
		}
		if err := send(saved); err != nil {
			return err
		}
		_ = os.Remove(path) // If this fails, the next run sends the file again, with no effect.
	}
	return nil
}

func (unsent[T]) read(path string) (saved T, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return saved, err
	}
	// Do not pass on the decoder's error, which could quote a value from a record.
	if json.Unmarshal(text, &saved) != nil || !saved.valid() {
		return saved, errors.New("the file is damaged")
	}
	return saved, nil
}
