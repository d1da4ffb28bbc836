// Package reload loads the rules into a catalog at start-up, and reloads them when a source changes. The sources
// are gateway.yaml, the contracts folder, and the registry (the gateway's SQL database of contracts and overrides).
//
// Each source is polled on its own and fails on its own, so a broken contract or a database outage cannot delay an
// operator's override. While a source fails, its last valid rules stay in force.
package reload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/logonce"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
)

// Options configures a Loader.
type Options struct {
	// ConfigFile is the path of gateway.yaml, or empty. ReadSettings reads it and applies the command's flags.
	ConfigFile   string
	ReadSettings func() (*config.Config, []contract.Warning, error)
	Timing       catalog.Timing
	Log          *slog.Logger

	// RegistryTimeout limits one read of all rules. It is also how long start-up waits for the registry, with an
	// attempt in each RetryInterval. QueryTimeout limits the query that checks whether the rules have changed.
	RegistryTimeout, RetryInterval, QueryTimeout time.Duration
	// A changed file must stay the same for QuietPeriod before it is used. A file whose size
	// and modification time have not changed has its content compared once in each RereadInterval.
	QuietPeriod, RereadInterval time.Duration
}

// Loader keeps a catalog up to date. After Load, call each Poll method at an interval from a goroutine of its own.
type Loader struct {
	// Schemas is the cache of the Schema Registry's schemas, or nil. Set it before Load.
	Schemas gate.Schemas

	options  Options
	catalog  *catalog.Catalog
	file     *settingsFile
	folder   *contractsFolder
	follower *registryFollower

	mu sync.Mutex
	// policy, stored and live are the latest values from the sources. The catalog gets as much of them as compiles.
	policy    config.Rules
	stored    store.Rules
	live      []revisions.Revision
	conflicts logonce.Log
}

// New returns a Loader that starts from the given result of options.ReadSettings. It reads
// the contracts folder, but does not use the registry yet.
func New(settings *config.Config, warnings []contract.Warning, options Options) (l *Loader, err error) {
	l = &Loader{
		options: options, file: newSettingsFile(settings, warnings, options), policy: settings.Rules,
		conflicts: logonce.Log{Logger: options.Log, Recovered: "the rules load again"},
	}
	l.folder, err = readFolder(settings, l.wantedPolicy, options)
	return l, err
}

// Settings returns the latest valid gateway.yaml.
func (l *Loader) Settings() *config.Config { return l.file.latest.Load() }

// RegistryDown reports whether the last poll of the registry ended with a database error.
func (l *Loader) RegistryDown() bool { return l.follower.down.Load() }

// Load builds the catalog from the registry or, if the registry is down, from the copy of its rules in dataFolder.
func (l *Loader) Load(ctx context.Context, s *store.Store, dataFolder string) (*catalog.Catalog, error) {
	l.follower = newRegistryFollower(s, filepath.Join(dataFolder, "rules.json"), l.options)
	l.folder.registry = l.follower.registry
	saved, copyErr := l.follower.copy.Load()
	l.follower.remember(saved.Known)
	if copyErr != nil && !errors.Is(copyErr, fs.ErrNotExist) {
		l.options.Log.Warn("not using the local copy of the rules", "cause", copyErr)
	}
	if err := l.file.checkNotEmptied(saved.ConfigFile); err != nil {
		return nil, err
	}

	err := l.follower.retryAtStart(ctx, copyErr != nil, l.readAtStart)
	switch {
	case err == nil:
	case ctx.Err() != nil || !store.IsFailure(err):
		return nil, err
	case copyErr != nil:
		return nil, hint.With(
			fmt.Errorf("cannot read the registry: %w\nthere is no local copy of its rules to start from: %w", err, copyErr),
			"start the database or correct --registry; keep the --data folder across restarts, so that a replica can start without it",
		)
	default:
		l.follower.current = false
		l.options.Log.Warn("starting from the local copy of the rules", "file", l.follower.copy.Path, "cause", err)
	}

	l.stored, l.live = l.follower.known.Rules, l.follower.live
	base := catalog.Source{Contracts: saved.Contracts, Closed: saved.Closed, Rules: l.policy, Stored: l.stored, Schemas: l.Schemas}
	if copyErr != nil {
		// Without a copy on disk, no topic has last known rules. So each topic starts in Closed,
		// which rejects its records, and leaves Closed only if its contracts load.
		for _, revision := range l.live {
			base.Closed = append(base.Closed, revision.Topic)
		}
	}
	source, unusable, err := l.catalog.Reconcile(base, l.live)
	if err != nil {
		return nil, err
	}
	if l.catalog, err = catalog.New(source, l.options.Timing, time.Now()); err != nil {
		return nil, err
	}
	l.conflicts.Report(unusableEntries(source, unusable)...)
	for _, problem := range source.Unreadable() {
		l.options.Log.Error("a stored contract's records are not checked, and must be retried while it is enforced", "cause", problem)
	}
	l.follower.save(source, l.file.pathUnlessEmpty())
	return l.catalog, nil
}

