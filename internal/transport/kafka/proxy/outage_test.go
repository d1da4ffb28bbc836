package proxy

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/kafka/ledger"
)

func TestDeadLetterOutageFailsOnlyTheBatchesThatNeedLetters(t *testing.T) {
	s := newSite(t)
	s.must(s.cluster.CreateTopic(letters, 1, nil))
	outage := s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: letters, Err: kerr.TopicAuthorizationFailed, Count: -1})
	c := s.start("").dial()
	p := c.idempotentProducer()
	c.send(produceTo("orders", p.batch("a"))).wantResponse(nil)

	dirty, next := produceTo("orders", p.batch("b C")), produceTo("orders", p.batch("d"))
	mixed := produceTo("clicks", plainProducer().batch("x"))
	mixed.Topics = append(mixed.Topics, dirty.Topics...)
	c.send(mixed, next).wantResponse(nil, kerr.NotEnoughReplicas)
	c.wantResponse(kerr.NotLeaderForPartition)
	s.awaitLog("dead letters or the ledger are unavailable")
	s.wantKeys("clicks", "x")
	s.wantKeys("orders", "a")

	outage.Remove()
	c.send(dirty, next).wantResponse(nil)
	c.wantResponse(nil)
	s.wantKeys("orders", "a b d")
	s.wantKeys(letters, "C")
}

// startUnread starts a replica that cannot read the ledger until the fault is removed.
func (s *site) startUnread(policy string, cause *kerr.Error) *kfake.FaultHandle {
	var outage *kfake.FaultHandle
	var pastDrops ledger.PastDrops = func(context.Context) (map[string]bool, error) {
		return map[string]bool{"orders": s.stored(letters) > 0}, nil
	}
	s.must(s.startWith(policy, func(client *kgo.Client, log *slog.Logger) *ledger.Ledger {
		s.openLedger(client, log).Close() // This creates the topic.
		outage = s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: ledger.Topic, Err: cause, Count: -1})
		return ledger.Open(ledger.On(client), pastDrops, log)
	}))
	s.awaitLog("cannot read the ledger")
	return outage
}

func TestObservingWithoutTheLedgerHoldsProducersThatMayBeRenumbered(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	c.send(produceTo("orders", p.batch("a B"))).wantResponse(nil)
	retried := produceTo("orders", p.batch("c"))
	c.send(retried).wantResponse(nil)

	outage := s.startUnread("mode: observe", kerr.UnknownServerError)
	c = s.dial()
	c.send(retried).wantResponse(kerr.NotEnoughReplicas)
	fresh := c.idempotentProducer()
	fresh.stamp = time.Now().UnixMilli()
	s.dial().send(produceTo("orders", fresh.batch("x")), produceTo("orders", fresh.batch("Y"))).wantResponse(nil)
	s.await("the new producer's records are written", func() bool { return s.stored("orders") == 4 })

	outage.Remove()
	s.must(s.proxy.options.Ledger.Ready(s.Context()))
	for _, request := range []*kmsg.ProduceRequest{retried, produceTo("orders", p.batch("d")), produceTo("orders", p.batch("e"))} {
		c.send(request).wantResponse(nil)
	}
	s.wantKeys("orders", "a c x Y d e")
}

// The batch's first attempt had a record dropped. Forwarding the retry whole would shift all later sequence numbers.
func TestObservingWithoutTheLedgerHoldsAFirstBatchThatMayBeARetry(t *testing.T) {
	for name, clockAhead := range map[string]time.Duration{"old timestamp": -time.Second, "new timestamp": time.Hour} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t).start("")
			p := s.dial().idempotentProducer()
			p.stamp = time.Now().Add(clockAhead).UnixMilli()
			first := produceTo("orders", p.batch("a B"))
			s.dial().send(first).wantResponse(nil)

			outage := s.startUnread("mode: observe", kerr.UnknownServerError)
			c := s.dial()
			c.send(first).wantResponse(kerr.NotEnoughReplicas)
			outage.Remove()
			s.must(s.proxy.options.Ledger.Ready(s.Context()))
			for _, request := range []*kmsg.ProduceRequest{first, produceTo("orders", p.batch("c"))} {
				c.send(request).wantResponse(nil)
			}
			s.wantKeys("orders", "a c")
		})
	}
}

