package rig

import "testing"

// Must fails the test if err is not nil. Unlike the rest of the package, it does not need the build tag e2e.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
