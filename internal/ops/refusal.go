package ops

import (
	"context"
	"errors"
	"fmt"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/state/store"
)

// Reason is why a request was refused.
type Reason int

// The reasons.
const (
	// Invalid means that the request is wrong in itself.
	Invalid Reason = iota
	// NotFound means that it names something that does not exist.
	NotFound
	// Conflict means that it does not fit the gateway's present state.
	Conflict
	// Unavailable means that it needs a part that is down, and may be repeated.
	Unavailable
	// RegistryDown is Unavailable for a store that failed. Only Explain gives it.
	RegistryDown
	// Failed means that the gateway is at fault. Only Explain gives it.
	Failed
)

// Refusal is an error whose text and hint are meant for the caller.
type Refusal struct {
	error
	Reason Reason
}

// Refuse gives the cause, which may have several lines, and the next step, which is empty if the cause names it.
func Refuse(reason Reason, cause error, next string) error {
	return &Refusal{hint.With(cause, next), reason}
}

func (r *Refusal) Unwrap() error { return r.error }

// Explain returns what the caller may be told of an action's error. It logs what
// is not the request's fault, unless the caller has gone.
func (o *Ops) Explain(ctx context.Context, request string, err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		o.Log.Error("a request failed", "request", request, "cause", err)
	}
	if failure, ok := errors.AsType[*store.Error](err); ok {
		return &Refusal{hint.With(fmt.Errorf("the registry failed: %w", failure),
			"try again once the database is back; records still flow under the last known rules, and `overrides:` in gateway.yaml still works"), RegistryDown}
	}
	if ctx.Err() != nil {
		return &Refusal{hint.With(errors.New("the gateway did not finish in time"), "a change may have been made all the same, so look before you try again"), Unavailable}
	}
	return &Refusal{hint.With(errors.New("the gateway could not do that"), "its log has the cause"), Failed}
}
