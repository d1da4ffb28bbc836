package proxy

import (
	"time"

	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
)

const (
	// A connection forgets its topics and partitions when it has more than
	// rememberedByOne, or more than rememberedByAny while all together have
	// over rememberedByAll. That costs it what a new connection costs.
	rememberedByAny = 64
	rememberedByOne = 2 * maxParts
	rememberedByAll = 200_000
)

// topics is what a connection knows of the topics that it writes to.
type topics struct {
	byName map[string]*topic
	// remembered counts them and their cursors.
	remembered int
}

type topic struct {
	name string
	// rules, fingerprint and guarded are from snapshot.
	snapshot    *catalog.Snapshot
	rules       *gate.Rules
	fingerprint uint64
	// guarded says that only the gateway may write here.
	guarded bool
	// namedForLetters says that the name fits a dead_letter_topic. It may still be an application's topic.
	namedForLetters bool
	// The client may write to this many partitions until grantEnds.
	partitions int32
	grantEnds  time.Time
	// cursors holds each partition's latest idempotent producer.
	cursors map[int32]*ledger.Cursor
}

func (c *conn) topic(name []byte, snapshot *catalog.Snapshot) *topic {
	t := c.topics.byName[string(name)]
	if t == nil {
		if c.topics.byName == nil {
			c.topics.byName = map[string]*topic{}
		}
		t = &topic{name: string(name)}
		c.topics.byName[t.name] = t
		c.remember(1)
	}
	if t.snapshot != snapshot {
		t.snapshot, t.rules, t.fingerprint = snapshot, snapshot.Topic(t.name), snapshot.Fingerprint(t.name)
		t.guarded = t.name == ledger.Topic || t.name == deadletter.MarkerTopic
		t.namedForLetters = snapshot.HoldsDeadLetters(t.name)
	}
	return t
}

// cursor returns the connection's place in a batch's stream. A new producer or
// epoch on the partition waits for the answers to the one before.
func (c *conn) cursor(p *part) (*ledger.Cursor, error) {
	t := p.topic
	stream := ledger.Stream{Topic: t.name, Partition: p.partition, Producer: p.batch.ProducerID(), Epoch: p.batch.Epoch()}
	switch last := t.cursors[p.partition]; {
	case last == nil:
		c.remember(1)
		if t.cursors == nil {
			t.cursors = map[int32]*ledger.Cursor{}
		}
		t.cursors[p.partition] = c.proxy.options.Ledger.Cursor(stream, c.node)
	case last.Stream() != stream:
		if err := c.awaitOutstanding(last, 0); err != nil {
			return nil, err
		}
		t.cursors[p.partition] = last.Succeed(stream)
	}
	return t.cursors[p.partition], nil
}

func (c *conn) awaitOutstanding(cursor *ledger.Cursor, atMost int) error {
	return c.awaitMore(func() bool { return cursor.Outstanding() <= atMost })
}

func (c *conn) remember(count int) {
	c.topics.remembered += count
	c.proxy.remembered.Add(int64(count))
}

// boundTopics runs between requests.
func (c *conn) boundTopics() error {
	n := c.topics.remembered
	if n <= rememberedByAny || n <= rememberedByOne && c.proxy.remembered.Load() <= rememberedByAll {
		return nil
	}
	if err := c.awaitMore(c.idle); err != nil {
		return err
	}
	c.forgetTopics()
	return nil
}

func (c *conn) forgetTopics() {
	for _, t := range c.topics.byName {
		for _, cursor := range t.cursors {
			cursor.Close()
		}
	}
	c.remember(-c.topics.remembered)
	c.topics.byName = nil
}
