package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"contractgateway/internal/base/text"
	"contractgateway/internal/watch/pager"
)

// PageTest is how each route took a test page.
type PageTest struct {
	Owner  string            `json:"owner"`
	Routes []pager.RouteTest `json:"routes"`
}

// TestPage sends a test page to whoever an owner's incidents would reach.
func (o IncidentService) TestPage(ctx context.Context, owner string) (PageTest, error) {
	routes := o.Pager.Test(ctx, owner, o.Actor)
	if len(routes) == 0 {
		hint := "add one under `owners` in gateway.yaml; until then its pages are only logged"
		for _, known := range slices.Sorted(maps.Keys(o.Settings().Owners)) {
			if known != owner && text.Resembles(owner, known) {
				hint = fmt.Sprintf("did you mean %q?", known)
			}
		}
		return PageTest{}, Refuse(NotFound, fmt.Errorf("neither %q nor default_owner has a route", owner), hint)
	}
	o.Log.Info("sent a test page", "owner", owner, "actor", o.Actor, "routes", len(routes))
	return PageTest{owner, routes}, nil
}
