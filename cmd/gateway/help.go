package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
)

// addHelp has cobra's help command fail on what it would pass over: --json, and a command that does not exist.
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
	readVariables := root.PersistentPreRunE
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		// The root alone prints help too, and the other answers the Tab key.
		if cmd == root && !root.Flags().Changed("version") || cmd.Name() == cobra.ShellCompRequestCmd {
			return textOnly(cmd, args)
		}
		return readVariables(cmd, args)
	}
}

// textOnly refuses --json. As a PersistentPreRunE it also keeps the variables
// from being read, so that GATEWAY_JSON in a shell's profile spoils neither help nor completion.
func textOnly(cmd *cobra.Command, _ []string) error {
	if wantsJSON(cmd) {
		return hint.With(errors.New("`"+cmd.CommandPath()+"` prints only text"), "leave out --json")
	}
	return nil
}