func TestALostLedgerFailsABatchThatItMayHaveRenumbered(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	// The retry's numbers happen to be those that the broker expects next.
	c.send(produceTo("orders", p.batch("A"))).wantResponse(nil)
	retried := produceTo("orders", p.batch("b"))
	c.send(retried).wantResponse(nil)
	s.must(s.cluster.DeleteTopic(ledger.Topic))
	s.awaitLog("the ledger starts without the entries")
	s.must(s.proxy.options.Ledger.Ready(s.Context()))

	c = s.dial()
	c.send(retried).wantResponse(kerr.InvalidRecord)
	p.epoch, p.sequence = 1, 0
	c.send(produceTo("orders", p.batch("c D"))).wantResponse(nil)
	s.dial().send(produceTo("orders", p.batch("e"))).wantResponse(nil)
	s.wantKeys("orders", "b c e")
}

func TestAcksZeroKeepsGoodRecordsAndCountsTheLostOnes(t *testing.T) {
	s := newSite(t)
	s.must(s.cluster.CreateTopic(letters, 1, nil))
	s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: letters, Err: kerr.TopicAuthorizationFailed, Count: -1})
	c, p := s.start("").dial(), plainProducer()
	acksZero := produceTo("orders", p.batch("a B c D"))
	acksZero.Acks = 0
	c.send(acksZero, produceTo("orders", p.batch("e"))).wantResponse(nil)
	s.wantKeys("orders", "a c e")
	s.awaitLog("lost bad records")
	if counts := s.proxy.options.Book.Drain(); len(counts) != 1 || counts[0].Accepted != 3 || counts[0].Diverted != 0 || counts[0].Lost != 2 {
		t.Errorf("the counts are %+v, want 3 accepted and 2 lost", counts)
	}
}

func TestAcksZeroKeepsGoodRecordsUnderReject(t *testing.T) {
	s := newSite(t).start("on_violation: reject")
	p := plainProducer()
	acksZero := produceTo("orders", p.batch("a B c"))
	acksZero.Acks = 0
	s.dial().send(acksZero, produceTo("orders", p.batch("d"))).wantResponse(nil)
	s.wantKeys("orders", "a c d")
	s.wantKeys(letters, "B")
}

func TestObservingNeedsNoLedgerWhereItIsForbidden(t *testing.T) {
	s := newSite(t)
	s.startUnread("mode: observe", kerr.TopicAuthorizationFailed)
	p := s.dial().idempotentProducer()
	for _, keys := range []string{"a B", "c"} {
		s.dial().send(produceTo("orders", p.batch(keys))).wantResponse(nil)
	}
	s.wantKeys("orders", "a B c")
}

func TestObservingNeedsNoLedgerForATopicThatWasNeverEnforced(t *testing.T) {
	s := newSite(t).start("mode: observe")
	s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: ledger.Topic, Err: kerr.UnknownServerError, Count: -1})
	p := s.dial().idempotentProducer()
	for _, keys := range []string{"a B", "c"} {
		s.dial().send(produceTo("orders", p.batch(keys))).wantResponse(nil)
	}
	s.wantKeys("orders", "a B c")
}

func TestExpiredProducerWaitsOnlyOnceForBatchesThatAreAllBad(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	p.sequence = 100
	first := produceTo("orders", p.batch("A B"))
	s.await("the producer is trusted", func() bool {
		return c.send(first).receive().(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode == 0
	})
	for _, keys := range []string{"C", "D E"} {
		c.send(produceTo("orders", p.batch(keys))).wantResponse(nil)
	}
	s.wantKeys(letters, "A B C D E")
}

// A broker that does not know a producer would take its second batch for its first.
func TestObservingKeepsAProducersFirstBatchesInOrder(t *testing.T) {
	s := newSite(t).start("mode: observe")
	s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "orders", Err: kerr.NotEnoughReplicas, Count: 1})
	c := s.dial()
	p := c.idempotentProducer()
	first, second := produceTo("orders", p.batch("a")), produceTo("orders", p.batch("b"))
	c.send(first, second).wantResponse(kerr.NotEnoughReplicas)
	c.wantResponse(kerr.NotLeaderForPartition)
	c.send(first, second).wantResponse(nil)
	c.wantResponse(nil)
	s.wantKeys("orders", "a b")
}
