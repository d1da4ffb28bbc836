//go:build unix

package main

import (
	"regexp"
	"testing"
)

func TestRegistryCommands(t *testing.T) {
	output, stop := launch(t, nil, "HTTP: ", append([]string{"serve", "--embedded", "--data", t.TempDir()}, freePorts...)...)
	defer stop()
	// The script runs as a parallel subtest. Grouping it keeps the gateway running until the script has ended.
	t.Run("script", func(t *testing.T) {
		runScript(t, "testdata/registry.txtar", regexp.MustCompile(`HTTP: (\S+)`).FindStringSubmatch(output)[1], nil)
	})
}
