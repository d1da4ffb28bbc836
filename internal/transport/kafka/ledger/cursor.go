package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// idleLimit is how long a stream may be idle before its next batch is reconciled with the broker again.
const idleLimit = 5 * time.Minute

// Refusal is the error that a producer should get for one batch. Any other error from a Cursor means that a
// request to Kafka failed.
type Refusal struct {
	Code  *kerr.Error
	Cause string
}

func (r *Refusal) Error() string { return r.Cause }

// retry returns a refusal that makes the client send the batch again with the same sequence numbers.
// OUT_OF_ORDER_SEQUENCE_NUMBER would not do, because it is fatal to a librdkafka producer.
func retry(cause string) *Refusal { return &Refusal{kerr.NotLeaderForPartition, cause} }

// ReusedSequences is the message for a batch that has new records under sequence numbers that are already written.
const ReusedSequences = "the producer reused the sequence numbers of records that were already written; restart it"

var (
	errEarlierFailed = retry("an earlier batch of this producer failed")
	errReloaded      = retry("the ledger was read again")
)

// Cursor tracks one connection's progress through one stream. Each batch passes three stages, in request order:
// admission (Claimed, Claim, Reconcile, Admit, then Begin or Skip), forwarding (Map), and response (Finish).
// Different batches may be at different stages at the same time.
type Cursor struct {
	ledger *Ledger
	stream Stream
	// node is the broker that the connection leads to.
	node int32
	// Only the admission stage uses retried and trusted. trusted is the upstream sequence number at which the
	// stream may resume on a leader that has forgotten the producer.
	retried []retriedBatch
	trusted *int32
	// batches counts the batches that the connection has sent to the partition, in any epoch.
	batches int

	mu   sync.Mutex
	view view
	// held is the cursor's claim, and timestamp is that of the batch for which the claim was made.
	held      heldClaim
	timestamp time.Time
	// admitting is set from Claimed until Begin or Skip. decided says that the batch being admitted is already
	// in the partition or in the ledger.
	admitting, decided bool
	// renumbered says that the stream has had records dropped. It stays set even if the ledger is lost.
	renumbered  bool
	outstanding int
	lastUsed    time.Time
	// next is the sequence number expected from the client. It is valid only if started is set.
	next    int32
	started bool
	// reconciled says that a batch which starts at next can be admitted without Reconcile.
	reconciled bool
	// placed is the batch that Reconcile last accepted, until Admit takes it. written says that the broker
	// already held that batch.
	placed  Span
	written bool
	// outOfOrder is the last written batch whose retry got OUT_OF_ORDER_SEQUENCE_NUMBER. unacknowledged is the
	// earliest batch that has failed since the last Reconcile.
	outOfOrder, unacknowledged Span
	// upstream is the sequence number that the broker will expect once it has written every forwarded batch.
	upstream int32
	// halted is set when a batch is not forwarded, and failed when a batch gets an error response. Either one
	// stops later batches from being forwarded.
	halted, failed bool
	// acknowledged is set by the first batch that succeeds.
	acknowledged bool
}

// Cursor starts a cursor for a connection to the broker with id node.
func (l *Ledger) Cursor(stream Stream, node int32) *Cursor {
	return &Cursor{ledger: l, stream: stream, node: node}
}

// Stream returns the cursor's stream.
func (c *Cursor) Stream() Stream { return c.stream }

// Outstanding counts the batches that have passed Begin but not Finish.
func (c *Cursor) Outstanding() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outstanding
}

// Follows reports whether span comes directly after this connection's last batch, and whether the batch can also
// be admitted without Reconcile.
func (c *Cursor) Follows(span Span, now time.Time) (follows, reconciled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	follows = c.started && span.Sequence == c.next && now.Sub(c.lastUsed) < idleLimit
	_, logged := c.view.overlapping(span)
	return follows, follows && c.reconciled && !logged
}

// Begin ends a batch's admission, and counts the batch as outstanding until Finish.
func (c *Cursor) Begin(span Span, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outstanding++
	c.next, c.started, c.lastUsed = span.end(), true, now
	if c.held.next == span.Sequence {
		c.held.next = span.end()
		if !c.decided {
			c.held.newBatches++
		}
	}
	c.admitting, c.decided = false, false
	c.batches++
}

// Skip ends the admission of a batch that will not become outstanding. final says that the producer gets an
// error that it will not retry.
func (c *Cursor) Skip(final bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The client may have sent this connection's first batches to a frozen replica earlier. If that replica
	// forwards them, the batches that the client now resends in a new epoch (KIP-360) would be written twice.
	c.held.mustLinger = c.held.mustLinger || final && c.batches < MaxOutstanding
	c.admitting, c.decided, c.reconciled = false, false, false
	if final {
		c.batches++
	}
}

