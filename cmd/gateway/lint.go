package main

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/cmd/gateway/internal/cireport"
	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/validate"
)

// lintReport is what `lint --json` prints.
type lintReport struct {
	OK bool `json:"ok"`
	// Contracts is empty if any file fails to load, because the gateway would then use none of them.
	Contracts []lintedContract   `json:"contracts"`
	Errors    []*yamlfile.Error  `json:"errors"`
	Warnings  []contract.Warning `json:"warnings"`
}

type lintedContract struct {
	File    string           `json:"file"`
	Topic   string           `json:"topic"`
	Version contract.Version `json:"version"`
	Owner   string           `json:"owner"`
}

func newLintCommand() *cobra.Command {
	var format *reportFormat
	cmd := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Check contract files, or folders of them",
		Long: "Check that contract files, or folders of them, can be enforced.\n\n" +
			"The exit status is 1 for a broken contract and 2 for a path that cannot be read.\nWarnings do not change the exit status.",
		Example: "  gateway lint contracts/",
		Args:    needs(cobra.MinimumNArgs(1), "a contract file or a folder"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			report, err := lint(paths)
			if err != nil {
				return err
			}
			return cmp.Or(report.print(cmd, format), findingsIf(!report.OK))
		},
	}
	format = addFormatFlag(cmd)
	return cmd
}

func lint(paths []string) (*lintReport, error) {
	contracts, warnings, err := loadContracts(paths...)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	}
	if err == nil && len(contracts) == 0 {
		return nil, noContractIn(paths...)
	}
	report := &lintReport{
		Contracts: []lintedContract{},
		Errors:    append([]*yamlfile.Error{}, splitErrors(err)...),
		Warnings:  append([]contract.Warning{}, warnings...),
	}
	for _, c := range contracts {
		if _, err := validate.Compile(c, validate.Options{}); err != nil {
			report.Errors = append(report.Errors, &yamlfile.Error{File: c.File, Cause: err.Error()})
			continue
		}
		report.Contracts = append(report.Contracts, lintedContract{c.File, c.Topic, c.Version, c.Owner})
	}
	for _, mistake := range splitErrors(contract.CheckSunsets(withSiblings(contracts))) {
		report.Errors = append(report.Errors, mistake)
		report.Contracts = slices.DeleteFunc(report.Contracts, func(c lintedContract) bool { return c.File == mistake.File })
	}
	report.OK = len(report.Errors) == 0
	return report, nil
}

// splitErrors flattens the result of errors.Join into a list of errors with their positions.
func splitErrors(err error) []*yamlfile.Error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []*yamlfile.Error
		for _, part := range joined.Unwrap() {
			all = append(all, splitErrors(part)...)
		}
		return all
	}
	if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
		return []*yamlfile.Error{mistake}
	}
	if err != nil {
		return []*yamlfile.Error{{Cause: err.Error()}}
	}
	return nil
}

func (r *lintReport) print(cmd *cobra.Command, format *reportFormat) error {
	if format.forCI() {
		return format.printCases(cmd, r.cases())
	}
	printWarnings(cmd, r.Warnings)
	return printResult(cmd, r, func(out *output, r *lintReport) {
		for _, mistake := range r.Errors {
			cmd.PrintErrln(printable(mistake.Error()))
		}
		for _, c := range r.Contracts {
			out.line("ok  %s: %s version %s, owned by %s", c.File, c.Topic, c.Version, c.Owner)
		}
	})
}

// cases converts the report for CI, with one case for each file that loaded or has a finding.
func (r *lintReport) cases() []cireport.Case {
	findings := map[string][]cireport.Finding{}
	for _, c := range r.Contracts {
		findings[c.File] = nil
	}
	for _, e := range r.Errors {
		message := strings.TrimSuffix(e.Cause+"; "+e.Remedy, "; ")
		findings[e.File] = append(findings[e.File], cireport.Finding{Level: cireport.Error, Line: e.Line, Column: e.Column, Message: message})
	}
	for _, w := range r.Warnings {
		findings[w.File] = append(findings[w.File], cireport.Finding{Level: cireport.Warning, Line: w.Line, Column: w.Column, Message: w.Message})
	}
	var cases []cireport.Case
	for _, file := range slices.Sorted(maps.Keys(findings)) {
		cases = append(cases, cireport.Case{Name: cmp.Or(file, "contracts"), File: file, Findings: findings[file]})
	}
	return cases
}
