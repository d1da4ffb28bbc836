package main

import (
	"errors"

	"github.com/spf13/cobra"

	"contractgateway/internal/web/api"
	"contractgateway/registry"
)

func newRetireCommand() *cobra.Command {
	var request api.RetireRequest
	cmd := &cobra.Command{
		Use:     "retire TOPIC VERSION",
		Short:   "Take a version of a contract out of force",
		Long:    "Take a version of a contract out of force. Its revisions are kept, and `gateway apply --force` brings it back.",
		Example: "  gateway retire orders 1",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageError(cmd, errors.New("retire needs a topic and a version"))
			}
			request.Topic, request.Version = args[0], args[1]
			result, err := call(cmd, api.Retire, request)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(cmd, result)
			}
			var text lines
			switch {
			case result.Action == registry.Unchanged:
				text.add("%s version %s: was retired already", result.Topic, result.Version)
			case result.DryRun:
				text.add("%s version %s: would be retired", result.Topic, result.Version)
			default:
				text.add("%s version %s: retired; remove its file too", result.Topic, result.Version)
			}
			if len(result.StillLive) == 0 {
				text.add("That leaves %s without a contract.", result.Topic)
			} else {
				text.add("A record that names it is a violation from then on. Still live: %v", result.StillLive)
			}
			return text.print(cmd)
		},
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would happen, and store nothing")
	return remote(cmd)
}