// readAtStart makes one attempt to read the registry. It restores any lost rules before it
// publishes the contracts folder.
func (l *Loader) readAtStart(ctx context.Context) error {
	if _, err := l.follower.fetch(ctx); err != nil {
		return err
	}
	err := l.folder.publishAtStart(ctx, func(proposed []*contract.Contract) error {
		empty := catalog.Source{Rules: l.policy, Schemas: l.Schemas}
		stored, _, err := l.catalog.Reconcile(empty, l.follower.live)
		if err != nil {
			return err
		}
		return catalog.CheckChange(stored, l.catalog.KeepLastUsable(empty, l.follower.live, proposed), time.Now())
	})
	if err != nil {
		return err
	}
	_, err = l.follower.fetch(ctx)
	return err
}

// PollSettings reloads gateway.yaml if it has changed.
func (l *Loader) PollSettings(ctx context.Context) {
	if settings := l.file.poll(ctx); settings != nil {
		l.update(func() { l.policy = settings.Rules })
	}
}

func (l *Loader) wantedPolicy() config.Rules {
	l.mu.Lock()
	defer l.mu.Unlock()
	return catalog.Source{Rules: l.policy, Stored: l.stored}.Policy()
}

// PollFolder publishes the contracts folder to the registry if the folder has changed.
func (l *Loader) PollFolder(ctx context.Context) {
	l.folder.poll(ctx, func(proposed []*contract.Contract) error {
		live, err := l.follower.registry.Live(ctx)
		if err != nil {
			return err
		}
		return l.catalog.Check(l.catalog.KeepLastUsable(l.catalog.Source(), live, proposed))
	})
}

// PollRegistry reloads the registry's rules if they have changed, and updates the copy on disk.
func (l *Loader) PollRegistry(ctx context.Context) {
	if l.follower.poll(ctx) {
		l.update(func() { l.stored, l.live = l.follower.known.Rules, l.follower.live })
	}
	l.follower.save(l.catalog.Source(), l.file.pathUnlessEmpty())
}

// update runs change, which records a source's new values, and gives the catalog as much of the result as compiles.
func (l *Loader) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	previous := l.catalog.Source()
	base := previous
	base.Rules, base.Stored = l.policy, l.stored
	next, unusable, err := l.catalog.Reconcile(base, l.live)
	entries := errorEntries("keeping the previous policy", err)
	if err != nil {
		base.Rules = previous.Rules
		next, unusable, err = l.catalog.Reconcile(base, l.live)
	}
	if err == nil && !reflect.DeepEqual(next, previous) {
		if err = l.catalog.Update(next, time.Now()); err == nil {
			l.options.Log.Info("read new rules", "apply_in", l.options.Timing.Delay.String())
		}
	}
	l.conflicts.Report(slices.Concat(entries, errorEntries("keeping the previous rules", err), unusableEntries(next, unusable))...)
}

// unusableEntries explains what happens to each topic whose contracts in the registry could not be put in force.
func unusableEntries(source catalog.Source, unusable map[string]error) (entries []logonce.Entry) {
	for _, topic := range slices.Sorted(maps.Keys(unusable)) {
		consequence := "keeps its last known rules"
		if slices.Contains(source.Closed, topic) {
			consequence = "has no usable rules, so its records are rejected while it is enforced"
		} else if !slices.ContainsFunc(source.Contracts, func(c *contract.Contract) bool { return c.Topic == topic }) {
			consequence = "stays without a contract"
		}
		entries = append(entries, errorEntries("topic "+topic+" "+consequence, unusable[topic])...)
	}
	return entries
}

// Warnings explains why the rules in force on this replica may differ from what the sources say.
func (l *Loader) Warnings() []string {
	warnings := describeFailures(&l.file.log, &l.folder.log, &l.conflicts, &l.follower.readLog, &l.follower.saveLog)
	r := l.follower.restored.Load()
	if r != nil && time.Since(r.at) < restoreWarningPeriod {
		warnings = append(warnings, r.warning)
	}
	return warnings
}

func warningEntries(warnings []contract.Warning) (entries []logonce.Entry) {
	for _, warning := range warnings {
		entries = append(entries, logonce.Entry{Level: slog.LevelWarn, Message: warning.String()})
	}
	return entries
}

// errorEntries returns one log entry for each line of err, and none if err is nil.
func errorEntries(consequence string, err error) (entries []logonce.Entry) {
	if err == nil {
		return nil
	}
	for line := range strings.Lines(err.Error()) {
		entries = append(entries, logonce.Entry{Level: slog.LevelError, Message: consequence, Detail: strings.TrimSpace(line)})
	}
	return entries
}

// describeFailures returns each failure that a log last reported, with the first line of its cause.
func describeFailures(logs ...*logonce.Log) (descriptions []string) {
	for _, log := range logs {
		entries := log.Failures()
		for i, e := range entries {
			if i == 0 || entries[i-1].Message != e.Message {
				descriptions = append(descriptions, e.Message+": "+e.Detail)
			}
		}
	}
	return descriptions
}
