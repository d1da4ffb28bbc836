package pager

import (
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
)

// logChannel stands for the route of a page that has none.
const logChannel = "log"

// history is an incident's deliveries, oldest first.
type history []store.Delivery

// isPage tells news of trouble from its acknowledgement and its end.
func isPage(event incident.Event) bool {
	return event != incident.Acknowledged && event != incident.Resolved
}

// lastPage returns a route's latest page that is in one of the states.
func (h history) lastPage(routeKey string, states ...store.DeliveryState) (store.Delivery, bool) {
	for _, d := range slices.Backward(h) {
		if d.RouteKey == routeKey && isPage(d.Event) && slices.Contains(states, d.State) {
			return d, true
		}
	}
	return store.Delivery{}, false
}

// told is lastPage for a page that has arrived, or still may, and that no resolve has ended.
func (h history) told(routeKey string) (store.Delivery, bool) {
	page, told := h.lastPage(routeKey, store.DeliveryPending, store.DeliverySent, store.DeliveryLogged)
	if slices.ContainsFunc(h, func(d store.Delivery) bool {
		return d.RouteKey == routeKey && d.Event == incident.Resolved && d.ID > page.ID
	}) {
		return store.Delivery{}, false
	}
	return page, told
}

func (h history) acknowledgedSince(page store.Delivery) bool {
	return slices.ContainsFunc(h, func(d store.Delivery) bool {
		return d.RouteKey == page.RouteKey && d.Event == incident.Acknowledged && d.ID > page.ID
	})
}

// plan is what a notice does to the outbox.
type plan struct {
	added []store.Delivery
	// replaced were never tried, and one of added says all that they would.
	replaced []store.Delivery
}

func planNotice(n incident.Notice, past history, routes *routeTable, now time.Time) plan {
	if n.Event == incident.Eased {
		return plan{added: append(relief(n, past, routes, now), downgrades(n, past, routes, now)...)}
	}
	if !isPage(n.Event) {
		return plan{added: followUps(n, past, now)}
	}
	var p plan
	pages := pagesFor(n, routes.of(n.Incident.Owner), now)
	if len(pages) == 0 {
		return plan{added: []store.Delivery{loggedPage(n, routes, now)}}
	}
	for _, d := range pages {
		last, told := past.told(d.RouteKey)
		d.Notice.Alert = last.Notice.Alert
		if told && services[d.Channel].quietOnceAcknowledged && past.acknowledgedSince(last) {
			d.Notice.Alert++
		}
		switch {
		case !told:
		case len(d.Notice.Incident.Findings) < len(n.Incident.Findings) && !hasNews(d.Notice.Incident, last.Notice.Incident):
			continue // The news is for other channels.
		case last.State == store.DeliveryPending && last.Attempts == 0:
			d.Event, p.replaced = last.Event, append(p.replaced, last)
		default:
			d.Event = incident.Updated
		}
		d.Notice.Event = d.Event
		p.added = append(p.added, d)
	}
	return p
}

// planCatchUp pages the routes that have not heard of an open incident. Once it
// is acknowledged, only a service that lists what is firing still needs it.
func planCatchUp(n incident.Notice, past history, routes *routeTable, now time.Time) plan {
	return plan{added: slices.DeleteFunc(pagesFor(n, routes.of(n.Incident.Owner), now), func(d store.Delivery) bool {
		_, told := past.told(d.RouteKey)
		return told || !n.Incident.Resolved.IsZero() || !n.Incident.Acknowledged.IsZero() && !services[d.Channel].repeats
	})}
}

// pagesFor returns a first page for each route that takes the notice.
func pagesFor(n incident.Notice, routes []route, now time.Time) []store.Delivery {
	var pages []store.Delivery
	for _, r := range routes {
		seen, _ := seenBy(r.Channel, n.Incident)
		twice := slices.ContainsFunc(pages, func(d store.Delivery) bool { return d.RouteKey == r.key })
		if twice || !r.takes(n.Incident) {
			continue
		}
		pages = append(pages, store.Delivery{
			Incident: seen.ID, Event: incident.Opened, Queued: now, Due: now, State: store.DeliveryPending,
			Owner: r.owner, Channel: r.Channel, Route: r.name, RouteKey: r.key,
			Notice: incident.Notice{Event: incident.Opened, At: n.At, Incident: seen},
		})
	}
	return pages
}

func (r route) takes(i incident.Incident) bool {
	_, urgency := seenBy(r.Channel, i)
	return urgency != "" && urgency.AtLeast(incident.Severity(r.MinSeverity))
}

// seenBy leaves out the findings that are for other channels. The urgency is
// the highest severity among the rest that are standing, or empty if none is.
func seenBy(channel string, whole incident.Incident) (seen incident.Incident, urgency incident.Severity) {
	seen = whole
	seen.Findings = slices.DeleteFunc(slices.Clone(whole.Findings), func(f incident.Finding) bool { return !takes(channel, f) })
	for _, f := range standing(whole.Findings) {
		if takes(channel, f) && f.Severity.AtLeast(urgency) {
			urgency = f.Severity
		}
	}
	if len(seen.Findings) < len(whole.Findings) && urgency != "" {
		seen.Severity = urgency
	}
	return seen, urgency
}

