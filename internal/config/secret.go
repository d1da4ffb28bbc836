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

// Format names the user alone. Given a verb that does not suit a pointer, fmt
// would otherwise print the fields without asking the Secret among them.
func (s SASL) Format(state fmt.State, _ rune) {
	_, _ = io.WriteString(state, s.Mechanism+" "+s.Username)
}

// onlyBesideSecret is Only for a mapping that holds a secret, which a lost colon
// or a comma turns into a key. So it shows only a key that is a misspelling.
func onlyBesideSecret(n *yamlfile.Node, known ...string) {
	for _, entry := range n.Entries() {
		key := entry.Key()
		name, _, glued := strings.Cut(key.Text(), ":")
		if !slices.ContainsFunc(known, func(k string) bool {
			return name == k || !glued && len(name) <= len(k)+2 && text.Resembles(name, k)
		}) {
			key.Fail("unknown key, which is not shown since it may hold a secret", text.Suggest("", known))
			return
		}
	}
	n.Only(known...)
}

// readSecret keeps spaces, which a password may have, but not the line ending
// that comes with a secret read from a file.
func readSecret(n *yamlfile.Node) Secret {
	secret := strings.TrimRight(n.Text(), "\r\n")
	if secret == "" {
		n.Fail(n.Key().Shown()+" is empty", "give it a value")
	}
	return Secret(secret)
}
