package main

import (
	"cmp"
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
			"A published version that is not among the files stays as it is.\n\n" +
			"The exit status is 1 for a breaking edit of a published version, and for a change that\n" +
			"weakens a policy or would start diverting over 1% of a topic's recent records.",
		Example: "  gateway apply --dry-run contracts/\n  gateway apply contracts/",
		Args:    needs(cobra.MinimumNArgs(1), "a contract file or a folder"),
		RunE: func(cmd *cobra.Command, paths []string) error {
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
			return cmp.Or(printResult(cmd, applied, writeApplied), findingsIf(!applied.OK))
		},
	}
	cmd.Flags().StringArrayVar(&request.Replace, "replace", nil, "retire the family with this `GLOB` in the same step, to give its topics to one that overlaps it; may be repeated")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would happen, and store nothing")
	cmd.Flags().BoolVar(&request.Force, "force", false, "store breaking edits, weaken a policy, bring back retired versions, and start diverting over 1% of recent records")
	return remote(cmd)
}

// apply sends the contracts. If the gateway refuses them, apply repeats the
// request as a dry run, because only that response lists every change.
func apply(cmd *cobra.Command, request ops.Application) (ops.Applied, error) {
	applied, err := call(cmd, api.Apply, api.ApplyRequest{Body: request})
	if isConflict(err) {
		request.DryRun = true
		explained, err := call(cmd, api.Apply, api.ApplyRequest{Body: request})
		if err == nil && !explained.OK {
			explained.DryRun = false
			return explained, nil
		}
	}
	return applied, err
}

func writeApplied(out *output, applied ops.Applied) {
	for _, o := range applied.Outcomes {
		name := fmt.Sprintf("%s version %s", o.Topic, o.Version)
		switch {
		case o.Action == revisions.Refused && o.UseVersion == nil:
			out.line("%s: refused, because it weakens the topic's policy", name)
		case o.Action == revisions.Refused:
			out.line("%s: refused, because it is published and the edit is breaking; publish the edit as version %s", name, o.UseVersion)
		case o.Action == revisions.Retired && o.SunsetPassed:
			out.line("%s: stays retired, because its sunset was %s; remove its file", name, timestamp(o.Sunset))
		case o.Action == revisions.Retired:
			out.line("%s: stays retired; remove its file, or bring it back with --force", name)
		case o.Action != revisions.Unchanged && (applied.DryRun || !applied.OK):
			out.line("%s: would be %s (revision %d)", name, o.Action, o.Revision)
		default:
			out.line("%s: %s (revision %d)", name, o.Action, o.Revision)
		}
		writeChanges(out, o.Changes)
		switch {
		case o.Sunset.IsZero() || o.Action == revisions.Retired:
		case o.SunsetPassed:
			out.line("  its sunset was %s, so applying it retires the version at once", timestamp(o.Sunset))
		default:
			out.line("  it will be retired at its sunset, %s", timestamp(o.Sunset))
		}
		if len(o.Kept) > 0 {
			out.line("  the registry keeps its additions to %s; `gateway pull` writes them out", strings.Join(o.Kept, ", "))
		}
	}
	overLimit := writeFamilyTrials(out, applied.Trials)
	switch {
	case overLimit && !applied.OK:
		out.line("%s", overLimitAdvice)
	case !applied.OK && slices.ContainsFunc(applied.Outcomes, revisions.Outcome.Weakens):
		out.line("Nothing was stored. Keep the policy as it was, or add --force to weaken it.")
	case !applied.OK:
		out.line("Nothing was stored. To change a published version in place, add --force.")
	case applied.DryRun:
		out.line("This was a dry run, so nothing was stored.")
	}
}
