package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/base/text"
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

func writeStatus(out *output, status ops.Status, all bool) {
	if len(status.Topics) == 0 {
		out.line("No topic has a contract or has had a record. Publish contracts with `gateway apply DIR`.")
		return
	}
	unhealthy, overridden := 0, 0
	for _, topic := range status.Topics {
		if needsAttention(topic) {
			unhealthy++
			if all || unhealthy <= statusRows {
				writeOpenIncident(out, topic, status.At, statusFindings)
				writeDeadLetterProblems(out, topic)
			}
		}
		if topic.Override != nil {
			overridden++
		}
	}
	writeTopics(out, status.Topics, all, func(topics []ops.TopicSummary) { writeTopicTable(out, topics, status.At) })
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

func writeTopicTable(out *output, topics []ops.TopicSummary, now time.Time) {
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
		out.row(topic.Topic, string(topic.Condition), mode, topic.Owner, versions, good, bad, last)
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

// writeOpenIncident shows a topic's open incident, if it has one, with at most limit of the findings that have not cleared.
func writeOpenIncident(out *output, topic ops.TopicSummary, now time.Time, limit int) {
	i := topic.Incident
	if i == nil {
		return
	}
	heading := fmt.Sprintf("%s: incident %d, %s, for %s, opened %s", topic.Topic, i.ID, i.Severity, i.Owner, relative(i.Opened, now))
	if !i.Acknowledged.IsZero() {
		heading += ", acknowledged by " + i.AcknowledgedBy
	}
	out.line("%s%s", heading, describePaging(*i, now))
	open := slices.DeleteFunc(slices.Clone(i.Findings), func(f incident.Finding) bool { return !f.Cleared.IsZero() })
	for _, finding := range open[:min(len(open), limit)] {
		out.line("  %s", finding.Summary)
	}
	if len(open) > limit {
		out.line("  and %d more, which `gateway status %s` lists", len(open)-limit, topic.Topic)
	}
	out.blank()
}

func writeTopicStatus(out *output, s ops.TopicStatus) {
	writeOpenIncident(out, s.TopicSummary, s.At, math.MaxInt)
	writeDeadLetterProblems(out, s.TopicSummary)
	writeTopicFacts(out, s)
	out.startTable(len(s.Nulls), "NULL SLA", "VERSION", "LIMIT", "RATE", "STATE")
	for _, n := range s.Nulls {
		rate := ""
		if n.Total > 0 {
			rate = fmt.Sprintf("%s of %s", text.Percent(n.Rate(), 3), text.Number(n.Total))
		}
		out.row(n.Field, n.Version, text.Percent(n.Limit, 6), rate, nullState(n, s.Condition != ops.ConditionUnknown, s.At))
	}
	out.startTable(len(s.Producers), "PRODUCER", "DECLARED", "FLOW", "LAST RECORD", "LAST WRITTEN")
	for _, p := range s.Producers {
		declared := "yes"
		if p.Declared.IsZero() {
			declared = "no"
		}
		out.row(p.Name, declared, flowText(p.Flow), relative(p.LastSeen, s.At), relative(p.LastLanded, s.At))
	}
	out.startTable(len(s.NotEvaluated), "NOT EVALUATED")
	for _, note := range s.NotEvaluated {
		out.row(note)
	}
	out.startTable(len(s.Policy), "POLICY", "VALUE", "FROM")
	for _, v := range s.Policy {
		out.row(v.Key, v.Value, string(v.From))
	}
}

func writeTopicFacts(out *output, s ops.TopicStatus) {
	out.row("Topic", s.Topic)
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
		out.row("Cadence", strings.TrimSuffix(fmt.Sprintf("every %s, grace %s: %s", f.Every, f.Grace, flowText(s.Flow)), ": "))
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
	state := "met"
	switch {
	case !known:
		state = "unknown"
	case !n.Breached.IsZero():
		state = "breached " + relative(n.Breached, now)
	case !n.Evaluated:
		state = "too few records"
	}
	if n.Enforced {
		state += "; nulls are refused"
	}
	return state
}

func flowText(flow incident.Flow) string { return strings.ReplaceAll(string(flow), "_", " ") }
