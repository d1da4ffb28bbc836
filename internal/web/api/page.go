package api

import (
	"context"
	"net/http"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

// PageTestRequest names whose routes to test.
type PageTestRequest struct {
	Owner string `path:"owner" maxLength:"250" doc:"The owner's name"`
}

// TestPage proves an owner's routes.
var TestPage = define(operation{
	id: "testPage", method: http.MethodPost, path: "/owners/{owner}/test-page", role: auth.Admin,
	summary: "Send a test page through each of an owner's routes",
	description: "An owner without routes gets those of default_owner. Alerts are resolved at once. " +
		"A route that fails is reported in the answer, whose status is still 200.",
}, func(ctx context.Context, o *ops.Ops, in PageTestRequest) (ops.PageTest, error) {
	return o.Incidents().TestPage(ctx, in.Owner)
})
