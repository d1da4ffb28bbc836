package server

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

// says reports whether an admin's request to the API has a text in its response.
func (s *site) says(server *Server, method, path, body, want string) bool {
	_, text := s.ask(server, method, "/api/v1"+path, adminToken, body)
	return strings.Contains(text, want)
}

func (s *site) applyOrders(server *Server, rest string) {
	s.Helper()
	if !s.says(server, http.MethodPost, "/contracts", `{"force":true,"contracts":[{"source":"{topic: orders, version: 1, owner: payments, `+rest+`}"}]}`, `"ok":true`) {
		s.Fatal("the contract was not applied")
	}
}

func (s *site) replayOrders(server *Server, id string) {
	s.Helper()
	if !s.says(server, http.MethodPost, "/topics/orders/replays", `{}`, `"running"`) {
		s.Fatal("the replay has not started")
	}
	s.await("the replay is done", func() bool { return s.says(server, http.MethodGet, "/replays/"+id, "", `"state":"done"`) })
}

func TestAReplayIsNotDoneBeforeItsRulesAreInForce(t *testing.T) {
	t.Parallel()
	t.Run("after apply", func(t *testing.T) {
		s, server := startWithSlowRules(t, "")
		s.replayWhileSending(server, badOrder, func() { s.applyOrders(server, "fields: {total: string}") })
	})
	t.Run("after drift resume", func(t *testing.T) {
		s, server := startWithSlowRules(t, "defaults: {null_window: 4s, drift_rules: [{change: type_changed, action: pause}]}")
		client := s.client(server)
		s.await("the producer is paused", func() bool {
			s.must(s.produce(client, "orders", badOrder))
			return len(server.rules.catalog.Snapshot().Topic("orders").Pauses) == 1
		})
		s.replayWhileSending(server, goodOrder, func() {
			if status, text := s.ask(server, http.MethodPost, "/api/v1/drift/1/resume", adminToken, ""); status != http.StatusOK {
				t.Fatalf("the producer was not resumed: %s", text)
			}
		})
	})
}

// startWithSlowRules starts a gateway that takes longer to put a change in force than a replay's quiet period lasts.
func startWithSlowRules(t *testing.T, config string) (*site, *Server) {
	t.Parallel()
	s := newSite(t)
	s.kafka()
	s.write("gateway.yaml", tokensYAML+config)
	s.options.Timing.Delay = 3 * time.Second
	return s, s.start()
}

// replayWhileSending keeps sending a value that is diverted until a change is in force, and replays right after that change.
func (s *site) replayWhileSending(server *Server, value string, change func()) {
	client := s.client(server)
	s.must(s.produce(client, "orders", value))
	change()
	if !s.says(server, http.MethodPost, "/topics/orders/replays", `{}`, `"running"`) {
		s.Fatal("the replay has not started")
	}
	// The last record is sent after the replay has ended.
	for done := false; !done; time.Sleep(20 * time.Millisecond) {
		done = !s.says(server, http.MethodGet, "/replays/1", "", `"state":"running"`)
		s.must(s.produce(client, "orders", value))
	}
	_, first := s.ask(server, http.MethodGet, "/api/v1/replays/1", adminToken, "")
	if !strings.Contains(first, `"state":"done"`) || strings.Contains(first, `"published":0`) {
		s.Errorf("the replay has failed, or published nothing: %s", first)
	}
	s.replayOrders(server, "2")
	if !s.says(server, http.MethodGet, "/replays/2", "", `"published":0`) {
		s.Error("records were diverted that the first replay did not publish")
	}
}

func TestLettersInEarlierDeadLetterTopicsAreStillFound(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cluster := s.kafka()
	s.write("gateway.yaml", tokensYAML+`defaults: {dead_letter_topic: "{topic}.first"}`)
	server := s.start()
	client := s.client(server)
	divertTo := func(topic string) {
		s.await("letters go to "+topic, func() bool { return server.rules.catalog.Snapshot().Topic("orders").Policy.DeadLetterTopic == topic })
		s.must(s.produce(client, "orders", badOrder))
	}
	divertTo("orders.first")
	s.applyOrders(server, "fields: {total: number}, policy: {dead_letter_topic: second}")
	divertTo("second")
	s.write("gateway.yaml", tokensYAML+"defaults: {}")
	s.applyOrders(server, "fields: {total: number}")
	divertTo("dead-letter.orders")

	for _, place := range []string{"0:0", "orders.first:0:0", "second:0:0"} {
		if !s.says(server, http.MethodGet, "/topics/orders/dead-letters", "", `"place":"`+place+`"`) ||
			!s.says(server, http.MethodGet, "/topics/orders/dead-letters/"+place, "", "4111") {
			t.Errorf("the letter at %s is not shown", place)
		}
	}
	s.applyOrders(server, "fields: {total: string}")
	s.replayOrders(server, "1")
	if !s.says(server, http.MethodGet, "/replays/1", "", `"published":3`) || records(cluster, "orders") < 3 {
		t.Error("the replay has not published all three")
	}
}
