package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

func newRolloutCommand() *cobra.Command {
	cmd := newRolloutStatusCommand()
	cmd.Use, cmd.Short, cmd.Args = "rollout", "Set a date from which every topic needs a contract", noArguments
	cmd.Long = cmd.Short + ". Alone, it shows the status."
	cmd.Example = "  gateway rollout start --window 6w\n  gateway rollout status\n  gateway rollout extend --by 2w"
	cmd.AddCommand(newRolloutStartCommand(), newRolloutStatusCommand(), newRolloutExtendCommand(), newRolloutCancelCommand())
	return remote(cmd)
}

func newRolloutStartCommand() *cobra.Command {
	var asked ops.NewRollout
	cmd := &cobra.Command{
		Use:   "start --window DURATION",
		Short: "Observe the existing topics for a time, and then enforce them",
		Long: "Observe the existing topics for a time, and then enforce them. Those that are enforced stay so.\n" +
			"A topic that is created from now on needs a contract from its first record.",
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asked.Window == "" {
				return hint.With(errors.New("a rollout needs a window"), "add one, as in --window 6w")
			}
			status, err := call(cmd, api.StartRollout, api.StartRolloutRequest{Body: asked})
			if err != nil {
				return err
			}
			outcome := "Started. From now on, a new topic needs a contract from its first record.\n"
			if asked.DryRun {
				outcome = "Nothing was stored. This is how it would stand.\n"
			}
			return showRollout(cmd, outcome, status, false)
		},
	}
	cmd.Flags().StringVar(&asked.Window, "window", "", "how long the existing topics have, as a `DURATION` such as 6w")
	cmd.Flags().BoolVar(&asked.DryRun, "dry-run", false, "show the status that it would have, and store nothing")
	return cmd
}

func newRolloutStatusCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "status [TOPIC]",
		Short: "Show what would be blocked if the window ended now, and what is exempt",
		Long: "Show what would be blocked if the window ended now, and what is exempt.\n\n" +
			"The exit status is 1 if a producer's records would be blocked on a topic that waits for its date.",
		Args: atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := call(cmd, api.GetRollout, api.RolloutRequest{Topic: strings.Join(args, "")})
			if err == nil {
				err = showRollout(cmd, "", status, all || len(args) > 0)
			}
			if err == nil && slices.ContainsFunc(status.Topics, func(t ops.RolloutTopic) bool { return t.Stage == ops.StageWaiting && t.Blocks() }) {
				return errFindings
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every topic, however many there are")
	return cmd
}

func newRolloutExtendCommand() *cobra.Command {
	var asked ops.RolloutExtension
	cmd := &cobra.Command{
		Use:   "extend --by DURATION",
		Short: "Move the date later, or reopen a window that has ended",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asked.By == "" {
				return hint.With(errors.New("an extension needs a length"), "add one, as in --by 2w")
			}
			status, err := call(cmd, api.ExtendRollout, api.ExtendRolloutRequest{Body: asked})
			if err != nil {
				return err
			}
			return showRollout(cmd, "Extended. It takes effect on every replica within 5 seconds.\n", status, false)
		},
	}
	cmd.Flags().StringVar(&asked.By, "by", "", "how much later it ends, as a `DURATION` such as 2w; after the end, counted from now")
	return cmd
}

func newRolloutCancelCommand() *cobra.Command {
	var asked api.CancelRolloutRequest
	cmd := &cobra.Command{
		Use:   "cancel",
		Short: "Remove the rollout, and leave each topic to its own policy",
		Long: "Remove the rollout, and leave each topic to its own policy.\n" +
			"By default that enforces a topic with a contract at once, and observes one without.",
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := call(cmd, api.CancelRollout, asked)
			if err != nil {
				return err
			} else if wantsJSON(cmd) {
				return printJSON(cmd, result)
			}
			text := "Cancelled. It takes effect on every replica within 5 seconds.\n"
			if !result.Cancelled {
				text = "There is no rollout.\n"
			} else if len(result.Enforced) > 0 {
				text += fmt.Sprintf("Now enforced by their own policy: %s\n", printable(strings.Join(result.Enforced, ", ")))
			}
			_, err = io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().BoolVar(&asked.Force, "force", false, "cancel even if that enforces a contract which records are breaking")
	return cmd
}
