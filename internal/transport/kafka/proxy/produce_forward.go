package proxy

import (
	"errors"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
)

// lastKafkaJSVersion is the newest Produce that KafkaJS speaks.
const lastKafkaJSVersion = 7

// writeAhead waits for a batch's dead letters, and only then writes its ledger entry if it needs one. The order
// matters, because a retry that finds the entry does not write the dead letters again.
func (c *conn) writeAhead(p *partitionBatch, acks int16, writeEntry bool) {
	if p.letters != nil {
		err := p.letters.Wait()
		if err != nil {
			c.proxy.meters.failedLetters.Add(c.ctx, 1)
		}
		switch {
		case err == nil:
		case p.refusal != nil:
			c.warn("rejected a batch, but could not keep a copy of its bad records", "topic", p.topic.name, "error", err)
		case acks == 0:
			// The producer would not learn of a failure, so failing the batch would lose its good records too.
			c.warn("lost bad records, because they were sent with acks=0 and their dead letters cannot be written",
				"topic", p.topic.name, "records", p.dropped.Len(), "error", err)
			p.outcome = tally.Lost
		case errors.Is(err, deadletter.ErrUnfit):
			c.warn("rejected a batch, because a bad record in it cannot be dead-lettered", "topic", p.topic.name, "error", err)
			p.refuse(kerr.InvalidRecord, "a record breaks the contract of topic "+p.topic.name+" (owner: "+p.rules.Policy.Owner+"), and "+err.Error())
			p.outcome = tally.Rejected
		default:
			p.fail(err)
		}
	}
	if writeEntry && p.refusal == nil {
		p.handleLedgerError(p.cursor.Log(c.ctx, *p.entry))
	}
}

// prepareProduce waits for a request's dead letters and ledger entries, and renumbers its batches. It returns
// the bytes to send in place of frame, or nil if there is no need to encode the request again.
func (c *conn) prepareProduce(r *produceRequest, frame []byte) net.Buffers {
	r.writes.Wait()
	for _, p := range r.batches {
		if p.lacksSchema {
			c.warn("told a producer to retry, because a schema id cannot be looked up", "topic", p.topic.name, "error", p.failure)
		} else if p.failure != nil {
			c.warn("told a producer to retry, because its dead letters or the ledger are unavailable", "topic", p.topic.name, "error", p.failure)
		}
	}
	r.refuseWholeRequest()
	forwarded, changed := 0, false
	for _, p := range r.batches {
		if p.stage == outstanding {
			p.renumber()
		}
		if p.forwarded() {
			forwarded++
		}
		changed = changed || p.content != unchanged || !p.forwarded()
	}
	r.local = changed && forwarded == 0
	if r.local || !changed {
		return nil
	}
	return r.encode(frame, slices.DeleteFunc(slices.Clone(r.batches), func(p *partitionBatch) bool { return !p.forwarded() }))
}

func (p *partitionBatch) renumber() {
	if p.refusal == nil && p.handling == tracked {
		sequence, err := p.cursor.Map(p.span, p.entry)
		p.handleLedgerError(err)
		if err == nil && p.content != allDropped {
			batch.Batch(p.data).SetBaseSequence(sequence)
		}
	}
	if p.refusal != nil {
		p.cursor.Halt()
	} else if p.handling == lenient {
		p.cursor.Bypass()
	}
}

// refuseWholeRequest extends a non-retriable refusal to all idempotent batches of a request that may be from
// KafkaJS. After any refusal, KafkaJS reuses the sequence numbers of every partition in the request. If some
// batches had been written, the broker would discard the next records as duplicates.
func (r *produceRequest) refuseWholeRequest() {
	if r.version > lastKafkaJSVersion {
		return
	}
	for _, p := range r.batches {
		// KafkaJS may be reusing sequence numbers, so they do not prove that these records were written.
		if p.duplicate() || p.refusal != nil && p.refusal.code == kerr.OutOfOrderSequenceNumber {
			p.refuse(kerr.InvalidRecord, ledger.ReusedSequences)
		}
	}
	at := slices.IndexFunc(r.batches, func(p *partitionBatch) bool { return p.refusal != nil && !p.refusal.code.Retriable })
	if at < 0 {
		return
	}
	for _, p := range r.batches {
		if p.refusal == nil && p.batch != nil && p.batch.ProducerID() >= 0 {
			p.refuse(r.batches[at].refusal.code, "refused along with a batch for topic "+r.batches[at].topic.name+" in the same request")
		}
	}
}
