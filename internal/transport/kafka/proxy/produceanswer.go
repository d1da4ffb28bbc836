package proxy

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/health/tally"
)

// respondToProduce finishes each batch of a request, and sends the client its response. frame is the broker's
// response, or nil if nothing was forwarded.
func (c *conn) answerProduce(r *produce, frame []byte) error {
	answer := kmsg.NewPtrProduceResponse()
	answer.Version = r.version
	if frame != nil {
		if err := decodeAnswer(answer, r.version, frame); err != nil {
			return err
		}
		r.match(answer)
	}
	changed, now := c.rewriteAddresses(answer), time.Now()
	for _, p := range r.parts {
		if p.forwarded() && p.answer == nil {
			return badAnswer("it leaves out partition %d of topic %q", p.partition, p.topic.name)
		}
		own, err := c.settle(p, now)
		if err != nil {
			return err
		}
		changed = changed || own
	}
	if changed {
		answer.Topics = nil
		for _, group := range byTopic(r.parts, func(a, b *part) bool { return a.topic == b.topic }) {
			t := kmsg.ProduceResponseTopic{Topic: group[0].topic.name}
			for _, p := range group {
				t.Partitions = append(t.Partitions, *p.answer)
			}
			answer.Topics = append(answer.Topics, t)
		}
		frame = encodeAnswer(answer, r.correlation)
	}
	c.proxy.meters.measure(r, now)
	if err := c.write(frame); err != nil {
		return err // The request is still in the awaited queue, so it must not be recycled.
	}
	r.recycle()
	return nil
}

// match gives each batch its partition of the broker's response.
func (r *produce) match(answer *kmsg.ProduceResponse) {
	for _, t := range answer.Topics {
		for i := range t.Partitions {
			at, found := slices.BinarySearchFunc(r.parts, t.Partitions[i].Partition, func(p *part, partition int32) int {
				return cmp.Or(strings.Compare(p.topic.name, t.Topic), cmp.Compare(p.partition, partition))
			})
			if found {
				r.parts[at].answer = &t.Partitions[i]
			}
		}
	}
}

// finishBatch completes a batch's response, tells the cursor the result, and counts the records. changed says
// that the response differs from the broker's.
func (c *conn) settle(p *part, now time.Time) (own bool, err error) {
	if p.content == allDropped && p.refusal == nil && p.stage == outstanding {
		p.stumble(p.cursor.Intact())
	}
	if !p.forwarded() {
		p.answer, own = p.ownAnswer(), true
	} else if len(p.dropped) > 0 && len(p.answer.ErrorRecords) > 0 {
		p.restoreIndexes()
		own = true
	}
	code := p.answer.ErrorCode
	landed := code == 0 || code == kerr.DuplicateSequenceNumber.Code
	if landed && p.count > 0 && (len(p.dropped) > 0 || p.answer.BaseOffset < 0) {
		p.answer.BaseOffset, own = c.unknownOffset(p), true
	}
	if p.stage == outstanding {
		if !landed {
			if err := c.noteFailure(p, code); err != nil {
				return false, err
			}
		}
		p.cursor.Settle(landed)
	}
	c.count(p, landed, now)
	return own, nil
}

// noteFailure tells the cursor of an outstanding batch that the batch got an error response.
func (c *conn) noteFailure(p *part, code int16) error {
	outOfOrder := code == kerr.OutOfOrderSequenceNumber.Code
	if p.handling == tracked && !outOfOrder && !kerr.TypedErrorForCode(code).Retriable {
		// The client may now use these sequence numbers for other records.
		if err := p.cursor.Withdraw(c.ctx, p.span); err != nil {
			return &fault{"closed a producer's connection, because the ledger is unavailable; it will retry", err}
		}
	}
	if p.handling == tracked || !p.cursor.Acknowledged() {
		p.cursor.Miss(p.span)
		if outOfOrder {
			p.cursor.OutOfOrder(p.span)
		}
	}
	return nil
}

// count commits a batch's record counts. A forwarded batch that failed counts as unconfirmed, because the broker
// may have written it all the same.
func (c *conn) count(p *part, landed bool, now time.Time) {
	switch {
	case landed || p.outcome == tally.Rejected:
		c.proxy.options.Book.Commit(&p.counts, p.outcome, now)
	case p.forwarded():
		c.proxy.options.Book.Commit(&p.counts, tally.Unconfirmed, now)
	}
	p.counts.Reset()
}

// countInFlight counts the batches that never got a response. It runs after the connection's goroutines have
// ended.
func (c *conn) countUnanswered() {
	for _, x := range c.awaited {
		if x.produce != nil {
			for _, p := range x.produce.parts {
				c.count(p, false, time.Now())
			}
		}
	}
}

// ownResponse is the response for a batch that was not forwarded: its refusal, or success without an offset if
// all its records were dropped.
func (p *part) ownAnswer() *kmsg.ProduceResponseTopicPartition {
	answer := kmsg.NewProduceResponseTopicPartition()
	answer.Partition, answer.BaseOffset = p.partition, -1
	if r := p.refusal; r != nil {
		answer.ErrorCode, answer.ErrorRecords = r.code.Code, r.records
		if r.message != "" {
			answer.ErrorMessage = &r.message
		}
	}
	return &answer
}

// restoreIndexes converts the indexes in the broker's per-record errors (KIP-467) from the rebuilt batch to the
// batch that the client sent.
func (p *part) restoreIndexes() {
	complaints := p.answer.ErrorRecords
	slices.SortFunc(complaints, func(a, b kmsg.ProduceResponseTopicPartitionErrorRecord) int {
		return cmp.Compare(a.RelativeOffset, b.RelativeOffset)
	})
	sent, kept := int32(-1), int32(-1)
	for i := range complaints {
		for kept < complaints[i].RelativeOffset {
			sent++
			if !p.dropped.Has(sent) {
				kept++
			}
		}
		complaints[i].RelativeOffset = sent
	}
}

var errDeniedSilently = errors.New("a request with acks=0 was for a partition that is missing or forbidden")

// finishAcksZero finishes a request with acks=0, which gets no response. If a partition is missing or forbidden,
// it closes the connection as a broker would, so that the client refreshes its metadata.
func (c *conn) settleSilent(r *produce, sent bool) {
	now := time.Now()
	for _, p := range r.parts {
		landed := sent && p.refusal == nil
		if p.stage == outstanding {
			p.cursor.Settle(landed)
		}
		c.count(p, landed, now)
		if p.refusal != nil && p.refusal.denied {
			c.warn("closed a producer's connection", "topic", p.topic.name, "error", errDeniedSilently)
			c.stopReading()
		}
	}
	c.proxy.meters.measure(r, now)
	r.recycle()
}
