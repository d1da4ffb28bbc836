// Package telemetry holds one gateway's metrics and traces. Metrics are served
// for Prometheus, and both are exported by OTLP if the standard OTEL_* variables turn that on.
//
// A component takes a *Telemetry, which may be nil, and makes its instruments once:
//
//	sent := t.Counter("gateway.pages", "Attempts to deliver a page.")
//	sent.Add(ctx, 1, metric.WithAttributes(attribute.String("outcome", "failed")))
//
//	t.Gauge("gateway.outbox.pages", "", "Pages that wait.", func(report telemetry.Report) { report(float64(depth.Load())) })
//
//	ctx, end := t.Span(ctx, "deliver page", attribute.String("channel", channel))
//	defer func() { end(err) }()
//
// Prometheus sees these metrics as gateway_pages_total and gateway_outbox_pages. List each new metric
// in docs/reference/monitoring.md. A label's values must come from a fixed set or pass through a Bound.
// Neither labels nor spans may hold a record's value or a secret.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/trace"
)

const (
	scope = "contractgateway"
	// maxSeries bounds one metric. Further label sets are summed in one series,
	// labelled otel_metric_overflow.
	maxSeries = 20_000
	// maxScrapes limits concurrent scrapes, because /metrics needs no authentication.
	maxScrapes = 8
	// flushTimeout keeps a collector that is down from delaying a restart.
	flushTimeout = 3 * time.Second
)

// Telemetry makes instruments and spans. It is safe for concurrent use. A nil *Telemetry measures nothing.
type Telemetry struct {
	meter metric.Meter
	// tracer is nil unless traces are exported.
	tracer  trace.Tracer
	metrics http.Handler
	stops   []func(context.Context) error
	log     *slog.Logger
}

// Start sets up metrics and traces, without waiting for a collector. An invalid OTEL_* variable is logged,
// and does not stop the gateway. If version is empty, the version from the Go build information is used.
func Start(ctx context.Context, version string, log *slog.Logger) (*Telemetry, error) {
	logLibraryErrors(log)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, fmt.Errorf("set up metrics: %w", err)
	}
	self := describeSelf(ctx, version, log)
	options := []sdkmetric.Option{sdkmetric.WithResource(self), sdkmetric.WithReader(scraped), sdkmetric.WithCardinalityLimit(maxSeries)}
	if exporter := metricExporter(ctx, log); exporter != nil {
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
	}
	meters := sdkmetric.NewMeterProvider(options...)
	t := &Telemetry{
		meter:   meters.Meter(scope),
		metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError}),
		stops:   []func(context.Context) error{meters.Shutdown},
		log:     log,
	}
	if exporter := traceExporter(ctx, log); exporter != nil {
		tracers := newTracerProvider(exporter, self)
		t.tracer, t.stops = tracers.Tracer(scope), append(t.stops, tracers.Shutdown)
	}
	return t, nil
}

func describeSelf(ctx context.Context, version string, log *slog.Logger) *resource.Resource {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = build.Main.Version
	}
	self, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "contract-gateway"),
		attribute.String("service.version", cmp.Or(version, "unknown")),
		attribute.String("service.instance.id", uuid.NewString()),
	), resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		log.Warn("part of the telemetry's resource is left out; write OTEL_RESOURCE_ATTRIBUTES as KEY=VALUE,KEY=VALUE", "cause", err)
	}
	return self
}

// Metrics returns the handler that Prometheus scrapes.
func (t *Telemetry) Metrics() http.Handler { return t.metrics }

// Close exports the remaining telemetry, and waits at most flushTimeout for the collector.
func (t *Telemetry) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	var stopping sync.WaitGroup
	for _, stop := range t.stops {
		stopping.Go(func() {
			if err := stop(ctx); err != nil {
				t.log.Warn("the last telemetry was not exported", "cause", err)
			}
		})
	}
	stopping.Wait()
}
