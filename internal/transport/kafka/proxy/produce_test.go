package proxy

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/config"
	"contractgateway/internal/transport/kafka/ledger"
)

const letters = "dead-letter.orders"

func TestPipelinedBatchesAreFilteredAndRenumbered(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	for _, keys := range []string{"a B c", "d e", "F G", "h", "I j", "k l"} {
		c.send(produceTo("orders", p.batch(keys)))
	}
	for _, offset := range []int64{-3, 2, -2, 4, -2, 6} {
		if got := c.wantResponse(nil)[0].BaseOffset; got != offset {
			t.Errorf("response %d has base offset %d, want %d", c.received-1, got, offset)
		}
	}
	s.wantKeys("orders", "a c d e h j k l")
	s.wantKeys(letters, "B F G I")
	counts := s.proxy.options.Book.Drain()
	if len(counts) != 1 || counts[0].Accepted != 8 || counts[0].Diverted != 4 || counts[0].Producer != "checkout" {
		t.Errorf("the counts are %+v, want 8 accepted and 4 diverted from checkout", counts)
	}
}

func TestRetryOnAnotherReplicaKeepsTheFirstVerdict(t *testing.T) {
	for _, policy := range []string{"", "unknown_fields: forbid", "mode: observe", "mode: 'off'"} {
		t.Run(policy, func(t *testing.T) {
			s := newSite(t).start("")
			first := s.dial()
			p := first.idempotentProducer()
			dirty, clean := produceTo("orders", p.batch("a B c")), produceTo("orders", p.batch("d"))
			first.send(dirty, clean).wantResponse(nil)
			first.wantResponse(nil)

			second := s.start(policy).dial()
			second.send(dirty, clean, produceTo("orders", p.batchOf(kmsg.Record{Key: []byte("e"), Value: []byte(`{"total":1}`)})))
			for range 3 {
				second.wantResponse(nil)
			}
			s.wantKeys("orders", "a c d e")
			s.wantKeys(letters, "B")
		})
	}
}

func TestBatchAheadOfItsPredecessorIsRetried(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	first, second := produceTo("orders", p.batch("a B")), produceTo("orders", p.batch("C"))
	c.send(second).wantResponse(kerr.NotLeaderForPartition)
	c.send(first, second).wantResponse(nil)
	c.wantResponse(nil)
	s.wantKeys("orders", "a")
	s.wantKeys(letters, "B C")
}

// failProduce makes the broker refuse the next batch for the topic orders.
func (s *site) failProduce(partition kmsg.ProduceResponseTopicPartition) {
	s.cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.ProduceRequest).Topics[0].Topic != "orders" {
			return nil, nil, false
		}
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: "orders", Partitions: []kmsg.ProduceResponseTopicPartition{partition}}}
		return response, nil, true
	})
}

func TestEmptiedBatchIsNotAcknowledgedAfterAFailure(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	for _, keys := range []string{"a", "b"} {
		c.send(produceTo("orders", p.batch(keys))).wantResponse(nil)
	}
	s.failProduce(kmsg.ProduceResponseTopicPartition{ErrorCode: kerr.NotEnoughReplicas.Code})
	failing, emptied := produceTo("orders", p.batch("c")), produceTo("orders", p.batch("D"))
	c.send(failing, emptied).wantResponse(kerr.NotEnoughReplicas)
	c.wantResponse(kerr.NotLeaderForPartition)
	c.send(failing, emptied).wantResponse(nil)
	c.wantResponse(nil)
	s.wantKeys("orders", "a b c")
}

func TestSequenceNumbersCanBeReusedAfterTheBrokersRefusal(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	s.failProduce(kmsg.ProduceResponseTopicPartition{
		ErrorCode: kerr.InvalidRecord.Code, ErrorRecords: []kmsg.ProduceResponseTopicPartitionErrorRecord{{RelativeOffset: 1}},
	})
	response := c.send(produceTo("orders", p.batch("A b C d"))).wantResponse(kerr.InvalidRecord)[0]
	if got := response.ErrorRecords[0].RelativeOffset; got != 3 {
		t.Errorf("the broker's complaint points at record %d, want 3", got)
	}
	p.sequence = 0
	c.send(produceTo("orders", p.batch("e f")), produceTo("orders", p.batch("g"))).wantResponse(nil)
	c.wantResponse(nil)
	s.wantKeys("orders", "e f g")
}

