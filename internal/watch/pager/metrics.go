package pager

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/state/store"
)

// retrying is the outcome label of a failed attempt that will be retried. The other outcomes
// are a delivery's final states.
const retrying = "retrying"

type metrics struct {
	*telemetry.Telemetry
	attempts metric.Int64Counter
	// backlog covers the whole outbox, as of the latest round.
	backlog atomic.Pointer[store.Backlog]
}

func newMetrics(t *telemetry.Telemetry) *metrics {
	m := &metrics{Telemetry: t, attempts: t.Counter("gateway.pages", "Attempts to deliver a page, by channel and outcome.")}
	// A series that starts at zero shows its first failure as an increase.
	for channel := range services {
		for _, outcome := range []string{string(store.DeliverySent), retrying, string(store.DeliveryFailed)} {
			m.count(channel, outcome, 0)
		}
	}
	m.count(logChannel, string(store.DeliveryLogged), 0)

	m.backlog.Store(&store.Backlog{})
	t.Gauge("gateway.outbox.pages", "", "Pages that wait to be delivered, other than muted ones.", func(report telemetry.Report) {
		report(float64(m.backlog.Load().Pages))
	})
	t.Gauge("gateway.outbox.oldest", "s", "How long the oldest of them has been tried for.", func(report telemetry.Report) {
		var age time.Duration
		if oldest := m.backlog.Load().Oldest; !oldest.IsZero() {
			age = max(0, time.Since(oldest))
		}
		report(age.Seconds())
	})
	return m
}

func (m *metrics) count(channel, outcome string, attempts int64) {
	m.attempts.Add(context.Background(), attempts, metric.WithAttributes(attribute.String("channel", channel), attribute.String("outcome", outcome)))
}

// sendTraced sends an attempt's request inside a trace span.
func (p *Pager) sendTraced(ctx context.Context, t *attempt) *failure {
	ctx, end := p.metrics.Span(ctx, "deliver page", attribute.String("gateway.page.channel", t.delivery.Channel),
		attribute.String("gateway.page.event", string(t.delivery.Event)), attribute.Int64("gateway.incident", t.delivery.Incident))
	failed := p.send(ctx, t.route, t.message)
	if failed != nil {
		end(failed)
	} else {
		end(nil)
	}
	return failed
}
