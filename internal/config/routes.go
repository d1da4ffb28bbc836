package config

import (
	"cmp"
	"encoding/base64"
	"strings"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// The channels, which are the kinds of route.
const (
	PagerDuty    = "pagerduty"
	Slack        = "slack"
	Teams        = "teams"
	Alertmanager = "alertmanager"
	Webhook      = "webhook"
)

const pagerDutyURL = "https://events.pagerduty.com"

// Route is one destination for an owner's pages.
type Route struct {
	Channel string
	URL     Secret
	// Secret is PagerDuty's routing key, or the key that signs a webhook's requests. A webhook without a key is not
	// signed.
	Secret Secret
	// DecodedSecret is set when a webhook's secret is valid base64 but lacks the prefix whsec_. The Standard Webhooks
	// libraries decode such a secret, so each request is signed with both the raw and the decoded key.
	DecodedSecret Secret
	// MinSeverity is info, warning or critical.
	MinSeverity string
}

func readOwners(n *yamlfile.Node) map[string][]Route {
	if n == nil {
		return nil
	}
	owners := map[string][]Route{}
	for _, owner := range n.Entries() {
		var routes []Route
		for _, entry := range owner.List() {
			routes = append(routes, readRoutes(entry)...)
		}
		owners[owner.Key().Name()] = routes
	}
	return owners
}

// readRoutes reads one entry of an owner's list. An Alertmanager entry gives one route for each instance.
func readRoutes(n *yamlfile.Node) []Route {
	onlyBesideSecret(n, append(policyfile.Channels(), "url", "secret", "min_severity")...)
	var channel string
	for _, name := range policyfile.Channels() {
		if n.Get(name) != nil && channel != "" {
			n.Get(name).Key().Fail("a route has one channel", "start another entry with `-`")
		} else if n.Get(name) != nil {
			channel = name
		}
	}
	if channel == "" {
		n.Fail("the route has no channel", text.Suggest("", policyfile.Channels()))
		return nil
	}
	if channel != Webhook {
		n.Get("secret").Key().Fail("only a `webhook` is signed with a `secret`", "remove it")
	}
	if channel != PagerDuty {
		n.Get("url").Key().Fail("only `pagerduty` takes a `url`", "give the URL as the value of `"+channel+"`")
	}

	target, severity := n.Get(channel), policyfile.Severity(n.Get("min_severity"))
	route := Route{Channel: channel, MinSeverity: cmp.Or(severity, "info")}
	switch {
	case channel == PagerDuty:
		route.Secret, route.MinSeverity = readSecret(target), cmp.Or(severity, "critical")
		route.URL = Secret(cmp.Or(readURL(n.Get("url")), pagerDutyURL))
	case channel == Alertmanager && target.Kind() == yamlfile.KindList:
		var routes []Route
		for _, instance := range target.List() {
			route.URL = Secret(readNamedURL(instance, "an instance"))
			routes = append(routes, route)
		}
		if routes == nil {
			target.Fail("`alertmanager` lists no instance", "give the URL of each")
		}
		return routes
	default:
		route.URL = Secret(readURL(target))
		route.Secret, route.DecodedSecret = readSigningKeys(n.Get("secret"))
	}
	return []Route{route}
}

// readSigningKeys returns the decoded key of a Standard Webhooks secret, which starts with whsec_. Any other secret is
// the key as it is written, and if it is valid base64 its decoded form is the alternative.
func readSigningKeys(n *yamlfile.Node) (key, alternative Secret) {
	const remedy = "make one with: echo whsec_$(openssl rand -base64 32)"
	secret := readSecret(n)
	encoded, standard := strings.CutPrefix(string(secret), "whsec_")
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	switch {
	case standard && (err != nil || len(decoded) == 0):
		n.Fail("what follows `whsec_` in `secret` is not base64", remedy)
	case standard:
		return Secret(decoded), ""
	case err == nil:
		return secret, Secret(decoded)
	default:
		n.Warn("`secret` is not base64, so the Standard Webhooks libraries verify requests only if they are given it as a raw key; " + remedy)
	}
	return secret, ""
}
