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
}

// NewReplayRunner returns a runner that must be closed.
func NewReplayRunner() *ReplayRunner {
	ctx, stop := context.WithCancelCause(context.Background())
	return &ReplayRunner{ctx, stop, make(chan struct{}, maxReplays)}
}

// Close waits for each replay to stop after its current transaction, and prevents new replays from starting.
func (r *ReplayRunner) Close() {
	r.stop(errors.New("its gateway was stopped"))
	for range maxReplays {
		r.slots <- struct{}{}
	}
}

// storedRules returns a function that gives a topic's newest rules, and whether they are in
// force yet. It reads the registry because the catalog takes seconds to load a change, and a
// replay usually follows right after the change that lets its dead letters pass.
func (s ReplayService) storedRules(topic string) func(context.Context) (*gate.Rules, bool, error) {
	var rules *gate.Rules
	var readAt int64
	var inForce *catalog.Snapshot
	return func(ctx context.Context) (*gate.Rules, bool, error) {
		generation, err := s.Store.RulesGeneration(ctx)
		if err != nil {
			return nil, false, err
		}
		// The rules also change when gateway.yaml is edited or a date passes. Both produce a new snapshot.
		current := s.Catalog.Snapshot()
		if rules == nil || generation != readAt || current != inForce {
			live, err := liveContracts(ctx, s.Store, s.Catalog)
			if err != nil {
				return nil, false, err
			}
			newest, err := preview(ctx, s.Store, s.Catalog, live)
			if err != nil {
				return nil, false, err
			}
			rules, readAt, inForce = newest.Topic(topic), generation, current
		}
		return rules, rules.Fingerprint() == current.Fingerprint(topic), nil
	}
}

func (s ReplayService) run(r Replay, request dlq.Request) {
	defer func() { <-s.Runner.slots }()
	ctx, stop := context.WithCancelCause(s.Runner.ctx)
	defer stop(nil)
	var mu sync.Mutex
	request.Progress = func(report dlq.Report) {
		mu.Lock()
		defer mu.Unlock()
		r.Report = report
	}
	done := make(chan error, 1)
	go func() {
		done <- panics.Catch(func() error {
			report, err := s.Transport.Replay(ctx, request)
			request.Progress(report)
			if err == nil && !request.DryRun {
				_ = s.DeadLetters.countExpiringOf(ctx, request.Selection) // On failure, the next periodic count clears the expiry warning.
			}
			return err
		})
	}()
	ticks := time.Tick(replayProgressInterval)
	for {
		select {
		case err := <-done:
			s.finish(r, err, context.Cause(ctx))
			return
		case <-ticks:
		}
		mu.Lock()
		r.Updated = storeNow()
		row := r.row()
		mu.Unlock()
		saving, cancel := context.WithTimeout(context.Background(), replayTimeout)
		stopping, _ := s.Store.SaveReplay(saving, row) // A failed save is retried on the next tick.
		if stopping {
			stop(errors.New("it was asked to stop"))
		}
		cancel()
	}
}

func (s ReplayService) finish(r Replay, failure, stopped error) {
	switch {
	case failure == nil:
		r.State = ReplayDone
	case stopped != nil && errors.Is(failure, context.Canceled):
		r.State, r.Cause = ReplayStopped, stopped.Error()
	case errors.Is(failure, transport.ErrDenied):
		r.State, r.Cause = ReplayFailed, failure.Error()+"; "+aclHint
	default:
		r.State, r.Cause = ReplayFailed, failure.Error()
	}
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
