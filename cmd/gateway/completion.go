package main

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"contractgateway/contract"
	"contractgateway/internal/ops"
)

var completionScripts = map[string]func(root *cobra.Command, w io.Writer) error{
	"bash": func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
	"fish": func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
	"zsh":  (*cobra.Command).GenZshCompletion,
}

// addCompletion adds the completion command, and completion for every argument and flag.
// The values offered follow from the placeholder in the help text, such as FILE or DIR.
func addCompletion(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh or fish",
		Long:  "Print the completion script for bash, zsh or fish. Bash needs the package bash-completion.",
		Example: "  source <(gateway completion bash)   # in ~/.bashrc\n" +
			"  source <(gateway completion zsh)    # in ~/.zshrc, after compinit\n" +
			"  gateway completion fish | source    # in ~/.config/fish/config.fish",
		PersistentPreRunE: textOnly,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || completionScripts[args[0]] == nil {
				return missing(cmd, "one shell: bash, zsh or fish")
			}
			return completionScripts[args[0]](root, cmd.OutOrStdout())
		},
	})
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	registerCompletions(root)
}

func registerCompletions(cmd *cobra.Command) {
	names := argumentNames(cmd)
	if len(names) > 0 && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(_ *cobra.Command, given []string, _ string) ([]string, cobra.ShellCompDirective) {
			name, repeats := strings.CutSuffix(names[min(len(given), len(names)-1)], "...")
			if len(given) >= len(names) && !repeats {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return candidates(name)
		}
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" {
			// Registering fails only if the flag already has a completion.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(flagCandidates(flag)))
		}
	})
	for _, child := range cmd.Commands() {
		registerCompletions(child)
	}
}

// argumentNames returns the placeholders of the positional arguments in a command's usage line.
func argumentNames(cmd *cobra.Command) (names []string) {
	isValue := false
	for _, word := range strings.Fields(cmd.Use)[1:] {
		word = strings.Trim(word, "()[]|")
		switch {
		case strings.HasPrefix(word, "--"):
			flag := cmd.Flag(word[2:])
			isValue = flag != nil && flag.NoOptDefVal == ""
		case isValue:
			isValue = false
		case word != "":
			names = append(names, word)
		}
	}
	return names
}

func flagCandidates(flag *pflag.Flag) ([]string, cobra.ShellCompDirective) {
	if value, ok := flag.Value.(*choice); ok {
		return value.words, cobra.ShellCompDirectiveNoFileComp
	}
	switch flag.Name {
	case "format":
		return oneOf("text", "github", "junit")
	case "to":
		return oneOf(slices.Sorted(maps.Keys(exporters))...)
	case "mode":
		return oneOf(contract.ModeObserve, contract.ModeOff, contract.ModeEnforce)
	case "code":
		return oneOf(ops.ViolationCodes...)
	}
	placeholder, _ := pflag.UnquoteUsage(flag)
	return candidates(strings.ToUpper(placeholder))
}

// candidates returns the completions for a placeholder. It offers nothing that only
// a gateway knows, such as topic names, so that the Tab key never waits for a server.
func candidates(placeholder string) ([]string, cobra.ShellCompDirective) {
	switch placeholder {
	case "PATH", "CONTRACT", "OLD", "NEW":
		return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
	case "SCHEMA":
		return []string{"avsc", "proto", "json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
	case "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case "DIR", "FOLDER":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case "SHELL":
		return oneOf(slices.Sorted(maps.Keys(completionScripts))...)
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func oneOf[Word ~string](words ...Word) (all []string, _ cobra.ShellCompDirective) {
	for _, word := range words {
		all = append(all, string(word))
	}
	return all, cobra.ShellCompDirectiveNoFileComp
}
