package proxy

// A batch is judged only once all its writer schemas are at hand. So a batch that must be retried
// for a schema has no counts, no dead letters and no ledger entry.

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/gate"
	"contractgateway/internal/transport/kafka/batch"
)

const (
	// lookupTimeout is how long one request may wait for schemas. A look-up goes on in the background after that.
	lookupTimeout = 2 * time.Second
	// A producer with acks=0 cannot be told to retry, so the gateway retries for it, for acksZeroHold. It does
	// that once in each holdInterval, so that a long outage does not stall the connection's other records.
	acksZeroHold, holdInterval, holdPause = 5 * time.Second, time.Minute, 100 * time.Millisecond
	// maxRetryWait is how long a transactional batch that must be retried holds back the batches behind it.
	maxRetryWait = 30 * time.Second
)

var (
	errEarlierBatchWaits = errors.New("an earlier batch of the transaction is waiting for its schema")
	errContested         = errors.New("this replica has no usable schema for an id, but the producer's earlier connection may have had one and may still write the batch")
)

// lookUpSchemas finds the schemas that enforced rules need for a batch. It may free the batch's uncompressed records.
func (c *conn) lookUpSchemas(p *partitionBatch, rules *gate.Rules) error {
	in := &c.inspector
	if in.lookedUp == rules || !rules.Enforced() || !rules.ReadsIDs() {
		return nil
	}
	in.lookedUp = rules
	plain, err := c.plain(p)
	if err != nil {
		return err
	}
	for in.reader.Reset(p.batch, plain); in.reader.Next() && err == nil; {
		err = in.lookups.Note(rules, forGate(new(gate.Record), &in.reader.Record))
	}
	switch {
	case in.reader.Err() != nil:
		return in.reader.Err()
	case err != nil && in.request.acks != 0:
		return err
	}
	err = nil
	if !in.lookups.Complete() {
		err = c.awaitSchemas(p, rules)
	}
	if p.contested && in.lookups.HasOptionalIDs() && p.constraint == unconstrained {
		p.constraint = mustDivert // A replica that lacks the schemas would pass the records as opaque.
	}
	switch {
	case p.contested && in.lookups.Unusable() > 0:
		p.failLookup(errContested)
		return errContested
	case err == nil:
	case in.request.acks == 0:
		c.warn("diverted records whose schema cannot be looked up, because they were sent with acks=0; replay them later", "topic", p.topic.name, "error", err)
	case errors.Is(err, gate.ErrTooManyIDs):
		return err
	default:
		p.failLookup(err)
		return err
	}
	return nil
}

// cachesMayDisagree reports whether another connection may reach other verdicts on a copy of the batch under the same
// rules. The batch then needs a ledger entry even if it is clean, so that the first entry decides.
func (c *conn) cachesMayDisagree(p *partitionBatch) bool {
	lookups := &c.inspector.lookups
	return p.contested && lookups.HasIDs() || lookups.MayPassUnread()
}

// awaitSchemas waits without holding memory that other connections' requests need. The wait holds up the connection's
// other topics, so it is skipped while the Schema Registry is down, except for the rare hold of a request with acks=0.
func (c *conn) awaitSchemas(p *partitionBatch, rules *gate.Rules) error {
	in := &c.inspector
	if p.batch.Codec() != batch.Uncompressed {
		in.allowance += len(in.plain)
		in.plain = nil
		in.room.Release()
	}
	parked, deadline := c.proxy.budget.Park(&in.request.frame, &c.share), in.now.Add(lookupTimeout)
	holding := parked && in.request.acks == 0 && in.now.Sub(in.lastHold) >= holdInterval
	if holding {
		deadline = in.now.Add(acksZeroHold)
	} else if !parked || rules.Schemas != nil && rules.Schemas.Failing() {
		deadline = in.now // The look-ups have started, so the producer's retry will find their results.
	}
	ctx, cancel := context.WithDeadline(c.ctx, deadline)
	defer cancel()
	err := in.lookups.Wait(ctx, rules)
	for errors.Is(err, gate.ErrLookup) && holding && wait.For(ctx, holdPause) {
		err = in.lookups.Wait(ctx, rules)
	}
	if err != nil && holding {
		in.lastHold = in.now
	}
	return err
}

// failLookup refuses the batch with a retriable error. The cause is only logged, because it may name the Schema Registry's address.
func (p *partitionBatch) failLookup(cause error) {
	p.refuse(kerr.NotEnoughReplicas, "the batch has a schema id that cannot be looked up in the Schema Registry yet; send it again")
	p.failure, p.lacksSchema = cause, true
}

// awaitedRetry is a transactional batch that its producer was told to send again.
type awaitedRetry struct {
	producer int64
	epoch    int16
	sequence int32
	until    time.Time
}

// inspectInOrder is inspect for a transactional batch. Such a batch has no cursor, and a broker accepts any sequence number
// from a producer that is new to it. So the proxy itself must keep later batches from overtaking one that waits for its schema.
func (c *conn) inspectInOrder(p *partitionBatch, now time.Time) {
	t, b := p.topic, p.batch
	awaited := t.awaitedRetries[p.partition]
	// Sequence numbers wrap around at 31 bits, so the shift makes the sign of their difference meaningful.
	later := (b.BaseSequence()-awaited.sequence)<<1 > 0
	if later && now.Before(awaited.until) && awaited.producer == b.ProducerID() && awaited.epoch == b.Epoch() {
		p.failLookup(errEarlierBatchWaits)
		return
	}
	delete(t.awaitedRetries, p.partition)
	c.inspect(p)
	if !p.lacksSchema {
		return
	}
	if t.awaitedRetries == nil {
		t.awaitedRetries = map[int32]awaitedRetry{}
	}
	t.awaitedRetries[p.partition] = awaitedRetry{b.ProducerID(), b.Epoch(), b.BaseSequence(), now.Add(maxRetryWait)}
}
