package console

import (
	"errors"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/store"
)

// trouble is why a page, or a part of one, cannot be shown.
type trouble struct {
	Status             int
	Title, Cause, Hint string
}

var refusals = map[ops.Reason]trouble{
	ops.Invalid:     {Status: http.StatusUnprocessableEntity, Title: "That did not work"},
	ops.NotFound:    {Status: http.StatusNotFound, Title: "Not found"},
	ops.Conflict:    {Status: http.StatusConflict, Title: "That cannot be done now"},
	ops.Unavailable: {Status: http.StatusServiceUnavailable, Title: "Not available"},
}

// troubleOf shows only errors that were written to be shown, and logs the rest.
func (v *visit) troubleOf(err error) trouble {
	if refusal, ok := errors.AsType[*ops.Refusal](err); ok {
		t := refusals[refusal.Reason]
		t.Cause, t.Hint = refusal.Error(), refusal.Hint()
		return t
	}
	if errors.Is(err, store.ErrNotFound) {
		return trouble{http.StatusNotFound, "Not found", "the registry holds no such thing", ""}
	}
	if v.ctx.Err() == nil {
		v.ops.Log.Error("a console request failed", "route", v.r.Pattern, "cause", err)
	}
	if failure, ok := errors.AsType[*store.Error](err); ok {
		return trouble{http.StatusServiceUnavailable, "The registry is down",
			"records still flow under the last known rules; counts and pages catch up when it is back", "the database says: " + failure.Error()}
	}
	return trouble{http.StatusInternalServerError, "Something went wrong", "the gateway could not do that", "its log has the cause"}
}

func (v *visit) showTrouble(t trouble) {
	page := frame{Title: t.Title, Back: v.r.Method == http.MethodPost, status: t.Status}
	if err := v.render("trouble", page, t); err != nil {
		http.Error(v.w, t.Cause, t.Status)
	}
}

func notFound(err error) bool {
	refusal, ok := errors.AsType[*ops.Refusal](err)
	return ok && refusal.Reason == ops.NotFound
}
