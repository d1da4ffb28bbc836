package main

import (
	"errors"
	"maps"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"contractgateway/internal/server"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"gateway": main})
}

// TestScripts runs the command as a user would. Beyond testscript's own
// commands, a script has `status N PROGRAM ARG...`, which requires exit status N.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": requireStatus},
	})
}

func requireStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// repeatUntil implements `until REGEXP PROGRAM ARG...`, which runs the program until it prints a match.
func repeatUntil(ts *testscript.TestScript, _ bool, args []string) {
	want := regexp.MustCompile(args[0])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		_ = ts.Exec(args[1], args[2:]...)
		if want.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("no output matched %s", want)
}

// startEmbedded runs a gateway for as long as the test.
func startEmbedded(t *testing.T, options server.Options) *server.Server {
	t.Helper()
	options.Embedded, options.Listen, options.HTTP = true, "127.0.0.1:0", "127.0.0.1:0"
	options.WatchPace = 250 * time.Millisecond
	gateway, err := server.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gateway.Close)
	return gateway
}

type scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// runScript runs a script in parallel with other tests, against the gateway at
// address. The script can use `status`, `until` and the commands in further.
func runScript(t *testing.T, file, address string, further scriptCommands) {
	commands := scriptCommands{"status": requireStatus, "until": repeatUntil}
	maps.Copy(commands, further)
	testscript.Run(t, testscript.Params{Files: []string{file}, Cmds: commands, Setup: func(env *testscript.Env) error {
		env.Setenv("GATEWAY_SERVER", address)
		return nil
	}})
}
