// Package client holds what the gateway's Kafka clients have in common: credentials and TLS, retries, topic
// metadata, a shared producer, and a reader for stored records. It mostly sends raw protocol requests,
// because franz-go's helpers may return cached metadata, or hide that a topic was deleted and created again.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/asn1"
	"log/slog"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"contractgateway/internal/base/tlsfiles"
	"contractgateway/internal/config"
	"contractgateway/internal/transport/kafka/socket"
)

// ClientID names the gateway's own requests in the brokers' logs and quotas.
const ClientID = "contract-gateway"

// Anonymous is the principal of a client with no credentials.
const Anonymous = "User:ANONYMOUS"

const dialTimeout = 10 * time.Second

// Brokers opens connections to one Kafka cluster.
type Brokers struct {
	settings config.Kafka
	// files is nil if TLS is off.
	files *tlsfiles.Files
}

// NewBrokers loads the TLS files that settings names. They are loaded again whenever they change.
func NewBrokers(settings config.Kafka, log *slog.Logger) (*Brokers, error) {
	b := &Brokers{settings: settings}
	if t := settings.TLS; t != nil {
		var err error
		if b.files, err = tlsfiles.Open("kafka.tls", t.CertFile, t.KeyFile, t.CAFile, log); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// ClientOptions sets up a client with the gateway's own identity.
func (b *Brokers) ClientOptions() []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(b.settings.Brokers...),
		kgo.ClientID(ClientID),
		kgo.DisableClientMetrics(),
		kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) { return b.Dial(ctx, address, true) }),
	}
	if mechanism := b.Mechanism(); mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	return options
}

// Mechanism returns the gateway's SASL credentials, or nil if SASL is not configured.
func (b *Brokers) Mechanism() sasl.Mechanism {
	s := b.settings.SASL
	switch {
	case s == nil:
		return nil
	case s.Mechanism == config.MechanismScramSHA256:
		return scram.Auth{User: s.Username, Pass: string(s.Password)}.AsSha256Mechanism()
	case s.Mechanism == config.MechanismScramSHA512:
		return scram.Auth{User: s.Username, Pass: string(s.Password)}.AsSha512Mechanism()
	}
	return plain.Auth{User: s.Username, Pass: string(s.Password)}.AsMechanism()
}

// Principal returns the gateway's name in ACLs. It is wrong if the brokers have custom principal mapping rules.
func (b *Brokers) Principal() string {
	if b.settings.SASL != nil {
		return "User:" + b.settings.SASL.Username
	}
	if b.files != nil {
		// Use the raw subject, because the parsed subject loses the order of its attributes, which Kafka keeps.
		var subject pkix.RDNSequence
		if own := b.files.Current().Certificates; own != nil && own[0].Leaf != nil {
			if _, err := asn1.Unmarshal(own[0].Leaf.RawSubject, &subject); err == nil {
				return "User:" + subject.String()
			}
		}
	}
	return Anonymous
}

// Dial connects to a broker. It presents the gateway's client certificate only if showCertificate is set.
func (b *Brokers) Dial(ctx context.Context, address string, showCertificate bool) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	dialled, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	plain := socket.Wrap(dialled)
	if b.files == nil {
		return plain, nil
	}
	host, _, _ := net.SplitHostPort(address) // The address is valid, since the dial succeeded.
	current := b.files.Current()
	settings := &tls.Config{RootCAs: current.Authorities, ServerName: cmp.Or(b.settings.TLS.ServerName, host)}
	if showCertificate {
		settings.Certificates = current.Certificates
	}
	secured := tls.Client(plain, settings)
	if err := secured.HandshakeContext(ctx); err != nil {
		plain.Close()
		return nil, err
	}
	return secured, nil
}

// ServerTLS returns the TLS configuration of the proxy's listener. Its files are loaded again whenever they change.
func ServerTLS(settings *config.ProxyTLS, log *slog.Logger) (*tls.Config, error) {
	files, err := tlsfiles.Open("proxy.tls", settings.CertFile, settings.KeyFile, settings.ClientCAFile, log)
	if err != nil {
		return nil, err
	}
	clientAuth := map[config.ClientAuth]tls.ClientAuthType{
		config.ClientAuthRequired: tls.RequireAndVerifyClientCert,
		config.ClientAuthOptional: tls.VerifyClientCertIfGiven,
	}[settings.ClientAuth]
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := files.Current()
		return &tls.Config{Certificates: current.Certificates, ClientCAs: current.Authorities, ClientAuth: clientAuth}, nil
	}}, nil
}
