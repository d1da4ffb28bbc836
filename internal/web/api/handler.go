package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
	"contractgateway/internal/web/connlimit"
)

const (
	// actionTimeout ends an action while the server can still write its answer.
	actionTimeout = 50 * time.Second
	// drainTimeout leaves most of the time for stopping to producers.
	drainTimeout = 5 * time.Second
)

var errBusy = newProblem(http.StatusServiceUnavailable, "the gateway is busy with other requests, and did nothing for this one", "try again")

// Handler serves every path under Prefix.
type Handler struct {
	ops     *ops.Ops
	guard   auth.Guard
	mux     *http.ServeMux
	api     huma.API
	uploads *uploads

	mu       sync.Mutex
	draining bool
	requests sync.WaitGroup

	telemetry *telemetry.Telemetry
	durations metric.Float64Histogram
	denials   metric.Int64Counter
}

// NewHandler mounts every route that is defined.
func NewHandler(o *ops.Ops, guard auth.Guard, t *telemetry.Telemetry) *Handler {
	h := &Handler{
		ops: o, guard: guard, mux: http.NewServeMux(), telemetry: t, uploads: newUploads(),
		durations: t.Seconds("http.server.request.duration", "Time to answer an API request, by route and status."),
		denials:   t.Counter("gateway.api.denials", "API requests turned away for their token, role or origin."),
	}
	h.denials.Add(context.Background(), 0)
	h.api = humago.New(h.mux, newConfig())
	for _, mount := range routes {
		mount(h)
	}
	h.serveOpenAPI()
	h.mux.HandleFunc("/", h.noRoute)
	return h
}

// Starting answers in the API's place until the gateway can.
func Starting() http.Handler {
	return newProblem(http.StatusServiceUnavailable, "the gateway is still starting",
		"wait until /readyz answers 200; its log says what it is waiting for")
}

// Drain takes no more requests, and gives those under way some time to finish.
func (h *Handler) Drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	h.mu.Lock()
	h.draining = true
	h.mu.Unlock()
	go func() {
		h.requests.Wait()
		cancel()
	}()
	<-ctx.Done()
}

// enter counts a request as under way, unless it comes too late.
func (h *Handler) enter() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.draining {
		h.requests.Add(1)
	}
	return !h.draining
}

type callerKey struct{}

func callerOf(ctx context.Context) auth.Caller {
	caller, _ := ctx.Value(callerKey{}).(auth.Caller)
	return caller
}

// ServeHTTP identifies every caller first, so that a stranger cannot even learn
// which routes there are. Nor can a publisher, beyond its own.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	caller, denial := h.guard.Identify(r)
	if _, pattern := h.mux.Handler(r); denial == nil && pattern != http.MethodPost+" "+Prefix+publishPath {
		denial = caller.Require(auth.Read)
	}
	if denial != nil {
		h.deny(w, r, denial)
		return
	}
	connlimit.Authenticated(r.Context())
	if !h.enter() {
		newProblem(http.StatusServiceUnavailable, "the gateway is stopping", "ask another replica, or try again once it is back").ServeHTTP(w, r)
		return
	}
	defer h.requests.Done()
	h.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
}

// admit checks a route's role before any of the body is read, and measures the rest.
func (h *Handler) admit(op operation) func(huma.Context, func(huma.Context)) {
	return func(call huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(call)
		caller := callerOf(r.Context())
		if denial := cmp.Or(caller.Require(op.role), h.guard.Reach(caller, r.PathValue("topic"))); denial != nil {
			h.deny(w, r, denial)
			return
		}
		began := time.Now()
		ctx, end := h.telemetry.ServerSpan(r, Prefix+op.path)
		ctx, cancel := context.WithTimeout(ctx, actionTimeout)
		defer cancel()
		status := h.perform(op, humago.NewContext(call.Operation(), r.WithContext(ctx), w), next)
		took := time.Since(began)
		end(status)
		h.durations.Record(ctx, took.Seconds(), metric.WithAttributes(attribute.String("http.request.method", op.method),
			attribute.String("http.route", Prefix+op.path), attribute.Int("http.response.status_code", status)))
		h.ops.Log.Debug("answered an API request", "operation", op.id, "actor", callerOf(ctx).Name, "status", status, "took", took.String())
	}
}

// perform runs a route's action, and returns the status that it responded with.
// Records are read first, so that a stalled upload does not count as work under way.
func (h *Handler) perform(op operation, call huma.Context, next func(huma.Context)) int {
	r, w := humago.Unwrap(call)
	if problem := checkQuery(op, r); problem != nil {
		problem.ServeHTTP(w, r)
		return problem.Status
	}
	if op.role == auth.Publish {
		body := upload{pools: h.uploads, topic: r.PathValue("topic")}
		defer body.release()
		if problem := body.read(r.Context(), w, r); problem != nil {
			problem.ServeHTTP(w, r)
			return problem.Status
		}
	}
	release, ok := connlimit.Protect(r.Context(), callerOf(r.Context()).Name)
	if !ok {
		errBusy.ServeHTTP(w, r)
		return errBusy.Status
	}
	defer release()
	next(call)
	return call.Status()
}

func (h *Handler) deny(w http.ResponseWriter, r *http.Request, denial *auth.Denial) {
	h.denials.Add(r.Context(), 1)
	h.ops.Log.Debug("turned an API request away", "client", r.RemoteAddr, "cause", denial.Cause)
	if denial.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="gateway"`)
	}
	newProblem(denial.Status, denial.Cause, denial.Hint).ServeHTTP(w, r)
}

// noRoute is ServeMux's 404 and 405, as problems.
func (h *Handler) noRoute(w http.ResponseWriter, r *http.Request) {
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	allowed := strings.Join(slices.DeleteFunc(methods, func(method string) bool {
		_, pattern := h.mux.Handler(&http.Request{Method: method, URL: r.URL})
		return pattern == "/"
	}), ", ")
	problem := newProblem(http.StatusNotFound, "this gateway has no such route",
		"see "+openAPIPath+" for its routes; a command that is newer than the gateway may need an upgrade of it")
	if allowed != "" {
		w.Header().Set("Allow", allowed)
		problem = newProblem(http.StatusMethodNotAllowed, "this route does not take that method", "use "+allowed)
	}
	problem.ServeHTTP(w, r)
}
