package main

import (
	"cmp"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
)

// checkedEvent counts the records of one event type. The empty name is for the records without a declared type.
type checkedEvent struct {
	Event   string `json:"event"`
	Records int64  `json:"records"`
	Valid   int64  `json:"valid"`
	Invalid int64  `json:"invalid"`
}

// checkRuleRate is how often a rule with max_failing failed, among the valid records that it applied to.
type checkRuleRate struct {
	Event   string `json:"event,omitempty"`
	Rule    string `json:"rule"`
	Failing int64  `json:"failing"`
	Total   int64  `json:"total"`
	// Rate and MaxFailing are shares from 0 to 1. Rate is nil when Total is zero.
	Rate       *float64 `json:"rate"`
	MaxFailing *float64 `json:"max_failing"`
	Breached   bool     `json:"breached"`
}

// The names in checkReport.Skipped. A rule is there under its path.
const (
	skippedAge     = "max_age"
	skippedKey     = "key"
	skippedHeaders = "headers"
	skippedEvents  = "events"
)

// countRecord counts a record under its event type.
func (r *checkReport) countRecord(event string, valid bool) {
	r.Records++
	if !valid {
		r.Invalid++
	}
	at, known := r.eventRows[event]
	if !known {
		return
	}
	r.Events[at].Records++
	if valid {
		r.Events[at].Valid++
	} else {
		r.Events[at].Invalid++
	}
}

func (r *checkReport) listEvents(c *contract.Contract) {
	if len(c.Events) == 0 {
		return
	}
	r.eventRows = map[string]int{"": len(c.Events)}
	for i, e := range c.Events {
		r.eventRows[e.Name], r.Events = i, append(r.Events, checkedEvent{Event: e.Name})
	}
	r.Events = append(r.Events, checkedEvent{})
}

// needingParts names what cannot be checked without the records' keys and headers.
func (c *recordChecker) needingParts() (skipped []string) {
	if c.contract.Key != nil {
		skipped = append(skipped, skippedKey)
	}
	if c.contract.Headers != nil {
		skipped = append(skipped, skippedHeaders)
	}
	if c.contract.EventType.Header != "" {
		return append(skipped, skippedEvents)
	}
	for _, name := range c.validator.RulesNeedingParts() {
		skipped = append(skipped, fieldpath.Rule(name))
	}
	return skipped
}

// unchecked describes what was skipped for want of keys and headers.
func (r *checkReport) unchecked() (parts []string) {
	for _, name := range r.Skipped {
		rule, isRule := fieldpath.RuleName(name)
		switch {
		case isRule:
			parts = append(parts, "the rule "+rule)
		case name == skippedEvents:
			parts = append(parts, "the event types with their fields", "all rules")
		case name != skippedAge:
			parts = append(parts, "the "+name)
		}
	}
	return parts
}

func (r *checkReport) writeEvents(out *output) {
	if r.Events == nil || slices.Contains(r.Skipped, skippedEvents) {
		return
	}
	out.line("Records by event type:")
	out.row("  EVENT", "RECORDS", "VALID", "INVALID")
	var absent []string
	for _, e := range r.Events {
		if e.Records > 0 {
			out.row("  "+eventLabel(e.Event), text.Number(e.Records), text.Number(e.Valid), text.Number(e.Invalid))
		} else if e.Event != "" {
			absent = append(absent, e.Event)
		}
	}
	if absent != nil {
		out.line("  No records of %s.", text.Some(absent, checkRows))
	}
	out.blank()
}

func eventLabel(event string) string { return cmp.Or(event, "(none)") }

// rateRow writes a row of a table of rates, which starts with the event type if the contract has any.
func (r *checkReport) rateRow(out *output, event string, cells ...string) {
	if r.Events != nil {
		cells = slices.Insert(cells, 0, eventLabel(event))
	}
	cells[0] = "  " + cells[0]
	out.row(cells...)
}

// occurred reports whether any record had an event type. Rates of the other types say nothing.
func (r *checkReport) occurred(event string) bool {
	return r.Events == nil || r.Events[r.eventRows[event]].Records > 0
}

func (r *checkReport) writeRuleRates(out *output) {
	shown := slices.DeleteFunc(slices.Clone(r.RuleRates), func(row checkRuleRate) bool { return !r.occurred(row.Event) })
	if len(shown) == 0 {
		return
	}
	out.line("Rules with max_failing, in the valid records:")
	r.rateRow(out, "EVENT", "RULE", "FAILING", "RATE", "LIMIT")
	for _, row := range shown {
		asNulls := checkNullRate{Field: row.Rule, Nulls: row.Failing, Total: row.Total, Rate: row.Rate, MaxNull: row.MaxFailing, Breached: row.Breached}
		r.rateRow(out, row.Event, asNulls.cells()...)
	}
	out.blank()
}
