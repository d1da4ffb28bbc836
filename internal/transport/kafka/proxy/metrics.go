package proxy

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/health/tally"
)

// meters holds the metrics for connections, requests and batches. None is updated for each record.
type meters struct {
	// tracer is nil unless traces are exported.
	tracer                      trace.Tracer
	duration, inspection        metric.Float64Histogram
	refusedConns, failedLetters metric.Int64Counter
	// batches counts batches, indexed by result.
	batches *[len(resultNames)]atomic.Int64
}

// timing holds when a Produce request had been read, and when its records had been judged.
type timing struct{ read, judged time.Time }

// result is what a producer was told about a batch.
type result int

const (
	resultOK result = iota
	resultRejected
	resultRefused
	resultUnavailable
	resultBrokerError
)

var resultNames = [...]string{"ok", "rejected", "refused", "unavailable", "broker_error"}

func newMeters(p *Proxy) meters {
	t, limits := p.options.Telemetry, p.options.Limits
	gauge := func(name, unit, help string, read func() int64) {
		t.Gauge(name, unit, help, func(report telemetry.Report) { report(float64(read())) })
	}
	gauge("gateway.connections", "", "Kafka clients' connections that are open.", func() int64 {
		p.mu.Lock()
		defer p.mu.Unlock()
		return int64(len(p.conns))
	})
	gauge("gateway.connections.limit", "", "The value of limits.max_connections.", func() int64 { return int64(limits.MaxConnections) })
	gauge("gateway.memory.used", "By", "Memory that requests and responses hold.", p.budget.Held)
	gauge("gateway.memory.limit", "By", "The value of limits.memory.", func() int64 { return limits.Memory })
	m := meters{
		tracer:        t.Tracer(),
		duration:      t.Seconds("gateway.produce.duration", "Time from having read a Produce request to sending its response, the broker's time included."),
		inspection:    t.Seconds("gateway.produce.inspection", "The part of that time in which the request's records were judged."),
		batches:       new([len(resultNames)]atomic.Int64),
		refusedConns:  t.Counter("gateway.connections.refused", "Connections refused at limits.max_connections."),
		failedLetters: t.Counter("gateway.dead_letter.failures", "Batches whose dead letters could not be written."),
	}
	// A series that starts at zero shows its first failure as an increase.
	ctx := context.Background()
	m.refusedConns.Add(ctx, 0)
	m.failedLetters.Add(ctx, 0)
	t.Total("gateway.produce.batches", "Batches by result: ok, rejected, refused, unavailable or broker_error.", func(report func(int64, ...attribute.KeyValue)) {
		for i, name := range resultNames {
			report(m.batches[i].Load(), attribute.String("result", name))
		}
	})
	return m
}

func (p *partitionBatch) result() result {
	switch {
	case p.outcome == tally.Rejected:
		return resultRejected
	case p.failure != nil:
		return resultUnavailable
	case p.refusal != nil && !p.duplicate():
		return resultRefused
	case p.response != nil && p.response.ErrorCode != 0 && p.response.ErrorCode != kerr.DuplicateSequenceNumber.Code:
		return resultBrokerError
	}
	return resultOK
}

// measure records the metrics of a request whose batches all have their results.
func (m *meters) measure(r *produceRequest, now time.Time) {
	ctx := context.Background()
	for _, p := range r.batches {
		m.batches[p.result()].Add(1)
	}
	if m.tracer != nil {
		ctx = m.trace(r, now)
	}
	m.duration.Record(ctx, now.Sub(r.read).Seconds())
	m.inspection.Record(ctx, r.judged.Sub(r.read).Seconds())
}

// trace creates a request's span once the request is over, so that no span has to be passed through the proxy.
func (m *meters) trace(r *produceRequest, now time.Time) context.Context {
	ctx, span := m.tracer.Start(context.Background(), telemetry.ProduceSpan, trace.WithTimestamp(r.read), trace.WithSpanKind(trace.SpanKindServer))
	if !span.IsRecording() {
		return ctx
	}
	var good, bad int64
	worst := resultOK
	for _, p := range r.batches {
		worst = max(worst, p.result())
		for i := range p.counts.PerKey {
			good, bad = good+p.counts.PerKey[i].Good, bad+p.counts.PerKey[i].Bad
		}
	}
	span.SetAttributes(attribute.String("messaging.system", "kafka"), attribute.String("gateway.result", resultNames[worst]),
		attribute.Int("gateway.batches", len(r.batches)), attribute.Int64("gateway.records.good", good), attribute.Int64("gateway.records.bad", bad))
	// Batches are sorted by topic. The client chose the topic name, and OTLP accepts only valid UTF-8.
	n := len(r.batches)
	if n > 0 && r.batches[0].topic == r.batches[n-1].topic {
		name := r.batches[0].topic.name
		span.SetAttributes(attribute.String("messaging.destination.name", strings.ToValidUTF8(name[:min(len(name), telemetry.MaxLabel)], "\uFFFD")))
	}
	if worst != resultOK {
		span.SetStatus(codes.Error, resultNames[worst])
	}
	_, inspection := m.tracer.Start(ctx, "inspect", trace.WithTimestamp(r.read))
	inspection.End(trace.WithTimestamp(r.judged))
	span.End(trace.WithTimestamp(now))
	return ctx
}
