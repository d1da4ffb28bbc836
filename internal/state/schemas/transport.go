package schemas

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/tlsfiles"
	"contractgateway/internal/config"
	"contractgateway/internal/format/schema"
)

const (
	// maxResponse leaves room for the escapes of JSON around the largest schema.
	maxResponse   = 3 * schema.MaxText
	maxRetryAfter = 5 * time.Minute
	// tokenLifetime is assumed for a token whose response gives none.
	tokenLifetime = 5 * time.Minute
)

// transport adds the login to each request, follows the rotation of certificates, and bounds each response.
type transport struct {
	settings config.SchemaRegistry
	files    *tlsfiles.Files
	// renewing is held while a token is fetched. It is a channel so that a request can stop waiting.
	renewing chan struct{}

	mu                 sync.Mutex
	material           *tlsfiles.Material
	registry, provider *http.Transport
	token              string
	renewAt            time.Time
}

func newTransport(settings config.SchemaRegistry, log *slog.Logger) (*transport, error) {
	if settings.TLS == nil {
		settings.TLS = &config.KafkaTLS{}
	}
	files, err := tlsfiles.Open("schema_registry.tls", settings.TLS.CertFile, settings.TLS.KeyFile, settings.TLS.CAFile, log)
	return &transport{settings: settings, files: files, renewing: make(chan struct{}, 1)}, err
}

// pools returns the connection pools for the Schema Registry and for the identity provider.
func (t *transport) pools() (registry, provider *http.Transport) {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.files.Current()
	if current != t.material {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM(current.AuthoritiesPEM)
		t.material = current
		t.registry = newPool(&tls.Config{RootCAs: current.Authorities, Certificates: current.Certificates, ServerName: t.settings.TLS.ServerName})
		t.provider = newPool(&tls.Config{RootCAs: roots})
	}
	return t.registry, t.provider
}

func newPool(settings *tls.Config) *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings, IdleConnTimeout: 30 * time.Second, TLSHandshakeTimeout: requestTimeout}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	err := t.logIn(request)
	if err != nil {
		return nil, err
	}
	registry, _ := t.pools()
	response, err := registry.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized {
		t.setToken("", time.Time{})
	}
	delay := retryAfter(response.Header.Get("Retry-After"))
	if delay > 0 && response.StatusCode >= http.StatusBadRequest {
		_ = response.Body.Close()
		return nil, &busyError{response.StatusCode, delay}
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	return response, nil
}

// busyError is a response with a Retry-After header.
type busyError struct {
	status int
	delay  time.Duration
}

func (e *busyError) Error() string {
	return fmt.Sprintf("it answered with status %d, and asked for a pause of %s", e.status, e.delay)
}

func retryAfter(header string) time.Duration {
	seconds, err := strconv.ParseInt(header, 10, 32)
	if err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	at, err := http.ParseTime(header)
	if err != nil {
		return 0
	}
	return min(time.Until(at), maxRetryAfter)
}

func (t *transport) logIn(request *http.Request) error {
	switch s := t.settings; {
	case s.Username != "":
		request.SetBasicAuth(s.Username, string(s.Password))
	case s.Token != "":
		request.Header.Set("Authorization", "Bearer "+string(s.Token))
	case s.OAuth != nil:
		token, err := t.accessToken(request.Context())
		if err != nil {
			return hint.With(err, "check schema_registry.oauth and the identity provider")
		}
		request.Header.Set("Authorization", "Bearer "+token)
		if s.OAuth.LogicalCluster != "" {
			request.Header.Set("Target-Sr-Cluster", s.OAuth.LogicalCluster)
		}
		if s.OAuth.IdentityPool != "" {
			request.Header.Set("Confluent-Identity-Pool-Id", s.OAuth.IdentityPool)
		}
	}
	return nil
}

// accessToken returns the OAuth token, and renews it once four fifths of its lifetime have passed.
func (t *transport) accessToken(ctx context.Context) (string, error) {
	select {
	case t.renewing <- struct{}{}:
		defer func() { <-t.renewing }()
	case <-ctx.Done():
		return "", fmt.Errorf("wait for an OAuth token: %w", ctx.Err())
	}
	t.mu.Lock()
	current, renewAt := t.token, t.renewAt
	t.mu.Unlock()
	if time.Now().Before(renewAt) {
		return current, nil
	}
	o := t.settings.OAuth
	login := clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: string(o.ClientSecret), Scopes: o.Scopes}
	_, provider := t.pools()
	token, err := login.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: provider, CheckRedirect: refuseRedirect}))
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	if refused { // The refusal's own text holds the response, which may repeat the secret.
		return "", fmt.Errorf("the identity provider refused an OAuth token with status %d", refusal.Response.StatusCode)
	}
	if err != nil {
		return "", fmt.Errorf("get an OAuth token: %w", err)
	}
	lifetime := tokenLifetime
	if !token.Expiry.IsZero() {
		lifetime = time.Until(token.Expiry)
	}
	t.setToken(token.AccessToken, time.Now().Add(lifetime/5*4))
	return token.AccessToken, nil
}

func (t *transport) setToken(token string, renewAt time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.token, t.renewAt = token, renewAt
}

// refuseRedirect keeps credentials from reaching a server that the settings do not name.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
