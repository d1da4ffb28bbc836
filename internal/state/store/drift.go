package store

import (
	"context"
	"time"

	"contractgateway/internal/health/drift"
)

// Call the methods that change drift state in a transaction under LockIncidents.

// DriftTopic returns a topic's baselines, windows and live drift events. All are empty for an unknown topic.
func (q Queries) DriftTopic(ctx context.Context, topic string) (*drift.Topic, error) {
	t, err := oneOrZero(ctx, q, func(t *drift.Topic) []any { return []any{asJSON(&t.States)} }, `SELECT streams FROM drift_topics WHERE topic = $1`, topic)
	if err != nil {
		return nil, err
	}
	cases, err := list(ctx, q, driftColumns, `SELECT event, memory FROM drift_events WHERE topic = $1 AND live = $2 ORDER BY id`, topic, true)
	for i := range cases {
		t.Events = append(t.Events, &cases[i])
	}
	t.Name = topic
	return &t, err
}

// DriftTopics lists the topics that have a baseline, or are learning one.
func (q Queries) DriftTopics(ctx context.Context) ([]string, error) {
	return list(ctx, q, scalar[string], `SELECT topic FROM drift_topics ORDER BY topic`)
}

// SaveDriftTopic stores a topic's baselines and windows, and appends each change of a baseline to the history.
func (q Queries) SaveDriftTopic(ctx context.Context, t *drift.Topic, now time.Time) error {
	for _, move := range t.BaselineChanges {
		if _, err := q.insertNumbered(ctx, "drift_baselines", "topic, at, baseline", t.Name, move.At, asJSON(&move)); err != nil {
			return err
		}
	}
	return q.upsert(ctx, "drift_topics", "topic, updated, streams", 1, [][]any{{t.Name, now, asJSON(&t.States)}})
}

// BaselineHistory returns the changes of a topic's baselines, newest first.
func (q Queries) BaselineHistory(ctx context.Context, topic string, limit int) ([]drift.Baseline, error) {
	return list(ctx, q, jsonColumn[drift.Baseline],
		`SELECT baseline FROM drift_baselines WHERE topic = $1 ORDER BY id DESC LIMIT $2`, topic, limit)
}

func driftColumns(c *drift.TrackedEvent) []any { return []any{asJSON(&c.Event), asJSON(&c.Tracking)} }

// DriftCase returns a drift event in any state, or ErrNotFound.
func (q Queries) DriftCase(ctx context.Context, id int64) (drift.TrackedEvent, error) {
	return one(ctx, q, driftColumns, `SELECT event, memory FROM drift_events WHERE id = $1`, id)
}

// DriftFilter selects drift events. If only Limit is set, it selects the open events of all topics.
type DriftFilter struct {
	// Topic is the name of a topic, or the glob of a family.
	Topic string
	// IncludeClosed also selects the events that are accepted, ignored or gone.
	IncludeClosed bool
	Limit         int
}

// DriftEvents returns the selected drift events, newest first.
func (q Queries) DriftEvents(ctx context.Context, f DriftFilter) ([]drift.Event, error) {
	state := "state = 'open' AND "
	if f.IncludeClosed {
		state = ""
	}
	return list(ctx, q, jsonColumn[drift.Event],
		`SELECT event FROM drift_events WHERE `+state+`($1 = '' OR topic = $1 OR family = $1) ORDER BY id DESC LIMIT $2`, f.Topic, f.Limit)
}

// maxFamilyDecisions limits the events that FamilyDecisions returns.
const maxFamilyDecisions = 2000

// FamilyDecisions returns the accepted and ignored events of a family's members that have changed since a time, newest first.
func (q Queries) FamilyDecisions(ctx context.Context, family string, since time.Time) ([]drift.TrackedEvent, error) {
	return list(ctx, q, driftColumns, `
		SELECT event, memory FROM drift_events WHERE family = $1 AND updated >= $2 AND state IN ('accepted', 'ignored')
		ORDER BY id DESC LIMIT $3`, family, since, maxFamilyDecisions)
}

// SaveDriftCase stores a drift event, and gives it an ID if it is new.
func (q Queries) SaveDriftCase(ctx context.Context, c *drift.TrackedEvent, now time.Time) (err error) {
	if c.ID == 0 {
		if c.ID, err = q.nextInSequence(ctx, "drift_events"); err != nil {
			return err
		}
	}
	row := []any{c.ID, c.Topic, c.Family, string(c.State), c.Tracking.Live, now, asJSON(&c.Event), asJSON(&c.Tracking)}
	return q.upsert(ctx, "drift_events", "id, topic, family, state, live, updated, event, memory", 1, [][]any{row})
}

// TakeProfileWindows returns the oldest profile windows that have not been checked for
// drift, and marks them as checked.
func (q Queries) TakeProfileWindows(ctx context.Context, limit int) ([]ProfileWindow, error) {
	after, err := q.lastInSequence(ctx, "drift_windows")
	if err != nil {
		return nil, err
	}
	windows, err := q.ProfileWindows(ctx, after, limit)
	if err != nil || len(windows) == 0 {
		return nil, err
	}
	return windows, q.upsert(ctx, "sequences", "name, last", 1, [][]any{{"drift_windows", windows[len(windows)-1].ID}})
}

// TakeRevisions finds up to limit contract versions that have new revisions. For each, it
// returns the last revision that an earlier call saw and all later revisions, newest first.
func (q Queries) TakeRevisions(ctx context.Context, limit int) (histories [][]ContractRevision, err error) {
	revised, err := list(ctx, q, func(r *ContractRevision) []any { return []any{&r.Topic, &r.Version, &r.Number} }, `
		SELECT v.topic, v.version, COALESCE(d.number, 1)
		FROM contract_versions v LEFT JOIN drift_revisions d ON d.topic = v.topic AND d.version = v.version
		WHERE v.number > COALESCE(d.number, 1) LIMIT $1`, limit)
	if err != nil {
		return nil, err
	}
	for _, r := range revised {
		history, err := list(ctx, q, revisionColumns,
			selectRevisions+` WHERE v.topic = $1 AND v.version = $2 AND r.number >= $3 ORDER BY r.number DESC`, r.Topic, r.Version, r.Number)
		if err != nil {
			return nil, err
		}
		if err := q.upsert(ctx, "drift_revisions", "topic, version, number", 2, [][]any{{r.Topic, r.Version, history[0].Number}}); err != nil {
			return nil, err
		}
		histories = append(histories, history)
	}
	return histories, nil
}
