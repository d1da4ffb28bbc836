package pager

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/pager/fakes"
)

func TestAPageSurvivesThrottlingFailureAndARestart(t *testing.T) {
	s := newSite(t)
	s.payments(s.everyRoute("a")...)
	for _, service := range everyService {
		s.Script(service, "a", fakes.Response{Status: 429, RetryAfter: "40"}, fakes.Response{Status: 500})
	}
	wantCalls := func(want int) {
		t.Helper()
		for _, service := range everyService {
			if got := len(s.Calls(service, "a")); got != want {
				t.Fatalf("%s was called %d times, want %d", service, got, want)
			}
		}
	}
	c := s.open()
	s.after(0)
	s.tell(c, incident.Resolved)
	s.restart()
	s.after(38 * time.Second)
	wantCalls(1)
	if backlog := s.pager.metrics.backlog.Load(); backlog.Pages != 10 || !backlog.Oldest.Equal(c.Opened) {
		t.Errorf("the backlog is %+v", backlog)
	}
	s.after(time.Second)
	s.after(2 * time.Second)
	wantCalls(2)
	s.restart()
	s.steps(2, 5*time.Second)
	wantCalls(4)
	s.wantPages(fakes.PagerDuty, "a", "trigger", "resolve")
	s.wantPages(fakes.Slack, "a", "Incident", "Resolved:")
	s.wantPages(fakes.Teams, "a", "Incident", "Resolved:")
	s.wantPages(fakes.Alertmanager, "a", "firing", "resolved")
	s.wantPages(fakes.Webhook, "a", "opened", "resolved")
	if calls := s.Calls(fakes.Webhook, "a"); calls[0].Key != calls[2].Key || !bytes.Equal(calls[0].Body, calls[2].Body) {
		t.Errorf("a webhook's retry differs: %+v", calls)
	}
}

func TestARouteKeepsItsRateLimitAcrossIncidents(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Slack, "a"))
	s.Script(fakes.Slack, "a", fakes.Response{Status: 429, RetryAfter: s.now().Add(3 * time.Second).Format(http.TimeFormat)})
	for range 3 {
		s.open()
	}
	start := s.now()
	s.after(0)
	s.steps(12, pollInterval)
	var offsets []time.Duration
	for _, r := range s.Calls(fakes.Slack, "a") {
		offsets = append(offsets, r.At.Sub(start))
	}
	if got := fmt.Sprint(offsets); got != "[0s 3s 4s 5s]" {
		t.Errorf("Slack was called at %s", got)
	}
}

func TestRefusalsAndGivingUp(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Slack, "a"), s.Route(fakes.Teams, "a"), s.Route(fakes.Webhook, "gone"), s.Route(fakes.Webhook, "down"))
	s.Break(fakes.Slack, "a", fakes.Response{Status: 404, Body: "channel_not_found"})
	s.Break(fakes.Teams, "a", fakes.Response{Status: 307, Location: s.URL(fakes.Teams, "elsewhere")})
	s.Break(fakes.Webhook, "gone", fakes.Response{Status: 410})
	s.Break(fakes.Webhook, "down", fakes.Response{Status: 404})
	c := s.open()
	s.after(0)
	s.tell(c, incident.Resolved)
	s.steps(2, giveUpAfter/2)
	s.after(time.Second)
	s.wantDeliveries(c,
		"slack opened failed: it answered 404 Not Found: channel_not_found", "teams opened failed: it answered 307 Temporary Redirect; redirects",
		"webhook opened failed: it answered 410", "webhook #2 opened failed: gave up after a day: it answered 404",
		"webhook #2 resolved skipped: the route was never paged")
	if calls := len(s.Requests()); calls != 6 {
		t.Errorf("there were %d calls, want one for each refusal and three for the outage", calls)
	}
}

func TestRetryDelayDoublesUpToItsCap(t *testing.T) {
	for attempts, want := range map[int]time.Duration{1: 2 * time.Second, 2: 4 * time.Second, 5: 32 * time.Second, 700: longestRetry} {
		if got := retryDelay(attempts); (got - want).Abs() > want/4+1 {
			t.Errorf("after %d attempts it waits %s, want about %s", attempts, got, want)
		}
	}
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(requestTimeout - time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("still waiting for " + what)
		}
	}
}

