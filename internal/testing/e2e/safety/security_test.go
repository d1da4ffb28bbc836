//go:build e2e

package safety

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/transport/kafka/ledger"
)

const (
	// secretMark is part of every password and token, so that one search of a log finds any leaked secret.
	secretMark = "hush-hush"
	// sessionLifetime is how long a PLAIN login lasts on the listener without TLS.
	sessionLifetime = 3 * time.Second
)

func password(user string) string { return user + "-" + secretMark }

// A securedCluster is one broker with ACLs and four listeners. Its TLS listener requires a client certificate.
type securedCluster struct {
	*rig.Cluster
	authority *rig.Authority
}

func TestSecurity(t *testing.T) {
	users := map[string]string{}
	for _, user := range []string{"admin", "gateway", "newcomer", "writer", "reader", "stranger", "leaver", "keeper", "analyst"} {
		users[user] = password(user)
	}
	authority := rig.NewAuthority(t)
	s := securedCluster{rig.StartCluster(t, rig.ClusterOptions{Users: users, TLS: authority, Properties: map[string]string{
		"super.users":                       "User:ANONYMOUS;User:admin",
		"listener.name.ssl.ssl.client.auth": "required",
		"listener.name.sasl_plaintext.plain.connections.max.reauth.ms": fmt.Sprint(sessionLifetime.Milliseconds()),
	}}), authority}

	// These are the ACLs that docs/guides/security.md lists.
	for _, user := range []string{"gateway", "CN=gateway"} {
		s.allow(t, user, ledger.Topic, kadm.OpRead, kadm.OpWrite, kadm.OpCreate, kadm.OpDelete, kadm.OpDescribeConfigs)
		s.allow(t, user, deadLetters("orders"), kadm.OpWrite, kadm.OpCreate, kadm.OpDescribeConfigs)
		s.allow(t, user, "orders", kadm.OpRead, kadm.OpDescribeConfigs)
	}
	s.allow(t, "writer", "orders", kadm.OpWrite)
	s.allow(t, "reader", "orders", kadm.OpRead)

	// A revoked permission takes up to 30 seconds to take effect, so the other subtests run in the meantime.
	checkRevocation := s.revokeMidConnection(t)
	t.Run("preflight", s.testPreflight)
	t.Run("dead-letter topics", s.testDeadLetterTopics)
	t.Run("mechanisms", s.testMechanisms)
	t.Run("other clients", s.testOtherClients)
	t.Run("permissions", s.testPermissions)
	t.Run("reauthentication", s.testReauthentication)
	t.Run("borrowed login", s.testBorrowedLogin)
	t.Run("borrowed certificate", s.testBorrowedCertificate)
	t.Run("stalled logins", s.testStalledLogins)
	t.Run("client certificates", s.testClientCertificates)
	t.Run("certificate reload", s.testCertificateReload)
	t.Run("revocation", checkRevocation)
	t.Run("addresses", s.testAddresses)
}

func acls(user, prefix string, operations ...kadm.ACLOperation) *kadm.ACLBuilder {
	return kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed).Topics(prefix).Allow("User:" + user).AllowHosts("*").Operations(operations...)
}

// allow grants a user the operations on all topics that start with prefix, and waits until the broker has applied
// the ACLs.
func (s securedCluster) allow(t *testing.T, user, prefix string, operations ...kadm.ACLOperation) {
	t.Helper()
	_, err := s.Admin.CreateACLs(t.Context(), acls(user, prefix, operations...))
	rig.Must(t, err)
	s.awaitACLs(t, acls(user, prefix, operations...), len(operations))
}

func (s securedCluster) awaitACLs(t *testing.T, filter *kadm.ACLBuilder, want int) {
	t.Helper()
	rig.Eventually(t, "a change of ACLs", func(ctx context.Context) error {
		results, err := s.Admin.DescribeACLs(ctx, filter)
		found := 0
		for _, result := range results {
			found += len(result.Described)
		}
		if err == nil && found != want {
			return fmt.Errorf("%d match, want %d", found, want)
		}
		return err
	})
}

