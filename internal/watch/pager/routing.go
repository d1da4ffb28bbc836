package pager

import (
	"context"
	"errors"
	"log/slog"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
)

// noticesPerTx limits how long one transaction keeps the outbox locked.
const noticesPerTx = 100

// routeNotices turns the oldest new notices into deliveries.
func (p *Pager) routeNotices(ctx context.Context, routes *routeTable) error {
	// Most rounds find no notice, so check without the lock first.
	if waiting, err := p.store.UnroutedNotices(ctx, 1); err != nil || len(waiting) == 0 {
		return err
	}
	var added []store.Delivery
	err := p.tx(ctx, func(ctx context.Context, q store.Queries) error {
		notices, err := q.UnroutedNotices(ctx, noticesPerTx)
		if err != nil {
			return err
		}
		for _, n := range notices {
			past, err := q.Deliveries(ctx, n.Incident.ID)
			if err != nil {
				return err
			}
			planned := planNotice(n.Notice, past, routes, p.now())
			if err := p.applyPlan(ctx, q, planned); err != nil {
				return err
			}
			if err := q.NoticeRouted(ctx, n, p.now()); err != nil {
				return err
			}
			added = append(added, planned.added...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, d := range added {
		if d.Channel == logChannel {
			p.logPage(ctx, d, routes)
		}
	}
	return nil
}

// catchUp runs when the routes have changed, so that a new or corrected route is paged about
// the incidents that are already open.
func (p *Pager) catchUp(ctx context.Context, routes *routeTable) error {
	for after, more := int64(0), len(routes.byKey) > 0; more; {
		err := p.tx(ctx, func(ctx context.Context, q store.Queries) error {
			notices, err := q.OpenIncidentNotices(ctx, after, noticesPerTx)
			if err != nil {
				return err
			}
			more = len(notices) == noticesPerTx
			for _, n := range notices {
				after = n.ID
				if n.Incident, err = latestIncident(ctx, q, n.Incident); err != nil {
					return err
				}
				past, err := q.Deliveries(ctx, n.Incident.ID)
				if err != nil {
					return err
				}
				if err := p.applyPlan(ctx, q, planCatchUp(n.Notice, past, routes, p.now())); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Pager) applyPlan(ctx context.Context, q store.Queries, planned plan) error {
	for _, d := range planned.replaced {
		finish(&d, store.DeliverySkipped, "a later page took its place", p.now())
		if err := q.UpdateDelivery(ctx, d); err != nil {
			return err
		}
	}
	for _, d := range planned.added {
		if err := q.AddDelivery(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pager) logPage(ctx context.Context, d store.Delivery, routes *routeTable) {
	level := slog.LevelInfo
	if isPage(d.Event) && d.State == store.DeliveryLogged {
		p.metrics.count(logChannel, string(d.State), 1)
		level = slog.LevelWarn
	}
	p.log.Log(ctx, level, "a page has no route", "incident", d.Incident, "topic", d.Notice.Incident.Topic, "owner", d.Owner,
		"event", d.Event, "why", d.Detail, "page", compose(d.Notice, routes.settings.HTTP.PublicURL).text())
}

// latestIncident reads the current state of an incident. It returns then if the store no longer has the incident.
func latestIncident(ctx context.Context, q store.Queries, then incident.Incident) (incident.Incident, error) {
	now, err := q.Case(ctx, then.ID)
	if errors.Is(err, store.ErrNotFound) {
		return then, nil
	}
	return now.Incident, err
}
