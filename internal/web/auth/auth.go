// Package auth authenticates requests to the HTTP port. If tokens are configured, every caller needs a token. If not,
// only callers on the gateway's own machine are served, and requests made by other sites' web pages are refused.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
)

// Role is what a caller may do.
type Role string

// The roles that a route can require. Admin includes the other roles.
const (
	Publish Role = "publish"
	Read    Role = "read"
	Admin   Role = "admin"
)

// Caller is an authenticated user or program.
type Caller struct {
	Name string `json:"name" doc:"The token's name, as the audit log shows it, or local on a gateway without tokens"`
	Role Role   `json:"role" enum:"read,admin"`
	// Temporary is set for a browser whose session began while the registry was down.
	Temporary bool `json:"-"`
}

// Require returns nil if the caller has the role, or is an admin.
func (c Caller) Require(role Role) *Denial {
	if c.Role == Admin || c.Role == role {
		return nil
	}
	return deny(http.StatusForbidden,
		fmt.Sprintf("the token %q has the role %s, and this needs %s", c.Name, c.Role, role),
		fmt.Sprintf("use a token with `role: %s` from http.tokens in gateway.yaml", role))
}

// Denial is the HTTP status and the error for a refused request. The error has a hint, and never quotes a token.
type Denial struct {
	// Status is 401 if the request had no valid token or session.
	Status int
	Err    error
}

func deny(status int, cause, next string) *Denial {
	return &Denial{status, hint.With(errors.New(cause), next)}
}

var (
	noToken = deny(http.StatusUnauthorized, "this gateway needs a token",
		"set GATEWAY_TOKEN, or send `Authorization: Bearer TOKEN`, with one from http.tokens in gateway.yaml")
	wrongToken = deny(http.StatusUnauthorized, "this gateway does not know the token",
		"use one from http.tokens in its gateway.yaml")
	cancelledWhileDelayed = deny(http.StatusTooManyRequests, "this address has sent many wrong tokens, and the request ended while it was delayed",
		"wait at least 5 seconds for the response")
	notLocal = deny(http.StatusForbidden, "this gateway has no tokens, so it serves only callers on its own machine",
		"connect to 127.0.0.1 or localhost with no proxy between, or add http.tokens to gateway.yaml")
	foreignPage = deny(http.StatusForbidden, "a web page of another origin may not use this gateway",
		"call the API from a program, or open its address directly")
)

// Guard authenticates requests, using the current HTTP settings.
type Guard struct {
	Settings func() config.HTTP
	// Loopback is set if the port is bound to a loopback address. On any other address, a gateway without tokens serves nobody.
	Loopback bool
	Throttle *Throttle
	// Sessions is needed only for browsers.
	Sessions *Sessions
}

// Identify authenticates an API request.
func (g Guard) Identify(r *http.Request) (Caller, *Denial) {
	settings := g.Settings()
	switch {
	case len(settings.Tokens) > 0:
		// A browser never adds this header by itself, so cross-site request forgery is not possible here.
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		token = strings.TrimSpace(token)
		if token == "" || !strings.EqualFold(scheme, "Bearer") {
			return Caller{}, noToken
		}
		found, denial := g.checkToken(r, settings.Tokens, token)
		return callerOf(found), denial
	case !g.Loopback || !IsLoopback(r.Host) || proxied(r):
		// Checking Host stops DNS rebinding: a page whose name now resolves to 127.0.0.1 still sends that name as Host.
		return Caller{}, notLocal
	case fromForeignPage(r):
		return Caller{}, foreignPage
	}
	return Caller{Name: "local", Role: Admin}, nil
}

// RequireTopic returns nil if the caller may use a topic. Only tokens with the publish role are limited to certain topics.
func (g Guard) RequireTopic(c Caller, topic string) *Denial {
	if c.Role != Publish {
		return nil
	}
	var globs []string
	for _, token := range g.Settings().Tokens {
		if token.Name == c.Name {
			globs = token.Topics
		}
	}
	if slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, topic) // The glob was validated when gateway.yaml was loaded.
		return matched
	}) {
		return nil
	}
	return deny(http.StatusForbidden, fmt.Sprintf("the token %q may publish only to %s", c.Name, strings.Join(globs, ", ")),
		"add the topic to its `topics` under http.tokens in gateway.yaml")
}

// checkToken compares the digest of the presented token with the digest of every configured token,
// so that its timing reveals nothing about a token's content, length or position in the list.
func (g Guard) checkToken(r *http.Request, tokens []config.Token, presented string) (config.Token, *Denial) {
	found, denial := config.Token{}, wrongToken
	given := sha256.Sum256([]byte(presented))
	for _, token := range tokens {
		known := sha256.Sum256([]byte(token.Token))
		if subtle.ConstantTimeCompare(given[:], known[:]) == 1 {
			found, denial = token, nil
		}
	}
	if !g.Throttle.await(r, found.Token) {
		return config.Token{}, cancelledWhileDelayed
	}
	return found, denial
}

func callerOf(token config.Token) Caller { return Caller{Name: token.Name, Role: Role(token.Role)} }

// IsLoopback reports whether HOST or HOST:PORT can only mean this machine.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

// proxied reports whether the request came through a reverse proxy.
func proxied(r *http.Request) bool {
	return r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("X-Real-Ip") != ""
}

// fromForeignPage reports whether a web page of another origin made the request, other than by a link
// that the user followed. It is stricter than http.CrossOriginProtection, which allows every GET.
func fromForeignPage(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		origin := r.Header.Get("Origin")
		u, err := url.Parse(origin)
		return origin != "" && (err != nil || u.Host != r.Host)
	}
	return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
}
