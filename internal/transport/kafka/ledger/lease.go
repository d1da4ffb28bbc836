package ledger

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/panics"
)

const (
	// A replica with claims renews its lease every renewInterval. It may use its claims for leaseLength after a renewal.
	renewInterval = time.Minute
	leaseLength   = 4 * time.Minute
	// claimLifetime is how long a claim stays after its replica's last renewal, or after its connection closed
	// with a batch in flight. By then the batch can no longer arrive, because a broker closes a connection after
	// ten idle minutes (connections.max.idle.ms).
	claimLifetime = leaseLength + 11*time.Minute
	// maxRulesText keeps a record within maxAppendSize.
	maxRulesText = 400 << 10
)

// ownClaims tracks the claims that this replica has made and not yet released.
type ownClaims struct {
	replica uint64
	// renewedAt is when the write that last renewed the lease began, in Unix
	// nanoseconds. The wall clock, unlike the monotonic one, runs while a machine is suspended.
	renewedAt atomic.Int64
	// ended is signalled when a record is added to releases.
	ended chan struct{}

	mu     sync.Mutex
	serial uint64
	held   map[uint64]*Cursor
	// lingering holds the claims that outlive their cursors: by serial number, when each may be released.
	lingering map[uint64]time.Time
	// releases holds the release records to be written. If that write fails, releaseAbandoned makes up for it.
	releases []*record
}

func (o *ownClaims) init() {
	var id [8]byte
	_, _ = rand.Read(id[:]) // crypto/rand never fails.
	o.replica, o.ended = binary.BigEndian.Uint64(id[:]), make(chan struct{}, 1)
	o.held, o.lingering = map[uint64]*Cursor{}, map[uint64]time.Time{}
}

func (o *ownClaims) leaseEnd() time.Time { return time.Unix(0, o.renewedAt.Load()).Add(leaseLength) }

func (o *ownClaims) renewed(began time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.renewedAt.Store(max(o.renewedAt.Load(), began.UnixNano()))
}

// hold registers a new claim for a cursor, and returns the claim's id.
func (o *ownClaims) hold(c *Cursor) claimID {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.serial++
	o.held[o.serial] = c
	return claimID{o.replica, o.serial}
}

// forget unregisters a claim that is not in the ledger, and so needs no release.
func (o *ownClaims) forget(id claimID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.held, id.Serial)
}

// end queues a claim's release, or postpones the release if the claim must linger.
func (o *ownClaims) end(stream Stream, h heldClaim) {
	if h.Serial == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.held, h.Serial)
	switch {
	case h.mustLinger:
		o.lingering[h.Serial] = time.Now().Add(claimLifetime)
	case len(o.releases) < maxClaims:
		o.releases = append(o.releases, &record{Stream: stream, Release: new(h.claimID)})
		select {
		case o.ended <- struct{}{}:
		default:
		}
	}
}

func (o *ownClaims) cursors() []*Cursor {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.held))
}

// abandoned reports whether a claim is this replica's, and is neither held by a cursor nor lingering.
func (o *ownClaims) abandoned(id claimID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, lingers := o.lingering[id.Serial]
	return id.Replica == o.replica && o.held[id.Serial] == nil && !lingers
}

// anyLeft drops the lingering claims whose time is up, and reports whether this replica has any claims left.
func (o *ownClaims) anyLeft(now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.lingering, func(_ uint64, until time.Time) bool { return now.After(until) })
	return len(o.held)+len(o.lingering) > 0
}

// keepReleasing writes the queued releases to the ledger until ctx ends.
func (l *Ledger) keepReleasing(ctx context.Context) {
	for {
		select {
		case <-l.own.ended:
			l.writeReleases(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (l *Ledger) writeReleases(ctx context.Context) {
	l.own.mu.Lock()
	releases := l.own.releases
	l.own.releases = nil
	l.own.mu.Unlock()
	if len(releases) > 0 && !l.Down() {
		_, _ = l.write(ctx, releases...) // After a failure, releaseAbandoned releases these claims.
	}
}

// renew extends this replica's lease when that is due. While writes to the ledger are stalled it always writes,
// to find out when they work again.
func (l *Ledger) renew(ctx context.Context, now time.Time) error {
	due := l.own.anyLeft(now) && now.Sub(time.Unix(0, l.own.renewedAt.Load())) >= renewInterval
	if !due && !l.stalled() {
		return nil
	}
	_, err := l.write(ctx, &record{Lease: &lease{l.own.replica, now.UnixMilli()}})
	if err == nil {
		l.own.renewed(now)
	}
	return err
}

// releaseAbandoned releases this replica's claims that have finished lingering, or that a failed write left behind.
func (l *Ledger) releaseAbandoned(ctx context.Context) error {
	var releases []*record
	l.read(func(s *state) {
		for stream, held := range s.claims.byStream {
			for _, one := range held {
				if one.Replica == l.own.replica && l.own.abandoned(one.claimID) {
					releases = append(releases, &record{Stream: stream, Release: new(one.claimID)})
				}
			}
		}
	})
	return l.writeAll(ctx, releases)
}

// expireSilent removes the claims of replicas that have stopped renewing them.
func (l *Ledger) expireSilent(ctx context.Context) error {
	var expiries []*record
	l.read(func(s *state) {
		for replica, at := range s.claims.lastRenewal {
			if time.Since(time.UnixMilli(at)) > claimLifetime {
				expiries = append(expiries, &record{Expire: &lease{replica, at}})
			}
		}
	})
	return l.writeAll(ctx, expiries)
}

// ensureRulesText writes the text of the rules to the ledger, unless the ledger already has it.
func (l *Ledger) ensureRulesText(ctx context.Context, rules Rules) error {
	known := rules.Fingerprint == 0
	l.read(func(s *state) {
		_, has := s.claims.texts[rules.Fingerprint]
		known = known || has
	})
	if known {
		return nil
	}
	// When a topic's rules change, all its streams get here at once, so they share one write.
	written := l.textWrites.DoChan(strconv.FormatUint(rules.Fingerprint, 16), func() (any, error) {
		return nil, panics.Catch(func() error {
			r := &rulesRecord{rules.Fingerprint, rules.Text()}
			if len(r.Text) > maxRulesText {
				r.Text = nil
			}
			return l.writeAll(l.open, []*record{{Rules: r}})
		})
	})
	select {
	case result := <-written:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Ledger) claimsOn(stream Stream) (held []claim) {
	l.read(func(s *state) { held = s.claims.byStream[stream] })
	return held
}
