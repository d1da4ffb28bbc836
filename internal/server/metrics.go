package server

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/health/tally"
)

// maxTopicLabels limits the topics that appear as metric labels. Topics with and without a contract
// are limited separately, so that a flood of new topics cannot crowd out those with contracts.
const maxTopicLabels = 1000

// maxEventLabels limits the pairs of topic and event type that appear as metric labels.
const maxEventLabels = 5000

// startTelemetry is the first step of start-up, so that it stops last and its final export is complete.
func (s *Server) startTelemetry(ctx context.Context) (err error) {
	if s.telemetry, err = telemetry.Start(ctx, s.options.Version, s.log); err != nil {
		return err
	}
	s.onClose(s.telemetry.Close)
	s.traffic = &trafficMetrics{
		records:      s.telemetry.Counter("gateway.records", "Records by topic and outcome: accepted, flagged, diverted, rejected, lost or withheld."),
		violations:   s.telemetry.Counter("gateway.violations", "Violations by topic and code. A record counts once for each field at fault."),
		stale:        s.telemetry.Counter("gateway.stale_records", "Accepted records that were older than their contract's max_age."),
		unchecked:    s.telemetry.Counter("gateway.unchecked_records", "Accepted records that were not validated, because their schema had not been looked up."),
		events:       s.telemetry.Counter("gateway.event_records", "Records of declared event types, by topic, event and outcome: accepted or bad."),
		eventLabels:  telemetry.Bound{Max: maxEventLabels},
		withContract: telemetry.Bound{Max: maxTopicLabels},
		others:       telemetry.Bound{Max: maxTopicLabels},
	}
	s.telemetry.Flag("gateway.ready", "1 while /readyz answers 200.", func() bool { return s.phase.Load() == serving })
	return nil
}

// measureParts registers the gauges that read other parts, so it runs after those have started.
func (s *Server) measureParts(context.Context) error {
	s.telemetry.Flag("gateway.ledger.healthy", "1 if the ledger has been read, and no call to it has failed lately.",
		s.kafka.LedgerHealthy)
	s.telemetry.Gauge("gateway.contracts", "", "Contract versions in force on this replica.",
		func(report telemetry.Report) { report(float64(len(s.Contracts()))) })
	return nil
}

// trafficMetrics is updated from the aggregated counts, so it adds no work to a record's path.
type trafficMetrics struct {
	records, violations, stale, unchecked, events metric.Int64Counter
	withContract, others, eventLabels             telemetry.Bound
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
		m.unchecked.Add(ctx, c.Unchecked, metric.WithAttributes(topic))
		if c.Version != "" {
			m.stale.Add(ctx, c.Stale, metric.WithAttributes(topic))
		}
		if c.Event != "" {
			event := attribute.String("event", m.eventLabel(topic.Value.AsString(), c.Event))
			m.events.Add(ctx, c.Accepted, metric.WithAttributes(topic, event, attribute.String("outcome", "accepted")))
			m.events.Add(ctx, c.Bad(), metric.WithAttributes(topic, event, attribute.String("outcome", "bad")))
		}
	}
}

func (m *trafficMetrics) eventLabel(topic, event string) string {
	if m.eventLabels.Label(topic+" "+event) == telemetry.Other {
		return telemetry.Other
	}
	return event
}

// label returns the topic label. Once a topic with a contract has a label, its records without a version use it too.
func (m *trafficMetrics) label(key tally.Key) string {
	if key.Version != "" || m.withContract.Has(key.Topic) {
		if name := m.withContract.Label(key.Topic); name != telemetry.Other {
			return name
		}
	}
	return m.others.Label(key.Topic)
}
