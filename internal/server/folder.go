package server

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/registry"
)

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
