//go:build e2e

package safety

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/rig"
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
	rig.Must(t, err)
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
	rig.Must(t, err)
	settings := &tls.Config{RootCAs: x509.NewCertPool()}
	settings.RootCAs.AppendCertsFromPEM(text)
	for _, certificate := range own {
		pair, err := tls.LoadX509KeyPair(certificate.CertFile, certificate.KeyFile)
		rig.Must(t, err)
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return settings
}
