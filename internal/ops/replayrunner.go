package ops

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
)

const (
	// maxReplays is how many replays one replica can run at the same time.
	maxReplays = 4
	// A replay saves its progress every replayProgressInterval. After replayTimeout without a save, it counts as failed.
	replayProgressInterval = 500 * time.Millisecond
	replayTimeout          = 10 * time.Second
)

// ReplayRunner keeps track of the replays that one replica is running.
type ReplayRunner struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	// slots is a semaphore, with one element for each running replay.
	slots chan struct{}
	// turns is a semaphore that the replays of globs share, with one element for each topic that they are working on.
	turns chan struct{}
}

// NewReplayRunner returns a runner that must be closed.
func NewReplayRunner() *ReplayRunner {
	ctx, stop := context.WithCancelCause(context.Background())
	return &ReplayRunner{ctx, stop, make(chan struct{}, maxReplays), make(chan struct{}, topicsAtOnce)}
}

// Close waits for each replay to stop after its current transaction, and prevents new replays from starting.
func (r *ReplayRunner) Close() {
	r.stop(errors.New("its gateway was stopped"))
	for range maxReplays {
		r.slots <- struct{}{}
	}
}

// awaitTurn takes an element of turns. It returns false, and takes none, once ctx has ended.
func (r *ReplayRunner) awaitTurn(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case r.turns <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// storedRules gives one replay the newest rules. It reads the registry because the catalog takes seconds
// to load a change, and a replay usually follows right after the change that lets its dead letters pass.
type storedRules struct {
	service ReplayService

	mu sync.Mutex
	// newest was compiled at the registry's generation readAt, while inForce was in force.
	newest, inForce *catalog.Snapshot
	readAt          int64
}

func (r *storedRules) read(ctx context.Context) (newest, inForce *catalog.Snapshot, _ error) {
	s := r.service
	r.mu.Lock()
	defer r.mu.Unlock()
	generation, err := s.Store.RulesGeneration(ctx)
	if err != nil {
		return nil, nil, err
	}
	// The rules also change when gateway.yaml is edited or a date passes. Both produce a new snapshot.
	inForce = s.Catalog.Snapshot()
	if r.newest == nil || generation != r.readAt || inForce != r.inForce {
		live, err := liveContracts(ctx, s.Store, s.Catalog)
		if err != nil {
			return nil, nil, err
		}
		newest, err = preview(ctx, s.Store, s.Catalog, live)
		if err != nil {
			return nil, nil, err
		}
		r.newest, r.readAt, r.inForce = newest, generation, inForce
	}
	return r.newest, inForce, nil
}

// of returns a function that gives a topic's newest rules, and whether they are in force yet.
func (r *storedRules) of(topic string) func(context.Context) (*gate.Rules, bool, error) {
	return func(ctx context.Context) (*gate.Rules, bool, error) {
		newest, inForce, err := r.read(ctx)
		if err != nil {
			return nil, false, err
		}
		return newest.Topic(topic), newest.Fingerprint(topic) == inForce.Fingerprint(topic), nil
	}
}

// replayProgress is a running replay, which its workers update.
type replayProgress struct {
	mu     sync.Mutex
	replay Replay
}

func (p *replayProgress) set(report dlq.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replay.Report = report
}

func (p *replayProgress) row() store.Replay {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replay.Updated = storeNow()
	return p.replay.row()
}

// run does a replay's work, and saves its progress until it ends.
func (s ReplayService) run(r Replay, work func(context.Context, *replayProgress) error) {
	defer func() { <-s.Runner.slots }()
	ctx, stop := context.WithCancelCause(s.Runner.ctx)
	defer stop(nil)
	progress, done := &replayProgress{replay: r}, make(chan error, 1)
	go func() { done <- panics.Catch(func() error { return work(ctx, progress) }) }()
	ticks := time.Tick(replayProgressInterval)
	for {
		select {
		case err := <-done:
			s.finish(progress.replay, err, context.Cause(ctx))
			return
		case <-ticks:
		}
		saving, cancel := context.WithTimeout(context.Background(), replayTimeout)
		stopping, _ := s.Store.SaveReplay(saving, progress.row()) // A failed save is retried on the next tick.
		if stopping {
			stop(errors.New("it was asked to stop"))
		}
		cancel()
	}
}

// replayTopic replays one topic. Its last call of progress has the final report.
func (s ReplayService) replayTopic(ctx context.Context, request dlq.Request, progress func(dlq.Report)) error {
	request.Progress = progress
	return panics.Catch(func() error {
		report, err := s.Transport.Replay(ctx, request)
		progress(report)
		if err == nil && !request.DryRun {
			_ = s.DeadLetters.countExpiringOf(ctx, request.Selection) // On failure, the next periodic count clears the expiry warning.
		}
		return err
	})
}

// outcomeOf returns how a replay ended, and why. stopped is the cause of its context, or nil.
func outcomeOf(failure, stopped error) (_ ReplayState, cause string) {
	switch {
	case failure == nil:
		return ReplayDone, ""
	case stopped != nil && errors.Is(failure, context.Canceled):
		return ReplayStopped, stopped.Error()
	case errors.Is(failure, transport.ErrDenied):
		return ReplayFailed, failure.Error() + "; " + aclHint
	}
	return ReplayFailed, failure.Error()
}

func (s ReplayService) finish(r Replay, failure, stopped error) {
	r.State, r.Cause = outcomeOf(failure, stopped)
	r.Updated = storeNow()
	ctx, cancel := context.WithTimeout(context.Background(), replayTimeout)
	defer cancel()
	err := s.Store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		if _, err := q.SaveReplay(ctx, r.row()); err != nil {
			return err
		}
		return r.audit(ctx, q, fmt.Sprintf("%s: %d published, %d left", r.State, r.Published, r.Left))
	})
	log := s.Log.With("replay", r.ID, "topic", r.Topic, "state", string(r.State), "published", r.Published, "left", r.Left, "dry_run", r.Request.DryRun)
	err = errors.Join(failure, err)
	if err != nil && r.State != ReplayStopped {
		log.Warn("a replay has ended with an error", "cause", err)
	} else {
		log.Info("a replay has ended")
	}
}
