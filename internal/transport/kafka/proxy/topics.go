package proxy

import (
	"time"

	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
)

const (
	// A connection empties its cache of topics and cursors when the cache holds more than maxCachedByOne, or
	// more than alwaysCached while all connections together hold over maxCachedByAll. Its next request then
	// costs as much as a new connection's first.
	alwaysCached   = 64
	maxCachedByOne = 2 * maxBatches
	maxCachedByAll = 200_000
)

// topicCache holds what a connection knows about the topics that it writes to.
type topicCache struct {
	byName map[string]*topic
	// size counts the topics and their cursors.
	size int
}

type topic struct {
	name string
	// rules, fingerprint and reservation are derived from snapshot.
	snapshot    *catalog.Snapshot
	rules       *gate.Rules
	fingerprint uint64
	reservation deadletter.Reservation
	// The ACL check found this many partitions that the client may write to. The result is valid until aclExpires.
	partitions int32
	aclExpires time.Time
	// cursors holds the cursor of the latest idempotent producer on each partition.
	cursors map[int32]*ledger.Cursor
	// awaitedRetries has at most one entry for each partition.
	awaitedRetries map[int32]awaitedRetry
}

func (c *conn) topic(name []byte, snapshot *catalog.Snapshot) *topic {
	t := c.topics.byName[string(name)]
	if t == nil {
		if c.topics.byName == nil {
			c.topics.byName = map[string]*topic{}
		}
		t = &topic{name: string(name)}
		c.topics.byName[t.name] = t
		c.countCached(1)
	}
	if t.snapshot != snapshot {
		t.snapshot, t.rules, t.fingerprint = snapshot, snapshot.Topic(t.name), snapshot.Fingerprint(t.name)
		t.reservation = deadletter.ReservationOf(snapshot, t.name)
	}
	return t
}

// cursor returns the connection's cursor for a batch's stream. If the partition's producer id or epoch has
// changed, it first waits for the responses to the previous stream's batches.
func (c *conn) cursor(p *partitionBatch) (*ledger.Cursor, error) {
	t := p.topic
	stream := ledger.Stream{Topic: t.name, Partition: p.partition, Producer: p.batch.ProducerID(), Epoch: p.batch.Epoch()}
	last := t.cursors[p.partition]
	switch {
	case last == nil:
		c.countCached(1)
		if t.cursors == nil {
			t.cursors = map[int32]*ledger.Cursor{}
		}
		t.cursors[p.partition] = c.proxy.options.Ledger.Cursor(stream, c.node)
	case last.Stream() != stream:
		if err := c.awaitOutstanding(last, 0); err != nil {
			return nil, err
		}
		t.cursors[p.partition] = last.NextStream(stream)
	}
	return t.cursors[p.partition], nil
}

func (c *conn) awaitOutstanding(cursor *ledger.Cursor, atMost int) error {
	return c.awaitMore(func() bool { return cursor.Outstanding() <= atMost })
}

func (c *conn) countCached(count int) {
	c.topics.size += count
	c.proxy.cached.Add(int64(count))
}

// limitCache empties the connection's topic cache if it is too large. It must run between requests.
func (c *conn) limitCache() error {
	n := c.topics.size
	if n <= alwaysCached || n <= maxCachedByOne && c.proxy.cached.Load() <= maxCachedByAll {
		return nil
	}
	if err := c.awaitMore(c.idle); err != nil {
		return err
	}
	c.clearCache()
	return nil
}

func (c *conn) clearCache() {
	for _, t := range c.topics.byName {
		for _, cursor := range t.cursors {
			cursor.Close()
		}
	}
	c.countCached(-c.topics.size)
	c.topics.byName = nil
}
