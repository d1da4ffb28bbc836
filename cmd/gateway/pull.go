package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/web/api"
)

// pullReport is what `pull --json` prints.
type pullReport struct {
	OK    bool         `json:"ok"`
	Files []pulledFile `json:"files"`
}

type pulledFile struct {
	File    string           `json:"file"`
	Topic   string           `json:"topic"`
	Version contract.Version `json:"version"`
	Action  pullAction       `json:"action"`
}

type pullAction string

const (
	pullCreated   pullAction = "created"
	pullUpdated   pullAction = "updated"
	pullUnchanged pullAction = "unchanged"
	pullEdited    pullAction = "edited"
	pullRetired   pullAction = "retired"
	// These two leave a file with `types` alone. Under pullKept, it lacks only what the gateway has added.
	pullKept     pullAction = "kept"
	pullOutdated pullAction = "outdated"
)

func newPullCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "pull DIR",
		Short: "Write the registry's contracts to a folder",
		Long: "Write the registry's contracts to a folder, each into the file that holds it already.\n" +
			"No file is deleted.\n\n" +
			"The exit status is 1 if a file was left alone because it has edits that were never applied,\n" +
			"or because it is out of date and writing it would replace its `types` by their definitions.",
		Example: "  gateway pull contracts/",
		Args:    needs(cobra.ExactArgs(1), "one folder"),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := pull(cmd, args[0], force)
			if err != nil {
				return err
			}
			return cmp.Or(printResult(cmd, report, writePull), findingsIf(!report.OK))
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "overwrite edits that were never applied, and files that use named types")
	return remote(cmd)
}

func pull(cmd *cobra.Command, dir string, force bool) (*pullReport, error) {
	list, err := call(cmd, api.ListContracts, api.ContractsRequest{Retired: true})
	if err != nil {
		return nil, err
	}
	local, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	report := &pullReport{OK: true, Files: []pulledFile{}}
	for _, revision := range list.Contracts {
		published, err := parseRevision(revision)
		if err != nil {
			return nil, err
		}
		file := pulledFile{Topic: published.Topic, Version: published.Version}
		own, retired := sameVersion(local, published), !revision.RetiredAt.IsZero()
		switch {
		case own == nil && retired:
			continue
		case own == nil:
			file.File, file.Action = freeName(dir, published), pullCreated
			err = writeContract(file.File, revision.Source)
		case retired:
			file.File, file.Action = own.File, pullRetired
		default:
			file.File = own.File
			file.Action, err = updateFile(cmd, own, published, force)
		}
		if err != nil {
			return nil, err
		}
		report.Files = append(report.Files, file)
		report.OK = report.OK && file.Action != pullEdited && file.Action != pullOutdated
	}
	return report, nil
}

func parseRevision(r revisions.Revision) (*contract.Contract, error) {
	c, _, err := contract.Parse(fmt.Sprintf("%s version %s in the registry", r.Topic, r.Version), []byte(r.Source))
	if err != nil {
		return nil, hint.With(err, "use the same release as the gateway runs")
	}
	return c, nil
}

// updateFile overwrites a local contract with the published one. A file that already means the same
// keeps its formatting. A file with edits that were never applied is overwritten only with force,
// and so is one that would lose its named types, which the registry may hold only in their expanded form.
func updateFile(cmd *cobra.Command, own, published *contract.Contract, force bool) (pullAction, error) {
	if contract.Print(own, nil) == contract.Print(published, nil) {
		return pullUnchanged, nil
	}
	if !force {
		history, err := call(cmd, api.ListRevisions, api.VersionRequest{Topic: own.Topic, Version: own.Version.String()})
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(history.Revisions, func(r revisions.Revision) bool { return matchesRevision(r, own) }) {
			return pullEdited, nil
		}
		_, hasTypes := own.NamedTypes()
		_, keepsTypes := published.NamedTypes()
		switch {
		case hasTypes && !keepsTypes && lacksOnlyAdditions(own, published):
			return pullKept, nil
		case hasTypes && !keepsTypes:
			return pullOutdated, nil
		}
	}
	return pullUpdated, writeContract(own.File, published.YAML())
}

// matchesRevision reports whether c equals a revision, ignoring the discovered fields and aliases that the gateway adds.
func matchesRevision(r revisions.Revision, c *contract.Contract) bool {
	applied, err := parseRevision(r)
	return err == nil && lacksOnlyAdditions(c, applied)
}

func lacksOnlyAdditions(c, applied *contract.Contract) bool {
	return !slices.ContainsFunc(contract.Compare(c, applied), func(change contract.Change) bool {
		f := applied.Lookup(change.Event, change.Field)
		added := change.Kind == contract.ChangeAdded && f != nil && f.Discovered
		aliased := change.Kind == contract.ChangeMetadata && f != nil && len(f.Aliases) > 0
		return !added && !aliased
	})
}

func writePull(out *output, r *pullReport) {
	for _, file := range r.Files {
		switch file.Action {
		case pullEdited:
			out.line("%s: left alone, because it has edits that were never applied; apply them, or overwrite them with --force", file.File)
		case pullKept:
			out.line("%s: left alone to keep its `types`; it lacks only discovered fields or aliases, which the registry keeps", file.File)
		case pullOutdated:
			out.line("%s: out of date, but left alone to keep its `types`; pull into an empty folder and compare the two with `gateway diff`, "+
				"or write the types out with --force", file.File)
		case pullRetired:
			out.line("%s: version %s of %s is retired, so the file can go", file.File, file.Version, file.Topic)
		default:
			out.line("%s: %s", file.File, file.Action)
		}
	}
	if len(r.Files) == 0 {
		out.line("The registry holds no live contract.")
	}
}
