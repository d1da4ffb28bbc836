package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

const takesEffect = "It takes effect on every replica within 5 seconds."

func newOverrideCommand() *cobra.Command {
	var request ops.NewOverride
	cmd := &cobra.Command{
		Use:   "override TOPIC|--all --for DURATION",
		Short: "Stop enforcing a topic, or all, for a time",
		Long: "Set a mode that takes precedence over the policy, on every replica, for a limited time.\n" +
			"TOPIC may be a glob, which also covers new topics, but leaves out those whose mode is off.\n" +
			"On an enforced topic, observe goes on stripping and renaming fields; off stops that too.\n" +
			"While the registry is down, use `overrides:` in gateway.yaml instead.",
		Example: "  gateway override orders --mode observe --for 2h\n  gateway override 'orders.*' --for 1h\n  gateway override --all --for 30m --reason 'bad release'",
		Args:    atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTopicOrAll(cmd, args, request.All); err != nil {
				return err
			}
			if request.For == "" {
				return hint.With(errors.New("an override needs an end, so that it is not forgotten"), "add one, as in --for 2h")
			}
			request.Topic, request.Mode = strings.Join(args, ""), contract.Mode(strings.ToLower(string(request.Mode)))
			return callOverrides(cmd, api.SetOverride, api.SetOverrideRequest{Body: request}, "Set. "+takesEffect)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&request.All, "all", false, "override every topic that is not off")
	flags.StringVar((*string)(&request.Mode), "mode", string(contract.ModeObserve), "the `MODE`: observe, off, or enforce for a topic with a contract")
	flags.StringVar(&request.For, "for", "", "how long the override lasts, as a `DURATION` such as 2h or 3d")
	flags.StringVar(&request.Reason, "reason", "", "a `TEXT` for the audit log and the status command")
	cmd.AddCommand(newOverrideListCommand(), newOverrideClearCommand())
	return remote(cmd)
}

func newOverrideListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the overrides, in order of precedence",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return callOverrides(cmd, api.ListOverrides, struct{}{}, "")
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
			return callOverrides(cmd, api.ClearOverride, api.ClearOverrideRequest{Topic: strings.Join(args, ""), All: all}, "Cleared. "+takesEffect)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "end the override that was set with --all; overrides of single topics stay")
	return cmd
}

func checkTopicOrAll(cmd *cobra.Command, args []string, all bool) error {
	if all == (len(args) > 0) {
		return usageError(cmd, errors.New("name a topic or pass --all, but not both"))
	}
	return nil
}

// callOverrides sends a request, and prints outcome followed by the overrides in the response.
func callOverrides[In any](cmd *cobra.Command, route api.Route[In, ops.Overrides], in In, outcome string) error {
	list, err := call(cmd, route, in)
	if err != nil {
		return err
	}
	printWarnings(cmd, list.Warnings)
	return printResult(cmd, list, func(out *output, list ops.Overrides) {
		if outcome != "" {
			out.line("%s", outcome)
		}
		if len(list.Overrides) == 0 {
			out.line("There are no overrides.")
			return
		}
		out.row("TOPICS", "MODE", "ENDS", "SOURCE", "BY", "REASON")
		for _, o := range list.Overrides {
			ends := "when removed"
			if !o.Until.IsZero() {
				ends = timestamp(o.Until) + " (" + relative(o.Until, time.Now()) + ")"
			}
			out.row(o.Match, string(o.Mode), ends, o.Source, o.Actor, o.Reason)
		}
	})
}
