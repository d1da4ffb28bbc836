package proxy

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"contractgateway/internal/kafka/ledger"
)

const (
	// leniency is how long a batch that must not be refused waits for the ledger.
	leniency = 2 * time.Second
	// maxAnchoring bounds the streams of one request that anchor at once.
	maxAnchoring = 256
)

// anchor finds each idempotent batch's place in its stream. The streams that
// have to ask do so together, and share their calls.
func (c *conn) anchor(r *produce, now time.Time) error {
	var lost []*part
	book := c.proxy.options.Ledger
	for _, p := range r.parts {
		if p.cursor == nil || p.refusal != nil {
			continue
		}
		// A topic that was never enforced has no use for the ledger.
		if !p.strict && !p.rules.Unsettled && len(p.rules.Versions) == 0 {
			continue
		}
		follows, anchored := p.cursor.Follows(p.span, now)
		p.unvouched = !p.strict && !follows && p.span.Sequence != 0 && book.Concerns(p.topic.name)
		if !p.strict && !p.unvouched && !book.Healthy(now) {
			continue
		}
		p.tracked = p.strict || p.rules.Volatile()
		if !follows || p.tracked && !anchored {
			lost = append(lost, p)
		}
	}
	if lost == nil {
		return nil
	}
	var anchoring errgroup.Group
	anchoring.SetLimit(maxAnchoring)
	for _, p := range lost {
		if err := c.awaitOutstanding(p.cursor, 0); err != nil {
			return err
		}
	}
	for _, p := range lost {
		anchoring.Go(func() error {
			c.locate(p)
			return nil
		})
	}
	return anchoring.Wait()
}

func (c *conn) locate(p *part) {
	if !p.tracked || p.unvouched {
		// Another replica may just have dropped this producer's first record.
		ctx, cancel := c.patience(p)
		defer cancel()
		switch err := p.cursor.Refresh(ctx); {
		case err != nil && p.unvouched:
			// Under the wrong numbers, the broker could take new records for duplicates.
			p.fail(err)
			return
		case p.cursor.Renumbered():
			p.strict, p.tracked = true, true
		case !p.tracked:
			return
		}
	}
	ctx, cancel := c.patience(p)
	defer cancel()
	p.stumble(p.cursor.Anchor(ctx, p.span))
}

func (c *conn) patience(p *part) (context.Context, context.CancelFunc) {
	if p.strict {
		return c.ctx, func() {}
	}
	return context.WithTimeout(c.ctx, leniency)
}

// stumble deals with the ledger's error, if there is one. A batch that need
// not be refused goes on without the ledger.
func (p *part) stumble(err error) {
	if err == nil {
		return
	}
	p.strict = p.strict || p.cursor.Renumbered()
	refused, isRefusal := errors.AsType[*ledger.Refusal](err)
	switch {
	case !p.strict:
		p.tracked, p.entry, p.unlogged = false, nil, false
	case isRefusal:
		p.refuse(refused.Code, refused.Cause)
	default:
		p.fail(err)
	}
}

// begin counts a planned batch as outstanding, and starts its writes.
func (c *conn) begin(r *produce, p *part, now time.Time) error {
	var err error
	if p.cursor != nil {
		if p.unlogged {
			err = c.awaitOutstanding(p.cursor, ledger.MaxOutstanding-1)
		}
		if p.begun = p.refusal == nil; p.begun {
			p.cursor.Begin(p.span, now)
			if !p.tracked {
				p.cursor.Bypass()
			}
		} else {
			if !p.duplicate() {
				p.cursor.Miss(p.span)
			}
			p.cursor.Unanchor()
		}
	}
	p.unlogged = p.unlogged && p.begun && err == nil
	if p.letters != nil || p.unlogged {
		r.waits = true
		r.writes.Go(func() { c.writeAhead(p) })
	}
	return err
}