func TestRejectionNamesOwnerAndFieldInEachRecordError(t *testing.T) {
	for policy, p := range map[string]*producer{"on_violation: reject": plainProducer(), "": {id: 7, attributes: transactional}} {
		t.Run(policy, func(t *testing.T) {
			s := newSite(t).start(policy)
			response := s.dial().send(produceTo("orders", p.batch("a B c D"))).wantResponse(kerr.InvalidRecord)[0]
			var indexes []int32
			for _, record := range response.ErrorRecords {
				indexes = append(indexes, record.RelativeOffset)
				if text := *record.ErrorMessage; !strings.Contains(text, "payments") || !strings.Contains(text, "total") || strings.Contains(text, "secret") {
					t.Errorf("%q should name the owner and the field, and no value", text)
				}
			}
			if !slices.Equal(indexes, []int32{1, 3}) {
				t.Errorf("the errors are for records %v, want 1 and 3", indexes)
			}
			s.wantKeys("orders", "")
			s.wantKeys(letters, "B D")
			if counts := s.proxy.options.Book.Drain(); len(counts) != 1 || counts[0].Accepted != 0 || counts[0].Rejected != 2 {
				t.Errorf("the counts are %+v, want only 2 rejected", counts)
			}
		})
	}
}

func TestRejectionSparesOtherPartitionsExceptForKafkaJS(t *testing.T) {
	for version, other := range map[int16]*kerr.Error{lastKafkaJSVersion: kerr.InvalidRecord, lastKafkaJSVersion + 1: nil} {
		t.Run("", func(t *testing.T) {
			s := newSite(t).start("on_violation: reject")
			c := s.dial()
			p := c.idempotentProducer()
			request := produceTo("orders", (&producer{id: p.id}).batch("a"), p.batch("B"))
			request.Version = version
			c.send(request).wantResponse(other, kerr.InvalidRecord)
			if written := s.stored("orders") == 1; written != (other == nil) {
				t.Errorf("version %d: the topic has %d records", version, s.stored("orders"))
			}
		})
	}
}

func TestAnOvertakenBatchIsAcknowledgedExceptToKafkaJS(t *testing.T) {
	for version, want := range map[int16]*kerr.Error{lastKafkaJSVersion: kerr.InvalidRecord, lastKafkaJSVersion + 1: kerr.DuplicateSequenceNumber} {
		t.Run("", func(t *testing.T) {
			s := newSite(t).start("")
			c := s.dial()
			p := c.idempotentProducer()
			first := produceTo("orders", p.batch("a"))
			first.Version = version
			c.send(first).wantResponse(nil)
			for range 6 {
				c.send(produceTo("orders", p.batch("b"))).wantResponse(nil)
			}
			c.send(first).wantResponse(kerr.OutOfOrderSequenceNumber)
			c.send(first).wantResponse(want)
			c.send(produceTo("orders", p.batch("c"))).wantResponse(nil)
			s.wantKeys("orders", "a b b b b b b c")
		})
	}
}

// The failed batch is in the log, but may not be replicated.
func TestAnAllBadBatchIsNotAcknowledgedBeforeOneThatFailed(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	p := c.idempotentProducer()
	good, bad := produceTo("orders", p.batch("a")), produceTo("orders", p.batch("B"))
	s.dial().send(good).wantResponse(nil)
	for range 2 {
		s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "orders", Err: kerr.RequestTimedOut, Count: 1})
		c.send(good).wantResponse(kerr.RequestTimedOut)
		c.send(bad).wantResponse(kerr.NotLeaderForPartition)
	}
	// The client no longer retries the first, so another broker has acknowledged it.
	c.send(bad).wantResponse(nil)
	s.wantKeys("orders", "a")
}

