package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
	"contractgateway/internal/web/connlimit"
)

const (
	// actionTimeout cancels an action early enough for the server to still write an error response.
	actionTimeout = 50 * time.Second
	// drainTimeout is short, so that Kafka producers get most of the time that is allowed for shutdown.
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

// NewHandler returns a handler for all the API's routes.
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

// Starting returns the handler that responds to API requests with 503 until the gateway has started.
func Starting() http.Handler {
	return newProblem(http.StatusServiceUnavailable, "the gateway is still starting",
		"wait until /readyz answers 200; its log says what it is waiting for")
}

// Drain refuses new requests, and waits up to drainTimeout for the requests in flight to finish.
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

// enter counts a request as in flight. It returns false if the handler is draining.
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

// ServeHTTP authenticates before it routes, so that a caller without a token cannot learn
// which routes exist. A token with the publish role can discover only the publish route.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	caller, denial := h.guard.Identify(r)
	_, pattern := h.mux.Handler(r)
	if denial == nil && pattern != http.MethodPost+" "+Prefix+publishPath {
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

// authorize returns middleware that checks the caller's role before the body is read, and then times and traces the request.
func (h *Handler) authorize(op operation) func(huma.Context, func(huma.Context)) {
	return func(call huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(call)
		caller := callerOf(r.Context())
		denial := cmp.Or(caller.Require(op.role), h.guard.RequireTopic(caller, r.PathValue("topic")))
		if denial != nil {
			h.deny(w, r, denial)
			return
		}
		began := time.Now()
		ctx, end := h.telemetry.ServerSpan(r, Prefix+op.path)
		ctx, cancel := context.WithTimeout(ctx, actionTimeout)
		defer cancel()
		status := h.runAction(op, humago.NewContext(call.Operation(), r.WithContext(ctx), w), next)
		took := time.Since(began)
		end(status)
		h.durations.Record(ctx, took.Seconds(), metric.WithAttributes(attribute.String("http.request.method", op.method),
			attribute.String("http.route", Prefix+op.path), attribute.Int("http.response.status_code", status)))
		h.ops.Log.Debug("responded to an API request", "operation", op.id, "actor", callerOf(ctx).Name, "status", status, "took", took.String())
	}
}

// runAction runs a route's action, and returns the status of the response. It reads a body of
// records before it protects the connection, so that a full port can still close a stalled upload.
func (h *Handler) runAction(op operation, call huma.Context, next func(huma.Context)) int {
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
	h.ops.Log.Debug("turned an API request away", "client", r.RemoteAddr, "cause", denial.Err)
	if denial.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="gateway"`)
	}
	newProblem(denial.Status, denial.Err.Error(), hint.Of(denial.Err)).ServeHTTP(w, r)
}

// noRoute responds with 404 or 405 as ServeMux would, but with a Problem as the body.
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

// checkQuery refuses a query string that would otherwise be silently ignored in part.
// Without this check, a list could lose its filter, or published records their key.
func checkQuery(op operation, r *http.Request) *Problem {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return newProblem(http.StatusBadRequest, "the query is not URL-encoded, so nothing was done",
			"in a value, write % as %25 and ; as %3B; curl's --url-query does that for you")
	}
	if op.role != auth.Publish {
		return nil
	}
	for _, name := range []string{"key", "key_field"} {
		values := query[name]
		if len(values) > 1 || len(values) == 1 && values[0] == "" {
			return newProblem(http.StatusUnprocessableEntity, name+" is empty or repeated", "give it one value, or leave it out; nothing was published")
		}
	}
	return nil
}
