package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
)

// readFiles is the part of start-up that needs nothing but the operator's files.
func readFiles(options Options) (*rules, error) {
	settings, warnings, err := options.settings()
	if err != nil {
		return nil, err
	}
	file := &settingsFile{
		options: options, running: settings,
		watcher: newWatcher(options.pace, options.ConfigFile),
		journal: journal{log: options.Log, mended: "the configuration loads again"},
	}
	file.latest.Store(settings)
	file.text.Store(new(readText(options.ConfigFile)))
	file.journal.say(warned(warnings))

	// Contracts that clashed with the policy get another try when that changes.
	folder := &contractsFolder{
		path:    settings.Contracts,
		earlier: map[string]string{},
		watcher: newWatcher(options.pace, settings.Contracts, options.ConfigFile),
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
		folder.texts = readTexts(folder.contracts)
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
	// text is the file as latest was read from it.
	text atomic.Pointer[string]
	// earlier is the text before that.
	earlier string
	watcher watcher
	journal journal
}

// poll returns nil unless it has read the file, and found no mistake.
func (f *settingsFile) poll(ctx context.Context) (settings *config.Config) {
	var warnings []contract.Warning
	var text string
	var err error
	read := func() {
		settings, warnings, err = f.options.settings()
		text = readText(f.options.ConfigFile)
	}
	if !f.watcher.poll(ctx, read) {
		return nil
	}
	if err == nil {
		err = f.checkComplete(text, settings)
	}
	if err != nil {
		f.journal.say(failed("keeping the previous policy", err))
		return nil
	}
	for _, key := range needRestart(f.running, settings) {
		warnings = append(warnings, contract.Warning{File: f.options.ConfigFile, Message: "the change to `" + key + "` takes effect only after a restart"})
	}
	if lostItsEnd(*f.text.Load(), text) {
		warnings = append(warnings, contract.Warning{
			File: f.options.ConfigFile, Message: "its last lines are gone, and so are their settings; write it again if it was cut short",
		})
	}
	f.journal.say(warned(warnings))
	f.latest.Store(settings)
	if before := *f.text.Swap(&text); before != text {
		f.earlier = before
	}
	return settings
}

// checkComplete also doubts a file that has lost whole lines from its end, if those
// held all the tokens, or keys whose removal would do nothing before a restart.
func (f *settingsFile) checkComplete(text string, settings *config.Config) error {
	path, before, previous := f.options.ConfigFile, *f.text.Load(), f.latest.Load()
	if err := checkComplete(path, f.earlier, before, text); err != nil || !lostItsEnd(before, text) {
		return err
	}
	var lost []string
	if len(needRestart(f.running, settings)) > 0 { // Otherwise an edit has only been undone.
		lost = needRestart(previous, settings)
	}
	if len(previous.HTTP.Tokens) > 0 && len(settings.HTTP.Tokens) == 0 {
		lost = append(lost, "http.tokens")
	}
	if len(lost) > 0 {
		return fmt.Errorf("%s seems cut short, since it has lost its end with `%s`; write it again, or add a comment at its end if that is meant", path, lost[0])
	}
	return nil
}

// pathUnlessEmpty is what the next start needs for checkNotEmptied.
func (f *settingsFile) pathUnlessEmpty() string {
	if lastLine(*f.text.Load()) == "" {
		return ""
	}
	return f.options.ConfigFile
}

// checkNotEmptied refuses to start with an empty file at the path that had settings in the last run.
func (f *settingsFile) checkNotEmptied(lastPath string) error {
	if lastPath == f.options.ConfigFile && rereadable(lastPath) && f.pathUnlessEmpty() == "" {
		return hint.With(fmt.Errorf("%s is empty, but had settings when this replica last ran", lastPath),
			"write it again, or write `{}` if it should set nothing")
	}
	return nil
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
