//go:build !e2e

package storetest

import (
	"path/filepath"
	"testing"
)

// Main runs a package's tests.
func Main(m *testing.M) { m.Run() }

// Location names a new, empty database.
func Location(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "gateway.db") }
