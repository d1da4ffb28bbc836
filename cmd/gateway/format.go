package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"contractgateway/cmd/gateway/internal/cireport"
)

// reportFormat is the value of --format: text, github or junit.
type reportFormat string

func addFormatFlag(cmd *cobra.Command) *reportFormat {
	format := new(reportFormat("text"))
	cmd.Flags().Var(format, "format", "text, github for annotations in GitHub Actions, or junit for a JUnit XML report")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if format.forCI() && wantsJSON(cmd) && onCommandLine(cmd.Flag("json")) {
			return usageError(cmd, errors.New("--json and --format "+format.String()+" exclude each other"))
		}
		return nil
	}
	return format
}

func (f *reportFormat) String() string { return string(*f) }
func (*reportFormat) Type() string     { return "format" }
func (f *reportFormat) forCI() bool    { return *f != "text" }

func (f *reportFormat) Set(name string) error {
	if !slices.Contains([]string{"text", "github", "junit"}, name) {
		return errors.New("use text, github or junit")
	}
	*f = reportFormat(name)
	return nil
}

// printCases prints a report for CI. It escapes control characters, because people read job logs in terminals too.
func (f *reportFormat) printCases(cmd *cobra.Command, cases []cireport.Case) error {
	for i := range cases {
		c := &cases[i]
		c.Name, c.File = printable(c.Name), printable(c.File)
		for j := range c.Findings {
			c.Findings[j].Message = printable(c.Findings[j].Message)
		}
	}
	if *f == "junit" {
		return cireport.JUnit(cmd.OutOrStdout(), cmd.CommandPath(), cases)
	}
	return cireport.GitHub(cmd.OutOrStdout(), cases)
}
