package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// ShortToken is the length below which a token could be guessed by brute force.
const ShortToken = 16

func (r *reader) http(n *yamlfile.Node) {
	n.Only("listen", "probes", "public_url", "tokens")
	h := &r.c.HTTP
	h.Listen = cmp.Or(yamlfile.As(n.Get("listen"), "HOST:PORT", parseListen), h.Listen)
	h.Probes = yamlfile.As(n.Get("probes"), "HOST:PORT", parseListen)
	h.PublicURL = strings.TrimRight(readURL(n.Get("public_url")), "/")
	for _, entry := range n.Get("tokens").List() {
		token := r.token(entry)
		if slices.ContainsFunc(h.Tokens, func(t Token) bool { return t.Name == token.Name || t.Token == token.Token }) && !r.file.Failed() {
			entry.Fail("an earlier token has the same name or value", "give each its own")
		}
		h.Tokens = append(h.Tokens, token)
	}
}

// readRole reads a token's role. Its error does not show a long value, which may be the token under the wrong key.
func readRole(n *yamlfile.Node) string {
	if len(n.Text()) >= ShortToken {
		n.Fail("`role` is not a role", "give it `read`, `publish` or `admin`")
		return ""
	}
	return yamlfile.Choice(n, "read", "publish", "admin")
}

func (r *reader) token(n *yamlfile.Node) Token {
	onlyBesideSecret(n, "name", "role", "topics", "token")
	token := Token{
		Name: n.Require("name", "say whose token it is").Name(),
		Role: readRole(n.Require("role", "give it `read`, `publish` or `admin`")),
	}
	if token.Name == "gateway" {
		n.Get("name").Fail("the audit log uses that name for what the gateway does by itself", "name the token after its holder")
	}
	if token.Role == "publish" && len(n.Get("topics").List()) == 0 {
		n.Fail("a `publish` token writes with the gateway's own Kafka permissions, so it must name its `topics`", "add a list such as `topics: [orders, \"clicks.*\"]`")
	} else if token.Role != "publish" && token.Role != "" {
		n.Get("topics").Key().Fail("only a `publish` token is limited to topics", "remove `topics`")
	}
	for _, topic := range n.Get("topics").List() {
		token.Topics = append(token.Topics, readGlob(topic))
	}
	// HTTP drops the spaces around a header's value, and cannot carry a line break.
	value := n.Require("token", "take it from the environment, as in `token: ${CI_TOKEN}`")
	text := strings.TrimSpace(string(readSecret(value)))
	switch {
	case r.file.Failed():
	case text == "" || strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c == 0x7f }):
		value.Fail("the token is blank, or holds a line break or another control character", "make one with `openssl rand -hex 32`")
	case len(text) < ShortToken:
		value.Warn("the token is short enough to be guessed; make one with `openssl rand -hex 32`")
	}
	token.Token = Secret(text)
	return token
}

// readURL never shows the value, because a chat URL is itself a credential.
func readURL(n *yamlfile.Node) string { return readNamedURL(n, n.Key().Shown()) }

func readNamedURL(n *yamlfile.Node, name string) string {
	text := n.Name()
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		n.Fail(name+" is not a URL", "give one that starts with `https://` or `http://`")
	}
	return text
}