func (s securedCluster) newTopic(t *testing.T) string {
	t.Helper()
	topic := rig.Name("orders") + ".events" // The suffix stops a prefixed ACL for one topic from matching another.
	s.CreateTopic(t, topic, 1, nil)
	return topic
}

// kafkaSection returns the kafka section of gateway.yaml. It makes the gateway authenticate as user, with SASL or
// with a client certificate, depending on the listener.
func (s securedCluster) kafkaSection(t *testing.T, listener rig.Listener, user string) string {
	login := fmt.Sprintf("sasl: {mechanism: SCRAM-SHA-512, username: %s, password: %s}", user, password(user))
	switch listener {
	case rig.TLS:
		own := s.authority.Issue(t, user)
		return fmt.Sprintf("kafka: {tls: {ca_file: %q, cert_file: %q, key_file: %q}}\n", s.authority.CertFile, own.CertFile, own.KeyFile)
	case rig.SASLTLS:
		return fmt.Sprintf("kafka: {tls: {ca_file: %q}, %s}\n", s.authority.CertFile, login)
	default:
		return "kafka: {" + login + "}\n"
	}
}

// proxyTLS returns the keys of proxy.tls for a certificate.
func proxyTLS(c rig.Certificate) string {
	return fmt.Sprintf("cert_file: %q, key_file: %q", c.CertFile, c.KeyFile)
}

// start runs a gateway, and fails the test if it logs a secret.
func (s securedCluster) start(t *testing.T, listener rig.Listener, config string, topics ...string) *rig.Gateway {
	t.Helper()
	gateway := s.StartGateway(t, rig.GatewayOptions{Listener: listener, Config: config, Contracts: contracts(topics...)})
	t.Cleanup(func() {
		if gateway.Running() {
			if status := gateway.Stop(t); status != 0 {
				t.Errorf("the gateway exited with status %d", status)
			}
		}
		for _, secret := range []string{secretMark, "PRIVATE KEY", tokenHeader} {
			if strings.Contains(gateway.Log(), secret) {
				t.Errorf("the log holds the secret %q", secret)
			}
		}
	})
	return gateway
}

// startForNewTopic creates a topic, and starts a gateway that has a contract for the topic and only the documented
// permissions.
func (s securedCluster) startForNewTopic(t *testing.T, listener rig.Listener, proxy string) (*rig.Gateway, string) {
	t.Helper()
	topic := s.newTopic(t)
	gateway := s.start(t, listener, s.kafkaSection(t, listener, "gateway")+"proxy: {"+proxy+"}\n", topic)
	if !strings.Contains(gateway.Log(), preflightPassed) {
		t.Error("the start-up check reports a problem with the documented permissions")
	}
	return gateway, topic
}

func plainAs(user string) sasl.Mechanism {
	return plain.Auth{User: user, Pass: password(user)}.AsMechanism()
}

func scramAs(user string) sasl.Mechanism {
	return scram.Auth{User: user, Pass: password(user)}.AsSha512Mechanism()
}

var tokenHeader = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))

// bearerAs returns an OAUTHBEARER mechanism with an unsigned 16 KB token, which is as large as a real token that
// lists many groups.
func bearerAs(user string) sasl.Mechanism {
	claims := fmt.Sprintf(`{"exp":%d,"sub":%q,"groups":%q}`, time.Now().Add(time.Hour).Unix(), user, strings.Repeat(secretMark, 1300))
	return oauth.Auth{Token: tokenHeader + "." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + "."}.AsMechanism()
}

// loggedIn returns an authenticated connection to the gateway, without TLS.
func loggedIn(t *testing.T, gateway *rig.Gateway, mechanism sasl.Mechanism) rawConn {
	t.Helper()
	w := dial(t, gateway.Addr, nil)
	_, err := w.login(t.Context(), mechanism)
	rig.Must(t, err)
	return w
}

func (w rawConn) ping() error {
	_, err := w.Request(context.Background(), &kmsg.ApiVersionsRequest{})
	return err
}
