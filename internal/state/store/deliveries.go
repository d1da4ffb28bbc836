package store

import (
	"context"
	"time"

	"contractgateway/internal/health/incident"
)

// DeliveryState is how far a delivery has come.
type DeliveryState string

// The states of a delivery. All but the first are final.
const (
	DeliveryPending DeliveryState = "pending"
	DeliverySent    DeliveryState = "sent"
	// DeliveryFailed was refused for good, or tried for too long.
	DeliveryFailed DeliveryState = "failed"
	// DeliverySkipped was no longer worth sending when its turn came.
	DeliverySkipped DeliveryState = "skipped"
	// DeliveryLogged had no route, so only the gateway's log has the page.
	DeliveryLogged DeliveryState = "logged"
)

// HeldByMute is the detail of a delivery that waits for a mute to end.
const HeldByMute = "held while the incident is muted"

// Delivery is one notice on its way through one route. It holds no secret.
type Delivery struct {
	ID       int64          `json:"id"`
	Incident int64          `json:"incident"`
	Event    incident.Event `json:"event"`
	Queued   time.Time      `json:"queued"`
	// Owner has the route. It is default_owner if the incident's has none.
	Owner string `json:"owner"`
	// Channel is the kind of route, and Route its name, such as "slack" or
	// "slack #2". Both are "log" where there is no route.
	Channel string        `json:"channel"`
	Route   string        `json:"route"`
	State   DeliveryState `json:"state"`
	// Detail says why it has not been sent.
	Detail   string `json:"detail,omitempty"`
	Attempts int    `json:"attempts"`
	// Finished is zero while it is pending.
	Finished time.Time `json:"finished,omitzero"`
	// Due is when it is sent next, or again. Zero means never.
	Due time.Time `json:"due,omitzero"`

	// RouteKey is a digest, by which a replica finds the route in its settings.
	RouteKey   string    `json:"-"`
	FirstTried time.Time `json:"-"`
	// Notice has only the findings that the route may hear of.
	Notice incident.Notice `json:"-"`
}

const deliveryFields = `id, incident, event, queued, owner, channel, route, route_key, notice,
	state, detail, attempts, first_tried, finished, due`

func deliveryColumns(d *Delivery) []any {
	return []any{
		&d.ID, &d.Incident, &d.Event, &d.Queued, &d.Owner, &d.Channel, &d.Route, &d.RouteKey, asJSON(&d.Notice),
		&d.State, &d.Detail, &d.Attempts, &d.FirstTried, &d.Finished, &d.Due,
	}
}

// Deliveries says who was told of an incident, or why not, oldest first.
func (q Queries) Deliveries(ctx context.Context, incidentID int64) ([]Delivery, error) {
	return list(ctx, q, deliveryColumns, `SELECT `+deliveryFields+` FROM deliveries WHERE incident = $1 ORDER BY id`, incidentID)
}

// AddDelivery puts a delivery at the end of the outbox. It ignores the ID.
func (q Queries) AddDelivery(ctx context.Context, d Delivery) error {
	id, err := q.next(ctx, "deliveries")
	if err != nil {
		return err
	}
	_, err = q.exec(ctx, `INSERT INTO deliveries (`+deliveryFields+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		id, d.Incident, string(d.Event), d.Queued, d.Owner, d.Channel, d.Route, d.RouteKey, asJSON(&d.Notice),
		string(d.State), d.Detail, d.Attempts, d.FirstTried, d.Finished, d.Due)
	return err
}

// UpdateDelivery saves how far a delivery has come.
func (q Queries) UpdateDelivery(ctx context.Context, d Delivery) error {
	_, err := q.exec(ctx, `
		UPDATE deliveries SET state = $1, detail = $2, attempts = $3, first_tried = $4, finished = $5, due = $6, notice = $7 WHERE id = $8`,
		string(d.State), d.Detail, d.Attempts, d.FirstTried, d.Finished, d.Due, asJSON(&d.Notice), d.ID)
	return err
}

