package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

// The reports here are written to memory, which cannot fail.

// statusRows is how many topics fit on a screen, and statusFindings how many of
// one topic's findings the list of all shows.
const (
	statusRows     = 30
	statusFindings = 3
)

func printStatus(w io.Writer, status ops.Status, all bool) {
	if len(status.Topics) == 0 {
		fmt.Fprintln(w, "No topic has a contract or has had a record. Publish contracts with `gateway apply DIR`.")
		return
	}
	troubled, overridden := 0, 0
	for _, topic := range status.Topics {
		if needsAttention(topic) {
			troubled++
			if all || troubled <= statusRows {
				printIncident(w, topic, status.At, statusFindings)
				printDeadLetterProblems(w, topic)
			}
		}
		if topic.Override != nil {
			overridden++
		}
	}
	shown := status.Topics
	if !all {
		shown = shown[:min(len(shown), statusRows)]
	}
	t := newTable(w, "TOPIC", "CONDITION", "MODE", "OWNER", "VERSIONS", "GOOD 1H", "BAD 1H", "LAST RECORD")
	for _, topic := range shown {
		row := []string{topic.Topic, string(topic.Condition), string(topic.Mode), topic.Owner, strings.Join(topic.Versions, ", "), "", "", ""}
		if topic.Opaque {
			row[4] += " (payload unchecked)"
		}
		if topic.Override != nil {
			row[2] += " (override)"
		}
		if topic.Condition != ops.ConditionUnknown {
			copy(row[5:], []string{text.Number(topic.LastHour.Accepted), text.Number(topic.LastHour.Bad()), relative(topic.LastSeen, status.At)})
		}
		t.row(row...)
	}
	_ = t.flush()
	if hidden := len(status.Topics) - len(shown); hidden > 0 {
		fmt.Fprintf(w, "and %d more, which --all lists\n", hidden)
	}
	fmt.Fprintf(w, "\nTopics: %d", len(status.Topics))
	if status.RegistryDown == "" && (status.Unwatched == "" || troubled > 0) {
		fmt.Fprintf(w, "  Need attention: %d", troubled)
	}
	if overridden > 0 {
		fmt.Fprintf(w, "  Under an override: %d", overridden)
	}
	fmt.Fprintln(w)
	for _, note := range status.Unchecked {
		fmt.Fprintln(w, "Not evaluated:", printable(note))
	}
}

func printDeadLetterProblems(w io.Writer, topic ops.TopicSummary) {
	for _, p := range topic.DeadLetterProblems {
		fmt.Fprintln(w, printable(topic.Topic+": "+p.Problem))
		if p.Effect != "" {
			fmt.Fprintf(w, "  Effect: %s\n  Remedy: %s\n", printable(p.Effect), printable(p.Remedy))
		}
		fmt.Fprintln(w)
	}
}

// printIncident prints the open incident, if there is one, with at most limit of the findings that still hold.
func printIncident(w io.Writer, topic ops.TopicSummary, now time.Time, limit int) {
	i := topic.Incident
	if i == nil {
		return
	}
	heading := fmt.Sprintf("%s: incident %d, %s, for %s, opened %s", topic.Topic, i.ID, i.Severity, i.Owner, relative(i.Opened, now))
	if !i.Acknowledged.IsZero() {
		heading += ", acknowledged by " + i.AcknowledgedBy
	}
	if i.PagedWith != 0 {
		heading += fmt.Sprint(", paged with incident ", i.PagedWith)
	}
	if i.MutedUntil.After(now) {
		heading += ", muted until " + timestamp(i.MutedUntil)
	}
	fmt.Fprintln(w, printable(heading))
	holding := slices.DeleteFunc(slices.Clone(i.Findings), func(f incident.Finding) bool { return !f.Cleared.IsZero() })
	for _, finding := range holding[:min(len(holding), limit)] {
		fmt.Fprintln(w, " ", printable(finding.Summary))
	}
	if len(holding) > limit {
		fmt.Fprintf(w, "  and %d more, which `gateway status %s` lists\n", len(holding)-limit, printable(topic.Topic))
	}
	fmt.Fprintln(w)
}

