package server

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/health/tally"
)

// Not parallel, because it sets variables.
func TestMetricsAndTracesOfTraffic(t *testing.T) {
	var mu sync.Mutex
	exported := map[string][]byte{}
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		exported[r.URL.Path] = append(exported[r.URL.Path], body...)
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", collector.URL+"/metrics")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL+"/traces")
	t.Setenv("OTEL_TRACES_SAMPLER", "always_on")

	s := newSite(t)
	s.write("contracts/orders.yaml", ordersContract+"event_type: {header: kind}\nevents: {placed: {}}\n")
	s.kafka()
	registry := srfake.New()
	defer registry.Close()
	s.write("gateway.yaml", "defaults: {null_window: 5s}\nschema_registry: {url: '"+registry.URL()+"'}")
	server := s.start()
	producer := s.client(server)
	for _, order := range []string{goodOrder, goodOrder, badOrder} {
		record := recordsOf("orders", "checkout", order)[0]
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: "kind", Value: []byte("placed")})
		s.must(producer.ProduceSync(t.Context(), record).FirstErr())
	}
	s.ask(server, http.MethodGet, "/api/v1/topics/orders/status", "", "")
	var metrics string
	for _, want := range []string{
		`gateway_records_total{outcome="accepted",topic="orders"} 2`,
		`gateway_records_total{outcome="diverted",topic="orders"} 1`,
		`gateway_records_total{outcome="rejected",topic="orders"} 0`,
		`gateway_violations_total{code="wrong_type",topic="orders"} 1`,
		`gateway_event_records_total{event="placed",outcome="bad",topic="orders"} 1`,
		`gateway_produce_batches_total{result="ok"} 3`,
		`http_server_request_duration_seconds_count{http_request_method="GET",http_response_status_code="200",http_route="/api/v1/topics/{topic}/status"} 1`,
		`gateway_incidents_open{severity="critical"} 1`,
		`gateway_pages_total{channel="log",outcome="logged"} 1`,
		`gateway_ready 1`, `gateway_contracts 1`, `gateway_ledger_healthy 1`, `gateway_registry_up 1`, `gateway_lease_held 1`,
		`gateway_outbox_pages 0`, `gateway_schema_registry_up 1`,
	} {
		s.await("the metrics have "+want, func() bool {
			_, metrics = s.ask(server, http.MethodGet, "/metrics", "", "")
			return strings.Contains(metrics, "\n"+want+"\n")
		})
	}
	wantMetricsDocumented(t, metrics)

	server.Close()
	mu.Lock()
	defer mu.Unlock()
	for signal, wants := range map[string][]string{
		"/metrics": {"gateway.records", "gateway.produce.duration"},
		"/traces":  {"produce", "inspect", "messaging.destination.name", "GET /api/v1/topics/{topic}/status"},
	} {
		for _, want := range wants {
			if !bytes.Contains(exported[signal], []byte(want)) {
				t.Errorf("the collector's %s lack %s", signal, want)
			}
		}
		if strings.Contains(metrics+string(exported[signal]), "4111-1111") {
			t.Errorf("%s hold a record's value", signal)
		}
	}
}

// wantMetricsDocumented holds the manual's table to the metrics, and its queries to the table.
func wantMetricsDocumented(t *testing.T, metrics string) {
	manual, err := os.ReadFile("../../docs/reference/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, strings.TrimSuffix(match[1], "_bucket"))
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	served := names(`# TYPE ((?:gateway|http)_\w+)`, metrics)
	for _, pattern := range []string{"(?m)^\\| `((?:gateway|http)_\\w+)`", `\b((?:gateway|http_server)_\w+)`} {
		if documented := names(pattern, string(manual)); !slices.Equal(served, documented) {
			t.Errorf("served:\n%v\nin docs/reference/monitoring.md:\n%v", served, documented)
		}
	}
}

func TestTopicsWithoutContractsCannotCrowdOutTheOthers(t *testing.T) {
	m := trafficMetrics{withContract: telemetry.Bound{Max: maxTopicLabels}, others: telemetry.Bound{Max: maxTopicLabels}}
	labels := map[string]bool{}
	for i := range 3 * maxTopicLabels {
		labels[m.label(tally.Key{Topic: "scratch-" + strconv.Itoa(i)})] = true
	}
	if got := m.label(tally.Key{Topic: "orders", Version: "1"}); got != "orders" || len(labels) != maxTopicLabels+1 {
		t.Errorf("orders is labelled %q, after %d other labels", got, len(labels))
	}
	if got := m.label(tally.Key{Topic: "orders"}); got != "orders" {
		t.Errorf("its records without a version are labelled %q", got)
	}
}
