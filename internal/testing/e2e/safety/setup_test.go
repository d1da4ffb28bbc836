//go:build e2e

package safety

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/transport/kafka/batch"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	good = `{"total":1}`
	bad  = `{"total":"one"}`
)

// contracts returns a contract file for each topic. The contracts set default_version, so records need no version
// header.
func contracts(topics ...string) map[string]string {
	files := map[string]string{}
	for _, topic := range topics {
		files[topic+".yaml"] = "topic: " + topic + "\nversion: 1\nowner: payments\nfields: {total: number}\npolicy: {default_version: 1}\n"
	}
	return files
}

func deadLetters(topic string) string { return "dead-letter." + topic }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Timeout)
	t.Cleanup(cancel)
	return ctx
}

func awaitLog(t *testing.T, gateway *rig.Gateway, text string) {
	t.Helper()
	rig.Eventually(t, "the gateway to log "+text, func(context.Context) error { return logged(gateway, text) })
}

func logged(gateway *rig.Gateway, text string) error {
	if !strings.Contains(gateway.Log(), text) {
		return fmt.Errorf("the log lacks %q", text)
	}
	return nil
}

func wantStored(t *testing.T, kafka *rig.Cluster, topic string, records, letters int) {
	t.Helper()
	if r, l := len(kafka.Read(t, topic)), len(kafka.Read(t, deadLetters(topic))); r != records || l != letters {
		t.Errorf("%s has %d records and %d dead letters, want %d and %d", topic, r, l, records, letters)
	}
}

// franz returns an idempotent producer that writes to partition 0, unless a record specifies another partition.
func franz(t *testing.T, address string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(address), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// sendBoth sends one good record and one bad one.
func sendBoth(ctx context.Context, client *kgo.Client, topic string) error {
	return client.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte(good)}, &kgo.Record{Topic: topic, Value: []byte(bad)}).FirstErr()
}

// clientTLS returns a client's TLS configuration that trusts the authority, and presents the certificate own if
// one is given.
func clientTLS(t *testing.T, authority *rig.Authority, own ...rig.Certificate) *tls.Config {
	t.Helper()
	text, err := os.ReadFile(authority.CertFile)
	must(t, err)
	settings := &tls.Config{RootCAs: x509.NewCertPool()}
	settings.RootCAs.AppendCertsFromPEM(text)
	for _, certificate := range own {
		pair, err := tls.LoadX509KeyPair(certificate.CertFile, certificate.KeyFile)
		must(t, err)
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return settings
}

// A rawConn is a Kafka connection that sends only the requests that a test gives it. Unlike a client library, it
// never reconnects, retries, or checks its permissions with a Metadata request.
type rawConn struct{ net.Conn }

func connect(address string, secure *tls.Config) (rawConn, error) {
	var socket net.Conn
	var err error
	if secure == nil {
		socket, err = net.Dial("tcp", address)
	} else {
		socket, err = tls.Dial("tcp", address, secure)
	}
	if err != nil {
		return rawConn{}, err
	}
	return rawConn{socket}, socket.SetDeadline(time.Now().Add(2 * rig.Timeout))
}

func dial(t *testing.T, address string, secure *tls.Config) rawConn {
	t.Helper()
	w, err := connect(address, secure)
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func frame(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("wire")).AppendRequest(nil, request, 0)
}

// receive reads the response to a request. The request must use a version without flexible encoding (KIP-482).
func (w rawConn) receive(request kmsg.Request) (kmsg.Response, error) {
	var head [8]byte
	if _, err := io.ReadFull(w, head[:]); err != nil {
		return nil, err
	}
	body := make([]byte, binary.BigEndian.Uint32(head[:])-4)
	if _, err := io.ReadFull(w, body); err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	return response, response.ReadFrom(body)
}

// Request implements [kmsg.Requestor].
func (w rawConn) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	if _, err := w.Write(frame(request)); err != nil {
		return nil, err
	}
	return w.receive(request)
}

// login authenticates with SASL, and returns the session lifetime that the broker grants, or zero if there is no
// limit.
func (w rawConn) login(ctx context.Context, mechanism sasl.Mechanism) (lifetime time.Duration, err error) {
	offer, err := (&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism.Name()}).RequestWith(ctx, w)
	if err == nil {
		err = kerr.ErrorForCode(offer.ErrorCode)
	}
	if err != nil {
		return 0, err
	}
	session, token, err := mechanism.Authenticate(ctx, "")
	for done := false; err == nil && !done; {
		var reply *kmsg.SASLAuthenticateResponse
		if reply, err = (&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: token}).RequestWith(ctx, w); err != nil {
			break
		}
		if err = kerr.ErrorForCode(reply.ErrorCode); err == nil {
			lifetime = time.Duration(reply.SessionLifetimeMillis) * time.Millisecond
			done, token, err = session.Challenge(reply.SASLAuthBytes)
		}
	}
	return lifetime, err
}

func produceRequest(topic string, values ...string) *kmsg.ProduceRequest {
	var records [][]byte
	for _, value := range values {
		records = append(records, []byte(value))
	}
	return &kmsg.ProduceRequest{Version: 8, Acks: -1, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.New(records, time.Now())}}},
	}}
}

// produce sends one batch to partition 0.
func (w rawConn) produce(topic string, values ...string) error {
	return produceError(w.Request(context.Background(), produceRequest(topic, values...)))
}

func produceError(response kmsg.Response, err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", errClosed, err)
	}
	return kerr.ErrorForCode(response.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
}

var errClosed = errors.New("the connection gave no response")

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) || errors.Is(got, os.ErrDeadlineExceeded) {
		t.Errorf("%s: %v, want %v", what, got, want)
	}
}
