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

// variableName is empty for --version, which is a contract's: in a CI job or an
// image, GATEWAY_VERSION usually names the release to install.
func variableName(flag *pflag.Flag) string {
	if flag.Name == "version" {
		return ""
	}
	return "GATEWAY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// actionFlags force, skip or simulate an action, or reveal records' values. They take
// no variable, since one left in a shell or a CI job would change every later command unseen.
var actionFlags = []string{
	"force", "dry-run", "allow-new-versions", "with-values",
	"skip-identical", "as-version", "again", "include-rejected", "overtaken", "fresh-timestamps",
}

func isActionFlag(cmd *cobra.Command, flag *pflag.Flag) bool {
	// Elsewhere --all only lists more, but here it sets the mode of every topic.
	overridesAll := flag.Name == "all" && strings.HasPrefix(cmd.CommandPath(), "gateway override")
	return overridesAll || slices.Contains(actionFlags, flag.Name)
}

// describeVariables adds each flag's variable to its help.
func describeVariables(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if name := variableName(flag); name != "" && !isActionFlag(cmd, flag) {
			flag.Usage += " [$" + name + "]"
		}
	})
	for _, child := range cmd.Commands() {
		describeVariables(child)
	}
}

// applyVariables sets each flag that was not given from its variable, unless
// that is empty or a flag that excludes this one was given. It refuses the
// variable of an action flag: ignoring GATEWAY_DRY_RUN would do what was to be simulated.
func applyVariables(cmd *cobra.Command) error {
	flags := cmd.Flags()
	var given []string
	flags.Visit(func(flag *pflag.Flag) { given = append(given, flag.Name) })
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		rivals := strings.Fields(strings.Join(flag.Annotations["cobra_annotation_mutually_exclusive"], " "))
		beaten := flag.Changed || slices.ContainsFunc(rivals, func(name string) bool { return slices.Contains(given, name) })
		value := os.Getenv(variableName(flag))
		if value != "" && isActionFlag(cmd, flag) {
			failures = append(failures, hint.With(
				fmt.Errorf("%s is set, but --%s takes no variable, since it changes what the command does", variableName(flag), flag.Name),
				fmt.Sprintf("nothing was done; unset %s, and write --%s on the command line if you mean it", variableName(flag), flag.Name)))
			return
		}
		if value == "" || beaten || flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil {
			return
		}
		// The library's message would repeat the value, which may be a secret.
		if flags.Set(flag.Name, value) != nil {
			failures = append(failures, hint.With(
				fmt.Errorf("%s is not a valid %s for --%s", variableName(flag), flag.Value.Type(), flag.Name),
				"correct the variable, or unset it"))
		}
	})
	return errors.Join(failures...)
}

// typed reports whether a flag was given on the command line. One whose variable
// is set counts as not, since that may be meant for another command.
func typed(flag *pflag.Flag) bool {
	return flag != nil && flag.Changed && os.Getenv(variableName(flag)) == ""
}
