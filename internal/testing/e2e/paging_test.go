//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/watch/pager/fakes"
)

// One incident is paged to a real Alertmanager and to fake paging services. The fakes respond with 429 once, and
// then with 500 until the gateway is restarted.
func TestPaging(t *testing.T) {
	t.Parallel()
	services, err := fakes.Start()
	rig.Must(t, err)
	t.Cleanup(services.Close)
	receiver, notified := startReceiver(t)
	alertmanager := rig.StartAlertmanager(t, receiver)

	faked := []string{fakes.PagerDuty, fakes.Slack, fakes.Teams, fakes.Webhook}
	routes := []string{fmt.Sprintf("{alertmanager: %q}", alertmanager.URL)}
	var fixes []func()
	for _, service := range faked {
		routes = append(routes, services.Route(service, "payments"))
		services.Script(service, "payments", fakes.Response{Status: http.StatusTooManyRequests, RetryAfter: "1"})
		fixes = append(fixes, services.Break(service, "payments", fakes.Response{Status: http.StatusInternalServerError}))
	}
	everyFake := func(what string, holds func(calls, pages []fakes.Request) bool) {
		t.Helper()
		rig.Eventually(t, what, func(context.Context) error {
			for _, service := range faked {
				if calls := services.Calls(service, "payments"); !holds(calls, services.Pages(service, "payments")) {
					return fmt.Errorf("%s has had %d calls", service, len(calls))
				}
			}
			return nil
		})
	}

	r := fixture{kafka: rig.Shared(t), topic: rig.Name("paged")}
	r.kafka.CreateTopic(t, r.topic, 1, nil)
	r.gateway = r.kafka.StartGateway(t, rig.GatewayOptions{
		Contracts: map[string]string{"paged.yaml": "topic: " + r.topic + "\nversion: 1\nowner: payments\nfields: {'<!channel>': integer}\n" +
			"freshness: {every: 1d}\nconsumers: [{name: ledger, owner: finance}]\npolicy: {null_window: 5s}\n"},
		Config: "http: {public_url: 'https://console.example'}\nowners: {payments: [" + strings.Join(routes, ", ") + "]}\n",
	})
	fixProducer := keepSending(t, r, `{"<!channel>": "4111-1111"}`, `{"<!channel>": 1}`)

	rig.Eventually(t, "the alert to fire", func(context.Context) error { return notified("firing") })
	alerts, err := alertmanager.Firing(rig.Context(t))
	if err != nil || len(alerts) != 1 {
		t.Fatalf("alerts are %+v, error %v", alerts, err)
	}
	if a := alerts[0]; a.Labels["topic"] != r.topic || a.Labels["owner"] != "payments" || a.Labels["severity"] != "critical" ||
		a.GeneratorURL != "https://console.example/incidents/1" || !strings.Contains(a.Annotations["description"], "depend on it: ledger") {
		t.Errorf("the alert is %+v", a)
	}

	everyFake("a 429 and a 500", func(calls, _ []fakes.Request) bool { return len(calls) >= 2 })
	r.gateway.Stop(t)
	for _, fix := range fixes {
		fix()
	}
	r.gateway.Start(t)
	everyFake("the page", func(_, pages []fakes.Request) bool { return len(pages) > 0 })
	fixProducer()
	rig.Eventually(t, "the alert to resolve", func(context.Context) error { return notified("firing", "resolved") })
	everyFake("the resolve", func(_, pages []fakes.Request) bool { return len(pages) > 1 })

	for _, service := range faked {
		pages := services.Pages(service, "payments")
		if len(pages) != 2 || !strings.Contains(pages[0].Text, "<!channel>") || !strings.Contains(strings.ToLower(string(pages[1].Body)), "resolve") {
			t.Errorf("%s has %d pages, of which the first two are %s and %s", service, len(pages), pages[0].Body, pages[1].Body)
		}
	}
	binary, err := rig.GatewayBinary()
	rig.Must(t, err)
	report, err := rig.Command(rig.Context(t), binary, "page", "test", "payments", "--server", r.gateway.URL).CombinedOutput()
	if err != nil || strings.Count(string(report), " sent\n") != len(routes) {
		t.Errorf("page test ended with %v:\n%s", err, report)
	}
	alerts, err = alertmanager.Firing(rig.Context(t))
	if err != nil || len(alerts) > 0 {
		t.Errorf("these alerts still fire: %+v, error %v", alerts, err)
	}
	for _, call := range services.Requests() {
		if call.Fault != "" || strings.Contains(string(call.Body), "4111-1111") {
			t.Errorf("%s was sent a record's value, or found the fault %q, in %s", call.Service, call.Fault, call.Body)
		}
	}
	if strings.Contains(r.gateway.Log(), services.URL(fakes.Slack, "payments")) {
		t.Error("the log holds a route's URL")
	}
}

// startReceiver starts a webhook for Alertmanager to notify. It returns the webhook's URL, and a function that
// compares the alert statuses received so far with want.
func startReceiver(t *testing.T) (url string, notified func(want ...string) error) {
	var mu sync.Mutex
	var statuses []string
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notification struct{ Status string }
		if err := json.NewDecoder(r.Body).Decode(&notification); err == nil {
			mu.Lock()
			defer mu.Unlock()
			statuses = append(statuses, notification.Status)
		}
	}))
	t.Cleanup(receiver.Close)
	return receiver.URL, func(want ...string) error {
		mu.Lock()
		defer mu.Unlock()
		if !slices.Equal(statuses, want) {
			return fmt.Errorf("its receiver was told %q, want %q", statuses, want)
		}
		return nil
	}
}

// keepSending sends good records until the test ends. It also sends bad records until fix is called.
func keepSending(t *testing.T, r fixture, bad, good string) (fix func()) {
	client := r.franz(t)
	sending, stop := context.WithCancel(t.Context())
	broken, fix := context.WithCancel(sending)
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); sending.Err() == nil; <-tick {
			values := []string{good, bad}
			if broken.Err() != nil {
				values = values[:1]
			}
			for _, value := range values {
				client.Produce(sending, &kgo.Record{Value: []byte(value), Headers: versionOne}, nil)
			}
			_ = client.Flush(sending) // Flush fails only when the test ends.
		}
	})
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	return fix
}
