package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/catalog"
	"contractgateway/internal/config"
)

// rules feeds the catalog from gateway.yaml and the contracts folder. The two
// fail apart, so that a broken contract cannot block an override, nor the reverse.
type rules struct {
	options Options
	catalog *catalog.Catalog
	// running is the configuration as it was at start-up.
	running *config.Config
	latest  atomic.Pointer[config.Config]

	// source is what the catalog was last given.
	source catalog.Source
	// The files looked like stamp when they were last read, at readAt.
	stamp  uint64
	readAt time.Time
	// said holds what that reading had to say, so that nothing is logged twice.
	said map[notice]bool
}

// notice is one log line about the files.
type notice struct {
	level           slog.Level
	message, detail string
}

// reading is the outcome of one look at the files.
type reading struct {
	source  catalog.Source
	notices []notice
	// settings is nil unless gateway.yaml loaded.
	settings *config.Config
}

func (r *reading) warn(warnings []contract.Warning) {
	for _, warning := range warnings {
		r.notices = append(r.notices, notice{slog.LevelWarn, warning.String(), ""})
	}
}

func (r *reading) fail(kept string, err error) {
	for line := range strings.Lines(err.Error()) {
		r.notices = append(r.notices, notice{slog.LevelError, "keeping the previous " + kept, strings.TrimSpace(line)})
	}
}

func loadRules(options Options) (*rules, error) {
	settings, warnings, err := options.settings()
	if err != nil {
		return nil, err
	}
	first := reading{source: catalog.Source{Rules: settings.Rules}}
	first.warn(warnings)
	if settings.Contracts != "" {
		if first.source.Contracts, warnings, err = contract.LoadAll(settings.Contracts); err != nil {
			return nil, hintUnreadable(err, "give --contracts a folder of contract files")
		}
		first.warn(warnings)
	}
	// With readAt zero, the first poll reads whatever has changed since.
	r := &rules{options: options, running: settings, source: first.source}
	if r.catalog, err = catalog.New(r.source, options.Timing, time.Now()); err != nil {
		return nil, err
	}
	r.latest.Store(settings)
	r.say(first.notices)
	return r, nil
}

// poll reads the files if they look changed. It also does so now and then
// regardless, because a contract may refer to a schema outside the folder.
func (r *rules) poll(ctx context.Context) {
	look := func() uint64 { return stamp(r.options.ConfigFile, r.running.Contracts) }
	seen := look()
	if seen == r.stamp && time.Since(r.readAt) < r.options.pace.reread {
		return
	}
	// A half-written file can be valid, so one that is still changing waits.
	next := r.read()
	if sleep(ctx, r.options.pace.quiet) && look() == seen {
		r.stamp, r.readAt = seen, time.Now()
		r.adopt(next, r.readAt)
	}
}

// read keeps the previous part of the source for whatever does not load.
func (r *rules) read() reading {
	next := reading{source: r.source}
	if rereadable(r.options.ConfigFile) {
		r.readSettings(&next)
	}
	if rereadable(r.running.Contracts) {
		r.readContracts(&next)
	}
	return next
}

func (r *rules) readSettings(next *reading) {
	settings, warnings, err := r.options.settings()
	if err != nil {
		next.fail("policy", err)
		return
	}
	next.settings, next.source.Rules = settings, settings.Rules
	next.warn(warnings)
	for _, key := range needRestart(r.running, settings) {
		next.warn([]contract.Warning{{File: r.options.ConfigFile, Message: "the change to `" + key + "` takes effect only after a restart"}})
	}
}

// readContracts retires nothing: a folder that is being replaced must not open its topics.
func (r *rules) readContracts(next *reading) {
	contracts, warnings, err := contract.LoadAll(r.running.Contracts)
	if err != nil {
		next.fail("contracts", err)
		return
	}
	next.warn(warnings)
	type identity struct {
		topic   string
		version contract.Version
	}
	found := map[identity]bool{}
	for _, c := range contracts {
		found[identity{c.Topic, c.Version}] = true
	}
	for _, c := range r.source.Contracts {
		if !found[identity{c.Topic, c.Version}] {
			contracts = append(contracts, c)
			message := fmt.Sprintf("version %s of `%s` is gone from the folder, but stays in force until a restart", c.Version, c.Topic)
			next.warn([]contract.Warning{{File: c.File, Message: message}})
		}
	}
	slices.SortFunc(contracts, func(a, b *contract.Contract) int {
		return cmp.Or(strings.Compare(a.Topic, b.Topic), a.Version.Compare(b.Version))
	})
	next.source.Contracts = contracts
}

// adopt announces as much of a reading as the catalog accepts: all of it, or
// else the policy alone, or else the contracts alone.
func (r *rules) adopt(next reading, now time.Time) {
	if next.settings != nil {
		r.latest.Store(next.settings)
	}
	if err := r.announce(next.source, now); err != nil {
		next.fail("rules", err)
		// These fail, if at all, for the cause just given.
		_ = r.announce(catalog.Source{Contracts: r.source.Contracts, Rules: next.source.Rules}, now)
		_ = r.announce(catalog.Source{Contracts: next.source.Contracts, Rules: r.source.Rules}, now)
	}
	r.say(next.notices)
}

func (r *rules) announce(source catalog.Source, now time.Time) error {
	if reflect.DeepEqual(source, r.source) {
		return nil
	}
	if err := r.catalog.Update(source, now); err != nil {
		return err
	}
	r.source = source
	r.options.Log.Info("read new rules", "apply_in", r.options.Timing.Lead.String())
	return nil
}

// say logs the notices that the last reading did not have.
func (r *rules) say(notices []notice) {
	failed := func(n notice) bool { return n.level == slog.LevelError }
	said, failing := map[notice]bool{}, slices.ContainsFunc(notices, failed)
	for _, n := range notices {
		switch {
		case r.said[n] || said[n]:
		case n.detail == "":
			r.options.Log.Log(context.Background(), n.level, n.message)
		default:
			r.options.Log.Log(context.Background(), n.level, n.message, "cause", n.detail)
		}
		said[n] = true
	}
	if !failing && slices.ContainsFunc(slices.Collect(maps.Keys(r.said)), failed) {
		r.options.Log.Info("the files load again")
	}
	r.said = said
}
