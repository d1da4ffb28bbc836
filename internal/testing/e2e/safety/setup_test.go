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

// contracts gives each topic one that needs no header.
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
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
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

// franz returns an idempotent producer to partition 0, unless a record names another.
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

// trusting returns a client's TLS settings.
func trusting(t *testing.T, authority *rig.Authority, own ...rig.Certificate) *tls.Config {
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

// A wire is one connection that sends just what a test gives it. Unlike a
// client library, it never reconnects, retries, or looks at its rights first.
type wire struct{ net.Conn }

func connect(address string, secure *tls.Config) (wire, error) {
	var socket net.Conn
	var err error
	if secure == nil {
		socket, err = net.Dial("tcp", address)
	} else {
		socket, err = tls.Dial("tcp", address, secure)
	}
	if err != nil {
		return wire{}, err
	}
	return wire{socket}, socket.SetDeadline(time.Now().Add(2 * rig.Patience))
}

func dial(t *testing.T, address string, secure *tls.Config) wire {
	t.Helper()
	w, err := connect(address, secure)
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func frame(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("wire")).AppendRequest(nil, request, 0)
}

// receive reads the answer to a request, whose version must not be flexible.
func (w wire) receive(request kmsg.Request) (kmsg.Response, error) {
	var head [8]byte
	if _, err := io.ReadFull(w, head[:]); err != nil {
		return nil, err
	}
	body := make([]byte, binary.BigEndian.Uint32(head[:])-4)
	if _, err := io.ReadFull(w, body); err != nil {
		return nil, err
	}
	answer := request.ResponseKind()
	return answer, answer.ReadFrom(body)
}

// Request implements [kmsg.Requestor].
func (w wire) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	if _, err := w.Write(frame(request)); err != nil {
		return nil, err
	}
	return w.receive(request)
}

// login returns how long the broker lets the session last, or zero for no limit.
func (w wire) login(ctx context.Context, mechanism sasl.Mechanism) (lifetime time.Duration, err error) {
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
func (w wire) produce(topic string, values ...string) error {
	return produced(w.Request(context.Background(), produceRequest(topic, values...)))
}

func produced(answer kmsg.Response, err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", errClosed, err)
	}
	return kerr.ErrorForCode(answer.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
}

var errClosed = errors.New("the connection gave no answer")

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) || errors.Is(got, os.ErrDeadlineExceeded) {
		t.Errorf("%s: %v, want %v", what, got, want)
	}
}
