package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"contractgateway/internal/base/text"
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

// Incidents returns the service for incidents and test pages.
func (o *Ops) Incidents() IncidentService {
	return IncidentService{o.Store, o.Pager, o.Settings, o.Log, o.Actor, o.Seen}
}

// maxMute limits how long a mistyped mute can hide an incident.
const maxMute = 30 * 24 * time.Hour

// Incidents is a list of incidents.
type Incidents struct {
	Incidents []incident.Incident `json:"incidents" doc:"Newest first"`
	More      bool                `json:"more,omitempty" doc:"True if older entries were left out because of the limit"`
}

// List returns the incidents that match a filter. filter.Limit must be set.
func (s IncidentService) List(ctx context.Context, filter store.IncidentFilter) (Incidents, error) {
	limit := filter.Limit
	filter.Limit++
	found, err := s.Store.Incidents(ctx, filter)
	return Incidents{found[:min(len(found), limit)], len(found) > limit}, err
}

// IncidentReport is an incident, with its history and the delivery of each of its pages.
type IncidentReport struct {
	incident.Incident
	History    []incident.Step  `json:"history" doc:"The latest 500 steps, oldest first"`
	Deliveries []store.Delivery `json:"deliveries"`
}

// Get returns the report of one incident, whether it is open or resolved.
func (s IncidentService) Get(ctx context.Context, id int64) (report IncidentReport, err error) {
	c, err := findCase(ctx, s.Store.Queries, id)
	if err != nil {
		return report, err
	}
	report.Incident = c.Incident
	if report.History, err = s.Store.History(ctx, id); err != nil {
		return report, err
	}
	report.Deliveries, err = s.Store.Deliveries(ctx, id)
	return report, err
}

func findCase(ctx context.Context, q store.Queries, id int64) (incident.Tracked, error) {
	c, err := q.Case(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = Refuse(NotFound, fmt.Errorf("there is no incident %d", id), "see `gateway incidents list --all`")
	}
	return c, err
}

// Acknowledge records that the actor is handling an incident, and notifies the owner's routes.
func (s IncidentService) Acknowledge(ctx context.Context, id int64) (incident.Incident, error) {
	return s.change(ctx, id, "incidents ack", func(c *incident.Tracked, unseen []incident.Step, now time.Time) (incident.Change, error) {
		if slices.ContainsFunc(unseen, func(step incident.Step) bool { return step.Event == incident.Updated }) {
			return incident.Change{}, Refuse(Conflict, fmt.Errorf("incident %d has changed since you saw it", id), "read it again, and then acknowledge it")
		}
		return c.Acknowledge(s.Actor, now), nil
	})
}

// Mute gives the end of a mute, as either a duration or a time.
type Mute struct {
	For   string    `json:"for,omitempty" doc:"How long the mute lasts, such as 2h. Set either for or until"`
	Until time.Time `json:"until,omitzero" doc:"When the mute ends, at most 30 days from now"`
}

// Mute holds back an incident's pages, and replaces any earlier mute. It refuses to shorten a mute that someone
// else has set. If Seen is set, it refuses to shorten any mute, because the actor may not have seen that mute.
func (s IncidentService) Mute(ctx context.Context, id int64, request Mute) (incident.Incident, error) {
	until, err := request.end(time.Now())
	if err != nil {
		return incident.Incident{}, err
	}
	return s.change(ctx, id, "incidents mute", func(c *incident.Tracked, _ []incident.Step, now time.Time) (incident.Change, error) {
		switch {
		case c.PagedWith != 0:
			return incident.Change{}, Refuse(Conflict, fmt.Errorf("the pages of incident %d are those of incident %d", id, c.PagedWith), "mute that one")
		case c.MutedUntil.After(until) && (c.MutedBy != s.Actor || !s.Seen.IsZero()):
			return incident.Change{}, Refuse(Conflict, alreadyMuted(c), "to shorten that mute, unmute the incident first")
		}
		return c.Mute(until, s.Actor, now), nil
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

// Unmute ends an incident's mute early. It does nothing if the incident is not muted.
func (s IncidentService) Unmute(ctx context.Context, id int64) (incident.Incident, error) {
	return s.change(ctx, id, "incidents unmute", func(c *incident.Tracked, unseen []incident.Step, now time.Time) (incident.Change, error) {
		if c.MutedUntil.After(now) && slices.ContainsFunc(unseen, func(step incident.Step) bool { return step.Event == incident.Muted }) {
			return incident.Change{}, Refuse(Conflict, alreadyMuted(c), "that mute is newer than your page; look at it, and then unmute")
		}
		return c.Unmute(s.Actor, now), nil
	})
}

func alreadyMuted(c *incident.Tracked) error {
	return fmt.Errorf("%s has muted incident %d until %s", cmp.Or(c.MutedBy, "someone"), c.ID, c.MutedUntil.Format(time.RFC3339))
}

// incidentAction changes an incident. unseen holds the steps after Seen, and is empty if Seen is not set.
type incidentAction func(c *incident.Tracked, unseen []incident.Step, now time.Time) (incident.Change, error)

func (s IncidentService) change(ctx context.Context, id int64, action string, act incidentAction) (incident.Incident, error) {
	var c incident.Tracked
	err := s.Store.Tx(ctx, store.LockIncidents, func(q store.Queries) (err error) {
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
		now := storeNow()
		unseen := slices.DeleteFunc(history, func(step incident.Step) bool { return s.Seen.IsZero() || !step.At.After(s.Seen) })
		change, err := act(&c, unseen, now)
		if err != nil || len(change.Steps) == 0 {
			return err
		}
		if err := q.SaveCase(ctx, &c, change, now); err != nil {
			return err
		}
		detail := fmt.Sprintf("incident %d", id)
		if change.Steps[0].Detail != "" {
			detail += " " + change.Steps[0].Detail
		}
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: s.Actor, Action: action, Topic: c.Topic, Detail: detail})
	})
	return c.Incident, err
}

// PageTest holds the result of sending a test page to each of an owner's routes.
type PageTest struct {
	Owner  string            `json:"owner"`
	Routes []pager.RouteTest `json:"routes"`
}

// TestPage sends a test page to every route that would be paged for the owner's incidents.
func (s IncidentService) TestPage(ctx context.Context, owner string) (PageTest, error) {
	routes := s.Pager.Test(ctx, owner, s.Actor)
	if len(routes) == 0 {
		hint := "add one under `owners` in gateway.yaml; until then its pages are only logged"
		for _, known := range slices.Sorted(maps.Keys(s.Settings().Owners)) {
			if known != owner && text.Resembles(owner, known) {
				hint = fmt.Sprintf("did you mean %q?", known)
			}
		}
		return PageTest{}, Refuse(NotFound, fmt.Errorf("neither %q nor default_owner has a route", owner), hint)
	}
	s.Log.Info("sent a test page", "owner", owner, "actor", s.Actor, "routes", len(routes))
	return PageTest{owner, routes}, nil
}
