package proxy

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const simProducerID = 7

// simRecord is one record, and what its producer was told about it.
type simRecord struct {
	key string
	// kind decides which rules the record meets.
	kind   int
	acked  bool
	offset int64
}

type simBatch struct {
	records  []*simRecord
	sequence int32
	// on is the connection on which it awaits a response, or nil.
	on   *simLink
	sent time.Time
}

// simLink is one of the producer's connections.
type simLink struct {
	requests wire
	inFlight []*simBatch
}

type simResponse struct {
	link *simLink
	// frame is nil when the connection has closed.
	frame []byte
}

// simProducer is an idempotent producer as unforgiving as librdkafka. It takes
// one batch's success as proof of all before it, and dies of a sequence error
// on its oldest batch.
type simProducer struct {
	sim       *simulation
	responses chan simResponse
	links     [simNodes]*simLink
	leader    int32

	epoch    int16
	sequence int32
	// queue holds the batches that are neither acknowledged nor failed, oldest first.
	queue []*simBatch
	// After an error it drains: it sends nothing until all responses have come, and then backs off.
	draining, needsEpoch bool
	resume               time.Time

	records []*simRecord
	failed  int
	dead    bool
}

func (p *simProducer) enqueue(kinds []int) *simBatch {
	b := &simBatch{sequence: p.sequence}
	for _, kind := range kinds {
		record := &simRecord{key: fmt.Sprintf("%d:%d", len(p.records), kind), kind: kind}
		p.records, b.records = append(p.records, record), append(b.records, record)
	}
	p.sequence += int32(len(kinds))
	p.queue = append(p.queue, b)
	return b
}

// work sends and receives until the time comes, or until nothing is left to send if untilDone is set.
func (p *simProducer) work(until time.Time, untilDone bool) {
	for !p.dead && time.Now().Before(until) && (!untilDone || len(p.queue) > 0) {
		p.send()
		next := until
		if oldest := p.oldestInFlight(); oldest != nil {
			if due := oldest.sent.Add(p.sim.requestTimeout); due.After(time.Now()) {
				next = earliest(next, due)
			} else {
				p.disconnect(oldest.on)
				continue
			}
		} else if p.resume.After(time.Now()) {
			next = earliest(next, p.resume)
		}
		select {
		case response := <-p.responses:
			p.receive(response)
		case <-time.After(time.Until(next)):
		}
	}
}

func earliest(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func (p *simProducer) oldestInFlight() *simBatch {
	for _, link := range p.links {
		if link != nil && len(link.inFlight) > 0 {
			return link.inFlight[0]
		}
	}
	return nil
}

func (p *simProducer) send() {
	if p.draining && p.oldestInFlight() == nil {
		p.draining, p.resume, p.leader = false, time.Now().Add(100*time.Millisecond), p.sim.cluster.currentLeader()
		if p.needsEpoch {
			p.epoch, p.sequence, p.needsEpoch = p.epoch+1, 0, false
			for _, b := range p.queue {
				b.sequence = p.sequence
				p.sequence += int32(len(b.records))
			}
		}
	}
	if p.draining || time.Now().Before(p.resume) {
		return
	}
	for _, b := range p.queue[:min(len(p.queue), 5)] {
		if b.on != nil {
			continue
		}
		link := p.connection()
		b.on, b.sent, link.inFlight = link, time.Now(), append(link.inFlight, b)
		var records []kmsg.Record
		for _, record := range b.records {
			records = append(records, kmsg.Record{Key: []byte(record.key), Value: fmt.Appendf(nil, `{"kind":%d}`, record.kind)})
		}
		numbered := producer{id: simProducerID, epoch: p.epoch, sequence: b.sequence}
		link.requests <- frameOf(produceTo(simTopic, numbered.batchOf(records...)), 0)
	}
}

func (p *simProducer) connection() *simLink {
	if p.links[p.leader] == nil {
		link, replica := new(simLink), p.sim.pickReplica()
		link.requests = replica.accept(p.leader, p.sim.newWire(0, func(frame []byte) {
			select {
			case p.responses <- simResponse{link, frame}:
			case <-p.sim.ctx.Done():
			}
		}))
		p.links[p.leader] = link
		p.sim.note("the producer connects to broker %d through %s", p.leader, replica.name)
	}
	return p.links[p.leader]
}

func (p *simProducer) disconnect(link *simLink) {
	p.sim.note("the producer loses a connection with %d requests in flight", len(link.inFlight))
	link.requests <- nil
	p.links[slices.Index(p.links[:], link)] = nil
	for _, b := range link.inFlight {
		b.on, p.draining = nil, true
	}
}

func (p *simProducer) receive(response simResponse) {
	link := response.link
	if !slices.Contains(p.links[:], link) {
		return
	}
	if response.frame == nil || p.sim.losesResponse() {
		p.disconnect(link)
		return
	}
	decoded := new(kmsg.ProduceResponse)
	if err := decodeResponse(decoded, maxProduceVersion, response.frame); err != nil {
		panic(err)
	}
	partition, b := decoded.Topics[0].Partitions[0], link.inFlight[0]
	b.on, link.inFlight = nil, link.inFlight[1:]
	code, at := kerr.TypedErrorForCode(partition.ErrorCode), slices.Index(p.queue, b)
	p.sim.note("the producer hears for %d/%d: offset %d, error %d", p.epoch, b.sequence, partition.BaseOffset, partition.ErrorCode)
	switch {
	case code == nil || code == kerr.DuplicateSequenceNumber:
		for _, acked := range p.queue[:at+1] {
			for i, record := range acked.records {
				record.acked, record.offset = true, -1
				if acked == b {
					record.offset = partition.BaseOffset + int64(i)
				}
			}
		}
		p.queue = p.queue[at+1:]
	case code == kerr.OutOfOrderSequenceNumber && at == 0 && !p.needsEpoch:
		p.dead = true
	case code.Retriable || code == kerr.OutOfOrderSequenceNumber:
		p.draining = true
	default:
		p.queue = slices.Delete(p.queue, at, at+1)
		p.failed, p.draining, p.needsEpoch = p.failed+1, true, true
	}
}
