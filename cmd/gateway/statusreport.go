package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

const (
	// statusRows is how many topics are listed without --all.
	statusRows = 30
	// statusFindings is how many findings of each topic are shown when several topics are listed.
	statusFindings = 3
)

// writeTopics passes the first statusRows topics to write, and says how many were left out. With all, it passes every topic.
func writeTopics[T any](out *output, topics []T, all bool, write func([]T)) {
	if all || len(topics) <= statusRows {
		write(topics)
		return
	}
	write(topics[:statusRows])
	out.line("and %d more, which --all lists", len(topics)-statusRows)
}

// writeStatus shows a family as one row, unless all or withMembers asks for its topics too.
func writeStatus(out *output, status ops.Status, all, withMembers bool) {
	if len(status.Topics)+len(status.Families) == 0 {
		out.line("No topic has a contract or has had a record. Publish contracts with `gateway apply DIR`.")
		return
	}
	writeProblems(out, status, all)
	rows := status.Overview()
	if all || withMembers {
		rows = append(slices.Clone(status.Families), topicRows(status.Topics)...)
	}
	writeTopics(out, rows, all, func(rows []ops.FamilySummary) { writeTopicTable(out, rows, status.At) })
	writeTotals(out, status)
}

// writeFamilyStatus shows the status that a family's own glob selects.
func writeFamilyStatus(out *output, status ops.Status, all bool) {
	writeProblems(out, status, all)
	writeTopicFacts(out, *status.Family)
	if len(status.Topics) > 0 {
		out.blank()
		writeTopics(out, topicRows(status.Topics), all, func(rows []ops.FamilySummary) { writeTopicTable(out, rows, status.At) })
		writeTotals(out, status)
	}
	writeTopicDetails(out, *status.Family)
}

func topicRows(topics []ops.TopicSummary) (rows []ops.FamilySummary) {
	for _, topic := range topics {
		rows = append(rows, ops.FamilySummary{TopicSummary: topic})
	}
	return rows
}

// writeProblems shows the open incidents and the problems with dead letters. A family's incident stands for those of its topics.
func writeProblems(out *output, status ops.Status, all bool) {
	shown := map[int64]bool{}
	for _, family := range status.Families {
		for n, group := range family.Incidents {
			shown[group.ID] = true
			if all || n < statusRows {
				writeOpenIncident(out, &group, status.At, statusFindings)
			}
		}
		writeOpenIncident(out, family.Incident, status.At, statusFindings)
		writeDeadLetterProblems(out, family.TopicSummary)
	}
	written := 0
	for _, topic := range status.Topics {
		if topic.Incident != nil && shown[topic.Incident.PagedWith] {
			topic.Incident = nil
		}
		if needsAttention(topic) && (topic.Incident != nil || topic.HasUrgentDeadLetterProblem()) && (all || written < statusRows) {
			written++
			writeOpenIncident(out, topic.Incident, status.At, statusFindings)
			writeDeadLetterProblems(out, topic)
		}
	}
}

func writeTotals(out *output, status ops.Status) {
	unhealthy, overridden := 0, 0
	for _, topic := range status.Topics {
		if needsAttention(topic) {
			unhealthy++
		}
		if topic.Override != nil {
			overridden++
		}
	}
	for _, family := range status.Families {
		if family.Incident != nil && family.NeedAttention == 0 {
			unhealthy++
		}
	}
	totals := fmt.Sprint("Topics: ", len(status.Topics))
	if status.RegistryDown == "" && (status.Unwatched == "" || unhealthy > 0) {
		totals += fmt.Sprint("  Need attention: ", unhealthy)
	}
	if overridden > 0 {
		totals += fmt.Sprint("  Under an override: ", overridden)
	}
	out.blank()
	out.line("%s", totals)
	for _, note := range status.Unchecked {
		out.line("Not evaluated: %s", note)
	}
}

func writeTopicTable(out *output, topics []ops.FamilySummary, now time.Time) {
	out.row("TOPIC", "CONDITION", "MODE", "OWNER", "VERSIONS", "GOOD 1H", "BAD 1H", "LAST RECORD")
	for _, topic := range topics {
		mode, versions := string(topic.Mode), strings.Join(topic.Versions, ", ")
		if topic.Override != nil {
			mode += " (override)"
		}
		if topic.Opaque {
			versions += " (payload unchecked)"
		}
		var good, bad, last string
		if topic.Condition != ops.ConditionUnknown {
			good, bad, last = text.Number(topic.LastHour.Accepted), text.Number(topic.LastHour.Bad()), relative(topic.LastSeen, now)
		}
		name := topic.Topic
		if topic.IsFamily() {
			name += " (" + text.Count(topic.Topics, "topic") + ")"
		}
		out.row(name, string(topic.Condition), mode, topic.Owner, versions, good, bad, last)
	}
}

