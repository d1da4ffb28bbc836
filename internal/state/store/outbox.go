package store

import (
	"context"
	"time"

	"contractgateway/internal/health/incident"
)

// DeliveryState is the progress of a Delivery.
type DeliveryState string

// The states of a delivery. Every state except DeliveryPending is final.
const (
	DeliveryPending DeliveryState = "pending"
	DeliverySent    DeliveryState = "sent"
	// DeliveryFailed means that the service refused the page permanently, or that the retries ran out.
	DeliveryFailed DeliveryState = "failed"
	// DeliverySkipped means that the page was no longer needed when it became due.
	DeliverySkipped DeliveryState = "skipped"
	// DeliveryLogged means that there was no route, so the page is only in the gateway's log.
	DeliveryLogged DeliveryState = "logged"
)

// HeldByMute is the Detail of a delivery that waits for its incident's mute to end.
const HeldByMute = "held while the incident is muted"

// Delivery is one notice about an incident, to be sent through one route (a paging destination). It holds no secret.
type Delivery struct {
	ID       int64          `json:"id"`
	Incident int64          `json:"incident"`
	Event    incident.Event `json:"event"`
	Queued   time.Time      `json:"queued"`
	// Owner is the route's owner. It is default_owner if the incident's owner has no routes.
	Owner string `json:"owner"`
	// Channel is the kind of route, and Route its name, such as "slack" or
	// "slack #2". Both are "log" where there is no route.
	Channel string        `json:"channel"`
	Route   string        `json:"route"`
	State   DeliveryState `json:"state"`
	// Detail says why the page has not been sent.
	Detail   string `json:"detail,omitempty"`
	Attempts int    `json:"attempts"`
	// Finished is zero while the delivery is pending.
	Finished time.Time `json:"finished,omitzero"`
	// Due is the time of the next attempt or repeat. Zero means never.
	Due time.Time `json:"due,omitzero"`

	// RouteKey is a digest of the route's destination, by which a replica finds the route in its settings.
	RouteKey   string    `json:"-"`
	FirstTried time.Time `json:"-"`
	// Notice has only the findings that are meant for the route's channel.
	Notice incident.Notice `json:"-"`
}

const deliveryFields = `incident, event, queued, owner, channel, route, route_key, notice,
	state, detail, attempts, first_tried, finished, due`

func deliveryColumns(d *Delivery) []any {
	return []any{
		&d.ID, &d.Incident, &d.Event, &d.Queued, &d.Owner, &d.Channel, &d.Route, &d.RouteKey, asJSON(&d.Notice),
		&d.State, &d.Detail, &d.Attempts, &d.FirstTried, &d.Finished, &d.Due,
	}
}

// Deliveries returns an incident's deliveries, oldest first.
func (q Queries) Deliveries(ctx context.Context, incidentID int64) ([]Delivery, error) {
	return list(ctx, q, deliveryColumns, `SELECT id, `+deliveryFields+` FROM deliveries WHERE incident = $1 ORDER BY id`, incidentID)
}

// AddDelivery appends a delivery to the outbox. It ignores d.ID.
func (q Queries) AddDelivery(ctx context.Context, d Delivery) error {
	_, err := q.insertNumbered(ctx, "deliveries", deliveryFields,
		d.Incident, string(d.Event), d.Queued, d.Owner, d.Channel, d.Route, d.RouteKey, asJSON(&d.Notice),
		string(d.State), d.Detail, d.Attempts, d.FirstTried, d.Finished, d.Due)
	return err
}

// UpdateDelivery saves a delivery's progress and its notice.
func (q Queries) UpdateDelivery(ctx context.Context, d Delivery) error {
	return q.exec(ctx, `
		UPDATE deliveries SET state = $1, detail = $2, attempts = $3, first_tried = $4, finished = $5, due = $6, notice = $7 WHERE id = $8`,
		string(d.State), d.Detail, d.Attempts, d.FirstTried, d.Finished, d.Due, asJSON(&d.Notice), d.ID)
}

// EndRepeatsBefore stops repeating the earlier deliveries for the same incident and route as d.
func (q Queries) EndRepeatsBefore(ctx context.Context, d Delivery) error {
	return q.exec(ctx, `UPDATE deliveries SET due = 0 WHERE incident = $1 AND route_key = $2 AND id < $3 AND state = 'sent'`,
		d.Incident, d.RouteKey, d.ID)
}

// deliveryIsDue is the SQL condition that delivery d may be sent at time $1: it is due, its route
// is not reserved, and no earlier delivery for the same incident and route is still pending.
const deliveryIsDue = `d.due > 0 AND d.due <= $1
	AND NOT EXISTS (SELECT 1 FROM route_turns t WHERE t.route_key = d.route_key AND t.free_at > $1)
	AND NOT EXISTS (SELECT 1 FROM deliveries earlier WHERE earlier.incident = d.incident
		AND earlier.route_key = d.route_key AND earlier.id < d.id AND earlier.state = 'pending')`

// DueRoutes returns the keys of the routes that have a delivery to send now.
func (q Queries) DueRoutes(ctx context.Context, now time.Time) ([]string, error) {
	return list(ctx, q, scalar[string], `SELECT DISTINCT route_key FROM deliveries d WHERE `+deliveryIsDue, now)
}

