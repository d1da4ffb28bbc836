package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

func incidentStanding(i incident.Incident, now time.Time) string {
	if !i.Resolved.IsZero() && i.Continued() {
		return "resolved " + relative(i.Resolved, now) + ", but not fixed: it goes on in other incidents"
	}
	if !i.Resolved.IsZero() && i.Unchecked() {
		return "resolved " + relative(i.Resolved, now) + ", but not fixed: it is no longer checked"
	}
	if !i.Resolved.IsZero() {
		return "resolved " + relative(i.Resolved, now)
	}
	state := "open"
	if !i.Acknowledged.IsZero() {
		state = "acknowledged by " + i.AcknowledgedBy
	}
	if i.PagedWith != 0 {
		state += fmt.Sprint(", paged with incident ", i.PagedWith)
	}
	if i.MutedUntil.After(now) {
		state += ", muted until " + timestamp(i.MutedUntil)
	}
	return state
}

func printIncidentState(cmd *cobra.Command, i incident.Incident) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, i)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Incident %d on %s is %s.\n", i.ID, printable(i.Topic), printable(incidentStanding(i, time.Now())))
	return err
}

func printIncidents(cmd *cobra.Command, list ops.Incidents, all bool) error {
	out, now := cmd.OutOrStdout(), time.Now()
	switch {
	case wantsJSON(cmd):
		return printJSON(cmd, list)
	case len(list.Incidents) == 0 && all:
		_, err := fmt.Fprintln(out, "There are no incidents.")
		return err
	case len(list.Incidents) == 0:
		_, err := fmt.Fprintln(out, "There are no open incidents.")
		return err
	case list.More:
		defer cmd.PrintErrln("There are older ones; raise --limit, or pass --topic or --owner.")
	}
	t := newTable(out, "NUMBER", "TOPIC", "OWNER", "SEVERITY", "OPENED", "STATE", "FINDINGS")
	for _, i := range list.Incidents {
		var kinds []string
		for _, f := range i.Findings {
			if (f.Cleared.IsZero() || !i.Resolved.IsZero()) && !slices.Contains(kinds, string(f.Kind)) {
				kinds = append(kinds, string(f.Kind))
			}
		}
		t.row(strconv.FormatInt(i.ID, 10), i.Topic, i.Owner, string(i.Severity), relative(i.Opened, now), incidentStanding(i, now), strings.Join(kinds, ", "))
	}
	return t.flush()
}

func printIncidentReport(cmd *cobra.Command, r ops.IncidentReport) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, r)
	}
	out, now := cmd.OutOrStdout(), time.Now()
	fmt.Fprintf(out, "Incident %d on %s is %s.\nOwner %s, severity %s, opened %s (%s).\n\n", r.ID, printable(r.Topic),
		printable(incidentStanding(r.Incident, now)), printable(r.Owner), r.Severity, timestamp(r.Opened), relative(r.Opened, now))
	for _, f := range r.Findings {
		if err := printIncidentFinding(out, f); err != nil {
			return err
		}
	}
	t := newTable(out, "TIME", "EVENT", "BY", "DETAIL")
	for _, step := range r.History {
		t.row(timestamp(step.At), string(step.Event), step.Actor, step.Detail)
	}
	if len(r.Deliveries) > 0 {
		t.row()
		t.row("QUEUED", "NOTICE", "TO", "ROUTE", "STATE", "DETAIL")
	}
	for _, d := range r.Deliveries {
		t.row(timestamp(d.Queued), string(d.Event), d.Owner, d.Route, string(d.State), d.Detail)
	}
	return t.flush()
}

func printIncidentFinding(out io.Writer, f incident.Finding) error {
	t := newTable(out, string(f.Kind)+": "+f.Summary)
	t.detail("since", timestamp(f.Since))
	t.detail("cleared", timestamp(f.Cleared))
	t.detail("because", f.Because)
	t.detail("version", f.Version)
	t.detail("producer", cmp.Or(strings.Join(f.Producers, ", "), f.Producer))
	if f.Records > 0 {
		t.detail("records", strconv.FormatInt(f.Records, 10))
	}
	t.detail("consumers", strings.Join(f.Consumers, ", "))
	t.detail("next", f.Action)
	t.row()
	return t.flush()
}
