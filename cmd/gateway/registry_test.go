//go:build unix

package main

import (
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestRegistryCommands(t *testing.T) {
	output, stop := launch(t, nil, "HTTP: ", append([]string{"serve", "--embedded", "--data", t.TempDir()}, freePorts...)...)
	defer stop()
	// The group holds the gateway up until the script, which runs in parallel, has ended.
	t.Run("script", func(t *testing.T) {
		testscript.Run(t, testscript.Params{
			Files: []string{"testdata/registry.txtar"},
			Cmds:  map[string]func(*testscript.TestScript, bool, []string){"status": requireStatus},
			Setup: func(env *testscript.Env) error {
				env.Setenv("GATEWAY_SERVER", regexp.MustCompile(`HTTP: (\S+)`).FindStringSubmatch(output)[1])
				return nil
			},
		})
	})
}
