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
	retryDelay = time.Second
)

// relation is how a batch's sequence numbers compare with those that the broker holds.
type relation int

const (
	expectedNext relation = iota
	alreadyWritten
	// overtaken means written so long ago that the broker or the ledger no longer recognises the batch. The Java
	// client causes this: it continues at a new leader, and later retries what was in flight at the old one.
	overtaken
	// aheadOfBroker means that the broker lacks an earlier batch: that batch is still in flight, the broker is a
	// lagging follower, or the partition or the ledger has lost records.
	aheadOfBroker
	// unknownProducer means that the broker does not know the producer, and the batch is not the stream's first.
	// The broker would accept it as the first, and then refuse the earlier batches for ever.
	unknownProducer
	// fenced means that the broker has seen a newer epoch of the producer.
	fenced
)

type comparison struct {
	view     view
	mapped   int32
	relation relation
	// known says that the broker knows the producer id, and so enforces the order of its batches. current says
	// that the broker also has the stream's epoch.
	known, current bool
}

// compareWithBroker sends DescribeProducers, and only then reads the ledger to its end. An entry is written
// before its batch is forwarded, so this order finds the entry of every batch that the broker holds.
func (c *Cursor) compareWithBroker(ctx context.Context, span Span) (comparison, error) {
	held, err := c.ledger.producers.at(ctx, c.node, c.stream.partition())
	if code, ok := errors.AsType[*kerr.Error](err); ok && code.Retriable {
		return comparison{}, retry("the broker does not hold the partition")
	}
	if err != nil {
		return comparison{}, err
	}
	if err := c.ledger.readable(); err != nil {
		return comparison{}, err
	}
	v, err := c.ledger.readToEnd(ctx, c.stream)
	if err != nil {
		return comparison{}, err
	}
	p, known := held[c.stream.Producer]
	mapped, placed := v.upstream(span.Sequence)
	current := known && p.epoch == c.stream.Epoch
	at := comparison{view: v, mapped: mapped, known: known, current: current, relation: aheadOfBroker}
	switch {
	case known && p.epoch > c.stream.Epoch:
		at.relation = fenced
	case (v.belowFloor(span) || c.gotOutOfOrder(span)) && v.brokerHolds(span, p.next, current):
		at.relation = overtaken
	case !placed:
	case current && mapped == p.next, !current && mapped == 0:
		at.relation = expectedNext
	case current && distance(mapped, p.next) < 0:
		at.relation = alreadyWritten
	case !known:
		at.relation = unknownProducer
	}
	return at, nil
}

