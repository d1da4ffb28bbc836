package server

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"contractgateway/internal/health/tally"
)

func TestABackgroundTaskThatPanicsStartsAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kafka()
	s.write("gateway.yaml", "defaults: {null_window: 4s}\n")
	var reports atomic.Int64
	s.options.pace.counts = 10 * time.Millisecond
	s.options.onCounts = func([]tally.Counts) {
		if reports.Add(1) == 1 {
			panic("jane@example.com")
		}
	}
	producer := s.client(s.start())
	s.await("counts are reported after the panic", func() bool {
		s.must(s.produce(producer, "orders", goodOrder))
		return reports.Load() > 1
	})
	s.wantLogged(1, "a background task has failed")
	if strings.Contains(s.log.String(), "jane@") {
		t.Error("the log has the panic's text")
	}
}
