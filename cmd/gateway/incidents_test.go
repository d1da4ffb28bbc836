//go:build unix

package main

import (
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"contractgateway/internal/server"
)

func TestIncidentsCommand(t *testing.T) {
	t.Parallel()
	gateway, err := server.Start(t.Context(), server.Options{
		Embedded: true, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Contracts: filepath.Join("testdata", "incidents"),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gateway.Close)
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/incidents.txtar"},
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"status": requireStatus, "until": repeatUntil},
		Setup: func(env *testscript.Env) error {
			env.Setenv("GATEWAY_SERVER", "http://"+gateway.HTTPAddr())
			return nil
		},
	})
}

// repeatUntil is `until REGEXP PROGRAM ARG...`, which runs the program until it prints a match.
func repeatUntil(ts *testscript.TestScript, _ bool, args []string) {
	want := regexp.MustCompile(args[0])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if _ = ts.Exec(args[1], args[2:]...); want.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("no output matched %s", want)
}
