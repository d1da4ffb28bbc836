package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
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

// Saved is what a Copy holds.
type Saved struct {
	// Source has the contracts that were in force, and no Rules.
	Source
	// Known is what the registry held. It differs for a topic whose contracts the replica could not load.
	Known revisions.State
	// ConfigFile is the path of gateway.yaml, unless that was empty.
	ConfigFile string
}

type copyFile struct {
	Format    int         `json:"format"`
	Registry  string      `json:"registry"`
	Contracts []string    `json:"contracts"`
	Stored    store.Rules `json:"rules"`
	// The files of release 1 lack the rest.
	Closed     []string        `json:"closed,omitempty"`
	Known      revisions.State `json:"known,omitzero"`
	ConfigFile string          `json:"config_file,omitempty"`
}

// Save replaces the file. A crash leaves either the old one or the new.
func (c Copy) Save(saved Saved) error {
	file := copyFile{copyFormat, c.Registry, make([]string, len(saved.Contracts)), saved.Stored, saved.Closed, saved.Known, saved.ConfigFile}
	for i, one := range saved.Contracts {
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

// Load returns what was saved or an error, which is fs.ErrNotExist without a file.
// A topic with a contract that this release cannot load comes back as closed.
func (c Copy) Load() (Saved, error) {
	data, err := os.ReadFile(c.Path)
	if err != nil {
		return Saved{}, err
	}
	info, err := os.Stat(c.Path)
	if err != nil {
		return Saved{}, err
	}
	// A later format may fail to decode, and still name itself.
	var file copyFile
	switch err := json.Unmarshal(data, &file); {
	case file.Format > copyFormat:
		return Saved{}, fmt.Errorf("%s is in format %d, and this release reads up to %d", c.Path, file.Format, copyFormat)
	case err != nil:
		return Saved{}, fmt.Errorf("%s is damaged: %w", c.Path, err)
	case file.Format < 1 || file.Contracts == nil:
		return Saved{}, fmt.Errorf("%s is not a copy of the rules", c.Path)
	case file.Registry != c.Registry:
		return Saved{}, fmt.Errorf("%s is a copy of another registry, %s", c.Path, file.Registry)
	}
	for _, o := range file.Stored.Overrides {
		if o.Mode != contract.ModeEnforce && o.Mode != contract.ModeObserve && o.Mode != contract.ModeOff {
			return Saved{}, fmt.Errorf("%s is damaged: an override has the mode %q", c.Path, o.Mode)
		}
	}
	rows := make([]store.ContractRevision, len(file.Contracts))
	for i, text := range file.Contracts {
		name := fmt.Sprintf("contract %d of %s", i+1, c.Path)
		if rows[i], err = identify(name, text); err != nil {
			return Saved{}, err
		}
		rows[i].At = info.ModTime()
	}
	saved := Saved{Source: Source{Stored: file.Stored}, Known: file.Known, ConfigFile: file.ConfigFile}
	if saved.Known.ReadAt.IsZero() {
		// These have the number 0, so any revision that the registry still has prevails.
		saved.Known = revisions.State{ReadAt: info.ModTime(), Revisions: rows}
	}
	saved.Known.Rules = file.Stored

	fitted, held, err := (*Catalog)(nil).Fit(saved.Source, new(revisions.Registry).LiveIn(rows))
	if err != nil {
		return Saved{}, fmt.Errorf("%s is damaged: %w", c.Path, err)
	}
	saved.Contracts, saved.Closed = fitted.Contracts, slices.Concat(file.Closed, slices.Sorted(maps.Keys(held)))
	return saved, nil
}

// identify reads only the topic and version of a contract's text, which may be of a later release.
func identify(name, text string) (store.ContractRevision, error) {
	file, err := yamlfile.Parse(name, []byte(text))
	if err != nil {
		return store.ContractRevision{}, err
	}
	const remedy = "delete the file, so that it is written anew"
	topic, version := file.Root.Require("topic", remedy).Name(), file.Root.Require("version", remedy).Text()
	return store.ContractRevision{Topic: topic, Version: version, Actor: "gateway", Format: 1, Source: text}, file.Err()
}
