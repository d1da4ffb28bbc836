package proxy

// A dead letter records where its record would have stood in the partition, so
// that a replay can tell which records with the same key came later. That takes
// the partition's end offset at a moment when each earlier record with that key
// has been appended, except for those in the bad record's own batch.
//
// Waiting for every request in flight would ensure that, but then the dead-letter
// writes of successive requests could not overlap. So while a request with letters
// is in flight, the connection remembers the keys that it sends, and a letter waits
// only for the requests that may hold its key. At other times nothing is remembered.

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/client"
)

const (
	// maxKeysInFlight bounds the keys that a connection remembers.
	maxKeysInFlight = 8 << 10
	// listOffsetsVersion is served by every supported broker.
	listOffsetsVersion = 2
	// debuggingReplicaID makes ListOffsets return the log's end, not the high
	// watermark, which lags behind what was acknowledged with acks=1.
	debuggingReplicaID = -2
	// sideRequestTimeout bounds a ListOffsets request on the gateway's own connection.
	sideRequestTimeout = time.Second
)

var keySeed = maphash.MakeSeed()

// keyOrder is what a connection knows about the keys of its latest Produce requests.
type keyOrder struct {
	// request numbers the request under inspection, and lastDirty the latest that needed a position.
	request, lastDirty int64
	// lastUse holds the latest request for each hash of a key. It is nil while no
	// keys are remembered, and says nothing of requests up to unknownUntil.
	lastUse      map[uint64]int64
	unknownUntil int64

	// logEnds is for the partitions of the request under inspection. It was read
	// while inFlight earlier requests were still without a response.
	logEnds  map[topicPartition]int64
	inFlight int
}

type topicPartition struct {
	topic     string
	partition int32
}

// beginKeys must be called before each Produce request is inspected.
func (c *conn) beginKeys() {
	o := &c.keys
	o.request++
	if o.lastUse == nil {
		return
	}
	o.logEnds = nil
	if o.request-o.lastDirty > int64(c.requestsInFlight()) {
		o.lastUse = nil
	}
}

func (c *conn) requestsInFlight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending
}

// noteKeys must be called for each batch that has been judged, with its uncompressed records.
func (o *keyOrder) noteKeys(p *part, plain []byte) {
	if o.lastUse == nil {
		return
	}
	var r batch.Reader
	for r.Reset(p.batch, plain); r.Next(); {
		if r.Record.Key == nil { // A dropped record counts too, so that the letters of one key keep their order.
			continue
		}
		if len(o.lastUse) == maxKeysInFlight {
			clear(o.lastUse)
			o.unknownUntil = o.request
			return
		}
		o.lastUse[maphash.Bytes(keySeed, r.Record.Key)] = o.request
	}
}

// positions returns the function for deadletter.Origin.Position. It is valid
// while the batch is under inspection. first is the batch's first bad record.
func (c *conn) positions(p *part, first *batch.Record) func(*batch.Record) *dlq.Position {
	if first.Key != nil {
		// This wait is usually the only one, and must not count against the letters' timeout.
		c.logEndAfter(p, first.Key)
	}
	var earlier batch.Reader
	earlier.Reset(p.batch, c.judge.plain)
	ahead, sameKey := int64(0), map[uint64]int64{}
	return func(rec *batch.Record) *dlq.Position {
		logEnd, known := c.logEndAfter(p, rec.Key)
		if !known {
			return nil
		}
		if p.refusal != nil { // No record of the batch will be written.
			return &dlq.Position{LogEnd: logEnd}
		}
		for earlier.Record.Index+1 < rec.Index && earlier.Next() {
			if p.dropped.Has(earlier.Record.Index) {
				continue
			}
			ahead++
			if earlier.Record.Key != nil {
				sameKey[maphash.Bytes(keySeed, earlier.Record.Key)]++
			}
		}
		return &dlq.Position{LogEnd: logEnd, Ahead: ahead, SameKey: sameKey[maphash.Bytes(keySeed, rec.Key)]}
	}
}

// logEndAfter returns the partition's end offset once the connection's earlier
// requests that may hold the key have been appended.
func (c *conn) logEndAfter(p *part, key []byte) (offset int64, known bool) {
	o := &c.keys
	if o.lastUse == nil {
		o.lastUse, o.unknownUntil = map[uint64]int64{}, o.request-1
		if p != c.judge.request.parts[0] { // The keys of the request's earlier batches were not noted.
			o.unknownUntil = o.request
		}
	}
	o.lastDirty = o.request
	// This many of the latest requests do not hold the key.
	unrelated := int(max(0, o.request-1-max(o.unknownUntil, o.lastUse[maphash.Bytes(keySeed, key)])))
	if o.logEnds == nil || o.inFlight > unrelated {
		o.logEnds, o.inFlight = c.readLogEnds(unrelated)
	}
	// A batch that has failed will be sent again, and then lands above this offset.
	if p.cursor != nil && p.cursor.Intact() != nil {
		return 0, false
	}
	offset, known = o.logEnds[topicPartition{p.topic.name, p.partition}]
	return offset, known
}

// readLogEnds covers all but the last few requests in flight, at most unrelated
// of them, and returns how many it left out.
func (c *conn) readLogEnds(unrelated int) (ends map[topicPartition]int64, inFlight int) {
	// Only under acks=all does a response mean that the high watermark has passed a batch.
	if c.judge.request.acks == -1 && unrelated > 0 {
		err := c.awaitMore(func() bool {
			inFlight = c.requestsInFlight()
			return inFlight <= unrelated
		})
		if err == nil && inFlight > 0 {
			ctx, cancel := context.WithTimeout(c.ctx, sideRequestTimeout)
			defer cancel()
			request, partitions := c.judge.request.listLogEnds()
			response, _ := request.RequestWith(ctx, c.proxy.options.Client) // A failure leaves partitions out.
			ends = logEndsOf(response)
			if len(ends) == partitions {
				return ends, inFlight
			}
		}
	}
	// A broker handles a connection's requests in order, so this follows all that were sent before.
	request, _ := c.judge.request.listLogEnds()
	request.Version, request.ReplicaID = listOffsetsVersion, debuggingReplicaID
	response, _ := ask[*kmsg.ListOffsetsResponse](c, request) // It fails only if the connection is closing.
	return logEndsOf(response), 0
}

// listLogEnds asks about each partition of the request that may get dead letters.
func (r *produce) listLogEnds() (request *kmsg.ListOffsetsRequest, partitions int) {
	request = kmsg.NewPtrListOffsetsRequest()
	for _, p := range r.parts {
		if !p.rules.Enforced() || p.refusal != nil && p.refusal.denied {
			continue
		}
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != p.topic.name {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.topic.name})
		}
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = p.partition, client.LogEnd
		last := &request.Topics[len(request.Topics)-1]
		last.Partitions = append(last.Partitions, partition)
		partitions++
	}
	return request, partitions
}

// logEndsOf never returns nil, also for a nil response.
func logEndsOf(response *kmsg.ListOffsetsResponse) map[topicPartition]int64 {
	ends := map[topicPartition]int64{}
	if response == nil {
		return ends
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 && p.Offset >= 0 {
				ends[topicPartition{t.Topic, p.Partition}] = p.Offset
			}
		}
	}
	return ends
}
