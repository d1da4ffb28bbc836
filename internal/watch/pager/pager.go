// Package pager turns the notices in the store into pages.
//
// Every replica runs one. A notice becomes a delivery for each route that should
// hear of it. A replica then holds a route in the store while it sends, so each
// route has one request in flight across all replicas, keeps its service's pace,
// and waits on no other route. A delivery is recorded after it succeeds, so a
// crash can repeat a page but cannot lose one.
//
// Routes' URLs and keys stay in the settings. The store knows a route by a
// digest, and no error or log line of this package holds either.
package pager

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
)

const (
	// poll is the time between looks at the outbox.
	poll = 500 * time.Millisecond
	// storeTimeout bounds each piece of work on the store.
	storeTimeout = 10 * time.Second
	// stopGrace lets a page in flight be recorded, so that a restart does not repeat it.
	stopGrace = 3 * time.Second
	// panicPause keeps a page that panics from filling the log.
	panicPause = 5 * time.Second

	retention  = 90 * 24 * time.Hour
	pruneEvery = time.Hour
)

// Pager delivers the outbox of one store.
type Pager struct {
	store    *store.Store
	settings func() *config.Config
	log      *slog.Logger
	client   *http.Client
	now      func() time.Time
	metrics  *metrics

	// Only rounds use these, and they do not overlap.
	routes *routeTable
	// caughtUp is the table whose routes have heard of every open incident.
	caughtUp *routeTable
	pruned   time.Time

	// busy has the key of each route for which a lane is running.
	busy  sync.Map
	lanes sync.WaitGroup
}

// New takes a function that returns the current settings, so routes follow a
// reload. The telemetry may be nil.
func New(s *store.Store, settings func() *config.Config, log *slog.Logger, t *telemetry.Telemetry) *Pager {
	return &Pager{store: s, settings: settings, log: log, client: newClient(), now: time.Now, metrics: newMetrics(t)}
}

// Run delivers pages until the context ends, and returns within seconds of that.
func (p *Pager) Run(ctx context.Context) {
	defer p.client.CloseIdleConnections()
	defer p.lanes.Wait()
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	for failing := false; ; {
		err := p.round(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			p.log.Warn("pages wait until the registry answers", "cause", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// round routes what is new, and starts a lane for each route that has work.
func (p *Pager) round(running context.Context) error {
	ctx, cancel := context.WithTimeout(running, storeTimeout)
	defer cancel()
	routes := p.routes.follow(p.settings())
	p.routes = routes
	if err := p.routeNotices(ctx, routes); err != nil {
		return err
	}
	if p.caughtUp != routes {
		if err := p.catchUp(running, routes); err != nil {
			return err
		}
		p.caughtUp = routes
	}
	backlog, err := p.store.Backlog(ctx)
	if err != nil {
		return err
	}
	p.metrics.backlog.Store(&backlog)
	keys, err := p.store.DueRoutes(ctx, p.now())
	if err != nil {
		return err
	}
	for _, key := range keys {
		if _, busy := p.busy.LoadOrStore(key, true); !busy {
			p.lanes.Go(func() {
				defer p.busy.Delete(key)
				if err := panics.Run(func() { p.lane(running, routes, key) }); err != nil {
					p.log.Error("cannot send a page, and will try again", "cause", err)
					wait.For(running, panicPause)
				}
			})
		}
	}
	if now := p.now(); now.Sub(p.pruned) >= pruneEvery {
		p.pruned = now
		return p.tx(ctx, func(ctx context.Context, q store.Queries) error { return q.PruneOutbox(ctx, now.Add(-retention)) })
	}
	return nil
}

func (p *Pager) tx(ctx context.Context, work func(context.Context, store.Queries) error) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return p.store.Tx(ctx, store.LockPages, func(q store.Queries) error { return work(ctx, q) })
}
