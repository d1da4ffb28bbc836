package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/validate"
)

const (
	// maxCheckGroups bounds memory, since a forbidden key makes a group of its own.
	maxCheckGroups = 1000
	placesPerGroup = 3
	// checkRows is how many groups, and null rates without a limit, the text shows.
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
	// Violations has the most frequent group first.
	Violations []*violationGroup `json:"violations"`
	// Ungrouped counts the violations that came after maxCheckGroups was reached.
	Ungrouped     int64           `json:"ungrouped_violations"`
	NullRates     []checkNullRate `json:"null_rates"`
	UnknownFields int64           `json:"unknown_fields"`
	// Skipped names the contract's rules that the records cannot be held to.
	Skipped []string `json:"skipped"`
	// Recorded is nil for files.
	Recorded *recordedCounts `json:"recorded,omitempty"`

	groups map[violationKind]*violationGroup
}

type violationKind struct {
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

// checkPlace is where a record starts, and its number in its file, or else its place in a topic.
type checkPlace struct {
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Record    int    `json:"record,omitempty"`
	Partition *int32 `json:"partition,omitempty"`
	Offset    *int64 `json:"offset,omitempty"`
	// inline is set when the line alone would not find the record.
	inline bool
}

type checkNullRate struct {
	Field string `json:"field"`
	Nulls int64  `json:"nulls"`
	Total int64  `json:"total"`
	// Rate and MaxNull are shares from 0 to 1. Rate is nil when Total is zero.
	Rate     *float64 `json:"rate"`
	MaxNull  *float64 `json:"max_null"`
	Breached bool     `json:"breached"`
}

func (r *checkReport) add(at checkPlace, violations ...validate.Violation) {
	if r.groups == nil {
		r.groups = map[violationKind]*violationGroup{}
	}
	for _, violation := range violations {
		kind := violationKind{violation.Code, violation.Field}
		if kind.Code == validate.CodeMalformed {
			kind.Field = "" // where the text broke is no fault of that field
		}
		group := r.groups[kind]
		if group == nil {
			if len(r.groups) == maxCheckGroups {
				r.Ungrouped++
				continue
			}
			group = &violationGroup{violationKind: kind}
			r.groups[kind], r.Violations = group, append(r.Violations, group)
		}
		group.Count++
		if len(group.First) < placesPerGroup {
			group.First = append(group.First, placedViolation{at, violation})
		}
	}
}

func (r *checkReport) sortViolations() {
	r.Violations = append([]*violationGroup{}, r.Violations...) // [] in JSON, not null
	slices.SortStableFunc(r.Violations, func(a, b *violationGroup) int { return cmp.Compare(b.Count, a.Count) })
}

func (r *checkReport) addNullRates(fields []validate.NullField, counts []validate.NullCount) {
	// A limit such as 5.1% is rounded on its way to a share, and a rate equal to it passes.
	const rounding = 1 + 1e-14
	r.NullRates = make([]checkNullRate, len(fields))
	for i, field := range fields {
		row := checkNullRate{Field: field.Path, Nulls: counts[i].Nulls, Total: counts[i].Total, MaxNull: field.MaxNull}
		if row.Total > 0 {
			row.Rate = new(float64(row.Nulls) / float64(row.Total))
			row.Breached = row.MaxNull != nil && *row.Rate > *row.MaxNull*rounding
		}
		r.NullRates[i] = row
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

// print ends the text with the verdict, which is what a terminal leaves in view.
func (r *checkReport) print(cmd *cobra.Command) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, r)
	}
	var written strings.Builder
	r.writeViolations(&written)
	r.writeNullRates(&written)
	if r.UnknownFields > 0 {
		fmt.Fprintf(&written, "Found %s that the contract does not declare.\n", text.Count(r.UnknownFields, "key"))
	}
	if r.Recorded != nil {
		written.WriteString(r.recordedNotes())
	} else if len(r.Skipped) > 0 {
		fmt.Fprintf(&written, "%s is skipped: it is an age on arrival, which a file does not record.\n", strings.Join(r.Skipped, ", "))
	}
	fmt.Fprintln(&written, printable(r.verdict()))
	_, err := io.WriteString(cmd.OutOrStdout(), written.String())
	return err
}

func (r *checkReport) verdict() string {
	word := "FAIL"
	if r.OK {
		word = "ok"
	}
	written := fmt.Sprintf("%s  %s version %s, owned by %s: %s, %s valid, %s invalid",
		word, r.Topic, r.Version, r.Owner, text.Count(r.Records, "record"), text.Number(r.Valid), text.Number(r.Invalid))
	if breaches := r.breaches(); breaches > 0 {
		written += ", " + text.Count(breaches, "null limit") + " breached"
	}
	if r.Recorded != nil && r.Recorded.Stale > 0 {
		written += ", " + text.Number(r.Recorded.Stale) + " stale"
	}
	return written
}

func (r *checkReport) writeViolations(w io.Writer) {
	unlisted := r.Ungrouped
	for i, group := range r.Violations {
		if i >= checkRows {
			unlisted += group.Count
			continue
		}
		fmt.Fprintf(w, "%s: %s, %s\n", printable(cmp.Or(group.Field, "whole record")), group.Code, text.Count(group.Count, "violation"))
		for _, first := range group.First {
			place := fmt.Sprintf("%s:%d", first.File, first.Line)
			if first.Offset != nil {
				place = fmt.Sprintf("partition %d, offset %d", *first.Partition, *first.Offset)
			} else if first.inline {
				place += fmt.Sprintf(": record %d", first.Record)
			}
			fmt.Fprintf(w, "  %s: %s\n", printable(place), printable(first.Message))
		}
		if more := group.Count - int64(len(group.First)); more > 0 {
			fmt.Fprintf(w, "  and %s more\n", text.Number(more))
		}
		fmt.Fprintln(w)
	}
	if unlisted > 0 {
		fmt.Fprintf(w, "And %s in other fields; --json lists up to %s groups.\n\n", text.Count(unlisted, "violation"), text.Number(maxCheckGroups))
	}
}

// writeNullRates lists every field with a limit, and the first others that held a null.
func (r *checkReport) writeNullRates(w io.Writer) {
	var rows []string
	var unlimited int64
	for _, row := range r.NullRates {
		if row.MaxNull == nil && row.Nulls > 0 {
			unlimited++
		}
		if row.MaxNull != nil || row.Nulls > 0 && unlimited <= checkRows {
			rows = append(rows, row.cells())
		}
	}
	if len(rows) == 0 {
		return
	}
	fmt.Fprintln(w, "Null rates in the valid records:")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "  FIELD\tNULL OR ABSENT\tRATE\tLIMIT\n  %s\n", strings.Join(rows, "\n  "))
	table.Flush()
	if unlimited > checkRows {
		fmt.Fprintf(w, "  and %s without a limit, which --json lists\n", text.Count(unlimited-checkRows, "more field"))
	}
	fmt.Fprintln(w)
}

func (n checkNullRate) cells() string {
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
	return fmt.Sprintf("%s\t%s of %s\t%s\t%s", printable(n.Field), text.Number(n.Nulls), text.Number(n.Total), rate, limit)
}
