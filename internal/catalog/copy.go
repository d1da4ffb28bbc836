package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"contractgateway/contract"
	"contractgateway/internal/store"
)

// copyFormat rises when an earlier release would misread the file.
const copyFormat = 1

// Copy is a file with the registry's part of a Source, by which a replica
// starts while the registry is down.
type Copy struct {
	Path string
	// Registry names the database, so that one's rules are never taken for another's.
	Registry string
}

type copyFile struct {
	Format    int         `json:"format"`
	Registry  string      `json:"registry"`
	Contracts []string    `json:"contracts"`
	Stored    store.Rules `json:"rules"`
}

// Save replaces the file. A crash leaves either the old one or the new.
func (c Copy) Save(source Source) error {
	file := copyFile{copyFormat, c.Registry, make([]string, len(source.Contracts)), source.Stored}
	for i, one := range source.Contracts {
		file.Contracts[i] = one.YAML()
	}
	draft, err := os.CreateTemp(filepath.Dir(c.Path), "."+filepath.Base(c.Path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(file), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), c.Path)
}

// Load returns all that was saved or an error, which is fs.ErrNotExist without a file.
func (c Copy) Load() (Source, error) {
	data, err := os.ReadFile(c.Path)
	if err != nil {
		return Source{}, err
	}
	// A later format may fail to decode, and still name itself.
	var file copyFile
	switch err := json.Unmarshal(data, &file); {
	case file.Format > copyFormat:
		return Source{}, fmt.Errorf("%s is in format %d, and this release reads up to %d", c.Path, file.Format, copyFormat)
	case err != nil:
		return Source{}, fmt.Errorf("%s is damaged: %w", c.Path, err)
	case file.Format < 1 || file.Contracts == nil:
		return Source{}, fmt.Errorf("%s is not a copy of the rules", c.Path)
	case file.Registry != c.Registry:
		return Source{}, fmt.Errorf("%s is a copy of another registry, %s", c.Path, file.Registry)
	}
	source := Source{Stored: file.Stored}
	for i, text := range file.Contracts {
		one, _, err := contract.Parse(fmt.Sprintf("contract %d of %s", i+1, c.Path), []byte(text))
		if err != nil {
			return Source{}, err
		}
		source.Contracts = append(source.Contracts, one)
	}
	for _, o := range source.Stored.Overrides {
		if o.Mode != contract.ModeEnforce && o.Mode != contract.ModeObserve && o.Mode != contract.ModeOff {
			return Source{}, fmt.Errorf("%s is damaged: an override has the mode %q", c.Path, o.Mode)
		}
	}
	return source, nil
}
