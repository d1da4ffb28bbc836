package reload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/logonce"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// contractsFolder publishes a folder of contract files to the registry whenever the folder changes.
type contractsFolder struct {
	// path is empty if no folder is configured.
	path     string
	registry *revisions.Registry
	// policy returns the policy that the contracts inherit.
	policy  func() config.Rules
	watcher watcher
	log     logonce.Log

	// contracts and warnings are the result of the last load.
	contracts []*contract.Contract
	warnings  []contract.Warning
	// texts holds the last complete content of each contract file, by path. earlier holds the content before that.
	texts   map[string]string
	earlier map[string]string
	// published means that the registry has accepted contracts. They are not published again
	// until the folder changes, so a version that an operator retires stays retired.
	published bool
	// missingFiles warns of each live version that had no file when the folder was published.
	missingFiles []contract.Warning
}

var errFolderWithPostgres = hint.With(
	errors.New("a contracts folder cannot be used with PostgreSQL, where replicas would overwrite each other's contracts"),
	"leave out --contracts and the `contracts` key, and publish the folder with `gateway apply DIR`",
)

func readFolder(settings *config.Config, policy func() config.Rules, options Options) (f *contractsFolder, err error) {
	f = &contractsFolder{
		path: settings.Contracts, policy: policy, earlier: map[string]string{},
		// The watcher includes gateway.yaml, so that a contract which conflicts with the policy is tried again when the policy changes.
		watcher: newWatcher(options, settings.Contracts, options.ConfigFile),
		log:     logonce.Log{Logger: options.Log, Recovered: "the contracts load again"},
	}
	f.watcher.outdated = f.outdated
	if f.path == "" {
		return f, nil
	}
	if store.IsPostgres(string(settings.Registry)) {
		return nil, errFolderWithPostgres
	}
	f.contracts, f.warnings, err = contract.LoadAll(f.path)
	f.texts = readTexts(f.contracts)
	f.watchTypes(true)
	return f, err
}

// check returns an error if the contracts that would be live after a change cannot be put in force.
type check = func(live []*contract.Contract) error

// poll publishes the valid files of a changed folder. The version of an invalid file stays as it is in the registry.
func (f *contractsFolder) poll(ctx context.Context, check check) {
	var contracts []*contract.Contract
	var warnings []contract.Warning
	var texts map[string]string
	var loadErr error
	read := func() {
		contracts, warnings, loadErr = contract.LoadValid(f.path)
		texts = readTexts(contracts)
	}
	if !f.watcher.poll(ctx, read) {
		return
	}
	contracts, loadErr = f.keepComplete(contracts, texts, loadErr)
	f.published = f.published && slices.EqualFunc(contracts, f.contracts, sameContract)
	f.contracts, f.warnings = contracts, warnings
	f.watchTypes(loadErr == nil)
	err := f.publish(ctx, check)
	if err != nil && !store.IsFailure(err) {
		err = f.publishEachTopic(ctx, check)
	}
	err = errors.Join(loadErr, err)
	switch {
	case err == nil:
		f.reportWarnings()
	case ctx.Err() == nil:
		f.log.Report(errorEntries("keeping the previous contracts of the topics concerned", err)...)
	}
}

func readTexts(contracts []*contract.Contract) map[string]string {
	texts := map[string]string{}
	for _, c := range contracts {
		for _, file := range filesOf(c) {
			if texts[file] == "" {
				texts[file] = readText(file)
			}
		}
	}
	return texts
}

// filesOf returns the files of shared types that a contract names, followed by its own file.
func filesOf(c *contract.Contract) []string {
	files, _ := c.NamedTypes()
	return append(files, c.File)
}

// watchTypes has the watcher follow the files of shared types, which may be outside the folder. Unless
// all contracts have loaded, it goes on watching the earlier files too, since one of them may be at fault.
func (f *contractsFolder) watchTypes(allLoaded bool) {
	var files []string
	if !allLoaded {
		files = f.watcher.further
	}
	for _, c := range f.contracts {
		named, _ := c.NamedTypes()
		files = append(files, named...)
	}
	slices.Sort(files)
	f.watcher.further = slices.Compact(files)
}

// keepComplete sorts the loaded contracts, and replaces a contract with its previous form in
// two cases: one of its files seems truncated, or its version has moved to another file while some
// file fails to load, so that two files may define the version.
func (f *contractsFolder) keepComplete(loaded []*contract.Contract, texts map[string]string, loadErr error) ([]*contract.Contract, error) {
	var complete []*contract.Contract
	failures := []error{loadErr}
	truncated := map[string]bool{}
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		err := checkComplete(file, f.earlier[file], f.texts[file], texts[file])
		failures, truncated[file] = append(failures, err), err != nil
	}
	for _, c := range loaded {
		at := slices.IndexFunc(f.contracts, func(old *contract.Contract) bool { return old.Topic == c.Topic && old.Version == c.Version })
		moved := loadErr != nil && at >= 0 && f.contracts[at].File != c.File
		if !moved && !slices.ContainsFunc(filesOf(c), func(file string) bool { return truncated[file] }) {
			complete = append(complete, c)
			continue
		}
		texts[c.File] = f.texts[c.File]
		if at >= 0 {
			complete = append(complete, f.contracts[at])
		}
	}
	for file, text := range texts {
		if truncated[file] {
			texts[file] = f.texts[file]
		} else if text != f.texts[file] {
			f.earlier[file] = f.texts[file]
		}
	}
	err := errors.Join(failures...)
	if err == nil {
		f.texts = texts
		maps.DeleteFunc(f.earlier, func(file, _ string) bool { return texts[file] == "" })
	} else {
		maps.Copy(f.texts, texts) // A file that failed to load keeps its last complete text for comparison.
	}
	slices.SortFunc(complete, revisions.CompareIdentity)
	return complete, err
}

