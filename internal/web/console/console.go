// Package console serves the gateway's web pages. They are rendered on the
// server, run no script and load nothing from elsewhere. Every link is relative,
// so a reverse proxy may add a path. No handler marks text as safe HTML.
package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"contractgateway/internal/ops"
	"contractgateway/internal/store"
	"contractgateway/internal/web/auth"
)

const (
	// patience ends a request while its reader is still waiting.
	patience = 25 * time.Second
	maxForm  = 64 << 10

	contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

	// anyone is the role of the routes that need no session.
	anyone auth.Role = ""
)

type route struct {
	pattern string
	role    auth.Role
	serve   func(*visit) error
}

// routes asks for the roles that the API asks for the same data.
var routes = []route{
	{"GET /sign-in", anyone, signInPage},
	{"POST /sign-in", anyone, signIn},
	{"POST /sign-out", anyone, signOut},

	{"GET /{$}", auth.Read, overviewPage},
	{"GET /rollout", auth.Read, rolloutPage},
	{"GET /topics/{topic}", auth.Read, topicPage},
	{"GET /topics/{topic}/versions", auth.Read, versionsPage},

	{"GET /incidents", auth.Read, incidentsPage},
	{"GET /incidents/{id}", auth.Read, incidentPage},
	{"POST /incidents/{id}/acknowledge", auth.Admin, acknowledge},
	{"POST /incidents/{id}/mute", auth.Admin, mute},
	{"POST /incidents/{id}/unmute", auth.Admin, unmute},

	{"GET /drift", auth.Read, driftPage},
	{"GET /drift/check", auth.Read, checkPage},
	{"GET /topics/{topic}/drift", auth.Read, topicDriftPage},
	{"POST /drift/{id}/accept", auth.Admin, acceptDrift},
	{"POST /drift/{id}/ignore", auth.Admin, ignoreDrift},
	{"POST /drift/{id}/resume", auth.Admin, resumeDrift},
	{"POST /drift/{id}/promote", auth.Admin, promoteDrift},

	{"GET /drafts", auth.Read, draftedTopicsPage},
	{"GET /topics/{topic}/drafts", auth.Admin, draftsPage},
	{"GET /topics/{topic}/drafts/{version}", auth.Admin, downloadDraft},

	{"GET /dead-letters", auth.Read, letterTopicsPage},
	{"GET /topics/{topic}/dead-letters", auth.Read, lettersPage},
	{"GET /topics/{topic}/dead-letters/{letter}", auth.Read, letterPage},
	{"POST /topics/{topic}/replays", auth.Admin, startReplay},
	{"GET /replays/{id}", auth.Read, replayPage},
	{"POST /replays/{id}/stop", auth.Admin, stopReplay},

	{"/", auth.Read, func(*visit) error { return errNoPage }},
}

var errNoPage = ops.Refuse(ops.NotFound, errors.New("the console has no such page"), "check the address, or start from the overview")

// New serves every path that the API and the probes leave. While gateway
// returns nil, as it does during start-up, every page says so.
func New(gateway func() *ops.Ops, guard auth.Guard) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), patience)
			defer cancel()
			r.Body = http.MaxBytesReader(w, r.Body, maxForm)
			v := &visit{w: w, r: r.WithContext(ctx), ctx: ctx, guard: guard, now: time.Now().UTC()}
			v.serve(route, gateway())
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		mux.ServeHTTP(w, r)
	})
}

// visit is one request, and who made it.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	guard  auth.Guard
	now    time.Time
	caller auth.Caller
	ops    *ops.Ops
}

func (v *visit) serve(route route, gateway *ops.Ops) {
	var denial *auth.Denial
	v.caller, denial = v.guard.Visitor(v.r, v.now)
	switch {
	case denial != nil && denial.Status == http.StatusUnauthorized && route.role == anyone:
		denial = nil
	case denial != nil && denial.Status == http.StatusUnauthorized:
		v.redirect("sign-in?" + url.Values{"next": {v.wanted()}}.Encode())
		return
	case denial == nil && route.role != anyone:
		denial = v.caller.Require(route.role)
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
		if err := route.serve(v); err != nil {
			v.showTrouble(v.troubleOf(err))
		}
	}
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
	page := frame{Title: t.Title, status: t.Status}
	if v.r.Method == http.MethodPost {
		page.Back = true
	}
	if err := v.render("trouble", page, t); err != nil {
		http.Error(v.w, t.Cause, t.Status)
	}
}

func notFound(err error) bool {
	refusal, ok := errors.AsType[*ops.Refusal](err)
	return ok && refusal.Reason == ops.NotFound
}

// act does something to the thing that the path numbers, and returns to the form's page.
func act[T any](v *visit, confirmation string, action func(context.Context, int64) (T, error)) error {
	id, err := v.id()
	if err == nil {
		_, err = action(v.ctx, id)
	}
	if err == nil {
		v.done(confirmation)
	}
	return err
}
