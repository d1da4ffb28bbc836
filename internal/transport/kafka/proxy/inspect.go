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
	// The buffer for decompression starts at minRoom or more, and grows by roomGrowth until the records fit.
	minRoom    = 128 << 10
	roomGrowth = 4
	// maxRecordErrors bounds the per-record errors (KIP-467) in the response for a rejected batch. maxExplained
	// bounds the violations that each of those errors lists.
	maxRecordErrors = 100
	maxExplained    = 3
)

// inspector holds what a connection needs to judge the records of one batch at a time.
type inspector struct {
	gate    gate.Gate
	reader  batch.Reader
	lookups gate.Lookups
	// lastHold is when the connection last held a request with acks=0 in vain, to wait for a schema.
	lastHold time.Time

	request *produceRequest
	sender  string
	now     time.Time
	// allowance is how many more bytes the request may decompress to.
	allowance int

	currentBatch
}

// currentBatch caches what has been computed for the batch under inspection.
type currentBatch struct {
	room budget.Lease
	// plain holds the uncompressed records, or is nil until they are needed.
	plain []byte
	// sum is the hash of the records. It is valid only if summed is set.
	sum    uint64
	summed bool
	// builder is nil while no record has changed.
	builder *batch.Builder
	// lookedUp is the last rules whose schemas were looked up.
	lookedUp *gate.Rules
}

func (in *inspector) begin(r *produceRequest, sender string, now time.Time, allowance int) {
	in.request, in.sender, in.now, in.allowance = r, sender, now, allowance
}

func (in *inspector) closeBatch() {
	in.room.Release()
	in.currentBatch = currentBatch{}
	in.lookups.Reset()
	in.gate.End()
	// Drop every reference into the request, so that an idle connection does not keep it in memory.
	headers := in.reader.Record.Headers
	clear(headers[:cap(headers)])
	in.reader = batch.Reader{Record: batch.Record{Headers: headers[:0]}}
}

// plain returns the batch's uncompressed records. It decompresses them only on the first call.
func (c *conn) plain(p *partitionBatch) (plain []byte, err error) {
	in := &c.inspector
	if in.plain == nil && p.batch.Codec() == batch.Uncompressed {
		in.plain, err = p.batch.Plain(nil)
	}
	for size := max(minRoom, roomGrowth*len(p.batch)); in.plain == nil && err == nil; size *= roomGrowth {
		size = min(size, in.allowance)
		in.room.Release()
		if in.room, err = c.proxy.budget.Take(c.ctx, budget.Plain, size); err != nil {
			p.fail(err)
			return nil, err
		}
		in.plain, err = p.batch.Plain(in.room.Bytes)
		if !errors.Is(err, batch.ErrNoRoom) {
			in.allowance -= len(in.plain)
			break
		}
		err = nil
		if size == in.allowance {
			in.allowance = 0
			err = fmt.Errorf("the request decompresses to over %d bytes; send less at once, or raise limits.max_decompressed",
				c.proxy.options.Limits.MaxDecompressed)
		}
	}
	return in.plain, err
}

// hash returns the hash of the batch's records, computed once. Success also shows that all are well formed.
func (c *conn) hash(p *partitionBatch) (uint64, error) {
	in := &c.inspector
	plain, err := c.plain(p)
	if err == nil && !in.summed {
		in.sum, err = batch.Hash(p.batch, plain)
		in.summed = err == nil
	}
	return in.sum, err
}

// inspect judges a batch's records, and decides whether the batch needs a ledger entry.
func (c *conn) inspect(p *partitionBatch) {
	defer c.inspector.closeBatch()
	var err error
	// undecided says that the ledger numbers the batch, and that no earlier attempt has decided its records.
	undecided, mustLog := false, false
	if p.handling == tracked {
		var admission ledger.Admission
		admission, err = p.cursor.Admit(c.ctx, p.span, func() (uint64, error) { return c.hash(p) })
		if err != nil {
			p.handleLedgerError(err)
			return
		}
		// The decision on an earlier attempt at this batch stands, whatever the rules say now.
		switch {
		case admission.Entry != nil:
			p.constraint, p.entry, p.dropped = mustPass, admission.Entry, admission.Entry.Dropped
		case admission.Written:
			p.constraint = mustPass
		default:
			bindingRules, text, conflicts := p.cursor.Conflict()
			undecided, mustLog = true, conflicts || admission.MustLog || p.rules.LogsEveryBatch()
			p.contested = p.cursor.Contested()
			if conflicts {
				err = c.followBindingRules(p, bindingRules, text)
			}
		}
	}
	if err == nil && p.refusal == nil && (p.rules.Inspected() || len(p.dropped) > 0) {
		if err = c.judgeRecords(p); err == nil {
			c.keys.noteKeys(p, c.inspector.plain)
		}
	}
	if err != nil {
		if p.failure == nil {
			c.handleUnreadable(p, err)
		}
		return
	}
	mustLog = mustLog || undecided && c.cachesMayDisagree(p)
	if p.refusal == nil && (mustLog || undecided && len(p.dropped) > 0) {
		// Hashing can fail only for a malformed batch that is allowed to pass uninspected.
		if sum, err := c.hash(p); err == nil {
			p.entry, p.stage = &ledger.Entry{Span: p.span, Hash: sum, Dropped: p.dropped}, needsEntry
		}
	}
}

