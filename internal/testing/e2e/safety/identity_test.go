//go:build e2e

package safety

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/clients"
	"contractgateway/internal/testing/e2e/rig"
)

func (s securedCluster) testMechanisms(t *testing.T) {
	gateway, topic := s.startForNewTopic(t, rig.SASLTLS, "tls: {"+proxyTLS(s.authority.Issue(t, "proxy", "127.0.0.1"))+"}")
	secure := clientTLS(t, s.authority)
	for _, as := range []func(string) sasl.Mechanism{plainAs, scramAs, bearerAs} {
		rig.Must(t, sendBoth(rig.Context(t), franz(t, gateway.Addr, kgo.DialTLSConfig(secure), kgo.SASL(as("writer"))), topic))

		w := dial(t, gateway.Addr, secure)
		_, err := w.login(t.Context(), as("reader"))
		rig.Must(t, err)
		wantError(t, "a reader's write under "+as("").Name(), w.produce(topic, good, bad), kerr.TopicAuthorizationFailed)
	}
	for _, wrong := range []sasl.Mechanism{
		plain.Auth{User: "writer", Pass: password("wrong")}.AsMechanism(),
		scram.Auth{User: "writer", Pass: password("wrong")}.AsSha512Mechanism(),
	} {
		w := dial(t, gateway.Addr, secure)
		_, err := w.login(t.Context(), wrong)
		wantError(t, "a wrong password under "+wrong.Name(), err, kerr.SaslAuthenticationFailed)
		wantError(t, "a write after it", w.produce(topic, bad), errClosed)
	}
	wantStored(t, s.Cluster, topic, 3, 3)
	for _, letter := range s.Read(t, deadLetters(topic)) {
		if !slices.ContainsFunc(letter.Headers, func(h kgo.RecordHeader) bool { return h.Key == "gateway.producer" && string(h.Value) == "writer" }) {
			t.Errorf("a dead letter has the headers %q, want the producer writer", letter.Headers)
		}
	}
}

func (s securedCluster) testOtherClients(t *testing.T) {
	gateway, topic := s.startForNewTopic(t, rig.SASLTLS, "tls: {"+proxyTLS(s.authority.Issue(t, "proxy", "127.0.0.1"))+"}")
	records := []audit.Record{{Key: []byte("1"), Value: []byte(good)}, {Key: []byte("2"), Value: []byte(bad)}}
	for mechanism, client := range map[string]clients.Client{"PLAIN": clients.Kcat, "SCRAM-SHA-512": clients.Java} {
		outcome, err := client.Produce(rig.Context(t), clients.ProduceJob{Topic: topic, Records: slices.Values(records), Connection: clients.Connection{
			Bootstrap: gateway.Addr, CAFile: s.authority.CertFile, Mechanism: mechanism, User: "writer", Password: password("writer"),
		}})
		if err != nil || len(outcome.Failures) > 0 {
			t.Errorf("%s: %v, failures %v", client.Name, err, outcome.Failures)
		}
	}
	wantStored(t, s.Cluster, topic, 2, 2)
}

var countLine = regexp.MustCompile(`msg=records accepted=(\d+) flagged=(\d+) diverted=(\d+) rejected=(\d+)`)

// stopAndCount stops the gateway, and returns the total of the accepted, flagged, diverted and rejected records
// that it logged.
func stopAndCount(t *testing.T, gateway *rig.Gateway) (total int) {
	t.Helper()
	gateway.Stop(t)
	for _, line := range countLine.FindAllStringSubmatch(gateway.Log(), -1) {
		for _, text := range line[1:] {
			count, err := strconv.Atoi(text)
			rig.Must(t, err)
			total += count
		}
	}
	return total
}

func (s securedCluster) testPermissions(t *testing.T) {
	gateway, topic := s.startForNewTopic(t, rig.SASL, "")
	// The gateway's own user may write to the topic, but clients must not gain that permission through the
	// gateway.
	s.allow(t, "gateway", topic, kadm.OpWrite)
	wantError(t, "a write with no login", dial(t, gateway.Addr, nil).produce(topic, bad), errClosed)
	for _, user := range []string{"reader", "stranger"} {
		w := loggedIn(t, gateway, scramAs(user))
		for _, values := range [][]string{{good}, {bad}, {good, bad}} {
			wantError(t, fmt.Sprint(user, " writes ", values), w.produce(topic, values...), kerr.TopicAuthorizationFailed)
		}
		silent := produceRequest(topic, good, bad)
		silent.Acks = 0
		_, err := w.Write(frame(silent))
		rig.Must(t, err)
		_ = w.ping() // A response or a closed connection shows that the write has been handled.
	}
	rig.Must(t, loggedIn(t, gateway, scramAs("writer")).produce(topic, good, bad))
	wantError(t, "a super user's write to the dead letters",
		loggedIn(t, gateway, scramAs("admin")).produce(deadLetters(topic), good), kerr.TopicAuthorizationFailed)

	wantStored(t, s.Cluster, topic, 1, 1)
	if got := stopAndCount(t, gateway); got != 2 {
		t.Errorf("%d records were counted, want the writer's 2", got)
	}
	if !strings.Contains(gateway.Log(), "did not log in") {
		t.Error("the log does not say why the connection with no login ended")
	}
}