// publishEachTopic runs after the whole folder was refused. It publishes topic by topic, so
// only the invalid topics are left out.
func (f *contractsFolder) publishEachTopic(ctx context.Context, check check) error {
	live, err := f.registry.Live(ctx)
	if err != nil {
		return err
	}
	stored := map[string]bool{}
	for _, revision := range live {
		stored[revision.Source] = true
	}
	changed := map[string][]*contract.Contract{}
	for _, c := range f.contracts {
		if !stored[c.YAML()] {
			changed[c.Topic] = append(changed[c.Topic], c)
		}
	}
	var failures []error
	for _, topic := range slices.Sorted(maps.Keys(changed)) {
		failures = append(failures, f.forceApply(ctx, changed[topic], check))
	}
	return errors.Join(failures...)
}

// forceApply stores contracts as `gateway apply --force` does. No operator can confirm a
// weaker policy here, so it logs each safeguard that the change removes.
func (f *contractsFolder) forceApply(ctx context.Context, contracts []*contract.Contract, check check) error {
	outcomes, err := f.registry.Apply(ctx, contracts, revisions.Options{Actor: "gateway", Force: true, Policy: f.policy(), Check: check})
	if err != nil {
		return err
	}
	for _, o := range outcomes {
		for _, change := range o.Changes {
			if change.Weakens {
				f.log.Logger.Warn("the contracts folder has weakened a topic's policy", "topic", o.Topic, "version", o.Version.String(), "change", change.Detail)
			}
		}
	}
	return nil
}

// outdated reports whether the folder must be loaded again although its files are unchanged.
// That is so if the last load failed, or if a schema file outside the folder has changed.
func (f *contractsFolder) outdated() bool {
	return f.log.Failing() || slices.ContainsFunc(f.contracts, func(c *contract.Contract) bool {
		if c.Schema == nil && !slices.ContainsFunc(c.Events, func(e *contract.Event) bool { return e.Schema != nil }) {
			return false
		}
		again, _, err := contract.Load(c.File)
		return err != nil || !samePrinted(again, c)
	})
}

func sameContract(a, b *contract.Contract) bool {
	first, second := *a, *b
	first.Schema, second.Schema, first.Events, second.Events = nil, nil, nil, nil
	return reflect.DeepEqual(first, second) && samePrinted(a, b)
}

// samePrinted compares the self-contained texts, which hold all that the registry stores of a schema.
// Parsed schemas cannot be compared, because they cache their fingerprints once they are used.
func samePrinted(a, b *contract.Contract) bool {
	return contract.Print(a, nil) == contract.Print(b, nil)
}

// publishAtStart publishes either the whole folder or nothing.
func (f *contractsFolder) publishAtStart(ctx context.Context, check check) error {
	if f.path == "" {
		return nil
	}
	if err := f.publish(ctx, check); err != nil {
		return err
	}
	f.reportWarnings()
	return nil
}

func (f *contractsFolder) reportWarnings() {
	warnings := slices.Concat(f.warnings, f.missingFiles)
	for _, c := range f.contracts {
		if c.SunsetPassed(time.Now()) {
			warnings = append(warnings, contract.Warning{File: c.File, Message: fmt.Sprintf(
				"version %s of `%s` is retired, because its sunset has passed; remove the file, or move the date to bring it back", c.Version, c.Topic)})
		}
	}
	f.log.Report(warningEntries(warnings)...)
}

// publish never retires a version. Files may be missing while the folder is being replaced,
// and their topics must stay enforced.
func (f *contractsFolder) publish(ctx context.Context, check check) error {
	if f.published {
		return nil
	}
	if err := f.forceApply(ctx, f.contracts, check); err != nil {
		return err
	}
	live, err := f.registry.Live(ctx)
	if err != nil {
		return err
	}
	f.published, f.missingFiles = true, nil
	for _, v := range live {
		if !slices.ContainsFunc(f.contracts, func(c *contract.Contract) bool { return c.Version == v.Version && c.Topic == v.Topic }) {
			f.missingFiles = append(f.missingFiles, contract.Warning{File: f.path, Message: fmt.Sprintf(
				"version %[2]s of `%[1]s` has no file here, but stays in force until `gateway retire %[3]s %[2]s`", v.Topic, v.Version, policyfile.ShellWord(v.Topic))})
		}
	}
	return nil
}
