package main

import (
	"cmp"
	"errors"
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
	cmd.Long = cmd.Short + ". Without a verb, it shows the status."
	cmd.Example = "  gateway rollout start --window 6w\n  gateway rollout status\n  gateway rollout extend --by 2w"
	cmd.AddCommand(newRolloutStartCommand(), newRolloutStatusCommand(), newRolloutExtendCommand(), newRolloutCancelCommand())
	return remote(cmd)
}

func newRolloutStartCommand() *cobra.Command {
	var request ops.NewRollout
	cmd := &cobra.Command{
		Use:   "start --window DURATION",
		Short: "Observe the existing topics for a time, and then enforce them",
		Long: "Observe the existing topics for a time, and then enforce them. Enforced topics stay enforced.\n" +
			"A topic that is created from now on needs a contract from its first record.",
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.Window == "" {
				return hint.With(errors.New("a rollout needs a window"), "add one, as in --window 6w")
			}
			outcome := "Started. From now on, a new topic needs a contract from its first record."
			if request.DryRun {
				outcome = "Nothing was stored. The status would be as follows."
			}
			_, err := callRollout(cmd, api.StartRollout, api.StartRolloutRequest{Body: request}, outcome, false)
			return err
		},
	}
	cmd.Flags().StringVar(&request.Window, "window", "", "how long the existing topics are only observed, as a `DURATION` such as 6w")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "show the status that the rollout would have, and store nothing")
	return cmd
}

func newRolloutStatusCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "status [TOPIC|GLOB]",
		Short: "Show what would be blocked if the window ended now, and what is exempt",
		Long: "Show what would be blocked if the window ended now, and what is exempt.\n\n" +
			"The exit status is 1 if a producer's records would be blocked on a topic that waits for its date.",
		Args: atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := callRollout(cmd, api.GetRollout, api.RolloutRequest{Topic: strings.Join(args, "")}, "", all || len(args) > 0)
			return cmp.Or(err, findingsIf(slices.ContainsFunc(status.Topics, wouldBlock)))
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every topic, however many there are")
	return cmd
}

func newRolloutExtendCommand() *cobra.Command {
	var request ops.RolloutExtension
	cmd := &cobra.Command{
		Use:   "extend --by DURATION",
		Short: "Move the date later, or reopen a window that has ended",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.By == "" {
				return hint.With(errors.New("an extension needs a length"), "add one, as in --by 2w")
			}
			_, err := callRollout(cmd, api.ExtendRollout, api.ExtendRolloutRequest{Body: request}, "Extended. "+takesEffect, false)
			return err
		},
	}
	cmd.Flags().StringVar(&request.By, "by", "", "how much later the window ends, as a `DURATION` such as 2w; counted from now if the window has ended")
	return cmd
}

func newRolloutCancelCommand() *cobra.Command {
	var request api.CancelRolloutRequest
	cmd := &cobra.Command{
		Use:   "cancel",
		Short: "Remove the rollout, and leave each topic to its own policy",
		Long: "Remove the rollout, and leave each topic to its own policy.\n" +
			"By default, topics with a contract are then enforced at once, and the others are observed.",
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return callAndPrint(cmd, api.CancelRollout, request, writeCancellation)
		},
	}
	cmd.Flags().BoolVar(&request.Force, "force", false, "cancel even if that enforces a contract which records are breaking")
	return cmd
}

// callRollout sends a request, and prints outcome followed by the rollout status in the response.
func callRollout[In any](cmd *cobra.Command, route api.Route[In, ops.RolloutStatus], in In, outcome string, all bool) (ops.RolloutStatus, error) {
	status, err := call(cmd, route, in)
	if err != nil {
		return status, err
	}
	printWarnings(cmd, status.Warnings)
	return status, printResult(cmd, status, func(out *output, status ops.RolloutStatus) {
		if outcome != "" {
			out.line("%s", outcome)
		}
		writeRollout(out, status, all)
	})
}
