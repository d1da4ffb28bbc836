// Package config reads gateway.yaml and resolves the policy cascade. A Config
// that loads has every default filled in and every path made usable from the
// working directory. Nothing in it prints a secret.
package config

import (
	"time"

	"contractgateway/contract"
)

// Config is the whole of gateway.yaml.
type Config struct {
	Kafka  Kafka
	Proxy  Proxy
	Limits Limits
	HTTP   HTTP
	// Registry is a database URL. Empty means SQLite under Data.
	Registry Secret
	Data     string
	// Contracts is the folder of contract files. Empty means none.
	Contracts string
	// Owners maps an owner's name to the routes by which it is paged.
	Owners map[string][]Route
	Rules  Rules
}

// Default is the configuration of an empty file.
func Default() *Config {
	return &Config{
		Proxy: Proxy{Listen: "127.0.0.1:9192", PortSpan: 100, Routing: RoutingPorts},
		Limits: Limits{
			MaxRequest:           100 << 20,
			MaxRequestBeforeAuth: 512 << 10,
			MaxDecompressed:      128 << 20,
			Memory:               512 << 20,
			MaxConnections:       10_000,
			IdleTimeout:          15 * time.Minute,
			DrainTimeout:         30 * time.Second,
		},
		HTTP: HTTP{Listen: "127.0.0.1:9180"},
	}
}

// Kafka is how the gateway reaches the brokers.
type Kafka struct {
	// Brokers may be empty in a file, because a flag can supply them.
	Brokers []string
	// TLS is nil for plain text.
	TLS *KafkaTLS
	// SASL is the gateway's own identity, or nil without one.
	SASL *SASL
}

// KafkaTLS is TLS towards the brokers. An empty CAFile uses the system's roots.
type KafkaTLS struct{ CAFile, CertFile, KeyFile, ServerName string }

// SASL is a user name and password, and how they are presented.
type SASL struct {
	Mechanism string
	Username  string
	Password  Secret
}

// The SASL mechanisms.
const (
	MechanismPlain       = "PLAIN"
	MechanismScramSHA256 = "SCRAM-SHA-256"
	MechanismScramSHA512 = "SCRAM-SHA-512"
)

// Proxy is how clients reach the gateway.
type Proxy struct {
	Listen string
	// AdvertisedHost may hold {node}. It is empty when the file names none.
	AdvertisedHost string
	AdvertisedPort AdvertisedPort
	PortSpan       int
	Routing        Routing
	// TLS is nil for plain text.
	TLS    *ProxyTLS
	Borrow Borrow
}

// AdvertisedPort is the port that clients are told. The zero value tells them
// the port that is bound.
type AdvertisedPort struct {
	Base int
	// AddNode adds the broker's node id to Base.
	AddNode bool
}

// For is the port to advertise for a broker that the gateway serves on boundPort.
func (p AdvertisedPort) For(node int32, boundPort int) int {
	switch {
	case p.Base == 0:
		return boundPort
	case p.AddNode:
		return p.Base + int(node)
	default:
		return p.Base
	}
}

// Routing is how the gateway tells which broker a connection is for.
type Routing string

// The values of proxy.routing.
const (
	RoutingPorts Routing = "ports"
	RoutingSNI   Routing = "sni"
)

// ProxyTLS is TLS towards clients.
type ProxyTLS struct {
	CertFile, KeyFile, ClientCAFile string
	// ClientAuth is empty exactly when ClientCAFile is.
	ClientAuth ClientAuth
}

// ClientAuth says whether a client must show a certificate.
type ClientAuth string

// The values of proxy.tls.client_auth.
const (
	ClientAuthRequired ClientAuth = "required"
	ClientAuthOptional ClientAuth = "optional"
)

// Borrow lists the gateway's credentials that client connections may use.
type Borrow struct{ SASL, Certificate bool }

// Limits bounds what clients can make the gateway hold. Sizes are in bytes.
type Limits struct {
	MaxRequest, MaxRequestBeforeAuth, MaxDecompressed, Memory int64
	MaxConnections                                            int
	IdleTimeout, DrainTimeout                                 time.Duration
}

// HTTP is the port for health, metrics, the API and the console.
type HTTP struct {
	Listen string
	// Probes is a further address, for health and metrics alone. Empty means none.
	Probes    string
	PublicURL string
	Tokens    []Token
}

// Token lets its holder use the HTTP port in a role.
type Token struct {
	Name, Role string
	// Topics holds the globs that a publish token is limited to.
	Topics []string
	Token  Secret
}

// Rules is the operator's part of the policy cascade.
type Rules struct {
	DefaultOwner string
	Defaults     contract.Policy
	// Topics and Overrides are searched in order, and the first match wins.
	Topics    []TopicRule
	Overrides []Override
	// Rollout is nil without one, and always as the file is read.
	Rollout *Rollout
}

// TopicRule sets policy for the topics that match a glob.
type TopicRule struct {
	Match  string
	Owner  string
	Policy contract.Policy
}

// Override is the operator's brake: a mode that beats every other level.
type Override struct {
	Match string
	Mode  contract.Mode
	// Until is zero for an override that lasts until it is removed.
	Until time.Time
	// SparesOff leaves alone the topics that would be off without it.
	SparesOff bool
	// By and Reason are empty for an override in the file.
	By, Reason string
}
