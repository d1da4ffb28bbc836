package server

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestOwnerIsWarnedOfExpiringLettersUntilTheyAreReplayed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cluster := s.kafka()
	s.write("gateway.yaml", tokensYAML+"defaults: {null_window: 2s}")
	server := s.start()
	s.must(s.produce(s.client(server), "orders", badOrder))
	answers := func(method, path, token, body, want string) bool {
		_, text := s.ask(server, method, "/api/v1"+path, token, body)
		return strings.Contains(text, want)
	}
	for token, want := range map[string]bool{readToken: false, adminToken: true} {
		if answers(http.MethodGet, "/topics/orders/dead-letters/0:0", token, "", "4111") != want || answers(http.MethodGet, "/topics/orders/dead-letters", token, "", "4111") {
			t.Errorf("only an admin may see a value, and only of one letter")
		}
	}

	// The fake broker does not get round to deleting the letter.
	_, err := kadm.NewClient(server.kafka.Reader.Client).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("1")}}, "dead-letter.orders")
	s.must(err)
	gateway := server.ops.Load().DeadLetters()
	s.await("the owner is warned", func() bool {
		s.must(gateway.CountExpiring(t.Context()))
		time.Sleep(50 * time.Millisecond)
		return answers(http.MethodGet, "/incidents", readToken, "", "1 diverted record has not been replayed")
	})

	// The first replay is held at its commit, so that a second meets it.
	committing, release := make(chan struct{}), make(chan struct{})
	cluster.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.DropControl()
		close(committing)
		cluster.SleepControl(func() { <-release })
		return nil, nil, false
	})
	if !answers(http.MethodPost, "/contracts", adminToken, `{"contracts":[{"source":"{topic: orders, version: 2, owner: payments, fields: {total: string}}"}]}`, `"ok":true`) ||
		!answers(http.MethodPost, "/topics/orders/replays", adminToken, `{"as_version":"v2"}`, `"running"`) {
		t.Fatal("the replay has not started")
	}
	<-committing
	if !answers(http.MethodPost, "/topics/orders/replays", adminToken, `{}`, "replay 1 of orders, started by ci, is still running") {
		t.Error("a second replay was not refused")
	}
	close(release)
	s.await("the replay is audited", func() bool {
		return answers(http.MethodGet, "/audit", readToken, "", "replay 1 done: 1 published, 0 left")
	})
	if expiring, err := server.store.ExpiringLetters(t.Context()); err != nil || len(expiring) > 0 {
		t.Errorf("after the replay %v are expiring (%v)", expiring, err)
	}
}
