package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

const (
	// progressLineEvery is the interval between progress lines when standard error is not a terminal.
	progressLineEvery = 10 * time.Second
	// stopTimeout is long enough for a replay to finish its current transaction.
	stopTimeout = 25 * time.Second
)

func newDLQReplayCommand() *cobra.Command {
	var request ops.NewReplay
	cmd := &cobra.Command{
		Use:   "replay TOPIC",
		Short: "Publish the diverted records that now meet their contract",
		Long: "Publish the diverted records that now meet their contract. Each record is published once,\n" +
			"however often this command is run or interrupted. TOPIC may be a glob. A failure on one of\n" +
			"its topics does not stop the others, but makes the exit status 2.\n\n" +
			"A dead letter is held back if publishing it could undo a later record with the same key, or if\n" +
			"the topic's retention would soon delete it. The exit status is 1 if dead letters are left.",
		Example: "  gateway dlq replay orders --dry-run\n  gateway dlq replay 'orders.*'\n  gateway dlq replay orders --producer checkout --since 2h --as-version 2",
		Args:    needs(cobra.ExactArgs(1), "a topic"),
	}
	filter := addLetterFlags(cmd)
	cmd.Flags().StringVar(&request.AsVersion, "as-version", "", "validate and publish the records under this `VERSION`, not their own")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would happen, and publish nothing")
	cmd.Flags().BoolVar(&request.SkipIdentical, "skip-identical", false, "if dead letters have the same key, value and headers, publish only one of them")
	cmd.Flags().StringVar((*string)(&request.Overtaken), "overtaken", "",
		"`ACTION` for a dead letter whose key has had a later record: publish, skip or hold (default: the policy's on_overtaken)")
	cmd.Flags().BoolVar(&request.FreshTimestamps, "fresh-timestamps", false, "set the timestamp to now on records that would otherwise be held back as too old")
	cmd.Flags().BoolVar(&request.Again, "again", false, "also replay dead letters that an earlier replay published or skipped")
	cmd.Flags().BoolVar(&request.IncludeRejected, "include-rejected", false, "also replay dead letters whose producer was told of the failure")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := request.CheckOvertaken(); err != nil {
			return usageError(cmd, fmt.Errorf("--%w", err))
		}
		repeating := "nothing is published twice"
		if request.Again {
			repeating = "with --again, what this replay published is published once more"
		}
		if request.LetterFilter, err = filter(); err != nil {
			return err
		}
		r, err := call(cmd, api.StartReplay, api.StartReplayRequest{Topic: args[0], Body: request})
		if err != nil {
			return err
		}
		id := r.ID
		r, err = followReplay(cmd, r)
		if cmd.Context().Err() != nil {
			r, err = stopReplay(cmd, id)
		}
		if err != nil {
			return hint.With(fmt.Errorf("cannot follow replay %d, which may still be running: %w", id, err),
				"see `gateway dlq history "+policyfile.ShellWord(args[0])+"`; if you run this again, "+repeating)
		}
		if err := printResult(cmd, r, writeReplay); err != nil {
			return err
		}
		if r.State != ops.ReplayDone {
			return hint.With(fmt.Errorf("replay %d %s: %s", r.ID, r.State, r.Cause), "run it again to do the rest; "+repeating)
		}
		return findingsIf(r.Left > 0)
	}
	return cmd
}

// followReplay shows progress until the replay ends.
func followReplay(cmd *cobra.Command, r ops.Replay) (_ ops.Replay, err error) {
	terminal, logged := isTerminalStream(cmd.ErrOrStderr()), time.Now()
	if terminal {
		defer cmd.PrintErr(eraseLine)
	}
	for backoff := 20 * time.Millisecond; r.State == ops.ReplayRunning; backoff = min(2*backoff, 2*progressInterval) {
		if !wait.For(cmd.Context(), backoff) {
			return r, cmd.Context().Err()
		}
		if r, err = call(cmd, api.GetReplay, api.ReplayRequest{ID: r.ID}); err != nil {
			return r, err
		}
		done := fmt.Sprintf("%d%%", 100*r.Read/max(r.Total, 1))
		if r.TopicsMatched > 0 {
			done = fmt.Sprintf("%d of %s", r.TopicsDone, text.Count(int64(r.TopicsMatched), "topic"))
		}
		progress := fmt.Sprintf("Replay %d: %s, %s %s, %s left", r.ID, done, text.Number(r.Published), publishedWord(r), text.Number(r.Left))
		if terminal {
			cmd.PrintErr(eraseLine + progress)
		} else if time.Since(logged) >= progressLineEvery {
			cmd.PrintErrln(progress)
			logged = time.Now()
		}
	}
	return r, nil
}

