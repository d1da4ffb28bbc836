package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"contractgateway/internal/catalog"
	"contractgateway/internal/registry"
	"contractgateway/internal/store"
	"contractgateway/internal/wait"
)

// follower reads the registry's rules when they change, and keeps a copy on disk.
type follower struct {
	store    *store.Store
	registry *registry.Registry
	copy     catalog.Copy
	pace     pace

	// read is the registry's part of the rules, as last known.
	read catalog.Source
	// generation is that of read, if current is set. A failure clears it, since
	// a database may come back from a backup, with its generations used anew.
	generation int64
	current    bool
	// down is set while the database does not answer.
	down atomic.Bool
	// emptied is set while the registry has lost its contracts.
	emptied error
	// saved is what the copy holds, or nil if that is not known.
	saved           *catalog.Source
	reading, saving journal
}

func newFollower(s *store.Store, path string, options Options) *follower {
	return &follower{
		store: s, registry: registry.New(s), copy: catalog.Copy{Path: path, Registry: s.String()}, pace: options.pace,
		reading: journal{log: options.Log, mended: "following the registry again"},
		saving:  journal{log: options.Log, mended: "the local copy of the rules is up to date again"},
	}
}

func isOutage(err error) bool {
	_, outage := errors.AsType[*store.Error](err)
	return outage
}

// await runs the first reading. If there is nothing else to start from, it
// gives a database that starts together with the gateway time to come up.
func (f *follower) await(ctx context.Context, needed bool, attempt func(context.Context) error) error {
	deadline := time.Now().Add(f.pace.registry)
	for first := true; ; first = false {
		err := attempt(ctx)
		if !needed || !isOutage(err) || time.Now().After(deadline) {
			return err
		}
		if first {
			f.reading.log.Warn("waiting for the registry", "for", f.pace.registry.String(), "cause", err)
		}
		if !wait.For(ctx, f.pace.poll) {
			return err
		}
	}
}

// poll reports whether it has read the rules anew.
func (f *follower) poll(ctx context.Context) bool {
	changed, err := f.fetch(ctx)
	if ctx.Err() != nil {
		return changed
	}
	switch wasDown := f.down.Swap(isOutage(err)); {
	case err == nil:
		f.reading.say(failed("keeping the last known contracts", f.emptied))
	case !wasDown || !isOutage(err): // An outage's causes vary, and the first says enough.
		f.reading.say(failed("cannot read the registry; keeping the last known rules", err))
	}
	return changed
}

func (f *follower) fetch(ctx context.Context) (changed bool, err error) {
	defer func() { f.current = err == nil }()
	quick, cancel := context.WithTimeout(ctx, f.pace.query)
	defer cancel()
	generation, err := f.store.RulesGeneration(quick)
	if err != nil || f.current && generation == f.generation {
		return false, err
	}

	ctx, cancel = context.WithTimeout(ctx, f.pace.registry)
	defer cancel()
	var next catalog.Source
	if next.Stored, err = f.store.Rules(ctx, time.Now()); err != nil {
		return false, err
	}
	live, err := f.registry.Live(ctx)
	if err != nil {
		// A contract that this release cannot read must not hold up the brake.
		f.read.Stored = next.Stored
		return true, err
	}
	for _, revision := range live {
		next.Contracts = append(next.Contracts, revision.Contract)
	}
	if f.emptied = nil; len(live) == 0 && len(f.read.Contracts) > 0 {
		// Retired versions are kept, so a registry without any has lost its data.
		retired, err := f.registry.Versions(ctx)
		if err != nil {
			return false, err
		}
		if len(retired) == 0 {
			next.Contracts = f.read.Contracts
			f.emptied = fmt.Errorf("%s is empty; apply the contracts again, or to do without them, delete %s and restart", f.store, f.copy.Path)
		}
	}
	f.read, f.generation = next, generation
	return true, nil
}

// save brings the copy up to date, unless it is.
func (f *follower) save(source catalog.Source) {
	kept := catalog.Source{Contracts: source.Contracts, Stored: source.Stored}
	if f.saved != nil && reflect.DeepEqual(kept.Contracts, f.saved.Contracts) && reflect.DeepEqual(kept.Stored, f.saved.Stored) {
		return
	}
	if err := f.copy.Save(kept); err == nil {
		f.saved = &kept
		f.saving.say(nil)
	} else if f.saving.failure() == "" {
		f.saving.say(failed("cannot save the local copy of the rules, which a restart during an outage of the registry needs", err))
	}
}
