package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"contractgateway/cmd/gateway/internal/cireport"
	"contractgateway/contract"
	"contractgateway/internal/base/text"
)

// schemaReport is what `check --schema --json` prints.
type schemaReport struct {
	OK      bool             `json:"ok"`
	Topic   string           `json:"topic"`
	Version contract.Version `json:"version"`
	Owner   string           `json:"owner"`
	Schema  string           `json:"schema"`
	// Events names the event types whose records the schema can write.
	Events []string `json:"events,omitempty"`
	// Errors are the reasons why the schema does not fit. Warnings concern only some of the records that it can write.
	Errors   []schemaFinding `json:"errors"`
	Warnings []schemaFinding `json:"warnings"`
}

type schemaFinding struct {
	Event   string `json:"event,omitempty"`
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (f schemaFinding) String() string { return fieldInEvent(f.Field, f.Event) + ": " + f.Message }

func (o *checkOptions) checkSchema(cmd *cobra.Command, c *contract.Contract) error {
	writer, err := loadWriterSchema(o.schema, o.message, c)
	if err != nil {
		return err
	}
	report := &schemaReport{Topic: c.Topic, Version: c.Version, Owner: c.Owner, Schema: o.schema, Errors: []schemaFinding{}, Warnings: []schemaFinding{}}
	events, misfits := c.Fit(writer)
	report.Events = events
	for _, misfit := range misfits {
		finding := schemaFinding{misfit.Event, misfit.Field, misfit.Message}
		if misfit.Certain {
			report.Errors = append(report.Errors, finding)
		} else {
			report.Warnings = append(report.Warnings, finding)
		}
	}
	report.OK = len(report.Errors) == 0
	if o.format.forCI() {
		err = o.format.printCases(cmd, report.cases())
	} else {
		err = printResult(cmd, report, writeSchemaCheck)
	}
	return cmp.Or(err, findingsIf(!report.OK))
}

func writeSchemaCheck(out *output, r *schemaReport) {
	for _, finding := range r.Errors {
		out.line("error: %s", finding.String())
	}
	for _, finding := range r.Warnings {
		out.line("warning: %s", finding.String())
	}
	if r.Events != nil {
		out.line("The schema can write %s: %s.", text.Count(int64(len(r.Events)), "event type"), text.Some(r.Events, checkRows))
	}
	word, verb := "ok", "fits"
	if !r.OK {
		word, verb = "FAIL", "does not fit"
	}
	out.line("%s  %s %s %s version %s, owned by %s: %s, %s", word, r.Schema, verb, r.Topic, r.Version, r.Owner,
		text.Count(int64(len(r.Errors)), "error"), text.Count(int64(len(r.Warnings)), "warning"))
}

func (r *schemaReport) cases() []cireport.Case {
	result := cireport.Case{Name: fmt.Sprintf("%s against %s version %s", r.Schema, r.Topic, r.Version), File: r.Schema}
	for _, finding := range r.Errors {
		result.Findings = append(result.Findings, cireport.Finding{Level: cireport.Error, Message: finding.String()})
	}
	for _, finding := range r.Warnings {
		result.Findings = append(result.Findings, cireport.Finding{Level: cireport.Warning, Message: finding.String()})
	}
	return []cireport.Case{result}
}
