package proxy

// A Produce request passes three stages, each in request order. It is planned
// by the goroutine that reads requests (this file), released to the broker
// once its dead letters and ledger entries are written (release.go), and
// answered (produceanswer.go).

import (
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/ledger"
)

// produce is one Produce request.
type produce struct {
	exchange
	envelope
	timing
	parts []*part
	// waits says that writes were started, which must end before it is released.
	waits  bool
	writes sync.WaitGroup
	// local says that it was released with nothing left for the broker.
	local bool
}

// part is one partition's batch.
type part struct {
	// slot's data is replaced when the batch is rebuilt. Like batch, it is not
	// valid after the request is released.
	slot
	topic *topic
	rules *gate.Rules
	// batch is as the client sent it, and nil if it passes without being looked at.
	batch batch.Batch
	// count is how many records the client sent in it.
	count int32
	// strict says that the gateway may refuse the batch: its topic is enforced,
	// or its stream depends on the ledger.
	strict bool

	// cursor and span are set for an idempotent producer outside a transaction.
	cursor *ledger.Cursor
	span   ledger.Span
	// tracked says that the batch is numbered by the ledger, and begun that the cursor counts it.
	tracked, begun bool
	// claimed says that the connection's claim on the stream covered the batch when it came.
	claimed bool
	// mustDivert says that the batch must not be rejected, because another replica may forward its good records.
	mustDivert bool
	// entry is the ledger's decision. unlogged says that it is still to be written.
	entry    *ledger.Entry
	unlogged bool

	dropped ledger.Drops
	rebuilt bool
	// absorbed says that every record was dropped.
	absorbed bool
	letters  letterWriter
	counts   tally.Batch
	outcome  tally.Outcome

	refusal *refusal
	// failure is why Kafka could not be asked or written to.
	failure error
	answer  *kmsg.ProduceResponseTopicPartition
}

// letterWriter writes the dead letters of one batch.
type letterWriter interface {
	Add(*batch.Record, *gate.Verdict)
	Wait() error
}

// refusal is the gateway's own answer for a batch.
type refusal struct {
	code    *kerr.Error
	message string
	records []kmsg.ProduceResponseTopicPartitionErrorRecord
	// denied says that the client may not write to the partition, or that there is none.
	denied bool
}

// refuse fails the whole batch. Java and kafka-python show only a record's own message.
func (p *part) refuse(code *kerr.Error, message string) {
	p.refusal = &refusal{code: code, message: "contract gateway: " + message}
	if code == kerr.InvalidRecord {
		p.refusal.records = []kmsg.ProduceResponseTopicPartitionErrorRecord{{ErrorMessage: &p.refusal.message}}
	}
}

// fail has the producer send the batch again, and lets the rest of its request go on.
func (p *part) fail(cause error) {
	p.failure = cause
	if p.refusal == nil {
		p.refuse(kerr.NotEnoughReplicas, "the dead-letter topic or the ledger is unavailable")
	}
}

func (p *part) forwarded() bool { return p.refusal == nil && !p.absorbed }

// duplicate reports whether the gateway's own answer says that the batch was written before.
func (p *part) duplicate() bool {
	return p.refusal != nil && p.refusal.code == kerr.DuplicateSequenceNumber
}

// maxPooledParts keeps one huge request from staying in memory.
const maxPooledParts = 256

var produces = sync.Pool{New: func() any { return new(produce) }}

func newProduce(h head, frame budget.Lease) *produce {
	r := produces.Get().(*produce)
	r.exchange = exchange{head: h, frame: frame, produce: r}
	r.parts, r.waits, r.local = r.parts[:0], false, false
	return r
}

// recycle is for a request that has been answered.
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

// partCost is about what a part, its tally and its answer take.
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

// screen looks at a batch's header.
func (c *conn) screen(p *part, now time.Time) error {
	p.rules, p.strict = p.topic.rules, p.topic.rules.Enforced()
	guarded := p.topic.guarded
	if p.topic.namedForLetters {
		var err error
		if guarded, err = c.proxy.options.DeadLetters.IsForLetters(c.ctx, p.topic.name); err != nil {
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
	// Transactions are never renumbered: librdkafka needs the broker's own
	// answers to recover from an abort.
	if p.batch.ProducerID() >= 0 && !p.batch.Transactional() {
		if p.cursor, err = c.cursor(p); err != nil {
			return err
		}
		p.span = ledger.Span{Sequence: p.batch.BaseSequence(), Count: p.count}
		p.claimed = p.cursor.Claimed(p.topic.fingerprint, p.span, now)
		p.strict = p.strict || p.cursor.NeedsAnchor()
	}
	return nil
}

// unreadable refuses a batch that cannot be checked, if its topic is enforced.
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

// unavailable is why a connection closes with a request unanswered, so that its client tries again.
func unavailable(cause error) error {
	return &fault{"closed a producer's connection, because the ledger is unavailable; it will retry", cause}
}
