package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/cmd/gateway/internal/cireport"
	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/contractfile"
	"contractgateway/internal/config"
	"contractgateway/internal/state/revisions"
)

// diffReport is what `diff --json` prints.
type diffReport struct {
	Breaking bool `json:"breaking"`
	// Contracts omits the versions that did not change.
	Contracts []contractDiff `json:"contracts"`

	allowNewVersions bool
}

// contractDiff holds the changes to one contract version. OldVersion is nil
// for a new topic, and NewVersion is nil if the contract's file was deleted.
type contractDiff struct {
	Topic      string            `json:"topic"`
	OldVersion *contract.Version `json:"old_version,omitempty"`
	NewVersion *contract.Version `json:"new_version,omitempty"`
	Breaking   bool              `json:"breaking"`
	Changes    []contract.Change `json:"changes"`
	// Family is the glob of the family that the topic leaves for a contract of its own. OldVersion is then the family's.
	Family string `json:"family,omitempty"`

	// after is the new contract, or nil if its file was deleted.
	after *contract.Contract
	// replacesOld says that the topic loses OldVersion, so that its producers cannot go on sending that version.
	replacesOld bool
}

func newDiffCommand() *cobra.Command {
	var format *reportFormat
	var allowNewVersions bool
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Classify the changes between two contracts or folders",
		Long: "Classify the changes between two contracts or folders, and say whom each one breaks.\n" +
			"In folders, a new version is compared with the next lower one.\n" +
			"A topic's first contract of its own is compared with that of the family which covered it.\n\n" +
			"The exit status is 1 for a breaking change.",
		Example: "  gateway diff orders.v1.yaml orders.v2.yaml\n  gateway diff main/contracts/ contracts/",
		Args:    needs(cobra.ExactArgs(2), "two contract files or folders, the old one first"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			report, err := diff(paths[0], paths[1])
			if err != nil {
				return err
			}
			report.allowNewVersions = allowNewVersions
			findings := findingsIf(slices.ContainsFunc(report.Contracts, report.fails))
			if format.forCI() {
				return cmp.Or(format.printCases(cmd, report.cases()), findings)
			}
			return cmp.Or(printResult(cmd, report, writeDiff), findings)
		},
	}
	format = addFormatFlag(cmd)
	cmd.Flags().BoolVar(&allowNewVersions, "allow-new-versions", false, "fail only for a breaking edit within one version, or a weakened policy")
	return cmd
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
		if before[0].Topic != after[0].Topic && familyLeftBy(after[0], before) == nil {
			return nil, hint.With(errors.New("the contracts are for different topics: "+before[0].Topic+" and "+after[0].Topic),
				"compare two contracts of one topic, or their folders")
		}
		report.compare(before[0], after[0], after)
		report.addWeakenings(before)
		return report, nil
	}
	for _, c := range after {
		report.compare(cmp.Or(predecessor(before, c), familyLeftBy(c, before)), c, after)
	}
	report.addLostVersions(before, after)
	report.addWeakenings(before)
	for _, old := range before {
		if isFolder(newPath) && sameVersion(after, old) == nil {
			report.Contracts = append(report.Contracts, contractDiff{Topic: old.Topic, OldVersion: &old.Version, Changes: []contract.Change{}})
		}
	}
	return report, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// predecessor returns the contract with the topic and version of c, or else with
// the next lower version, or nil. The contracts must be sorted by version.
func predecessor(contracts []*contract.Contract, c *contract.Contract) *contract.Contract {
	for _, other := range slices.Backward(contracts) {
		if other.Topic == c.Topic && other.Version.Compare(c.Version) <= 0 {
			return other
		}
	}
	return nil
}

// familyLeftBy returns the family's contract that c takes the place of, or nil if c's topic was no member. That is
// the one with the version of c, or else the next lower, or else the lowest. The contracts must be sorted by version.
func familyLeftBy(c *contract.Contract, contracts []*contract.Contract) (nearest *contract.Contract) {
	glob := config.FamiliesOf(contracts).Of(c.Topic)
	for _, other := range contracts {
		switch {
		case other.Topic == c.Topic:
			return nil
		case other.Topic == glob && (nearest == nil || other.Version.Compare(c.Version) <= 0):
			nearest = other
		}
	}
	return nearest
}

// addLostVersions names the versions of a family that a topic loses when it leaves. Each is listed under the topic's highest version.
func (r *diffReport) addLostVersions(before, after []*contract.Contract) {
	for i := range r.Contracts {
		d := &r.Contracts[i]
		if d.Family == "" || i+1 < len(r.Contracts) && r.Contracts[i+1].Topic == d.Topic {
			continue
		}
		for _, old := range before {
			if old.Topic == d.Family && sameVersion(after, &contract.Contract{Topic: d.Topic, Version: old.Version}) == nil {
				d.Changes = append(d.Changes, contract.Change{
					Kind: contract.ChangeRemoved, Key: "version", Detail: "the family's version " + old.Version.String() + " no longer applies to this topic",
					Unless: "a producer still sends that version",
				})
			}
		}
	}
}

