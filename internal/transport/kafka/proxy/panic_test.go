package proxy

import (
	"context"
	"testing"

	"contractgateway/internal/gate"
	"contractgateway/internal/transport/kafka/batch"
	"contractgateway/internal/transport/kafka/deadletter"
)

type panickingLetters struct{}

func (panickingLetters) Add(*batch.Record, *gate.Verdict) {}
func (panickingLetters) Wait() error                      { panic("a bug") }

func TestAPanicBesideTheRequestLoopClosesOnlyItsConnection(t *testing.T) {
	s := newSite(t).start("")
	s.proxy.mu.Lock()
	s.proxy.beginLetters = func(context.Context, deadletter.Origin) letterWriter { return panickingLetters{} }
	s.proxy.mu.Unlock()
	other, p := s.dial(), plainProducer()
	s.dial().send(produceTo("orders", p.batch("a B"))).wantClosed()
	s.awaitLog("closed a connection after an internal error")
	other.send(produceTo("orders", p.batch("c"))).wantResponse(nil)
	s.wantKeys("orders", "c")
}
