package store

import (
	"context"
	"math"
	"slices"
	"time"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/incident"
)

// IncidentFilter selects incidents. Its zero value selects all open incidents.
type IncidentFilter struct {
	// Topic is a name or a glob. A glob also selects the groups of the family that has that glob.
	Topic string
	Owner string
	// Resolved also selects resolved incidents.
	Resolved bool
	// Limit is zero for no limit.
	Limit int
}

// Incidents returns the selected incidents, newest first.
func (q Queries) Incidents(ctx context.Context, f IncidentFilter) ([]incident.Incident, error) {
	state := "resolved = 0 AND "
	if f.Resolved {
		state = ""
	}
	if f.Limit == 0 {
		f.Limit = math.MaxInt32
	}
	if policyfile.IsGlob(f.Topic) {
		return q.incidentsMatching(ctx, state, f)
	}
	return list(ctx, q, jsonColumn[incident.Incident], `
		SELECT incident FROM incidents WHERE `+state+`($1 = '' OR topic = $1) AND ($2 = '' OR owner = $2)
		ORDER BY id DESC LIMIT $3`, f.Topic, f.Owner, f.Limit)
}

// incidentsMatching narrows the incidents down by the glob's prefix in SQL, which has no portable form of the rest.
func (q Queries) incidentsMatching(ctx context.Context, state string, f IncidentFilter) ([]incident.Incident, error) {
	const maxRead = 20_000
	prefix := policyfile.LiteralPrefix(f.Topic)
	found, err := list(ctx, q, jsonColumn[incident.Incident], `
		SELECT incident FROM incidents WHERE `+state+`SUBSTR(topic, 1, CAST($1 AS INTEGER)) = $2 AND ($3 = '' OR owner = $3)
		ORDER BY id DESC LIMIT $4`, len(prefix), prefix, f.Owner, maxRead)
	found = slices.DeleteFunc(found, func(i incident.Incident) bool {
		return i.Topic != f.Topic && (i.IsGroup() || !policyfile.Matches(f.Topic, i.Topic))
	})
	return found[:min(len(found), f.Limit)], err
}

// maxHistory limits the steps kept in one incident's history.
const maxHistory = 500

func caseColumns(c *incident.Tracked) []any { return []any{asJSON(&c.Incident), asJSON(&c.Notified)} }

// Case returns an incident, open or not, or ErrNotFound.
func (q Queries) Case(ctx context.Context, id int64) (incident.Tracked, error) {
	return one(ctx, q, caseColumns, `SELECT incident, told FROM incidents WHERE id = $1`, id)
}

// OpenCases returns the incidents that are not resolved.
func (q Queries) OpenCases(ctx context.Context) ([]incident.Tracked, error) {
	return list(ctx, q, caseColumns, `SELECT incident, told FROM incidents WHERE resolved = 0`)
}

// SaveCase stores an incident, gives it an ID if it is new, appends the change to its history, and queues a
// notice if the change calls for one. Call it in the transaction that read the incident, under LockIncidents.
func (q Queries) SaveCase(ctx context.Context, c *incident.Tracked, change incident.Change, now time.Time) (err error) {
	if c.ID == 0 {
		if c.ID, err = q.nextInSequence(ctx, "incidents"); err != nil {
			return err
		}
	}
	key := c.Topic
	if c.IsGroup() {
		key = c.Notified.Cause // A unique index allows one open incident for each value of the topic column.
	}
	row := []any{c.ID, key, c.Owner, c.Resolved, asJSON(&c.Incident), asJSON(&c.Notified)}
	if err := q.upsert(ctx, "incidents", "id, topic, owner, resolved, incident, told", 1, [][]any{row}); err != nil {
		return err
	}
	if err := q.addHistory(ctx, c.ID, change.Steps); err != nil || change.Notify == "" {
		return err
	}
	return q.notify(ctx, incident.Notice{Event: change.Notify, At: now, Incident: c.Incident})
}

func (q Queries) addHistory(ctx context.Context, incidentID int64, steps []incident.Step) error {
	if len(steps) == 0 {
		return nil
	}
	for _, s := range steps {
		_, err := q.insertNumbered(ctx, "incident_history", "incident, at, event, actor, detail", incidentID, s.At, string(s.Event), s.Actor, s.Detail)
		if err != nil {
			return err
		}
	}
	return q.exec(ctx, `
		DELETE FROM incident_history WHERE incident = $1
		AND id <= (SELECT id FROM incident_history WHERE incident = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)`, incidentID, maxHistory)
}

// History returns an incident's latest steps, oldest first.
func (q Queries) History(ctx context.Context, id int64) ([]incident.Step, error) {
	return list(ctx, q, func(s *incident.Step) []any { return []any{&s.At, &s.Event, &s.Actor, &s.Detail} },
		`SELECT at, event, actor, detail FROM incident_history WHERE incident = $1 ORDER BY id`, id)
}
