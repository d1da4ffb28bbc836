//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"contractgateway/internal/testing/e2e/rig"
)

// checkCommand runs a gateway command against a replica. It returns an error unless the command exits with status
// and prints text.
func checkCommand(ctx context.Context, gateway *rig.Gateway, status int, text string, args ...string) error {
	_, err := commandOutput(ctx, gateway, status, text, args...)
	return err
}

// commandOutput is like checkCommand, but also returns the command's standard output.
func commandOutput(ctx context.Context, gateway *rig.Gateway, status int, text string, args ...string) ([]byte, error) {
	binary, err := rig.GatewayBinary()
	if err != nil {
		return nil, err
	}
	var stderr strings.Builder
	cmd := rig.Command(ctx, binary, append(args, "--server", gateway.URL)...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return nil, err
	}
	if output := string(stdout) + stderr.String(); cmd.ProcessState.ExitCode() != status || !strings.Contains(output, text) {
		return nil, fmt.Errorf("%v: want exit status %d and %q, got %s and:\n%s", args, status, text, cmd.ProcessState, output)
	}
	return stdout, nil
}
