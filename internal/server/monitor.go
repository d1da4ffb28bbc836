package server

import (
	"context"
	"crypto/rand"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"contractgateway/internal/incident"
	"contractgateway/internal/telemetry"
	"contractgateway/internal/watch/driftwatch"
	"contractgateway/internal/watch/monitor"
)

// startWatch comes before the proxy, so that the last flush follows the last batch.
func (s *Server) startWatch(context.Context) error {
	replica := strings.ToLower(rand.Text()[:12])
	options := monitor.Options{
		Store: s.store, Catalog: s.rules.catalog, Replica: replica, Data: s.data,
		Drain: s.reportCounts(), Ends: s.endOffsets, Log: s.log,
		Sources: []monitor.Source{monitor.ExpiringLetters, driftwatch.Source{Catalog: s.rules.catalog}.Findings},
	}
	watch := monitor.New(options)
	s.background(monitor.NewFlusher(options).Run)
	s.background(monitor.NewProfileFlusher(options, &s.book.Profiles).Run)
	s.background(watch.Run)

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
