package ledger

// Batches for a topic that is not enforced do not wait for a ledger that is down. This file decides when the
// ledger counts as down, and which of those batches must wait all the same.

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/base/wait"
)

// TryClaim waits for claimWaitSteps steps before the ledger counts as down. It counts steps, not time, so that a
// replica which was frozen does not mistake its own pause for an outage.
const (
	claimWaitStep  = 100 * time.Millisecond
	claimWaitSteps = 20
)

var errDown = errors.New("the ledger is unavailable")

// PastDrops returns the topics that may have had records dropped, judging by evidence outside the ledger. With
// an error, it returns the topics that it found before the error.
type PastDrops func(context.Context) (map[string]bool, error)

// outage is what a replica knows about failures of the ledger. Ledger.mu guards it.
type outage struct {
	// readErr is why the ledger cannot be read, or nil.
	readErr error
	// unreadSince is when reads began to fail. stalledSince is when a TryClaim began that then timed out. Both
	// are zero while the ledger works.
	unreadSince, stalledSince time.Time
	// pastDrops takes the place of state.topics until the ledger has been read. complete says that no topic is
	// missing from it.
	pastDrops map[string]bool
	complete  bool
}

// denied reports whether this replica cannot create the ledger's topic, or lacks the ACLs to read it.
func (o *outage) denied() bool {
	return errors.Is(o.readErr, errAbsent) || errors.Is(o.readErr, kerr.TopicAuthorizationFailed)
}

// Down reports whether the ledger is unavailable, so that batches which can do without it should not wait.
func (l *Ledger) Down() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return !l.stalledSince.IsZero() || l.denied() || errors.Is(l.readErr, errNewerFormat)
}

func (l *Ledger) stalled() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return !l.stalledSince.IsZero()
}

// TryClaim is Claim for a batch that can do without the ledger. It tries for two seconds. After such a timeout,
// every call fails at once until a write to the ledger has succeeded again.
func (c *Cursor) TryClaim(parent context.Context, rules Rules, span Span, timestamp time.Time) error {
	l := c.ledger
	if l.Down() {
		return errDown
	}
	began := time.Now()
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	go func() {
		defer cancel()
		for step := 0; step < claimWaitSteps && ctx.Err() == nil; step++ {
			tick, stop := context.WithTimeout(ctx, claimWaitStep)
			<-tick.Done()
			stop()
		}
	}()
	for {
		err := c.Claim(ctx, rules, span, timestamp)
		if err == nil || errors.Is(err, errFull) || l.Down() {
			return err
		}
		if wait.For(ctx, claimWaitStep) {
			continue
		}
		if parent.Err() == nil {
			l.update(func() { l.stalledSince = began })
		}
		return err
	}
}

// MustWait reports whether a batch that TryClaim failed for must be retried, although its topic is not enforced.
// That is so if records may have been dropped from its stream: forwarded under the wrong sequence numbers, new
// records could be discarded by the broker as duplicates.
func (c *Cursor) MustWait(ctx context.Context, span Span, timestamp, now time.Time) bool {
	if follows, _ := c.Follows(span, now); follows {
		return false
	}
	possible, since := c.mayHaveEntries()
	if !possible || span.Sequence != 0 {
		return possible
	}
	// A stream's first batch is safe if no replica can have logged it before the outage.
	if timestamp.Before(since.Truncate(time.Millisecond)) {
		return true
	}
	// The timestamp is no proof: KafkaJS renews it on a retry, and a producer's clock may be ahead.
	held, err := c.ledger.producers.at(ctx, c.node, c.stream.partition())
	if err != nil {
		return !errors.Is(err, kerr.TopicAuthorizationFailed)
	}
	p, known := held[c.stream.Producer]
	return known && p.epoch == c.stream.Epoch
}

// mayHaveEntries reports whether the ledger may hold entries for the stream that this replica has not read, and
// since when the ledger has been unavailable.
func (c *Cursor) mayHaveEntries() (possible bool, since time.Time) {
	c.mu.Lock()
	own := c.held
	c.mu.Unlock()
	l := c.ledger
	l.mu.RLock()
	defer l.mu.RUnlock()
	since = cmp.Or(l.unreadSince, l.stalledSince)
	if l.state == nil {
		return l.pastDrops[c.stream.Topic] || !l.complete && !l.denied(), since
	}
	mayHaveLogged := func(one claim) bool {
		if one == own.claim {
			return own.mustLinger
		}
		return one.Rules != 0 && !l.own.abandoned(one.claimID)
	}
	return l.state.topics[c.stream.Topic] || l.state.loss.affects(c.stream.Topic, time.Now()) ||
		slices.ContainsFunc(l.state.claims.byStream[c.stream], mayHaveLogged), since
}

// noteReadError records why the ledger cannot be read. A replica without a loaded state then uses PastDrops to
// find the topics that depend on the ledger.
func (l *Ledger) noteReadError(ctx context.Context, cause error) {
	l.mu.RLock()
	drops, complete, loaded := l.pastDrops, l.complete, l.state != nil
	l.mu.RUnlock()
	if !loaded && !complete {
		var err error
		drops, err = l.findDrops(ctx)
		complete = err == nil
	}
	l.update(func() {
		l.readErr, l.pastDrops, l.complete = cause, drops, complete
		if l.unreadSince.IsZero() {
			l.unreadSince = time.Now()
		}
	})
}
