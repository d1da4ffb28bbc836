// Package storetest gives tests an empty store: SQLite by default, and a real PostgreSQL under the build tag e2e. So
// the same tests run on both databases. Call [Main] from the TestMain of a package that uses [Open] or [Location].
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

// OpenAt opens the store at a location, as another replica would.
func OpenAt(t testing.TB, location string) *store.Store {
	t.Helper()
	s, err := store.Open(location)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
