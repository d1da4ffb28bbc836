package config

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// SchemaRegistry is how the gateway reaches a Confluent-compatible Schema Registry. At most one kind of login is set.
type SchemaRegistry struct {
	// URLs are the servers of one registry, without credentials or a final slash.
	URLs     []string
	Username string
	Password Secret
	Token    Secret
	OAuth    *OAuth
	// TLS is nil if https uses the system's roots and no client certificate.
	TLS *KafkaTLS
	// Context is a name with its leading dot, or empty for the registry's default context.
	Context string
}

// OAuth is a login by OAuth 2.0 client credentials.
type OAuth struct {
	TokenURL, ClientID string
	ClientSecret       Secret
	Scopes             []string
	// LogicalCluster and IdentityPool are for Confluent Cloud.
	LogicalCluster, IdentityPool string
}

// Format prints only the URLs, for the same reason as SASL.Format.
func (s SchemaRegistry) Format(state fmt.State, _ rune) {
	_, _ = io.WriteString(state, strings.Join(s.URLs, ","))
}

// Format prints only the client's id, for the same reason as SASL.Format.
func (o OAuth) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, o.ClientID) }

func (r *reader) schemaRegistry(n *yamlfile.Node) *SchemaRegistry {
	if n == nil {
		return nil
	}
	onlyBesideSecret(n, "url", "username", "password", "token", "oauth", "tls", "context")
	s := &SchemaRegistry{
		OAuth:   readOAuth(n.Get("oauth")),
		TLS:     r.clientTLS(n.Get("tls")),
		Context: yamlfile.As(n.Get("context"), "a context's name", parseContext),
	}
	if s.TLS == nil && n.Get("tls") != nil {
		n.Get("tls").Fail("the URL decides whether TLS is used", "remove `tls`")
	}
	const giveURL = "give the Schema Registry's address, such as `https://registry.example.com`"
	urls := n.Require("url", giveURL)
	for _, entry := range urls.List() {
		for address := range strings.SplitSeq(entry.Name(), ",") {
			address = checkServiceURL(entry, strings.TrimRight(strings.TrimSpace(address), "/"))
			if s.TLS != nil && strings.HasPrefix(address, "http:") {
				entry.Fail("`tls` has no effect on an http URL", "write `https://`, or remove `tls`")
			}
			s.URLs = append(s.URLs, address)
		}
	}
	if len(s.URLs) == 0 {
		urls.Fail("`url` is empty", giveURL)
	}
	if n.Get("username") != nil || n.Get("password") != nil {
		const remedy = "give both `username` and `password`"
		s.Username = n.Require("username", remedy).Name()
		s.Password = readSecret(n.Require("password", remedy))
	}
	if n.Get("token") != nil {
		s.Token = readSecret(n.Get("token"))
	}
	first := ""
	for _, login := range []string{"username", "token", "oauth"} {
		if n.Get(login) == nil {
			continue
		}
		if first != "" {
			n.Get(login).Key().Fail("`"+first+"` and `"+login+"` are two ways to log in", "keep one of them")
		}
		first = login
	}
	return s
}

func readOAuth(n *yamlfile.Node) *OAuth {
	if n == nil {
		return nil
	}
	onlyBesideSecret(n, "token_url", "client_id", "client_secret", "scopes", "logical_cluster", "identity_pool")
	tokenURL := n.Require("token_url", "give the identity provider's token endpoint")
	return &OAuth{
		TokenURL:       checkServiceURL(tokenURL, tokenURL.Name()),
		ClientID:       n.Require("client_id", "name the gateway's client at the identity provider").Name(),
		ClientSecret:   readSecret(n.Require("client_secret", "take it from the environment, as in `client_secret: ${SR_CLIENT_SECRET}`")),
		Scopes:         n.Get("scopes").Texts(),
		LogicalCluster: n.Get("logical_cluster").Name(),
		IdentityPool:   n.Get("identity_pool").Name(),
	}
}

// checkServiceURL returns address if it is valid. Its errors never repeat the address, which may hold a password.
func checkServiceURL(n *yamlfile.Node, address string) string {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		n.Fail("this is not an http or https URL", "write it like `https://host.example.com/path`")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		n.Fail("the URL holds credentials, a query or a fragment", "end it with the path, and give credentials under their own keys")
	default:
		return u.String()
	}
	return ""
}

var contextName = regexp.MustCompile(`^[\w-][\w.-]*$`)

func parseContext(name string) (string, error) {
	name = strings.TrimPrefix(name, ".")
	if name == "" {
		return "", nil
	}
	if !contextName.MatchString(name) {
		return "", errors.New("write it like `.staging`, without colons")
	}
	return "." + name, nil
}
