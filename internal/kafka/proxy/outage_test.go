package proxy

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestProducerOutlastsAnUnreachableBroker(t *testing.T) {
	s := newSite(t).start("")
	producer, err := kgo.NewClient(kgo.SeedBrokers(s.proxy.Addr()), kgo.MetadataMinAge(50*time.Millisecond), kgo.RecordDeliveryTimeout(patience))
	s.must(err)
	defer producer.Close()

	vacant, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	vacant.Close()
	_, err = s.proxy.directory.learn(0, "127.0.0.1", int32(portOf(vacant)))
	s.must(err)
	c := s.dial().send(&kmsg.ApiVersionsRequest{})
	if _, err := c.socket.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the connection ended with %v, want a reset", err)
	}

	sent := make(chan error, 1)
	producer.Produce(t.Context(), &kgo.Record{Topic: "clicks"}, func(_ *kgo.Record, err error) { sent <- err })
	s.await("the producer has been turned away", func() bool { return strings.Count(s.logged(), "cannot be reached") > 3 || len(sent) > 0 })
	s.must(s.proxy.directory.refresh(t.Context()))
	s.must(<-sent)
}
