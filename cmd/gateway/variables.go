package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"contractgateway/internal/base/hint"
)

// variableName returns the environment variable that sets a flag. The flag --version has none: it means
// a contract's version, while in CI jobs and images GATEWAY_VERSION usually names the release to install.
func variableName(flag *pflag.Flag) string {
	if flag.Name == "version" {
		return ""
	}
	return "GATEWAY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// actionFlags force, skip or simulate an action, or reveal the values in records. They have no environment
// variable, because a variable left in a shell or a CI job would silently change every later command.
var actionFlags = []string{
	"force", "dry-run", "replace", "allow-new-versions", "with-values",
	"skip-identical", "as-version", "again", "include-rejected", "overtaken", "fresh-timestamps",
}

func isActionFlag(cmd *cobra.Command, flag *pflag.Flag) bool {
	// For `gateway override`, --all sets the mode of every topic. For other commands it is harmless.
	overridesAll := flag.Name == "all" && strings.HasPrefix(cmd.CommandPath(), "gateway override")
	// For `gateway check`, --schema skips the records.
	skipsRecords := flag.Name == "schema" && cmd.Name() == "check"
	// For `gateway rollback`, --to chooses the contract that is put in force.
	choosesRevision := flag.Name == "to" && cmd.Name() == "rollback"
	return overridesAll || skipsRecords || choosesRevision || slices.Contains(actionFlags, flag.Name)
}

// describeVariables appends the name of each flag's environment variable to the flag's help.
func describeVariables(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		name := variableName(flag)
		if name != "" && !isActionFlag(cmd, flag) {
			flag.Usage += " [$" + name + "]"
		}
	})
	for _, child := range cmd.Commands() {
		describeVariables(child)
	}
}

// applyVariables sets flags from the environment variables that are not empty. The command line
// wins, whether it has the same flag or a mutually exclusive one. A variable for an action flag
// is an error, because ignoring GATEWAY_DRY_RUN would really do what the user meant to simulate.
func applyVariables(cmd *cobra.Command) error {
	flags := cmd.Flags()
	var given []string
	flags.Visit(func(flag *pflag.Flag) { given = append(given, flag.Name) })
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		exclusive := strings.Fields(strings.Join(flag.Annotations["cobra_annotation_mutually_exclusive"], " "))
		overridden := flag.Changed || slices.ContainsFunc(exclusive, func(name string) bool { return slices.Contains(given, name) })
		value := os.Getenv(variableName(flag))
		if value != "" && isActionFlag(cmd, flag) {
			failures = append(failures, hint.With(
				fmt.Errorf("%s is set, but --%s takes no variable, since it changes what the command does", variableName(flag), flag.Name),
				fmt.Sprintf("nothing was done; unset %s, and write --%s on the command line if you mean it", variableName(flag), flag.Name)))
			return
		}
		if value == "" || overridden || flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil {
			return
		}
		// The error from pflag is not shown because it quotes the value, which may be a secret.
		if flags.Set(flag.Name, value) != nil {
			failures = append(failures, hint.With(
				fmt.Errorf("%s is not a valid %s for --%s", variableName(flag), flag.Value.Type(), flag.Name),
				"correct the variable, or unset it"))
		}
	})
	return errors.Join(failures...)
}

// onCommandLine reports whether the user typed a flag. If the flag's environment variable
// is set, it reports false, because the variable may be meant for another command.
func onCommandLine(flag *pflag.Flag) bool {
	return flag != nil && flag.Changed && os.Getenv(variableName(flag)) == ""
}
