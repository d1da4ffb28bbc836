package ledger

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
)

// answerOvertaken first gives the sequence error that a broker would. A client
// that has restarted its numbers, as franz-go does for a purged topic, then starts a new epoch.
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

// Acknowledged reports whether one of the cursor's batches has succeeded.
func (c *Cursor) Acknowledged() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.acknowledged
}

// KeepOrder takes the place of Anchor for a batch that the ledger does not number,
// until the cursor is Acknowledged. A broker that does not know a producer accepts
// any sequence number, so a batch could land before an earlier one that failed,
// which could then never be written. No batch of the cursor may be outstanding.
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
