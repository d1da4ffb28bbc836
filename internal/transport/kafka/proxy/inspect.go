package proxy

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
)

const (
	// Room to decompress into starts at a guess, and grows by roomGrowth until the records fit.
	minRoom    = 128 << 10
	roomGrowth = 4
	// maxRecordErrors bounds the records that a refusal explains one by one,
	// and maxExplained the violations of each.
	maxRecordErrors = 100
	maxExplained    = 3
)

// judge is a connection's means to inspect one batch at a time.
type judge struct {
	gate   gate.Gate
	reader batch.Reader

	request *produce
	sender  string
	now     time.Time
	// allowance is how many more bytes the request may decompress to.
	allowance int

	opened
}

// opened is what has been worked out about the batch under inspection.
type opened struct {
	room budget.Lease
	// plain is the uncompressed records, once they were needed.
	plain []byte
	// sum is their hash, if summed.
	sum    uint64
	summed bool
	// builder is nil while no record has changed.
	builder *batch.Builder
}

func (j *judge) begin(r *produce, sender string, now time.Time, allowance int) {
	j.request, j.sender, j.now, j.allowance = r, sender, now, allowance
}

func (j *judge) closeBatch() {
	j.room.Release()
	j.opened = opened{}
	// An idle connection must not keep its last request alive.
	headers := j.reader.Record.Headers
	clear(headers[:cap(headers)])
	j.reader = batch.Reader{Record: batch.Record{Headers: headers[:0]}}
}

// plain decompresses the batch, once.
func (c *conn) plain(p *part) (plain []byte, err error) {
	j := &c.judge
	if j.plain == nil && p.batch.Codec() == batch.Uncompressed {
		j.plain, err = p.batch.Plain(nil)
	}
	for size := max(minRoom, roomGrowth*len(p.batch)); j.plain == nil && err == nil; size *= roomGrowth {
		size = min(size, j.allowance)
		j.room.Release()
		if j.room, err = c.proxy.budget.Take(c.ctx, budget.Plain, size); err != nil {
			p.fail(err)
			return nil, err
		}
		j.plain, err = p.batch.Plain(j.room.Bytes)
		if !errors.Is(err, batch.ErrNoRoom) {
			j.allowance -= len(j.plain)
			break
		}
		err = nil
		if size == j.allowance {
			j.allowance = 0
			err = fmt.Errorf("the request decompresses to over %d bytes; send less at once, or raise limits.max_decompressed",
				c.proxy.options.Limits.MaxDecompressed)
		}
	}
	return j.plain, err
}

// hash digests the batch, once. That also proves all its records well formed.
func (c *conn) hash(p *part) (uint64, error) {
	j := &c.judge
	plain, err := c.plain(p)
	if err == nil && !j.summed {
		j.sum, err = batch.Hash(p.batch, plain)
		j.summed = err == nil
	}
	return j.sum, err
}

// inspect decides the fate of a batch's records.
func (c *conn) inspect(p *part) {
	defer c.judge.closeBatch()
	var admission ledger.Admission
	if p.tracked {
		var err error
		admission, err = p.cursor.Admit(c.ctx, p.span, func() (uint64, error) { return c.hash(p) })
		p.stumble(err)
		if p.refusal != nil {
			return
		}
	}
	// What was decided for an earlier attempt stands, whatever the rules say now.
	decided := admission.Written || admission.Entry != nil
	p.entry = admission.Entry
	if p.entry != nil {
		p.dropped = p.entry.Dropped
	}
	mustLog := p.tracked && !decided && (admission.Milestone || p.rules.Volatile())
	whole, err := decided, error(nil)
	if p.tracked && !decided {
		if precedent, text, contested := p.cursor.Contested(); contested {
			mustLog = true
			whole, err = c.followPrecedent(p, precedent, text)
		}
	}
	if err == nil && p.refusal == nil && (p.rules.Inspected() || len(p.dropped) > 0) {
		if err = c.walk(p, whole); err == nil {
			c.keys.noteKeys(p, c.judge.plain)
		}
	}
	if err != nil {
		if p.failure == nil {
			c.unreadable(p, err)
		}
		return
	}
	if p.refusal == nil && (mustLog || p.tracked && !decided && len(p.dropped) > 0) {
		// Only a batch that may pass unread can fail here.
		if sum, err := c.hash(p); err == nil {
			p.entry, p.unlogged = &ledger.Entry{Span: p.span, Hash: sum, Dropped: p.dropped}, true
		}
	}
}

