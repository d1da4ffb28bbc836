package server

import (
	"context"
	"errors"
	"reflect"
	"sync/atomic"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/hint"
	"contractgateway/internal/store"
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
	folder.watcher.outdated = folder.outdated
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

var errFolderWithPostgres = hint.With(
	errors.New("a contracts folder cannot be used with PostgreSQL, where replicas would overwrite each other's contracts"),
	"leave out --contracts and the `contracts` key, and publish the folder with `gateway apply DIR`",
)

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

// needRestart lists the keys that differ and are read only at start-up.
func needRestart(running, wanted *config.Config) []string {
	var keys []string
	for _, key := range []struct {
		name string
		same bool
	}{
		{"kafka", reflect.DeepEqual(running.Kafka, wanted.Kafka)},
		{"proxy", reflect.DeepEqual(running.Proxy, wanted.Proxy)},
		{"limits", running.Limits == wanted.Limits},
		{"http.listen", running.HTTP.Listen == wanted.HTTP.Listen},
		{"http.probes", running.HTTP.Probes == wanted.HTTP.Probes},
		{"registry", running.Registry == wanted.Registry},
		{"data", running.Data == wanted.Data},
		{"contracts", running.Contracts == wanted.Contracts},
	} {
		if !key.same {
			keys = append(keys, key.name)
		}
	}
	return keys
}

// currentSettings is gateway.yaml as it last loaded. Its keys that need a
// restart may differ from those in use, which are in s.settings.
func (s *Server) currentSettings() *config.Config { return s.rules.file.latest.Load() }
