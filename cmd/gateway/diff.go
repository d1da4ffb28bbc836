package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"contractgateway/contract"
)

// diffReport is what `diff --json` prints.
type diffReport struct {
	Breaking bool `json:"breaking"`
	// Contracts leaves out the versions that are the same on both sides.
	Contracts []contractDiff `json:"contracts"`
}

// contractDiff lacks OldVersion for a new topic, and NewVersion for a file that is gone.
type contractDiff struct {
	Topic      string            `json:"topic"`
	OldVersion *contract.Version `json:"old_version,omitempty"`
	NewVersion *contract.Version `json:"new_version,omitempty"`
	Breaking   bool              `json:"breaking"`
	Changes    []contract.Change `json:"changes"`
}

func newDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Classify the changes between two contracts or folders",
		Long: "Classify the changes between two contracts or folders, and say whom each one breaks.\n" +
			"In folders, a new version is compared with the next lower one.\n\n" +
			"The exit status is 1 for a breaking change.",
		Example: "  gateway diff orders.v1.yaml orders.v2.yaml\n  gateway diff main/contracts/ contracts/",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) != 2 {
				return usageError(cmd, errors.New("diff needs two contract files or folders, the old one first"))
			}
			report, err := diff(paths[0], paths[1])
			if err != nil {
				return err
			}
			if err := report.print(cmd); err != nil || !report.Breaking {
				return err
			}
			return errFindings
		},
	}
}

func diff(oldPath, newPath string) (*diffReport, error) {
	before, _, oldErr := loadContracts(oldPath)
	after, _, newErr := loadContracts(newPath)
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}
	if len(before)+len(after) == 0 {
		return nil, noContractIn(oldPath, newPath)
	}
	report := &diffReport{Contracts: []contractDiff{}}
	if !isFolder(oldPath) && !isFolder(newPath) {
		if before[0].Topic != after[0].Topic {
			return nil, withHint(errors.New("the contracts are for different topics: "+before[0].Topic+" and "+after[0].Topic),
				"compare two contracts of one topic, or their folders")
		}
		report.compare(before[0], after[0])
		return report, nil
	}
	for _, c := range after {
		report.compare(predecessor(before, c), c)
	}
	for _, old := range before {
		if kept := predecessor(after, old); isFolder(newPath) && (kept == nil || kept.Version != old.Version) {
			report.Contracts = append(report.Contracts, contractDiff{Topic: old.Topic, OldVersion: &old.Version, Changes: []contract.Change{}})
		}
	}
	return report, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// predecessor finds c's version among sorted contracts, or else the next lower one.
func predecessor(contracts []*contract.Contract, c *contract.Contract) *contract.Contract {
	for _, other := range slices.Backward(contracts) {
		if other.Topic == c.Topic && other.Version.Compare(c.Version) <= 0 {
			return other
		}
	}
	return nil
}

func (r *diffReport) compare(before, after *contract.Contract) {
	d := contractDiff{Topic: after.Topic, NewVersion: &after.Version, Changes: []contract.Change{}}
	if before != nil {
		d.OldVersion, d.Changes = &before.Version, append(d.Changes, contract.Compare(before, after)...)
		if len(d.Changes) == 0 && before.Version == after.Version {
			return
		}
	}
	d.Breaking = slices.ContainsFunc(d.Changes, contract.Change.Breaking)
	r.Contracts, r.Breaking = append(r.Contracts, d), r.Breaking || d.Breaking
}

func (r *diffReport) print(cmd *cobra.Command) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, r)
	}
	var text lines
	for _, d := range r.Contracts {
		verdict := "compatible"
		if d.Breaking {
			verdict = "breaking"
		}
		switch {
		case d.OldVersion == nil:
			text.add("%s version %s: new", d.Topic, d.NewVersion)
		case d.NewVersion == nil:
			text.add("%s version %s: its file is gone, which retires nothing", d.Topic, d.OldVersion)
		case *d.OldVersion != *d.NewVersion:
			text.add("%s version %s to %s: %s", d.Topic, d.OldVersion, d.NewVersion, verdict)
		case d.Breaking:
			text.add("%s version %s: breaking, so it needs a new version", d.Topic, d.NewVersion)
		default:
			text.add("%s version %s: compatible", d.Topic, d.NewVersion)
		}
		text.addChanges(d.Changes)
	}
	if len(r.Contracts) == 0 {
		text.add("No changes.")
	}
	return text.print(cmd)
}
