package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/state/revisions"
)

// contractsFolder publishes a folder to the registry each time that it changes.
type contractsFolder struct {
	// path is empty without a folder.
	path     string
	registry *revisions.Registry
	// policy returns what the contracts inherit.
	policy  func() config.Rules
	watcher watcher
	journal journal

	// contracts is the folder as it last loaded.
	contracts []*contract.Contract
	warnings  []contract.Warning
	// texts holds each contract's file as it last loaded whole, by path.
	texts map[string]string
	// earlier holds the text that each file had before that.
	earlier map[string]string
	// published is set once the registry has taken them. A version that is then
	// retired stays so until the folder changes.
	published bool
	// strays names the live versions that had no file then.
	strays []contract.Warning
}

// check refuses the contracts that would be live, if they cannot be put in force.
type check = func(live []*contract.Contract) error

// poll publishes what it can. A file with a mistake leaves its version as it is in the registry.
func (f *contractsFolder) poll(ctx context.Context, check check) {
	var contracts []*contract.Contract
	var warnings []contract.Warning
	var texts map[string]string
	var mistakes error
	read := func() {
		contracts, warnings, mistakes = contract.LoadValid(f.path)
		texts = readTexts(contracts)
	}
	if !f.watcher.poll(ctx, read) {
		return
	}
	contracts, mistakes = f.keepSound(contracts, texts, mistakes)
	f.published = f.published && reflect.DeepEqual(contracts, f.contracts)
	f.contracts, f.warnings = contracts, warnings
	err := f.publish(ctx, check)
	if err != nil && !isOutage(err) {
		err = f.publishEachTopic(ctx, check)
	}
	err = errors.Join(mistakes, err)
	switch {
	case err == nil:
		f.journal.say(warned(slices.Concat(f.warnings, f.strays)))
	case ctx.Err() == nil:
		f.journal.say(failed("keeping the previous contracts of the topics concerned", err))
	}
}

func readTexts(contracts []*contract.Contract) map[string]string {
	texts := map[string]string{}
	for _, c := range contracts {
		texts[c.File] = readText(c.File)
	}
	return texts
}

// keepSound sorts the contracts that loaded, and puts the previous one in place of
// each that seems cut short, or that may be the second file with its version.
func (f *contractsFolder) keepSound(loaded []*contract.Contract, texts map[string]string, mistakes error) ([]*contract.Contract, error) {
	var sound []*contract.Contract
	failures := []error{mistakes}
	for _, c := range loaded {
		at := slices.IndexFunc(f.contracts, func(old *contract.Contract) bool { return old.Topic == c.Topic && old.Version == c.Version })
		incomplete := checkComplete(c.File, f.earlier[c.File], f.texts[c.File], texts[c.File])
		moved := mistakes != nil && at >= 0 && f.contracts[at].File != c.File
		failures = append(failures, incomplete)
		if incomplete == nil && !moved {
			sound = append(sound, c)
			if texts[c.File] != f.texts[c.File] {
				f.earlier[c.File] = f.texts[c.File]
			}
			continue
		}
		texts[c.File] = f.texts[c.File]
		if at >= 0 {
			sound = append(sound, f.contracts[at])
		}
	}
	err := errors.Join(failures...)
	if err == nil {
		f.texts = texts
		maps.DeleteFunc(f.earlier, func(file, _ string) bool { return texts[file] == "" })
	} else {
		maps.Copy(f.texts, texts) // A file that did not load is still compared with its last sound text.
	}
	slices.SortFunc(sound, func(a, b *contract.Contract) int {
		return cmp.Or(strings.Compare(a.Topic, b.Topic), a.Version.Compare(b.Version))
	})
	return sound, err
}

// publishEachTopic follows a refusal of the whole folder, so that only the topics at fault are left out.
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
		failures = append(failures, f.force(ctx, changed[topic], check))
	}
	return errors.Join(failures...)
}

// force stores contracts as `apply --force` does. Nobody is there to confirm a
// weaker policy, so it logs each safeguard that is lost.
func (f *contractsFolder) force(ctx context.Context, contracts []*contract.Contract, check check) error {
	outcomes, err := f.registry.Apply(ctx, contracts, revisions.Options{Actor: "gateway", Force: true, Policy: f.policy(), Check: check})
	if err != nil {
		return err
	}
	for _, o := range outcomes {
		for _, change := range o.Changes {
			if change.Weakens {
				f.journal.log.Warn("the contracts folder has weakened a topic's policy", "topic", o.Topic, "version", o.Version.String(), "change", change.Detail)
			}
		}
	}
	return nil
}

// outdated reports whether the folder needs loading although its files are the
// same: to try again after a failure, or because a schema elsewhere has changed.
func (f *contractsFolder) outdated() bool {
	return f.journal.failure() != "" || slices.ContainsFunc(f.contracts, func(c *contract.Contract) bool {
		if c.Schema == nil {
			return false
		}
		again, _, err := contract.Load(c.File)
		return err != nil || !reflect.DeepEqual(again.Schema, c.Schema)
	})
}

// apply publishes the whole folder at start-up, or none of it.
func (f *contractsFolder) apply(ctx context.Context, check check) error {
	if f.path == "" {
		return nil
	}
	if err := f.publish(ctx, check); err != nil {
		return err
	}
	f.journal.say(warned(slices.Concat(f.warnings, f.strays)))
	return nil
}

// publish retires nothing: a folder that is being replaced must not open its topics.
func (f *contractsFolder) publish(ctx context.Context, check check) error {
	if f.published {
		return nil
	}
	if err := f.force(ctx, f.contracts, check); err != nil {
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
	return nil
}
