// Package console serves the gateway's web pages. The pages are rendered on the server, run no scripts and load nothing
// from other sites. Every link is relative, so a reverse proxy may add a path prefix. No handler bypasses HTML escaping.
package console

import (
	"context"
	"errors"
	"net/http"
	"time"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

const (
	// requestTimeout cancels a slow request soon enough that the user is still there to see the error.
	requestTimeout = 25 * time.Second
	maxForm        = 16 << 10

	contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

	// public is the role of the routes that need no session.
	public auth.Role = ""
)

type route struct {
	pattern string
	role    auth.Role
	serve   func(*request) error
}

// routes requires the same role for each page as the API requires for the same data.
var routes = []route{
	{"GET /sign-in", public, signInPage},
	{"POST /sign-in", public, signIn},
	{"POST /sign-out", public, signOut},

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

	{"/", auth.Read, func(*request) error { return errNoPage }},
}

var errNoPage = ops.Refuse(ops.NotFound, errors.New("the console has no such page"), "check the address, or start from the overview")

// New serves every path that the API and the probes leave. While gateway
// returns nil, as it does during start-up, every page says so.
func New(gateway func() *ops.Ops, guard auth.Guard) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			r.Body = http.MaxBytesReader(w, r.Body, maxForm)
			req := &request{w: w, r: r.WithContext(ctx), ctx: ctx, guard: guard, now: time.Now().UTC()}
			req.serve(route, gateway())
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
