package config

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
)

// Secret is text that prints, logs and encodes as "[redacted]". Convert it to
// a string at the place where it is used.
type Secret string

// String hides the secret, but shows whether there is one.
func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "[redacted]"
}

// Format hides the secret under every verb, %#v and %d included.
func (s Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, s.String()) }

// MarshalText hides the secret from encoders and from log/slog.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Format prints only the mechanism and the user name. Without it, a verb that does not suit a pointer would make fmt
// print the fields directly, bypassing Secret.Format.
func (s SASL) Format(state fmt.State, _ rune) {
	_, _ = io.WriteString(state, s.Mechanism+" "+s.Username)
}

// onlyBesideSecret is like Node.Only, for a mapping that holds a secret. A missing colon or a stray comma turns the
// secret into a key, so an unknown key is shown only if it resembles a known key.
func onlyBesideSecret(n *yamlfile.Node, known ...string) {
	for _, entry := range n.Entries() {
		key := entry.Key()
		name, _, lacksSpace := strings.Cut(key.Text(), ":")
		if !slices.ContainsFunc(known, func(k string) bool {
			return name == k || !lacksSpace && len(name) <= len(k)+2 && text.Resembles(name, k)
		}) {
			key.Fail("unknown key, which is not shown since it may hold a secret", text.Suggest("", known))
			return
		}
	}
	n.Only(known...)
}

// readSecret reads a secret. It keeps spaces, which a password may contain, but removes the trailing line break of a
// secret that came from a file.
func readSecret(n *yamlfile.Node) Secret {
	secret := strings.TrimRight(n.Text(), "\r\n")
	if secret == "" {
		n.Fail(n.Key().Shown()+" is empty", "give it a value")
	}
	return Secret(secret)
}
