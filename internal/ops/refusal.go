package ops

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/state/store"
)

// Reason is why a request was refused.
type Reason int

// The reasons for a Refusal.
const (
	// Invalid means that the request is wrong, whatever the gateway's state.
	Invalid Reason = iota
	// NotFound means that the request names something that does not exist.
	NotFound
	// Conflict means that the gateway's current state does not allow the request.
	Conflict
	// Unavailable means that the request needs a component that is down. It may be retried.
	Unavailable
	// RegistryDown means that a query to the registry failed. Only Explain returns it.
	RegistryDown
	// Failed means that the gateway is at fault. Only Explain returns it.
	Failed
)

// Refusal is an error whose text and hint may be shown to the caller.
type Refusal struct {
	error
	Reason Reason
}

// Refuse returns a *Refusal. The cause may have several lines. next is the hint, and is empty if the cause says what to do.
func Refuse(reason Reason, cause error, next string) error {
	return &Refusal{hint.With(cause, next), reason}
}

func (r *Refusal) Unwrap() error { return r.error }

// HTTPStatus returns the status with which the API and the console report the refusal.
func (r *Refusal) HTTPStatus() int {
	return map[Reason]int{
		Invalid:      http.StatusUnprocessableEntity,
		NotFound:     http.StatusNotFound,
		Conflict:     http.StatusConflict,
		Unavailable:  http.StatusServiceUnavailable,
		RegistryDown: http.StatusServiceUnavailable,
		Failed:       http.StatusInternalServerError,
	}[r.Reason]
}

// Explain turns any error from a service into a Refusal that the caller may see. It logs
// errors that are not the request's fault, unless the caller has disconnected.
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

func checkTopicName(topic string) error {
	if _, err := policyfile.ParseTopic(topic); err != nil {
		return Refuse(Invalid, fmt.Errorf("%.300q is not a topic's name", topic), err.Error())
	}
	return nil
}

func checkTopicOrGlob(topic string) error {
	if !policyfile.IsGlob(topic) {
		return checkTopicName(topic)
	}
	if _, err := policyfile.ParseTopicOrGlob(topic); err != nil {
		return Refuse(Invalid, fmt.Errorf("%.300q is not a glob", topic), err.Error())
	}
	return nil
}

func parseVersion(name string) (contract.Version, error) {
	version, err := contract.ParseVersion(name)
	if err != nil {
		return version, Refuse(Invalid, fmt.Errorf("%s is not a version", text.Quote(name)), err.Error())
	}
	return version, nil
}

// positiveDuration parses a duration that must be over zero. Its error message is the prefix followed by the text.
func positiveDuration(prefix, text string) (time.Duration, error) {
	length, err := yamlfile.ParseDuration(text)
	if err == nil && length <= 0 {
		err = errors.New("give it longer than zero")
	}
	if err != nil {
		return 0, Refuse(Invalid, fmt.Errorf("%s %.100q", prefix, text), err.Error())
	}
	return length, nil
}
