package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// DeadLettersRequest selects a page of a topic's dead letters.
type DeadLettersRequest struct {
	Topic string `path:"topic" doc:"The topic that the records were sent to, or a glob in percent-encoding"`
	ops.LetterFilter
	ops.LetterSearch
	Cursor string `query:"cursor" doc:"The value of next in the previous page"`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"500"`
}

// ListDeadLetters is `gateway dlq list`.
var ListDeadLetters = define(operation{
	id: "listDeadLetters", method: http.MethodGet, path: "/topics/{topic}/dead-letters", role: auth.Read,
	summary: "List a topic's dead letters, newest first, without their content",
}, func(ctx context.Context, o *ops.Ops, in DeadLettersRequest) (ops.LetterPage, error) {
	if in.Key != "" && callerOf(ctx).Role != auth.Admin {
		return ops.LetterPage{}, ops.ErrKeySearch
	}
	return o.DeadLetters().List(ctx, in.Topic, in.LetterFilter, in.LetterSearch, in.Cursor, in.Limit)
})

// DeadLetterRequest names one dead letter.
type DeadLetterRequest struct {
	Topic  string `path:"topic" doc:"The topic that the record was sent to, or a glob of which only one topic has such a letter"`
	Letter string `path:"letter" doc:"The dead letter's place, as the list gives it, or its gateway.id. An id is slower, because it needs a search"`
}

// GetDeadLetter is `gateway dlq show`.
var GetDeadLetter = define(operation{
	id: "getDeadLetter", method: http.MethodGet, path: "/topics/{topic}/dead-letters/{letter}", role: auth.Read,
	summary: "Show one dead letter", description: "Only an admin gets the record's key, value and headers.",
}, func(ctx context.Context, o *ops.Ops, in DeadLetterRequest) (ops.LetterDetail, error) {
	return o.DeadLetters().Get(ctx, in.Topic, in.Letter, callerOf(ctx).Role == auth.Admin)
})

// ListReplays is `gateway dlq history`.
var ListReplays = define(operation{
	id: "listReplays", method: http.MethodGet, path: "/topics/{topic}/replays", role: auth.Read,
	summary: "List the last 100 replays of a topic or a glob, newest first",
}, func(ctx context.Context, o *ops.Ops, in TopicRequest) (ops.ReplayList, error) {
	return o.Replays().List(ctx, in.Topic)
})

// StartReplayRequest selects the dead letters to replay.
type StartReplayRequest struct {
	Topic string `path:"topic" doc:"The topic that the records were sent to, or a glob in percent-encoding"`
	Body  ops.NewReplay
}

// StartReplay is `gateway dlq replay`.
var StartReplay = define(operation{
	id: "startReplay", method: http.MethodPost, path: "/topics/{topic}/replays", role: auth.Admin,
	summary:     "Start to replay a topic's diverted records",
	description: "The response is sent immediately. Use getReplay to follow the progress. The status is 409 if another replay of one of the topics is running.",
}, func(ctx context.Context, o *ops.Ops, in StartReplayRequest) (ops.Replay, error) {
	return o.Replays().Start(ctx, in.Topic, in.Body)
})

// ReplayRequest names one replay.
type ReplayRequest struct {
	ID int64 `path:"id"`
}

// GetReplay returns a replay's progress.
var GetReplay = define(operation{
	id: "getReplay", method: http.MethodGet, path: "/replays/{id}", role: auth.Read,
	summary: "Show a replay's progress",
}, func(ctx context.Context, o *ops.Ops, in ReplayRequest) (ops.Replay, error) {
	return o.Replays().Get(ctx, in.ID)
})

// StopReplay is `gateway dlq stop`.
var StopReplay = define(operation{
	id: "stopReplay", method: http.MethodPost, path: "/replays/{id}/stop", role: auth.Admin,
	summary: "Stop a replay after its current transaction",
}, func(ctx context.Context, o *ops.Ops, in ReplayRequest) (ops.Replay, error) {
	return o.Replays().Stop(ctx, in.ID)
})
