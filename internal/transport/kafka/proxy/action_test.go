package proxy

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/contract"
	"contractgateway/internal/transport/kafka/ledger"
)

// Every record that batch makes breaks the strict policy, since it has an undeclared field.
const strict = "unknown_fields: forbid"

// exact is a batch of one record that meets the strict policy too.
func (p *producer) exact(key string) *kmsg.ProduceRequest {
	return produceTo("orders", p.batchOf(kmsg.Record{Key: []byte(key), Value: []byte(`{"total":1}`)}))
}

func TestAFrozenReplicasCopyCannotDisplaceALaterRecord(t *testing.T) {
	for _, earlier := range []string{"", "mode: observe", "mode: 'off'"} {
		t.Run(earlier, func(t *testing.T) {
			s := newSite(t).start(earlier)
			frozen := s.dial()
			p := frozen.idempotentProducer()
			for _, key := range []string{"1", "2", "3"} {
				frozen.send(p.exact(key)).wantResponse(nil)
			}
			came, thaw := s.holdProduce("orders")
			fourth := produceTo("orders", p.batch("4"))
			frozen.send(fourth)
			<-came

			c := s.start(strict).dial()
			c.send(fourth).wantResponse(nil)
			thaw()
			frozen.wantResponse(nil)
			for _, key := range []string{"5", "6", "7", "8"} {
				c.send(p.exact(key)).wantResponse(nil)
			}
			// No copy of a sixth batch can be elsewhere, so the new rules apply to it.
			c.send(produceTo("orders", p.batch("9"))).wantResponse(nil)
			logged := s.ledgerEntries()
			c.send(p.exact("10")).wantResponse(nil)
			s.wantKeys("orders", "1 2 3 4 5 6 7 8 10")
			s.wantKeys(letters, "9")
			if s.ledgerEntries() != logged {
				t.Error("clean batches are still logged")
			}
		})
	}
}

func TestNewRulesApplyAtOnceWhereNoOtherConnectionHoldsABatch(t *testing.T) {
	t.Run("on the same connection", func(t *testing.T) {
		s := newSite(t).start("")
		c := s.dial()
		p := c.idempotentProducer()
		c.send(produceTo("orders", p.batch("a"))).wantResponse(nil)
		s.change(s.source(strict))
		c.send(produceTo("orders", p.batch("b"))).wantResponse(nil)
		s.wantKeys("orders", "a")
	})
	for name, end := range map[string]func(*site, *wireClient){
		"after the other has closed": func(_ *site, c *wireClient) { c.socket.Close() },
		"while the other is idle":    func(s *site, _ *wireClient) { s.change(s.source(strict)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t).start("")
			c := s.dial()
			p := c.idempotentProducer()
			c.send(produceTo("orders", p.batch("a"))).wantResponse(nil)
			written := s.stored(ledger.Topic)
			end(s, c)
			s.await("the claim is released", func() bool { return s.stored(ledger.Topic) > written })
			s.start(strict).dial().send(produceTo("orders", p.batch("b"))).wantResponse(nil)
			s.wantKeys("orders", "a")
		})
	}
}

func TestCleanBatchesWriteNothingToTheLedger(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	c.send(p.exact("a")).wantResponse(nil)
	written := s.stored(ledger.Topic)
	for range 50 {
		c.send(p.exact("b")).wantResponse(nil)
	}
	if more := s.stored(ledger.Topic) - written; more != 0 {
		t.Errorf("50 clean batches wrote %d records", more)
	}
}

// Had the retry been written, the producer would reuse its sequence numbers after learning of the first rejection.
func TestABatchThatTheEarlierRulesRejectStaysRejected(t *testing.T) {
	s := newSite(t).start("on_violation: reject")
	first := s.dial()
	p := first.idempotentProducer()
	first.send(p.exact("a")).wantResponse(nil)
	response := s.start("").dial().send(produceTo("orders", p.batch("b C"))).wantResponse(kerr.InvalidRecord)[0]
	if !strings.Contains(*response.ErrorMessage, "the rules have just changed") {
		t.Errorf("the producer is told %q", *response.ErrorMessage)
	}
	s.wantKeys("orders", "a")
}

func TestEachVersionDecidesWhetherItsBadRecordsFailTheBatch(t *testing.T) {
	s := newSite(t).start("on_violation: reject")
	second, _, err := contract.Parse("orders.yaml", []byte(
		"topic: orders\nversion: 2\nowner: payments\nfields: {total: number}\npolicy: {default_version: 1, on_violation: dead_letter}\n"))
	s.must(err)
	source := s.source("on_violation: reject")
	source.Contracts = append(source.Contracts, second)
	s.change(source)
	record := func(key, version, value string) kmsg.Record {
		return kmsg.Record{Key: []byte(key), Value: []byte(value), Headers: []kmsg.Header{{Key: "contract-version", Value: []byte(version)}}}
	}

	c, p := s.dial(), plainProducer()
	c.send(produceTo("orders", p.batchOf(record("a", "1", `{"total":1}`), record("B", "2", `{}`)))).wantResponse(nil)
	c.send(produceTo("orders", p.batchOf(record("C", "2", `{}`), record("D", "1", `{}`), record("e", "2", `{"total":1}`)))).wantResponse(kerr.InvalidRecord)
	s.wantKeys("orders", "a")
	s.wantKeys(letters, "B C D")
}
