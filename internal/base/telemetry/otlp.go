package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	overHTTP = "http/protobuf"
	overGRPC = "grpc"
)

// protocol returns the protocol by which a signal, METRICS or TRACES, is exported, or "" if it is not
// exported. Unlike OpenTelemetry's default, nothing is exported unless an OTEL_* variable turns it on.
func protocol(signal string, log *slog.Logger) string {
	read := func(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }
	setting := func(name string) string {
		return cmp.Or(read("OTEL_EXPORTER_OTLP_"+signal+"_"+name), read("OTEL_EXPORTER_OTLP_"+name))
	}
	endpoint, exporters := setting("ENDPOINT"), "OTEL_"+signal+"_EXPORTER"
	wanted := read(exporters) == "" && endpoint != ""
	for _, name := range strings.Fields(strings.ReplaceAll(read(exporters), ",", " ")) {
		switch {
		case name == "otlp":
			wanted = true
		case name != "none" && (name != "prometheus" || signal != "METRICS"):
			log.Warn(exporters+" names an exporter that the gateway lacks; use otlp or none", "exporter", name)
		}
	}
	if !wanted || read("OTEL_SDK_DISABLED") == "true" {
		return ""
	}
	chosen, off := cmp.Or(setting("PROTOCOL"), overHTTP), strings.ToLower(signal)+" are not exported; "
	if chosen != overHTTP && chosen != overGRPC {
		log.Warn(off+"set OTEL_EXPORTER_OTLP_PROTOCOL to "+overHTTP+" or "+overGRPC, "protocol", chosen)
		return ""
	}
	// Given an invalid endpoint, the library would send to its default address.
	u, err := url.Parse(endpoint)
	if endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		log.Warn(off + "write OTEL_EXPORTER_OTLP_ENDPOINT like http://collector:4318")
		return ""
	}
	return chosen
}

// metricExporter is nil if metrics are not exported.
func metricExporter(ctx context.Context, log *slog.Logger) (exporter sdkmetric.Exporter) {
	var err error
	switch protocol("METRICS", log) {
	case overHTTP:
		exporter, err = otlpmetrichttp.New(ctx)
	case overGRPC:
		exporter, err = otlpmetricgrpc.New(ctx)
	}
	if err != nil {
		log.Warn("metrics are not exported; check the OTEL_EXPORTER_OTLP_* variables", "cause", err)
		return nil
	}
	return exporter
}

// traceExporter is nil if traces are not exported.
func traceExporter(ctx context.Context, log *slog.Logger) (exporter sdktrace.SpanExporter) {
	var err error
	switch protocol("TRACES", log) {
	case overHTTP:
		exporter, err = otlptracehttp.New(ctx)
	case overGRPC:
		exporter, err = otlptracegrpc.New(ctx)
	}
	if err != nil {
		log.Warn("traces are not exported; check the OTEL_EXPORTER_OTLP_* variables", "cause", err)
		return nil
	}
	return exporter
}

// logLibraryErrors sends OpenTelemetry's own errors to log, for the whole process. They would
// otherwise go to standard error as plain lines. It logs an export failure at most once a minute.
func logLibraryErrors(log *slog.Logger) {
	var last atomic.Int64
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		now, then := time.Now().Unix(), last.Load()
		if now-then >= 60 && last.CompareAndSwap(then, now) {
			log.Warn("cannot export telemetry; check the collector and the OTEL_* variables", "cause", err)
		}
	}))
	otel.SetLogger(logr.FromSlogHandler(messagesOnly{log.Handler()}))
}

// messagesOnly drops the attributes from OpenTelemetry's log records, because they can
// repeat OTEL_EXPORTER_OTLP_HEADERS, which holds keys.
type messagesOnly struct{ slog.Handler }

func (h messagesOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelError && h.Handler.Enabled(ctx, slog.LevelWarn)
}

func (h messagesOnly) Handle(ctx context.Context, r slog.Record) error {
	return h.Handler.Handle(ctx, slog.NewRecord(r.Time, slog.LevelWarn, "OpenTelemetry cannot use one of its settings: "+r.Message, 0))
}