// judgeRecords judges each record, and rebuilds the batch if any record is dropped or rewritten.
func (c *conn) judgeRecords(p *partitionBatch) error {
	in := &c.inspector
	if p.constraint != mustPass {
		err := c.lookUpSchemas(p, p.rules)
		if err != nil {
			return err
		}
	}
	plain, err := c.plain(p)
	if err != nil {
		return err
	}
	inspected, enforcing, decided := p.rules.Inspected(), p.rules.Enforced(), p.constraint == mustPass
	p.outcome = tally.Observed
	if len(p.dropped) > 0 || enforcing && !decided {
		p.outcome = tally.Filtered
	}
	p.counts.NonTransactional = !p.batch.Transactional()
	in.gate.Profiles, in.gate.AlreadyPassed = &c.proxy.options.Book.Profiles, decided && enforcing
	in.gate.Lookups, in.gate.CannotRetry, in.gate.StoresChoices = &in.lookups, in.request.acks == 0, true
	in.gate.Begin(p.rules, in.sender, in.now, &p.counts)
	for in.reader.Reset(p.batch, plain); in.reader.Next(); {
		rec := &in.reader.Record
		value, changed := rec.Value, false
		if inspected {
			verdict := in.gate.Judge(forGate(new(gate.Record), rec))
			if verdict.Action.Blocks() {
				if err := c.blockRecord(p, rec, verdict); err != nil {
					return err
				}
			} else if verdict.Action == gate.Rewrite {
				value, changed = verdict.Value, true
			}
		}
		dropped := p.dropped.Has(rec.Index)
		if p.refusal != nil || in.builder == nil && !dropped && !changed {
			continue
		}
		if in.builder == nil {
			in.builder = keepBefore(p.batch, plain, rec.Index)
		}
		if !dropped {
			in.builder.Add(rec, value)
		}
	}
	if err := in.reader.Err(); err != nil || in.builder == nil || p.refusal != nil {
		return err
	}
	data, err := in.builder.Finish()
	if err != nil {
		p.fail(fmt.Errorf("rebuild a batch: %w", err))
		return err
	}
	p.data, p.content = data, rebuilt
	if data == nil {
		p.content = allDropped
	}
	in.request.frame.Charge(cap(data))
	return nil
}

// forGate fills in rec from a batch's record, whose memory it shares, and returns it.
func forGate(rec *gate.Record, from *batch.Record) *gate.Record {
	rec.Key, rec.Value, rec.Timestamp = from.Key, from.Value, from.Timestamp
	rec.SetHeaders(from.Headers)
	return rec
}

// keepBefore starts a new batch with the records of b before index. The caller has already checked those records.
func keepBefore(b batch.Batch, plain []byte, index int32) *batch.Builder {
	builder := batch.NewBuilder(b, len(plain))
	var r batch.Reader
	for r.Reset(b, plain); r.Next() && r.Record.Index < index; {
		builder.Add(&r.Record, r.Record.Value)
	}
	return builder
}

// blockRecord writes a dead letter for a bad record, and then drops the record or rejects its batch.
func (c *conn) blockRecord(p *partitionBatch, rec *batch.Record, verdict *gate.Verdict) error {
	if p.letters == nil {
		// Check the whole batch first, so that no dead letter is written for a batch that turns out to be malformed.
		if _, err := c.hash(p); err != nil {
			return err
		}
		origin := deadletter.Origin{Rules: p.rules, Partition: p.partition, Batch: p.batch, Outcome: dlq.Diverted}
		found, err := c.ownAction(p)
		if err != nil {
			return err
		}
		if found == gate.Reject {
			origin.Outcome, p.outcome = dlq.Rejected, tally.Rejected
			p.refusal = &refusal{code: kerr.InvalidRecord, message: explain(p.topic.name, verdict)}
		}
		// Writing dead letters may block, so free this buffer's share of the memory for decompression.
		c.proxy.budget.Park(&c.inspector.room, &c.share)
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
