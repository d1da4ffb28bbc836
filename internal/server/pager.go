package server

import (
	"context"
	"sync"

	"contractgateway/internal/watch/pager"
)

// startPager needs only the store, so pages that a restart interrupted go out
// even while start-up waits for Kafka.
func (s *Server) startPager(context.Context) error {
	s.pager = pager.New(s.store, s.currentSettings, s.log, s.telemetry)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.pager.Run(ctx) })
	s.onClose(func() {
		cancel()
		running.Wait()
	})
	return nil
}
