package proxy

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/base/telemetry"
)

func startTelemetry(t *testing.T) *telemetry.Telemetry {
	measured, err := telemetry.Start(t.Context(), "", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(measured.Close)
	return measured
}

func scrape(measured *telemetry.Telemetry) string {
	w := httptest.NewRecorder()
	measured.Metrics().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func TestMetricsFollowWhatProducersAreTold(t *testing.T) {
	s := newSite(t)
	s.telemetry, s.settings.Limits.MaxConnections = startTelemetry(t), 1
	c, p := s.start("on_violation: reject").dial(), plainProducer()
	c.send(produceTo("orders", p.batch("a"), p.batch("b"))).wantResponse(nil, nil)
	c.send(produceTo("orders", p.batch("c D"))).wantResponse(kerr.InvalidRecord)
	c.send(produceTo("dead-letter.orders", p.batch("e"))).wantResponse(kerr.TopicAuthorizationFailed)
	s.wantTurnedAway()

	got := scrape(s.telemetry)
	for _, want := range []string{
		`gateway_produce_batches_total{result="ok"} 2`,
		`gateway_produce_batches_total{result="rejected"} 1`,
		`gateway_produce_batches_total{result="refused"} 1`,
		`gateway_produce_batches_total{result="unavailable"} 0`,
		`gateway_produce_duration_seconds_count 3`,
		`gateway_produce_inspection_seconds_bucket{le="30"} 3`,
		`gateway_connections 1`,
		`gateway_connections_refused_total 1`,
		`gateway_dead_letter_failures_total 0`,
	} {
		if !strings.Contains(got, "\n"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestMetricsShowDeadLettersFailing(t *testing.T) {
	s := newSite(t)
	s.telemetry = startTelemetry(t)
	c := s.start("").dial()
	s.cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		s.cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "dead-letter.orders", ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return response, nil, true
	})
	c.send(produceTo("orders", plainProducer().batch("A"))).wantResponse(kerr.NotEnoughReplicas)
	for _, want := range []string{`gateway_produce_batches_total{result="unavailable"} 1`, `gateway_dead_letter_failures_total 1`} {
		if !strings.Contains(scrape(s.telemetry), "\n"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
