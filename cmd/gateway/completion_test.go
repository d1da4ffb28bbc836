package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// pressTab returns the completions that the shell would get for a command line, joined on one line.
func pressTab(t *testing.T, line string) string {
	t.Helper()
	var printed strings.Builder
	if status := run(t.Context(), strings.Split(cobra.ShellCompNoDescRequestCmd+" "+line, " "), nil, &printed, io.Discard); status != 0 {
		t.Fatalf("%q: exit status %d", line, status)
	}
	return strings.Join(strings.Fields(printed.String()), " ")
}

func TestCompletionKnowsWhatEachPlaceTakes(t *testing.T) {
	var (
		nothing   = fmt.Sprintf(":%d", cobra.ShellCompDirectiveNoFileComp)
		files     = fmt.Sprintf(":%d", cobra.ShellCompDirectiveDefault)
		folders   = fmt.Sprintf(":%d", cobra.ShellCompDirectiveFilterDirs)
		contracts = fmt.Sprintf("yaml yml json :%d", cobra.ShellCompDirectiveFilterFileExt)
	)
	for line, want := range map[string]string{
		"ver":                   "version " + nothing,
		"dlq re":                "replay " + nothing,
		"help drift acc":        "accept " + nothing,
		"completion ":           "bash fish zsh " + nothing,
		"lint a.yaml b.yaml ":   contracts,
		"apply ":                contracts,
		"check ":                contracts,
		"check a.yaml b.jsonl ": files,
		"diff old ":             contracts,
		"diff old new ":         nothing,
		"draft --name orders ":  files,
		"export ":               files,
		"export a.yaml ":        nothing,
		"pull ":                 folders,
		"status ":               nothing,
		"serve ":                nothing,
		"serve --config ":       files,
		"serve --contracts ":    folders,
		"serve --brokers ":      nothing,
		"import a.json --out ":  folders,
		"drift accept 1 --out ": files,
		"dlq list a --server ":  nothing,
		"serve --log-level ":    "debug info warn error " + nothing,
		"lint --format ":        "text github junit " + nothing,
		"export a.yaml --to ":   "avro jsonschema odcs protobuf " + nothing,
		"override a --mode ":    "observe off enforce " + nothing,
	} {
		if got := pressTab(t, line); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestCompletionOffersEveryViolationCode(t *testing.T) {
	source, err := os.ReadFile("../../validate/violation.go")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, code := range regexp.MustCompile(` Code = "(\w+)"`).FindAllSubmatch(source, -1) {
		want = append(want, string(code[1]))
	}
	offered, _, _ := strings.Cut(pressTab(t, "dlq replay orders --code "), ":")
	slices.Sort(want)
	if got := slices.Sorted(strings.FieldsSeq(offered)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
