package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"contractgateway/internal/yamlfile"
	"contractgateway/internal/yamlfile/policyfile"
)

func (r *reader) http(n *yamlfile.Node) {
	n.Only("listen", "public_url", "tokens")
	h := &r.c.HTTP
	h.Listen = cmp.Or(yamlfile.As(n.Get("listen"), "HOST:PORT", parseListen), h.Listen)
	h.PublicURL = strings.TrimRight(readURL(n.Get("public_url")), "/")
	for _, entry := range n.Get("tokens").List() {
		entry.Only("name", "role", "topics", "token")
		token := Token{
			Name:  entry.Require("name", "say whose token it is").Name(),
			Role:  yamlfile.Choice(entry.Require("role", "give it `read`, `publish` or `admin`"), "read", "publish", "admin"),
			Token: readSecret(entry.Require("token", "take it from the environment, as in `token: ${CI_TOKEN}`")),
		}
		for _, topic := range entry.Get("topics").List() {
			token.Topics = append(token.Topics, readGlob(topic))
		}
		if slices.ContainsFunc(h.Tokens, func(t Token) bool { return t.Name == token.Name || t.Token == token.Token }) && !r.file.Failed() {
			entry.Fail("an earlier token has the same name or value", "give each its own")
		}
		h.Tokens = append(h.Tokens, token)
	}
}

// readURL never shows the value, because a chat URL is itself a credential.
func readURL(n *yamlfile.Node) string {
	text := n.Name()
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		n.Fail(n.Key().Shown()+" is not a URL", "give one that starts with `https://` or `http://`")
	}
	return text
}

func readOwners(n *yamlfile.Node) map[string][]Route {
	if n == nil {
		return nil
	}
	owners := map[string][]Route{}
	for _, owner := range n.Entries() {
		var routes []Route
		for _, route := range owner.List() {
			routes = append(routes, readRoute(route))
		}
		owners[owner.Key().Name()] = routes
	}
	return owners
}

func readRoute(n *yamlfile.Node) Route {
	n.Only(append(policyfile.Channels(), "secret", "min_severity")...)
	route := Route{Secret: readSecret(n.Get("secret"))}
	severity := "info"
	for _, channel := range policyfile.Channels() {
		target := n.Get(channel)
		switch {
		case target == nil:
		case route.Channel != "":
			target.Key().Fail("a route has one channel", "start another entry with `-`")
		case channel == "pagerduty":
			route.Channel, route.Target, severity = channel, readSecret(target), "critical"
		default:
			route.Channel, route.Target = channel, Secret(readURL(target))
		}
	}
	if route.Channel == "" {
		n.Fail("the route has no channel", yamlfile.Suggest("", policyfile.Channels()))
	} else if route.Channel != "webhook" {
		n.Get("secret").Key().Fail("only a `webhook` is signed with a `secret`", "remove it")
	}
	route.MinSeverity = cmp.Or(policyfile.Severity(n.Get("min_severity")), severity)
	return route
}
