package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"contractgateway/internal/base/yamlfile/policyfile"
)

const (
	// maxReplays limits the replays kept for each topic. Running replays are kept beyond the limit.
	maxReplays = 100
	// abandonedAfter is how long after its last progress report a running replay may be deleted.
	abandonedAfter = time.Hour
)

// Replay is the progress of one replay of dead letters. Kafka, not the store, records which dead letters were replayed.
type Replay struct {
	ID int64
	// Topic is a topic's name or a glob.
	Topic   string
	Updated time.Time
	// Running stays set if the replica that runs the replay dies.
	Running bool
	// Detail is the replay as the API shows it. It is raw JSON because this package may not import that type.
	Detail json.RawMessage
}

func replayColumns(r *Replay) []any {
	return []any{&r.ID, &r.Topic, &r.Updated, &r.Running, asJSON(&r.Detail)}
}

// AddReplay stores a running replay and returns its ID. Call it in a transaction.
func (q Queries) AddReplay(ctx context.Context, r Replay) (int64, error) {
	id, err := q.insertNumbered(ctx, "replays", "topic, updated, running, stopping, detail", r.Topic, r.Updated, true, false, asJSON(&r.Detail))
	if err != nil {
		return 0, err
	}
	return id, q.exec(ctx, `
		DELETE FROM replays WHERE topic = $1 AND (NOT running OR updated < $3)
		AND id NOT IN (SELECT id FROM replays WHERE topic = $1 ORDER BY id DESC LIMIT $2)`, r.Topic, maxReplays, r.Updated.Add(-abandonedAfter))
}

// SaveReplay stores progress, and reports whether someone has asked the replay to stop.
func (q Queries) SaveReplay(ctx context.Context, r Replay) (stopping bool, err error) {
	return one(ctx, q, scalar[bool], `UPDATE replays SET updated = $2, running = $3, detail = $4 WHERE id = $1 RETURNING stopping`,
		r.ID, r.Updated, r.Running, asJSON(&r.Detail))
}

// StopReplay asks a running replay to stop.
func (q Queries) StopReplay(ctx context.Context, id int64) error {
	return q.exec(ctx, `UPDATE replays SET stopping = TRUE WHERE id = $1 AND running`, id)
}

// Replay returns the replay with this ID, or ErrNotFound.
func (q Queries) Replay(ctx context.Context, id int64) (Replay, error) {
	return one(ctx, q, replayColumns, `SELECT id, topic, updated, running, detail FROM replays WHERE id = $1`, id)
}

// Replays returns the replays of a topic and those of all globs, newest first and without their Detail.
// For a glob, it returns every replay.
func (q Queries) Replays(ctx context.Context, topic string) ([]Replay, error) {
	return list(ctx, q, func(r *Replay) []any { return []any{&r.ID, &r.Topic, &r.Updated, &r.Running} }, `
		SELECT id, topic, updated, running FROM replays WHERE $2 OR topic = $1 OR `+isGlob("topic")+` ORDER BY id DESC`, topic, policyfile.IsGlob(topic))
}

// isGlob returns the SQL condition that a column holds a glob.
func isGlob(column string) string {
	return fmt.Sprintf(`(%[1]s LIKE '%%*%%' OR %[1]s LIKE '%%?%%' OR %[1]s LIKE '%%[%%')`, column)
}
