package telemetry

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	metrics "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	traces "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"contractgateway/internal/testing/logtest"
)

// collector is a fake OTLP collector that records what it receives, one item on each line.
type collector struct{ logtest.Buffer }

func (c *collector) note(words ...string) { _, _ = io.WriteString(c, strings.Join(words, " ")+"\n") }

func (c *collector) takeMetrics(r *metrics.ExportMetricsServiceRequest, key string) {
	c.note("metrics with key", key)
	for _, source := range r.GetResourceMetrics() {
		for _, label := range source.GetResource().GetAttributes() {
			c.note("resource", label.GetKey(), label.GetValue().GetStringValue())
		}
		for _, m := range source.GetScopeMetrics()[0].GetMetrics() {
			c.note("metric", m.GetName(), strconv.FormatInt(m.GetSum().GetDataPoints()[0].GetAsInt(), 10))
		}
	}
}

func (c *collector) takeTraces(r *traces.ExportTraceServiceRequest, key string) {
	c.note("traces with key", key)
	for _, source := range r.GetResourceSpans() {
		for _, span := range source.GetScopeSpans()[0].GetSpans() {
			c.note("span", span.GetName(), span.GetStatus().GetCode().String(), span.String())
		}
	}
}

func (c *collector) serveHTTP(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var m metrics.ExportMetricsServiceRequest
		var s traces.ExportTraceServiceRequest
		switch {
		case r.URL.Path == "/v1/metrics" && proto.Unmarshal(body, &m) == nil:
			c.takeMetrics(&m, r.Header.Get("Key"))
		case r.URL.Path == "/v1/traces" && proto.Unmarshal(body, &s) == nil:
			c.takeTraces(&s, r.Header.Get("Key"))
		default:
			t.Errorf("the collector cannot read a request to %s", r.URL)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

type metricsService struct {
	metrics.UnimplementedMetricsServiceServer
	*collector
}

func (s metricsService) Export(ctx context.Context, r *metrics.ExportMetricsServiceRequest) (*metrics.ExportMetricsServiceResponse, error) {
	s.takeMetrics(r, strings.Join(metadata.ValueFromIncomingContext(ctx, "key"), ""))
	return &metrics.ExportMetricsServiceResponse{}, nil
}

type traceService struct {
	traces.UnimplementedTraceServiceServer
	*collector
}

func (s traceService) Export(ctx context.Context, r *traces.ExportTraceServiceRequest) (*traces.ExportTraceServiceResponse, error) {
	s.takeTraces(r, strings.Join(metadata.ValueFromIncomingContext(ctx, "key"), ""))
	return &traces.ExportTraceServiceResponse{}, nil
}

func (c *collector) serveGRPC(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	metrics.RegisterMetricsServiceServer(server, metricsService{collector: c})
	traces.RegisterTraceServiceServer(server, traceService{collector: c})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

// setVariables clears the OTEL_* variables, and sets the given ones, written as NAME=VALUE without the prefix.
func setVariables(t *testing.T, variables ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func start(t *testing.T, variables ...string) (*Telemetry, *logtest.Buffer) {
	setVariables(t, variables...)
	log := new(logtest.Buffer)
	telemetry, err := Start(t.Context(), "1.2.3", slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return telemetry, log
}

func wantAll(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%.3000s", want, got)
		}
	}
	if strings.Contains(got, "hunter2") {
		t.Errorf("a secret is in:\n%.3000s", got)
	}
}

func TestCollectorGetsMetricsAndTraces(t *testing.T) {
	for protocol, serve := range map[string]func(*collector, *testing.T) string{"": (*collector).serveHTTP, "grpc": (*collector).serveGRPC} {
		var c collector
		telemetry, log := start(t, "EXPORTER_OTLP_ENDPOINT="+serve(&c, t), "EXPORTER_OTLP_PROTOCOL="+protocol,
			"EXPORTER_OTLP_HEADERS=key=k1", "RESOURCE_ATTRIBUTES=region=north")
		telemetry.Counter("gateway.things", "Things.").Add(t.Context(), 3)
		_, end := telemetry.Span(t.Context(), "deliver")
		end(errors.New("POST https://chat.example/hunter2"))
		request := httptest.NewRequest(http.MethodGet, "/status/hunter2", nil)
		request.Header.Set("Traceparent", "00-61626364656667686162636465666768-6162636465666768-01")
		_, responded := telemetry.ServerSpan(request, "/status/{topic}")
		responded(http.StatusOK)
		telemetry.Close()

		wantAll(t, c.String(), "metrics with key k1", "traces with key k1", "metric gateway.things 3",
			"resource service.name contract-gateway", "resource service.version 1.2.3", "resource region north",
			"span deliver STATUS_CODE_ERROR", "span GET /status/{topic} STATUS_CODE_UNSET", `"abcdefghabcdefgh"`)
		if log.String() != "" {
			t.Errorf("logged: %s", log)
		}
	}
}

func TestFewProduceRequestsAreSampledUnlessAskedFor(t *testing.T) {
	const requests = 2000
	// At a sampling rate of 1%, the first range is missed less than once in a hundred million runs.
	for variable, want := range map[string][2]int{"SERVICE_NAME=a": {1, 100}, "TRACES_SAMPLER=always_on": {requests, requests}} {
		telemetry, _ := start(t, "EXPORTER_OTLP_TRACES_ENDPOINT="+new(collector).serveHTTP(t)+"/v1/traces", variable)
		sampled := 0
		for range requests {
			if _, span := telemetry.Tracer().Start(t.Context(), ProduceSpan); span.IsRecording() {
				sampled++
			}
		}
		telemetry.Close()
		if sampled < want[0] || sampled > want[1] {
			t.Errorf("%s: sampled %d, want %v", variable, sampled, want)
		}
	}
}

func TestVariablesChooseWhatIsExported(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://collector.example:4318 "
	for variables, want := range map[string]struct{ metrics, traces, warning string }{
		"":                                       {},
		endpoint:                                 {overHTTP, overHTTP, ""},
		"TRACES_EXPORTER=otlp":                   {"", overHTTP, ""},
		endpoint + "SDK_DISABLED=TRUE":           {},
		endpoint + "TRACES_EXPORTER=none":        {overHTTP, "", ""},
		endpoint + "METRICS_EXPORTER=prometheus": {"", overHTTP, ""},
		endpoint + "TRACES_EXPORTER=zipkin,otlp": {overHTTP, overHTTP, "OTEL_TRACES_EXPORTER names an exporter"},
		endpoint + "EXPORTER_OTLP_TRACES_PROTOCOL=grpc":  {overHTTP, overGRPC, ""},
		endpoint + "EXPORTER_OTLP_PROTOCOL=http/json":    {"", "", "set OTEL_EXPORTER_OTLP_PROTOCOL"},
		"EXPORTER_OTLP_ENDPOINT=collector.example:4318":  {"", "", "like http://collector:4318"},
		"EXPORTER_OTLP_ENDPOINT=http://me:hunter2%@host": {"", "", "like http://collector:4318"},
	} {
		setVariables(t, strings.Fields(variables)...)
		var logged logtest.Buffer
		log := slog.New(slog.NewTextHandler(&logged, nil))
		if m, s := protocol("METRICS", log), protocol("TRACES", log); m != want.metrics || s != want.traces || (want.warning == "") != (logged.String() == "") {
			t.Errorf("%s: metrics %q, traces %q, log %q", variables, m, s, &logged)
		}
		wantAll(t, logged.String(), want.warning)
	}
}

func TestFailuresAreLoggedWithoutKeys(t *testing.T) {
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	telemetry, log := start(t, "EXPORTER_OTLP_ENDPOINT="+refusing.URL, "EXPORTER_OTLP_HEADERS=Bearer hunter2")
	telemetry.Counter("gateway.things", "Things.").Add(t.Context(), 1)
	telemetry.Close()
	wantAll(t, log.String(), "OpenTelemetry cannot use one of its settings", "was not exported", "404")
}

func TestSpansCostNothingWhenOff(t *testing.T) {
	on, _ := start(t)
	defer on.Close()
	for _, telemetry := range []*Telemetry{on, nil} {
		if allocations := testing.AllocsPerRun(100, func() {
			_, end := telemetry.Span(t.Context(), "work")
			end(nil)
		}); allocations != 0 || telemetry.Tracer() != nil {
			t.Errorf("%v allocations, and the tracer is %v", allocations, telemetry.Tracer())
		}
	}
}

func TestAGaugeThatPanicsSparesTheOthers(t *testing.T) {
	telemetry, log := start(t)
	telemetry.Gauge("broken", "", "Panics.", func(Report) { panic("hunter2") })
	telemetry.Flag("sound", "Is set.", func() bool { return true })
	scraped := httptest.NewRecorder()
	telemetry.metrics.ServeHTTP(scraped, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	wantAll(t, scraped.Body.String(), "sound 1")
	wantAll(t, log.String(), "internal error")
}

func TestLabelsAreBounded(t *testing.T) {
	telemetry, _ := start(t)
	defer telemetry.Close()
	records, topics := telemetry.Counter("gateway.records", "Records."), Bound{Max: 2}
	for _, topic := range []string{strings.Repeat("x", MaxLabel+1), "a", "\xff\"\n", "c", "d", "a"} {
		records.Add(t.Context(), 1, metric.WithAttributes(attribute.String("topic", topics.Label(topic))))
	}
	w := httptest.NewRecorder()
	telemetry.Metrics().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	wantAll(t, w.Body.String(), `gateway_records_total{topic="a"} 2`, `gateway_records_total{topic="(other)"} 3`,
		`gateway_records_total{topic="`+"\uFFFD"+`\"\n"} 1`, "\ngo_goroutines ")
}
