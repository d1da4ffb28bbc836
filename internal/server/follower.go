package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// follower reads the registry's rules when they change, and keeps a copy on disk.
type follower struct {
	store    *store.Store
	registry *revisions.Registry
	copy     catalog.Copy
	pace     pace

	// known is what the registry held when it was last read, and live is its live contracts.
	known revisions.State
	live  []revisions.Revision
	// current says that known is up to date while the generation stays the same. A failure
	// clears it, since a database may come back from a backup, with its generations used anew.
	current bool
	// down is set while the database does not answer.
	down atomic.Bool
	// restored is set once this replica has put back what the registry had lost.
	restored atomic.Pointer[restoration]
	// saved is what the copy holds, or nil if that is not known.
	saved           *catalog.Saved
	reading, saving journal
}

// restoration is a warning for the status, which shows it for restorationShown.
type restoration struct {
	at      time.Time
	warning string
}

const restorationShown = time.Hour

func newFollower(s *store.Store, path string, options Options) *follower {
	return &follower{
		store: s, registry: revisions.New(s), copy: catalog.Copy{Path: path, Registry: s.String()}, pace: options.pace,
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
		f.reading.say(nil)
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
	if err != nil || f.current && generation == f.known.Generation {
		return false, err
	}

	ctx, cancel = context.WithTimeout(ctx, f.pace.registry)
	defer cancel()
	state, err := revisions.ReadState(ctx, f.store.Queries)
	if err == nil && state.Behind(f.known) {
		if err = f.restore(ctx); err == nil {
			state, err = revisions.ReadState(ctx, f.store.Queries)
		}
	}
	if err != nil {
		return false, err
	}
	f.remember(state)
	return true, nil
}

func (f *follower) remember(state revisions.State) {
	f.known, f.live = state, f.registry.LiveIn(state.Revisions)
}

// restore writes back what the registry has lost. Keeping it only in memory would
// leave a new replica without it, and commands unable to see or retire it.
func (f *follower) restore(ctx context.Context) error {
	const named = 10
	restored, err := f.registry.Restore(ctx, f.known)
	if err != nil {
		return fmt.Errorf("it has lost rules, which cannot be put back: %w", err)
	}
	if len(restored) == 0 {
		return nil
	}
	if len(restored) > named {
		restored = append(restored[:named], fmt.Sprint(len(restored)-named, " more"))
	}
	warning := "the registry had lost rules, and this replica has put them back: " + strings.Join(restored, ", ") + "; see `gateway audit`"
	f.reading.log.Warn(warning)
	f.restored.Store(&restoration{time.Now(), warning})
	return nil
}

// recentRestoration is the warning of one, or empty.
func (f *follower) recentRestoration() string {
	if r := f.restored.Load(); r != nil && time.Since(r.at) < restorationShown {
		return r.warning
	}
	return ""
}

// save brings the copy up to date, unless it is.
func (f *follower) save(inForce catalog.Source, configFile string) {
	kept := catalog.Saved{
		Source: catalog.Source{Contracts: inForce.Contracts, Closed: inForce.Closed, Stored: f.known.Rules},
		Known:  f.known, ConfigFile: configFile,
	}
	if f.saved != nil && reflect.DeepEqual(kept, *f.saved) {
		return
	}
	if err := f.copy.Save(kept); err == nil {
		f.saved = &kept
		f.saving.say(nil)
	} else if f.saving.failure() == "" {
		f.saving.say(failed("cannot save the local copy of the rules, which a restart during an outage of the registry needs", err))
	}
}
