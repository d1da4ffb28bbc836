package client

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/tlsfiles"
	"contractgateway/internal/config"
)

const host = "kafka.test"

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// identity is a self-signed certificate for host, and so its own authority.
type identity struct{ cert, key []byte }

func newIdentity(t *testing.T, name string) identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{host},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return identity{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})}
}

// peer sets up the other side of a connection, which shows id unless it is empty.
func (id identity) peer(t *testing.T, trusted ...identity) *tls.Config {
	pool := x509.NewCertPool()
	for _, authority := range trusted {
		pool.AppendCertsFromPEM(authority.cert)
	}
	settings := &tls.Config{RootCAs: pool, ClientCAs: pool, ServerName: host, ClientAuth: tls.VerifyClientCertIfGiven}
	if id.cert != nil {
		pair, err := tls.X509KeyPair(id.cert, id.key)
		must(t, err)
		settings.Certificates = []tls.Certificate{pair}
		// A client would otherwise hold back a certificate that the server does not list.
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return settings
}

type files struct{ cert, key, ca string }

func newFiles(t *testing.T, own, trusted identity) files {
	dir := t.TempDir()
	f := files{filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), filepath.Join(dir, "ca.crt")}
	write(t, f.cert, own.cert)
	write(t, f.key, own.key)
	write(t, f.ca, trusted.cert)
	return f
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o600))
}

func (f files) proxy(auth config.ClientAuth) *config.ProxyTLS {
	settings := &config.ProxyTLS{CertFile: f.cert, KeyFile: f.key}
	if auth != "" {
		settings.ClientCAFile, settings.ClientAuth = f.ca, auth
	}
	return settings
}

func shownName(conn *tls.Conn) string {
	if shown := conn.ConnectionState().PeerCertificates; len(shown) > 0 {
		return shown[0].Subject.CommonName
	}
	return "nobody"
}

// handshake returns the name that the server showed, or "refused".
func handshake(server, client *tls.Config) string {
	near, far := net.Pipe()
	defer near.Close()
	go func() {
		defer far.Close()
		_, _ = tls.Server(far, server).Write([]byte{1})
	}()
	conn := tls.Client(near, client)
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return "refused"
	}
	return shownName(conn)
}