// requireReconcile makes the next batch go through Reconcile.
func (c *Cursor) requireReconcile() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reconciled = false
}

// Bypass notes that a batch is forwarded without Map, so the next tracked batch must be reconciled. The client
// gets the broker's own response, so the cursor stops waiting for the retry of any failed batch.
func (c *Cursor) Bypass() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reconciled, c.unacknowledged = false, Span{}
}

// Admission is what earlier attempts at a batch have already decided.
type Admission struct {
	// Entry is the batch's ledger entry, if it has one. The entry overrides validation.
	Entry *Entry
	// Written says that the broker already holds the batch unchanged, and will take it for a duplicate.
	Written bool
	// MustLog says that the batch needs a ledger entry even if no record is dropped.
	MustLog bool
}

// Admit looks up a reconciled batch in the ledger. It calls hash only if an entry overlaps the batch. If the
// entry is for other records, and they were never written, Admit voids it.
func (c *Cursor) Admit(ctx context.Context, span Span, hash func() (uint64, error)) (Admission, error) {
	c.mu.Lock()
	v, fresh := c.view, c.placed == span
	written := fresh && c.written
	entry, logged := v.overlapping(span)
	c.placed, c.decided = Span{}, written || logged
	c.mu.Unlock()

	if !logged {
		return Admission{Written: written, MustLog: !written && v.needsEntry(span.Sequence)}, nil
	}
	sum, err := hash()
	switch {
	case err != nil:
		return Admission{}, &Refusal{kerr.InvalidRecord, err.Error()}
	case entry.Span == span && entry.Hash == sum:
		return Admission{Entry: new(entry)}, nil
	case written:
		return Admission{}, &Refusal{kerr.InvalidRecord, ReusedSequences}
	case !fresh || !c.onLeader(ctx):
		c.requireReconcile()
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
	return Admission{MustLog: v.needsEntry(span.Sequence)}, nil
}

// Log appends an entry to the ledger and reads it back. Map later finds out whether another replica's entry for
// the same batch came first.
func (c *Cursor) Log(ctx context.Context, entry Entry) error {
	// Other replicas assume that this replica writes no entries after its lease has ended.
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
	c.held.mustLinger = true // The write failed, but the entry may still reach the ledger.
	return err
}

// adopt replaces the cursor's view of its stream with a newer one. It fails if the ledger was reloaded in between.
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

// Map returns the upstream sequence number of a batch that is about to be forwarded. entry is the ledger entry
// by which the batch was rebuilt, or nil if it has none.
func (c *Cursor) Map(span Span, entry *Entry) (int32, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halted || c.failed {
		return 0, errEarlierFailed
	}
	winner, logged := c.view.overlapping(span)
	mapped, placed := c.view.upstream(span.Sequence)
	if logged != (entry != nil) || logged && !winner.equal(*entry) || !placed || mapped != c.upstream {
		c.halted, c.reconciled = true, false
		return 0, retry("another replica decided on this batch first")
	}
	c.upstream = advance(mapped, span.Count-winner.Dropped.Len())
	return mapped, nil
}

// Halt notes that a batch failed at the forwarding stage, so that no later batch is forwarded.
func (c *Cursor) Halt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.halted, c.reconciled = true, false
}

// EarlierFailure returns an error if an earlier batch got an error response. A batch whose records were all
// dropped must not be acknowledged then, because librdkafka takes one success as proof of all earlier batches.
func (c *Cursor) EarlierFailure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failed {
		return errEarlierFailed
	}
	return nil
}

// Finish records whether an outstanding batch was acknowledged.
func (c *Cursor) Finish(succeeded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outstanding--
	c.acknowledged = c.acknowledged || succeeded
	if !succeeded {
		c.failed, c.reconciled, c.started, c.held.newBatches = true, false, false, 0
	}
}

// Withdraw voids the ledger entries from span on. Call it before the client gets a non-retriable error, after
// which it may reuse the sequence numbers. The entries stay if an earlier attempt may have been written.
func (c *Cursor) Withdraw(ctx context.Context, span Span) error {
	// A void has no effect if a later batch's entry gets into the ledger just before it, so try again.
	for range MaxOutstanding {
		if !c.ledger.peek(c.stream).reaches(span.Sequence) {
			return nil
		}
		at, err := c.compareWithBroker(ctx, span)
		if err != nil || at.relation != expectedNext && at.relation != unknownProducer || !c.onLeader(ctx) {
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