func writeDeadLetterProblems(out *output, topic ops.TopicSummary) {
	for _, p := range topic.DeadLetterProblems {
		out.line("%s: %s", topic.Topic, p.Problem)
		if p.Effect != "" {
			out.line("  Effect: %s", p.Effect)
			out.line("  Remedy: %s", p.Remedy)
		}
		out.blank()
	}
}

// writeOpenIncident shows an open incident, unless it is nil, with at most limit of the findings that have not cleared.
func writeOpenIncident(out *output, i *incident.Incident, now time.Time, limit int) {
	if i == nil {
		return
	}
	heading := fmt.Sprintf("%s: incident %d, %s, for %s, opened %s", i.Topic, i.ID, i.Severity, i.Owner, relative(i.Opened, now))
	if !i.Acknowledged.IsZero() {
		heading += ", acknowledged by " + i.AcknowledgedBy
	}
	out.line("%s%s", heading, describePaging(*i, now))
	open := slices.DeleteFunc(slices.Clone(i.Findings), func(f incident.Finding) bool { return !f.Cleared.IsZero() })
	for _, finding := range open[:min(len(open), limit)] {
		out.line("  %s", finding.Summary)
	}
	switch {
	case len(open) > limit && policyfile.IsGlob(i.Topic):
		out.line("  and %d more, which `gateway incidents show %d` lists", len(open)-limit, i.ID)
	case len(open) > limit:
		out.line("  and %d more, which `gateway status %s` lists", len(open)-limit, i.Topic)
	}
	out.blank()
}

func writeTopicStatus(out *output, s ops.TopicStatus) {
	writeOpenIncident(out, s.Incident, s.At, math.MaxInt)
	writeDeadLetterProblems(out, s.TopicSummary)
	writeTopicFacts(out, s)
	writeTopicDetails(out, s)
}

func writeTopicFacts(out *output, s ops.TopicStatus) {
	if !s.IsFamily() {
		out.row("Topic", s.Topic)
	}
	if s.Family != "" {
		out.row("Family", s.Family)
	}
	out.row("Condition", string(s.Condition))
	out.row("Mode", string(s.Mode)+overrideText(s.Override, s.At))
	out.row("Versions", cmp.Or(strings.Join(s.Versions, ", "), "no contract"))
	if s.Condition != ops.ConditionUnknown {
		sum := s.LastHour
		out.row("Last hour", fmt.Sprintf("%s accepted, %s diverted, %s rejected, %s bad but let through",
			text.Number(sum.Accepted), text.Number(sum.Diverted), text.Number(sum.Rejected), text.Number(sum.Flagged)))
		if sum.Withheld > 0 {
			out.row("Withheld", text.Count(sum.Withheld, "good record")+" in the last hour, rejected with a bad one in the same batch")
		}
		if sum.Lost > 0 {
			out.row("Lost", text.Count(sum.Lost, "bad record")+" in the last hour, sent with acks=0 while dead letters could not be written")
		}
		out.row("Last record", relative(s.LastSeen, s.At))
	}
	f := s.Freshness
	if f != nil && f.Every != "" {
		out.row("Cadence", cadenceText(f, s.Flow))
	}
	if f != nil && f.MaxAge != "" {
		text := f.MaxAge
		if s.LastHour.Stale > 0 {
			text += fmt.Sprintf(": %d of the accepted records were older, or dated far in the future", s.LastHour.Stale)
		}
		out.row("Max age", text)
	}
	if !s.Bypassed.IsZero() {
		out.row("Bypass", "the topic grew by more records than the gateway passed, last "+relative(s.Bypassed, s.At))
	}
	writeContractFacts(out, s)
}

func overrideText(o *ops.Override, now time.Time) string {
	if o == nil {
		return ""
	}
	text := ", by an override in gateway.yaml"
	if o.Actor != "" {
		text = ", by an override from " + o.Actor
	}
	if !o.Until.IsZero() {
		text += " that ends " + relative(o.Until, now)
	}
	if o.Reason != "" {
		text += ": " + o.Reason
	}
	return text
}

func nullState(n ops.NullStatus, known bool, now time.Time) string {
	switch {
	case !known:
		return "unknown"
	case !n.Breached.IsZero():
		return "breached " + relative(n.Breached, now)
	case !n.Evaluated:
		return "too few records"
	}
	return "met"
}

func flowText(flow incident.Flow) string { return strings.ReplaceAll(string(flow), "_", " ") }
