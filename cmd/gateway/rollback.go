package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/ops"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/web/api"
)

func newRollbackCommand() *cobra.Command {
	var request api.RollbackRequest
	cmd := &cobra.Command{
		Use:   "rollback TOPIC",
		Short: "Restore the previous revision of a contract",
		Long: "Restore the previous revision of a topic's or a family's contract, as a new revision.\n" +
			"Running it again goes one edit further back.\n\n" +
			"The exit status is 1 if that would weaken the policy, or divert recent records that pass now.",
		Example: "  gateway rollback orders --dry-run\n  gateway rollback 'orders.*' --version 2 --to 3",
		Args:    needs(cobra.ExactArgs(1), "a topic"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("to") && request.Body.To < 1 {
				return usageError(cmd, errors.New("--to must be at least 1"))
			}
			request.Topic = args[0]
			result, err := rollBack(cmd, request)
			if err != nil {
				return err
			}
			return cmp.Or(printResult(cmd, result, writeRollback), findingsIf(!result.OK))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Body.Version, "version", "", "the `VERSION` to roll back (default: the one that was changed last)")
	flags.IntVar(&request.Body.To, "to", 0, "restore the revision with this `NUMBER`, not the previous one")
	flags.BoolVar(&request.Body.DryRun, "dry-run", false, "say what would happen, and store nothing")
	flags.BoolVar(&request.Body.Force, "force", false, "roll back even if that weakens the policy, or diverts recent records that pass now")
	return remote(cmd)
}

// rollBack repeats a refused request as a dry run, because only that response has the changes and the record counts.
func rollBack(cmd *cobra.Command, request api.RollbackRequest) (ops.RolledBack, error) {
	result, err := call(cmd, api.Rollback, request)
	if isConflict(err) && !request.Body.DryRun {
		request.Body.DryRun = true
		explained, err := call(cmd, api.Rollback, request)
		if err == nil && !explained.OK {
			explained.DryRun = false
			return explained, nil
		}
	}
	return result, err
}

func writeRollback(out *output, result ops.RolledBack) {
	name := fmt.Sprintf("%s version %s", result.Topic, result.Version)
	switch {
	case result.Action == revisions.Unchanged:
		out.line("%s: is the same as revision %d already", name, result.Restores)
		return
	case result.Action == revisions.Refused:
		out.line("%s: not rolled back to revision %d, because that weakens the topic's policy", name, result.Restores)
	case result.DryRun || !result.OK:
		out.line("%s: would be rolled back to revision %d (as revision %d)", name, result.Restores, result.Revision)
	default:
		out.line("%s: rolled back to revision %d (as revision %d)", name, result.Restores, result.Revision)
	}
	writeChanges(out, result.Changes)
	if len(result.Kept) > 0 {
		out.line("  the registry keeps the discovered fields and aliases of %s", strings.Join(result.Kept, ", "))
	}
	writeFamilyTrials(out, result.Trials)
	if slices.ContainsFunc(result.Trials, func(t ops.Trial) bool { return t.Untested != "" }) {
		out.line("What was not tested is unknown, so the rollback may divert more records than this shows.")
	}
	switch {
	case !result.OK:
		out.line("Nothing was stored. To roll back anyway, add --force.")
	case result.DryRun:
		out.line("This was a dry run, so nothing was stored.")
	case result.Folder != "":
		out.line("This gateway serves the folder %s. Undo the edit there too, or it returns when the folder changes or the gateway restarts; "+
			"`gateway pull` can write the file.", result.Folder)
	default:
		out.line("Undo the edit in its file too, or the next `gateway apply` brings it back; `gateway pull` can write the file.")
	}
}
