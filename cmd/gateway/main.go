// Command gateway enforces data contracts between Kafka producers and brokers.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
)

func main() { os.Exit(runProcess()) }

// runProcess runs the command line. The first SIGINT or SIGTERM cancels the
// command's context, and a second signal ends the process at once.
func runProcess() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// The exit statuses other than success.
const (
	exitFindings  = 1
	exitCannotRun = 2
)

// errFindings makes the exit status 1. It is never printed, because the command has already reported what it found.
var errFindings = errors.New("findings")

func findingsIf(found bool) error {
	if found {
		return errFindings
	}
	return nil
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gateway",
		Short: "Enforce data contracts between Kafka producers and brokers",
		Long: "Enforce data contracts between Kafka producers and brokers.\n\n" +
			"The exit status is 0 when all is well, 1 for findings, and 2 when the command could not run.",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: beforeRun,
	}
	root.PersistentFlags().Bool("json", false, "print JSON instead of text")
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newApplyCommand(),
		newAuditCommand(),
		newCheckCommand(),
		newDemoCommand(),
		newDiffCommand(),
		newDraftCommand(),
		newDLQCommand(),
		newDriftCommand(),
		newExportCommand(),
		newImportCommand(),
		newIncidentsCommand(),
		newLintCommand(),
		newPageCommand(),
		newOverrideCommand(),
		newPullCommand(),
		newRetireCommand(),
		newRollbackCommand(),
		newRolloutCommand(),
		newSampleCommand(),
		newServeCommand(),
		newStatusCommand(),
	)
	describeVariables(root)
	addVersion(root)
	addHelp(root)
	addCompletion(root)
	return root
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // The slice must not be nil, or cobra would read os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return exitFindings
	default:
		printError(stderr, err)
		return exitCannotRun
	}
}

// addHelp adds cobra's help command, and makes it fail for --json and for an unknown command. Cobra would ignore both.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.PersistentPreRunE = textOnly
	help.Args = func(_ *cobra.Command, args []string) error {
		if found, rest, err := root.Find(args); err != nil || len(rest) > 0 {
			return usageError(found, fmt.Errorf("there is no command %q", strings.Join(args, " ")))
		}
		return nil
	}
}

// beforeRun applies the environment variables, except to a bare `gateway`, which prints
// help, and to cobra's hidden command for completions. Neither of those has a JSON form.
func beforeRun(cmd *cobra.Command, args []string) error {
	if !cmd.HasParent() && !cmd.Flags().Changed("version") || cmd.Name() == cobra.ShellCompRequestCmd {
		return textOnly(cmd, args)
	}
	return applyVariables(cmd)
}

// textOnly refuses --json. As a PersistentPreRunE it runs in place of applyVariables,
// so GATEWAY_JSON in a shell's profile does not break help or completion.
func textOnly(cmd *cobra.Command, _ []string) error {
	if wantsJSON(cmd) {
		return hint.With(errors.New("`"+cmd.CommandPath()+"` prints only text"), "leave out --json")
	}
	return nil
}
