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

// Problem is the body of every response whose status is not 200. Its format follows RFC 9457.
type Problem struct {
	Status int    `json:"status" doc:"The HTTP status"`
	Title  string `json:"title" doc:"The name of the status"`
	Detail string `json:"detail" doc:"What is wrong, with one cause on each line"`
	Remedy string `json:"hint,omitempty" doc:"What to do next"`

	Owner   string             `json:"owner,omitempty" doc:"Only from publishRecords: the owner of the contract that the first rejected record breaks"`
	Records []ops.RecordResult `json:"records,omitempty" doc:"Only from publishRecords: the result for each record. If it is absent, no record was published"`
}

func newProblem(status int, detail, hint string) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Detail: detail, Remedy: hint}
}

func (p *Problem) Error() string { return p.Detail }

// Hint returns the suggested next step, which may be empty.
func (p *Problem) Hint() string { return p.Remedy }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (*Problem) ContentType(string) string { return problemType }

// ServeHTTP writes the problem as the response.
func (p *Problem) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // It fails only if the caller has disconnected.
}

// maxCauses limits how many of huma's validation errors one Problem lists.
const maxCauses = 20

// malformedRequest turns huma's validation errors into a Problem. It gives each error's location, but never the value.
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

func (h *Handler) problemFor(ctx context.Context, op operation, err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	refusal := h.ops.Explain(ctx, op.id, err)
	return newProblem(refusal.HTTPStatus(), refusal.Error(), hint.Of(refusal))
}
