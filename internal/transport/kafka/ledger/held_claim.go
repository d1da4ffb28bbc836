package ledger

import (
	"context"
	"slices"
	"time"
)

// Rules identifies the rules by which a connection judges a stream's batches.
type Rules struct {
	// Fingerprint is zero for rules that let every record pass.
	Fingerprint uint64
	// Text returns the rules as JSON, from which another replica can reach the same verdicts.
	Text func() []byte
}

// heldClaim is a cursor's claim on its stream. The zero value means that the cursor has no claim.
type heldClaim struct {
	claim
	// older lists the stream's claims that came before this one. conflicts says that an older claim, or the
	// stream's binding rules, have a different fingerprint than this claim.
	older        []claim
	conflicts    bool
	bindingRules uint64
	bindingText  []byte
	// next is the sequence number of the next batch that the claim covers.
	next int32
	// newBatches counts the consecutive batches that were neither in the partition nor in the ledger on arrival.
	newBatches int
	// mustLinger keeps the claim after its cursor closes, because a batch or an entry may still be in flight.
	mustLinger bool
	// leaderChecked says that the cursor's broker was seen to lead the partition after the claim was made.
	leaderChecked bool
	// afterLoss says that a ledger which has since been lost may have renumbered the stream.
	afterLoss bool
}

// passedOlderClaims reports whether the client has moved past every batch that the older claims' connections can
// hold. An idempotent producer has at most five batches in flight, so sending a sixth shows that the first was
// acknowledged on this connection.
func (h *heldClaim) passedOlderClaims() bool {
	if h.conflicts {
		return h.newBatches >= MaxOutstanding
	}
	// The stream may not have been reconciled, so the first five batches may be retries of written ones.
	return len(h.older) > 0 && h.newBatches >= 2*MaxOutstanding
}

// Claimed starts a batch's admission, and reports whether the cursor's claim covers the batch. If it does not,
// call Claim. Begin or Skip must end the admission.
func (c *Cursor) Claimed(fingerprint uint64, span Span, now time.Time) bool {
	current, leased := c.ledger.claimsOn(c.stream), now.Before(c.ledger.own.leaseEnd())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.admitting = true
	h := &c.held
	// If an older claim has ended, its connection may have written batches since the last Reconcile.
	return leased && len(current) > len(h.older) && current[len(h.older)] == h.claim &&
		h.Rules == fingerprint && h.next == span.Sequence && !h.passedOlderClaims()
}

// Claim writes to the ledger that this connection takes up the stream at span, and reads the ledger up to that
// record. No batch of the cursor may be outstanding. timestamp is the latest one in the batch.
func (c *Cursor) Claim(ctx context.Context, rules Rules, span Span, timestamp time.Time) error {
	own := &c.ledger.own
	record := claimRecord{claim: claim{own.hold(c), rules.Fingerprint}}
	c.mu.Lock()
	previous := c.held
	c.held, c.reconciled, c.timestamp = heldClaim{}, false, timestamp
	c.mu.Unlock()
	if previous.Serial != 0 && !previous.mustLinger {
		record.Replaces = append(record.Replaces, previous.claimID)
	}
	if previous.passedOlderClaims() && previous.next == span.Sequence {
		for _, old := range previous.older {
			record.Replaces = append(record.Replaces, old.claimID)
		}
	}

	if err := c.ledger.readable(); err != nil {
		own.end(c.stream, previous)
		own.forget(record.claimID) // The new claim was never written, so it needs no release.
		return err
	}
	next, err := c.ledger.claim(ctx, c.stream, record, rules)
	if err != nil {
		own.end(c.stream, previous)
		own.end(c.stream, heldClaim{claim: record.claim})
		return err
	}
	if previous.mustLinger {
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

// NeedsLedger reports whether the stream's batches must be reconciled and renumbered even if the topic is not
// enforced. It goes by what this replica has read so far.
func (c *Cursor) NeedsLedger() bool {
	logged := c.ledger.peek(c.stream).Renumbered
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renumbered = c.renumbered || logged
	return c.renumbered || c.held.conflicts || c.held.afterLoss
}

// Conflict reports whether a connection with different rules may hold a copy of the batch being admitted. If so,
// the batch must be logged, and must pass or be rejected if the stream's binding rules say so. Conflict returns
// the fingerprint of those rules, and their text if the ledger has it.
func (c *Cursor) Conflict() (bindingRules uint64, text []byte, conflicts bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.held.conflicts {
		return 0, nil, false
	}
	return c.held.bindingRules, c.held.bindingText, true
}

// Contested reports whether the connection of an older claim, whatever its rules, may hold a copy of the batch being
// admitted. That ends when the older claims are released, expire or are replaced.
func (c *Cursor) Contested() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.held.older) > 0
}

// Close releases the cursor's claim. An outstanding batch may still reach the broker, so in that case the claim
// stays for claimLifetime.
func (c *Cursor) Close() {
	c.mu.Lock()
	held := c.held
	held.mustLinger = held.mustLinger || c.outstanding > 0
	c.held = heldClaim{}
	c.mu.Unlock()
	c.ledger.own.end(c.stream, held)
}

// NextStream closes the cursor, and returns a cursor for the connection's next producer id or epoch on the partition.
func (c *Cursor) NextStream(stream Stream) *Cursor {
	c.Close()
	next := c.ledger.Cursor(stream, c.node)
	next.batches = c.batches
	return next
}

// releaseIfOutdated releases the cursor's claim unless it has the given fingerprint. It reports false if a batch
// is using the claim.
func (c *Cursor) releaseIfOutdated(fingerprint uint64) (done bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.admitting || c.held.Rules != fingerprint && c.outstanding > 0 {
		return false
	}
	if c.held.Rules != fingerprint {
		c.ledger.own.end(c.stream, c.held)
		c.held = heldClaim{}
	}
	return true
}

// ReleaseOutdated releases the claims of idle connections whose topic's rules have changed, so that those claims
// do not bind another connection to the old rules. If it reports false, some connections were busy, and it must
// be called again.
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

// claim writes a claim to the ledger, and returns it together with the stream's older claims and binding rules.
func (l *Ledger) claim(ctx context.Context, stream Stream, r claimRecord, rules Rules) (heldClaim, error) {
	if err := l.ensureRulesText(ctx, rules); err != nil {
		return heldClaim{}, err
	}
	if len(l.claimsOn(stream)) > 0 {
		if err := l.expireSilent(ctx); err != nil {
			return heldClaim{}, err
		}
	}
	began := time.Now()
	if _, err := l.write(ctx, &record{Stream: stream, Claim: &r}); err != nil {
		return heldClaim{}, err
	}
	l.own.renewed(began)
	// A checkpoint may have discarded the rules' text as unused just before the claim was written.
	if err := l.ensureRulesText(ctx, rules); err != nil {
		return heldClaim{}, err
	}

	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.state == nil {
		return heldClaim{}, errReloaded
	}
	current := l.state.claims.byStream[stream]
	at := slices.Index(current, r.claim)
	if at < 0 {
		return heldClaim{}, errReloaded
	}
	h := heldClaim{claim: r.claim, older: current[:at], afterLoss: l.state.loss.affects(stream.Topic, began)}
	h.bindingRules = l.state.claims.bindingRules[stream]
	h.bindingText = l.state.claims.texts[h.bindingRules]
	h.conflicts = h.bindingRules != r.Rules || slices.ContainsFunc(h.older, func(old claim) bool { return old.Rules != r.Rules })
	return h, nil
}
