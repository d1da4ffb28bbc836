package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/catalog"
	"contractgateway/internal/hint"
)

// rules feeds the catalog from gateway.yaml and the registry. Each source is
// polled apart and fails apart, so that nothing can hold up the operator's brake.
type rules struct {
	options Options
	catalog *catalog.Catalog

	file     *settingsFile
	folder   *contractsFolder
	follower *follower

	mu sync.Mutex
	// wanted is what the sources last said. The catalog has as much of it as fits together.
	wanted catalog.Source
	clash  journal
}

// loadRules starts from the registry, or else from the local copy of it.
func (s *Server) loadRules(ctx context.Context) error {
	r := s.rules
	r.clash = journal{log: s.log, mended: "the rules load again"}
	r.wanted.Rules = s.settings.Rules
	r.follower = newFollower(s.store, filepath.Join(s.data, "rules.json"), s.options)
	r.folder.registry = r.follower.registry
	saved, unusable := r.follower.copy.Load()
	r.follower.read = saved
	if unusable != nil && !errors.Is(unusable, fs.ErrNotExist) {
		s.log.Warn("not using the local copy of the rules", "cause", unusable)
	}

	err := r.follower.await(ctx, unusable != nil, r.start)
	switch {
	case err == nil:
		r.follower.save(r.wanted)
		return nil
	case ctx.Err() != nil || r.folder.refused(err):
		return err
	case unusable != nil && isOutage(err):
		return hint.With(
			fmt.Errorf("cannot read the registry: %w\nthere is no local copy of its rules to start from: %w", err, unusable),
			"start the database or correct --registry; keep the --data folder across restarts, so that a replica can start without it",
		)
	}
	saved.Rules = s.settings.Rules
	fallback, fallbackErr := catalog.New(saved, s.options.Timing, time.Now())
	if unusable != nil || fallbackErr != nil {
		return err
	}
	r.catalog, r.wanted, r.follower.saved, r.follower.current = fallback, saved, &saved, false
	s.log.Warn("starting from the local copy of the rules", "file", r.follower.copy.Path, "cause", err)
	return nil
}

// start is one attempt to make the catalog from the registry.
func (r *rules) start(ctx context.Context) (err error) {
	if err := r.folder.apply(ctx, r.checkAtStart); err != nil {
		return err
	}
	if _, err := r.follower.fetch(ctx); err != nil {
		return err
	}
	r.wanted.Contracts, r.wanted.Stored = r.follower.read.Contracts, r.follower.read.Stored
	r.catalog, err = catalog.New(r.wanted, r.options.Timing, time.Now())
	return err
}

func (r *rules) checkAtStart(live []*contract.Contract) error {
	_, err := catalog.New(catalog.Source{Contracts: live, Rules: r.wanted.Rules}, r.options.Timing, time.Now())
	return err
}

// followRules ticks apart from polling, so that a slow disk or database cannot
// hold back a change that other replicas apply on time.
func (s *Server) followRules(context.Context) error {
	s.telemetry.Flag("gateway.registry.up", "Whether the registry answered when it was last asked for the rules.",
		func() bool { return !s.rules.follower.down.Load() })
	pace := s.options.pace
	s.every(pace.poll, s.rules.pollSettings)
	s.every(pace.poll, s.rules.pollFolder)
	s.every(pace.poll/2, s.rules.pollRegistry)
	s.every(pace.poll/10, func(context.Context) {
		applied, err := s.rules.catalog.Tick(time.Now())
		if err != nil {
			s.log.Error("cannot end an override or apply an enforce_from", "cause", err)
		}
		if applied {
			s.createEmbeddedTopics()
			s.log.Info("new rules are in force", "contracts", len(s.Contracts()))
		}
	})
	return nil
}

func (r *rules) pollSettings(ctx context.Context) {
	if settings := r.file.poll(ctx); settings != nil {
		r.adopt(func(wanted *catalog.Source) { wanted.Rules = settings.Rules })
	}
}

func (r *rules) pollFolder(ctx context.Context) { r.folder.poll(ctx, r.catalog.Check) }

func (r *rules) pollRegistry(ctx context.Context) {
	if read := &r.follower.read; r.follower.poll(ctx) {
		r.adopt(func(wanted *catalog.Source) { wanted.Contracts, wanted.Stored = read.Contracts, read.Stored })
	}
	r.follower.save(r.catalog.Source())
}

// adopt changes what is wanted, and announces all of it, or else each part that fits.
func (r *rules) adopt(change func(wanted *catalog.Source)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.wanted)
	err := r.announce(func(next *catalog.Source) { *next = r.wanted })
	if err != nil {
		// These fail, if at all, for the same cause.
		_ = r.announce(func(next *catalog.Source) { next.Stored = r.wanted.Stored })
		_ = r.announce(func(next *catalog.Source) { next.Rules = r.wanted.Rules })
		_ = r.announce(func(next *catalog.Source) { next.Contracts = r.wanted.Contracts })
	}
	r.clash.say(failed("keeping the previous rules", err))
}

func (r *rules) announce(change func(next *catalog.Source)) error {
	previous := r.catalog.Source()
	next := previous
	if change(&next); reflect.DeepEqual(next, previous) {
		return nil
	}
	if err := r.catalog.Update(next, time.Now()); err != nil {
		return err
	}
	r.options.Log.Info("read new rules", "apply_in", r.options.Timing.Lead.String())
	return nil
}

// troubles says why this replica's rules may not be those that were asked for.
func (r *rules) troubles() []string {
	return slices.DeleteFunc([]string{
		r.file.journal.failure(), r.folder.journal.failure(), r.clash.failure(),
		r.follower.reading.failure(), r.follower.saving.failure(),
	}, func(failure string) bool { return failure == "" })
}
