package proxy

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/format"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
)

// replicaCache is one replica's schema cache. It knows the ids up to highest, and takes the others for unknown.
type replicaCache struct {
	file    *schema.File
	highest int32
	// failing makes it miss every id. waited says that a caller would then have waited.
	failing bool
	waited  atomic.Bool
	// judging, if it is set, is called when a record's version has been chosen.
	judging func()
}

func (c *replicaCache) Known(_ string, id confluent.ID) (schema.Entry, bool) {
	switch {
	case c.failing:
		return schema.Entry{}, false
	case id.Number > c.highest:
		return schema.Entry{Problem: "the id is unknown"}, true
	}
	return schema.Entry{File: c.file}, true
}

func (c *replicaCache) Request(topic string, id confluent.ID) (schema.Entry, bool) {
	return c.Known(topic, id)
}

func (c *replicaCache) Failing() bool { return c.failing }

func (c *replicaCache) Chose(_, _, _ string) {
	if c.judging != nil {
		c.judging()
	}
}

func (c *replicaCache) Resolve(ctx context.Context, _ string, _ confluent.ID) (schema.Entry, error) {
	if ctx.Err() == nil {
		c.waited.Store(true)
	}
	return schema.Entry{}, context.DeadlineExceeded
}

// dialReplica starts another replica with the given cache, and connects to it.
func (s *site) dialReplica(policy string, cache *replicaCache) *wireClient {
	var err error
	cache.file, err = format.Parse(schema.Source{Format: schema.JSON, Text: `{"type":"object","properties":{"total":{"type":"number"}},"required":["total"]}`})
	s.must(err)
	source := s.start(policy).source(policy)
	source.Schemas = cache
	s.change(source)
	return s.dial()
}

// framed has a good record for each key. Those with a key in capitals have the id 43, and the others 42.
func (p *producer) framed(keys string) *kmsg.ProduceRequest {
	var records []kmsg.Record
	for key := range strings.FieldsSeq(keys) {
		id := byte(42)
		if key != strings.ToLower(key) {
			id = 43
		}
		records = append(records, kmsg.Record{Key: []byte(key), Value: append([]byte{0, 0, 0, 0, id}, `{"total":1}`...)})
	}
	return produceTo("orders", p.batchOf(records...))
}

func TestUnknownIDWaitsWhileAnotherReplicaMayHoldTheBatch(t *testing.T) {
	for _, policy := range []string{"", "on_violation: reject"} {
		t.Run(policy, func(t *testing.T) {
			s := newSite(t)
			frozen := s.dialReplica(policy, &replicaCache{highest: 43})
			p := frozen.idempotentProducer()
			frozen.send(p.framed("a")).wantResponse(nil)
			came, thaw := s.holdProduce("orders")
			second := p.framed("B")
			frozen.send(second)
			<-came

			c := s.dialReplica(policy, &replicaCache{highest: 42})
			c.send(second).wantResponse(kerr.NotEnoughReplicas)
			thaw()
			frozen.wantResponse(nil)
			c.send(second).wantResponse(nil)
			c.send(p.framed("c")).wantResponse(nil)
			s.wantKeys("orders", "a B c")
		})
	}
}

func TestUnknownIDIsDivertedOnceTheOlderClaimHasEnded(t *testing.T) {
	s := newSite(t)
	earlier := s.dialReplica("", &replicaCache{highest: 42})
	p := earlier.idempotentProducer()
	earlier.send(p.framed("a")).wantResponse(nil)
	c, second := s.dialReplica("", &replicaCache{highest: 42}), p.framed("B c")
	c.send(second).wantResponse(kerr.NotEnoughReplicas)
	earlier.socket.Close()
	s.await("the batch is accepted", func() bool {
		return c.send(second).receive().(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode == 0
	})
	s.wantKeys("orders", "a c")
	s.wantKeys(letters, "B")
}

func TestLateDropOfAnUnknownIDLosesToTheCopyThatWasWritten(t *testing.T) {
	s := newSite(t)
	came, thaw := make(chan struct{}), make(chan struct{})
	frozen := s.dialReplica("", &replicaCache{highest: 42, judging: func() {
		close(came)
		select {
		case <-thaw:
		case <-t.Context().Done():
		}
	}})
	p := frozen.idempotentProducer()
	first := p.framed("a B")
	frozen.send(first)
	<-came

	c := s.dialReplica("", &replicaCache{highest: 43})
	c.send(first).wantResponse(nil)
	close(thaw)
	frozen.wantResponse(kerr.NotLeaderForPartition)
	s.dial().send(p.framed("c")).wantResponse(nil)
	s.wantKeys("orders", "a B c")
}

func TestNoBatchWaitsForASchemaRegistryThatIsDown(t *testing.T) {
	cache := &replicaCache{failing: true}
	newSite(t).dialReplica("", cache).send(plainProducer().framed("a")).wantResponse(kerr.NotEnoughReplicas)
	if cache.waited.Load() {
		t.Error("the connection waited")
	}
}