func TestOwnResponsesWaitForTheBrokers(t *testing.T) {
	s := newSite(t).start("on_violation: reject")
	c, p := s.dial(), plainProducer()
	c.send(produceTo("orders", p.batch("a"))).wantResponse(nil)
	came, release := s.holdProduce("orders")
	keyless := p.batchOf(kmsg.Record{Value: []byte("{")}) // With a key, its letter would wait for the earlier request.
	c.send(produceTo("orders", p.batch("b")), produceTo("orders", keyless), &kmsg.MetadataRequest{Version: 9})
	<-came
	s.await("the later request is decided", func() bool { return s.stored(letters) == 1 })
	release()
	c.wantResponse(nil)
	c.wantResponse(kerr.InvalidRecord)
	c.receive()
}

func TestNothingIsForwardedBeforeItsDeadLettersAreWritten(t *testing.T) {
	s := newSite(t)
	s.must(s.cluster.CreateTopic(letters, 1, nil))
	c, p := s.start("").dial(), plainProducer()
	came, release := s.holdProduce(letters)
	c.send(produceTo("orders", p.batch("a B")), produceTo("orders", p.batch("c")))
	<-came
	s.dial().send(produceTo("orders", p.batch("other"))).wantResponse(nil)
	release()
	c.wantResponse(nil)
	c.wantResponse(nil)
	s.wantKeys("orders", "other a c")
}

func TestAcksZeroIsFilteredAndFlushedWhenTheClientLeaves(t *testing.T) {
	s := newSite(t).start("")
	c, p := s.dial(), plainProducer()
	for _, keys := range []string{"a B", "C", "d"} {
		request := produceTo("orders", p.batch(keys))
		request.Acks = 0
		c.send(request)
	}
	c.socket.Close()
	s.await("the records are written", func() bool { return s.stored("orders") == 2 })
	s.wantKeys("orders", "a d")
	s.wantKeys(letters, "B C")
}

func TestStripRewritesOnlyUnderEnforce(t *testing.T) {
	for mode, want := range map[string]string{"enforce": `{"total":1}`, "observe": `{"total":1,"extra":2}`} {
		t.Run(mode, func(t *testing.T) {
			s := newSite(t).start("unknown_fields: strip, mode: " + mode)
			s.dial().send(produceTo("orders", (&producer{id: -1, sequence: -1, attributes: gzipped}).batch("a"))).wantResponse(nil)
			if got := string(s.read("orders")[0].Value); got != want {
				t.Errorf("the record is %s, want %s", got, want)
			}
		})
	}
}

func TestOnlyTheGatewayWritesItsTopics(t *testing.T) {
	s := newSite(t)
	s.must(s.cluster.CreateTopic(letters, 1, nil))
	c := s.start("").dial()
	for _, topic := range []string{letters, ledger.Topic} {
		before := s.stored(topic)
		c.send(produceTo(topic, plainProducer().batch("a"))).wantResponse(kerr.TopicAuthorizationFailed)
		if s.stored(topic) != before {
			t.Errorf("a client wrote to %s", topic)
		}
	}
}

func TestUnreadableBatches(t *testing.T) {
	damaged := plainProducer().batch("a")
	damaged[len(damaged)-3]++
	bomb := (&producer{id: -1, sequence: -1, attributes: gzipped}).batchOf(kmsg.Record{Value: bytes.Repeat([]byte{' '}, 2<<20)})
	for name, test := range map[string]struct {
		batch []byte
		code  *kerr.Error
		text  string
	}{
		"damaged":     {damaged, kerr.CorruptMessage, "checksum"},
		"bomb":        {bomb, kerr.InvalidRecord, "limits.max_decompressed"},
		"two batches": {append(plainProducer().batch("a"), plainProducer().batch("B")...), kerr.InvalidRecord, "exactly one batch"},
		"null":        {nil, kerr.InvalidRecord, "0 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.settings.Limits.MaxDecompressed = 1 << 20
			c := s.start("").dial()
			response := c.send(produceTo("orders", test.batch, plainProducer().batch("b"))).wantResponse(test.code, nil)[0]
			if !strings.Contains(*response.ErrorMessage, test.text) {
				t.Errorf("the message %q lacks %q", *response.ErrorMessage, test.text)
			}
			s.wantKeys("orders", "b")
		})
	}
	t.Run("observed bomb", func(t *testing.T) {
		s := newSite(t)
		s.settings.Limits.MaxDecompressed = 1 << 20
		s.start("mode: observe").dial().send(produceTo("orders", bomb)).wantResponse(nil)
	})
}

