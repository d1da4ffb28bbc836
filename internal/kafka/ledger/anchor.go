package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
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
	known bool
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
	at := place{view: v, mapped: mapped, known: known, standing: ahead}
	current := known && p.epoch == c.stream.Epoch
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
	// An earlier batch shows that the later ones are not the oldest, whatever becomes of it.
	c.waits = slices.DeleteFunc(c.waits, func(w wait) bool { return distance(w.sequence, span.Sequence) > 0 })
	at, err := c.locate(ctx, span)
	if err != nil {
		return err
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

// answerOvertaken first gives the sequence error that a broker would. A client
// that has restarted its numbers, as franz-go does for a purged topic, then starts a new epoch.
func (c *Cursor) answerOvertaken(ctx context.Context, span Span) error {
	if !c.ledger.producers.committed(ctx, c.node, c.stream.partition()) {
		return retry("the broker cannot tell yet that this batch is replicated")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stale != span {
		c.stale = span
		return &Refusal{kerr.OutOfOrderSequenceNumber, "later batches of this producer are already written"}
	}
	c.missed = Span{}
	c.ledger.log.Info("a retried batch was already written, and later ones had overtaken it",
		"topic", c.stream.Topic, "partition", c.stream.Partition, "producer_id", c.stream.Producer)
	return &Refusal{kerr.DuplicateSequenceNumber, "the batch was already written"}
}

// Miss records that a batch was not acknowledged. The broker may hold it all the
// same, unreplicated, and librdkafka would take a later all-bad batch's success
// as proof of it. So a later batch goes on only once the client sends it again
// with no earlier one before it.
func (c *Cursor) Miss(span Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.missed.Count == 0 || distance(span.Sequence, c.missed.Sequence) < 0 {
		c.missed = span
	}
}

func (c *Cursor) behindMissed(span Span) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.missed.Count > 0 && distance(span.Sequence, c.missed.Sequence) > 0
}

// OutOfOrder records that the broker answered a batch with a sequence error,
// before Settle. The client hears that error, as it would without a gateway. Only
// one that has had later batches acknowledged sends the same numbers again.
func (c *Cursor) OutOfOrder(span Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.written {
		c.stale = span
	}
}

func (c *Cursor) unrecognised(span Span) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stale == span
}

// onLeader reports whether the cursor's broker leads the partition. What a
// follower lacks may be written all the same.
func (c *Cursor) onLeader(ctx context.Context) bool {
	return c.ledger.producers.leads(ctx, c.node, c.stream.partition())
}

// wait is a batch that keeps coming back.
type wait struct {
	sequence int32
	since    time.Time
	tries    int
}

// repeats notes an attempt at a batch, and reports whether there was one before
// with no earlier batch in between.
func (c *Cursor) repeats(sequence int32) bool {
	n := len(c.waits)
	if n > 0 && c.waits[n-1].sequence == sequence {
		return true
	}
	c.waits = append(c.waits[:min(n, keptEntries)], wait{sequence, time.Now(), 1})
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
	if w.tries++; w.tries >= minTries && time.Since(w.since) >= patience {
		return true
	}
	pause(ctx, retryHold)
	return false
}
