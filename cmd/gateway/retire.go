package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"contractgateway/internal/ops"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/web/api"
)

func newRetireCommand() *cobra.Command {
	var request api.RetireRequest
	cmd := &cobra.Command{
		Use:   "retire TOPIC VERSION",
		Short: "Take a version of a contract out of use",
		Long: "Take a version of a contract out of use. Its revisions are kept, and `gateway apply --force` brings it back.\n\n" +
			"The exit status is 1 if that would weaken the topic's policy, or start diverting over 1% of its recent records.",
		Example: "  gateway retire orders 1",
		Args:    needs(cobra.ExactArgs(2), "a topic and a version"),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Topic, request.Version = args[0], args[1]
			result, err := retire(cmd, request)
			if err != nil {
				return err
			}
			return cmp.Or(printResult(cmd, result, writeRetirement), findingsIf(!result.OK))
		},
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would happen, and store nothing")
	cmd.Flags().BoolVar(&request.Force, "force", false, "retire it even if that weakens the topic's policy, or over 1% of the recent records name it")
	return remote(cmd)
}

// retire retires a version. If the gateway refuses, retire repeats the request
// as a dry run, because only that response has the changes and the record counts.
func retire(cmd *cobra.Command, request api.RetireRequest) (ops.Retirement, error) {
	result, err := call(cmd, api.Retire, request)
	if isConflict(err) {
		request.DryRun = true
		explained, err := call(cmd, api.Retire, request)
		if err == nil && !explained.OK {
			explained.DryRun = false
			return explained, nil
		}
	}
	return result, err
}

func writeRetirement(out *output, result ops.Retirement) {
	switch {
	case result.Action == revisions.Unchanged:
		out.line("%s version %s: was retired already", result.Topic, result.Version)
	case result.Action == revisions.Refused:
		out.line("%s version %s: not retired, because that weakens the topic's policy", result.Topic, result.Version)
		writeChanges(out, result.Changes)
		out.line("Nothing was stored. To retire it anyway, add --force.")
		return
	case result.DryRun || !result.OK:
		out.line("%s version %s: would be retired", result.Topic, result.Version)
	default:
		out.line("%s version %s: retired; remove its file too", result.Topic, result.Version)
	}
	writeChanges(out, result.Changes)
	switch {
	case result.Family != "":
		out.line("That leaves %s to the contract of the family %s.", result.Topic, result.Family)
	case len(result.StillLive) == 0:
		out.line("That leaves %s without a contract.", result.Topic)
	default:
		out.line("A record that names it is a violation from then on. Still live: %v", result.StillLive)
	}
	writeFamilyTrials(out, result.Trials)
	if !result.OK {
		out.line("%s", overLimitAdvice)
	}
}
