package console

import (
	"errors"
	"net/http"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/ops"
)

// trouble is why a page, or a part of one, cannot be shown.
type trouble struct {
	Status             int
	Title, Cause, Hint string
}

var refusals = map[ops.Reason]trouble{
	ops.Invalid:      {Status: http.StatusUnprocessableEntity, Title: "That did not work"},
	ops.NotFound:     {Status: http.StatusNotFound, Title: "Not found"},
	ops.Conflict:     {Status: http.StatusConflict, Title: "That cannot be done now"},
	ops.Unavailable:  {Status: http.StatusServiceUnavailable, Title: "Not available"},
	ops.RegistryDown: {Status: http.StatusServiceUnavailable, Title: "The registry is down"},
	ops.Failed:       {Status: http.StatusInternalServerError, Title: "Something went wrong"},
}

func (v *visit) troubleOf(err error) trouble {
	refusal := v.ops.Explain(v.ctx, v.r.Pattern, err)
	t := refusals[refusal.Reason]
	t.Cause, t.Hint = refusal.Error(), hint.Of(refusal)
	return t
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
