package pager

import (
	"strings"
	"testing"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/watch/pager/fakes"
)

func TestEveryServiceFollowsAnIncident(t *testing.T) {
	s := newSite(t)
	s.payments(s.everyRoute("a")...)
	c := s.open()
	s.after(0)
	s.tell(c, incident.Updated, s.finding(incident.Silence, incident.Critical))
	s.tell(c, incident.Acknowledged)
	s.tell(c, incident.Resolved)

	s.wantPages(fakes.PagerDuty, "a", "trigger", "trigger", "acknowledge", "resolve")
	s.wantPages(fakes.Slack, "a", "Incident", "Update:", "Acknowledged:", "Resolved:")
	s.wantPages(fakes.Teams, "a", "Incident", "Update:", "Acknowledged:", "Resolved:")
	s.wantPages(fakes.Alertmanager, "a", "firing", "firing", "resolved")
	s.wantPages(fakes.Webhook, "a", "opened", "updated", "acknowledged", "resolved")
	for _, service := range everyService {
		body := string(s.Pages(service, "a")[0].Body)
		for _, want := range []string{
			"orders", "email has null_breach", "Since: 2030-03-04 05:06:07 UTC", "Producer: checkout", "Records: 4321",
			"ledger, mailer", "gateway status orders", "https://console.example/incidents/1",
		} {
			if !strings.Contains(body, want) {
				t.Errorf("%s lacks %q: %s", service, want, body)
			}
		}
	}
	events, hooks := s.Pages(fakes.PagerDuty, "a"), s.Pages(fakes.Webhook, "a")
	if events[0].Key != events[3].Key || hooks[0].Key == hooks[1].Key {
		t.Errorf("dedup keys are %s and %s, and webhook ids %s and %s", events[0].Key, events[3].Key, hooks[0].Key, hooks[1].Key)
	}
}

func TestARouteIsPagedOnceItsSeverityIsReached(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.PagerDuty, "a"), s.Route(fakes.Webhook, "all"), s.Route(fakes.Webhook, "bad", "min_severity: critical"))
	mild := s.open(s.finding(incident.Stale, incident.Warning))
	s.after(0)
	s.tell(mild, incident.Resolved)
	s.wantPages(fakes.PagerDuty, "a")

	rising := s.open(s.finding(incident.Stale, incident.Warning))
	s.after(0)
	s.tell(rising, incident.Updated, s.finding(incident.Silence, incident.Critical))
	s.tell(rising, incident.Resolved)
	s.wantPages(fakes.PagerDuty, "a", "trigger", "resolve")
	s.wantPages(fakes.Webhook, "bad", "opened", "resolved")
	s.wantPages(fakes.Webhook, "all", "opened", "resolved", "opened", "updated", "resolved")
}

func TestALastingWarningKeepsNoCriticalAlertOpen(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.PagerDuty, "a"), s.Route(fakes.Alertmanager, "a", "min_severity: critical"), s.Route(fakes.Webhook, "a"))
	c := s.open(s.finding(incident.Silence, incident.Critical), s.finding(incident.NeverSeen, incident.Warning))
	s.after(0)
	c.Findings[0].Cleared = s.now()
	s.tell(c, incident.Eased)
	s.tell(c, incident.Acknowledged)
	s.wantPages(fakes.PagerDuty, "a", "trigger", "resolve")

	s.tell(c, incident.Updated, s.finding(incident.Silence, incident.Critical))
	s.tell(c, incident.Resolved)
	s.wantPages(fakes.PagerDuty, "a", "trigger", "resolve", "trigger", "resolve")
	s.wantPages(fakes.Alertmanager, "a", "firing", "resolved", "firing", "resolved")
	s.wantPages(fakes.Webhook, "a", "opened", "acknowledged", "updated", "resolved")
}

func TestAFaultThatHasAlreadyPassedIsStillPaged(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Slack, "a"))
	brief := s.finding(incident.Violations, incident.Critical)
	brief.Cleared = s.now().Add(time.Second)
	s.open(brief)
	s.after(time.Second)
	if pages := s.Pages(fakes.Slack, "a"); len(pages) != 1 || !strings.Contains(pages[0].Text, "Until: 2030-03-04 05:06:08 UTC") {
		t.Errorf("pages are %+v", pages)
	}
}

func TestChannelsLimitAFinding(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.PagerDuty, "a"), s.Route(fakes.Slack, "a"), s.Route(fakes.Webhook, "a"))
	c := s.open(s.finding(incident.Stale, incident.Warning))
	s.after(0)
	s.tell(c, incident.Updated, s.finding(incident.Silence, incident.Critical, "slack"))
	s.tell(c, incident.Resolved)
	s.wantPages(fakes.PagerDuty, "a")
	s.wantPages(fakes.Slack, "a", "Incident", "Update:", "Resolved:")
	s.wantPages(fakes.Webhook, "a", "opened", "resolved")
	if body := string(s.Pages(fakes.Webhook, "a")[1].Body); strings.Contains(body, "silence") || strings.Contains(body, "critical") {
		t.Errorf("the webhook heard of Slack's finding: %s", body)
	}
}

