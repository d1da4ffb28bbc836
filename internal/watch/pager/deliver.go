package pager

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
)

const (
	// reserveFor is longer than a request can take. If a replica dies while sending, its route
	// is blocked for this long.
	reserveFor = requestTimeout + 10*time.Second

	firstRetry   = 2 * time.Second
	longestRetry = 2 * time.Minute
	giveUpAfter  = 24 * time.Hour

	// repeatEvery and repeatResolvedFor apply to a service that drops an alert unless it is sent again.
	repeatEvery       = time.Minute
	repeatResolvedFor = 5 * time.Minute

	// muteCheck is the longest delay of a page after its mute is lifted early.
	muteCheck = 5 * time.Second
	// unknownRouteGrace is how long this replica leaves a delivery to the other replicas if it
	// has never seen the route. The others may have read a newer gateway.yaml.
	unknownRouteGrace = 5 * time.Minute
)

// attempt is one request for a delivery. Its route is reserved while the attempt runs.
type attempt struct {
	delivery    store.Delivery
	route       route
	message     message
	reservation int64
}

// sendDue sends the deliveries that are due on one route, one at a time.
func (p *Pager) sendDue(running context.Context, routes *routeTable, key string) {
	sending, cancel := context.WithCancel(context.WithoutCancel(running))
	defer cancel()
	defer context.AfterFunc(running, func() { time.AfterFunc(stopGrace, cancel) })()

	for running.Err() == nil {
		var t *attempt
		var more bool
		err := p.tx(sending, func(ctx context.Context, q store.Queries) (err error) {
			t, more, err = p.claim(ctx, q, routes, key)
			return err
		})
		if err != nil || !more {
			return // The next round reports a store failure.
		}
		if t != nil {
			p.record(sending, t, p.sendTraced(sending, t))
		}
	}
}

// claim takes a route's next delivery and reserves the route. The attempt is nil if the
// delivery needs no request. more is false if no delivery was due.
func (p *Pager) claim(ctx context.Context, q store.Queries, routes *routeTable, key string) (t *attempt, more bool, err error) {
	now := p.now()
	d, err := q.NextDelivery(ctx, key, now)
	if errors.Is(err, store.ErrNotFound) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	r, listed := routes.find(d.Owner, key)
	removed, remembered := withKey(routes.removed, key)
	if !listed && !remembered && now.Sub(d.Due) < unknownRouteGrace {
		return nil, false, nil
	}
	if remembered && !isPage(d.Event) {
		r, listed = removed, true
	}
	past, err := q.Deliveries(ctx, d.Incident)
	if err != nil {
		return nil, false, err
	}
	latest, err := latestIncident(ctx, q, d.Notice.Incident)
	if err != nil {
		return nil, false, err
	}
	previous, paged := history(past).lastPage(key, store.DeliverySent)
	if deferOrSkip(&d, latest, r, listed, paged, now) {
		return nil, true, save(ctx, q, d)
	}

	released := d.Detail == store.HeldByMute
	if d.State == store.DeliveryPending {
		if released {
			d.Detail, d.FirstTried = "", now // Time spent muted does not count towards giveUpAfter.
		}
		d.Attempts++
		if d.Attempts == 1 {
			d.FirstTried = now
		}
	}
	if isPage(d.Event) {
		refresh(&d, latest, released)
	}
	t = &attempt{delivery: d, route: r, message: message{
		page: compose(d.Notice, routes.settings.HTTP.PublicURL), delivery: d.ID, now: now,
	}}
	if paged {
		t.message.previous = &previous.Notice.Incident
	}
	if err := q.UpdateDelivery(ctx, d); err != nil {
		return nil, false, err
	}
	t.reservation, err = q.ReserveRoute(ctx, key, now.Add(reserveFor))
	return t, true, err
}

// deferOrSkip postpones or skips a delivery that must not be sent now, and reports whether it did.
func deferOrSkip(d *store.Delivery, latest incident.Incident, r route, routeListed, paged bool, now time.Time) bool {
	repeat := d.State == store.DeliverySent
	switch {
	case repeat && !routeListed:
		d.Due = nextRepeat(*d, now) // The route may be added to gateway.yaml again.
	case repeat:
		return false
	case !routeListed:
		finish(d, store.DeliverySkipped, "the route is no longer in gateway.yaml", now)
	case !isPage(d.Event):
		if !paged {
			finish(d, store.DeliverySkipped, "the route was never paged", now)
		}
		return !paged
	case latest.Resolved.IsZero() && latest.MutedUntil.After(now):
		d.Due, d.Detail = now.Add(min(muteCheck, latest.MutedUntil.Sub(now))), store.HeldByMute
	// Skip only a page that was never tried. An attempt may have arrived, and its alert would then need a resolve.
	case !latest.Resolved.IsZero() && latest.MutedUntil.After(latest.Resolved) && d.Attempts == 0:
		finish(d, store.DeliverySkipped, "the incident was muted until it resolved", now)
	case d.Detail == store.HeldByMute && d.Attempts == 0 && !r.accepts(latest):
		finish(d, store.DeliverySkipped, "what it was about cleared during the mute", now)
	default:
		return false
	}
	return true
}

