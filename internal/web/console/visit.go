package console

import (
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
	"contractgateway/internal/web/connlimit"
)

// visit is one request, and who made it.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	guard  auth.Guard
	now    time.Time
	caller auth.Caller
	ops    *ops.Ops
	// unchecked says that the session could not be looked up, because the registry is down.
	unchecked bool
}

func (v *visit) serve(route route, gateway *ops.Ops) {
	var denial *auth.Denial
	v.caller, denial = v.guard.Visitor(v.r, v.now)
	v.unchecked = denial == auth.SessionUnchecked
	switch {
	case denial != nil && denial.Status == http.StatusUnauthorized && route.role == anyone:
		denial = nil
	case denial != nil && denial.Status == http.StatusUnauthorized:
		query := url.Values{"next": {v.wanted()}}
		if v.r.Method == http.MethodPost {
			query.Set(interrupted, "1")
		}
		v.redirect("sign-in?" + query.Encode())
		return
	case denial == nil && route.role != anyone:
		denial = v.caller.Permit(v.r, route.role)
	}
	switch {
	case denial != nil:
		v.showTrouble(trouble{denial.Status, "Not allowed", denial.Cause, denial.Hint})
	case gateway == nil:
		v.w.Header().Set("Retry-After", "5")
		v.showTrouble(trouble{http.StatusServiceUnavailable, "Not ready", "the gateway is starting or stopping", "try again in a few seconds"})
	case v.r.ParseForm() != nil:
		v.showTrouble(trouble{http.StatusBadRequest, "That did not work", "the form or the address is too long, or malformed", "go back and try again"})
	default:
		v.ops = gateway.As(v.caller.Name)
		if v.ops.Seen.UnmarshalText([]byte(v.r.PostFormValue("seen"))) != nil {
			v.ops.Seen = v.now
		}
		if err := v.perform(route); err != nil {
			v.showTrouble(v.troubleOf(err))
		}
	}
}

var errBusy = ops.Refuse(ops.Unavailable, errors.New("the gateway is busy with other requests"), "try again")

func (v *visit) perform(route route) error {
	if route.role != anyone {
		release, ok := connlimit.Protect(v.ctx, v.caller.Name)
		if !ok {
			return errBusy
		}
		defer release()
	}
	if topic := cmp.Or(v.topic(), v.r.URL.Query().Get("topic")); topic != "" && route.role != anyone {
		if err := v.ops.Status().CheckTopic(v.ctx, topic); err != nil {
			return err
		}
	}
	return route.serve(v)
}

func (v *visit) admin() bool { return v.caller.Role == auth.Admin }

func (v *visit) topic() string { return v.r.PathValue("topic") }

func (v *visit) id() (int64, error) {
	id, err := strconv.ParseInt(v.r.PathValue("id"), 10, 64)
	if err != nil {
		return 0, errNoPage
	}
	return id, nil
}

// act does something to the thing that the path numbers, and returns to the form's page.
func act[T any](v *visit, flash string, action func(context.Context, int64) (T, error)) error {
	id, err := v.id()
	if err == nil {
		_, err = action(v.ctx, id)
	}
	if err == nil {
		v.done(flash)
	}
	return err
}

func (v *visit) download(name, yaml string) error {
	v.w.Header().Set("Content-Type", "application/yaml")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	_, _ = io.WriteString(v.w, yaml) // The reader has gone.
	return nil
}
