//go:build e2e

package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/internal/testing/e2e/rig"
)

const deployDir = "../../../../deploy/"

func TestMain(m *testing.M) { rig.Main(m) }

// tool returns the command for a program that `make e2e` provides.
func tool(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := rig.Command(t.Context(), program, args...)
	if cmd.Err != nil {
		t.Fatalf("%v; run `make e2e`, which installs it or says how", cmd.Err)
	}
	return cmd
}

// output runs a command and returns its standard output. If the command fails, the error includes everything that
// it printed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, stderr.String())
	}
	return string(stdout), err
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, err := output(tool(t, program, args...))
	rig.Must(t, err)
	return stdout
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}

// write creates a temporary file that holds text, and returns its path.
func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
