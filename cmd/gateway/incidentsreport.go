package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

func describeIncidentState(i incident.Incident, now time.Time) string {
	switch {
	case i.Resolved.IsZero() && i.Acknowledged.IsZero():
		return "open" + describePaging(i, now)
	case i.Resolved.IsZero():
		return "acknowledged by " + i.AcknowledgedBy + describePaging(i, now)
	case i.Continued():
		return "resolved " + relative(i.Resolved, now) + ", but not fixed: it goes on in other incidents"
	case i.Unchecked():
		return "resolved " + relative(i.Resolved, now) + ", but not fixed: it is no longer checked"
	}
	return "resolved " + relative(i.Resolved, now)
}

// describePaging says whether an incident is paged together with another, and whether it is muted.
func describePaging(i incident.Incident, now time.Time) (clauses string) {
	if i.PagedWith != 0 {
		clauses += fmt.Sprint(", paged with incident ", i.PagedWith)
	}
	if i.MutedUntil.After(now) {
		clauses += ", muted until " + timestamp(i.MutedUntil)
	}
	return clauses
}

func writeIncidentState(out *output, i incident.Incident) {
	out.line("Incident %d on %s is %s.", i.ID, i.Topic, describeIncidentState(i, time.Now()))
}

func writeIncidents(out *output, list ops.Incidents, all bool) {
	switch {
	case len(list.Incidents) == 0 && all:
		out.line("There are no incidents.")
		return
	case len(list.Incidents) == 0:
		out.line("There are no open incidents.")
		return
	case list.More:
		out.notes = append(out.notes, "There are older ones; raise --limit, or pass --topic or --owner.")
	}
	now := time.Now()
	out.row("NUMBER", "TOPIC", "OWNER", "SEVERITY", "OPENED", "STATE", "FINDINGS")
	for _, i := range list.Incidents {
		var kinds []string
		for _, f := range i.Findings {
			if (f.Cleared.IsZero() || !i.Resolved.IsZero()) && !slices.Contains(kinds, string(f.Kind)) {
				kinds = append(kinds, string(f.Kind))
			}
		}
		out.row(strconv.FormatInt(i.ID, 10), i.Topic, i.Owner, string(i.Severity), relative(i.Opened, now), describeIncidentState(i, now), strings.Join(kinds, ", "))
	}
}

func writeIncidentReport(out *output, r ops.IncidentReport) {
	writeIncidentState(out, r.Incident)
	out.line("Owner %s, severity %s, opened %s (%s).", r.Owner, r.Severity, timestamp(r.Opened), relative(r.Opened, time.Now()))
	if r.Family != "" && r.IsGroup() {
		out.line("Topics: %s.", text.Some(r.Topics, statusRows))
	}
	out.blank()
	for _, f := range r.Findings {
		writeFinding(out, f)
	}
	out.row("TIME", "EVENT", "BY", "DETAIL")
	for _, step := range r.History {
		out.row(timestamp(step.At), string(step.Event), step.Actor, step.Detail)
	}
	out.startTable(len(r.Deliveries), "QUEUED", "NOTICE", "TO", "ROUTE", "STATE", "DETAIL")
	for _, d := range r.Deliveries {
		out.row(timestamp(d.Queued), string(d.Event), d.Owner, d.Route, string(d.State), d.Detail)
	}
}

func writeFinding(out *output, f incident.Finding) {
	out.line("%s: %s", f.Kind, f.Summary)
	out.detail("since", timestamp(f.Since))
	out.detail("cleared", timestamp(f.Cleared))
	out.detail("because", f.Because)
	out.detail("version", f.Version)
	out.detail("event types", strings.Join(f.Events, ", "))
	out.detail("producer", cmp.Or(text.Some(f.Producers, 2*statusRows), f.Producer))
	if f.Records > 0 {
		out.detail("records", strconv.FormatInt(f.Records, 10))
	}
	out.detail("consumers", strings.Join(f.Consumers, ", "))
	out.detail("next", f.Action)
	out.blank()
}
