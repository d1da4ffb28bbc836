package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/store"
	"contractgateway/registry"
)

// readFiles is the part of start-up that needs nothing but the operator's files.
func readFiles(options Options) (*rules, error) {
	settings, warnings, err := options.settings()
	if err != nil {
		return nil, err
	}
	file := &settingsFile{
		options: options, running: settings,
		watcher: watcher{pace: options.pace, paths: []string{options.ConfigFile}},
		journal: journal{log: options.Log, mended: "the configuration loads again"},
	}
	file.latest.Store(settings)
	file.journal.say(warned(warnings))

	// Contracts that clashed with the policy get another try when that changes.
	folder := &contractsFolder{
		path:    settings.Contracts,
		watcher: watcher{pace: options.pace, paths: []string{settings.Contracts, options.ConfigFile}},
		journal: journal{log: options.Log, mended: "the contracts load again"},
	}
	if folder.path != "" {
		if store.IsPostgres(string(settings.Registry)) {
			return nil, errFolderWithPostgres
		}
		if folder.contracts, folder.warnings, err = contract.LoadAll(folder.path); err != nil {
			return nil, hintUnreadable(err, "give --contracts a folder of contract files")
		}
	}
	return &rules{options: options, file: file, folder: folder}, nil
}

var errFolderWithPostgres = hinted{
	errors.New("a contracts folder cannot be used with PostgreSQL, where replicas would overwrite each other's contracts"),
	"leave out --contracts and the `contracts` key, and publish the folder with `gateway apply DIR`",
}

// settingsFile reloads gateway.yaml.
type settingsFile struct {
	options Options
	// running is the configuration as it was at start-up.
	running *config.Config
	latest  atomic.Pointer[config.Config]
	watcher watcher
	journal journal
}

// poll returns nil unless it has read the file, and found no mistake.
func (f *settingsFile) poll(ctx context.Context) (settings *config.Config) {
	var warnings []contract.Warning
	var err error
	if !f.watcher.poll(ctx, func() { settings, warnings, err = f.options.settings() }) {
		return nil
	}
	if err != nil {
		f.journal.say(failed("keeping the previous policy", err))
		return nil
	}
	for _, key := range needRestart(f.running, settings) {
		warnings = append(warnings, contract.Warning{File: f.options.ConfigFile, Message: "the change to `" + key + "` takes effect only after a restart"})
	}
	f.journal.say(warned(warnings))
	f.latest.Store(settings)
	return settings
}

// contractsFolder publishes a folder to the registry each time that it changes.
type contractsFolder struct {
	// path is empty without a folder.
	path     string
	registry *registry.Registry
	watcher  watcher
	journal  journal

	// contracts is the folder as it last loaded.
	contracts []*contract.Contract
	warnings  []contract.Warning
	// published is set once the registry has taken them. A version that is then
	// retired stays so until the folder changes.
	published bool
	// strays names the live versions that had no file then.
	strays []contract.Warning
}

// check refuses the contracts that would be live, if they cannot be put in force.
type check = func(live []*contract.Contract) error

func (f *contractsFolder) poll(ctx context.Context, check check) {
	var contracts []*contract.Contract
	var warnings []contract.Warning
	var err error
	if !f.watcher.poll(ctx, func() { contracts, warnings, err = contract.LoadAll(f.path) }) {
		return
	}
	if err == nil {
		f.published = f.published && reflect.DeepEqual(contracts, f.contracts)
		f.contracts, f.warnings = contracts, warnings
		err = f.apply(ctx, check)
	}
	if err != nil && ctx.Err() == nil {
		f.journal.say(failed("keeping the previous contracts", err))
	}
}

// apply retires nothing: a folder that is being replaced must not open its topics.
func (f *contractsFolder) apply(ctx context.Context, check check) error {
	if f.path == "" {
		return nil
	}
	if !f.published {
		if _, err := f.registry.Apply(ctx, f.contracts, registry.Options{Actor: "gateway", Force: true, Check: check}); err != nil {
			return err
		}
		live, err := f.registry.Live(ctx)
		if err != nil {
			return err
		}
		f.published, f.strays = true, nil
		for _, v := range live {
			if !slices.ContainsFunc(f.contracts, func(c *contract.Contract) bool { return c.Version == v.Version && c.Topic == v.Topic }) {
				f.strays = append(f.strays, contract.Warning{File: f.path, Message: fmt.Sprintf(
					"version %[2]s of `%[1]s` has no file here, but stays in force until `gateway retire %[1]s %[2]s`", v.Topic, v.Version)})
			}
		}
	}
	f.journal.say(warned(slices.Concat(f.warnings, f.strays)))
	return nil
}

// refused reports whether err, from start-up, is the fault of the folder's contracts.
func (f *contractsFolder) refused(err error) bool {
	return f.path != "" && !f.published && !isOutage(err)
}
