package proxy

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/transport/kafka/ledger"
)

// maxAnchoring bounds the streams of one request that anchor at once.
const maxAnchoring = 256

// anchor finds each idempotent batch's place in its stream. The streams that
// have to ask do so together, and share their calls.
func (c *conn) anchor(r *produce, now time.Time) error {
	var lost []*part
	for _, p := range r.parts {
		if p.cursor == nil || p.refusal != nil {
			continue
		}
		p.tracked = p.strict
		follows, anchored := p.cursor.Follows(p.span, now)
		switch {
		case !p.tracked && !p.cursor.Acknowledged():
			lost = append(lost, p)
		case p.claimed && (anchored || !p.tracked):
		case follows && !p.strict && c.proxy.options.Ledger.Down():
		default:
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
		anchoring.Go(func() error { return panics.Run(func() { c.locate(p, now) }) })
	}
	if err := anchoring.Wait(); err != nil {
		return internalError(err)
	}
	return nil
}

// locate claims a batch's stream if need be, and anchors it if the ledger numbers it.
func (c *conn) locate(p *part, now time.Time) {
	if !p.claimed {
		rules, stamp := ledger.Rules{Fingerprint: p.topic.fingerprint, Text: p.rules.Describe}, time.UnixMilli(p.batch.MaxTimestamp())
		if p.strict {
			p.stumble(p.cursor.Claim(c.ctx, rules, p.span, stamp))
		} else if err := p.cursor.TryClaim(c.ctx, rules, p.span, stamp); err != nil && p.cursor.MustWait(c.ctx, p.span, stamp, now) {
			p.fail(err)
		}
		p.strict = p.strict || p.cursor.NeedsAnchor()
		p.tracked = p.strict
	}
	switch {
	case p.refusal != nil:
	case p.tracked:
		p.stumble(p.cursor.Anchor(c.ctx, p.span))
	case !p.cursor.Acknowledged():
		p.stumble(p.cursor.KeepOrder(p.span))
	}
}

// stumble refuses the batch if the ledger has an error for it.
func (p *part) stumble(err error) {
	if refused, isRefusal := errors.AsType[*ledger.Refusal](err); isRefusal {
		p.refuse(refused.Code, refused.Cause)
	} else if err != nil {
		p.fail(err)
	}
}

// begin counts a planned batch as outstanding, and starts its writes.
func (c *conn) begin(r *produce, p *part, now time.Time) error {
	var err error
	switch {
	case p.cursor == nil:
	case p.refusal == nil:
		// Another replica relies on this bound when it finds this connection's claim.
		if p.cursor.Outstanding() >= ledger.MaxOutstanding {
			err = c.awaitOutstanding(p.cursor, ledger.MaxOutstanding-1)
		}
		p.begun = true
		p.cursor.Begin(p.span, now)
		if !p.tracked {
			p.cursor.Bypass()
		}
	default:
		if !p.duplicate() {
			p.cursor.Miss(p.span)
		}
		p.cursor.Skip(p.refusal.code == kerr.InvalidRecord)
	}
	p.unlogged = p.unlogged && p.begun && err == nil
	if p.letters != nil || p.unlogged {
		r.waits = true
		r.writes.Go(func() {
			// The batch must not go on without its letters and its ledger entry.
			if err := panics.Run(func() { c.writeAhead(p, r.acks) }); err != nil {
				p.fail(err)
				c.cancel(internalError(err))
			}
		})
	}
	return err
}

// releaseOutdatedClaims follows the changes of rules until the proxy stops.
func (p *Proxy) releaseOutdatedClaims() {
	const busyRetry = 250 * time.Millisecond
	for p.ctx.Err() == nil {
		snapshot := p.options.Catalog.Snapshot()
		var again <-chan time.Time
		if !p.options.Ledger.ReleaseOutdated(snapshot.Fingerprint) {
			again = time.After(busyRetry)
		}
		select {
		case <-snapshot.Replaced():
		case <-again:
		case <-p.ctx.Done():
		}
	}
}
