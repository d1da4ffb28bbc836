package pager

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/watch/pager/fakes"
)

func alertsOf(s *site, r fakes.Request) (alerts []alert) {
	s.must(json.Unmarshal(r.Body, &alerts))
	return alerts
}

// An end that moved with each repeat would always lie ahead of an Alertmanager whose clock is behind.
func TestEachRepeatOfAResolveHasTheSameEnd(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Alertmanager, "a"))
	c := s.open()
	s.after(time.Second)
	s.tell(c, incident.Resolved)
	s.steps(3, time.Minute)
	pages := s.Pages(fakes.Alertmanager, "a")
	if len(pages) != 5 {
		t.Fatalf("there are %d requests, want the alert, its end and three repeats", len(pages))
	}
	for _, r := range pages[1:] {
		if end := alertsOf(s, r)[0].EndsAt; !end.Equal(c.Resolved) {
			t.Errorf("the request of %s ends the alert at %s, want %s", r.At, end, c.Resolved)
		}
	}
}

func TestAnAlertsSeverityFollowsAnIncidentThatEases(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Alertmanager, "a"))
	c := s.open(s.finding(incident.Silence, incident.Critical), s.finding(incident.Bypass, incident.Warning))
	s.after(time.Second)
	c.Findings, c.Severity = c.Findings[1:], incident.Warning
	s.tell(c, incident.Eased)
	pages := s.Pages(fakes.Alertmanager, "a")
	if alerts := alertsOf(s, pages[len(pages)-1]); len(alerts) != 2 || alerts[0].Labels.Severity != incident.Critical || alerts[1].Labels.Severity != incident.Warning {
		t.Errorf("the last request has %+v, want the critical alert's end and a warning", alerts)
	}
}

func TestNewsAfterAnAcknowledgementRingsOnPagerDuty(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.PagerDuty, "a"))
	c := s.open()
	s.after(time.Second)
	s.tell(c, incident.Acknowledged)
	s.tell(c, incident.Updated, s.finding(incident.Silence, incident.Critical))
	s.tell(c, incident.Resolved)
	s.after(time.Second)
	var got []string
	pages := s.Pages(fakes.PagerDuty, "a")
	for _, r := range pages {
		got = append(got, r.Action+strings.TrimPrefix(r.Key, pages[0].Key))
	}
	if want := []string{"trigger", "acknowledge", "trigger-1", "resolve-1", "resolve"}; !slices.Equal(got, want) {
		t.Errorf("the events are %q, want %q", got, want)
	}
}

func TestTeamsGetsNoMoreThanAWorkflowCanPost(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Teams, "a"))
	for range 30 {
		s.open()
	}
	s.steps(60, 4*time.Second)
	if got := len(s.Pages(fakes.Teams, "a")); got != 25 {
		t.Errorf("%d cards were sent in four minutes, want 25", got)
	}
	s.steps(25, 4*time.Second)
	if got := len(s.Pages(fakes.Teams, "a")); got != 30 {
		t.Errorf("%d cards were sent in all, want 30", got)
	}
}

// The libraries decode a secret whether or not it has the prefix. The key is the specification's test key.
func TestASecretWithoutThePrefixSignsAsTheLibrariesExpect(t *testing.T) {
	const secret = "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	s := newSite(t)
	s.payments(fmt.Sprintf("{webhook: 'http://a', secret: %s}, {webhook: 'http://b', secret: whsec_%[1]s}", secret))
	var signatures [][]string
	for _, r := range newRouteTable(s.settings.Load()).of("payments") {
		header := map[string][]string{}
		signWebhook(header, r, message{now: s.now()}, []byte("{}"))
		signatures = append(signatures, strings.Fields(header["Webhook-Signature"][0]))
	}
	if len(signatures[0]) != 2 || len(signatures[1]) != 1 || signatures[0][1] != signatures[1][0] {
		t.Errorf("without and with the prefix, the signatures are %q", signatures)
	}
}
