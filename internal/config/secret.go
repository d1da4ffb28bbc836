package config

import (
	"fmt"
	"io"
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
