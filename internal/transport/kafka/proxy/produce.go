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
	"contractgateway/internal/transport/kafka/ledger"
)

// produceRequest is one Produce request, from when it is read until its response is sent.
type produce struct {
	exchange
	envelope
	timing
	parts []*part
	// hasWrites says that dead letters or ledger entries are being written. writes waits for them.
	waits  bool
	writes sync.WaitGroup
	// local says that no batch was left to forward, so the gateway responds by itself.
	local bool
}

// maxPooledBatches keeps a request with very many partitions out of the pool, where it would hold its memory.
const maxPooledParts = 256

var produces = sync.Pool{New: func() any { return new(produce) }}

func newProduce(h head, frame budget.Lease) *produce {
	r := produces.Get().(*produce)
	r.exchange = exchange{head: h, frame: frame, produce: r}
	r.parts, r.waits, r.local = r.parts[:0], false, false
	return r
}

// recycle returns a request to the pool, after its response has been sent.
func (r *produce) recycle() {
	if cap(r.parts) > maxPooledParts {
		return
	}
	for _, p := range r.parts {
		p.counts.Reset()
		*p = part{counts: p.counts}
	}
	r.envelope = envelope{}
	produces.Put(r)
}

func (r *produce) addPart(s slot) {
	n := len(r.parts)
	if n < cap(r.parts) && r.parts[:n+1][n] != nil {
		r.parts = r.parts[:n+1]
	} else {
		r.parts = append(r.parts, new(part))
	}
	r.parts[n].slot = s
}

func (c *conn) produce(h head) error {
	if err := c.boundTopics(); err != nil {
		return err
	}
	frame, err := c.readWhole(h, budget.Request)
	if err != nil {
		return err
	}
	r := newProduce(h, frame)
	r.read = time.Now()
	if err := c.plan(r); err != nil {
		r.frame.Release()
		return err
	}
	r.judged = time.Now()
	return c.submit(&r.exchange)
}

// batchOverhead is about the memory that a partitionBatch takes, with its counts and its response.
const partCost = 1 << 10

// plan decides what becomes of each batch, and starts the writes that this needs.
func (c *conn) plan(r *produce) error {
	if err := r.decode(r.frame.Bytes); err != nil {
		return badRequest("a Produce request (version %d) cannot be read: %w", r.version, err)
	}
	if len(r.parts) > maxPooledParts {
		r.frame.Charge(partCost * len(r.parts))
	}
	now, snapshot := r.read, c.proxy.options.Catalog.Snapshot()
	for _, p := range r.parts {
		p.topic = c.topic(p.name, snapshot)
		if err := c.screen(p, now); err != nil {
			return err
		}
	}
	if err := c.authorize(r, now); err != nil {
		return err
	}
	if err := c.anchor(r, now); err != nil {
		return err
	}
	c.beginKeys()
	c.judge.begin(r, c.identity.sender(r.clientID), now, int(c.proxy.options.Limits.MaxDecompressed))
	for _, p := range r.parts {
		if p.batch != nil && p.refusal == nil {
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
func (c *conn) screen(p *part, now time.Time) error {
	p.rules = p.topic.rules
	if p.rules.Enforced() {
		p.handling = enforced
	}
	guarded := p.topic.guarded
	if p.topic.namedForLetters {
		var err error
		if guarded, err = c.proxy.options.DeadLetters.Reserves(c.ctx, p.topic.name); err != nil {
			p.fail(err)
			return nil
		}
	}
	if guarded {
		p.refuse(kerr.TopicAuthorizationFailed, "only the gateway may write to topic "+p.topic.name)
		c.warn("refused a write to a topic that is the gateway's own", "topic", p.topic.name)
		return nil
	}
	var err error
	if p.batch, err = batch.Parse(p.data); err != nil {
		c.unreadable(p, err)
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
	if p.handling == enforced || p.cursor.NeedsAnchor() {
		p.handling = tracked
	}
	return nil
}

// handleUnreadable refuses a malformed batch if its topic is enforced. Otherwise the batch is forwarded as it
// is.
func (c *conn) unreadable(p *part, cause error) {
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
