package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// idleLimit is the pause after which a stream anchors again.
const idleLimit = 5 * time.Minute

// Refusal is an answer to give the producer for one batch. Any other error
// from a Cursor means that Kafka could not be asked.
type Refusal struct {
	Code  *kerr.Error
	Cause string
}

func (r *Refusal) Error() string { return r.Cause }

// retry makes the client send the batch again, with its sequence numbers.
// OUT_OF_ORDER_SEQUENCE_NUMBER would kill librdkafka.
func retry(cause string) *Refusal { return &Refusal{kerr.NotLeaderForPartition, cause} }

// Reused is the cause of refusing other records under numbers that are taken.
const Reused = "the producer reused the sequence numbers of records that were already written; restart it"

var (
	errEarlierFailed = retry("an earlier batch of this producer failed")
	errReloaded      = retry("the ledger was read again")
)

// Cursor is one connection's place in one stream. A batch passes three stages,
// each in request order: admission (Claim, Anchor, Admit, Begin), forwarding
// (Map) and its answer (Settle). Different batches may be at different stages.
type Cursor struct {
	ledger *Ledger
	stream Stream
	// node is the broker that the connection leads to.
	node int32
	// waits and trusted belong to the admission stage. trusted is the upstream
	// number at which the stream may start on a leader that has forgotten it.
	waits   []repeat
	trusted *int32
	// batches counts those that the connection has brought for the partition, in any epoch.
	batches int

	mu   sync.Mutex
	view view
	// held is the cursor's claim, and stamp the timestamp of the batch for which it was made.
	held  holding
	stamp time.Time
	// admitting is set from Claimed until Begin or Skip. decided says that the
	// batch under admission was written or logged before.
	admitting, decided bool
	// renumbered stays set even if the ledger is lost.
	renumbered  bool
	outstanding int
	lastUsed    time.Time
	// next is the client's next sequence number, if started.
	next    int32
	started bool
	// anchored says that a batch at next needs no anchor.
	anchored bool
	// placed is the batch of the last anchor until it is admitted, and written
	// says that the broker already held it.
	placed  Span
	written bool
	// stale is the last batch that the broker held, and yet did not recognise.
	// missed is the earliest that was not acknowledged since the last anchor.
	stale, missed Span
	// upstream is the broker's next sequence number, once all that was mapped has landed.
	upstream int32
	// halted is set by a batch that was not forwarded, and failed by one whose
	// answer was an error. Each holds back the batches after it.
	halted, failed bool
	// acknowledged is set by the first batch that succeeds.
	acknowledged bool
}

// Cursor starts a cursor for a connection to the broker with id node.
func (l *Ledger) Cursor(stream Stream, node int32) *Cursor {
	return &Cursor{ledger: l, stream: stream, node: node}
}

// Stream is the stream that the cursor is in.
func (c *Cursor) Stream() Stream { return c.stream }

// Outstanding counts the batches between Begin and Settle.
func (c *Cursor) Outstanding() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outstanding
}

// Follows reports whether span comes right after this connection's last batch,
// and whether it can also do without an anchor.
func (c *Cursor) Follows(span Span, now time.Time) (follows, anchored bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	follows = c.started && span.Sequence == c.next && now.Sub(c.lastUsed) < idleLimit
	_, logged := c.view.overlapping(span)
	return follows, follows && c.anchored && !logged
}

// Begin counts a batch as outstanding until Settle.
func (c *Cursor) Begin(span Span, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outstanding++
	c.next, c.started, c.lastUsed = span.end(), true, now
	if c.held.next == span.Sequence {
		c.held.next = span.end()
		if !c.decided {
			c.held.fresh++
		}
	}
	c.admitting, c.decided = false, false
	c.batches++
}

// Skip ends the admission of a batch that the cursor does not count. final says
// that its producer is told to give the batch up.
func (c *Cursor) Skip(final bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The client may have sent one of its first batches to a frozen replica before.
	// If that forwarded it and those after it, they would land again in the next epoch.
	c.held.doubtful = c.held.doubtful || final && c.batches < MaxOutstanding
	c.admitting, c.decided, c.anchored = false, false, false
	if final {
		c.batches++
	}
}

// Unanchor makes the next batch anchor, after one that was refused.
func (c *Cursor) Unanchor() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.anchored = false
}

// Bypass is Unanchor for a batch that is forwarded without Map. Its client hears
// only from the broker, so no retry of a missed batch is to be waited for.
func (c *Cursor) Bypass() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.anchored, c.missed = false, Span{}
}

// Admission is what is already decided about a batch.
type Admission struct {
	// Entry is the ledger's decision, which overrides validation.
	Entry *Entry
	// Written is set when the broker holds the batch unchanged, and only needs
	// to recognise it.
	Written bool
	// Milestone is set when the batch must be logged even if it is clean.
	Milestone bool
}

