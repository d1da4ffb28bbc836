package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/validate"
)

const (
	// maxCheckGroups bounds memory. Violations are grouped by code and field, so
	// every distinct forbidden key in the records starts a new group.
	maxCheckGroups = 1000
	placesPerGroup = 3
	// checkRows limits two lists in the text report: the groups, and the fields without a null limit.
	checkRows = 20
)

// checkReport is what `check --json` prints.
type checkReport struct {
	OK      bool             `json:"ok"`
	Topic   string           `json:"topic"`
	Version contract.Version `json:"version"`
	Owner   string           `json:"owner"`
	Records int64            `json:"records"`
	Valid   int64            `json:"valid"`
	Invalid int64            `json:"invalid"`
	// Violations is sorted by count, largest first.
	Violations []*violationGroup `json:"violations"`
	// Ungrouped counts the violations that would have needed more than maxCheckGroups groups.
	Ungrouped     int64           `json:"ungrouped_violations"`
	NullRates     []checkNullRate `json:"null_rates"`
	UnknownFields int64           `json:"unknown_fields"`
	// Skipped names the contract's rules that could not be checked on these records.
	Skipped []string `json:"skipped"`
	// Events is nil unless the contract has event types. Its last entry is for the records without a declared type.
	Events    []checkedEvent  `json:"events,omitempty"`
	RuleRates []checkRuleRate `json:"rule_rates,omitempty"`
	// FromTopic is nil if the records came from files.
	FromTopic *topicCounts `json:"recorded,omitempty"`

	groups map[violationKind]*violationGroup
	// eventRows gives the index in Events by name.
	eventRows map[string]int
}

type violationKind struct {
	Event string        `json:"event,omitempty"`
	Code  validate.Code `json:"code"`
	Field string        `json:"field"`
}

type violationGroup struct {
	violationKind
	Count int64             `json:"count"`
	First []placedViolation `json:"first"`
}

type placedViolation struct {
	checkPlace
	validate.Violation
}

// checkPlace locates a record, either by file, line and record number, or by partition and offset. An Avro file has no lines.
type checkPlace struct {
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Record    int    `json:"record,omitempty"`
	Partition *int32 `json:"partition,omitempty"`
	Offset    *int64 `json:"offset,omitempty"`
	// inline is set if the line number is not enough to find the record, as in an array on one line.
	inline bool
}

type checkNullRate struct {
	Event string `json:"event,omitempty"`
	Field string `json:"field"`
	Nulls int64  `json:"nulls"`
	Total int64  `json:"total"`
	// Rate and MaxNull are shares from 0 to 1. Rate is nil when Total is zero.
	Rate     *float64 `json:"rate"`
	MaxNull  *float64 `json:"max_null"`
	Breached bool     `json:"breached"`
}

func (r *checkReport) add(at checkPlace, event string, violations ...validate.Violation) {
	if r.groups == nil {
		r.groups = map[violationKind]*violationGroup{}
	}
	for _, violation := range violations {
		kind := violationKind{event, violation.Code, violation.Field}
		if kind.Code == validate.CodeMalformed {
			kind.Field = "" // A syntax error has nothing to do with the field in which it was found.
		}
		group := r.groups[kind]
		if group == nil {
			if len(r.groups) == maxCheckGroups {
				r.Ungrouped++
				continue
			}
			group = &violationGroup{violationKind: kind}
			r.groups[kind] = group
			r.Violations = append(r.Violations, group)
		}
		group.Count++
		if len(group.First) < placesPerGroup {
			group.First = append(group.First, placedViolation{at, violation})
		}
	}
}

func (r *checkReport) addNullRates(fields []validate.NullField, counts []validate.NullCount) {
	// A limit such as 5.1% is not exact as a float64. This margin lets a rate equal to the limit pass.
	const rounding = 1 + 1e-14
	r.NullRates = []checkNullRate{}
	for i, field := range fields {
		row := checkNullRate{Event: field.Event, Field: field.Path, Nulls: counts[i].Nulls, Total: counts[i].Total, MaxNull: field.MaxNull}
		if row.Total > 0 {
			row.Rate = new(float64(row.Nulls) / float64(row.Total))
			row.Breached = row.MaxNull != nil && *row.Rate > *row.MaxNull*rounding
		}
		rule, isRule := fieldpath.RuleName(field.Path)
		if isRule {
			r.RuleRates = append(r.RuleRates, checkRuleRate{row.Event, rule, row.Nulls, row.Total, row.Rate, row.MaxNull, row.Breached})
		} else {
			r.NullRates = append(r.NullRates, row)
		}
	}
}

func (r *checkReport) breaches() (count int64) {
	for _, row := range r.NullRates {
		if row.Breached {
			count++
		}
	}
	return count
}

