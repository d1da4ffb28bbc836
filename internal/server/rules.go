package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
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
	// policy, stored and live are what the sources last said. The catalog has as much of it as fits together.
	policy config.Rules
	stored store.Rules
	live   []revisions.Revision
	clash  journal
}

// loadRules starts from the registry, or else from the local copy of it.
func (s *Server) loadRules(ctx context.Context) error {
	r := s.rules
	r.clash = journal{log: s.log, mended: "the rules load again"}
	r.policy = s.settings.Rules
	r.follower = newFollower(s.store, filepath.Join(s.data, "rules.json"), s.options)
	r.folder.registry, r.folder.policy = r.follower.registry, r.wantedPolicy
	saved, unusable := r.follower.copy.Load()
	r.follower.remember(saved.Known)
	if unusable != nil && !errors.Is(unusable, fs.ErrNotExist) {
		s.log.Warn("not using the local copy of the rules", "cause", unusable)
	}
	if err := r.file.checkNotEmptied(saved.ConfigFile); err != nil {
		return err
	}

	err := r.follower.await(ctx, unusable != nil, r.readAtStart)
	switch {
	case err == nil:
	case ctx.Err() != nil || !isOutage(err):
		return err
	case unusable != nil:
		return hint.With(
			fmt.Errorf("cannot read the registry: %w\nthere is no local copy of its rules to start from: %w", err, unusable),
			"start the database or correct --registry; keep the --data folder across restarts, so that a replica can start without it",
		)
	default:
		r.follower.current = false
		s.log.Warn("starting from the local copy of the rules", "file", r.follower.copy.Path, "cause", err)
	}

	r.stored, r.live = r.follower.known.Rules, r.follower.live
	base := catalog.Source{Contracts: saved.Contracts, Closed: saved.Closed, Rules: r.policy, Stored: r.stored}
	if unusable != nil {
		// No topic has last known rules, so each is closed unless its contracts load.
		for _, revision := range r.live {
			base.Closed = append(base.Closed, revision.Topic)
		}
	}
	source, held, err := r.catalog.Fit(base, r.live)
	if err != nil {
		return err
	}
	if r.catalog, err = catalog.New(source, s.options.Timing, time.Now()); err != nil {
		return err
	}
	r.clash.say(heldNotices(source, held))
	r.follower.save(source, r.file.pathUnlessEmpty())
	return nil
}

// readAtStart is one attempt to read the registry. What it has lost is restored before the folder is applied to it.
func (r *rules) readAtStart(ctx context.Context) error {
	if _, err := r.follower.fetch(ctx); err != nil {
		return err
	}
	err := r.folder.apply(ctx, func(proposed []*contract.Contract) error {
		empty := catalog.Source{Rules: r.policy}
		stored, _, err := r.catalog.Fit(empty, r.follower.live)
		if err != nil {
			return err
		}
		return catalog.CheckChange(stored, r.catalog.WithoutHeld(empty, r.follower.live, proposed), time.Now())
	})
	if err != nil {
		return err
	}
	_, err = r.follower.fetch(ctx)
	return err
}

// followRules ticks apart from polling, so that a slow disk or database cannot
// hold back a change that other replicas apply on time.
func (s *Server) followRules(context.Context) error {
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
		r.adopt(func() { r.policy = settings.Rules })
	}
}

func (r *rules) wantedPolicy() config.Rules {
	r.mu.Lock()
	defer r.mu.Unlock()
	return catalog.Source{Rules: r.policy, Stored: r.stored}.Policy()
}

func (r *rules) pollFolder(ctx context.Context) {
	r.folder.poll(ctx, func(proposed []*contract.Contract) error {
		live, err := r.follower.registry.Live(ctx)
		if err != nil {
			return err
		}
		return r.catalog.Check(r.catalog.WithoutHeld(r.catalog.Source(), live, proposed))
	})
}

func (r *rules) pollRegistry(ctx context.Context) {
	if r.follower.poll(ctx) {
		r.adopt(func() { r.stored, r.live = r.follower.known.Rules, r.follower.live })
	}
	r.follower.save(r.catalog.Source(), r.file.pathUnlessEmpty())
}

// adopt changes what is wanted, and announces as much of it as fits together.
func (r *rules) adopt(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	previous := r.catalog.Source()
	base := previous
	base.Rules, base.Stored = r.policy, r.stored
	next, held, err := r.catalog.Fit(base, r.live)
	notices := failed("keeping the previous policy", err)
	if err != nil {
		base.Rules = previous.Rules
		next, held, err = r.catalog.Fit(base, r.live)
	}
	if err == nil && !reflect.DeepEqual(next, previous) {
		if err = r.catalog.Update(next, time.Now()); err == nil {
			r.options.Log.Info("read new rules", "apply_in", r.options.Timing.Lead.String())
		}
	}
	r.clash.say(slices.Concat(notices, failed("keeping the previous rules", err), heldNotices(next, held)))
}

// heldNotices says what becomes of each topic whose contracts in the registry are not in force.
func heldNotices(source catalog.Source, held map[string]error) (notices []notice) {
	for _, topic := range slices.Sorted(maps.Keys(held)) {
		consequence := "keeps its last known rules"
		if slices.Contains(source.Closed, topic) {
			consequence = "has no usable rules, so its records are rejected while it is enforced"
		} else if !slices.ContainsFunc(source.Contracts, func(c *contract.Contract) bool { return c.Topic == topic }) {
			consequence = "stays without a contract"
		}
		notices = append(notices, failed("topic "+topic+" "+consequence, held[topic])...)
	}
	return notices
}

// troubles says why this replica's rules may not be those that were asked for.
func (r *rules) troubles() []string {
	return slices.DeleteFunc(slices.Concat(
		[]string{r.file.journal.failure(), r.folder.journal.failure()},
		r.clash.failures(),
		[]string{r.follower.reading.failure(), r.follower.saving.failure(), r.follower.recentRestoration()},
	), func(failure string) bool { return failure == "" })
}