// EndRepeatsBefore stops the repeats of what went before d for its incident and route.
func (q Queries) EndRepeatsBefore(ctx context.Context, d Delivery) error {
	_, err := q.exec(ctx, `UPDATE deliveries SET due = 0 WHERE incident = $1 AND route_key = $2 AND id < $3 AND state = 'sent'`,
		d.Incident, d.RouteKey, d.ID)
	return err
}

// deliveryIsDue holds for a row d whose time has come at $1, on a route that is
// free, unless an earlier one for its incident and route is still pending.
const deliveryIsDue = `d.due > 0 AND d.due <= $1
	AND NOT EXISTS (SELECT 1 FROM route_turns t WHERE t.route_key = d.route_key AND t.free_at > $1)
	AND NOT EXISTS (SELECT 1 FROM deliveries earlier WHERE earlier.incident = d.incident
		AND earlier.route_key = d.route_key AND earlier.id < d.id AND earlier.state = 'pending')`

// DueRoutes returns the keys of the routes for which NextDelivery has something.
func (q Queries) DueRoutes(ctx context.Context, now time.Time) ([]string, error) {
	return list(ctx, q, scalar[string], `SELECT DISTINCT route_key FROM deliveries d WHERE `+deliveryIsDue, now)
}

// NextDelivery returns what a route should send now, news before repeats, or ErrNotFound.
func (q Queries) NextDelivery(ctx context.Context, routeKey string, now time.Time) (Delivery, error) {
	return one(ctx, q, deliveryColumns, `SELECT `+deliveryFields+` FROM deliveries d WHERE `+deliveryIsDue+` AND route_key = $2
		ORDER BY CASE state WHEN 'pending' THEN 0 ELSE 1 END, due, id LIMIT 1`, now, routeKey)
}

// HoldRoute keeps every replica from sending through a route until a time, and numbers that turn.
func (q Queries) HoldRoute(ctx context.Context, routeKey string, until time.Time) (turn int64, err error) {
	return one(ctx, q, scalar[int64], `INSERT INTO route_turns (route_key, turn, free_at) VALUES ($1, 1, $2)
		ON CONFLICT (route_key) DO UPDATE SET turn = route_turns.turn + 1, free_at = excluded.free_at
		RETURNING turn`, routeKey, until)
}

// SentTimes returns when a route's latest deliveries since a time were sent, newest first.
func (q Queries) SentTimes(ctx context.Context, routeKey string, since time.Time, limit int) ([]time.Time, error) {
	return list(ctx, q, scalar[time.Time], `SELECT finished FROM deliveries WHERE route_key = $1 AND state = 'sent' AND finished > $2
		ORDER BY finished DESC LIMIT $3`, routeKey, since, limit)
}

// EndTurn frees a route at a time. It reports false if another turn has begun.
func (q Queries) EndTurn(ctx context.Context, routeKey string, turn int64, freeAt time.Time) (bool, error) {
	changed, err := q.exec(ctx, `UPDATE route_turns SET free_at = $1 WHERE route_key = $2 AND turn = $3`, freeAt, routeKey, turn)
	return changed > 0, err
}

// Backlog is the deliveries that are pending.
type Backlog struct {
	Pages int64
	// Oldest is when the first of them was tried. It is zero if none has been.
	Oldest time.Time
}

// Backlog leaves out what only a mute holds back.
func (q Queries) Backlog(ctx context.Context) (Backlog, error) {
	return one(ctx, q, func(b *Backlog) []any { return []any{&b.Pages, &b.Oldest} }, `
		SELECT COUNT(*), MIN(NULLIF(first_tried, 0)) FROM deliveries WHERE due > 0 AND state = 'pending' AND detail <> $1`, HeldByMute)
}

// PruneOutbox forgets what was finished before a time. An open incident keeps
// each route's last page, which its resolve depends on.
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
		if _, err := q.exec(ctx, statement, before); err != nil {
			return err
		}
	}
	return nil
}