func TestObservingChangesNothing(t *testing.T) {
	s := newSite(t).start("mode: observe")
	c := s.dial()
	p := c.idempotentProducer()
	c.send(produceTo("orders", p.batch("a B")), produceTo("clicks", plainProducer().batch("C"))).wantResponse(nil)
	c.wantResponse(nil)
	s.wantKeys("orders", "a B")
	s.wantKeys("clicks", "C")
	if s.stored(letters)+s.ledgerEntries() != 0 {
		t.Error("the gateway wrote dead letters or ledger entries")
	}
	var accepted, flagged int64
	for _, counts := range s.proxy.options.Book.Drain() {
		accepted, flagged = accepted+counts.Accepted, flagged+counts.Flagged
	}
	if accepted != 2 || flagged != 1 {
		t.Errorf("%d records are counted as accepted and %d as flagged, want 2 and 1", accepted, flagged)
	}
}

func TestMissingPartitionCausesNoDeadLetter(t *testing.T) {
	s := newSite(t).start("")
	p := plainProducer()
	s.dial().send(produceTo("orders", p.batch("a"), p.batch("b"), p.batch("C"))).wantResponse(nil, nil, kerr.UnknownTopicOrPartition)
	s.wantKeys(letters, "")
}

func securedSite(t *testing.T) *site {
	onOrders := func(operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: "orders", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	s := newSite(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "gateway", "word"),
		kfake.User("PLAIN", "writer", "word", onOrders(kmsg.ACLOperationWrite)),
		kfake.User("PLAIN", "reader", "word", onOrders(kmsg.ACLOperationRead)),
		kfake.User("PLAIN", "nobody", "word"))
	s.settings.Kafka.SASL = &config.SASL{Mechanism: config.MechanismPlain, Username: "gateway", Password: "word"}
	return s
}

func (c *wireClient) login(user string) *wireClient {
	c.Helper()
	c.send(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}).receive()
	response := c.send(&kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("\x00" + user + "\x00word")}).receive()
	c.must(kerr.ErrorForCode(response.(*kmsg.SASLAuthenticateResponse).ErrorCode))
	return c
}

func TestClientsOwnACLsApply(t *testing.T) {
	s := securedSite(t).start("")
	p := plainProducer()
	s.dial().send(produceTo("orders", p.batch("ANONYMOUS"))).wantClosed()
	for _, user := range []string{"reader", "nobody"} {
		s.dial().login(user).send(produceTo("orders", p.batch("FORBIDDEN"))).wantResponse(kerr.TopicAuthorizationFailed)
	}
	s.dial().login("writer").send(produceTo("orders", p.batch("a B"))).wantResponse(nil)
	s.wantKeys(letters, "B")
	if counts := s.proxy.options.Book.Drain(); len(counts) != 1 || counts[0].Producer != "writer" {
		t.Errorf("the counts are %+v, want only the writer's", counts)
	}
}

func TestBorrowedLoginServesOnlyClientsWithoutTheirOwn(t *testing.T) {
	s := securedSite(t)
	s.settings.Proxy.Borrow.SASL = true
	s.start("")
	s.dial().send(produceTo("orders", plainProducer().batch("a"))).wantResponse(nil)
	s.dial().login("reader").send(produceTo("orders", plainProducer().batch("b"))).wantResponse(kerr.TopicAuthorizationFailed)
	s.wantKeys("orders", "a")
}
