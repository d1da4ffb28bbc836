package ops

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport/kafka/replay"
)

const (
	// maxReplays bounds those that one replica runs at once.
	maxReplays = 4
	// A replay saves its progress every replayPulse, and counts as dead after replaySilence.
	replayPulse   = 500 * time.Millisecond
	replaySilence = 10 * time.Second
)

// Letters is a replica's way to the dead letters, and the replays that it is running.
type Letters struct {
	replay.Office
	ctx  context.Context
	stop context.CancelCauseFunc
	// slots holds a token for each replay under way.
	slots chan struct{}
}

// NewLetters returns Letters that must be closed.
func NewLetters(office replay.Office) *Letters {
	ctx, stop := context.WithCancelCause(context.Background())
	return &Letters{office, ctx, stop, make(chan struct{}, maxReplays)}
}

// Close ends each replay after its present transaction, and lets no other start.
func (l *Letters) Close() {
	l.stop(errors.New("its gateway was stopped"))
	for range maxReplays {
		l.slots <- struct{}{}
	}
}

// storedRules reads the registry, not the catalog, which takes seconds to put a
// change in force: a replay usually follows the change that lets its letters pass.
func (o *Ops) storedRules(topic string) func(context.Context) (*gate.Rules, bool, error) {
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
			live, err := o.liveContracts(ctx)
			if err != nil {
				return nil, false, err
			}
			newest, err := o.preview(ctx, live)
			if err != nil {
				return nil, false, err
			}
			rules, readAt, inForce = newest.Topic(topic), generation, current
		}
		return rules, rules.Fingerprint() == current.Fingerprint(topic), nil
	}
}

func (o *Ops) runReplay(r Replay, request replay.Request) {
	defer func() { <-o.Letters.slots }()
	ctx, stop := context.WithCancelCause(o.Letters.ctx)
	defer stop(nil)
	var mu sync.Mutex
	request.Progress = func(report replay.Report) {
		mu.Lock()
		defer mu.Unlock()
		r.Report = report
	}
	done := make(chan error, 1)
	go func() {
		done <- panics.Catch(func() error {
			report, err := o.Letters.Run(ctx, request)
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

func (o *Ops) endReplay(r Replay, failure, stopped error) {
	switch {
	case failure == nil:
		r.State = ReplayDone
	case stopped != nil && errors.Is(failure, context.Canceled):
		r.State, r.Cause = ReplayStopped, stopped.Error()
	case lacksACL(failure):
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