// Reconcile compares a batch with the broker's producer state and with the ledger, and returns an error unless
// the batch may be forwarded. No batch of the cursor may be outstanding.
func (c *Cursor) Reconcile(ctx context.Context, span Span) error {
	c.requireReconcile()
	c.forgetRetriesAfter(span)
	if err := c.checkLeader(ctx); err != nil {
		return err
	}
	at, err := c.compareWithBroker(ctx, span)
	if err != nil {
		return err
	}
	if at.relation != aheadOfBroker && c.predatesLedger(at, span) {
		c.ledger.log.Warn("failed a batch that the lost ledger may have renumbered",
			"topic", c.stream.Topic, "partition", c.stream.Partition, "producer_id", c.stream.Producer)
		return errPredatesLedger
	}
	switch at.relation {
	case fenced:
		return &Refusal{kerr.InvalidProducerEpoch, "the broker has seen a newer epoch of this producer"}
	case overtaken:
		return c.respondToOvertaken(ctx, span)
	case unknownProducer:
		// A batch whose records are all dropped never reaches the broker, so the next batch gets the same
		// upstream sequence number. Remembering that number saves a second wait.
		if (c.trusted == nil || *c.trusted != at.mapped) && !c.retriedFor(ctx, span.Sequence, trustAfter) {
			return retry("the broker has not seen this producer's earlier batches")
		}
		c.trusted = new(at.mapped)
	case aheadOfBroker:
		if !c.retriedFor(ctx, span.Sequence, giveUpAfter) {
			return retry("the broker has not written this producer's previous batch")
		}
		c.ledger.log.Warn("failed a batch that cannot follow what its leader holds; the log was truncated or the ledger was lost",
			"topic", c.stream.Topic, "partition", c.stream.Partition, "producer_id", c.stream.Producer)
		return &Refusal{kerr.InvalidRecord, "the batch cannot follow what the leader holds, because its log was truncated or the gateway's ledger was lost; send these records again"}
	case expectedNext, alreadyWritten:
		if c.followsUnacknowledged(span) && !c.noteAttempt(span.Sequence) {
			return errEarlierFailed
		}
	}
	c.retried = nil

	c.mu.Lock()
	defer c.mu.Unlock()
	c.view, c.upstream = at.view, at.mapped
	c.renumbered = c.renumbered || at.view.Renumbered
	c.placed, c.written = span, at.relation == alreadyWritten
	c.halted, c.failed, c.unacknowledged = false, false, Span{}
	// Until the broker enforces the producer's order, each batch is reconciled, and so forwarded on its own.
	c.reconciled = at.known && at.relation == expectedNext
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
type retriedBatch struct {
	sequence int32
	since    time.Time
	tries    int
}

// forgetRetriesAfter resets the attempts at the batches after span, because the producer has just shown that an
// earlier batch is unacknowledged.
func (c *Cursor) forgetRetriesAfter(span Span) {
	c.retried = slices.DeleteFunc(c.retried, func(w retriedBatch) bool { return distance(w.sequence, span.Sequence) > 0 })
}

// noteAttempt notes an attempt at a batch. It reports whether the batch was tried before, with no earlier batch
// in between.
func (c *Cursor) noteAttempt(sequence int32) bool {
	n := len(c.retried)
	if n > 0 && c.retried[n-1].sequence == sequence {
		return true
	}
	c.retried = append(c.retried[:min(n, keptEntries)], retriedBatch{sequence, time.Now(), 1})
	return false
}

// retriedFor counts one more attempt at a batch. It reports whether the batch has been the producer's oldest
// unacknowledged batch, at the partition's leader, for the given time.
func (c *Cursor) retriedFor(ctx context.Context, sequence int32, duration time.Duration) bool {
	if !c.noteAttempt(sequence) {
		return false
	}
	if !c.onLeader(ctx) {
		c.retried = nil
		return false
	}
	w := &c.retried[len(c.retried)-1]
	w.tries++
	if w.tries >= minTries && time.Since(w.since) >= duration {
		return true
	}
	wait.For(ctx, retryDelay)
	return false
}

// respondToOvertaken handles the retry of a batch that is written, but too old for the broker to recognise. The
// first retry gets the sequence error that a broker would give, so that a client which has reset its sequence
// numbers (franz-go does for a purged topic) starts a new epoch. A second retry is acknowledged as a duplicate.
func (c *Cursor) respondToOvertaken(ctx context.Context, span Span) error {
	if c.ledger.producers.committed(ctx, c.node, c.stream.partition()) != nil {
		return retry("the broker cannot tell yet that this batch is replicated")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outOfOrder != span {
		c.outOfOrder = span
		return &Refusal{kerr.OutOfOrderSequenceNumber, "later batches of this producer are already written"}
	}
	c.unacknowledged = Span{}
	c.ledger.log.Info("a retried batch was already written, and later ones had overtaken it",
		"topic", c.stream.Topic, "partition", c.stream.Partition, "producer_id", c.stream.Producer)
	return &Refusal{kerr.DuplicateSequenceNumber, "the batch was already written"}
}

// NoteUnacknowledged records that a batch failed. The broker may still hold the batch unreplicated, and
// librdkafka would take the success of a later, wholly dropped batch as proof that it is safe. So a later batch
// is admitted only once the client has sent it twice with no earlier batch in between.
func (c *Cursor) NoteUnacknowledged(span Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unacknowledged.Count == 0 || distance(span.Sequence, c.unacknowledged.Sequence) < 0 {
		c.unacknowledged = span
	}
}

// Acknowledged reports whether one of the cursor's batches has succeeded.
func (c *Cursor) Acknowledged() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.acknowledged
}

// KeepOrder replaces Reconcile for a batch that is not renumbered, until Acknowledged is true. A broker accepts
// any sequence number from a producer that it does not know. A batch could therefore overtake an earlier one
// that failed, and the earlier one could then never be written. No batch of the cursor may be outstanding.
func (c *Cursor) KeepOrder(span Span) error {
	c.forgetRetriesAfter(span)
	if c.followsUnacknowledged(span) && !c.noteAttempt(span.Sequence) {
		return errEarlierFailed
	}
	c.retried = nil
	return nil
}

func (c *Cursor) followsUnacknowledged(span Span) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unacknowledged.Count > 0 && distance(span.Sequence, c.unacknowledged.Sequence) > 0
}

// NoteOutOfOrder records that the broker gave a batch OUT_OF_ORDER_SEQUENCE_NUMBER. Call it before Finish. The
// client gets that error, as it would without a gateway, and retries with the same sequence numbers only if
// later batches were acknowledged.
func (c *Cursor) NoteOutOfOrder(span Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.written {
		c.outOfOrder = span
	}
}

func (c *Cursor) gotOutOfOrder(span Span) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outOfOrder == span
}
