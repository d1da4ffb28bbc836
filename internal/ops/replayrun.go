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
	// maxReplays bounds those that one replica runs at once.
	maxReplays = 4
	// A replay saves its progress every replayPulse, and counts as dead after replaySilence.
	replayPulse   = 500 * time.Millisecond
	replaySilence = 10 * time.Second
)

// ReplayRunner keeps track of the replays that one replica is running.
type ReplayRunner struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	// slots holds a token for each replay that is running.
	slots chan struct{}
}

// NewReplayRunner returns a runner that must be closed.
func NewReplayRunner() *ReplayRunner {
	ctx, stop := context.WithCancelCause(context.Background())
	return &ReplayRunner{ctx, stop, make(chan struct{}, maxReplays)}
}

// Close ends each replay after its present transaction, and lets no other start.
func (r *ReplayRunner) Close() {
	r.stop(errors.New("its gateway was stopped"))
	for range maxReplays {
		r.slots <- struct{}{}
	}
}

// storedRules reads the registry, not the catalog, which takes seconds to put a
// change in force: a replay usually follows the change that lets its letters pass.
func (o ReplayService) storedRules(topic string) func(context.Context) (*gate.Rules, bool, error) {
	var rules *gate.Rules
	var readAt int64
	var inForce *catalog.Snapshot
	return func(ctx context.Context) (*gate.Rules, bool, error) {
		generation, err := o.Store.RulesGeneration(ctx)
		if err != nil {
			return nil, false, err
		}
		// gateway.yaml and the clock change the rules too, which shows as a new snapshot.
		current := o.Catalog.Snapshot()
		if rules == nil || generation != readAt || current != inForce {
			live, err := liveContracts(ctx, o.Store, o.Catalog)
			if err != nil {
				return nil, false, err
			}
			newest, err := preview(ctx, o.Store, o.Catalog, live)
			if err != nil {
				return nil, false, err
			}
			rules, readAt, inForce = newest.Topic(topic), generation, current
		}
		return rules, rules.Fingerprint() == current.Fingerprint(topic), nil
	}
}

func (o ReplayService) runReplay(r Replay, request dlq.Request) {
	defer func() { <-o.Runner.slots }()
	ctx, stop := context.WithCancelCause(o.Runner.ctx)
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
			report, err := o.Transport.Replay(ctx, request)
			request.Progress(report)
			if err == nil && !request.DryRun {
				_ = o.surveyTopic(ctx, request.Selection) // Else the next survey ends the warning.
			}
			return err
		})
	}()
	for pulse := time.Tick(replayPulse); ; {
		select {
		case err := <-done:
			o.endReplay(r, err, context.Cause(ctx))
			return
		case <-pulse:
		}
		mu.Lock()
		r.Updated = stamp()
		row := r.row()
		mu.Unlock()
		saving, cancel := context.WithTimeout(context.Background(), replaySilence)
		if stopping, _ := o.Store.SaveReplay(saving, row); stopping { // The next pulse tries again.
			stop(errors.New("it was asked to stop"))
		}
		cancel()
	}
}

func (o ReplayService) endReplay(r Replay, failure, stopped error) {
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
	r.Updated = stamp()
	ctx, cancel := context.WithTimeout(context.Background(), replaySilence)
	defer cancel()
	err := o.Store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		if _, err := q.SaveReplay(ctx, r.row()); err != nil {
			return err
		}
		return r.audit(ctx, q, fmt.Sprintf("%s: %d published, %d left", r.State, r.Published, r.Left))
	})
	log := o.Log.With("replay", r.ID, "topic", r.Topic, "state", string(r.State), "published", r.Published, "left", r.Left, "dry_run", r.Request.DryRun)
	err = errors.Join(failure, err)
	if err != nil && r.State != ReplayStopped {
		log.Warn("a replay has ended with an error", "cause", err)
	} else {
		log.Info("a replay has ended")
	}
}
