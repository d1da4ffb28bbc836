package console

import (
	"errors"
	"net/http"

	"contractgateway/internal/ops"
)

// errorView is the data of an error page. Err may have a hint.
type errorView struct {
	Title  string
	Status int
	Err    error
}

var errorTitles = map[ops.Reason]string{
	ops.Invalid:      "That did not work",
	ops.NotFound:     "Not found",
	ops.Conflict:     "That cannot be done now",
	ops.Unavailable:  "Not available",
	ops.RegistryDown: "The registry is down",
	ops.Failed:       "Something went wrong",
}

func (req *request) explain(err error) errorView {
	refusal := req.ops.Explain(req.ctx, req.r.Pattern, err)
	return errorView{errorTitles[refusal.Reason], refusal.HTTPStatus(), refusal}
}

func (req *request) showError(view errorView) {
	page := frame{Title: view.Title, Back: req.r.Method == http.MethodPost, status: view.Status}
	if err := req.render("error", page, view); err != nil {
		http.Error(req.w, view.Err.Error(), view.Status)
	}
}

func notFound(err error) bool {
	refusal, ok := errors.AsType[*ops.Refusal](err)
	return ok && refusal.Reason == ops.NotFound
}