// compare adds the changes from before, which may be nil, to after, which is one of the new contracts in all.
func (r *diffReport) compare(before, after *contract.Contract, all []*contract.Contract) {
	d := contractDiff{Topic: after.Topic, NewVersion: &after.Version, Changes: []contract.Change{}, after: after}
	if before != nil {
		d.OldVersion, d.replacesOld = &before.Version, before.Version == after.Version
		if before.Topic != after.Topic {
			d.Family, d.replacesOld = before.Topic, sameVersion(all, &contract.Contract{Topic: after.Topic, Version: before.Version}) == nil || d.replacesOld
		}
		d.Changes = append(d.Changes, contract.Compare(before, after)...)
		if len(d.Changes) == 0 && !slices.EqualFunc(before.Events, after.Events, func(a, b *contract.Event) bool { return a.Name == b.Name }) {
			d.Changes = append(d.Changes, contract.Change{Kind: contract.ChangeReordered, Key: "events", Detail: "the event types only changed places"})
		}
		if len(d.Changes) == 0 && before.Version == after.Version && d.Family == "" {
			return
		}
	}
	r.Contracts = append(r.Contracts, d)
}

// addWeakenings adds a change for each policy safeguard that would be lost if the new
// contracts were applied on top of the old ones. It then marks the breaking diffs.
func (r *diffReport) addWeakenings(old []*contract.Contract) {
	applied := slices.Clone(old)
	for _, d := range r.Contracts {
		applied = append(slices.DeleteFunc(applied, func(c *contract.Contract) bool { return c.Topic == d.Topic && c.Version == d.after.Version }), d.after)
	}
	slices.SortFunc(applied, revisions.CompareIdentity)
	for i := range r.Contracts {
		d := &r.Contracts[i]
		lost := config.Rules{}.WeakeningsOf(d.Topic, old, applied, time.Now())
		d.Changes = config.WithWeakenings(d.Changes, lost[d.after.Version])
		d.Breaking = slices.ContainsFunc(d.Changes, contract.Change.Breaking)
		r.Breaking = r.Breaking || d.Breaking
	}
}

func writeDiff(out *output, r *diffReport) {
	for _, d := range r.Contracts {
		out.line("%s", d.headline())
		writeChanges(out, d.Changes)
	}
	if len(r.Contracts) == 0 {
		out.line("No changes.")
	}
}

// fails reports whether the changes to one contract make the command exit with status 1.
func (r *diffReport) fails(d contractDiff) bool {
	return d.weakens() || d.Breaking && (!r.allowNewVersions || d.replacesOld)
}

func (d contractDiff) weakens() bool {
	return slices.ContainsFunc(d.Changes, func(c contract.Change) bool { return c.Weakens })
}

func (d contractDiff) headline() string {
	summary := "compatible"
	if d.Breaking {
		summary = "breaking"
	}
	if d.weakens() {
		summary = "breaking; it weakens the policy, so it needs `apply --force`"
	}
	switch {
	case d.OldVersion == nil && !d.Breaking:
		return fmt.Sprintf("%s version %s: new", d.Topic, d.NewVersion)
	case d.Family != "":
		return fmt.Sprintf("%s version %s, in place of %s version %s: %s", d.Topic, d.NewVersion, d.Family, d.OldVersion, summary)
	case d.NewVersion == nil:
		return fmt.Sprintf("%s version %s: its file is gone, which retires nothing", d.Topic, d.OldVersion)
	case d.OldVersion != nil && *d.OldVersion != *d.NewVersion:
		return fmt.Sprintf("%s version %s to %s: %s", d.Topic, d.OldVersion, d.NewVersion, summary)
	case !d.weakens() && d.Breaking:
		summary += ", so it needs a new version"
	}
	return fmt.Sprintf("%s version %s: %s", d.Topic, d.NewVersion, summary)
}

// cases converts the report for CI. Each change is placed in the new file.
func (r *diffReport) cases() []cireport.Case {
	var cases []cireport.Case
	for _, d := range r.Contracts {
		c := cireport.Case{Name: d.headline()}
		if d.after == nil {
			c.Findings = []cireport.Finding{{Level: cireport.Warning, Message: c.Name}}
			cases = append(cases, c)
			continue
		}
		c.File = d.after.File
		if len(d.Changes) == 0 {
			c.Findings = []cireport.Finding{{Level: cireport.Notice, Message: c.Name}}
		}
		places := contractfile.Locate(c.File, d.after.YAML)
		for _, change := range d.Changes {
			finding := cireport.Finding{Level: cireport.Notice, Message: string(change.Kind) + ": " + describeChange(change)}
			if change.Breaking() && r.fails(d) {
				finding.Level = cireport.Error
			} else if change.Breaking() {
				finding.Level = cireport.Warning
			}
			finding.Line, finding.Column = placeOf(change, places).Position()
			c.Findings = append(c.Findings, finding)
		}
		cases = append(cases, c)
	}
	return cases
}

// placeOf returns the key of a change's field or event type, or else the `version` key.
func placeOf(change contract.Change, places contractfile.Places) *yamlfile.Node {
	var setting *yamlfile.Node
	if slices.Contains([]string{"envelope", "event_type", "events", "sunset"}, change.Key) {
		setting = places[""].Get(change.Key)
	}
	return cmp.Or(places.Find(change.Event, cmp.Or(change.To, change.Field)), setting, places[""].Get("version")).Key()
}
