package main

import (
	"bytes"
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
	cmd.Long = cmd.Short + ". Alone, it lists the open events."
	cmd.Args = noArguments
	cmd.Example = "  gateway drift list orders\n  gateway drift accept 7 --remap\n  gateway drift baseline reset orders"
	cmd.AddCommand(
		newDriftListCommand(),
		newDriftCheckCommand(),
		newDriftAcceptCommand(),
		driftCommand("ignore", "Close an event and lift its pauses, without moving the baseline", changeDrift(api.IgnoreDrift)),
		driftCommand("resume", "Let the producers that an event has paused send again", changeDrift(api.ResumeDrift)),
		driftCommand("promote", "Make an event part of its topic's incident, until it is accepted or ignored", changeDrift(api.PromoteDrift)),
		newBaselineCommand(),
	)
	return remote(cmd)
}

func newDriftListCommand() *cobra.Command {
	var asked api.ListDriftRequest
	cmd := &cobra.Command{
		Use:   "list [TOPIC]",
		Short: "List the open events with their impact, newest first",
		Long:  "List the open events with their impact, newest first. The exit status is 1 if one is listed.",
		Args:  atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			asked.Topic = strings.Join(args, "")
			list, err := call(cmd, api.ListDrift, asked)
			if err == nil {
				err = printDriftEvents(cmd, list, asked.All)
			}
			if err == nil && slices.ContainsFunc(list.Events, func(e ops.DriftEvent) bool { return e.State == drift.Open }) {
				return errFindings
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asked.All, "all", false, "those that are accepted, ignored or gone too")
	cmd.Flags().IntVar(&asked.Limit, "limit", 100, "at most this `NUMBER`, up to 1000")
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
			if err == nil {
				err = printDriftCheck(cmd, check)
			}
			if err == nil && check.Drifted {
				return errFindings
			}
			return err
		},
	}
}

func newDriftAcceptCommand() *cobra.Command {
	var how ops.DriftAcceptance
	var file string
	cmd := driftCommand("accept", "Accept a change, and lift its pauses", func(cmd *cobra.Command, id int64) error {
		accepted, err := call(cmd, api.AcceptDrift, api.AcceptDriftRequest{ID: id, Body: how})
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
			err = writeUnlessOther(written, []byte(accepted.Next.Source))
		}
		if err != nil {
			return hint.With(fmt.Errorf("drift %d is accepted, but its next version is not written: %w", id, err),
				fmt.Sprintf("run `gateway drift accept %d --out FILE`, which may replace a file", id))
		}
		return printAcceptedDrift(cmd, accepted, written)
	})
	cmd.Long = cmd.Short + ".\nA change that breaks a contract leaves it as it is, and writes its next version for you to commit."
	cmd.Flags().BoolVar(&how.Remap, "remap", false, "have a renamed field rewritten to its old name, so that its records are valid again")
	cmd.Flags().StringVar(&how.To, "to", "", "the new `FIELD` that has taken the place of one that is gone")
	cmd.Flags().StringVar(&file, "out", "", "the `FILE` for the next version (default TOPIC.vN.yaml, and none with --remap or --json)")
	return cmd
}

func writeUnlessOther(path string, text []byte) error {
	if there, err := os.ReadFile(path); err == nil && !bytes.Equal(there, text) {
		return fmt.Errorf("%s exists, and differs", path)
	}
	return os.WriteFile(path, text, 0o644)
}

func changeDrift(route api.Route[api.DriftRequest, drift.Event]) func(*cobra.Command, int64) error {
	return func(cmd *cobra.Command, id int64) error {
		changed, err := call(cmd, route, api.DriftRequest{ID: id})
		if err != nil {
			return err
		} else if wantsJSON(cmd) {
			return printJSON(cmd, changed)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), driftSentence(changed))
		return err
	}
}
