//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestReplacedContractKeepsItsPermissions(t *testing.T) {
	const shared = 0o666 // The usual umasks clear some of these bits.
	path := filepath.Join(t.TempDir(), "orders.yaml")
	if err := errors.Join(os.WriteFile(path, nil, shared), os.Chmod(path, shared), writeContract(path, "topic: orders\n")); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if info.Mode() != shared || info.Size() == 0 {
		t.Errorf("the file has mode %v and %d bytes", info.Mode(), info.Size())
	}
}
