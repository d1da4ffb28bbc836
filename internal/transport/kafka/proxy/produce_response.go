package proxy

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/health/tally"
)

// respondToProduce finishes each batch of a request, and sends the client its response. frame is the broker's
// response, or nil if nothing was forwarded.
func (c *conn) respondToProduce(r *produceRequest, frame []byte) error {
	response := kmsg.NewPtrProduceResponse()
	response.Version = r.version
	if frame != nil {
		if err := decodeResponse(response, r.version, frame); err != nil {
			return err
		}
		r.match(response)
	}
	changed, now := c.rewriteAddresses(response), time.Now()
	for _, p := range r.batches {
		if p.forwarded() && p.response == nil {
			return badResponse("it leaves out partition %d of topic %q", p.partition, p.topic.name)
		}
		batchChanged, err := c.finishBatch(p, now)
		if err != nil {
			return err
		}
		changed = changed || batchChanged
	}
	if changed {
		response.Topics = nil
		for _, group := range byTopic(r.batches, func(a, b *partitionBatch) bool { return a.topic == b.topic }) {
			t := kmsg.ProduceResponseTopic{Topic: group[0].topic.name}
			for _, p := range group {
				t.Partitions = append(t.Partitions, *p.response)
			}
			response.Topics = append(response.Topics, t)
		}
		frame = encodeResponse(response, r.correlation)
	}
	c.proxy.meters.measure(r, now)
	if err := c.write(frame); err != nil {
		return err // The request is still in the awaited queue, so it must not be recycled.
	}
	r.recycle()
	return nil
}

// match gives each batch its partition of the broker's response.
func (r *produceRequest) match(response *kmsg.ProduceResponse) {
	for _, t := range response.Topics {
		for i := range t.Partitions {
			at, found := slices.BinarySearchFunc(r.batches, t.Partitions[i].Partition, func(p *partitionBatch, partition int32) int {
				return cmp.Or(strings.Compare(p.topic.name, t.Topic), cmp.Compare(p.partition, partition))
			})
			if found {
				r.batches[at].response = &t.Partitions[i]
			}
		}
	}
}

// finishBatch completes a batch's response, tells the cursor the result, and counts the records. changed says
// that the response differs from the broker's.
func (c *conn) finishBatch(p *partitionBatch, now time.Time) (changed bool, err error) {
	if p.content == allDropped && p.refusal == nil && p.stage == outstanding {
		p.handleLedgerError(p.cursor.EarlierFailure())
	}
	if !p.forwarded() {
		p.response, changed = p.ownResponse(), true
	} else if len(p.dropped) > 0 && len(p.response.ErrorRecords) > 0 {
		p.restoreIndexes()
		changed = true
	}
	code := p.response.ErrorCode
	written := code == 0 || code == kerr.DuplicateSequenceNumber.Code
	if written && p.count > 0 && (len(p.dropped) > 0 || p.response.BaseOffset < 0) {
		p.response.BaseOffset, changed = c.unknownOffset(p), true
	}
	if p.stage == outstanding {
		if !written {
			if err := c.noteFailure(p, code); err != nil {
				return false, err
			}
		}
		p.cursor.Finish(written)
	}
	c.count(p, written, now)
	return changed, nil
}

// noteFailure tells the cursor of an outstanding batch that the batch got an error response.
func (c *conn) noteFailure(p *partitionBatch, code int16) error {
	outOfOrder := code == kerr.OutOfOrderSequenceNumber.Code
	if p.handling == tracked && !outOfOrder && !kerr.TypedErrorForCode(code).Retriable {
		// The client may now use these sequence numbers for other records.
		if err := p.cursor.Withdraw(c.ctx, p.span); err != nil {
			return &connError{"closed a producer's connection, because the ledger is unavailable; it will retry", err}
		}
	}
	if p.handling == tracked || !p.cursor.Acknowledged() {
		p.cursor.NoteUnacknowledged(p.span)
		if outOfOrder {
			p.cursor.NoteOutOfOrder(p.span)
		}
	}
	return nil
}