func TestTheResolveGoesToWhoeverWasPaged(t *testing.T) {
	s := newSite(t)
	s.configure("owners: {payments: [%s], risk: [%s], finance: [%s]}",
		s.Route(fakes.PagerDuty, "payments"), s.Route(fakes.PagerDuty, "risk"), s.Route(fakes.PagerDuty, "finance"))
	c := s.open()
	s.after(0)
	c.Owner = "risk"
	s.tell(c, incident.Updated)
	s.configure("owners: {risk: [%s]}", s.Route(fakes.PagerDuty, "risk"))
	s.after(0)
	c.Owner = "finance"
	s.tell(c, incident.Resolved)
	s.wantPages(fakes.PagerDuty, "payments", "trigger", "resolve")
	s.wantPages(fakes.PagerDuty, "risk", "trigger", "resolve")
	s.wantPages(fakes.PagerDuty, "finance")
}

func TestAnOwnerWithoutRoutes(t *testing.T) {
	s := newSite(t)
	unrouted := s.open()
	s.after(0)
	s.tell(unrouted, incident.Resolved)
	s.wantDeliveries(unrouted, "log opened logged: only logged: neither the owner nor default_owner", "log resolved logged")
	if log := s.logged.String(); !strings.Contains(log, `level=WARN msg="a page has no route"`) || !strings.Contains(log, "email has null_breach") {
		t.Errorf("the log is %s", log)
	}

	s.configure("default_owner: platform\nowners: {payments: [], platform: [%s]}", s.Route(fakes.PagerDuty, "platform"))
	fallen, mild := s.open(), s.open(s.finding(incident.Stale, incident.Warning))
	s.after(0)
	s.wantPages(fakes.PagerDuty, "platform", "trigger")
	s.wantDeliveries(mild, "log opened skipped: it is below the min_severity of platform's routes")
	elsewhere := s.open(s.finding(incident.Stale, incident.Critical, "slack"))
	s.after(0)
	s.wantDeliveries(elsewhere, "log opened logged: only logged: platform has no route on these findings' channels")
	if got := strings.Count(s.logged.String(), `level=WARN msg="a page has no route"`); got != 2 {
		t.Errorf("%d pages count as reaching nobody, want 2", got)
	}
	if owner := s.deliveries(fallen)[0].Owner; owner != "platform" {
		t.Errorf("it was delivered to %s", owner)
	}
}

func TestARouteThatIsPutRightHearsOfOpenIncidents(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Slack, "wrong"), s.Route(fakes.Webhook, "a"))
	s.Break(fakes.Slack, "wrong", fakes.Response{Status: 500})
	open, taken := s.open(), s.open()
	s.after(0)
	taken.Acknowledged = s.now()
	s.tell(taken, incident.Acknowledged)

	s.payments(s.Route(fakes.Webhook, "a"), s.Route(fakes.Slack, "right"), s.Route(fakes.Alertmanager, "a"))
	s.after(5 * time.Second)
	s.restart()
	s.after(5 * time.Second)
	s.wantPages(fakes.Slack, "right", "Incident")
	s.wantPages(fakes.Alertmanager, "a", "firing", "firing")
	s.wantDeliveries(open, "slack opened skipped: the route is no longer", "webhook opened sent", "slack opened sent", "alertmanager opened sent")
}

func TestARouteThatOnlyAnotherReplicaKnowsIsLeftToIt(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Webhook, "a"))
	s.Script(fakes.Webhook, "a", fakes.Response{Status: 500})
	c := s.open()
	s.after(0)
	s.payments()
	s.restart()
	s.after(unknownRouteGrace - time.Minute)
	s.wantDeliveries(c, "webhook opened pending")
	s.after(2 * time.Minute)
	s.wantDeliveries(c, "webhook opened skipped")
}

func TestMuting(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Webhook, "a"), s.Route(fakes.Alertmanager, "a"))
	mute := func(c *incident.Tracked, d time.Duration) {
		c.MutedUntil = s.now().Add(d)
		s.save(c, "")
	}

	unheard := s.open()
	mute(unheard, time.Hour)
	s.after(0)
	s.wantDeliveries(unheard, "webhook opened pending: held while", "alertmanager opened pending: held while")
	s.tell(unheard, incident.Resolved)
	s.after(muteCheck)
	s.wantDeliveries(unheard, "webhook opened skipped", "alertmanager opened skipped", "webhook resolved skipped", "alertmanager resolved skipped")

	c := s.open()
	s.after(0)
	mute(c, 90*time.Second)
	s.tell(c, incident.Updated, s.finding(incident.Silence, incident.Critical))
	s.tell(c, incident.Updated, s.finding(incident.Stale, incident.Critical))
	s.after(time.Minute)
	s.wantPages(fakes.Webhook, "a", "opened")
	s.after(30 * time.Second)
	s.wantPages(fakes.Webhook, "a", "opened", "updated")

	mute(c, time.Hour)
	s.tell(c, incident.Resolved)
	s.wantPages(fakes.Webhook, "a", "opened", "updated", "resolved")
	s.wantPages(fakes.Alertmanager, "a", "firing", "firing", "firing", "resolved") // The second is a repeat, during the mute.
}

func TestPruningKeepsWhatAResolveNeeds(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Webhook, "a"))
	over, lasting := s.open(), s.open()
	s.after(0)
	s.tell(over, incident.Resolved)
	s.tell(lasting, incident.Updated)
	s.tell(lasting, incident.Acknowledged)
	s.after(retention - time.Hour)
	s.wantDeliveries(over, "webhook opened sent", "webhook resolved sent")
	s.after(2 * time.Hour)
	s.wantDeliveries(over)
	s.tell(lasting, incident.Resolved)
	s.wantDeliveries(lasting, "webhook updated sent", "webhook resolved sent")
}
