// Package storetest gives tests an empty store: SQLite by default, and a real
// PostgreSQL under the build tag e2e. So one suite runs on both databases. A
// package that uses it calls [Main] from its TestMain.
package storetest

import (
	"testing"

	"contractgateway/internal/state/store"
)

// Open returns an empty store that lasts as long as the test.
func Open(t testing.TB) *store.Store {
	t.Helper()
	return OpenAt(t, Location(t))
}

// OpenAt opens a location, as one more replica would.
func OpenAt(t testing.TB, location string) *store.Store {
	t.Helper()
	s, err := store.Open(location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}
