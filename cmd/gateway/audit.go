package main

import (
	"errors"

	"github.com/spf13/cobra"

	"contractgateway/internal/web/api"
)

func newAuditCommand() *cobra.Command {
	var request api.AuditRequest
	cmd := &cobra.Command{
		Use:     "audit [TOPIC]",
		Short:   "List who changed what, newest first",
		Example: "  gateway audit orders",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 1:
				return usageError(cmd, errors.New("audit takes at most one topic"))
			case request.Limit < 1:
				return usageError(cmd, errors.New("--limit must be at least 1"))
			case len(args) == 1:
				request.Topic = args[0]
			}
			log, err := call(cmd, api.ListAudit, request)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(cmd, log)
			}
			t := newTable(cmd.OutOrStdout(), "TIME", "ACTOR", "ACTION", "TOPIC", "DETAIL")
			for _, entry := range log.Entries {
				t.row(timestamp(entry.At), entry.Actor, entry.Action, entry.Topic, entry.Detail)
			}
			return t.flush()
		},
	}
	cmd.Flags().IntVar(&request.Limit, "limit", 50, "list at most `N` entries")
	return remote(cmd)
}
