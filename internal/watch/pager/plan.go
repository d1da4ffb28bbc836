package pager

import (
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
)

// logChannel is the channel and route name of a page that has no route, and so is only logged.
const logChannel = "log"

// history is an incident's deliveries, oldest first.
type history []store.Delivery

// isPage reports whether an event announces a problem, as opposed to acknowledging or resolving it.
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

// openPage returns a route's latest page that has arrived or may still arrive, unless a resolve has followed it.
func (h history) openPage(routeKey string) (store.Delivery, bool) {
	page, paged := h.lastPage(routeKey, store.DeliveryPending, store.DeliverySent, store.DeliveryLogged)
	if h.followedBy(page, incident.Resolved) {
		return store.Delivery{}, false
	}
	return page, paged
}

// followedBy reports whether the page's route has a later delivery of the event.
func (h history) followedBy(page store.Delivery, event incident.Event) bool {
	return slices.ContainsFunc(h, func(d store.Delivery) bool { return d.RouteKey == page.RouteKey && d.Event == event && d.ID > page.ID })
}

// plan is the changes that one notice makes to the outbox.
type plan struct {
	added []store.Delivery
	// replaced holds deliveries that were never tried, and that a delivery in added supersedes.
	replaced []store.Delivery
}

func planNotice(n incident.Notice, past history, routes *routeTable, now time.Time) plan {
	if n.Event == incident.Eased {
		return plan{added: append(partialResolves(n, past, routes, now), downgrades(n, past, routes, now)...)}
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
		last, paged := past.openPage(d.RouteKey)
		d.Notice.Alert = last.Notice.Alert
		if paged && services[d.Channel].quietOnceAcknowledged && past.followedBy(last, incident.Acknowledged) {
			d.Notice.Alert++
		}
		switch {
		case !paged:
		case len(d.Notice.Incident.Findings) < len(n.Incident.Findings) && !hasWorsened(d.Notice.Incident, last.Notice.Incident):
			continue // Only findings for other channels have changed.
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

// planCatchUp pages the routes that have not been paged about an open incident. An acknowledged
// incident is sent only to a service that lists the firing alerts, such as Alertmanager.
func planCatchUp(n incident.Notice, past history, routes *routeTable, now time.Time) plan {
	return plan{added: slices.DeleteFunc(pagesFor(n, routes.of(n.Incident.Owner), now), func(d store.Delivery) bool {
		_, paged := past.openPage(d.RouteKey)
		return paged || !n.Incident.Resolved.IsZero() || !n.Incident.Acknowledged.IsZero() && !services[d.Channel].repeats
	})}
}

// pagesFor returns a first page for each route that accepts the notice.
func pagesFor(n incident.Notice, routes []route, now time.Time) []store.Delivery {
	var pages []store.Delivery
	for _, r := range routes {
		seen, _ := forChannel(r.Channel, n.Incident)
		duplicate := slices.ContainsFunc(pages, func(d store.Delivery) bool { return d.RouteKey == r.key })
		if duplicate || !r.accepts(n.Incident) {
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

func (r route) accepts(i incident.Incident) bool {
	_, urgency := forChannel(r.Channel, i)
	return urgency != "" && urgency.AtLeast(incident.Severity(r.MinSeverity))
}

// forChannel returns the incident without the findings that are meant for other channels. urgency
// is the highest severity of the active findings that remain, or empty if there are none.
func forChannel(channel string, whole incident.Incident) (seen incident.Incident, urgency incident.Severity) {
	seen = whole
	seen.Findings = slices.DeleteFunc(slices.Clone(whole.Findings), func(f incident.Finding) bool { return !isForChannel(channel, f) })
	for _, f := range activeFindings(whole.Findings) {
		if isForChannel(channel, f) && f.Severity.AtLeast(urgency) {
			urgency = f.Severity
		}
	}
	if len(seen.Findings) < len(whole.Findings) && urgency != "" {
		seen.Severity = urgency
	}
	return seen, urgency
}

func isForChannel(channel string, f incident.Finding) bool {
	return len(f.Channels) == 0 || slices.Contains(f.Channels, channel)
}

// activeFindings returns a copy of the findings that have not cleared. If all have cleared
// it returns them all, because a brief problem is still worth a page after it has ended.
func activeFindings(findings []incident.Finding) []incident.Finding {
	active := slices.DeleteFunc(slices.Clone(findings), func(f incident.Finding) bool { return !f.Cleared.IsZero() })
	if len(active) == 0 {
		return slices.Clone(findings)
	}
	return active
}

// hasWorsened reports whether an incident has gained a finding, or become more severe.
func hasWorsened(now, before incident.Incident) bool {
	return !before.Severity.AtLeast(now.Severity) || slices.ContainsFunc(now.Findings, func(f incident.Finding) bool {
		return f.Cleared.IsZero() && !slices.ContainsFunc(before.Findings, func(old incident.Finding) bool {
			return old.Same(f) && old.Cleared.IsZero()
		})
	})
}

// followUps sends an acknowledgement or a resolve to the routes that were paged, even if the
// incident's owner has changed since.
func followUps(n incident.Notice, past history, now time.Time) []store.Delivery {
	var added []store.Delivery
	for _, d := range past {
		last, _ := past.openPage(d.RouteKey)
		if last.ID != d.ID || n.Event == incident.Acknowledged && services[d.Channel].repeats {
			continue
		}
		next := store.Delivery{
			Incident: d.Incident, Event: n.Event, Queued: now, Due: now, State: store.DeliveryPending,
			Owner: d.Owner, Channel: d.Channel, Route: d.Route, RouteKey: d.RouteKey, Notice: n,
		}
		if d.Channel == logChannel {
			finish(&next, store.DeliveryLogged, "the page before it was only logged", now)
		} else {
			next.Notice.Incident, _ = forChannel(d.Channel, n.Incident)
		}
		// A route may have several alerts for one incident, and a resolve must close them all.
		for next.Notice.Alert = d.Notice.Alert; next.Notice.Alert >= 0; next.Notice.Alert-- {
			added = append(added, next)
			if n.Event != incident.Resolved {
				break
			}
		}
	}
	return added
}

// partialResolves resolves the incident on the routes that accept none of its remaining findings. So
// a lasting warning does not keep a critical alert open, and the next critical finding pages again.
func partialResolves(n incident.Notice, past history, routes *routeTable, now time.Time) []store.Delivery {
	remaining := pagesFor(n, routes.of(n.Incident.Owner), now)
	n.Event, n.Incident.Resolved = incident.Resolved, n.At
	n.Incident.Findings = slices.DeleteFunc(slices.Clone(n.Incident.Findings), func(f incident.Finding) bool { return f.Cleared.IsZero() })
	return slices.DeleteFunc(followUps(n, past, now), func(d store.Delivery) bool {
		return d.Channel == logChannel || slices.ContainsFunc(remaining, func(page store.Delivery) bool { return page.RouteKey == d.RouteKey })
	})
}

// downgrades sends the incident's lower severity to the services that list the firing alerts by severity.
func downgrades(n incident.Notice, past history, routes *routeTable, now time.Time) (pages []store.Delivery) {
	for _, d := range pagesFor(n, routes.of(n.Incident.Owner), now) {
		if _, paged := past.openPage(d.RouteKey); paged && services[d.Channel].repeats {
			d.Event, d.Notice.Event = incident.Updated, incident.Updated
			pages = append(pages, d)
		}
	}
	return pages
}

// loggedPage returns the delivery for a page that no route accepts.
func loggedPage(n incident.Notice, routes *routeTable, now time.Time) store.Delivery {
	d := store.Delivery{
		Incident: n.Incident.ID, Event: n.Event, Queued: now,
		Owner: n.Incident.Owner, Channel: logChannel, Route: logChannel, RouteKey: logChannel, Notice: n,
	}
	own := routes.of(n.Incident.Owner)
	hasChannel := func(r route) bool {
		_, urgency := forChannel(r.Channel, n.Incident)
		return urgency != ""
	}
	switch {
	case len(own) == 0:
		finish(&d, store.DeliveryLogged, "only logged: neither the owner nor default_owner has a route under `owners` in gateway.yaml", now)
	case slices.ContainsFunc(own, hasChannel): // The owner chose this min_severity, so nothing is wrong.
		finish(&d, store.DeliverySkipped, fmt.Sprintf("it is below the min_severity of %s's routes", own[0].owner), now)
	default:
		finish(&d, store.DeliveryLogged, fmt.Sprintf("only logged: %s has no route on these findings' channels", own[0].owner), now)
	}
	return d
}

func finish(d *store.Delivery, state store.DeliveryState, detail string, now time.Time) {
	d.State, d.Detail, d.Finished, d.Due = state, detail, now, time.Time{}
}
