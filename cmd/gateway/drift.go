package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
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
			list, err := call(cmd, api.ListDrift, request)
			if err != nil {
				return err
			}
			err = printResult(cmd, list, func(out *output, list ops.DriftEvents) { writeDriftEvents(out, list, request.All) })
			open := slices.ContainsFunc(list.Events, func(e ops.DriftEvent) bool { return e.State == drift.Open })
			return cmp.Or(err, findingsIf(open))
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
			check, err := call(cmd, api.CheckDrift, api.CheckDriftRequest{Topic: strings.Join(args, "")})
			if err != nil {
				return err
			}
			return cmp.Or(printResult(cmd, check, writeDriftCheck), findingsIf(check.Drifted))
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
			written = filepath.Base(fmt.Sprintf("%s.v%s.yaml", accepted.Topic, accepted.Next.Version))
			err = writeUnlessDifferent(written, []byte(accepted.Next.Source))
		}
		if err != nil {
			return hint.With(fmt.Errorf("drift %d is accepted, but its next version is not written: %w", id, err),
				fmt.Sprintf("run `gateway drift accept %d --out FILE`, which may replace a file", id))
		}
		return printResult(cmd, accepted, func(out *output, a ops.AcceptedDrift) { writeAcceptedDrift(out, a, written) })
	})
	cmd.Long = cmd.Short + ".\nIf the change breaks the contract, the contract stays as it is, and its next version is written\nto a file for you to commit."
	cmd.Flags().BoolVar(&acceptance.Remap, "remap", false, "have a renamed field rewritten to its old name, so that its records are valid again")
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

func changeDrift(route api.Route[api.DriftRequest, drift.Event]) func(*cobra.Command, int64) error {
	return func(cmd *cobra.Command, id int64) error {
		return callAndPrint(cmd, route, api.DriftRequest{ID: id}, writeDriftState)
	}
}
