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

// wantReset rules out an orderly end, on which franz-go fails its records.
func (c *wireClient) wantReset() {
	c.Helper()
	if _, err := c.socket.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		c.Errorf("the connection ended with %v, want a reset", err)
	}
}

// wantTurnedAway wants a new connection to be reset, which the dial itself may find.
func (s *site) wantTurnedAway() {
	s.Helper()
	socket, err := net.DialTimeout("tcp", s.proxy.Addr(), testTimeout)
	if errors.Is(err, syscall.ECONNRESET) {
		return
	}
	s.must(err)
	defer socket.Close()
	s.must(socket.SetDeadline(time.Now().Add(testTimeout)))
	(&wireClient{site: s, socket: socket}).wantReset()
}

func TestConnectionIsResetIfItsBrokerGoesBeforeResponding(t *testing.T) {
	s := newSite(t).start("")
	s.cluster.ControlKey(kmsg.ApiVersions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.GetVersion() != 0 {
			return nil, nil, false
		}
		return nil, net.ErrClosed, true
	})
	s.dial().send(&kmsg.ApiVersionsRequest{}).wantReset()
}

func TestShutdownServesAConnectionThatHasJustOpened(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	c.send(&kmsg.ApiVersionsRequest{}).receive()
	go s.proxy.Shutdown(t.Context())
	s.await("the ports are closed", func() bool {
		s.proxy.directory.mu.RLock()
		defer s.proxy.directory.mu.RUnlock()
		return s.proxy.directory.closed
	})
	c.send(&kmsg.MetadataRequest{Version: 9}).receive()
	c.wantClosed()
}

func TestProducerOutlastsAnUnreachableBroker(t *testing.T) {
	s := newSite(t).start("")
	producer, err := kgo.NewClient(kgo.SeedBrokers(s.proxy.Addr()), kgo.MetadataMinAge(50*time.Millisecond), kgo.RecordDeliveryTimeout(testTimeout))
	s.must(err)
	defer producer.Close()

	vacant, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	vacant.Close()
	_, err = s.proxy.directory.learn(0, "127.0.0.1", int32(portOf(vacant)))
	s.must(err)
	s.dial().send(&kmsg.ApiVersionsRequest{}).wantReset()

	sent := make(chan error, 1)
	producer.Produce(t.Context(), &kgo.Record{Topic: "clicks"}, func(_ *kgo.Record, err error) { sent <- err })
	s.await("the producer has been turned away", func() bool { return strings.Count(s.logged(), "cannot be reached") > 3 || len(sent) > 0 })
	s.must(s.proxy.directory.refresh(t.Context()))
	s.must(<-sent)
}
