package pager

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/health/incident"
)

// resolveTimeout is how long a test keeps trying to resolve the alert that it opened.
const resolveTimeout = 15 * time.Second

// RouteTest is the result of sending a test page through one route.
type RouteTest struct {
	// Owner is the route's owner. It is default_owner if the tested owner has no routes.
	Owner       string            `json:"owner"`
	Channel     string            `json:"channel"`
	Route       string            `json:"route"`
	MinSeverity incident.Severity `json:"min_severity"`
	// Failure is empty if the service accepted the page, and any alert that it opened was resolved.
	Failure string `json:"failure,omitempty"`
}

// Test sends a test page through each route that an owner's incidents would use, and
// resolves the alerts that this opens. It sends at once, and does not use the store.
func (p *Pager) Test(ctx context.Context, owner, actor string) []RouteTest {
	routes := newRouteTable(p.settings()).of(owner)
	results := make([]RouteTest, len(routes))
	var running sync.WaitGroup
	for i, r := range routes {
		running.Go(func() {
			results[i] = RouteTest{Owner: r.owner, Channel: r.Channel, Route: r.name, MinSeverity: incident.Severity(r.MinSeverity)}
			err := panics.Run(func() { results[i].Failure = p.testRoute(ctx, r, p.testMessage(r, int64(i), owner, actor)) })
			if err != nil {
				p.log.Error("cannot send a test page", "cause", err)
				results[i].Failure = panics.ErrPanic.Error()
			}
		})
	}
	running.Wait()
	return results
}

func (p *Pager) testMessage(r route, delivery int64, owner, actor string) message {
	now, severity := p.now(), incident.Severity(r.MinSeverity)
	m := message{now: now, delivery: delivery, page: compose(incident.Notice{Event: incident.Opened, At: now, Incident: incident.Incident{
		Owner: owner, Severity: severity, Opened: now, Findings: []incident.Finding{{
			Kind: "test", Severity: severity, Since: now,
			Summary: fmt.Sprintf("Nothing is wrong. This is a test of how %s is paged (requested by %s).", owner, actor),
		}},
	}}, "")}
	m.test = true
	return m
}

func (p *Pager) testRoute(ctx context.Context, r route, m message) (failure string) {
	// Continue if the caller disconnects, so that no alert stays open.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout+resolveTimeout)
	defer cancel()
	failed := p.send(ctx, r, m)
	if failed != nil {
		failure = failed.cause
	}
	if !services[r.Channel].alerts || failed != nil && failed.final {
		return failure
	}
	m.Event = incident.Resolved
	if failed != nil {
		m.now = p.now()
		_ = p.send(ctx, r, m) // The page may have arrived although its response was lost.
		return failure
	}
	delays := backoff.NewExponentialBackOff(backoff.WithMaxElapsedTime(resolveTimeout))
	for pause := services[r.Channel].minInterval; pause < resolveTimeout && wait.For(ctx, pause); {
		m.now = p.now()
		failed = p.send(ctx, r, m)
		if failed == nil {
			return ""
		}
		pause = delays.NextBackOff()
		if failed.final || pause == backoff.Stop {
			break
		}
		pause = max(pause, failed.pause)
	}
	failure = "the page arrived, but its alert must be resolved by hand"
	if failed != nil {
		failure += ": " + failed.cause
	}
	return failure
}
