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
	// A batch counts as its producer's oldest unacknowledged batch once it has arrived minTries times with no
	// earlier batch in between. It is then forwarded after trustAfter if the leader has forgotten the producer,
	// or failed after giveUpAfter if the leader lacks the batch before it.
	minTries    = 3
	trustAfter  = 2 * time.Second
	giveUpAfter = 5 * time.Second
	// retryDelay delays each response during those waits, so that a client with few retries (sarama has three)
	// still has one left at the end.
	retryHold = time.Second
)

// relation is how a batch's sequence numbers compare with those that the broker holds.
type standing int

const (
	due standing = iota
	written
	// overtaken means written so long ago that the broker or the ledger no longer recognises the batch. The Java
	// client causes this: it continues at a new leader, and later retries what was in flight at the old one.
	overtaken
	// aheadOfBroker means that the broker lacks an earlier batch: that batch is still in flight, the broker is a
	// lagging follower, or the partition or the ledger has lost records.
	ahead
	// unknownProducer means that the broker does not know the producer, and the batch is not the stream's first.
	// The broker would accept it as the first, and then refuse the earlier batches for ever.
	unknown
	// fenced means that the broker has seen a newer epoch of the producer.
	fenced
)

type place struct {
	view     view
	mapped   int32
	standing standing
	// known says that the broker knows the producer id, and so enforces the order of its batches. current says
	// that the broker also has the stream's epoch.
	known, current bool
}

// compareWithBroker sends DescribeProducers, and only then reads the ledger to its end. An entry is written
// before its batch is forwarded, so this order finds the entry of every batch that the broker holds.
func (c *Cursor) locate(ctx context.Context, span Span) (place, error) {
	held, err := c.ledger.producers.at(ctx, c.node, c.stream.partition())
	if code, ok := errors.AsType[*kerr.Error](err); ok && code.Retriable {
		return place{}, retry("the broker does not hold the partition")
	}
	if err != nil {
		return place{}, err
	}
	if err := c.ledger.readable(); err != nil {
		return place{}, err
	}
	v, err := c.ledger.sync(ctx, c.stream)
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

// Reconcile compares a batch with the broker's producer state and with the ledger, and returns an error unless
// the batch may be forwarded. No batch of the cursor may be outstanding.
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
		// A batch whose records are all dropped never reaches the broker, so the next batch gets the same
		// upstream sequence number. Remembering that number saves a second wait.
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
	c.view, c.upstream = at.view, at.mapped
	c.renumbered = c.renumbered || at.view.Renumbered
	c.placed, c.written = span, at.standing == written
	c.halted, c.failed, c.missed = false, false, Span{}
	// Until the broker enforces the producer's order, each batch is reconciled, and so forwarded on its own.
	c.anchored = at.known && at.standing == due
	return nil
}

// checkLeader makes sure, once for each claim, that the cursor's broker leads the partition. A follower may lack
// batches that were written under earlier claims, and those batches would then be judged a second time.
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

// onLeader reports whether the cursor's broker takes itself for the partition's leader. Only the leader can show
// that a batch was not written.
func (c *Cursor) onLeader(ctx context.Context) bool {
	leader, err := leaderOf(ctx, c.ledger.producers.cluster.Broker(c.node), c.stream.partition())
	return err == nil && leader == c.node
}

// retriedBatch counts the attempts at a batch that the gateway keeps refusing.
type repeat struct {
	sequence int32
	since    time.Time
	tries    int
}

// forgetRetriesAfter resets the attempts at the batches after span, because the producer has just shown that an
// earlier batch is unacknowledged.
func (c *Cursor) forgetWaitsAfter(span Span) {
	c.waits = slices.DeleteFunc(c.waits, func(w repeat) bool { return distance(w.sequence, span.Sequence) > 0 })
}

// noteAttempt notes an attempt at a batch. It reports whether the batch was tried before, with no earlier batch
// in between.
func (c *Cursor) repeats(sequence int32) bool {
	n := len(c.waits)
	if n > 0 && c.waits[n-1].sequence == sequence {
		return true
	}
	c.waits = append(c.waits[:min(n, keptEntries)], repeat{sequence, time.Now(), 1})
	return false
}

// retriedFor counts one more attempt at a batch. It reports whether the batch has been the producer's oldest
// unacknowledged batch, at the partition's leader, for the given time.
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