// stopReplay stops a replay and waits for it to end. It replaces the command's
// context, so that it also works after an interrupt has cancelled that context.
func stopReplay(cmd *cobra.Command, id int64) (ops.Replay, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), stopTimeout)
	defer cancel()
	cmd.SetContext(ctx)
	r, err := call(cmd, api.StopReplay, api.ReplayRequest{ID: id})
	if err != nil {
		return r, err
	}
	return followReplay(cmd, r)
}

func publishedWord(r ops.Replay) string {
	if r.Request.DryRun {
		return "would be published"
	}
	return "published"
}

func writeReplay(out *output, r ops.Replay) {
	if policyfile.IsGlob(r.Topic) {
		writeTopicReplays(out, r)
	} else {
		writeReport(out, r, r.Topic, r.Report)
	}
	if r.Request.DryRun {
		out.line("This was a dry run, so nothing was published.")
	}
}

// writeTopicReplays writes the result for each topic of a glob on which something happened, and then the totals.
func writeTopicReplays(out *output, r ops.Replay) {
	for _, t := range r.Topics {
		if t.Published+t.Left+t.Superseded+t.Rejected+t.Identical > 0 || t.Cause != "" || t.Unsearched != nil {
			writeReport(out, r, t.Topic, t.Report)
		}
		if t.Cause != "" {
			out.line("  %s: %s", t.State, t.Cause)
		}
	}
	out.line("%s: %d of %s done; %s %s, %s left, %s replayed before", r.Topic, r.TopicsDone, text.Count(int64(r.TopicsMatched), "topic"),
		text.Count(r.Published, "record"), publishedWord(r), text.Number(r.Left), text.Number(r.Earlier))
}

// writeReport writes what a replay did on one topic.
func writeReport(out *output, replay ops.Replay, topic string, r dlq.Report) {
	out.line("%s: %s %s", topic, text.Count(r.Published, "record"), publishedWord(replay))
	note := func(count int64, what string) {
		if count > 0 {
			out.line("  %s %s", text.Number(count), what)
		}
	}
	if replay.Request.SkipIdentical {
		note(r.Identical, "skipped as identical to a published one")
	} else {
		note(r.Identical, "of them identical to another, as when an application sends a record again; see --skip-identical")
	}
	note(r.Earlier, "skipped as replayed before")
	note(r.Rejected, "skipped as rejected: the producer was told")
	note(r.Superseded, "skipped for a newer record of the same key")
	explain := func(held bool) {
		for _, o := range r.Obstacles {
			if o.Holds() == held {
				out.line("    %s %s: %s (first: %s)", text.Number(o.Letters), o.Code, o.Message, o.First)
			}
		}
	}
	note(r.Failing(), "left for a later replay:")
	explain(false)
	note(r.Held, "held as unsafe to publish:")
	explain(true)
	if r.TopicOfState != "" {
		out.line("%s is a topic of state (%s), so no letter is published over a later record of its key.", topic, r.TopicOfState.Clause())
	}
	writeUnsearched(out, r.Unsearched)
}

func newDLQHistoryCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history TOPIC",
		Short: "List a topic's replays, newest first",
		Args:  needs(cobra.ExactArgs(1), "a topic"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return callAndPrint(cmd, api.ListReplays, api.TopicRequest{Topic: args[0]}, func(out *output, list ops.ReplayList) {
				if len(list.Replays) == 0 {
					out.line("%s has had no replay.", args[0])
					return
				}
				mixed := slices.ContainsFunc(list.Replays, func(r ops.Replay) bool { return r.Topic != args[0] })
				row := func(topic string, cells ...string) {
					if mixed {
						cells = slices.Insert(cells, 1, topic)
					}
					out.row(cells...)
				}
				row("TOPICS", "REPLAY", "STARTED", "BY", "STATE", "PUBLISHED", "LEFT", "CAUSE")
				for _, r := range list.Replays {
					state := string(r.State)
					if r.Request.DryRun {
						state += " (dry run)"
					}
					row(r.Topic, strconv.FormatInt(r.ID, 10), timestamp(r.Started), r.Actor, state, text.Number(r.Published), text.Number(r.Left), r.Cause)
				}
			})
		},
	}
}

func newDLQStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop REPLAY",
		Short: "End a replay after its current transaction",
		Args:  needs(cobra.ExactArgs(1), "a replay's number"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return hint.With(errors.New("dlq stop needs a replay's number"), "`gateway dlq history TOPIC` lists them")
			}
			r, err := stopReplay(cmd, id)
			if err != nil {
				return err
			}
			return printResult(cmd, r, writeReplay)
		},
	}
}
