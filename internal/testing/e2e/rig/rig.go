//go:build e2e

// Package rig runs real Kafka clusters and the real gateway binary for tests.
//
// It installs what it needs into the user's cache folder, and uses only free
// loopback ports, so several runs can share a machine. Whatever a test starts
// is stopped when that test ends, and shows its log if the test failed. A
// package that uses the rig calls [Main] from its TestMain.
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

// Patience bounds every wait. It is generous because it only matters once
// something is wrong, or the machine is overloaded.
const Patience = 2 * time.Minute

// runDir holds what outlives one test: the gateway binary and brokers' data.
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

// Eventually calls check until it returns nil, and fails the test with its
// last error once [Patience] has run out.
func Eventually(t testing.TB, what string, check func(context.Context) error) {
	t.Helper()
	must(t, poll(what, check))
}

// fatal marks an error that waiting longer will not cure.
type fatal struct{ error }

func poll(what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	tick := time.NewTicker(25 * time.Millisecond)
	defer tick.Stop()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if errors.As(err, new(fatal)) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waited %s for %s: %w", Patience, what, last)
		case <-tick.C:
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	out, err := run("go", "env", "GOMOD")
	must(t, err)
	return filepath.Dir(strings.TrimSpace(out))
}

// writeFile replaces a file in one step, so that a gateway that is watching it
// never reads half of it.
func writeFile(t testing.TB, path, text string) {
	t.Helper()
	staged := filepath.Join(t.TempDir(), "staged")
	must(t, os.WriteFile(staged, []byte(text), 0o600))
	must(t, os.Rename(staged, path))
}
