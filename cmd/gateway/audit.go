package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

func newAuditCommand() *cobra.Command {
	var request api.AuditRequest
	cmd := &cobra.Command{
		Use:     "audit [TOPIC]",
		Short:   "List who changed what, newest first",
		Example: "  gateway audit orders",
		Args:    atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			if request.Limit < 1 {
				return usageError(cmd, errors.New("--limit must be at least 1"))
			}
			request.Topic = strings.Join(args, "")
			return callAndPrint(cmd, api.ListAudit, request, func(out *output, log ops.AuditLog) {
				out.row("TIME", "ACTOR", "ACTION", "TOPIC", "DETAIL")
				for _, entry := range log.Entries {
					out.row(timestamp(entry.At), entry.Actor, entry.Action, entry.Topic, entry.Detail)
				}
			})
		},
	}
	cmd.Flags().IntVar(&request.Limit, "limit", 50, "list at most `N` entries")
	return remote(cmd)
}
