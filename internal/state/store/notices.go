package store

import (
	"context"
	"time"

	"contractgateway/internal/health/incident"
)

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
