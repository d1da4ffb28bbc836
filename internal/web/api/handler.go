package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

const securityScheme = "token"

type handler struct {
	ops   *ops.Ops
	guard auth.Guard
	mux   *http.ServeMux
}

// NewHandler serves every path under Prefix.
func NewHandler(o *ops.Ops, guard auth.Guard) http.Handler {
	h := &handler{ops: o, guard: guard, mux: http.NewServeMux()}
	api := humago.New(h.mux, newConfig())
	for _, mount := range routes {
		mount(api, h)
	}
	return h
}

type callerKey struct{}

func callerOf(ctx context.Context) auth.Caller {
	caller, _ := ctx.Value(callerKey{}).(auth.Caller)
	return caller
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller, denial := h.guard.Identify(r)
	if denial != nil {
		deny(w, denial)
		return
	}
	h.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
}

// admit checks the role before any of the body is read.
func (h *handler) admit(op operation) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		_, w := humago.Unwrap(ctx)
		if denial := callerOf(ctx.Context()).Require(op.role); denial != nil {
			deny(w, denial)
			return
		}
		next(ctx)
	}
}

func deny(w http.ResponseWriter, denial *auth.Denial) {
	if denial.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="gateway"`)
	}
	newProblem(denial.Status, denial.Cause, denial.Hint).ServeHTTP(w, nil)
}
