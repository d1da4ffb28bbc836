package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/monitor"
	"contractgateway/internal/watch/pager"
)

// startWatch runs before the proxy starts. So the watch stops after the proxy, and its last flush has every batch's counts.
func (s *Server) startWatch(context.Context) error {
	replica := strings.ToLower(rand.Text()[:12])
	options := monitor.Options{
		Store: s.store, Catalog: s.rules.catalog, Replica: replica, Data: s.data,
		Drain: s.reportCounts(), EndOffsets: s.kafka.Ends, Log: s.log, Interval: s.options.WatchPace,
		Sources: []monitor.Source{monitor.ExpiringLetters, monitor.DriftSource{Catalog: s.rules.catalog}.Findings},
	}
	watch, flusher := monitor.New(options), monitor.NewFlusher(options)
	s.watchFailure = func() error { return cmp.Or(flusher.Failure(), watch.Failure()) }
	s.background(flusher.Run)
	s.background(monitor.NewProfileFlusher(options, &s.book.Profiles).Run)
	s.background(watch.Run)

	s.telemetry.Flag("gateway.registry.up", "Whether the registry took this replica's last read and its last write.",
		func() bool { return !s.rules.RegistryDown() && !store.IsFailure(s.watchFailure()) })
	s.telemetry.Flag("gateway.lease.held", "Whether this replica is the one that watches the topics.",
		func() bool { return watch.Open() != nil })
	s.telemetry.Gauge("gateway.incidents.open", "", "Open incidents, reported by the lease holder.", func(report telemetry.Report) {
		if open := watch.Open(); open != nil {
			for _, severity := range []incident.Severity{incident.Info, incident.Warning, incident.Critical} {
				report(float64(open[severity]), attribute.String("severity", string(severity)))
			}
		}
	})
	return nil
}

// startPager needs only the store, so pages that a restart interrupted are sent even while start-up waits for Kafka.
func (s *Server) startPager(context.Context) error {
	s.pager = pager.New(s.store, s.rules.Settings, s.log, s.telemetry)
	s.background(s.pager.Run)
	return nil
}