// NextDelivery returns the delivery that a route should send now, or ErrNotFound. Pending
// deliveries come before repeats.
func (q Queries) NextDelivery(ctx context.Context, routeKey string, now time.Time) (Delivery, error) {
	return one(ctx, q, deliveryColumns, `SELECT id, `+deliveryFields+` FROM deliveries d WHERE `+deliveryIsDue+` AND route_key = $2
		ORDER BY CASE state WHEN 'pending' THEN 0 ELSE 1 END, due, id LIMIT 1`, now, routeKey)
}

// ReserveRoute keeps all other senders off a route until a time. It returns the reservation's number, for ReleaseRoute.
func (q Queries) ReserveRoute(ctx context.Context, routeKey string, until time.Time) (reservation int64, err error) {
	return one(ctx, q, scalar[int64], `INSERT INTO route_turns (route_key, turn, free_at) VALUES ($1, 1, $2)
		ON CONFLICT (route_key) DO UPDATE SET turn = route_turns.turn + 1, free_at = excluded.free_at
		RETURNING turn`, routeKey, until)
}

// SentTimes returns the times after since at which a route sent a page, newest first.
func (q Queries) SentTimes(ctx context.Context, routeKey string, since time.Time, limit int) ([]time.Time, error) {
	return list(ctx, q, scalar[time.Time], `SELECT finished FROM deliveries WHERE route_key = $1 AND state = 'sent' AND finished > $2
		ORDER BY finished DESC LIMIT $3`, routeKey, since, limit)
}

// ReleaseRoute makes a route free from freeAt. It returns false if the route has been reserved again meanwhile.
func (q Queries) ReleaseRoute(ctx context.Context, routeKey string, reservation int64, freeAt time.Time) (bool, error) {
	changed, err := q.execCounted(ctx, `UPDATE route_turns SET free_at = $1 WHERE route_key = $2 AND turn = $3`, freeAt, routeKey, reservation)
	return changed > 0, err
}

// Backlog sums up the pending deliveries.
type Backlog struct {
	Pages int64
	// Oldest is the earliest first attempt among the pending deliveries. It is zero if none has been tried.
	Oldest time.Time
}

// Backlog counts the pending deliveries, except those that wait for a mute to end.
func (q Queries) Backlog(ctx context.Context) (Backlog, error) {
	return one(ctx, q, func(b *Backlog) []any { return []any{&b.Pages, &b.Oldest} }, `
		SELECT COUNT(*), MIN(NULLIF(first_tried, 0)) FROM deliveries WHERE due > 0 AND state = 'pending' AND detail <> $1`, HeldByMute)
}

// PruneOutbox deletes the notices and deliveries that finished before a time. It keeps each
// route's last page of an open incident, because that page is needed to send the resolve.
func (q Queries) PruneOutbox(ctx context.Context, before time.Time) error {
	for _, statement := range []string{
		`DELETE FROM notices WHERE event = 'resolved' AND routed > 0 AND routed < $1`,
		`DELETE FROM deliveries WHERE due = 0 AND finished < $1 AND (
			state <> 'sent' OR event = 'acknowledged'
			OR NOT EXISTS (SELECT 1 FROM notices n WHERE n.incident = deliveries.incident)
			OR EXISTS (SELECT 1 FROM deliveries later WHERE later.incident = deliveries.incident AND later.id > deliveries.id
				AND later.route_key = deliveries.route_key AND later.state = 'sent' AND later.event <> 'acknowledged'))`,
		`DELETE FROM route_turns WHERE free_at < $1`,
	} {
		if err := q.exec(ctx, statement, before); err != nil {
			return err
		}
	}
	return nil
}

// notify queues a notice for an incident's owner, at any severity and even while the
// incident is muted. The pager chooses the routes, and delays a page until the mute ends.
func (q Queries) notify(ctx context.Context, n incident.Notice) error {
	_, err := q.insertNumbered(ctx, "notices", "incident, event, at, notice, routed", n.Incident.ID, string(n.Event), n.At, asJSON(&n), 0)
	return err
}

// QueuedNotice is a notice with its place in the queue.
type QueuedNotice struct {
	ID int64
	incident.Notice
}

func noticeColumns(n *QueuedNotice) []any { return []any{&n.ID, asJSON(&n.Notice)} }

// UnroutedNotices returns the oldest notices that have not become deliveries yet.
func (q Queries) UnroutedNotices(ctx context.Context, limit int) ([]QueuedNotice, error) {
	return list(ctx, q, noticeColumns, `SELECT id, notice FROM notices WHERE routed = 0 ORDER BY id LIMIT $1`, limit)
}

// NoticeRouted takes a notice off the queue. The notice is kept as its incident's latest,
// and the earlier notices are deleted.
func (q Queries) NoticeRouted(ctx context.Context, n QueuedNotice, now time.Time) error {
	if err := q.exec(ctx, `DELETE FROM notices WHERE incident = $1 AND id < $2`, n.Incident.ID, n.ID); err != nil {
		return err
	}
	return q.exec(ctx, `UPDATE notices SET routed = $1 WHERE id = $2`, now, n.ID)
}

// OpenIncidentNotices returns the latest notice of each open incident, in order of ID, starting above the ID after.
func (q Queries) OpenIncidentNotices(ctx context.Context, after int64, limit int) ([]QueuedNotice, error) {
	return list(ctx, q, noticeColumns, `
		SELECT id, notice FROM notices n
		WHERE id > $1 AND routed > 0 AND event <> 'resolved'
		AND NOT EXISTS (SELECT 1 FROM notices later WHERE later.incident = n.incident AND later.id > n.id)
		ORDER BY id LIMIT $2`, after, limit)
}
