package config

import (
	"net/url"

	"contractgateway/internal/yamlfile"
)

// readURL never shows the value, because a chat URL is itself a credential.
func readURL(n *yamlfile.Node) string { return readNamedURL(n, n.Key().Shown()) }

func readNamedURL(n *yamlfile.Node, name string) string {
	text := n.Name()
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		n.Fail(name+" is not a URL", "give one that starts with `https://` or `http://`")
	}
	return text
}
