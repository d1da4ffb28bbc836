package proxy

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/transport/kafka/ledger"
)

// maxReconciling bounds how many batches of one request are reconciled concurrently.
const maxReconciling = 256

// reconcile checks the sequence numbers of each idempotent batch that does not simply continue its stream. The
// batches are checked concurrently, so that they share their requests to Kafka.
func (c *conn) reconcile(r *produceRequest, now time.Time) error {
	var unchecked []*partitionBatch
	for _, p := range r.batches {
		if p.cursor == nil || p.refusal != nil {
			continue
		}
		follows, reconciled := p.cursor.Follows(p.span, now)
		switch {
		case p.handling == lenient && !p.cursor.Acknowledged():
			unchecked = append(unchecked, p)
		case p.stage == claimed && (reconciled || p.handling == lenient):
		case follows && p.handling == lenient && c.proxy.options.Ledger.Down():
		default:
			unchecked = append(unchecked, p)
		}
	}
	if unchecked == nil {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(maxReconciling)
	for _, p := range unchecked {
		if err := c.awaitOutstanding(p.cursor, 0); err != nil {
			return err
		}
	}
	for _, p := range unchecked {
		group.Go(func() error { return panics.Run(func() { c.reconcileBatch(p, now) }) })
	}
	if err := group.Wait(); err != nil {
		return internalError(err)
	}
	return nil
}

// reconcileBatch claims a batch's stream if necessary, and then checks that the batch may be forwarded next.
func (c *conn) reconcileBatch(p *partitionBatch, now time.Time) {
	if p.stage == unclaimed {
		rules := ledger.Rules{Fingerprint: p.topic.fingerprint, Text: p.rules.Describe}
		timestamp := time.UnixMilli(p.batch.MaxTimestamp())
		if p.handling == tracked {
			p.handleLedgerError(p.cursor.Claim(c.ctx, rules, p.span, timestamp))
		} else {
			err := p.cursor.TryClaim(c.ctx, rules, p.span, timestamp)
			if err != nil && p.cursor.MustWait(c.ctx, p.span, timestamp, now) {
				p.fail(err)
			}
		}
		if p.handling == lenient && p.cursor.NeedsLedger() {
			p.handling = tracked
		}
	}
	switch {
	case p.refusal != nil:
	case p.handling == tracked:
		p.handleLedgerError(p.cursor.Reconcile(c.ctx, p.span))
	case !p.cursor.Acknowledged():
		p.handleLedgerError(p.cursor.KeepOrder(p.span))
	}
}

// begin ends a batch's admission to its cursor, and starts waiting for its dead letters and ledger entry.
func (c *conn) begin(r *produceRequest, p *partitionBatch, now time.Time) error {
	var err error
	newEntry := p.stage == needsEntry
	switch {
	case p.cursor == nil:
	case p.refusal == nil:
		// Other connections rely on this bound for how many batches a claim's holder may have.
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
			p.cursor.NoteUnacknowledged(p.span)
		}
		p.cursor.Skip(p.refusal.code == kerr.InvalidRecord)
	}
	writeEntry := newEntry && p.stage == outstanding && err == nil
	if p.letters != nil || writeEntry {
		r.writing = true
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

// releaseOutdatedClaims releases idle connections' claims whenever the rules change, until the proxy stops.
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
