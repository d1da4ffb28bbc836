// These methods replace the cursor's own in one test build. They neither write
// nor read entries, so they cannot tell a retry from a new batch.

package ledger

import "context"

func (c *Cursor) Reconcile(ctx context.Context, _ Span) error {
	held, err := c.ledger.producers.at(ctx, c.node, c.stream.partition())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.upstream, c.reconciled, c.halted, c.failed = 0, err == nil, false, false
	if p := held[c.stream.Producer]; p.epoch == c.stream.Epoch {
		c.upstream = p.next
	}
	return err
}

func (c *Cursor) Map(span Span, entry *Entry) (int32, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	mapped := c.upstream
	c.upstream += span.Count
	if entry != nil {
		c.upstream -= entry.Dropped.Len()
	}
	return mapped, nil
}

func (c *Cursor) Admit(context.Context, Span, func() (uint64, error)) (Admission, error) {
	return Admission{}, nil
}

func (c *Cursor) Log(context.Context, Entry) error { return nil }