func TestClientAuth(t *testing.T) {
	gateway, client, stranger := newIdentity(t, "gateway"), newIdentity(t, "client"), newIdentity(t, "stranger")
	for auth, want := range map[config.ClientAuth]string{
		"":                        "gateway gateway gateway",
		config.ClientAuthOptional: "gateway gateway refused",
		config.ClientAuthRequired: "gateway refused refused",
	} {
		server, err := ServerTLS(newFiles(t, gateway, client).proxy(auth), quiet)
		must(t, err)
		var got []string
		for _, id := range []identity{client, {}, stranger} {
			got = append(got, handshake(server, id.peer(t, gateway)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("client_auth %q: a known, no and an unknown certificate got %q", auth, got)
		}
	}
}

func TestChangedFilesAreLoadedOnceTheyAreWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, renewed, client, newClient := newIdentity(t, "old"), newIdentity(t, "new"), newIdentity(t, "client"), newIdentity(t, "new client")
		var logs bytes.Buffer
		f := newFiles(t, old, client)
		server, err := ServerTLS(f.proxy(config.ClientAuthRequired), slog.New(slog.NewTextHandler(&logs, nil)))
		must(t, err)
		step := func(name string, id identity, want string, complaints int) {
			t.Helper()
			time.Sleep(tlsfiles.RecheckAfter)
			got := handshake(server, id.peer(t, old, renewed))
			if logged := strings.Count(logs.String(), "level=ERROR"); got != want || logged != complaints {
				t.Errorf("%s: got %q with %d complaints, want %q with %d", name, got, logged, want, complaints)
			}
		}
		write(t, f.cert, renewed.cert)
		step("a certificate without its key", client, "old", 1)
		step("still without", client, "old", 1)
		write(t, f.key, renewed.key)
		step("with its key", client, "new", 1)

		for complaints := 2; complaints <= 3; complaints++ {
			must(t, os.Remove(f.ca))
			step("no authorities", client, "new", complaints)
			write(t, f.ca, client.cert)
			step("authorities back", client, "new", complaints)
		}
		write(t, f.ca, newClient.cert)
		step("the old authority's client", client, "refused", 3)
		step("the new authority's client", newClient, "new", 3)
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	id := newIdentity(t, "gateway")
	for name, save := range map[string]func([]byte) []byte{
		"with a BOM and CRLF": func(data []byte) []byte { return []byte("\uFEFF" + strings.ReplaceAll(string(data), "\n", "\r\n")) },
		"with a preamble":     func(data []byte) []byte { return append([]byte("\nBag Attributes\n    friendlyName: x\n"), data...) },
		"without a last line": bytes.TrimSpace,
		"all in one":          func([]byte) []byte { return []byte(string(id.key) + string(id.cert)) },
	} {
		saved := identity{save(id.cert), save(id.key)}
		server, err := ServerTLS(newFiles(t, saved, saved).proxy(config.ClientAuthRequired), quiet)
		if err != nil || handshake(server, id.peer(t, id)) != "gateway" {
			t.Errorf("%s: no handshake (%v)", name, err)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	id, other := newIdentity(t, "gateway"), newIdentity(t, "other")
	missing := newFiles(t, id, id)
	must(t, os.Remove(missing.cert))
	for want, f := range map[string]files{
		"tls.crt: no such file":       missing,
		"tls.key must hold":           newFiles(t, identity{id.cert, other.key}, id),
		"ca.crt holds no certificate": newFiles(t, id, identity{cert: id.key}),
	} {
		_, serverErr := ServerTLS(f.proxy(config.ClientAuthRequired), quiet)
		_, brokersErr := NewBrokers(config.Kafka{TLS: &config.KafkaTLS{CertFile: f.cert, KeyFile: f.key, CAFile: f.ca}}, quiet)
		for section, err := range map[string]error{"proxy.tls: ": serverErr, "kafka.tls: ": brokersErr} {
			if err == nil || !strings.HasPrefix(err.Error(), section) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s...%s", err, section, want)
			}
		}
	}
}

func TestDialShowsTheCertificateOnlyIfAsked(t *testing.T) {
	gateway, renewed, broker := newIdentity(t, "gateway"), newIdentity(t, "renewed"), newIdentity(t, "broker")
	listener, err := tls.Listen("tcp", "127.0.0.1:0", broker.peer(t, gateway, renewed))
	must(t, err)
	defer listener.Close()
	seen := make(chan string, 8)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if conn.(*tls.Conn).Handshake() == nil {
				seen <- shownName(conn.(*tls.Conn))
			}
			conn.Close()
		}
	}()
	f := newFiles(t, gateway, broker)
	settings := &config.KafkaTLS{CertFile: f.cert, KeyFile: f.key, CAFile: f.ca, ServerName: host}
	brokers, err := NewBrokers(config.Kafka{TLS: settings}, quiet)
	must(t, err)
	dial := func(show bool, want string) {
		t.Helper()
		conn, err := brokers.Dial(t.Context(), listener.Addr().String(), show)
		must(t, err)
		defer conn.Close()
		if got := <-seen; got != want {
			t.Errorf("the broker saw %s, want %s", got, want)
		}
	}
	dial(true, "gateway")
	dial(false, "nobody")
	write(t, f.cert, renewed.cert)
	write(t, f.key, renewed.key)
	brokers.files.Recheck()
	dial(true, "renewed")

	for name, unverifiable := range map[string]*config.KafkaTLS{"another name": {CAFile: f.ca}, "another authority": {CAFile: f.cert, ServerName: host}} {
		brokers, err := NewBrokers(config.Kafka{TLS: unverifiable}, quiet)
		must(t, err)
		if _, err := brokers.Dial(t.Context(), listener.Addr().String(), true); !errors.As(err, new(*tls.CertificateVerificationError)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheGatewaysClientAuthenticates(t *testing.T) {
	gateway, broker := newIdentity(t, "gateway"), newIdentity(t, "broker")
	f := newFiles(t, gateway, broker)
	for _, mechanism := range []string{config.MechanismPlain, config.MechanismScramSHA256, config.MechanismScramSHA512} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			settings := config.Kafka{SASL: &config.SASL{Mechanism: mechanism, Username: "gateway", Password: "s3cret"}}
			options := []kfake.Opt{kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser(mechanism, "gateway", "s3cret")}
			if mechanism == config.MechanismPlain {
				mutual := broker.peer(t, gateway)
				mutual.ClientAuth = tls.RequireAndVerifyClientCert
				options = append(options, kfake.TLS(mutual))
				settings.TLS = &config.KafkaTLS{CertFile: f.cert, KeyFile: f.key, CAFile: f.ca, ServerName: host}
			}
			cluster, err := kfake.NewCluster(options...)
			must(t, err)
			defer cluster.Close()
			settings.Brokers = cluster.ListenAddrs()
			ping := func() error {
				brokers, err := NewBrokers(settings, quiet)
				must(t, err)
				client, err := kgo.NewClient(brokers.ClientOptions()...)
				must(t, err)
				defer client.Close()
				return client.Ping(t.Context())
			}
			must(t, ping())
			settings.SASL = nil
			if ping() == nil {
				t.Error("the broker let in a client without credentials")
			}
		})
	}
}

func TestPrincipalIsWhomKafkaSees(t *testing.T) {
	own := newIdentity(t, "gateway, east")
	dir := t.TempDir()
	certified := &config.KafkaTLS{CertFile: filepath.Join(dir, "cert"), KeyFile: filepath.Join(dir, "key")}
	write(t, certified.CertFile, own.cert)
	write(t, certified.KeyFile, own.key)
	for want, settings := range map[string]config.Kafka{
		Anonymous:                {TLS: &config.KafkaTLS{}},
		`User:CN=gateway\, east`: {TLS: certified},
		"User:ann":               {TLS: certified, SASL: &config.SASL{Username: "ann"}},
	} {
		brokers, err := NewBrokers(settings, quiet)
		must(t, err)
		if brokers.Principal() != want {
			t.Errorf("the principal is %s, want %s", brokers.Principal(), want)
		}
	}
}
