package main

import (
	"bytes"
	"strings"
	"testing"
)

func TestFlagsThatForceSkipOrSimulateTakeNoVariable(t *testing.T) {
	for _, c := range []struct{ variable, command, flag string }{
		{"GATEWAY_FORCE", "apply orders.yaml", "--force"},
		{"GATEWAY_FORCE", "apply --force orders.yaml", "--force"},
		{"GATEWAY_FORCE", "retire orders 1", "--force"},
		{"GATEWAY_FORCE", "pull contracts", "--force"},
		{"GATEWAY_FORCE", "rollout cancel", "--force"},
		{"GATEWAY_DRY_RUN", "apply orders.yaml", "--dry-run"},
		{"GATEWAY_DRY_RUN", "retire orders 1", "--dry-run"},
		{"GATEWAY_DRY_RUN", "rollout start --window 6w", "--dry-run"},
		{"GATEWAY_DRY_RUN", "dlq replay orders", "--dry-run"},
		{"GATEWAY_SKIP_IDENTICAL", "dlq replay orders", "--skip-identical"},
		{"GATEWAY_AS_VERSION", "dlq replay orders", "--as-version"},
		{"GATEWAY_ALLOW_NEW_VERSIONS", "diff old new", "--allow-new-versions"},
		{"GATEWAY_TO", "rollback orders", "--to"},
		{"GATEWAY_ALL", "override --for 1h", "--all"},
	} {
		t.Run(c.variable+" "+c.command, func(t *testing.T) {
			t.Chdir(t.TempDir())
			t.Setenv("GATEWAY_SERVER", "not an address") // A command that does run must reach no gateway.
			t.Setenv(c.variable, "1")
			var out, complaint bytes.Buffer
			status := run(t.Context(), strings.Fields(c.command), strings.NewReader(""), &out, &complaint)
			if want := c.variable + " is set, but " + c.flag; status != exitCannotRun || !strings.Contains(complaint.String(), want) {
				t.Errorf("exit status %d with %q, want 2 with %q", status, complaint.String(), want)
			}
			run(t.Context(), strings.Fields(c.command+" --help"), strings.NewReader(""), &out, &complaint)
			if !strings.Contains(out.String(), c.flag) || strings.Contains(out.String(), "$"+c.variable+"]") {
				t.Errorf("the help is\n%s", out.String())
			}
		})
	}
}

func TestOtherFlagsKeepTheirVariables(t *testing.T) {
	t.Setenv("GATEWAY_ALL", "1")
	t.Setenv("GATEWAY_FORCE", "1") // status has no such flag.
	status, _, err := newRootCommand().Find([]string{"status"})
	if err != nil {
		t.Fatal(err)
	}
	if err := applyVariables(status); err != nil || !status.Flag("all").Changed {
		t.Errorf("--all is %s, with the error %v", status.Flag("all").Value, err)
	}
}
