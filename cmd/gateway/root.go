package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"
)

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
		newRolloutCommand(),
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
