package main

import (
	"errors"
	"fmt"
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("say set, reset or history"))
		},
	}
	var limit int
	history := baselineCommand("history", "List each time that a baseline has settled or moved", func(cmd *cobra.Command, topic string) (ops.Baselines, error) {
		return call(cmd, api.BaselineHistory, api.BaselineHistoryRequest{Topic: topic, Limit: limit})
	})
	history.Flags().IntVar(&limit, "limit", 100, "at most this `NUMBER`, up to 1000")
	cmd.AddCommand(
		changeBaselineCommand("set", "Take the traffic as it is now, without waiting for it to settle", api.SetBaseline),
		changeBaselineCommand("reset", "Forget the baseline, and learn it afresh", api.ResetBaseline),
		history,
	)
	return cmd
}

func changeBaselineCommand(verb, short string, route api.Route[api.BaselineRequest, ops.Baselines]) *cobra.Command {
	var version string
	cmd := baselineCommand(verb, short, func(cmd *cobra.Command, topic string) (ops.Baselines, error) {
		return call(cmd, route, api.BaselineRequest{Topic: topic, Version: version})
	})
	cmd.Flags().StringVar(&version, "version", "", "only that of this contract `VERSION`")
	return cmd
}

func baselineCommand(verb, short string, run func(cmd *cobra.Command, topic string) (ops.Baselines, error)) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " TOPIC",
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return usageError(cmd, errors.New("name one topic"))
			}
			list, err := run(cmd, args[0])
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(cmd, list)
			case len(list.Baselines) == 0:
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "No baseline of %s has settled yet; see `gateway drift check`.\n", printable(args[0]))
				return err
			}
			t := newTable(cmd.OutOrStdout(), "TIME", "VERSION", "BY", "RECORDS", "PATHS", "WHAT")
			for _, b := range list.Baselines {
				t.row(timestamp(b.At), b.Version, b.Actor, text.Number(b.Records), strconv.Itoa(b.Paths), b.Reason)
			}
			return t.flush()
		},
	}
}
