package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
	"contractgateway/internal/web/console"
)

// maxLettersPerRequest is the most dead letters that the API returns in one response.
const maxLettersPerRequest = 500

func newDLQCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "Read and replay dead letters",
		Long:  "Read and replay dead letters. TOPIC is the topic that the records were sent to,\nor a glob such as 'orders.*' for all the topics that match it.",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return missing(cmd, "a verb: list, show, replay, history or stop")
		},
	}
	cmd.AddCommand(newDLQListCommand(), newDLQShowCommand(), newDLQReplayCommand(), newDLQHistoryCommand(), newDLQStopCommand())
	return remote(cmd)
}

// addLetterFlags adds the flags that filter dead letters. Call the returned function once the flags are parsed.
func addLetterFlags(cmd *cobra.Command) func() (ops.LetterFilter, error) {
	var filter ops.LetterFilter
	var since, until string
	flags := cmd.Flags()
	flags.StringVar(&filter.Code, "code", "", "only dead letters with a violation of this `CODE`, such as required")
	flags.StringVar(&filter.Producer, "producer", "", "only the dead letters of the producer with this `NAME`")
	flags.StringVar(&since, "since", "", "only dead letters from this `TIME` on, such as 2h, 7d or 2026-03-01")
	flags.StringVar(&until, "until", "", "only dead letters from before this `TIME`")
	return func() (_ ops.LetterFilter, err error) {
		now := time.Now()
		if filter.Since, err = pastTime("since", since, now); err == nil {
			filter.Until, err = pastTime("until", until, now)
		}
		return filter, err
	}
}

func newDLQListCommand() *cobra.Command {
	var request api.DeadLettersRequest
	var limit int
	cmd := &cobra.Command{
		Use:     "list TOPIC",
		Short:   "List a topic's dead letters, newest first",
		Example: "  gateway dlq list orders --code required --since 2h",
		Args:    needs(cobra.ExactArgs(1), "a topic"),
	}
	filter := addLetterFlags(cmd)
	cmd.Flags().StringVar((*string)(&request.State), "state", "", "only dead letters in this `STATE`: waiting, replayed, skipped or rejected")
	cmd.Flags().StringVar(&request.Key, "key", "", "only dead letters whose record has this `KEY`; for admins")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N` dead letters")
	cmd.Flags().StringVar(&request.Cursor, "cursor", "", "continue from the `CURSOR` that an earlier list ended with")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if limit < 1 {
			return usageError(cmd, errors.New("--limit must be at least 1"))
		}
		request.Topic = args[0]
		if request.LetterFilter, err = filter(); err != nil {
			return err
		}
		all := ops.LetterPage{Letters: []ops.ListedLetter{}}
		for more := true; more; more = all.Next != "" && len(all.Letters) < limit {
			request.Limit = min(limit-len(all.Letters), maxLettersPerRequest)
			page, err := call(cmd, api.ListDeadLetters, request)
			if err != nil {
				return err
			}
			page.Letters = append(all.Letters, page.Letters...)
			page.Incomplete = page.Incomplete || all.Incomplete
			all, request.Cursor = page, page.Next
		}
		filtered := request.LetterFilter != ops.LetterFilter{} || request.LetterSearch != ops.LetterSearch{}
		err = printResult(cmd, all, func(out *output, page ops.LetterPage) { writeLetters(out, page, filtered) })
		for _, failure := range all.Failures {
			err = errors.Join(err, fmt.Errorf("the dead letters of %s are left out: %s", failure.Topic, failure.Cause))
		}
		return err
	}
	return cmd
}

func writeLetters(out *output, page ops.LetterPage, filtered bool) {
	hasEvents := slices.ContainsFunc(page.Letters, func(l ops.ListedLetter) bool { return l.Event != "" })
	row := func(topic, event string, cells ...string) {
		if hasEvents {
			cells = slices.Insert(cells, 4, event)
		}
		if policyfile.IsGlob(page.Topic) {
			cells = slices.Insert(cells, 0, topic)
		}
		out.row(cells...)
	}
	if len(page.Letters) > 0 {
		row("TOPIC", "EVENT", "PLACE", "WRITTEN", "PRODUCER", "VERSION", "CODE", "FIELD", "STATE")
	}
	for _, l := range page.Letters {
		first, code := l.Violations[0], string(l.Violations[0].Code)
		if len(l.Violations) > 1 {
			code += " +" + strconv.Itoa(len(l.Violations)-1)
		}
		row(l.Topic, l.Event, l.Place, timestamp(l.Written), l.Producer, l.Version, code, first.Field, letterState(l.Summary))
	}
	if page.Incomplete {
		out.line("The registry is unreachable, so dead letters in earlier dead-letter topics may be missing.")
	}
	writeUnsearched(out, page.Unsearched)
	switch {
	case page.More:
		out.line("There may be older letters. To see them, add --until or name one topic.")
	case page.Failures != nil:
	case len(page.Letters) == 0 && filtered:
		out.line("%s has no dead letters that match.", page.Topic)
	case len(page.Letters) == 0:
		out.line("%s has no dead letters.", page.Topic)
	case page.Next != "":
		out.line("For older letters, add --cursor %s", page.Next)
	}
}

// writeUnsearched names the earlier dead-letter topics that the gateway has no ACL to read.
func writeUnsearched(out *output, topics []string) {
	for _, topic := range topics {
		out.line("Any earlier letters in %s are left out, because the gateway lacks Describe and Read on that topic.", topic)
	}
}

func letterState(l dlq.Summary) string {
	if l.ReplayAction == dlq.Published {
		return "replayed"
	}
	return cmp.Or(string(l.ReplayAction), string(l.Outcome))
}

func newDLQShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show TOPIC LETTER",
		Short:   "Show one dead letter",
		Long:    "Show one dead letter, by its place in the list or its gateway.id. Only an admin sees the record itself.",
		Example: "  gateway dlq show orders 0:17",
		Args:    needs(cobra.ExactArgs(2), "a topic, and a dead letter's place or id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return callAndPrint(cmd, api.GetDeadLetter, api.DeadLetterRequest{Topic: args[0], Letter: args[1]}, writeLetter)
		},
	}
}

func writeLetter(out *output, l ops.LetterDetail) {
	out.row("Letter", l.Place+", id "+l.ID)
	out.row("State", letterState(l.Summary))
	out.row("Written", timestamp(l.Written))
	out.row("Sent to", fmt.Sprintf("%s, partition %d, with the timestamp %s", l.Topic, l.Partition, timestamp(l.Timestamp)))
	out.row("Producer", l.Producer)
	out.row("Version", l.Version)
	if l.Event != "" {
		out.row("Event", l.Event)
	}
	out.row("Owner", l.Owner)
	for _, v := range l.Violations {
		out.row("Violation", string(v.Code)+": "+v.Message)
	}
	if l.Record == nil {
		out.row("Value", text.Count(int64(l.Size), "byte")+", which only an admin may see")
		return
	}
	for _, h := range l.Record.Headers {
		out.row("Header", h.Name+": "+shownBytes(h.Value))
	}
	out.row("Key", shownBytes(l.Record.Key))
	value := l.Record.Value
	out.row("Value", shownBytes(value))
	if value == nil || value.JSON == "" || value.JSON == value.Text {
		return
	}
	label := "As JSON"
	for _, line := range console.MarkedText(value.JSON, l.Violations) {
		out.row(label, line)
		label = " "
	}
}

func shownBytes(b *ops.Bytes) string {
	switch {
	case b == nil:
		return "(null)"
	case b.Base64:
		return "(base64) " + b.Text
	}
	return cmp.Or(b.Text, "(empty)")
}
