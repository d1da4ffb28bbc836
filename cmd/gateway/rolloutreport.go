package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/text"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

func showRollout(cmd *cobra.Command, outcome string, status ops.RolloutStatus, all bool) error {
	printRemoteWarnings(cmd, status.Warnings)
	if wantsJSON(cmd) {
		return printJSON(cmd, status)
	}
	var text strings.Builder
	printRollout(&text, status, all)
	_, err := io.WriteString(cmd.OutOrStdout(), outcome+text.String())
	return err
}

// printRollout writes to memory, which cannot fail.
func printRollout(w io.Writer, status ops.RolloutStatus, all bool) {
	switch r := status.Rollout; {
	case r == nil:
		fmt.Fprintln(w, "There is no rollout. Start one with `gateway rollout start --window 6w`.")
	case r.Ends.After(status.At):
		fmt.Fprintf(w, "The window ends at %s (%s).\n", timestamp(r.Ends), relative(r.Ends, status.At))
	default:
		fmt.Fprintf(w, "The window ended at %s (%s).\n", timestamp(r.Ends), relative(r.Ends, status.At))
	}
	stages, blocking := map[ops.Stage][]ops.RolloutTopic{}, 0
	for _, topic := range status.Topics {
		stages[topic.Stage] = append(stages[topic.Stage], topic)
		if topic.Stage == ops.StageWaiting && topic.Blocks() {
			blocking++
		}
	}
	section := func(stage ops.Stage, title string, list func([]ops.RolloutTopic)) {
		topics := stages[stage]
		if len(topics) == 0 {
			return
		}
		slices.SortStableFunc(topics, func(a, b ops.RolloutTopic) int { return cmp.Compare(rolloutRank(a), rolloutRank(b)) })
		if !all {
			topics = topics[:min(len(topics), statusRows)]
		}
		fmt.Fprintf(w, "\n%s\n", title)
		list(topics)
		if hidden := len(stages[stage]) - len(topics); hidden > 0 {
			fmt.Fprintf(w, "and %d more, which --all lists\n", hidden)
		}
	}
	forecasts := func(topics []ops.RolloutTopic) { printForecasts(w, topics, status.At) }
	section(ops.StageWaiting, "Waiting, and what would be blocked if the date came now:", forecasts)
	section(ops.StageEnforced, "Enforced:", forecasts)
	section(ops.StageExempt, "Exempt:", func(topics []ops.RolloutTopic) {
		t := newTable(w, "TOPIC", "WHY")
		for _, topic := range topics {
			t.row(topic.Topic, topic.Exemption)
		}
		_ = t.flush()
	})
	fmt.Fprintf(w, "\nWaiting: %d, of which %d would block records. Enforced: %d. Exempt: %d.\n",
		len(stages[ops.StageWaiting]), blocking, len(stages[ops.StageEnforced]), len(stages[ops.StageExempt]))
}

// rolloutRank puts first the topics that have producers to lose.
func rolloutRank(t ops.RolloutTopic) int {
	switch {
	case t.Blocks():
		return 0
	case t.Outlook != incident.Ready:
		return 1
	}
	return 2
}

func printForecasts(w io.Writer, topics []ops.RolloutTopic, now time.Time) {
	t := newTable(w, "TOPIC", "OWNER", "DATE", "RECORDS 1D", "PRODUCER", "LAST RECORD", "BLOCKED")
	for _, topic := range topics {
		forecasts := topic.Producers
		if len(forecasts) == 0 {
			forecasts = []incident.Forecast{{Outlook: topic.Outlook}}
		}
		for _, f := range forecasts {
			t.row(topic.Topic, topic.Owner, timestamp(topic.EnforceFrom), text.Number(topic.LastDay.Accepted+topic.LastDay.Bad()),
				f.Producer, relative(f.LastSeen, now), blockedText(f))
		}
	}
	_ = t.flush()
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
		text += ": " + strings.TrimSpace(string(f.Causes[0].Code)+" "+f.Causes[0].Field)
	}
	if len(f.Causes) > 1 {
		text += fmt.Sprintf(", and %d more", len(f.Causes)-1)
	}
	return text
}
