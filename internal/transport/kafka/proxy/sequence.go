package proxy

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/transport/kafka/ledger"
)

// maxReconciling bounds how many batches of one request are reconciled concurrently.
const maxAnchoring = 256

// reconcile checks the sequence numbers of each idempotent batch that does not simply continue its stream. The
// batches are checked concurrently, so that they share their requests to Kafka.
func (c *conn) anchor(r *produce, now time.Time) error {
	var lost []*part
	for _, p := range r.parts {
		if p.cursor == nil || p.refusal != nil {
			continue
		}
		follows, anchored := p.cursor.Follows(p.span, now)
		switch {
		case p.handling == lenient && !p.cursor.Acknowledged():
			lost = append(lost, p)
		case p.stage == claimed && (anchored || p.handling == lenient):
		case follows && p.handling == lenient && c.proxy.options.Ledger.Down():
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

// reconcileBatch claims a batch's stream if necessary, and then checks that the batch may be forwarded next.
func (c *conn) locate(p *part, now time.Time) {
	if p.stage == unclaimed {
		rules := ledger.Rules{Fingerprint: p.topic.fingerprint, Text: p.rules.Describe}
		stamp := time.UnixMilli(p.batch.MaxTimestamp())
		if p.handling == tracked {
			p.stumble(p.cursor.Claim(c.ctx, rules, p.span, stamp))
		} else if err := p.cursor.TryClaim(c.ctx, rules, p.span, stamp); err != nil && p.cursor.MustWait(c.ctx, p.span, stamp, now) {
			p.fail(err)
		}
		if p.handling == lenient && p.cursor.NeedsAnchor() {
			p.handling = tracked
		}
	}
	switch {
	case p.refusal != nil:
	case p.handling == tracked:
		p.stumble(p.cursor.Anchor(c.ctx, p.span))
	case !p.cursor.Acknowledged():
		p.stumble(p.cursor.KeepOrder(p.span))
	}
}

// begin ends a batch's admission to its cursor, and starts waiting for its dead letters and ledger entry.
func (c *conn) begin(r *produce, p *part, now time.Time) error {
	var err error
	newEntry := p.stage == needsEntry
	switch {
	case p.cursor == nil:
	case p.refusal == nil:
		// A connection that finds this connection's claim relies on this bound to know how many batches it may
		// hold.
		if p.cursor.Outstanding() >= ledger.MaxOutstanding {
			err = c.awaitOutstanding(p.cursor, ledger.MaxOutstanding-1)
		}
		p.stage = outstanding
		p.cursor.Begin(p.span, now)
		if p.handling == lenient {
			p.cursor.Bypass()
		}
	default:
		p.stage = skipped
		if !p.duplicate() {
			p.cursor.Miss(p.span)
		}
		p.cursor.Skip(p.refusal.code == kerr.InvalidRecord)
	}
	writeEntry := newEntry && p.stage == outstanding && err == nil
	if p.letters != nil || writeEntry {
		r.waits = true
		r.writes.Go(func() {
			// After a panic, the batch must not be forwarded without its dead letters and its ledger entry.
			if err := panics.Run(func() { c.writeAhead(p, r.acks, writeEntry) }); err != nil {
				p.fail(err)
				c.cancel(internalError(err))
			}
		})
	}
	return err
}

// releaseOutdatedClaims releases idle connections' ledger claims whenever the rules change, until the proxy
// stops.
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