// walk judges each record, and rebuilds the batch if any is dropped or stripped.
// If the batch is decided, it diverts no further record.
func (c *conn) walk(p *part, decided bool) error {
	j := &c.judge
	plain, err := c.plain(p)
	if err != nil {
		return err
	}
	inspected, enforced := p.rules.Inspected(), p.rules.Enforced()
	p.outcome = tally.Observed
	if len(p.dropped) > 0 || enforced && !decided {
		p.outcome = tally.Filtered
	}
	p.counts.Unmarked = !p.batch.Transactional()
	j.gate.Profiles, j.gate.BadRecordsLand = &c.proxy.options.Book.Profiles, decided && enforced
	j.gate.Begin(p.rules, j.sender, j.now, &p.counts)
	for j.reader.Reset(p.batch, plain); j.reader.Next(); {
		rec := &j.reader.Record
		value, changed := rec.Value, false
		if inspected {
			verdict := j.gate.Judge(judged(&gate.Record{Value: rec.Value, Timestamp: rec.Timestamp}, rec.Headers))
			if verdict.Action.Blocks() {
				if err := c.divert(p, rec, verdict); err != nil {
					return err
				}
			} else if verdict.Action == gate.Rewrite {
				value, changed = verdict.Value, true
			}
		}
		dropped := p.dropped.Has(rec.Index)
		if p.refusal != nil || j.builder == nil && !dropped && !changed {
			continue
		}
		if j.builder == nil {
			j.builder = keepBefore(p.batch, plain, rec.Index)
		}
		if !dropped {
			j.builder.Add(rec, value)
		}
	}
	if err := j.reader.Err(); err != nil || j.builder == nil || p.refusal != nil {
		return err
	}
	rebuilt, err := j.builder.Finish()
	if err != nil {
		p.fail(fmt.Errorf("rebuild a batch: %w", err))
		return err
	}
	p.data, p.rebuilt, p.absorbed = rebuilt, true, rebuilt == nil
	j.request.frame.Charge(cap(rebuilt))
	return nil
}

func judged(rec *gate.Record, headers []batch.Header) *gate.Record {
	for _, h := range headers {
		rec.SetHeader(h.Key, h.Value)
	}
	return rec
}

// keepBefore starts a new batch with the records before index, which were read once already.
func keepBefore(b batch.Batch, plain []byte, index int32) *batch.Builder {
	builder := batch.NewBuilder(b, len(plain))
	var r batch.Reader
	for r.Reset(b, plain); r.Next() && r.Record.Index < index; {
		builder.Add(&r.Record, r.Record.Value)
	}
	return builder
}

// divert sends a bad record to the dead-letter topic, and drops it or fails its batch.
func (c *conn) divert(p *part, rec *batch.Record, verdict *gate.Verdict) error {
	if p.letters == nil {
		// No letter may leave for a batch that then proves unreadable.
		if _, err := c.hash(p); err != nil {
			return err
		}
		origin := deadletter.Origin{Rules: p.rules, Partition: p.partition, Batch: p.batch, Outcome: dlq.Diverted}
		found, err := c.ownFate(p)
		if err != nil {
			return err
		}
		if found == rejects {
			origin.Outcome, p.outcome = dlq.Rejected, tally.Rejected
			p.refusal = &refusal{code: kerr.InvalidRecord, message: explain(p.topic.name, verdict)}
		}
		// Letters may block, and other connections need the room to decompress.
		c.proxy.budget.Park(&c.judge.room, &c.share)
		origin.Position = c.positions(p, rec)
		p.letters = c.proxy.beginLetters(c.ctx, origin)
	}
	p.letters.Add(rec, verdict)
	switch {
	case p.refusal == nil:
		p.dropped.Add(rec.Index)
	case len(p.refusal.records) < maxRecordErrors:
		p.refusal.records = append(p.refusal.records,
			kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: rec.Index, ErrorMessage: new(explain(p.topic.name, verdict))})
	}
	return nil
}

// explain tells a producer whose contract a record breaks, and where.
func explain(topic string, verdict *gate.Verdict) string {
	text := fmt.Sprintf("the record breaks the contract of topic %s (owner: %s): ", topic, verdict.Owner)
	for i, v := range verdict.Violations {
		if i == maxExplained {
			return fmt.Sprintf("%s; and %d more", text, len(verdict.Violations)-i)
		}
		if i > 0 {
			text += "; "
		}
		text += v.Message
	}
	return text
}