// Admit looks up a batch that is anchored. It calls hash only if it must.
func (c *Cursor) Admit(ctx context.Context, span Span, hash func() (uint64, error)) (Admission, error) {
	c.mu.Lock()
	v, fresh := c.view, c.placed == span
	written := fresh && c.written
	entry, logged := v.overlapping(span)
	c.placed, c.decided = Span{}, written || logged
	c.mu.Unlock()

	if !logged {
		return Admission{Written: written, Milestone: !written && v.needsMilestone(span.Sequence)}, nil
	}
	sum, err := hash()
	switch {
	case err != nil:
		return Admission{}, &Refusal{kerr.InvalidRecord, err.Error()}
	case entry.Span == span && entry.Hash == sum:
		return Admission{Entry: new(entry)}, nil
	case written:
		return Admission{}, &Refusal{kerr.InvalidRecord, Reused}
	case !fresh || !c.onLeader(ctx):
		c.Unanchor()
		return Admission{}, retry("an earlier batch with these sequence numbers may have been written")
	}
	if v, err = c.void(ctx, v, span.Sequence); err != nil {
		return Admission{}, err
	}
	if err := c.adopt(v); err != nil {
		return Admission{}, err
	}
	if v.reaches(span.Sequence) {
		return Admission{}, retry("another replica changed this producer's ledger entries")
	}
	return Admission{Milestone: v.needsMilestone(span.Sequence)}, nil
}

// Log writes a decision and reads it back. Map finds out whether it won.
func (c *Cursor) Log(ctx context.Context, entry Entry) error {
	// Once the lease has ended, others may take it that this replica logs nothing more.
	deadline, claims := c.ledger.own.leaseEnd(), c.ledger.claimsOn(c.stream)
	c.mu.Lock()
	term, held := c.view.Term, c.held.claim
	c.mu.Unlock()
	if !slices.Contains(claims, held) {
		return retry("another connection has taken over this producer's batches")
	}
	v, err := c.ledger.writeBy(ctx, deadline, &record{Stream: c.stream, Batch: &batchRecord{entry, term}})
	if err == nil {
		return c.adopt(v)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held.doubtful = true // The entry may still reach the ledger.
	return err
}

// adopt moves to a later view of the same log.
func (c *Cursor) adopt(v view) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v.generation != c.view.generation {
		return errReloaded
	}
	if v.Revision > c.view.Revision {
		c.view, c.renumbered = v, c.renumbered || v.Renumbered
	}
	return nil
}

// Map returns the upstream sequence number of a batch about to be forwarded.
// entry is the decision that it was built by, or nil for an unlogged clean batch.
func (c *Cursor) Map(span Span, entry *Entry) (int32, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halted || c.failed {
		return 0, errEarlierFailed
	}
	winner, logged := c.view.overlapping(span)
	mapped, placed := c.view.upstream(span.Sequence)
	if logged != (entry != nil) || logged && !winner.equal(*entry) || !placed || mapped != c.upstream {
		c.halted, c.anchored = true, false
		return 0, retry("another replica decided on this batch first")
	}
	c.upstream = advance(mapped, span.Count-winner.Dropped.Len())
	return mapped, nil
}

// Halt holds back the batches after one that fails at the forwarding stage.
func (c *Cursor) Halt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.halted, c.anchored = true, false
}

// Intact reports an error if an earlier batch was answered with one. A batch
// with nothing to forward may only be acknowledged if none was, because
// librdkafka takes one success as proof for all batches before it.
func (c *Cursor) Intact() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failed {
		return errEarlierFailed
	}
	return nil
}

// Settle records a batch's answer.
func (c *Cursor) Settle(succeeded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outstanding--
	c.acknowledged = c.acknowledged || succeeded
	if !succeeded {
		c.failed, c.anchored, c.started, c.held.fresh = true, false, false, 0
	}
}

// Withdraw voids the entries from span on, before the client learns of a final
// refusal and perhaps reuses the numbers. It keeps them if an earlier attempt may have landed.
func (c *Cursor) Withdraw(ctx context.Context, span Span) error {
	// A later batch's entry may slip in between reading and voiding.
	for range MaxOutstanding {
		if !c.ledger.peek(c.stream).reaches(span.Sequence) {
			return nil
		}
		at, err := c.locate(ctx, span)
		if err != nil || at.standing != due && at.standing != unknown || !c.onLeader(ctx) {
			return err
		}
		if _, err := c.void(ctx, at.view, span.Sequence); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cursor) void(ctx context.Context, seen view, from int32) (view, error) {
	return c.ledger.write(ctx, &record{Stream: c.stream, Void: &voidRecord{From: from, Revision: seen.Revision}})
}
