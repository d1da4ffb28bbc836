package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

var driftCommand = numbered{"a", "drift event"}.command

func newDriftCommand() *cobra.Command {
	cmd := newDriftListCommand()
	cmd.Use, cmd.Short = "drift", "List changes in traffic, and accept or ignore them"
	cmd.Long = cmd.Short + ". Without a verb, it lists the open drift events."
	cmd.Args = noArguments
	cmd.Example = "  gateway drift list orders\n  gateway drift accept 7 --remap\n  gateway drift baseline reset orders"
	cmd.AddCommand(
		newDriftListCommand(),
		newDriftCheckCommand(),
		newDriftAcceptCommand(),
		driftCommand("ignore", "Close an event and resume the producers that it paused, without changing the baseline", changeDrift(api.IgnoreDrift)),
		driftCommand("resume", "Let the producers that an event has paused send again", changeDrift(api.ResumeDrift)),
		driftCommand("promote", "Make an event part of its topic's incident, until it is accepted or ignored", changeDrift(api.PromoteDrift)),
		newBaselineCommand(),
	)
	return remote(cmd)
}

func newDriftListCommand() *cobra.Command {
	var request api.ListDriftRequest
	cmd := &cobra.Command{
		Use:   "list [TOPIC]",
		Short: "List the open events with their impact, newest first",
		Long:  "List the open events with their impact, newest first. The exit status is 1 if one is listed.",
		Args:  atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Topic = strings.Join(args, "")
			write := func(out *output, list ops.DriftEvents) { writeDriftEvents(out, list, request.All) }
			return callAndCheck(cmd, api.ListDrift, request, write, func(list ops.DriftEvents) bool {
				return slices.ContainsFunc(list.Events, func(e ops.DriftEvent) bool { return e.State == drift.Open })
			})
		},
	}
	cmd.Flags().BoolVar(&request.All, "all", false, "also list the events that are accepted, ignored or gone")
	cmd.Flags().IntVar(&request.Limit, "limit", 100, "list at most this `NUMBER` of events, up to 1000")
	return cmd
}

func newDriftCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [TOPIC]",
		Short: "Compare each producer's latest records with the baseline",
		Long: "Compare each producer's latest records with the baseline, under the contracts and rules as they are now.\n" +
			"It changes nothing. The exit status is 1 if a change is neither accepted nor ignored.",
		Args: atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			request := api.CheckDriftRequest{Topic: strings.Join(args, "")}
			return callAndCheck(cmd, api.CheckDrift, request, writeDriftCheck, func(check ops.DriftCheck) bool { return check.Drifted })
		},
	}
}

func newDriftAcceptCommand() *cobra.Command {
	var acceptance ops.DriftAcceptance
	var file string
	cmd := driftCommand("accept", "Accept a change, and resume the producers that it paused", func(cmd *cobra.Command, id int64) error {
		accepted, err := call(cmd, api.AcceptDrift, api.AcceptDriftRequest{ID: id, Body: acceptance})
		if err != nil {
			return err
		}
		written := file
		switch {
		case accepted.Next == nil:
			written = ""
		case file != "":
			err = os.WriteFile(file, []byte(accepted.Next.Source), 0o644)
		case !accepted.Remapped && !wantsJSON(cmd):
			written = filepath.Base(accepted.NextFile())
			err = writeUnlessDifferent(written, []byte(accepted.Next.Source))
		}
		if err != nil {
			return hint.With(fmt.Errorf("drift %d is accepted, but its next version is not written: %w", id, err),
				fmt.Sprintf("run `gateway drift accept %d --out FILE`, which may replace a file", id))
		}
		return printResult(cmd, accepted, func(out *output, a ops.AcceptedDrift) { writeAcceptedDrift(out, a, written) })
	})
	cmd.Long = cmd.Short + ".\nIf the change breaks the contract, the contract stays as it is, and its next version is written\nto a file for you to commit. On a member of a family, the same change is accepted on every member."
	cmd.Flags().BoolVar(&acceptance.Remap, "remap", false, "have a renamed field rewritten to its old name, so that its records are valid again, unless they name or carry their own schema")
	cmd.Flags().StringVar(&acceptance.To, "to", "", "the new `FIELD` that has taken the place of one that is gone")
	cmd.Flags().StringVar(&file, "out", "", "the `FILE` for the next version (default TOPIC.vN.yaml, and none with --remap or --json)")
	return cmd
}

func writeUnlessDifferent(path string, text []byte) error {
	existing, err := os.ReadFile(path)
	if err == nil && !bytes.Equal(existing, text) {
		return fmt.Errorf("%s exists, and differs", path)
	}
	return os.WriteFile(path, text, 0o644)
}

func changeDrift(route api.Route[api.DriftRequest, ops.ChangedDrift]) func(*cobra.Command, int64) error {
	return func(cmd *cobra.Command, id int64) error {
		return callAndPrint(cmd, route, api.DriftRequest{ID: id}, writeDriftState)
	}
}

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
	event := cmd.Flags().String("event", "", "change only the baseline of the event type with this `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return callAndPrint(cmd, route, api.BaselineRequest{Topic: args[0], Version: *version, EventType: *event}, baselineWriter(args[0]))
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
			out.row(timestamp(b.At), b.Version, b.Actor, text.Number(b.Records), strconv.Itoa(b.Paths), b.What())
		}
	}
}
