package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/ops"
)

const problemType = "application/problem+json"

// Problem is the body of every answer but 200, as RFC 9457 defines it.
type Problem struct {
	Status int    `json:"status" doc:"The HTTP status"`
	Title  string `json:"title" doc:"The name of the status"`
	Detail string `json:"detail" doc:"What is wrong, one cause to a line"`
	Remedy string `json:"hint,omitempty" doc:"The next step"`

	Owner   string             `json:"owner,omitempty" doc:"From publishRecords: whose contract the first rejected record breaks"`
	Records []ops.RecordResult `json:"records,omitempty" doc:"From publishRecords: what became of each record. Without it, none was published"`
}

func newProblem(status int, detail, hint string) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Detail: detail, Remedy: hint}
}

func (p *Problem) Error() string { return p.Detail }

// Hint is the next step, or empty.
func (p *Problem) Hint() string { return p.Remedy }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (*Problem) ContentType(string) string { return problemType }

// ServeHTTP answers any request with the problem.
func (p *Problem) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // The caller has gone.
}

// maxCauses bounds the lines of one problem that huma found.
const maxCauses = 20

// malformedRequest names each fault's place, but never repeats its value.
func malformedRequest(status int, message string, causes ...error) huma.StatusError {
	var lines []string
	for _, cause := range causes[:min(len(causes), maxCauses)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			lines = append(lines, strings.TrimPrefix(detail.Location+": "+detail.Message, ": "))
		}
	}
	if len(lines) > 0 {
		message = strings.Join(lines, "\n")
	}
	hint := "see " + openAPIPath + " for what this route takes"
	switch status {
	case http.StatusRequestEntityTooLarge:
		hint = "send less at once"
	case http.StatusUnsupportedMediaType:
		message, hint = "the body is not declared as JSON", "send `Content-Type: application/json`"
	}
	return newProblem(status, message, hint)
}

var statusOf = map[ops.Reason]int{
	ops.Invalid:      http.StatusUnprocessableEntity,
	ops.NotFound:     http.StatusNotFound,
	ops.Conflict:     http.StatusConflict,
	ops.Unavailable:  http.StatusServiceUnavailable,
	ops.RegistryDown: http.StatusServiceUnavailable,
	ops.Failed:       http.StatusInternalServerError,
}

func (h *Handler) problemFor(ctx context.Context, op operation, err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	refusal := h.ops.Explain(ctx, op.id, err)
	return newProblem(statusOf[refusal.Reason], refusal.Error(), hint.Of(refusal))
}
