//go:build unix

package main

import (
	"regexp"
	"testing"
)

func TestRegistryCommands(t *testing.T) {
	output, stop := launch(t, nil, "HTTP: ", append([]string{"serve", "--embedded", "--data", t.TempDir()}, freePorts...)...)
	defer stop()
	// The group holds the gateway up until the script, which runs in parallel, has ended.
	t.Run("script", func(t *testing.T) {
		runScript(t, "testdata/registry.txtar", regexp.MustCompile(`HTTP: (\S+)`).FindStringSubmatch(output)[1], nil)
	})
}
