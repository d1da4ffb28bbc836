package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

func newOverrideCommand() *cobra.Command {
	var asked ops.NewOverride
	var mode string
	cmd := &cobra.Command{
		Use:   "override TOPIC|--all --for DURATION",
		Short: "Stop enforcing a topic, or all, for a time",
		Long: "Set a mode that beats the policy, on every replica, for a time.\n" +
			"On an enforced topic, observe goes on stripping and renaming fields; off stops that too.\n" +
			"While the registry is down, use `overrides:` in gateway.yaml instead.",
		Example: "  gateway override orders --mode observe --for 2h\n  gateway override --all --for 30m --reason 'bad release'",
		Args:    atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTopicOrAll(cmd, args, asked.All); err != nil {
				return err
			}
			if asked.For == "" {
				return hint.With(errors.New("an override needs an end, so that it is not forgotten"), "add one, as in --for 2h")
			}
			asked.Topic, asked.Mode = strings.Join(args, ""), contract.Mode(strings.ToLower(mode))
			list, err := call(cmd, api.SetOverride, api.SetOverrideRequest{Body: asked})
			if err != nil {
				return err
			}
			return printOverrides(cmd, "Set. It takes effect on every replica within 5 seconds.\n", list)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&asked.All, "all", false, "override every topic that is not off")
	flags.StringVar(&mode, "mode", string(contract.ModeObserve), "the `MODE`: observe, off, or enforce for a topic with a contract")
	flags.StringVar(&asked.For, "for", "", "how long it lasts, as a `DURATION` such as 2h or 3d")
	flags.StringVar(&asked.Reason, "reason", "", "a `TEXT` for the audit log and the status command")
	cmd.AddCommand(newOverrideListCommand(), newOverrideClearCommand())
	return remote(cmd)
}

func newOverrideListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the overrides, strongest first",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := call(cmd, api.ListOverrides, struct{}{})
			if err != nil {
				return err
			}
			return printOverrides(cmd, "", list)
		},
	}
}

func newOverrideClearCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "clear TOPIC|--all",
		Short: "End an override early",
		Args:  atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTopicOrAll(cmd, args, all); err != nil {
				return err
			}
			list, err := call(cmd, api.ClearOverride, api.ClearOverrideRequest{Topic: strings.Join(args, ""), All: all})
			if err != nil {
				return err
			}
			return printOverrides(cmd, "Cleared. It takes effect on every replica within 5 seconds.\n", list)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "end the override that was set with --all; those of single topics stay")
	return cmd
}

func checkTopicOrAll(cmd *cobra.Command, args []string, all bool) error {
	if all == (len(args) > 0) {
		return usageError(cmd, errors.New("name a topic or pass --all, but not both"))
	}
	return nil
}

func printOverrides(cmd *cobra.Command, outcome string, list ops.Overrides) error {
	printRemoteWarnings(cmd, list.Warnings)
	if wantsJSON(cmd) {
		return printJSON(cmd, list)
	}
	out := cmd.OutOrStdout()
	if len(list.Overrides) == 0 {
		_, err := fmt.Fprintln(out, outcome+"There are no overrides.")
		return err
	}
	_, _ = fmt.Fprint(out, outcome) // The table reports a failure to write.
	t := newTable(out, "TOPICS", "MODE", "ENDS", "SOURCE", "BY", "REASON")
	for _, o := range list.Overrides {
		ends := "when removed"
		if !o.Until.IsZero() {
			ends = timestamp(o.Until) + " (" + relative(o.Until, time.Now()) + ")"
		}
		t.row(o.Match, string(o.Mode), ends, o.Source, o.Actor, o.Reason)
	}
	return t.flush()
}
