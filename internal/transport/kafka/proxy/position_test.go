package proxy

import (
	"slices"
	"testing"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func goodRecord(key string) kmsg.Record {
	return kmsg.Record{Key: []byte(key), Value: []byte(`{"total":1}`)}
}

func badRecord(key string) kmsg.Record {
	return kmsg.Record{Key: []byte(key), Value: []byte(`{"total":"1"}`)}
}

func (s *site) wantPositions(want ...dlq.Position) {
	s.Helper()
	var got []dlq.Position
	for _, record := range s.read(letters) {
		letter, ok := dlq.Parse(client.Message(record))
		if !ok || letter.Position == nil {
			s.Fatalf("the letter at offset %d has no position", record.Offset)
		}
		got = append(got, *letter.Position)
	}
	if !slices.Equal(got, want) {
		s.Errorf("the positions are %+v, want %+v", got, want)
	}
}

func TestLettersRecordTheirPlaceInTheBatch(t *testing.T) {
	s := newSite(t).start("")
	c, p := s.dial(), plainProducer()
	c.send(produceTo("orders", p.batch("a b c")), produceTo("orders",
		p.batchOf(badRecord("a"), goodRecord("a"), goodRecord("b"), badRecord("a"), goodRecord("a"), badRecord("c"))))
	c.wantResponse(nil)
	c.wantResponse(nil)
	s.wantPositions(dlq.Position{LogEnd: 3}, dlq.Position{LogEnd: 3, Ahead: 2, SameKey: 1}, dlq.Position{LogEnd: 3, Ahead: 3})
}

func TestALetterWaitsOnlyForRequestsThatHoldItsKey(t *testing.T) {
	s := newSite(t).start("")
	c, p := s.dial(), plainProducer()
	came, release := s.holdProduce("orders")
	c.send(produceTo("orders", p.batch("a B")), produceTo("orders", p.batch("c")), produceTo("orders", p.batch("D")),
		produceTo("orders", p.batchOf(badRecord("c"))))
	<-came
	s.await("the letter of the unrelated key is written", func() bool { return s.stored(letters) == 2 })
	release()
	for range 4 {
		c.wantResponse(nil)
	}
	s.wantPositions(dlq.Position{Ahead: 1}, dlq.Position{}, dlq.Position{LogEnd: 2})
}
