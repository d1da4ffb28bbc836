package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/ops"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/web/api"
)

func newApplyCommand() *cobra.Command {
	var request ops.Application
	cmd := &cobra.Command{
		Use:   "apply PATH...",
		Short: "Publish contract files, or folders of them, to the registry",
		Long: "Publish contract files, or folders of them, to the registry: all of them or none.\n" +
			"A version that has no file stays as it is.\n\n" +
			"The exit status is 1 for a breaking edit of a published version, and for a change that\n" +
			"weakens a policy or would start diverting over 1% of a topic's recent records.",
		Example: "  gateway apply --dry-run contracts/\n  gateway apply contracts/",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return usageError(cmd, errors.New("apply needs a contract file or a folder"))
			}
			contracts, warnings, err := loadContracts(paths...)
			if err == nil && len(contracts) == 0 {
				err = noContractIn(paths...)
			}
			if err != nil {
				return err
			}
			printWarnings(cmd, warnings)
			for _, c := range contracts {
				request.Contracts = append(request.Contracts, ops.ContractFile{Name: c.File, Source: c.YAML()})
			}
			applied, err := apply(cmd, request)
			if err != nil {
				return err
			}
			if err := printApplied(cmd, applied); err != nil || applied.OK {
				return err
			}
			return errFindings
		},
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would happen, and store nothing")
	cmd.Flags().BoolVar(&request.Force, "force", false, "store breaking edits, weaken a policy, bring back retired versions, and start diverting over 1% of recent records")
	return remote(cmd)
}

// apply follows a refusal with a dry run, whose answer lists every change.
func apply(cmd *cobra.Command, request ops.Application) (ops.Applied, error) {
	applied, err := call(cmd, api.Apply, api.ApplyRequest{Body: request})
	if conflicts(err) {
		request.DryRun = true
		if explained, err := call(cmd, api.Apply, api.ApplyRequest{Body: request}); err == nil && !explained.OK {
			explained.DryRun = false
			return explained, nil
		}
	}
	return applied, err
}

const weakeningAdvice = "Nothing was stored. Keep the policy as it was, or add --force to weaken it."

func printApplied(cmd *cobra.Command, applied ops.Applied) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, applied)
	}
	var text lines
	for _, o := range applied.Outcomes {
		switch name := fmt.Sprintf("%s version %s", o.Topic, o.Version); {
		case o.Action == revisions.Refused && o.UseVersion == nil:
			text.add("%s: refused, because it weakens the topic's policy", name)
		case o.Action == revisions.Refused:
			text.add("%s: refused, because it is published and the edit is breaking; publish the edit as version %s", name, o.UseVersion)
		case o.Action == revisions.Retired:
			text.add("%s: stays retired; remove its file, or bring it back with --force", name)
		case o.Action != revisions.Unchanged && (applied.DryRun || !applied.OK):
			text.add("%s: would be %s (revision %d)", name, o.Action, o.Revision)
		default:
			text.add("%s: %s (revision %d)", name, o.Action, o.Revision)
		}
		text.addChanges(o.Changes)
		if len(o.Kept) > 0 {
			text.add("  the registry keeps its additions to %s; `gateway pull` writes them out", strings.Join(o.Kept, ", "))
		}
	}
	switch over := text.addTrials(applied.Trials); {
	case over && !applied.OK:
		text.add("%s", overLimitAdvice)
	case !applied.OK && slices.ContainsFunc(applied.Outcomes, revisions.Outcome.Weakens):
		text.add("%s", weakeningAdvice)
	case !applied.OK:
		text.add("Nothing was stored. To change a published version in place, add --force.")
	case applied.DryRun:
		text.add("This was a dry run, so nothing was stored.")
	}
	return text.print(cmd)
}
