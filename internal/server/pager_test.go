package server

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/pager/fakes"
)

// The writer's page comes after the others' attempts, so it shows that they have been judged.
func TestOnlyAClientThatMayWriteCausesAPage(t *testing.T) {
	s := newSite(t)
	services, err := fakes.Start()
	s.must(err)
	t.Cleanup(services.Close)
	onOrders := func(operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: "orders", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	s.kafka(kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "gateway", "word"),
		kfake.User("PLAIN", "user-who-writes", "word", onOrders(kmsg.ACLOperationWrite)),
		kfake.User("PLAIN", "user-who-reads", "word", onOrders(kmsg.ACLOperationRead)))
	s.write("gateway.yaml", "kafka: {sasl: {mechanism: PLAIN, username: gateway, password: word}}\ndefaults: {null_window: 5s}\n")
	server := s.start()
	s.write("gateway.yaml", "kafka: {sasl: {mechanism: PLAIN, username: gateway, password: word}}\ndefaults: {null_window: 5s}\n"+
		"owners: {payments: ["+services.Route(fakes.Webhook, "a")+"]}")
	as := func(user string) *kgo.Client {
		return s.client(server, kgo.SASL(plain.Auth{User: user, Pass: "word"}.AsMechanism()), kgo.DisableIdempotentWrite())
	}
	s.await("the route is read", func() bool { return len(server.rules.Settings().Owners) > 0 })

	reader := as("user-who-reads")
	for range 5 {
		if err := s.produce(reader, "orders", badOrder); !errors.Is(err, kerr.TopicAuthorizationFailed) {
			t.Fatalf("the reader's write ended with %v", err)
		}
	}
	writer := as("user-who-writes")
	s.must(s.produce(writer, "orders", goodOrder))
	s.must(s.produce(writer, "orders", badOrder))
	s.await("the writer's record is paged", func() bool { return len(services.Requests()) > 0 })

	incidents, err := server.store.Incidents(t.Context(), store.IncidentFilter{Resolved: true})
	s.must(err)
	if len(incidents) != 1 || len(incidents[0].Findings) != 1 || incidents[0].Findings[0].Records != 1 {
		t.Errorf("incidents are %+v, want one with the writer's record", incidents)
	}
	if page := string(services.Requests()[0].Body); !strings.Contains(page, "Producer: user-who-writes") || strings.Contains(page, "user-who-reads") {
		t.Errorf("the page is %s", page)
	}
}
