package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"contractgateway/contract"
)

// The exit statuses other than success.
const (
	exitFindings  = 1
	exitCannotRun = 2
)

// errFindings ends a command that ran and has already reported what it found.
var errFindings = errors.New("findings")

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gateway",
		Short: "Enforce data contracts between Kafka producers and brokers",
		Long: "Enforce data contracts between Kafka producers and brokers.\n\n" +
			"The exit status is 0 when all is well, 1 for findings, and 2 when the command could not run.",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyVariables(cmd.Flags()) },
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
	return root
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return exitFindings
	default:
		printError(stderr, err)
		return exitCannotRun
	}
}

// hinter is an error that knows the next step. Any package can make one.
type hinter interface {
	error
	Hint() string
}

type hintedError struct {
	error
	hint string
}

func (e hintedError) Hint() string  { return e.hint }
func (e hintedError) Unwrap() error { return e.error }

// withHint adds the next step to an error, to be printed on its own line.
func withHint(err error, hint string) error { return hintedError{err, hint} }

func usageError(cmd *cobra.Command, err error) error {
	return withHint(err, "see `"+cmd.CommandPath()+" --help`")
}

func printError(w io.Writer, err error) {
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			_, _ = fmt.Fprintln(w, "gateway:", printable(line))
		}
	}
	if hinted, ok := errors.AsType[hinter](err); ok && hinted.Hint() != "" {
		_, _ = fmt.Fprintln(w, "hint:", printable(hinted.Hint()))
	}
}

// printWarnings writes to standard error, under --json too.
func printWarnings(cmd *cobra.Command, warnings []contract.Warning) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", printable(warning.String()))
	}
}

func wantsJSON(cmd *cobra.Command) bool {
	flag := cmd.Flag("json")
	return flag != nil && flag.Value.String() == "true"
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printable escapes whatever a terminal would act on or hide, line breaks included.
func printable(text string) string {
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError || !strconv.IsGraphic(r) {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return safe.String()
}

func variableName(flag *pflag.Flag) string {
	return "GATEWAY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// describeVariables adds each flag's variable to its help.
func describeVariables(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage += " [$" + variableName(flag) + "]" })
	for _, child := range cmd.Commands() {
		describeVariables(child)
	}
}

// applyVariables sets each flag that was not given from its variable, unless
// that is empty or a flag that excludes this one was given.
func applyVariables(flags *pflag.FlagSet) error {
	var given []string
	flags.Visit(func(flag *pflag.Flag) { given = append(given, flag.Name) })
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		rivals := strings.Fields(strings.Join(flag.Annotations["cobra_annotation_mutually_exclusive"], " "))
		beaten := flag.Changed || slices.ContainsFunc(rivals, func(name string) bool { return slices.Contains(given, name) })
		value := os.Getenv(variableName(flag))
		if value == "" || beaten || flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil {
			return
		}
		// The library's message would repeat the value, which may be a secret.
		if flags.Set(flag.Name, value) != nil {
			failures = append(failures, withHint(
				fmt.Errorf("%s is not a valid %s for --%s", variableName(flag), flag.Value.Type(), flag.Name),
				"correct the variable, or unset it"))
		}
	})
	return errors.Join(failures...)
}
