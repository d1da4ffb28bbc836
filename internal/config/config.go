// Package config reads gateway.yaml, and resolves the policy cascade: the levels, from built-in defaults to overrides,
// that decide a topic's policy. A loaded Config has every default filled in, and its paths work from the current
// directory. Printing it shows no secret.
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
	// SchemaRegistry is nil if there is none.
	SchemaRegistry *SchemaRegistry
	// Registry is a database URL. Empty means SQLite under Data.
	Registry Secret
	Data     string
	// Contracts is the folder of contract files. Empty means none.
	Contracts string
	// Owners maps an owner's name to the routes by which it is paged.
	Owners map[string][]Route
	Rules  Rules
}

// Default returns the configuration that an empty file gives.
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
	// SASL is the gateway's own Kafka login. It is nil if the gateway does not use SASL.
	SASL *SASL
}

// KafkaTLS is TLS towards the brokers or the Schema Registry. An empty CAFile uses the system's roots.
type KafkaTLS struct{ CAFile, CertFile, KeyFile, ServerName string }

// SASL holds a SASL mechanism and its credentials.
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
	// AdvertisedHost may contain {node}, the broker's node id. It is empty if the file does not set it.
	AdvertisedHost string
	AdvertisedPort AdvertisedPort
	PortSpan       int
	Routing        Routing
	// TLS is nil for plain text.
	TLS    *ProxyTLS
	Borrow Borrow
}

// AdvertisedPort is the port that the gateway advertises to clients for a broker. The zero value advertises the port on
// which the gateway listens for that broker.
type AdvertisedPort struct {
	Base int
	// AddNode adds the broker's node id to Base.
	AddNode bool
}

// For returns the port to advertise for a broker that the gateway serves on boundPort.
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

// ClientAuth says whether a client must present a certificate.
type ClientAuth string

// The values of proxy.tls.client_auth.
const (
	ClientAuthRequired ClientAuth = "required"
	ClientAuthOptional ClientAuth = "optional"
)

// Borrow says which of the gateway's own credentials are used on the broker connections that it opens for clients.
type Borrow struct{ SASL, Certificate bool }

// Limits bounds the memory and the connections that clients can use. Sizes are in bytes.
type Limits struct {
	MaxRequest, MaxRequestBeforeAuth, MaxDecompressed, Memory int64
	MaxConnections                                            int
	IdleTimeout, DrainTimeout                                 time.Duration
}

// HTTP is the port for health, metrics, the API and the console.
type HTTP struct {
	Listen string
	// Probes is a second address, which serves only health checks and metrics. Empty means none.
	Probes    string
	PublicURL string
	Tokens    []Token
}

// Token is a bearer token for the HTTP port, with the role that it grants.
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
	// Rollout is nil if there is no rollout. Load never sets it, because a rollout is stored in the registry.
	Rollout *Rollout
}

// TopicRule sets policy for the topics that match a glob.
type TopicRule struct {
	Match  string
	Owner  string
	Policy contract.Policy
}

// Override sets the mode of the matching topics, with precedence over every other level of the cascade.
type Override struct {
	Match string
	Mode  contract.Mode
	// Until is zero for an override that lasts until it is removed.
	Until time.Time
	// SkipsOffTopics keeps the override from applying to topics whose mode would otherwise be off.
	SkipsOffTopics bool
	// NeedsContract keeps the override from applying to topics without a contract.
	NeedsContract bool
	// By and Reason are empty for an override in the file.
	By, Reason string
}
