package proxy

import (
	"bytes"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestStalledDeadLettersLeaveRoomForOtherProducers(t *testing.T) {
	s := newSite(t)
	s.settings.Limits.Memory = 128 << 20 // Of which 16 MiB is for requests of this size, and 2 MiB may be parked by one.
	s.start("")
	large := func() []byte {
		return plainProducer().batchOf(kmsg.Record{Value: []byte(`{}`)},
			kmsg.Record{Value: append([]byte(`{"total":1}`), bytes.Repeat([]byte(" "), 400<<10)...)})
	}
	s.dial().send(produceTo("orders", large())).wantResponse(nil)
	came, release := s.holdProduce(letters)
	stalled, frame := s.dial(), frameOf(produceTo("orders", large()), 0)
	go func() { _, _ = stalled.socket.Write(bytes.Repeat(frame, 50)) }() // It ends with the socket.
	<-came
	const parked, share = 2 << 20, 3 << 20 // One more request stays in the common lane.
	s.await("the stalled producer has its share", func() bool { return s.proxy.budget.Held() >= parked })

	for range 10 {
		s.dial().send(produceTo("clicks", large())).wantResponse(nil)
	}
	s.await("only the stalled producer's share is held", func() bool { return s.proxy.budget.Held() <= share })
	if stored := s.stored("orders"); stored != 1 || s.proxy.budget.Held() == 0 {
		t.Errorf("the other producer got through only once the stall was over, with %d records in orders", stored)
	}
	release()
	s.await("the stalled requests are written", func() bool { return s.stored("orders") == 51 })
}

func TestStalledShareConsumerLeavesRoomForMetadata(t *testing.T) {
	s := newSite(t)
	s.settings.Limits.Memory = 128 << 20 // One response of this size fills the lane that Metadata needs.
	s.must(s.cluster.CreateTopic("wide", 300, nil))
	s.cluster.ControlKey(kmsg.ShareFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		s.cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.ShareFetchResponse)
		response.Topics = []kmsg.ShareFetchResponseTopic{{Partitions: []kmsg.ShareFetchResponseTopicPartition{{Records: make([]byte, 4<<20-1<<10)}}}}
		return response, nil, true
	})
	stalled, fetch := s.start("").dial(), &kmsg.ShareFetchRequest{Version: 1}
	s.must(stalled.socket.(*net.TCPConn).SetReadBuffer(readerSize))
	stalled.send(fetch, fetch, fetch)
	s.await("a response is held", func() bool { return s.proxy.budget.Held() > 4<<20 })

	for range 4 {
		s.dial().send(&kmsg.MetadataRequest{Version: 9}).receive()
	}
	s.await("the consumer still has its response waiting", func() bool { return s.proxy.budget.Held() > 4<<20 })
}

func TestStalledLoginsHoldNoBudget(t *testing.T) {
	s := securedSite(t).start("")
	frame := frameOf(&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: make([]byte, 500<<10)}, 1)
	for _, sent := range []int{requestHeaderSize, 2 * readerSize} {
		for range 20 {
			c := s.dial()
			c.send(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}).receive()
			c.sendBytes(frame[:sent])
		}
	}
	s.dial().login("writer")
	if held := s.proxy.budget.Held(); held != 0 {
		t.Errorf("logins hold %d bytes", held)
	}
}
