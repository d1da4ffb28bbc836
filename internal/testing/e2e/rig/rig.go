//go:build e2e

// Package rig runs real Kafka clusters and the real gateway binary for tests.
//
// The rig installs what it needs into the user's cache folder. It uses only free loopback ports, so several test
// runs can share a machine. Every process that a test starts is stopped when the test ends, and its log is printed
// if the test failed. A package that uses the rig must call [Main] from its TestMain.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Timeout limits every wait in the tests. It is long, because it expires only when something is broken or the
// machine is overloaded.
const Timeout = 2 * time.Minute

// runDir is a temporary folder for files that outlive one test: the gateway binary and the brokers' data.
var runDir string

// Main runs a package's tests, then stops the shared cluster and removes the
// run's files.
func Main(m *testing.M) {
	var err error
	if runDir, err = os.MkdirTemp("", "gateway-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(runDir)
	defer shared.close()
	m.Run()
}

// Eventually calls check until it returns nil. After [Timeout], it fails the test with the last error from check.
func Eventually(t testing.TB, what string, check func(context.Context) error) {
	t.Helper()
	Must(t, poll(what, check))
}

// Context returns a context that ends after [Timeout], or when the test ends.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	t.Cleanup(cancel)
	return ctx
}

// A permanentError makes poll give up at once, because retrying cannot help.
type permanentError struct{ error }

func poll(what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	tick := time.NewTicker(25 * time.Millisecond)
	defer tick.Stop()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if errors.As(err, new(permanentError)) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waited %s for %s: %w", Timeout, what, last)
		case <-tick.C:
		}
	}
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	out, err := run("go", "env", "GOMOD")
	Must(t, err)
	return filepath.Dir(strings.TrimSpace(out))
}

// writeFile replaces a file atomically, so that a gateway that watches the file never reads partial contents.
func writeFile(t testing.TB, path, text string) {
	t.Helper()
	staged := filepath.Join(t.TempDir(), "staged")
	Must(t, os.WriteFile(staged, []byte(text), 0o600))
	Must(t, os.Rename(staged, path))
}