// count commits a batch's record counts. A forwarded batch that failed counts as unconfirmed, because the broker
// may have written it all the same.
func (c *conn) count(p *partitionBatch, written bool, now time.Time) {
	switch {
	case written || p.outcome == tally.Rejected:
		c.proxy.options.Book.Commit(&p.counts, p.outcome, now)
	case p.forwarded():
		c.proxy.options.Book.Commit(&p.counts, tally.Unconfirmed, now)
	}
	p.counts.Reset()
}

// countInFlight counts the batches that never got a response. It runs after the connection's goroutines have ended.
func (c *conn) countInFlight() {
	for _, x := range c.awaited {
		if x.produce != nil {
			for _, p := range x.produce.batches {
				c.count(p, false, time.Now())
			}
		}
	}
}

// ownResponse is the response for a batch that was not forwarded: its refusal, or success without an offset if
// all its records were dropped.
func (p *partitionBatch) ownResponse() *kmsg.ProduceResponseTopicPartition {
	response := kmsg.NewProduceResponseTopicPartition()
	response.Partition, response.BaseOffset = p.partition, -1
	r := p.refusal
	if r != nil {
		response.ErrorCode, response.ErrorRecords = r.code.Code, r.records
		if r.message != "" {
			response.ErrorMessage = &r.message
		}
	}
	return &response
}

// restoreIndexes converts the indexes in the broker's per-record errors (KIP-467) from the rebuilt batch to the
// batch that the client sent.
func (p *partitionBatch) restoreIndexes() {
	recordErrors := p.response.ErrorRecords
	slices.SortFunc(recordErrors, func(a, b kmsg.ProduceResponseTopicPartitionErrorRecord) int {
		return cmp.Compare(a.RelativeOffset, b.RelativeOffset)
	})
	sent, kept := int32(-1), int32(-1)
	for i := range recordErrors {
		for kept < recordErrors[i].RelativeOffset {
			sent++
			if !p.dropped.Has(sent) {
				kept++
			}
		}
		recordErrors[i].RelativeOffset = sent
	}
}

var errDeniedAcksZero = errors.New("a request with acks=0 was for a partition that is missing or forbidden")

// finishAcksZero finishes a request with acks=0, which gets no response. If a partition is missing or forbidden,
// it closes the connection as a broker would, so that the client refreshes its metadata.
func (c *conn) finishAcksZero(r *produceRequest, sent bool) {
	now := time.Now()
	for _, p := range r.batches {
		written := sent && p.refusal == nil
		if p.stage == outstanding {
			p.cursor.Finish(written)
		}
		c.count(p, written, now)
		if p.denied {
			c.warn("closed a producer's connection", "topic", p.topic.name, "error", errDeniedAcksZero)
			c.stopReading()
		}
	}
	c.proxy.meters.measure(r, now)
	r.recycle()
}

// knowMinusOne holds the software names (KIP-511) of the clients that report offset -1 for each record of a
// batch whose base offset is -1. franz-go is not listed, because its older releases count up from -1.
var knowMinusOne = []string{"apache-kafka-java", "kafka-python"}

// noteSoftware reads the client software's name from an ApiVersions request, without consuming the request.
func (c *conn) noteSoftware(h requestHeader) {
	start, err := c.requests.Peek(min(h.size, readerSize))
	if err != nil || h.version < 3 {
		return
	}
	r := kbin.Reader{Src: start[requestHeaderSize:]}
	r.NullableString() // The client id.
	skipTags(&r)
	request := kmsg.ApiVersionsRequest{Version: h.version}
	c.knowsMinusOne.Store(request.ReadFrom(r.Src) == nil && slices.Contains(knowMinusOne, request.ClientSoftwareName))
}

// unknownOffset is a base offset from which the client gets a negative offset for each record of the batch.
func (c *conn) unknownOffset(p *partitionBatch) int64 {
	if c.knowsMinusOne.Load() {
		return -1
	}
	return -int64(p.count)
}
