package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/config"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
	"contractgateway/internal/watch/pager"
)

// IncidentService lists, acknowledges and mutes incidents, and sends test pages.
type IncidentService struct {
	Store    *store.Store
	Pager    *pager.Pager
	Settings func() *config.Config
	Log      *slog.Logger
	Actor    string
	Seen     time.Time
}

// Incidents returns the IncidentService.
func (o *Ops) Incidents() IncidentService {
	return IncidentService{o.Store, o.Pager, o.Settings, o.Log, o.Actor, o.Seen}
}

// maxMute keeps a mistyped mute from hiding an incident for good.
const maxMute = 30 * 24 * time.Hour

// Incidents is a list of them.
type Incidents struct {
	Incidents []incident.Incident `json:"incidents" doc:"Newest first"`
	More      bool                `json:"more,omitempty" doc:"The limit has left older ones out"`
}

// Incidents lists at most filter.Limit, which must be set.
func (o IncidentService) Incidents(ctx context.Context, filter store.IncidentFilter) (Incidents, error) {
	limit := filter.Limit
	filter.Limit++
	found, err := o.Store.Incidents(ctx, filter)
	return Incidents{found[:min(len(found), limit)], len(found) > limit}, err
}

// IncidentReport is an incident, what has happened to it, and who was told.
type IncidentReport struct {
	incident.Incident
	History    []incident.Step  `json:"history" doc:"The latest 500 steps, oldest first"`
	Deliveries []store.Delivery `json:"deliveries"`
}

// Incident reports on one, open or resolved.
func (o IncidentService) Incident(ctx context.Context, id int64) (report IncidentReport, err error) {
	c, err := findCase(ctx, o.Store.Queries, id)
	if err != nil {
		return report, err
	}
	report.Incident = c.Incident
	if report.History, err = o.Store.History(ctx, id); err != nil {
		return report, err
	}
	report.Deliveries, err = o.Store.Deliveries(ctx, id)
	return report, err
}

func findCase(ctx context.Context, q store.Queries, id int64) (incident.Case, error) {
	c, err := q.Case(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = Refuse(NotFound, fmt.Errorf("there is no incident %d", id), "see `gateway incidents list --all`")
	}
	return c, err
}

// AcknowledgeIncident tells the owner's routes that the actor is on it.
func (o IncidentService) AcknowledgeIncident(ctx context.Context, id int64) (incident.Incident, error) {
	return o.changeIncident(ctx, id, "incidents ack", func(c *incident.Case, since []incident.Step, now time.Time) (incident.Change, error) {
		if slices.ContainsFunc(since, func(s incident.Step) bool { return s.Event == incident.Updated }) {
			return incident.Change{}, Refuse(Conflict, fmt.Errorf("incident %d has had news since you saw it", id), "read it again, and then acknowledge it")
		}
		return c.Acknowledge(o.Actor, now), nil
	})
}

// Mute says when a mute ends, in one of two ways.
type Mute struct {
	For   string    `json:"for,omitempty" doc:"How long it lasts, such as 2h, unless until is set"`
	Until time.Time `json:"until,omitzero" doc:"When it ends, at most 30 days from now"`
}

// MuteIncident holds back an incident's pages, in place of any earlier mute. It does not
// shorten one that someone else has set, or that the actor may not have seen.
func (o IncidentService) MuteIncident(ctx context.Context, id int64, asked Mute) (incident.Incident, error) {
	until, err := asked.end(time.Now())
	if err != nil {
		return incident.Incident{}, err
	}
	return o.changeIncident(ctx, id, "incidents mute", func(c *incident.Case, _ []incident.Step, now time.Time) (incident.Change, error) {
		switch {
		case c.PagedWith != 0:
			return incident.Change{}, Refuse(Conflict, fmt.Errorf("the pages of incident %d are those of incident %d", id, c.PagedWith), "mute that one")
		case c.MutedUntil.After(until) && (c.MutedBy != o.Actor || !o.Seen.IsZero()):
			return incident.Change{}, Refuse(Conflict, alreadyMuted(c), "to shorten that mute, unmute the incident first")
		}
		return c.Mute(until, o.Actor, now), nil
	})
}

func (m Mute) end(now time.Time) (time.Time, error) {
	until := m.Until
	if (m.For == "") == until.IsZero() {
		return until, Refuse(Invalid, errors.New("a mute needs one end"), "give either how long it lasts, as in --for 2h, or --until a time")
	}
	if m.For != "" {
		length, err := yamlfile.ParseDuration(m.For)
		if err != nil {
			return until, Refuse(Invalid, fmt.Errorf("a mute cannot last for %.100q", m.For), err.Error())
		}
		until = now.Add(length)
	}
	if !until.After(now) || until.Sub(now) > maxMute {
		return until, Refuse(Invalid, fmt.Errorf("a mute cannot end at %s", until.UTC().Format(time.RFC3339)),
			"choose a time within the next 30 days; `gateway incidents unmute` ends a mute")
	}
	return until.UTC().Truncate(time.Millisecond), nil
}

// UnmuteIncident ends a mute early, if there is one.
func (o IncidentService) UnmuteIncident(ctx context.Context, id int64) (incident.Incident, error) {
	return o.changeIncident(ctx, id, "incidents unmute", func(c *incident.Case, since []incident.Step, now time.Time) (incident.Change, error) {
		if c.MutedUntil.After(now) && slices.ContainsFunc(since, func(s incident.Step) bool { return s.Event == incident.Muted }) {
			return incident.Change{}, Refuse(Conflict, alreadyMuted(c), "that mute is newer than your page; look at it, and then unmute")
		}
		return c.Unmute(o.Actor, now), nil
	})
}

func alreadyMuted(c *incident.Case) error {
	return fmt.Errorf("%s has muted incident %d until %s", cmp.Or(c.MutedBy, "someone"), c.ID, c.MutedUntil.Format(time.RFC3339))
}

// incidentAction gets the steps that the actor has not seen, if that is known.
type incidentAction func(c *incident.Case, since []incident.Step, now time.Time) (incident.Change, error)

func (o IncidentService) changeIncident(ctx context.Context, id int64, action string, act incidentAction) (incident.Incident, error) {
	var c incident.Case
	err := o.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) (err error) {
		if c, err = findCase(ctx, q, id); err != nil {
			return err
		}
		if !c.Resolved.IsZero() {
			return Refuse(Conflict, fmt.Errorf("incident %d was resolved at %s", id, c.Resolved.Format(time.RFC3339)),
				"see `gateway incidents list` for the open ones")
		}
		history, err := q.History(ctx, id)
		if err != nil {
			return err
		}
		now := stamp()
		change, err := act(&c, slices.DeleteFunc(history, func(s incident.Step) bool { return o.Seen.IsZero() || !s.At.After(o.Seen) }), now)
		if err != nil || len(change.Steps) == 0 {
			return err
		}
		if err := q.SaveCase(ctx, &c, change, now); err != nil {
			return err
		}
		detail := fmt.Sprintf("incident %d", id)
		if more := change.Steps[0].Detail; more != "" {
			detail += " " + more
		}
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: o.Actor, Action: action, Topic: c.Topic, Detail: detail})
	})
	return c.Incident, err
}
