//go:build e2e && datacontract

package odcs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/convert"
	"contractgateway/internal/testing/e2e/rig"
)

// lintAll is a Python script that runs `datacontract lint` on each argument and prints each exit status. It uses
// one process for all files, because the tool takes seconds to start.
const lintAll = `
import sys
from datacontract.cli import main
for path in sys.argv[1:]:
    sys.argv = ["datacontract", "lint", path]
    status = 0
    try:
        main()
    except SystemExit as end:
        status = end.code or 0
    print("status", status, path)
`

func TestDatacontractLintAcceptsExports(t *testing.T) {
	pins, err := os.ReadFile("testdata/requirements.txt")
	rig.Must(t, err)
	packages, err := rig.InstallPython(strings.Fields(string(pins))...)
	rig.Must(t, err)
	contracts, _, err := contract.LoadAll("../../../convert/testdata", "../testdata")
	rig.Must(t, err)
	examples, _ := filepath.Glob("../../../../shared/corpus/odcs/examples/*/*.yaml")
	for _, path := range examples {
		// Import errors are ignored here. The tests of package convert check which examples must import.
		imported, _, _ := convert.Import(path, convert.Options{Owner: "us"})
		contracts = append(contracts, imported[:min(len(imported), 2)]...)
	}

	dir, args, want := t.TempDir(), []string{"-c", lintAll}, map[string]int{}
	add := func(text string, status int) {
		name := fmt.Sprintf("%d.odcs.yaml", len(want))
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		args, want[name] = append(args, name), status
	}
	var last string
	for _, c := range contracts {
		if last, _, err = convert.ToODCS(c); err != nil {
			t.Fatal(err)
		}
		add(last, 0)
	}
	add(strings.Replace(last, "logicalType: object", "logicalType: nonsense", 1), 1)

	cmd := exec.CommandContext(t.Context(), "python3", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PYTHONPATH="+packages)
	output, err := cmd.CombinedOutput()
	for name, status := range want {
		if line := fmt.Sprintln("status", status, name); err != nil || !strings.Contains(string(output), line) {
			t.Fatalf("want %q, got %v\n%s", line, err, output)
		}
	}
	t.Logf("%d exports passed", len(contracts))
}
