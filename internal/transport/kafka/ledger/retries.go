package ledger

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
)

// respondToOvertaken handles the retry of a batch that is written, but too old for the broker to recognise. The
// first retry gets the sequence error that a broker would give, so that a client which has reset its sequence
// numbers (franz-go does for a purged topic) starts a new epoch. A second retry is acknowledged as a duplicate.
func (c *Cursor) answerOvertaken(ctx context.Context, span Span) error {
	if c.ledger.producers.committed(ctx, c.node, c.stream.partition()) != nil {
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

// NoteUnacknowledged records that a batch failed. The broker may still hold the batch unreplicated, and
// librdkafka would take the success of a later, wholly dropped batch as proof that it is safe. So a later batch
// is admitted only once the client has sent it twice with no earlier batch in between.
func (c *Cursor) Miss(span Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.missed.Count == 0 || distance(span.Sequence, c.missed.Sequence) < 0 {
		c.missed = span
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
	c.forgetWaitsAfter(span)
	if c.behindMissed(span) && !c.repeats(span.Sequence) {
		return errEarlierFailed
	}
	c.waits = nil
	return nil
}

func (c *Cursor) behindMissed(span Span) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.missed.Count > 0 && distance(span.Sequence, c.missed.Sequence) > 0
}

// NoteOutOfOrder records that the broker gave a batch OUT_OF_ORDER_SEQUENCE_NUMBER. Call it before Finish. The
// client gets that error, as it would without a gateway, and retries with the same sequence numbers only if
// later batches were acknowledged.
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
