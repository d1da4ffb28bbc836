package proxy

// A Produce request passes three stages, each in request order. The goroutine that reads requests plans it (this
// file). It is forwarded once its dead letters and ledger entries are written (produce_forward.go). Then its
// response is built (produce_response.go).

import (
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
)

// produceRequest is one Produce request, from when it is read until its response is sent.
type produceRequest struct {
	exchange
	envelope
	timing
	batches []*partitionBatch
	// writing says that dead letters or ledger entries are being written. writes waits for them.
	writing bool
	writes  sync.WaitGroup
	// local says that no batch was left to forward, so the gateway responds by itself.
	local bool
}

// maxPooledBatches keeps a request with very many partitions out of the pool, where it would hold its memory.
const maxPooledBatches = 256

var producePool = sync.Pool{New: func() any { return new(produceRequest) }}

func newProduceRequest(h requestHeader, frame budget.Lease) *produceRequest {
	r := producePool.Get().(*produceRequest)
	r.exchange = exchange{requestHeader: h, frame: frame, produce: r}
	r.batches, r.writing, r.local = r.batches[:0], false, false
	return r
}

// recycle returns a request to the pool, after its response has been sent.
func (r *produceRequest) recycle() {
	if cap(r.batches) > maxPooledBatches {
		return
	}
	for _, p := range r.batches {
		p.counts.Reset()
		*p = partitionBatch{counts: p.counts}
	}
	r.envelope = envelope{}
	producePool.Put(r)
}

func (r *produceRequest) addBatch(s slot) {
	n := len(r.batches)
	if n < cap(r.batches) && r.batches[:n+1][n] != nil {
		r.batches = r.batches[:n+1]
	} else {
		r.batches = append(r.batches, new(partitionBatch))
	}
	r.batches[n].slot = s
}

func (c *conn) produce(h requestHeader) error {
	if err := c.limitCache(); err != nil {
		return err
	}
	frame, err := c.readWhole(h, budget.Request)
	if err != nil {
		return err
	}
	r := newProduceRequest(h, frame)
	r.read = time.Now()
	if err := c.plan(r); err != nil {
		r.frame.Release()
		return err
	}
	r.judged = time.Now()
	return c.submit(&r.exchange)
}

// batchOverhead is about the memory that a partitionBatch takes, with its counts and its response.
const batchOverhead = 1 << 10

// plan decides the action on each batch of a request, and starts writing the dead letters and ledger entries.
func (c *conn) plan(r *produceRequest) error {
	if err := r.decode(r.frame.Bytes); err != nil {
		return badRequest("a Produce request (version %d) cannot be read: %w", r.version, err)
	}
	if len(r.batches) > maxPooledBatches {
		r.frame.Charge(batchOverhead * len(r.batches))
	}
	now, snapshot := r.read, c.proxy.options.Catalog.Snapshot()
	for _, p := range r.batches {
		p.topic = c.topic(p.name, snapshot)
		if err := c.checkHeader(p, now); err != nil {
			return err
		}
	}
	if err := c.authorize(r, now); err != nil {
		return err
	}
	if err := c.reconcile(r, now); err != nil {
		return err
	}
	c.beginKeys()
	c.inspector.begin(r, c.identity.sender(r.clientID), now, int(c.proxy.options.Limits.MaxDecompressed))
	for _, p := range r.batches {
		switch {
		case p.batch == nil || p.refusal != nil:
		case p.batch.Transactional():
			c.inspectInOrder(p, now)
		default:
			c.inspect(p)
		}
		if err := c.begin(r, p, now); err != nil {
			return err
		}
	}
	return nil
}

// checkHeader refuses a write to one of the gateway's own topics. For any other batch it parses the header, and
// starts the batch's admission to its cursor if the producer is idempotent.
func (c *conn) checkHeader(p *partitionBatch, now time.Time) error {
	p.rules = p.topic.rules
	if p.rules.Enforced() {
		p.handling = enforced
	}
	reserved := p.topic.reservation == deadletter.Internal
	var err error
	if p.topic.reservation == deadletter.NamedForLetters {
		if reserved, err = c.proxy.options.DeadLetters.IsForLetters(c.ctx, p.topic.name); err != nil {
			p.fail(err)
			return nil
		}
	}
	if reserved {
		p.refuse(kerr.TopicAuthorizationFailed, "only the gateway may write to topic "+p.topic.name)
		c.warn("refused a write to a topic that is the gateway's own", "topic", p.topic.name)
		return nil
	}
	if p.batch, err = batch.Parse(p.data); err != nil {
		c.handleUnreadable(p, err)
		return nil
	}
	p.count = p.batch.Count()
	// Transactional batches are never renumbered, because librdkafka needs the broker's own sequence errors to
	// recover from an abort.
	if p.batch.ProducerID() < 0 || p.batch.Transactional() {
		return nil
	}
	if p.cursor, err = c.cursor(p); err != nil {
		return err
	}
	p.span = ledger.Span{Sequence: p.batch.BaseSequence(), Count: p.count}
	p.stage = unclaimed
	if p.cursor.Claimed(p.topic.fingerprint, p.span, now) {
		p.stage = claimed
	}
	if p.handling == enforced || p.cursor.NeedsLedger() {
		p.handling = tracked
	}
	return nil
}

// handleUnreadable refuses a malformed batch if its topic is enforced. Otherwise the batch is forwarded as it is.
func (c *conn) handleUnreadable(p *partitionBatch, cause error) {
	p.counts.Reset()
	switch {
	case !p.rules.Inspected():
	case !p.rules.Enforced():
		c.warn("forwarded a batch that cannot be read", "topic", p.topic.name, "partition", p.partition, "error", cause)
	default:
		c.warn("refused a batch that cannot be read", "topic", p.topic.name, "partition", p.partition, "error", cause)
		code := kerr.InvalidRecord
		if errors.Is(cause, batch.ErrChecksum) {
			code = kerr.CorruptMessage
		}
		p.refuse(code, cause.Error())
	}
}