func TestARouteThatHangsDelaysNoOtherAndOutlivesItsReplica(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Webhook, "stuck"), s.Route(fakes.Webhook, "fine"))
	s.Script(fakes.Webhook, "stuck", fakes.Response{Hang: true})
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	frozen := s.pager
	running.Go(func() { frozen.Run(ctx) })
	defer running.Wait()
	defer stop()

	c := s.open()
	s.eventually("the first calls", func() bool { return len(s.Requests()) == 2 })
	s.save(c, incident.Resolved)
	s.eventually("the resolve", func() bool { all := s.deliveries(c); return len(all) == 4 && all[3].State == store.DeliverySent })

	s.restart()
	s.after(reserveFor - time.Second)
	s.wantPages(fakes.Webhook, "stuck")
	s.after(time.Second)
	s.wantPages(fakes.Webhook, "stuck", "opened", "resolved")

	// The first replica's late result must not undo the second replica's work.
	s.Close()
	stop()
	running.Wait()
	s.wantDeliveries(c, "webhook opened sent", "webhook #2 opened sent", "webhook resolved sent", "webhook #2 resolved sent")
}

func TestReplicasSendEachPageOnceAndInOrder(t *testing.T) {
	const incidents = 12
	s := newSite(t)
	s.payments(s.Route(fakes.Webhook, "a"), s.Route(fakes.Webhook, "b"))
	for range incidents {
		c := s.open()
		s.save(c, incident.Acknowledged)
		s.save(c, incident.Resolved)
	}
	var running sync.WaitGroup
	for _, p := range []*Pager{s.pager, s.replica(), s.replica()} {
		running.Go(func() {
			if err := p.round(t.Context()); err != nil {
				t.Error(err)
			}
			p.senders.Wait()
		})
	}
	running.Wait()
	s.after(0)
	for _, inbox := range []string{"a", "b"} {
		stories := map[int64]string{}
		for _, r := range s.Calls(fakes.Webhook, inbox) {
			var event webhookEvent
			s.must(json.Unmarshal(r.Body, &event))
			stories[event.Data.Incident.ID] += strings.TrimPrefix(event.Type, "incident")
		}
		for id := int64(1); id <= incidents; id++ {
			if stories[id] != ".opened.acknowledged.resolved" {
				t.Errorf("%s heard of incident %d: %q", inbox, id, stories[id])
			}
		}
	}
}

func TestEachAlertmanagerIsSentTheAlertAgainWhileAnAlertFires(t *testing.T) {
	s := newSite(t)
	s.payments(fmt.Sprintf("{alertmanager: [%q, %q]}", s.URL(fakes.Alertmanager, "a")+"/", s.URL(fakes.Alertmanager, "b")+"/api/v2/alerts"))
	last := func() (alerts []alert) {
		pages := s.Pages(fakes.Alertmanager, "a")
		s.must(json.Unmarshal(pages[len(pages)-1].Body, &alerts))
		return alerts
	}
	c := s.open(s.finding(incident.Stale, incident.Warning))
	s.after(0)
	warning := last()[0].Labels
	c.Findings[0].Records = 9999
	s.save(c, "")
	s.restart()
	s.steps(2, repeatEvery/2)
	if alerts := last(); len(alerts) != 1 || alerts[0].Labels != warning || !strings.Contains(alerts[0].Annotations.Description, "Records: 9999") {
		t.Errorf("the repeat is %+v", alerts)
	}

	s.tell(c, incident.Updated, s.finding(incident.Silence, incident.Critical))
	rise := last()
	if len(rise) != 2 || rise[0].Labels != warning || rise[0].EndsAt.After(s.now()) || rise[1].Labels.Severity != incident.Critical {
		t.Fatalf("the rise in severity is %+v", rise)
	}
	s.after(repeatEvery)
	c.Owner = "risk"
	s.tell(c, incident.Resolved)
	if alerts := last(); len(alerts) != 1 || alerts[0].Labels != rise[1].Labels {
		t.Errorf("the resolve is %+v", alerts)
	}
	s.steps(10, repeatEvery)
	for _, inbox := range []string{"a", "b"} {
		s.wantPages(fakes.Alertmanager, inbox, strings.Fields(strings.Repeat("firing ", 4)+strings.Repeat("resolved ", 6))...)
	}
}
