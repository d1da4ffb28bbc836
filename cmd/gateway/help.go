package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
)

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
