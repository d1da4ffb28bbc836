package server

import (
	"context"

	"contractgateway/internal/watch/pager"
)

// startPager needs only the store, so pages that a restart interrupted are sent even while start-up waits for Kafka.
func (s *Server) startPager(context.Context) error {
	s.pager = pager.New(s.store, s.rules.Settings, s.log, s.telemetry)
	s.background(s.pager.Run)
	return nil
}