func printTopicStatus(w io.Writer, s ops.TopicStatus) {
	if s.Incident != nil {
		printIncident(w, s.TopicSummary, s.At, len(s.Incident.Findings))
	}
	printDeadLetterProblems(w, s.TopicSummary)
	printTopicFacts(w, s)
	known := s.Condition != ops.ConditionUnknown
	printSection(w, s.Nulls, []string{"NULL SLA", "VERSION", "LIMIT", "RATE", "STATE"}, func(n ops.NullStatus) []string {
		rate := ""
		if n.Total > 0 {
			rate = fmt.Sprintf("%s of %s", text.Percent(n.Rate(), 3), text.Number(n.Total))
		}
		return []string{n.Field, n.Version, text.Percent(n.Limit, 6), rate, nullState(n, known, s.At)}
	})
	printSection(w, s.Producers, []string{"PRODUCER", "DECLARED", "FLOW", "LAST RECORD", "LAST LANDED"}, func(p incident.Producer) []string {
		declared := "yes"
		if p.Declared.IsZero() {
			declared = "no"
		}
		return []string{p.Name, declared, flowText(p.Flow), relative(p.LastSeen, s.At), relative(p.LastLanded, s.At)}
	})
	printSection(w, s.NotEvaluated, []string{"NOT EVALUATED"}, func(note string) []string { return []string{note} })
	printSection(w, s.Policy, []string{"POLICY", "VALUE", "FROM"}, func(v ops.PolicyValue) []string {
		return []string{v.Key, v.Value, string(v.From)}
	})
}

func printTopicFacts(w io.Writer, s ops.TopicStatus) {
	t := newTable(w)
	t.row("Topic", s.Topic)
	t.row("Condition", string(s.Condition))
	t.row("Mode", string(s.Mode)+overrideText(s.Override, s.At))
	t.row("Versions", cmp.Or(strings.Join(s.Versions, ", "), "no contract"))
	if s.Condition != ops.ConditionUnknown {
		sum := s.LastHour
		t.row("Last hour", fmt.Sprintf("%s accepted, %s diverted, %s rejected, %s bad but let through",
			text.Number(sum.Accepted), text.Number(sum.Diverted), text.Number(sum.Rejected), text.Number(sum.Flagged)))
		if sum.Withheld > 0 {
			t.row("Withheld", text.Count(sum.Withheld, "good record")+" in the last hour, rejected with a bad one in the same batch")
		}
		if sum.Lost > 0 {
			t.row("Lost", text.Count(sum.Lost, "bad record")+" in the last hour, sent with acks=0 while dead letters could not be written")
		}
		t.row("Last record", relative(s.LastSeen, s.At))
	}
	if f := s.Freshness; f != nil && f.Every != "" {
		t.row("Cadence", strings.TrimSuffix(fmt.Sprintf("every %s, grace %s: %s", f.Every, f.Grace, flowText(s.Flow)), ": "))
	}
	if f := s.Freshness; f != nil && f.MaxAge != "" {
		text := f.MaxAge
		if s.LastHour.Stale > 0 {
			text += fmt.Sprintf(": %d of the accepted records were older, or dated far in the future", s.LastHour.Stale)
		}
		t.row("Max age", text)
	}
	if !s.Bypassed.IsZero() {
		t.row("Bypass", "the topic grew by more records than the gateway passed, last "+relative(s.Bypassed, s.At))
	}
	_ = t.flush()
}

// printSection prints a table after a blank line, or nothing without rows.
func printSection[T any](w io.Writer, rows []T, headings []string, cells func(T) []string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintln(w)
	t := newTable(w, headings...)
	for _, row := range rows {
		t.row(cells(row)...)
	}
	_ = t.flush()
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
