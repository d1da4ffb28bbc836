package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/base/wait"
)

const (
	// A batch is its stream's oldest once it has come minTries times with no
	// earlier one in between. It then waits trustAfter on a leader that has
	// forgotten its producer, and giveUpAfter on one that is behind it.
	minTries    = 3
	trustAfter  = 2 * time.Second
	giveUpAfter = 5 * time.Second
	// retryHold slows those retries, so that a client which allows only a few
	// (sarama: three) still has one left when the wait is over.
	retryHold = time.Second
)

// standing is where a batch lies from what the broker holds.
type standing int

const (
	// due is the batch that the broker expects next.
	due standing = iota
	// written is before that.
	written
	// overtaken is written, and so far back that the broker or the ledger no
	// longer recognises it. Java goes on at a new leader while batches are
	// unanswered at the old one, and retries those afterwards.
	overtaken
	// ahead is after it: a predecessor is undecided, the broker is a lagging
	// follower, or the log or the ledger has lost records.
	ahead
	// unknown is past the stream's start on a broker that does not know the
	// producer. It would take the batch as the first, and refuse the earlier ones for ever.
	unknown
	// fenced is from an older epoch than the broker's.
	fenced
)

type place struct {
	view     view
	mapped   int32
	standing standing
	// known says that the broker knows the producer, and so enforces its order.
	// current says that it knows this epoch.
	known, current bool
}

// locate asks the broker first and the ledger second. In that order, the ledger
// has the entry of every batch that the broker was seen to hold.
func (c *Cursor) locate(ctx context.Context, span Span) (place, error) {
	held, err := c.ledger.producers.at(ctx, c.node, c.stream.partition())
	if code, ok := errors.AsType[*kerr.Error](err); ok && code.Retriable {
		return place{}, retry("the broker does not hold the partition")
	}
	if err != nil {
		return place{}, err
	}
	v, err := c.ledger.current(ctx, c.stream)
	if err != nil {
		return place{}, err
	}
	p, known := held[c.stream.Producer]
	mapped, placed := v.upstream(span.Sequence)
	current := known && p.epoch == c.stream.Epoch
	at := place{view: v, mapped: mapped, known: known, current: current, standing: ahead}
	switch {
	case known && p.epoch > c.stream.Epoch:
		at.standing = fenced
	case (v.forgot(span) || c.unrecognised(span)) && v.landed(span, p.next, current):
		at.standing = overtaken
	case !placed:
	case current && mapped == p.next, !current && mapped == 0:
		at.standing = due
	case current && distance(mapped, p.next) < 0:
		at.standing = written
	case !known:
		at.standing = unknown
	}
	return at, nil
}

// Anchor finds out whether a batch may be forwarded. No batch of the cursor may
// be outstanding.
func (c *Cursor) Anchor(ctx context.Context, span Span) error {
	c.Unanchor()
	c.forgetWaitsAfter(span)
	if err := c.checkLeader(ctx); err != nil {
		return err
	}
	at, err := c.locate(ctx, span)
	if err != nil {
		return err
	}
	if at.standing != ahead && c.predatesLedger(at, span) {
		c.ledger.log.Warn("failed a batch that the lost ledger may have renumbered",
			"topic", c.stream.Topic, "partition", c.stream.Partition, "producer_id", c.stream.Producer)
		return errPredatesLedger
	}
	switch at.standing {
	case fenced:
		return &Refusal{kerr.InvalidProducerEpoch, "the broker has seen a newer epoch of this producer"}
	case overtaken:
		return c.answerOvertaken(ctx, span)
	case unknown:
		// Batches that are all bad leave the broker none the wiser, and the number unchanged.
		if (c.trusted == nil || *c.trusted != at.mapped) && !c.waited(ctx, span.Sequence, trustAfter) {
			return retry("the broker has not seen this producer's earlier batches")
		}
		c.trusted = new(at.mapped)
	case ahead:
		if !c.waited(ctx, span.Sequence, giveUpAfter) {
			return retry("the broker has not written this producer's previous batch")
		}
		c.ledger.log.Warn("failed a batch that cannot follow what its leader holds; the log was truncated or the ledger was lost",
			"topic", c.stream.Topic, "partition", c.stream.Partition, "producer_id", c.stream.Producer)
		return &Refusal{kerr.InvalidRecord, "the batch cannot follow what the leader holds, because its log was truncated or the gateway's ledger was lost; send these records again"}
	case due, written:
		if c.behindMissed(span) && !c.repeats(span.Sequence) {
			return errEarlierFailed
		}
	}
	c.waits = nil

	c.mu.Lock()
	defer c.mu.Unlock()
	c.view, c.upstream, c.renumbered = at.view, at.mapped, c.renumbered || at.view.Renumbered
	c.placed, c.written, c.halted, c.failed, c.missed = span, at.standing == written, false, false, Span{}
	// Otherwise the next batch anchors too, so they are forwarded one at a time.
	c.anchored = at.known && at.standing == due
	return nil
}

// checkLeader runs once for each claim. A follower may lack batches that landed
// under claims which have ended since, and they would then be judged again.
func (c *Cursor) checkLeader(ctx context.Context) error {
	c.mu.Lock()
	checked := c.held.leaderChecked
	c.mu.Unlock()
	if checked {
		return nil
	}
	if err := c.ledger.producers.committed(ctx, c.node, c.stream.partition()); err != nil {
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return err
		}
		return retry("the broker does not lead the partition")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held.leaderChecked = true
	return nil
}

// onLeader reports whether the cursor's broker leads the partition. What a
// follower lacks may be written all the same.
func (c *Cursor) onLeader(ctx context.Context) bool {
	return c.ledger.producers.leads(ctx, c.node, c.stream.partition())
}

// repeat is a batch that keeps coming back.
type repeat struct {
	sequence int32
	since    time.Time
	tries    int
}

// forgetWaitsAfter notes that the batches after span are not the oldest, whatever becomes of it.
func (c *Cursor) forgetWaitsAfter(span Span) {
	c.waits = slices.DeleteFunc(c.waits, func(w repeat) bool { return distance(w.sequence, span.Sequence) > 0 })
}

// repeats notes an attempt at a batch, and reports whether there was one before
// with no earlier batch in between.
func (c *Cursor) repeats(sequence int32) bool {
	n := len(c.waits)
	if n > 0 && c.waits[n-1].sequence == sequence {
		return true
	}
	c.waits = append(c.waits[:min(n, keptEntries)], repeat{sequence, time.Now(), 1})
	return false
}

// waited counts one more attempt at a batch, and reports whether it has been
// the stream's oldest, on the leader, for the given time.
func (c *Cursor) waited(ctx context.Context, sequence int32, patience time.Duration) bool {
	if !c.repeats(sequence) {
		return false
	}
	if !c.onLeader(ctx) {
		c.waits = nil
		return false
	}
	w := &c.waits[len(c.waits)-1]
	w.tries++
	if w.tries >= minTries && time.Since(w.since) >= patience {
		return true
	}
	wait.For(ctx, retryHold)
	return false
}
