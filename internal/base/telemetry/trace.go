package telemetry

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// ProduceSpan names the span of a Produce request. Unless OTEL_TRACES_SAMPLER is set, 1% of
// these spans are sampled, and all other spans are.
const ProduceSpan = "produce"

const produceShare = 0.01

func newTracerProvider(exporter sdktrace.SpanExporter, self *resource.Resource) *sdktrace.TracerProvider {
	options := []sdktrace.TracerProviderOption{sdktrace.WithResource(self), sdktrace.WithBatcher(exporter)}
	if os.Getenv("OTEL_TRACES_SAMPLER") == "" {
		options = append(options, sdktrace.WithSampler(sdktrace.ParentBased(fewProduces{sdktrace.TraceIDRatioBased(produceShare)})))
	}
	return sdktrace.NewTracerProvider(options...)
}

type fewProduces struct{ sdktrace.Sampler }

func (s fewProduces) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if p.Name == ProduceSpan {
		return s.Sampler.ShouldSample(p)
	}
	return sdktrace.AlwaysSample().ShouldSample(p)
}

// Tracer is nil unless traces are exported, so that a hot path can skip all work for them.
func (t *Telemetry) Tracer() trace.Tracer {
	if t == nil {
		return nil
	}
	return t.tracer
}

// Span traces one operation until end is called with its result. It records only the type of
// an error, because the error's text may hold a secret.
func (t *Telemetry) Span(ctx context.Context, name string, labels ...attribute.KeyValue) (_ context.Context, end func(error)) {
	if t.Tracer() == nil {
		return ctx, func(error) {}
	}
	ctx, span := t.tracer.Start(ctx, name, trace.WithAttributes(labels...))
	return ctx, func(err error) {
		if err != nil {
			span.SetAttributes(attribute.String("error.type", fmt.Sprintf("%T", err)))
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

// ServerSpan traces an HTTP request, as part of the caller's trace if it sent a traceparent.
func (t *Telemetry) ServerSpan(r *http.Request, route string) (_ context.Context, end func(status int)) {
	if t.Tracer() == nil {
		return r.Context(), func(int) {}
	}
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	ctx, span := t.tracer.Start(ctx, r.Method+" "+route, trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("http.request.method", r.Method), attribute.String("http.route", route)))
	return ctx, func(status int) {
		span.SetAttributes(attribute.Int("http.response.status_code", status))
		if status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}
