package reload

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/logonce"
	"contractgateway/internal/config"
)

// settingsFile reloads gateway.yaml.
type settingsFile struct {
	options Options
	// running is the configuration as it was at start-up.
	running *config.Config
	latest  atomic.Pointer[config.Config]
	// text is the content of the file from which latest was read.
	text atomic.Pointer[string]
	// earlier is the content that text replaced.
	earlier string
	watcher watcher
	log     logonce.Log
}

func newSettingsFile(settings *config.Config, warnings []contract.Warning, options Options) *settingsFile {
	f := &settingsFile{
		options: options, running: settings, watcher: newWatcher(options, options.ConfigFile),
		log: logonce.Log{Logger: options.Log, Recovered: "the configuration loads again"},
	}
	f.latest.Store(settings)
	f.text.Store(new(readText(options.ConfigFile)))
	f.log.Report(warningEntries(warnings)...)
	return f
}

// poll returns the new settings if the file has changed and is valid, and nil otherwise.
func (f *settingsFile) poll(ctx context.Context) (settings *config.Config) {
	var warnings []contract.Warning
	var text string
	var err error
	read := func() {
		settings, warnings, err = f.options.ReadSettings()
		text = readText(f.options.ConfigFile)
	}
	if !f.watcher.poll(ctx, read) {
		return nil
	}
	if err == nil {
		err = f.checkComplete(text, settings)
	}
	if err != nil {
		f.log.Report(errorEntries("keeping the previous policy", err)...)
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
	f.log.Report(warningEntries(warnings)...)
	f.latest.Store(settings)
	before := *f.text.Swap(&text)
	if before != text {
		f.earlier = before
	}
	return settings
}

// checkComplete adds two signs that gateway.yaml was truncated: the lines missing from its
// end held all the API tokens, or they held a key that is read only at start-up.
func (f *settingsFile) checkComplete(text string, settings *config.Config) error {
	path, before, previous := f.options.ConfigFile, *f.text.Load(), f.latest.Load()
	if err := checkComplete(path, f.earlier, before, text); err != nil || !lostItsEnd(before, text) {
		return err
	}
	var lost []string
	if len(needRestart(f.running, settings)) > 0 { // Otherwise the file is back to the settings in use.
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

// pathUnlessEmpty returns the file's path if the file has content. The next start passes this value to checkNotEmptied.
func (f *settingsFile) pathUnlessEmpty() string {
	if lastLine(*f.text.Load()) == "" {
		return ""
	}
	return f.options.ConfigFile
}

// checkNotEmptied returns an error if the file is empty now, but had settings when this replica last ran.
func (f *settingsFile) checkNotEmptied(lastPath string) error {
	if lastPath == f.options.ConfigFile && rereadable(lastPath) && f.pathUnlessEmpty() == "" {
		return hint.With(fmt.Errorf("%s is empty, but had settings when this replica last ran", lastPath),
			"write it again, or write `{}` if it should set nothing")
	}
	return nil
}

// needRestart lists the keys that have changed and that take effect only at start-up.
func needRestart(running, wanted *config.Config) []string {
	var keys []string
	for _, key := range []struct {
		name string
		same bool
	}{
		{"kafka", reflect.DeepEqual(running.Kafka, wanted.Kafka)},
		{"schema_registry", reflect.DeepEqual(running.SchemaRegistry, wanted.SchemaRegistry)},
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
