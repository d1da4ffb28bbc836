package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
	"contractgateway/validate"
)

func writeCancellation(out *output, result ops.RolloutCancelled) {
	if !result.Cancelled {
		out.line("There is no rollout.")
		return
	}
	out.line("Cancelled. " + takesEffect)
	if len(result.Enforced) > 0 {
		out.line("Now enforced by their own policy: %s", strings.Join(result.Enforced, ", "))
	}
}

// wouldBlock reports whether a topic is waiting for its date, and would block records if that date came now.
func wouldBlock(t ops.RolloutTopic) bool { return t.Stage == ops.StageWaiting && t.Blocks() }

func writeRollout(out *output, status ops.RolloutStatus, all bool) {
	r := status.Rollout
	switch {
	case r == nil:
		out.line("There is no rollout. Start one with `gateway rollout start --window 6w`.")
	case r.Ends.After(status.At):
		out.line("The window ends at %s (%s).", timestamp(r.Ends), relative(r.Ends, status.At))
	default:
		out.line("The window ended at %s (%s).", timestamp(r.Ends), relative(r.Ends, status.At))
	}
	stages, blocking := map[ops.Stage][]ops.RolloutTopic{}, 0
	for _, topic := range status.Topics {
		stages[topic.Stage] = append(stages[topic.Stage], topic)
		if wouldBlock(topic) {
			blocking++
		}
	}
	section := func(stage ops.Stage, title string, write func([]ops.RolloutTopic)) {
		topics := stages[stage]
		if len(topics) == 0 {
			return
		}
		slices.SortStableFunc(topics, func(a, b ops.RolloutTopic) int { return cmp.Compare(rolloutRank(a), rolloutRank(b)) })
		out.blank()
		out.line("%s", title)
		writeTopics(out, topics, all, write)
	}
	forecasts := func(topics []ops.RolloutTopic) { writeForecasts(out, topics, status.At) }
	section(ops.StageWaiting, "Waiting, and what would be blocked if the date came now:", forecasts)
	section(ops.StageEnforced, "Enforced:", forecasts)
	section(ops.StageExempt, "Exempt:", func(topics []ops.RolloutTopic) {
		out.row("TOPIC", "WHY")
		for _, topic := range topics {
			out.row(topic.Topic, topic.Exemption)
		}
	})
	out.blank()
	out.line("Waiting: %d, of which %d would block records. Enforced: %d. Exempt: %d.",
		len(stages[ops.StageWaiting]), blocking, len(stages[ops.StageEnforced]), len(stages[ops.StageExempt]))
}

// rolloutRank sorts the topics that would block records first, and the topics that are ready last.
func rolloutRank(t ops.RolloutTopic) int {
	switch {
	case t.Blocks():
		return 0
	case t.Outlook != incident.Ready:
		return 1
	}
	return 2
}

func writeForecasts(out *output, topics []ops.RolloutTopic, now time.Time) {
	out.row("TOPIC", "OWNER", "DATE", "RECORDS 1D", "PRODUCER", "LAST RECORD", "BLOCKED")
	for _, topic := range topics {
		forecasts := topic.Producers
		if len(forecasts) == 0 {
			forecasts = []incident.Forecast{{Outlook: topic.Outlook}}
		}
		for _, f := range forecasts {
			out.row(topic.Topic, topic.Owner, timestamp(topic.EnforceFrom), text.Number(topic.LastDay.Accepted+topic.LastDay.Bad()),
				f.Producer, relative(f.LastSeen, now), blockedText(f))
		}
	}
}

func blockedText(f incident.Forecast) string {
	switch f.Outlook {
	case incident.AllBlocked:
		return "all: no contract"
	case incident.Untested:
		return "unknown: no record under the present contract"
	case incident.Ready:
		return "none"
	}
	text := text.Count(f.Blocked, "record")
	if len(f.Causes) > 0 {
		text += ": " + blockerText(f.Causes[0])
	}
	if len(f.Causes) > 1 {
		text += fmt.Sprintf(", and %d more", len(f.Causes)-1)
	}
	return text
}

func blockerText(b incident.Blocker) string {
	if b.Code == validate.CodeUnknownEvent || !fieldpath.InValue(b.Field) {
		return b.String()
	}
	return strings.TrimSpace(string(b.Code) + " " + b.Field)
}
