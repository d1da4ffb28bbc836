package main

import (
	"errors"

	"github.com/spf13/cobra"

	"contractgateway/internal/ops"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/web/api"
)

func newRetireCommand() *cobra.Command {
	var request api.RetireRequest
	cmd := &cobra.Command{
		Use:   "retire TOPIC VERSION",
		Short: "Take a version of a contract out of force",
		Long: "Take a version of a contract out of force. Its revisions are kept, and `gateway apply --force` brings it back.\n\n" +
			"The exit status is 1 if that would weaken the topic's policy, or start diverting over 1% of its recent records.",
		Example: "  gateway retire orders 1",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageError(cmd, errors.New("retire needs a topic and a version"))
			}
			request.Topic, request.Version = args[0], args[1]
			result, err := retire(cmd, request)
			if err != nil {
				return err
			}
			if err := printRetirement(cmd, result); err != nil || result.OK {
				return err
			}
			return errFindings
		},
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would happen, and store nothing")
	cmd.Flags().BoolVar(&request.Force, "force", false, "retire it even if that weakens the topic's policy, or over 1% of the recent records name it")
	return remote(cmd)
}

// retire follows a refusal with a dry run, whose answer has the figures.
func retire(cmd *cobra.Command, request api.RetireRequest) (ops.Retirement, error) {
	result, err := call(cmd, api.Retire, request)
	if conflicts(err) {
		request.DryRun = true
		if explained, err := call(cmd, api.Retire, request); err == nil && !explained.OK {
			explained.DryRun = false
			return explained, nil
		}
	}
	return result, err
}

func printRetirement(cmd *cobra.Command, result ops.Retirement) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, result)
	}
	var text lines
	switch {
	case result.Action == revisions.Unchanged:
		text.add("%s version %s: was retired already", result.Topic, result.Version)
	case result.Action == revisions.Refused:
		text.add("%s version %s: not retired, because that weakens the topic's policy", result.Topic, result.Version)
		text.addChanges(result.Changes)
		text.add("Nothing was stored. To retire it all the same, add --force.")
		return text.print(cmd)
	case result.DryRun || !result.OK:
		text.add("%s version %s: would be retired", result.Topic, result.Version)
	default:
		text.add("%s version %s: retired; remove its file too", result.Topic, result.Version)
	}
	text.addChanges(result.Changes)
	if len(result.StillLive) == 0 {
		text.add("That leaves %s without a contract.", result.Topic)
	} else {
		text.add("A record that names it is a violation from then on. Still live: %v", result.StillLive)
	}
	text.addTrials(result.Trials)
	if !result.OK {
		text.add("%s", overLimitAdvice)
	}
	return text.print(cmd)
}
