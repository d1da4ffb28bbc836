//go:build unix

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"contractgateway/internal/testing/e2e/manual"
)

func TestTheQuickStartRuns(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the quick start needs curl, which .ci/run installs")
	}
	readme, err := manual.Read("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	first := readme.Under(readme.Anchors[0])
	if len(first) == 0 || !strings.Contains(first[len(first)-1].Text, "breaks the contract") {
		t.Error("the README's first screen does not end in a rejected record")
	}
	manual.NewReader(t, nil).Follow(readme.Blocks...) // TestMain has put gateway on the path.
}

func TestTheManualsCommandsParse(t *testing.T) {
	pages, err := manual.ReadAll("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		if err := checkCommands(page); err != nil {
			t.Error(err)
		}
	}
	for _, faulty := range []string{
		"```sh\ngateway absent\n```",
		"```sh\ngateway dlq absent orders\n```",
		"```sh\ngateway dlq list\n```",
		"```sh\ngateway incidents list --limit many\n```",
		"```sh\ntrue | bin/gateway lint --absent . > out\n```",
		"```sh\ngo run ./cmd/gateway serve --embedded --brokers a:1\n```",
		"```console\n$ gateway status \\\n  --absent\n```",
		"```yaml\n- run: gateway lint --absent .\n```",
		"`gateway absent`", "`gateway dlq list|absent`", "`gateway drift accept NUMBER --absent`",
	} {
		if checkCommands(manual.Parse("page.md", []byte(faulty))) == nil {
			t.Errorf("the check passes\n%s", faulty)
		}
	}
}

func TestTheManualListsEveryCommand(t *testing.T) {
	page, err := manual.Read("../../docs/reference/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range wholeTree().Commands() {
		named := func(span manual.Piece) bool { return strings.HasPrefix(span.Text+" ", cmd.Name()+" ") }
		if cmd.IsAvailableCommand() && !slices.ContainsFunc(page.Spans, named) {
			t.Errorf("docs/reference/commands.md does not list %s", cmd.Name())
		}
	}
}

// wholeTree returns the root command, including the commands and flags that cobra adds only at run time.
func wholeTree() *cobra.Command {
	root := newRootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}

func checkCommands(page manual.Page) error {
	commands, err := page.Commands()
	check := func(place string, words []string, parse func([]string) error) {
		if len(words) < 2 || words[0] != "gateway" {
			return
		}
		if fault := parse(words[1:]); fault != nil {
			err = errors.Join(err, fmt.Errorf("%s: %s: %w", place, strings.Join(words, " "), fault))
		}
	}
	for _, command := range commands {
		check(command.Place, command.Words, parseCall)
	}
	for _, span := range page.Spans {
		check(span.Place, strings.Fields(span.Text), parseMention)
	}
	return err
}

// parseCall parses and validates a command line as cobra would, without running the command.
func parseCall(args []string) error {
	cmd, args, err := wholeTree().Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(args); err != nil || cmd.Flag("help").Changed {
		return err
	}
	if !cmd.Runnable() && cmd.Flags().NArg() > 0 {
		return fmt.Errorf("%s has no such verb", cmd.Name())
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

var (
	verbs    = regexp.MustCompile(`^[a-z]+(\|[a-z]+)*$`)
	flagName = regexp.MustCompile(`--([a-z-]+)`)
)

// parseMention checks the verbs and flags of a command within a sentence, which
// may leave out its arguments, or give alternatives as in list|show.
func parseMention(args []string) error {
	cmd, rest, err := wholeTree().Find(args)
	if err != nil {
		return err
	}
	// A command whose usage has no argument takes only verbs.
	if len(rest) > 0 && verbs.MatchString(rest[0]) && cmd.HasSubCommands() && cmd.Use == cmd.Name() {
		for verb := range strings.SplitSeq(rest[0], "|") {
			if found, _, _ := cmd.Find([]string{verb}); found == cmd {
				return fmt.Errorf("%s has no verb %s", cmd.Name(), verb)
			}
		}
	}
	cmd.InitDefaultHelpFlag()
	for _, match := range flagName.FindAllStringSubmatch(strings.Join(rest, " "), -1) {
		if cmd.Flag(match[1]) == nil {
			return fmt.Errorf("%s has no flag %s", cmd.Name(), match[0])
		}
	}
	return nil
}
