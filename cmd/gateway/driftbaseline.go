package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/text"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

func newBaselineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "baseline",
		Short: "Set or reset what a topic's traffic is compared with",
		Args:  noArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return missing(cmd, "a verb: set, reset or history") },
	}
	cmd.AddCommand(
		newBaselineChangeCommand("set", "Make the current traffic the baseline, without waiting for the baseline to settle", api.SetBaseline),
		newBaselineChangeCommand("reset", "Discard the baseline, and learn a new one", api.ResetBaseline),
		newBaselineHistoryCommand(),
	)
	return cmd
}

func newBaselineChangeCommand(verb, short string, route api.Route[api.BaselineRequest, ops.Baselines]) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " TOPIC", Short: short, Args: oneName("topic")}
	version := cmd.Flags().String("version", "", "change only the baseline of this contract `VERSION`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return callAndPrint(cmd, route, api.BaselineRequest{Topic: args[0], Version: *version}, baselineWriter(args[0]))
	}
	return cmd
}

func newBaselineHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history TOPIC", Short: "List each time that a baseline has settled or changed", Args: oneName("topic")}
	limit := cmd.Flags().Int("limit", 100, "list at most this `NUMBER` of baselines, up to 1000")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return callAndPrint(cmd, api.BaselineHistory, api.BaselineHistoryRequest{Topic: args[0], Limit: *limit}, baselineWriter(args[0]))
	}
	return cmd
}

func baselineWriter(topic string) func(*output, ops.Baselines) {
	return func(out *output, list ops.Baselines) {
		if len(list.Baselines) == 0 {
			out.line("No baseline of %s has settled yet; see `gateway drift check`.", topic)
			return
		}
		out.row("TIME", "VERSION", "BY", "RECORDS", "PATHS", "WHAT")
		for _, b := range list.Baselines {
			out.row(timestamp(b.At), b.Version, b.Actor, text.Number(b.Records), strconv.Itoa(b.Paths), b.Reason)
		}
	}
}
