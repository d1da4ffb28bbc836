package ledger

import (
	"context"
	"slices"
	"time"
)

// Rules is what a connection judges a stream's batches by.
type Rules struct {
	// Fingerprint is zero for rules that let every record pass.
	Fingerprint uint64
	// Text returns the JSON from which another replica can judge a batch alike.
	Text func() []byte
}

// holding is a cursor's claim on its stream. Its zero value is no claim.
type holding struct {
	claim
	// older lists the claims that came before it. contested says that one of
	// them has other rules, or that the stream's precedent is other rules.
	older         []claim
	contested     bool
	precedent     uint64
	precedentText []byte
	// next is the sequence number of the batch that continues under this claim.
	next int32
	// fresh counts the batches in a row that nobody had written or logged before.
	fresh int
	// doubtful says that the claim must outlast the cursor, because something
	// that the cursor did may yet have an effect.
	doubtful bool
	// leaderChecked says that the cursor's broker has led the partition since the claim.
	leaderChecked bool
	// afterLoss says that an earlier ledger may have renumbered the stream.
	afterLoss bool
}

// outlasted reports whether the client has gone past every batch that the
// older claims can hold. It has at most five in flight (KIP-98), so sending a
// sixth shows that the first was acknowledged on this connection.
func (h *holding) outlasted() bool {
	if h.contested {
		return h.fresh >= MaxOutstanding
	}
	// The broker may not have been asked, so five of those counted may be retries of written batches.
	return len(h.older) > 0 && h.fresh >= 2*MaxOutstanding
}

// Claimed starts a batch's admission, and reports whether the cursor's claim
// covers it. If not, call Claim. Begin or Skip must end the admission.
func (c *Cursor) Claimed(fingerprint uint64, span Span, now time.Time) bool {
	current, leased := c.ledger.claimsOn(c.stream), now.Before(c.ledger.own.leaseEnd())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.admitting = true
	h := &c.held
	// If an older claim has ended, its batches may have landed since the last anchor.
	return leased && len(current) > len(h.older) && current[len(h.older)] == h.claim &&
		h.Rules == fingerprint && h.next == span.Sequence && !h.outlasted()
}

// Claim announces that this connection takes up the stream at span, and reads
// the ledger to that point. No batch of the cursor may be outstanding. stamp is
// the latest timestamp in the batch.
func (c *Cursor) Claim(ctx context.Context, rules Rules, span Span, stamp time.Time) error {
	own := &c.ledger.own
	record := claimRecord{claim: claim{own.hold(c), rules.Fingerprint}}
	c.mu.Lock()
	previous := c.held
	c.held, c.anchored, c.stamp = holding{}, false, stamp
	c.mu.Unlock()
	if previous.Serial != 0 && !previous.doubtful {
		record.Replaces = append(record.Replaces, previous.claimID)
	}
	if previous.outlasted() && previous.next == span.Sequence {
		for _, old := range previous.older {
			record.Replaces = append(record.Replaces, old.claimID)
		}
	}

	if err := c.ledger.readable(); err != nil {
		own.end(c.stream, previous)
		own.forget(record.claimID) // It was never written, so it needs no release.
		return err
	}
	next, err := c.ledger.claim(ctx, c.stream, record, rules)
	if err != nil {
		own.end(c.stream, previous)
		own.end(c.stream, holding{claim: record.claim})
		return err
	}
	if previous.doubtful {
		own.end(c.stream, previous)
	} else {
		own.forget(previous.claimID)
	}
	next.next = span.Sequence
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = next
	return nil
}

// NeedsAnchor reports whether the stream's batches must be checked against the
// broker and the ledger whatever the topic's mode, as far as this replica has read.
func (c *Cursor) NeedsAnchor() bool {
	logged := c.ledger.peek(c.stream).Renumbered
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renumbered = c.renumbered || logged
	return c.renumbered || c.held.contested || c.held.afterLoss
}

// Contested reports whether a connection with other rules may hold a copy of
// the batch under admission. The batch must then be logged, and its fate must
// agree with the stream's precedent. Its text is nil if the ledger lacks it.
func (c *Cursor) Contested() (precedent uint64, text []byte, contested bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.held.contested {
		return 0, nil, false
	}
	return c.held.precedent, c.held.precedentText, true
}

// Close ends the cursor's claim. If a batch is still outstanding, it may yet
// reach the broker, and the claim stays until that is no longer possible.
func (c *Cursor) Close() {
	c.mu.Lock()
	held := c.held
	held.doubtful = held.doubtful || c.outstanding > 0
	c.held = holding{}
	c.mu.Unlock()
	c.ledger.own.end(c.stream, held)
}

// Succeed closes the cursor, and returns one for the stream that follows it on its connection.
func (c *Cursor) Succeed(stream Stream) *Cursor {
	c.Close()
	next := c.ledger.Cursor(stream, c.node)
	next.batches = c.batches
	return next
}

// releaseIfOutdated ends a claim under rules that no longer apply. It reports
// false if a batch is using that claim.
func (c *Cursor) releaseIfOutdated(fingerprint uint64) (done bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.admitting || c.held.Rules != fingerprint && c.outstanding > 0 {
		return false
	}
	if c.held.Rules != fingerprint {
		c.ledger.own.end(c.stream, c.held)
		c.held = holding{}
	}
	return true
}

// ReleaseOutdated ends the claims of idle connections whose topic's rules have
// changed, so that they cannot hold the new rules back on another connection.
// It reports false if some connections were busy, and it must be called again.
func (l *Ledger) ReleaseOutdated(fingerprintOf func(topic string) uint64) (done bool) {
	done = true
	fingerprints := map[string]uint64{}
	for _, c := range l.own.cursors() {
		fingerprint, known := fingerprints[c.stream.Topic]
		if !known {
			fingerprint = fingerprintOf(c.stream.Topic)
			fingerprints[c.stream.Topic] = fingerprint
		}
		done = c.releaseIfOutdated(fingerprint) && done
	}
	return done
}

// claim writes a claim, and returns it with what the ledger held before it.
func (l *Ledger) claim(ctx context.Context, stream Stream, r claimRecord, rules Rules) (holding, error) {
	if err := l.publish(ctx, rules); err != nil {
		return holding{}, err
	}
	if len(l.claimsOn(stream)) > 0 {
		if err := l.expireSilent(ctx); err != nil {
			return holding{}, err
		}
	}
	began := time.Now()
	if _, err := l.write(ctx, &record{Stream: stream, Claim: &r}); err != nil {
		return holding{}, err
	}
	l.own.renewed(began)
	// A checkpoint may have dropped the text just before the claim came to use it.
	if err := l.publish(ctx, rules); err != nil {
		return holding{}, err
	}

	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.state == nil {
		return holding{}, errReloaded
	}
	current := l.state.claims.byStream[stream]
	at := slices.Index(current, r.claim)
	if at < 0 {
		return holding{}, errReloaded
	}
	h := holding{claim: r.claim, older: current[:at], afterLoss: l.state.loss.affects(stream.Topic, began)}
	h.precedent = l.state.claims.precedents[stream]
	h.precedentText = l.state.claims.texts[h.precedent]
	h.contested = h.precedent != r.Rules || slices.ContainsFunc(h.older, func(old claim) bool { return old.Rules != r.Rules })
	return h, nil
}
