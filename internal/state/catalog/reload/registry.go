package reload

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/logonce"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// registryFollower reads the registry's rules whenever they change, and keeps a copy of them on disk.
type registryFollower struct {
	store    *store.Store
	registry *revisions.Registry
	copy     catalog.Copy
	options  Options

	// known is what the registry held when it was last read, and live holds the live contracts in known.
	known revisions.State
	live  []revisions.Revision
	// nextSunset is when a version in known is due to be recorded as retired. It is zero if none is.
	nextSunset time.Time
	// current means that known is up to date as long as the registry's generation number stays the same.
	// Any failure clears it, because a database that is restored from a backup reuses generation numbers.
	current bool
	// down is set while reads end with a database error.
	down atomic.Bool
	// restored is set once this replica has written lost rules back to the registry.
	restored atomic.Pointer[restoreWarning]
	// saved is the content of the copy on disk, or nil if this run has not written the copy yet.
	saved            *catalog.Saved
	readLog, saveLog logonce.Log
}

// restoreWarning says which rules were written back. The gateway's status shows it for restoreWarningPeriod.
type restoreWarning struct {
	at      time.Time
	warning string
}

const restoreWarningPeriod = time.Hour

func newRegistryFollower(s *store.Store, copyPath string, options Options) *registryFollower {
	return &registryFollower{
		store: s, registry: revisions.New(s), copy: catalog.Copy{Path: copyPath, Registry: s.String()}, options: options,
		readLog: logonce.Log{Logger: options.Log, Recovered: "following the registry again"},
		saveLog: logonce.Log{Logger: options.Log, Recovered: "the local copy of the rules is up to date again"},
	}
}

// retryAtStart runs attempt. If the registry is required, because there is no copy on disk, it retries
// database errors until RegistryTimeout. That lets the database start at the same time as the gateway.
func (f *registryFollower) retryAtStart(ctx context.Context, required bool, attempt func(context.Context) error) error {
	deadline := time.Now().Add(f.options.RegistryTimeout)
	for first := true; ; first = false {
		err := attempt(ctx)
		if !required || !store.IsFailure(err) || time.Now().After(deadline) {
			return err
		}
		if first {
			f.options.Log.Warn("waiting for the registry", "for", f.options.RegistryTimeout.String(), "cause", err)
		}
		if !wait.For(ctx, f.options.RetryInterval) {
			return err
		}
	}
}

// poll reports whether it has read the rules again.
func (f *registryFollower) poll(ctx context.Context) bool {
	changed, err := f.fetch(ctx)
	if err == nil {
		err = f.recordSunsets(ctx)
	}
	if ctx.Err() != nil {
		return changed
	}
	wasDown := f.down.Swap(store.IsFailure(err))
	switch {
	case err == nil:
		f.readLog.Report()
	case !wasDown || !store.IsFailure(err): // The error's text varies during an outage, so only the first is logged.
		f.readLog.Report(errorEntries("cannot read the registry; keeping the last known rules", err)...)
	}
	return changed
}

func (f *registryFollower) fetch(ctx context.Context) (changed bool, err error) {
	defer func() { f.current = err == nil }()
	quick, cancel := context.WithTimeout(ctx, f.options.QueryTimeout)
	defer cancel()
	generation, err := f.store.RulesGeneration(quick)
	if err != nil || f.current && generation == f.known.Generation {
		return false, err
	}

	ctx, cancel = context.WithTimeout(ctx, f.options.RegistryTimeout)
	defer cancel()
	state, err := revisions.ReadState(ctx, f.store.Queries)
	if err == nil && state.HasLostData(f.known) {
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

func (f *registryFollower) remember(state revisions.State) {
	f.known, f.live = state, f.registry.LiveIn(state.Revisions)
	f.nextSunset = f.registry.NextSunset(state.Revisions)
}

// recordSunsets stores the retirements that are due. The catalog does not wait for that.
func (f *registryFollower) recordSunsets(ctx context.Context) error {
	if f.nextSunset.IsZero() || time.Now().Before(f.nextSunset) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, f.options.RegistryTimeout)
	defer cancel()
	retired, err := f.registry.RecordSunsets(ctx)
	for _, v := range retired {
		f.options.Log.Info("a version has reached its sunset, and is retired", "topic", v.Topic, "version", v.Version.String())
	}
	return err
}

// restore writes lost rules back to the registry. If they were only kept in memory, a new
// replica would not get them, and commands could not list or retire them.
func (f *registryFollower) restore(ctx context.Context) error {
	const maxListed = 10
	restored, err := f.registry.Restore(ctx, f.known)
	if err != nil {
		return fmt.Errorf("it has lost rules, which cannot be put back: %w", err)
	}
	if len(restored) == 0 {
		return nil
	}
	warning := "the registry had lost rules, and this replica has put them back: " + text.Some(restored, maxListed) + "; see `gateway audit`"
	f.options.Log.Warn(warning)
	f.restored.Store(&restoreWarning{time.Now(), warning})
	return nil
}

// save writes the copy on disk if its content would change.
func (f *registryFollower) save(inForce catalog.Source, configFile string) {
	kept := catalog.Saved{
		Source: catalog.Source{Contracts: inForce.Contracts, Closed: inForce.Closed, Stored: f.known.Rules},
		Known:  f.known, ConfigFile: configFile,
	}
	if f.saved != nil && reflect.DeepEqual(kept, *f.saved) {
		return
	}
	if err := f.copy.Save(kept); err == nil {
		f.saved = &kept
		f.saveLog.Report()
	} else if !f.saveLog.Failing() {
		f.saveLog.Report(errorEntries("cannot save the local copy of the rules, which a restart during an outage of the registry needs", err)...)
	}
}