// revokeMidConnection revokes a user's Write permission while the user keeps sending batches of only bad records.
// Those records never reach a broker, so the gateway must notice the revocation itself. The returned function
// checks the result.
func (s securedCluster) revokeMidConnection(t *testing.T) func(*testing.T) {
	const promised = 30 * time.Second
	gateway, topic := s.startForNewTopic(t, rig.SASL, "")
	s.allow(t, "leaver", topic, kadm.OpWrite)
	w := loggedIn(t, gateway, scramAs("leaver"))
	rig.Must(t, w.produce(topic, bad))
	_, err := s.Admin.DeleteACLs(t.Context(), acls("leaver", topic, kadm.OpWrite))
	rig.Must(t, err)
	s.awaitACLs(t, acls("leaver", topic, kadm.OpWrite), 0)
	revoked := time.Now()

	acknowledged, ended := 1, make(chan error, 1)
	go func() {
		for range time.Tick(200 * time.Millisecond) {
			late := time.Since(revoked) >= promised
			if err := w.produce(topic, bad); err != nil || late {
				ended <- err
				return
			}
			acknowledged++
		}
	}()
	return func(t *testing.T) {
		wantError(t, "a write 30 seconds after the permission was revoked", <-ended, kerr.TopicAuthorizationFailed)
		wantError(t, "the next write", w.produce(topic, good, bad), kerr.TopicAuthorizationFailed)
		wantStored(t, s.Cluster, topic, 0, acknowledged)
		if got := stopAndCount(t, gateway); got != acknowledged {
			t.Errorf("%d records were counted, want the %d that were acknowledged", got, acknowledged)
		}
	}
}

func (s securedCluster) testReauthentication(t *testing.T) {
	gateway, topic := s.startForNewTopic(t, rig.SASL, "")
	// Creating the dead-letter topic could take longer than a PLAIN session lasts, so the first write uses SCRAM,
	// whose sessions do not expire here.
	rig.Must(t, loggedIn(t, gateway, scramAs("writer")).produce(topic, good, bad))
	lapsing, renewing := loggedIn(t, gateway, plainAs("writer")), loggedIn(t, gateway, plainAs("writer"))
	sent := 1
	for began := time.Now(); time.Since(began) < sessionLifetime; sent++ {
		// Kafka refuses to reauthenticate a connection twice within one second.
		<-time.After(1100 * time.Millisecond)
		lifetime, err := renewing.login(t.Context(), plainAs("writer"))
		rig.Must(t, err)
		if lifetime != sessionLifetime {
			t.Fatalf("the session lasts %s, want the broker's %s", lifetime, sessionLifetime)
		}
		rig.Must(t, renewing.produce(topic, good, bad))
	}
	wantError(t, "a write in a session that has ended", lapsing.produce(topic, bad), errClosed)

	swapping := loggedIn(t, gateway, plainAs("reader"))
	if _, err := swapping.login(t.Context(), plainAs("writer")); err == nil {
		t.Error("a connection changed its user")
	}
	wantStored(t, s.Cluster, topic, sent, sent)
}

func (s securedCluster) testBorrowedLogin(t *testing.T) {
	topic := s.newTopic(t)
	s.allow(t, "gateway", topic, kadm.OpWrite)
	config := strings.Replace(s.kafkaSection(t, rig.SASL, "gateway"), "SCRAM-SHA-512", "PLAIN", 1)
	gateway := s.start(t, rig.SASL, config+"proxy: {borrow_gateway_identity: [sasl]}\n", topic)

	rig.Must(t, loggedIn(t, gateway, scramAs("writer")).produce(topic, bad)) // This write creates the dead-letter topic.
	w := dial(t, gateway.Addr, nil)
	rig.Must(t, w.produce(topic, good))
	wantError(t, "a write by a client with its own login", loggedIn(t, gateway, scramAs("reader")).produce(topic, good), kerr.TopicAuthorizationFailed)
	<-time.After(sessionLifetime) // The gateway must renew the session for the client.
	rig.Must(t, w.produce(topic, good, bad))
	wantStored(t, s.Cluster, topic, 2, 2)
}

func (s securedCluster) testBorrowedCertificate(t *testing.T) {
	keeping, kept := s.startForNewTopic(t, rig.TLS, "")
	lending, lent := s.startForNewTopic(t, rig.TLS, "borrow_gateway_identity: [certificate]")
	s.allow(t, "CN=gateway", "orders", kadm.OpWrite)

	wantError(t, "a write without the gateway's certificate", dial(t, keeping.Addr, nil).produce(kept, good, bad), errClosed)
	awaitLog(t, keeping, "borrow_gateway_identity")
	rig.Must(t, sendBoth(rig.Context(t), franz(t, lending.Addr), lent))
	wantStored(t, s.Cluster, kept, 0, 0)
	wantStored(t, s.Cluster, lent, 1, 1)
}

// Anyone can start a SASL login, so logins that are never finished must not delay other clients.
func (s securedCluster) testStalledLogins(t *testing.T) {
	gateway, topic := s.startForNewTopic(t, rig.SASL, "")
	large := frame(&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: bytes.Repeat([]byte{'a'}, 500<<10)})
	for range 40 {
		w := dial(t, gateway.Addr, nil)
		_, err := w.Request(t.Context(), &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})
		rig.Must(t, err)
		_, err = w.Write(large[:8<<10])
		rig.Must(t, err)
	}
	rig.Must(t, loggedIn(t, gateway, scramAs("writer")).produce(topic, good))
	if strings.Contains(gateway.Log(), "stalled") {
		t.Error("the writer got in only once stalled logins had timed out")
	}

	tooLarge := &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: bytes.Repeat([]byte(secretMark), 64<<10)}
	if _, err := dial(t, gateway.Addr, nil).Request(t.Context(), tooLarge); err == nil {
		t.Error("a login over the limit got a response")
	}
	awaitLog(t, gateway, "limits.max_request_before_auth")
}
