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

// copyFormat must be raised when a change would make an earlier release misread the file.
const copyFormat = 1

// Copy is a file on a replica's disk that holds the registry's rules, so that the replica
// can start while the registry is down.
type Copy struct {
	Path string
	// Registry names the database, so that a copy of one registry is never used with another.
	Registry string
}

// Saved is what a Copy holds.
type Saved struct {
	// Source has the contracts that were in force. Its Rules are empty, because they come from gateway.yaml.
	Source
	// Known is what the registry held. It differs from Source for a topic whose contracts the replica could not load.
	Known revisions.State
	// ConfigFile is the path of gateway.yaml, or "" if that file was empty.
	ConfigFile string
}

type copyFile struct {
	Format    int         `json:"format"`
	Registry  string      `json:"registry"`
	Contracts []string    `json:"contracts"`
	Stored    store.Rules `json:"rules"`
	// Files written by release 1 do not have the following fields.
	Closed     []string        `json:"closed,omitempty"`
	Known      revisions.State `json:"known,omitzero"`
	ConfigFile string          `json:"config_file,omitempty"`
}

// Save replaces the file atomically, so a crash leaves either the old content or the new.
func (c Copy) Save(saved Saved) error {
	file := copyFile{copyFormat, c.Registry, make([]string, len(saved.Contracts)), saved.Stored, saved.Closed, saved.Known, saved.ConfigFile}
	for i, one := range saved.Contracts {
		file.Contracts[i] = one.YAML()
	}
	temporary, err := os.CreateTemp(filepath.Dir(c.Path), "."+filepath.Base(c.Path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	if err := errors.Join(json.NewEncoder(temporary).Encode(file), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), c.Path)
}

// Load returns what was saved. The error is fs.ErrNotExist if there is no file. A topic with
// a contract that this release cannot load is listed in Closed.
func (c Copy) Load() (Saved, error) {
	data, err := os.ReadFile(c.Path)
	if err != nil {
		return Saved{}, err
	}
	info, err := os.Stat(c.Path)
	if err != nil {
		return Saved{}, err
	}
	// A file in a later format may fail to decode, but its format number is still read.
	var file copyFile
	err = json.Unmarshal(data, &file)
	switch {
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
		// Release 1 saved only the contracts. These rows have revision number 0, so any revision in the registry wins.
		saved.Known = revisions.State{ReadAt: info.ModTime(), Revisions: rows}
	}
	saved.Known.Rules = file.Stored

	reconciled, unusable, err := (*Catalog)(nil).Reconcile(saved.Source, new(revisions.Registry).LiveIn(rows))
	if err != nil {
		return Saved{}, fmt.Errorf("%s is damaged: %w", c.Path, err)
	}
	saved.Contracts, saved.Closed = reconciled.Contracts, slices.Concat(file.Closed, slices.Sorted(maps.Keys(unusable)))
	return saved, nil
}

// identify reads only the topic and version from a contract's text, because a later release may have written it.
func identify(name, text string) (store.ContractRevision, error) {
	file, err := yamlfile.Parse(name, []byte(text))
	if err != nil {
		return store.ContractRevision{}, err
	}
	const remedy = "delete the file, so that it is written anew"
	topic, version := file.Root.Require("topic", remedy).Name(), file.Root.Require("version", remedy).Text()
	return store.ContractRevision{Topic: topic, Version: version, Actor: "gateway", Format: 1, Source: text}, file.Err()
}