// refresh updates a delayed or repeated page with the incident's latest findings. After the first
// attempt the severity stays the same, because it is part of an alert's identity. A webhook's
// retries share one ID, so its whole page stays the same, unless a mute has delayed it since.
func refresh(d *store.Delivery, latest incident.Incident, released bool) {
	seen, urgency := forChannel(d.Channel, latest)
	first := d.State == store.DeliveryPending && d.Attempts == 1
	if urgency == "" || services[d.Channel].sameOnRetry && !first && !released {
		return
	}
	d.Notice.Incident.Findings, d.Notice.Incident.Topics = seen.Findings, seen.Topics
	if first && released {
		d.Notice.Incident.Severity = urgency
	}
}

func nextRepeat(d store.Delivery, now time.Time) time.Time {
	if !services[d.Channel].repeats || d.Event == incident.Resolved && now.Sub(d.Finished) >= repeatResolvedFor {
		return time.Time{}
	}
	return now.Add(repeatEvery)
}

func save(ctx context.Context, q store.Queries, d store.Delivery) error {
	if d.State == store.DeliverySent || d.Event == incident.Resolved && d.State != store.DeliveryPending {
		if err := q.EndRepeatsBefore(ctx, d); err != nil {
			return err
		}
	}
	return q.UpdateDelivery(ctx, d)
}

// record stores the result of an attempt, and releases its route.
func (p *Pager) record(sending context.Context, t *attempt, failed *failure) {
	now, d := p.now(), t.delivery
	applyResult(&d, failed, now)
	p.report(t.delivery, d, failed)
	pause := services[d.Channel].minInterval
	if failed != nil {
		pause = max(pause, failed.pause)
	}
	// The page counts as unsent until this is stored, so keep retrying through an outage of the store.
	_ = backoff.Retry(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(sending), stopGrace)
		defer cancel()
		return p.tx(ctx, func(ctx context.Context, q store.Queries) error {
			freeAt, err := withinQuota(ctx, q, d, now.Add(pause))
			if err != nil {
				return err
			}
			if held, err := q.ReleaseRoute(ctx, d.RouteKey, t.reservation, freeAt); err != nil || !held {
				return err // If another replica has reserved the route meanwhile, that replica now owns the delivery.
			}
			return save(ctx, q, d)
		})
	}, backoff.WithContext(backoff.NewConstantBackOff(pollInterval), sending))
}

// withinQuota returns freeAt, or the later time at which the service's quota allows another page after d.
func withinQuota(ctx context.Context, q store.Queries, d store.Delivery, freeAt time.Time) (time.Time, error) {
	quota := services[d.Channel].quota
	if quota == 0 {
		return freeAt, nil
	}
	earlier, err := q.SentTimes(ctx, d.RouteKey, freeAt.Add(-quotaPeriod), quota-1)
	if err != nil || len(earlier) < quota-1 {
		return freeAt, err
	}
	return earlier[quota-2].Add(quotaPeriod), nil
}

// applyResult updates a delivery's state and next due time from the result of a request.
func applyResult(d *store.Delivery, failed *failure, now time.Time) {
	switch {
	case d.State == store.DeliverySent:
		d.Due, d.Detail = nextRepeat(*d, now), ""
		if failed != nil {
			d.Detail = "the last repeat failed: " + failed.cause
		}
	case failed == nil:
		finish(d, store.DeliverySent, "", now)
		d.Due = nextRepeat(*d, now)
	case failed.final:
		finish(d, store.DeliveryFailed, failed.cause, now)
	case now.Sub(d.FirstTried) >= giveUpAfter:
		finish(d, store.DeliveryFailed, "gave up after a day: "+failed.cause, now)
	default:
		d.Due, d.Detail = now.Add(max(retryDelay(d.Attempts), failed.pause)), failed.cause
	}
}

// retryDelay recomputes the backoff from the number of attempts, which is its only stored state.
func retryDelay(attempts int) (delay time.Duration) {
	delays := backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstRetry), backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(0.25), backoff.WithMaxInterval(longestRetry), backoff.WithMaxElapsedTime(0))
	for range attempts {
		delay = delays.NextBackOff()
	}
	return delay
}

// report counts and logs the result of an attempt. It skips successful repeats, and logs a
// retry only if its cause has changed.
func (p *Pager) report(before, after store.Delivery, failed *failure) {
	log := p.log.With("incident", after.Incident, "topic", after.Notice.Incident.Topic, "event", after.Event, "owner", after.Owner, "route", after.Route)
	switch {
	case after.State == store.DeliveryFailed:
		p.metrics.count(after.Channel, string(after.State), 1)
		log.Error("a page was not delivered", "cause", after.Detail, "attempts", after.Attempts)
	case failed != nil:
		p.metrics.count(after.Channel, retrying, 1)
		if after.Detail != before.Detail {
			log.Warn("a page will be tried again", "cause", failed.cause)
		}
	case before.State == store.DeliveryPending:
		p.metrics.count(after.Channel, string(after.State), 1)
		log.Info("sent a page", "attempts", after.Attempts)
	}
}
