package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/gate/dlq"
)

// maxTopicObstacles limits the obstacles that the replay of a glob keeps for each topic, because it saves them all at every tick.
const maxTopicObstacles = 5

// TopicReplay is the progress of a glob's replay on one topic.
type TopicReplay struct {
	Topic string      `json:"topic"`
	State ReplayState `json:"state" enum:"running,done,stopped,failed"`
	Cause string      `json:"cause,omitempty" doc:"Why the topic's replay stopped or failed"`
	dlq.Report
}

// replayMatching replays each topic by itself, so a failure on one does not affect the others.
// The topics from firstIdle on had no dead-letter topic at the start.
func (s ReplayService) replayMatching(ctx context.Context, requests []dlq.Request, firstIdle int, progress *replayProgress) error {
	firstIdle = max(firstIdle, 1)
	var running sync.WaitGroup
	failures, begun := make([]error, len(requests)), 0
	for i, request := range requests {
		// Waiting for late dead letters takes seconds. The idle topics skip it, because the others have done it by their turn.
		if i == firstIdle {
			running.Wait()
		}
		if !s.Runner.awaitTurn(ctx) {
			break
		}
		begun++
		if i >= firstIdle && (request.Until.IsZero() || request.Until.After(time.Now())) {
			request.Until = time.Now()
		}
		running.Go(func() {
			defer func() { <-s.Runner.turns }()
			result := TopicReplay{Topic: request.Topic, State: ReplayRunning}
			failures[i] = s.replayTopic(ctx, request, func(report dlq.Report) {
				result.Report = report
				progress.setTopic(result)
			})
			result.State, result.Cause = outcomeOf(failures[i], context.Cause(ctx))
			progress.setTopic(result)
		})
	}
	running.Wait()
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	switch {
	case ctx.Err() != nil && (begun < len(requests) || len(failures) > 0):
		return ctx.Err()
	case len(failures) > 0:
		return fmt.Errorf("on %d of %s, first because: %w", len(failures), text.Count(int64(len(requests)), "topic"), failures[0])
	}
	return nil
}

// setTopic records a topic's progress, unless the topic has nothing to report.
func (p *replayProgress) setTopic(t TopicReplay) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.Obstacles = t.Obstacles[:min(len(t.Obstacles), maxTopicObstacles)]
	r := &p.replay
	at, listed := slices.BinarySearchFunc(r.Topics, t.Topic, func(other TopicReplay, topic string) int { return strings.Compare(other.Topic, topic) })
	if listed {
		addCounts(&r.Report, r.Topics[at].Report, -1)
		r.Topics[at] = t
	} else if t.Total > 0 || t.Cause != "" || t.Unsearched != nil {
		r.Topics = slices.Insert(r.Topics, at, t)
	}
	addCounts(&r.Report, t.Report, 1)
	if t.State == ReplayDone {
		r.TopicsDone++
	}
}

// addCounts adds the counts of a part to a total, or subtracts them if sign is -1.
func addCounts(total *dlq.Report, part dlq.Report, sign int64) {
	total.Read += sign * part.Read
	total.Total += sign * part.Total
	total.Published += sign * part.Published
	total.Identical += sign * part.Identical
	total.Earlier += sign * part.Earlier
	total.Rejected += sign * part.Rejected
	total.Superseded += sign * part.Superseded
	total.Left += sign * part.Left
	total.Held += sign * part.Held
}

// partFor returns the replay of a glob as it concerns one topic. It returns false if that topic had nothing to report.
func (r Replay) partFor(topic string) (Replay, bool) {
	at := slices.IndexFunc(r.Topics, func(t TopicReplay) bool { return t.Topic == topic })
	if at < 0 {
		return r, false
	}
	r.Report = r.Topics[at].Report
	if r.Topics[at].State != ReplayRunning {
		r.State, r.Cause = r.Topics[at].State, r.Topics[at].Cause
	}
	return r, true
}
