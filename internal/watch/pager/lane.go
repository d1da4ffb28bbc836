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
	// holdFor outlasts a request. A route waits this long for a replica that died while sending.
	holdFor = requestTimeout + 10*time.Second

	firstRetry   = 2 * time.Second
	longestRetry = 2 * time.Minute
	giveUpAfter  = 24 * time.Hour

	// repeatEvery and repeatResolvedFor apply to a service that forgets what it is not told again.
	repeatEvery       = time.Minute
	repeatResolvedFor = 5 * time.Minute

	// muteCheck is how soon a page follows a mute that is lifted early.
	muteCheck = 5 * time.Second
	// strangeFor is how long a route that this replica has never seen is left
	// to the others, which may have read newer settings.
	strangeFor = 5 * time.Minute
)

// turn is one attempt at a delivery, during which its route is held.
type turn struct {
	delivery store.Delivery
	route    route
	message  message
	number   int64
}

// lane sends what is due on one route.
func (p *Pager) lane(running context.Context, routes *routeTable, key string) {
	sending, cancel := context.WithCancel(context.WithoutCancel(running))
	defer cancel()
	defer context.AfterFunc(running, func() { time.AfterFunc(stopGrace, cancel) })()

	for running.Err() == nil {
		var t *turn
		var more bool
		err := p.tx(sending, func(ctx context.Context, q store.Queries) (err error) {
			t, more, err = p.claim(ctx, q, routes, key)
			return err
		})
		if err != nil || !more {
			return // A failing store is reported by the next round.
		}
		if t != nil {
			p.record(sending, t, p.traced(sending, t))
		}
	}
}

// claim takes a route's next delivery. The turn is nil if that needs no request,
// and more is false if there was nothing to take.
func (p *Pager) claim(ctx context.Context, q store.Queries, routes *routeTable, key string) (t *turn, more bool, err error) {
	now := p.now()
	d, err := q.NextDelivery(ctx, key, now)
	if errors.Is(err, store.ErrNotFound) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	r, listed := routes.find(d.Owner, key)
	removed, remembered := withKey(routes.removed, key)
	if !listed && !remembered && now.Sub(d.Due) < strangeFor {
		return nil, false, nil
	}
	if remembered && !isPage(d.Event) {
		r, listed = removed, true
	}
	past, err := q.Deliveries(ctx, d.Incident)
	if err != nil {
		return nil, false, err
	}
	latest, err := current(ctx, q, d.Notice.Incident)
	if err != nil {
		return nil, false, err
	}
	previous, paged := history(past).lastPage(key, store.DeliverySent)
	if setAside(&d, latest, r, listed, paged, now) {
		return nil, true, save(ctx, q, d)
	}

	released := d.Detail == store.HeldByMute
	if d.State == store.DeliveryPending {
		if released {
			d.Detail, d.FirstTried = "", now // A mute does not count towards giving up.
		}
		d.Attempts++
		if d.Attempts == 1 {
			d.FirstTried = now
		}
	}
	if isPage(d.Event) {
		refresh(&d, latest, released)
	}
	t = &turn{delivery: d, route: r, message: message{
		page: compose(d.Notice, routes.settings.HTTP.PublicURL), delivery: d.ID, now: now,
	}}
	if paged {
		t.message.previous = &previous.Notice.Incident
	}
	if err := q.UpdateDelivery(ctx, d); err != nil {
		return nil, false, err
	}
	t.number, err = q.ReserveRoute(ctx, key, now.Add(holdFor))
	return t, true, err
}

// setAside puts off or ends a delivery that must not be sent now, and reports whether it did.
func setAside(d *store.Delivery, latest incident.Incident, r route, routeListed, paged bool, now time.Time) bool {
	switch repeat := d.State == store.DeliverySent; {
	case repeat && !routeListed:
		d.Due = nextRepeat(*d, now) // The route may come back.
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
	// A page that was tried may have arrived, and then it needs its resolve.
	case !latest.Resolved.IsZero() && latest.MutedUntil.After(latest.Resolved) && d.Attempts == 0:
		finish(d, store.DeliverySkipped, "the incident was muted until it resolved", now)
	case d.Detail == store.HeldByMute && d.Attempts == 0 && !r.takes(latest):
		finish(d, store.DeliverySkipped, "what it was about cleared during the mute", now)
	default:
		return false
	}
	return true
}

// refresh gives a page that has waited, or is being repeated, the latest findings. Once it
// has been tried, its severity stays, since that identifies an alert. So does all of a
// webhook's, whose retries share an id, unless a mute has held it back since.
func refresh(d *store.Delivery, latest incident.Incident, released bool) {
	seen, urgency := seenBy(d.Channel, latest)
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

// record saves how a turn ended, and frees its route.
func (p *Pager) record(sending context.Context, t *turn, failed *failure) {
	now, d := p.now(), t.delivery
	settle(&d, failed, now)
	p.report(t.delivery, d, failed)
	pause := services[d.Channel].gap
	if failed != nil {
		pause = max(pause, failed.pause)
	}
	// Until this is stored the page counts as unsent, so it waits out an outage.
	_ = backoff.Retry(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(sending), stopGrace)
		defer cancel()
		return p.tx(ctx, func(ctx context.Context, q store.Queries) error {
			freeAt, err := withinQuota(ctx, q, d, now.Add(pause))
			if err != nil {
				return err
			}
			if held, err := q.ReleaseRoute(ctx, d.RouteKey, t.number, freeAt); err != nil || !held {
				return err // If the hold has passed to another replica, so has the delivery.
			}
			return save(ctx, q, d)
		})
	}, backoff.WithContext(backoff.NewConstantBackOff(poll), sending))
}

// withinQuota puts the time at which a route is free off until its quota has room for a page after d.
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

// settle moves a delivery on by the outcome of a request.
func settle(d *store.Delivery, failed *failure, now time.Time) {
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

// retryDelay replays the backoff, whose only stored state is the count of attempts.
func retryDelay(attempts int) (delay time.Duration) {
	delays := backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstRetry), backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(0.25), backoff.WithMaxInterval(longestRetry), backoff.WithMaxElapsedTime(0))
	for range attempts {
		delay = delays.NextBackOff()
	}
	return delay
}

// report stays quiet while a repeat succeeds, and logs a failure only when it changes.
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
