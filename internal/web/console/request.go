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

	"contractgateway/internal/base/hint"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
	"contractgateway/internal/web/connlimit"
)

// request is one console request, with its response writer and its caller.
type request struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	guard  auth.Guard
	now    time.Time
	caller auth.Caller
	ops    *ops.Ops
	// id is the {id} in the route's path, if the path has one.
	id int64
	// sessionUnchecked is set if the session could not be looked up, because the registry is down.
	sessionUnchecked bool
}

func (req *request) serve(route route, gateway *ops.Ops) {
	var denial *auth.Denial
	req.caller, denial = req.guard.IdentifyBrowser(req.r, req.now)
	req.sessionUnchecked = denial == auth.SessionUnchecked
	switch {
	case denial != nil && denial.Status == http.StatusUnauthorized && route.role == public:
		denial = nil
	case denial != nil && denial.Status == http.StatusUnauthorized:
		query := url.Values{"next": {req.returnAddress()}}
		if req.r.Method == http.MethodPost {
			query.Set(interrupted, "1")
		}
		req.redirect("sign-in?" + query.Encode())
		return
	case denial == nil && route.role != public:
		denial = req.caller.RequireInBrowser(req.r, route.role)
	}
	switch {
	case denial != nil:
		req.showError(errorView{"Not allowed", denial.Status, denial.Err})
	case gateway == nil:
		req.w.Header().Set("Retry-After", "5")
		req.showError(errorView{"Not ready", http.StatusServiceUnavailable, errNotReady})
	case req.r.ParseForm() != nil:
		req.showError(errorView{"That did not work", http.StatusBadRequest, errBadForm})
	default:
		req.ops = gateway.As(req.caller.Name)
		if req.ops.Seen.UnmarshalText([]byte(req.r.PostFormValue("seen"))) != nil {
			req.ops.Seen = req.now
		}
		if err := req.runHandler(route); err != nil {
			req.showError(req.explain(err))
		}
	}
}

var (
	errBusy     = ops.Refuse(ops.Unavailable, errors.New("the gateway is busy with other requests"), "try again")
	errNotReady = hint.With(errors.New("the gateway is starting or stopping"), "try again in a few seconds")
	errBadForm  = hint.With(errors.New("the form or the address is too long, or malformed"), "go back and try again")
)

// runHandler protects the connection, checks the topic and the id in the address, and calls the route's handler.
func (req *request) runHandler(route route) (err error) {
	if route.role == public {
		return route.serve(req)
	}
	release, ok := connlimit.Protect(req.ctx, req.caller.Name)
	if !ok {
		return errBusy
	}
	defer release()
	topic := cmp.Or(req.topic(), req.r.URL.Query().Get("topic"))
	if topic != "" {
		if err := req.ops.Status().CheckTopic(req.ctx, topic); err != nil {
			return err
		}
	}
	if req.r.PathValue("id") != "" {
		if req.id, err = strconv.ParseInt(req.r.PathValue("id"), 10, 64); err != nil {
			return errNoPage
		}
	}
	return route.serve(req)
}

func (req *request) admin() bool { return req.caller.Role == auth.Admin }

func (req *request) topic() string { return req.r.PathValue("topic") }

// actOnID runs an action on the id in the request's path, and redirects to the form's page with a flash message.
func actOnID[T any](req *request, flash string, action func(context.Context, int64) (T, error)) error {
	_, err := action(req.ctx, req.id)
	if err == nil {
		req.finishAction(flash)
	}
	return err
}

func (req *request) download(name, yaml string) error {
	req.w.Header().Set("Content-Type", "application/yaml")
	req.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	_, _ = io.WriteString(req.w, yaml) // It fails only if the browser has disconnected.
	return nil
}
