// This file replaces the ledger's cursor.go, anchor.go and retries.go in one test build. It
// neither writes nor reads entries, so it cannot tell a retry from a new batch.

package ledger

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

type Refusal struct {
	Code  *kerr.Error
	Cause string
}

func (r *Refusal) Error() string { return r.Cause }

const Reused = "reused"

type Admission struct {
	Entry              *Entry
	Written, Milestone bool
}

type Cursor struct {
	ledger                *Ledger
	stream                Stream
	node                  int32
	outstanding, upstream atomic.Int32
	anchored              atomic.Bool
}

func (l *Ledger) Cursor(stream Stream, node int32) *Cursor {
	return &Cursor{ledger: l, stream: stream, node: node}
}

func (c *Cursor) Anchor(ctx context.Context, _ Span) error {
	held, err := c.ledger.producers.at(ctx, c.node, c.stream.partition())
	c.upstream.Store(0)
	if p := held[c.stream.Producer]; p.epoch == c.stream.Epoch {
		c.upstream.Store(p.next)
	}
	c.anchored.Store(err == nil)
	return err
}

func (c *Cursor) Map(span Span, entry *Entry) (int32, error) {
	kept := span.Count
	if entry != nil {
		kept -= entry.Dropped.Len()
	}
	return c.upstream.Add(kept) - kept, nil
}

func (c *Cursor) Settle(succeeded bool) {
	if !succeeded {
		c.Unanchor()
	}
	c.outstanding.Add(-1)
}

func (c *Cursor) Admit(context.Context, Span, func() (uint64, error)) (Admission, error) {
	return Admission{}, nil
}

func (c *Cursor) Follows(Span, time.Time) (bool, bool) { return true, c.anchored.Load() }
func (c *Cursor) Begin(Span, time.Time)                { c.outstanding.Add(1) }
func (c *Cursor) Outstanding() int                     { return int(c.outstanding.Load()) }
func (c *Cursor) Stream() Stream                       { return c.stream }
func (c *Cursor) Unanchor()                            { c.anchored.Store(false) }
func (c *Cursor) OutOfOrder(Span)                      {}
func (c *Cursor) Miss(Span)                            {}
func (c *Cursor) Bypass()                              { c.Unanchor() }
func (c *Cursor) Halt()                                { c.Unanchor() }
func (c *Cursor) Renumbered() bool                     { return false }
func (c *Cursor) Intact() error                        { return nil }
func (c *Cursor) Refresh(context.Context) error        { return nil }
func (c *Cursor) Log(context.Context, Entry) error     { return nil }
func (c *Cursor) Withdraw(context.Context, Span) error { return nil }