func takes(channel string, f incident.Finding) bool {
	return len(f.Channels) == 0 || slices.Contains(f.Channels, channel)
}

// standing returns a copy of the findings that hold. If none does it returns
// them all, since a brief fault is still news after it has passed.
func standing(findings []incident.Finding) []incident.Finding {
	holding := slices.DeleteFunc(slices.Clone(findings), func(f incident.Finding) bool { return !f.Cleared.IsZero() })
	if len(holding) == 0 {
		return slices.Clone(findings)
	}
	return holding
}

// hasNews reports whether an incident has gained a finding, or become more severe.
func hasNews(now, before incident.Incident) bool {
	return !before.Severity.AtLeast(now.Severity) || slices.ContainsFunc(now.Findings, func(f incident.Finding) bool {
		return f.Cleared.IsZero() && !slices.ContainsFunc(before.Findings, func(old incident.Finding) bool {
			return old.Same(f) && old.Cleared.IsZero()
		})
	})
}

// followUps goes by who was paged, whoever the owner is now.
func followUps(n incident.Notice, past history, now time.Time) []store.Delivery {
	var added []store.Delivery
	for _, d := range past {
		if last, _ := past.told(d.RouteKey); last.ID != d.ID || n.Event == incident.Acknowledged && services[d.Channel].repeats {
			continue
		}
		next := store.Delivery{
			Incident: d.Incident, Event: n.Event, Queued: now, Due: now, State: store.DeliveryPending,
			Owner: d.Owner, Channel: d.Channel, Route: d.Route, RouteKey: d.RouteKey, Notice: n,
		}
		if d.Channel == logChannel {
			finish(&next, store.DeliveryLogged, "the page before it was only logged", now)
		} else {
			next.Notice.Incident, _ = seenBy(d.Channel, n.Incident)
		}
		// A resolve closes each of the route's alerts.
		for next.Notice.Alert = d.Notice.Alert; next.Notice.Alert >= 0; next.Notice.Alert-- {
			added = append(added, next)
			if n.Event != incident.Resolved {
				break
			}
		}
	}
	return added
}

// relief resolves the incident on the routes that take none of what remains, so
// that a lasting warning keeps no alert open, and the next fault rings again.
func relief(n incident.Notice, past history, routes *routeTable, now time.Time) []store.Delivery {
	remaining := pagesFor(n, routes.of(n.Incident.Owner), now)
	n.Event, n.Incident.Resolved = incident.Resolved, n.At
	n.Incident.Findings = slices.DeleteFunc(slices.Clone(n.Incident.Findings), func(f incident.Finding) bool { return f.Cleared.IsZero() })
	return slices.DeleteFunc(followUps(n, past, now), func(d store.Delivery) bool {
		return d.Channel == logChannel || slices.ContainsFunc(remaining, func(page store.Delivery) bool { return page.RouteKey == d.RouteKey })
	})
}

// downgrades gives the milder severity to the services that list what is firing by severity.
func downgrades(n incident.Notice, past history, routes *routeTable, now time.Time) (pages []store.Delivery) {
	for _, d := range pagesFor(n, routes.of(n.Incident.Owner), now) {
		if _, told := past.told(d.RouteKey); told && services[d.Channel].repeats {
			d.Event, d.Notice.Event = incident.Updated, incident.Updated
			pages = append(pages, d)
		}
	}
	return pages
}

// loggedPage records a page that no route takes.
func loggedPage(n incident.Notice, routes *routeTable, now time.Time) store.Delivery {
	d := store.Delivery{
		Incident: n.Incident.ID, Event: n.Event, Queued: now,
		Owner: n.Incident.Owner, Channel: logChannel, Route: logChannel, RouteKey: logChannel, Notice: n,
	}
	own := routes.of(n.Incident.Owner)
	hears := func(r route) bool {
		_, urgency := seenBy(r.Channel, n.Incident)
		return urgency != ""
	}
	switch {
	case len(own) == 0:
		finish(&d, store.DeliveryLogged, "only logged: neither the owner nor default_owner has a route under `owners` in gateway.yaml", now)
	case slices.ContainsFunc(own, hears): // The owner has asked for this, so nothing is amiss.
		finish(&d, store.DeliverySkipped, fmt.Sprintf("it is below the min_severity of %s's routes", own[0].owner), now)
	default:
		finish(&d, store.DeliveryLogged, fmt.Sprintf("only logged: %s has no route on these findings' channels", own[0].owner), now)
	}
	return d
}

func finish(d *store.Delivery, state store.DeliveryState, detail string, now time.Time) {
	d.State, d.Detail, d.Finished, d.Due = state, detail, now, time.Time{}
}
