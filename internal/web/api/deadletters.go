package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// DeadLettersRequest selects a page of a topic's dead letters.
type DeadLettersRequest struct {
	Topic string `path:"topic" doc:"The topic that the records were sent to"`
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
	Topic  string `path:"topic" doc:"The topic that the record was sent to"`
	Letter string `path:"letter" doc:"The dead letter's place, as the list gives it, or its gateway.id. An id is slower, because it needs a search"`
}

// GetDeadLetter is `gateway dlq show`.
var GetDeadLetter = define(operation{
	id: "getDeadLetter", method: http.MethodGet, path: "/topics/{topic}/dead-letters/{letter}", role: auth.Read,
	summary: "Show one dead letter", description: "Only an admin gets the record's key, value and headers.",
}, func(ctx context.Context, o *ops.Ops, in DeadLetterRequest) (ops.LetterDetail, error) {
	return o.DeadLetters().Get(ctx, in.Topic, in.Letter, callerOf(ctx).Role == auth.Admin)
})
