//go:build e2e

package manual

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/watch/pager/fakes"
)

// An environment provides exactly the prerequisites that docs/guides/walkthrough.md lists.
type environment struct {
	*Reader
	kafka *rig.Cluster
	slack *fakes.Services
}

func newEnvironment(t *testing.T) environment {
	authority := rig.NewAuthority(t)
	kafka := rig.StartCluster(t, rig.ClusterOptions{
		Users: map[string]string{"admin": "admin-password", "checkout": "checkout-password"}, TLS: authority,
		Properties: map[string]string{"super.users": "User:ANONYMOUS;User:admin", "auto.create.topics.enable": "false"},
	})
	kafka.CreateTopic(t, "orders", 1, nil)
	_, err := kafka.Admin.CreateACLs(t.Context(),
		kadm.NewACLs().ResourcePatternType(kadm.ACLPatternLiteral).Topics("orders").Allow("User:checkout").AllowHosts("*").Operations(kadm.OpWrite))
	rig.Must(t, err)
	slack, err := fakes.Start()
	rig.Must(t, err)
	t.Cleanup(slack.Close)

	identity := filepath.Join(t.TempDir(), "gitconfig")
	reader := NewReader(t, []string{toolsPath(t), "GIT_CONFIG_GLOBAL=" + identity, "GIT_CONFIG_NOSYSTEM=1"},
		"kafka-0.example.com:9096", kafka.Bootstrap(rig.SASLTLS),
		"https://hooks.example.com/payments", slack.URL(fakes.Slack, "payments"),
		"192.0.2.10", "127.0.0.1")
	certificate, err := os.ReadFile(authority.CertFile)
	rig.Must(t, errors.Join(err,
		os.WriteFile(identity, []byte("[user]\nname = test\nemail = test@localhost\n"), 0o600),
		os.WriteFile(filepath.Join(reader.Dir, "ca.pem"), certificate, 0o600),
		os.WriteFile(filepath.Join(reader.Dir, "admin.properties"), []byte(`security.protocol=SASL_SSL
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="admin" password="admin-password";
`), 0o600)))
	return environment{reader, kafka, slack}
}

func TestWalkthrough(t *testing.T) {
	t.Parallel()
	s := newEnvironment(t)
	for _, block := range readPage(t, "docs/guides/walkthrough.md").Blocks {
		if block.Language == "text" {
			s.awaitPage(t, block.Text)
		}
		s.Follow(block)
	}

	s.awaitPage(t, "Resolved: incident 1 on orders...")
	if strings.Contains(s.Log(), "remedy=") {
		t.Error("the gateway lacks a permission that the page should have granted")
	}
	orders := s.kafka.Read(t, "orders", kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if len(orders) != 250 {
		t.Fatalf("the topic has %d orders", len(orders))
	}
	for i, order := range orders {
		if want := fmt.Sprintf(`{"order_id": %d, "status": "paid", "amount": %[1]d.50}`, i+1); string(order.Value) != want {
			t.Fatalf("the topic has %s, want %s", order.Value, want)
		}
	}
	s.Follow(shellBlock("git grep --quiet 'aliases.*amount_total' HEAD"))

	// This check needs a producer whose IP address differs from the gateway's, and only Linux has a second
	// loopback address by default.
	if runtime.GOOS == "linux" {
		s.closeDirectAccess(t)
	}
}

// awaitPage waits for a Slack message that contains each paragraph of shown. The paragraphs may come in any order,
// because findings are sorted by time.
func (s environment) awaitPage(t *testing.T, shown string) {
	t.Helper()
	rig.Eventually(t, "a page", func(context.Context) error {
		err := errors.New("there is none")
		for _, page := range s.slack.Pages(fakes.Slack, "payments") {
			err = nil
			for paragraph := range strings.SplitSeq(shown, "\n\n") {
				err = errors.Join(err, Shows(page.Text, paragraph))
			}
			if err == nil {
				break
			}
		}
		return err
	})
}

func (s environment) closeDirectAccess(t *testing.T) {
	send := func(ctx context.Context, bootstrap string) error {
		elsewhere := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
		client, err := kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.Dialer(elsewhere.DialContext), kgo.DisableIdempotentWrite(),
			kgo.SASL(scram.Auth{User: "checkout", Pass: "checkout-password"}.AsSha512Mechanism()))
		if err != nil {
			return err
		}
		defer client.Close()
		return client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte(`{"order_id": 1, "status": "paid", "amount": 1}`)}).FirstErr()
	}
	broker := s.kafka.Bootstrap(rig.SASL)
	rig.Eventually(t, "a direct write", func(ctx context.Context) error { return send(ctx, broker) })
	s.Follow(readPage(t, "docs/guides/operations.md").Under("closing-direct-access")...)
	rig.Eventually(t, "a direct write to be refused", func(ctx context.Context) error {
		if err := send(ctx, broker); !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return errors.Join(errors.New("it is not"), err)
		}
		return nil
	})
	rig.Eventually(t, "a write through the gateway", func(ctx context.Context) error { return send(ctx, s.server.kafka) })
}
