package server

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/health/tally"
)

// maxTopicLabels bounds the topics that metrics name: so many with a contract,
// and as many without, so that a flood of new topics cannot crowd out the former.
const maxTopicLabels = 1000

// startTelemetry is the first step, so that the last export has everything.
func (s *Server) startTelemetry(ctx context.Context) (err error) {
	if s.telemetry, err = telemetry.Start(ctx, s.options.Version, s.log); err != nil {
		return err
	}
	s.onClose(s.telemetry.Close)
	s.traffic = &trafficMetrics{
		records:    s.telemetry.Counter("gateway.records", "Records by topic and outcome: accepted, flagged, diverted, rejected, lost or withheld."),
		violations: s.telemetry.Counter("gateway.violations", "Violations by topic and code. A record counts once for each field at fault."),
		stale:      s.telemetry.Counter("gateway.stale_records", "Accepted records that were older than their contract's max_age."),
		governed:   telemetry.Bound{Max: maxTopicLabels},
		others:     telemetry.Bound{Max: maxTopicLabels},
	}
	s.telemetry.Flag("gateway.ready", "1 while /readyz answers 200.", func() bool { return s.phase.Load() == serving })
	return nil
}

// measureParts comes after the parts that it reads.
func (s *Server) measureParts(context.Context) error {
	s.telemetry.Flag("gateway.ledger.healthy", "1 if the ledger has been read, and no call to it has failed lately.",
		s.kafka.LedgerHealthy)
	s.telemetry.Gauge("gateway.contracts", "", "Contract versions in force on this replica.",
		func(report telemetry.Report) { report(float64(len(s.Contracts()))) })
	return nil
}

// trafficMetrics is fed from the book of counts, so it costs a record nothing.
type trafficMetrics struct {
	records, violations, stale metric.Int64Counter
	governed, others           telemetry.Bound
}

// add reports zeros too, so that a topic's first bad record shows as an increase.
func (m *trafficMetrics) add(counts []tally.Counts) {
	ctx := context.Background()
	for _, c := range counts {
		topic := attribute.String("topic", m.label(c.Key))
		for outcome, records := range map[string]int64{"accepted": c.Accepted, "flagged": c.Flagged, "diverted": c.Diverted, "rejected": c.Rejected, "lost": c.Lost, "withheld": c.Withheld} {
			m.records.Add(ctx, records, metric.WithAttributes(topic, attribute.String("outcome", outcome)))
		}
		for _, cause := range c.Causes {
			m.violations.Add(ctx, cause.Records, metric.WithAttributes(topic, attribute.String("code", string(cause.Code))))
		}
		if c.Version != "" {
			m.stale.Add(ctx, c.Stale, metric.WithAttributes(topic))
		}
	}
}

// label keeps the name of a topic that has a contract for its records without a version too.
func (m *trafficMetrics) label(key tally.Key) string {
	if key.Version != "" || m.governed.Has(key.Topic) {
		if name := m.governed.Label(key.Topic); name != telemetry.Other {
			return name
		}
	}
	return m.others.Label(key.Topic)
}
