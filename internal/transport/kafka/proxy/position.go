package proxy

// A dead letter records where its record would have stood in the partition, so that a replay can tell which
// records with the same key came later. For that the gateway reads the partition's end offset, once every record
// with that key in earlier batches has been appended.
//
// Waiting for all requests in flight would ensure that, but then successive requests could not write their dead
// letters concurrently. So while a request with dead letters is in flight, the connection remembers the keys
// that it sends, and a dead letter waits only for the requests that may hold its key.

import (
	"context"
	"hash/maphash"
	"slices"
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
	// request is the serial number of the request under inspection. lastDirty is that of the latest request with
	// a dead letter that needed a position.
	request, lastDirty int64
	// lastUse maps the hash of a key to the latest request that held the key. It is nil while no keys are
	// remembered, and does not cover the requests up to unknownUntil.
	lastUse      map[uint64]int64
	unknownUntil int64

	// logEnds holds the end offsets of the current request's partitions. When they were read, inFlight earlier
	// requests still had no response.
	logEnds  map[client.TopicPartition]client.ListedOffset
	inFlight int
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

// noteKeys must be called for each batch that has been judged, with its uncompressed records.
func (o *keyOrder) noteKeys(p *partitionBatch, plain []byte) {
	if o.lastUse == nil {
		return
	}
	var r batch.Reader
	for r.Reset(p.batch, plain); r.Next(); {
		if r.Record.Key == nil { // Dropped records are noted too, to keep one key's dead letters in order.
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
func (c *conn) positions(p *partitionBatch, first *batch.Record) func(*batch.Record) *dlq.Position {
	if first.Key != nil {
		// Do the wait for the end offset now, so that it does not count against the dead letters' timeout.
		c.logEndAfter(p, first.Key)
	}
	var earlier batch.Reader
	earlier.Reset(p.batch, c.inspector.plain)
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
func (c *conn) logEndAfter(p *partitionBatch, key []byte) (offset int64, known bool) {
	o := &c.keys
	if o.lastUse == nil {
		o.lastUse, o.unknownUntil = map[uint64]int64{}, o.request-1
		if p != c.inspector.request.batches[0] { // The keys of the request's earlier batches were not noted.
			o.unknownUntil = o.request
		}
	}
	o.lastDirty = o.request
	// unrelated counts the latest requests that are known not to hold the key.
	unrelated := int(max(0, o.request-1-max(o.unknownUntil, o.lastUse[maphash.Bytes(keySeed, key)])))
	if o.logEnds == nil || o.inFlight > unrelated {
		o.logEnds, o.inFlight = c.readLogEnds(unrelated)
	}
	// An earlier batch that failed will be retried and written above this offset, so the position is unknown.
	if p.cursor != nil && p.cursor.EarlierFailure() != nil {
		return 0, false
	}
	end, listed := o.logEnds[client.TopicPartition{Topic: p.topic.name, Partition: p.partition}]
	return end.Offset, listed && end.Offset >= 0
}

// readLogEnds reads the end offsets of the current request's partitions. The offsets include the batches of all
// earlier requests except the last inFlight, which is at most unrelated.
func (c *conn) readLogEnds(unrelated int) (ends map[client.TopicPartition]client.ListedOffset, inFlight int) {
	partitions := make([]client.TopicPartition, 0, 16) // A list of up to this size stays on the stack.
	for _, p := range c.inspector.request.batches {
		if p.rules.Enforced() && !p.denied {
			partitions = append(partitions, client.TopicPartition{Topic: p.topic.name, Partition: p.partition})
		}
	}
	// Only under acks=all does a response mean that the high watermark has passed a batch.
	if c.inspector.request.acks == -1 && unrelated > 0 {
		err := c.awaitMore(func() bool {
			inFlight = c.requestsInFlight()
			return inFlight <= unrelated
		})
		if err == nil && inFlight > 0 {
			ctx, cancel := context.WithTimeout(c.ctx, sideRequestTimeout)
			defer cancel()
			// If a request fails, here or below, its partitions get the offset -1.
			ends, _ = client.ListOffsets(ctx, c.proxy.options.Client, partitions, client.LogEnd, client.ReadUncommitted)
			if !slices.ContainsFunc(partitions, func(p client.TopicPartition) bool { return ends[p].Offset < 0 }) {
				return ends, inFlight
			}
		}
	}
	// A broker handles a connection's requests in order, so these offsets include every earlier request.
	ends, _ = client.ListOffsets(c.ctx, logEndRequestor{c}, partitions, client.LogEnd, client.ReadUncommitted)
	return ends, 0
}

// logEndRequestor sends a ListOffsets request on a client's broker connection.
type logEndRequestor struct{ c *conn }

func (r logEndRequestor) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	list := request.(*kmsg.ListOffsetsRequest)
	list.Version, list.ReplicaID = listOffsetsVersion, debuggingReplicaID
	return roundTrip[kmsg.Response](r.c, list)
}
