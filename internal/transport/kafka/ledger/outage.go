package ledger

// A topic that is not enforced does not wait for a ledger that is down. This
// file decides when it is down, and which batches must wait all the same.

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/base/wait"
)

// Such a batch waits for patienceSteps steps before the ledger counts as down.
// A replica that freezes meanwhile uses up only one of them.
const (
	patienceStep  = 100 * time.Millisecond
	patienceSteps = 20
)

// ErrDown says that the ledger cannot be reached for the time being.
var ErrDown = errors.New("the ledger is unavailable")

// PastDrops names the topics that may have had records dropped, by evidence
// outside the ledger. With an error it returns those that it found before that.
type PastDrops func(context.Context) (map[string]bool, error)

// outage is what a replica knows about trouble with the ledger. Ledger.mu guards it.
type outage struct {
	// trouble is why the log cannot be followed, if it cannot.
	trouble error
	// unreadSince is when following it began to fail, and stalledSince when a
	// batch began a wait that it gave up. Each is zero while all is well.
	unreadSince, stalledSince time.Time
	// pastDrops stands in for the ledger's topics while it has not been read.
	// complete says that it names all of them.
	pastDrops map[string]bool
	complete  bool
}

// denied reports whether this replica may not have a ledger.
func (o *outage) denied() bool {
	return errors.Is(o.trouble, errAbsent) || errors.Is(o.trouble, kerr.TopicAuthorizationFailed)
}

// Down reports whether batches that can do without the ledger should not wait for it.
func (l *Ledger) Down() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return !l.stalledSince.IsZero() || l.denied() || errors.Is(l.trouble, errNewerFormat)
}

func (l *Ledger) stalled() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return !l.stalledSince.IsZero()
}

// TryClaim is Claim for a batch that need not wait for the ledger. It tries for
// two seconds. After that it fails at once, until a write has succeeded again.
func (c *Cursor) TryClaim(parent context.Context, rules Rules, span Span, stamp time.Time) error {
	l := c.ledger
	if l.Down() {
		return ErrDown
	}
	began := time.Now()
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	go func() {
		defer cancel()
		for step := 0; step < patienceSteps && ctx.Err() == nil; step++ {
			tick, stop := context.WithTimeout(ctx, patienceStep)
			<-tick.Done()
			stop()
		}
	}()
	for {
		err := c.Claim(ctx, rules, span, stamp)
		if err == nil || errors.Is(err, errFull) || l.Down() {
			return err
		}
		if wait.For(ctx, patienceStep) {
			continue
		}
		if parent.Err() == nil {
			l.update(func() { l.stalledSince = began })
		}
		return err
	}
}

// MustWait reports whether a batch without a claim has to wait for the ledger,
// although its topic is not enforced. Records may have been dropped from its
// stream, and under the wrong numbers the broker could take new records for duplicates.
func (c *Cursor) MustWait(ctx context.Context, span Span, stamp, now time.Time) bool {
	if follows, _ := c.Follows(span, now); follows {
		return false
	}
	exposed, since := c.exposure()
	if !exposed || span.Sequence != 0 {
		return exposed
	}
	// A stream's first batch is safe if no replica can have logged it before the outage.
	if stamp.Before(since.Truncate(time.Millisecond)) {
		return true
	}
	// KafkaJS stamps a batch again when it retries, and a producer's clock may be ahead.
	held, err := c.ledger.producers.at(ctx, c.node, c.stream.partition())
	if err != nil {
		return !errors.Is(err, kerr.TopicAuthorizationFailed)
	}
	p, known := held[c.stream.Producer]
	return known && p.epoch == c.stream.Epoch
}

// exposure reports whether the ledger may hold entries for the stream that this
// replica has not read, and since when it has been out of reach.
func (c *Cursor) exposure() (exposed bool, since time.Time) {
	c.mu.Lock()
	own := c.held
	c.mu.Unlock()
	l := c.ledger
	l.mu.RLock()
	defer l.mu.RUnlock()
	since = l.unreadSince
	if since.IsZero() {
		since = l.stalledSince
	}
	if l.state == nil {
		return l.pastDrops[c.stream.Topic] || !l.complete && !l.denied(), since
	}
	mayHaveLogged := func(one claim) bool {
		if one == own.claim {
			return own.doubtful
		}
		return one.Rules != 0 && !l.own.abandoned(one.claimID)
	}
	return l.state.topics[c.stream.Topic] || l.state.loss.affects(c.stream.Topic, time.Now()) ||
		slices.ContainsFunc(l.state.claims.byStream[c.stream], mayHaveLogged), since
}

// noteTrouble records why the log cannot be followed. A replica that has never
// read it then looks elsewhere for the topics that depend on it.
func (l *Ledger) noteTrouble(ctx context.Context, cause error) {
	l.mu.RLock()
	drops, complete, loaded := l.pastDrops, l.complete, l.state != nil
	l.mu.RUnlock()
	if !loaded && !complete {
		var err error
		drops, err = l.findDrops(ctx)
		complete = err == nil
	}
	l.update(func() {
		l.trouble, l.pastDrops, l.complete = cause, drops, complete
		if l.unreadSince.IsZero() {
			l.unreadSince = time.Now()
		}
	})
}