func (r *checkReport) ruleBreaches() (count int64) {
	for _, row := range r.RuleRates {
		if row.Breached {
			count++
		}
	}
	return count
}

// writeCheck puts the summary last, where it stays visible on a terminal.
func writeCheck(out *output, r *checkReport) {
	r.writeViolations(out)
	r.writeEvents(out)
	r.writeNullRates(out)
	r.writeRuleRates(out)
	if r.UnknownFields > 0 {
		out.line("Found %s that the contract does not declare.", text.Count(r.UnknownFields, "key"))
	}
	if r.FromTopic != nil {
		r.writeTopicNotes(out)
	} else if slices.Contains(r.Skipped, skippedAge) {
		out.line("max_age is skipped: it is an age on arrival, which a file does not record.")
	}
	if r.unchecked() != nil {
		out.line("Not checked, because a file of values has no keys or headers: %s. Give whole records with --kcat or --topic.", strings.Join(r.unchecked(), ", "))
	}
	out.line("%s", r.summary())
}

func (r *checkReport) summary() string {
	word := "FAIL"
	if r.OK {
		word = "ok"
	}
	written := fmt.Sprintf("%s  %s version %s, owned by %s: %s, %s valid, %s invalid",
		word, r.Topic, r.Version, r.Owner, text.Count(r.Records, "record"), text.Number(r.Valid), text.Number(r.Invalid))
	breaches := r.breaches()
	if breaches > 0 {
		written += ", " + text.Count(breaches, "null limit") + " breached"
	}
	if r.ruleBreaches() > 0 {
		written += ", " + text.Count(r.ruleBreaches(), "rule") + " over max_failing"
	}
	if r.unchecked() != nil {
		written += " (values only)"
	}
	if r.FromTopic != nil && r.FromTopic.Stale > 0 {
		written += ", " + text.Number(r.FromTopic.Stale) + " stale"
	}
	return written
}

func (r *checkReport) writeViolations(out *output) {
	unlisted := r.Ungrouped
	for i, group := range r.Violations {
		if i >= checkRows {
			unlisted += group.Count
			continue
		}
		out.line("%s: %s, %s", fieldInEvent(group.Field, group.Event), group.Code, text.Count(group.Count, "violation"))
		for _, first := range group.First {
			place := fmt.Sprintf("%s:%d", first.File, first.Line)
			switch {
			case first.Offset != nil:
				place = fmt.Sprintf("partition %d, offset %d", *first.Partition, *first.Offset)
			case first.Line == 0:
				place = fmt.Sprintf("%s: record %d", first.File, first.Record)
			case first.inline:
				place += fmt.Sprintf(": record %d", first.Record)
			}
			out.line("  %s: %s", place, first.Message)
		}
		if group.Count > placesPerGroup {
			out.line("  and %s more", text.Number(group.Count-placesPerGroup))
		}
		out.blank()
	}
	if unlisted > 0 {
		out.line("And %s in other fields; --json lists up to %s groups.", text.Count(unlisted, "violation"), text.Number(maxCheckGroups))
		out.blank()
	}
}

// fieldInEvent names a field of one event type, or of all records if event is empty.
func fieldInEvent(field, event string) string {
	if event == "" {
		return cmp.Or(field, "whole record")
	}
	return cmp.Or(field, "whole record") + " in " + event
}

// writeNullRates lists every field that has a null limit, and up to checkRows other fields that held a null.
func (r *checkReport) writeNullRates(out *output) {
	var shown []checkNullRate
	var unlimited int64
	for _, row := range r.NullRates {
		if row.MaxNull == nil && row.Nulls > 0 {
			unlimited++
		}
		if row.MaxNull != nil && r.occurred(row.Event) || row.Nulls > 0 && unlimited <= checkRows {
			shown = append(shown, row)
		}
	}
	if len(shown) == 0 {
		return
	}
	out.line("Null rates in the valid records:")
	r.rateRow(out, "EVENT", "FIELD", "NULL OR ABSENT", "RATE", "LIMIT")
	for _, row := range shown {
		r.rateRow(out, row.Event, row.cells()...)
	}
	if unlimited > checkRows {
		out.line("  and %s without a limit, which --json lists", text.Count(unlimited-checkRows, "more field"))
	}
	out.blank()
}

func (n checkNullRate) cells() []string {
	rate, limit := "-", "none"
	if n.Rate != nil {
		rate = text.Percent(*n.Rate, 4)
	}
	if n.MaxNull != nil {
		limit = text.Percent(*n.MaxNull, 10)
		switch {
		case n.Rate == nil:
			limit += " (no records to judge by)"
		case n.Breached:
			limit += " (BREACHED)"
		default:
			limit += " (met)"
		}
	}
	return []string{n.Field, text.Number(n.Nulls) + " of " + text.Number(n.Total), rate, limit}
}
