package pager

import (
	"context"
	"slices"
	"strings"
	"testing"

	"contractgateway/internal/watch/pager/fakes"
)

func TestATestPageProvesEachRouteAndLeavesNoAlert(t *testing.T) {
	s := newSite(t)
	routes := append(s.everyRoute("a"), s.Route(fakes.Slack, "b"), s.Route(fakes.PagerDuty, "b"), s.Route(fakes.PagerDuty, "c"))
	s.configure("default_owner: platform\nowners: {platform: [%s]}", strings.Join(routes, ", "))
	s.Script(fakes.Slack, "b", fakes.Response{Status: 410, Body: "channel_is_archived"})
	s.Script(fakes.PagerDuty, "b", fakes.Response{Status: 202}, fakes.Response{Status: 500})
	s.Script(fakes.PagerDuty, "c", fakes.Response{Status: 202}, fakes.Response{Status: 429, RetryAfter: "600"})
	hungUp, cancel := context.WithCancel(t.Context())
	cancel()

	var got []string
	for _, r := range s.pager.Test(hungUp, "payments", "ci") {
		got = append(got, r.Owner+" "+r.Route+": "+r.Failure)
	}
	if want := []string{
		"platform pagerduty: ", "platform slack: ", "platform teams: ", "platform alertmanager: ", "platform webhook: ",
		"platform slack #2: it answered 410 Gone: channel_is_archived", "platform pagerduty #2: ",
		"platform pagerduty #3: the page arrived, but its alert must be resolved by hand: it answered 429 Too Many Requests",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	s.wantPages(fakes.PagerDuty, "a", "trigger", "resolve")
	s.wantPages(fakes.PagerDuty, "b", "trigger", "resolve")
	s.wantPages(fakes.Alertmanager, "a", "firing", "resolved")
	s.wantPages(fakes.Slack, "a", "Test")
	s.wantPages(fakes.Teams, "a", "Test")
	s.wantPages(fakes.Webhook, "a", "page.test")
}
