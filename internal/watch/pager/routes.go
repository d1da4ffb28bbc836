package pager

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"contractgateway/internal/config"
)

// maxRemoved limits how many routes are remembered after they were removed from gateway.yaml.
const maxRemoved = 1000

// route is one paging destination of an owner.
type route struct {
	config.Route
	owner string
	// name is unique among the owner's routes. key identifies the destination across all owners.
	name, key string
}

// routeTable holds the routes of one version of the settings. It is immutable.
type routeTable struct {
	settings *config.Config
	byOwner  map[string][]route
	byKey    map[string]route
	// removed holds the routes of earlier settings, oldest first, because they may still have an alert to resolve.
	removed []route
}

func newRouteTable(settings *config.Config) *routeTable {
	t := &routeTable{settings: settings, byOwner: map[string][]route{}, byKey: map[string]route{}}
	for _, owner := range slices.Sorted(maps.Keys(settings.Owners)) {
		counts := map[string]int{}
		for _, configured := range settings.Owners[owner] {
			r := route{Route: configured, owner: owner, name: configured.Channel, key: routeKey(configured)}
			counts[r.Channel]++
			if counts[r.Channel] > 1 {
				r.name = fmt.Sprintf("%s #%d", r.Channel, counts[r.Channel])
			}
			t.byOwner[owner], t.byKey[r.key] = append(t.byOwner[owner], r), r
		}
	}
	return t
}

// routeKey returns a digest of a route's destination. It leaves out passwords and signing keys, because they
// may be short enough to guess from a digest, and because they can change while the destination stays the same.
func routeKey(r config.Route) string {
	place := string(r.URL)
	if r.Channel == config.PagerDuty {
		place = string(r.Secret)
	} else if u, err := url.Parse(place); err == nil {
		u.User = nil
		place = u.String()
	}
	digest := sha256.Sum256([]byte(r.Channel + " " + place))
	return hex.EncodeToString(digest[:8])
}

// follow returns the route table for settings. That is t itself if the relevant settings
// have not changed. t may be nil.
func (t *routeTable) follow(settings *config.Config) *routeTable {
	if t == nil {
		return newRouteTable(settings)
	}
	if t.settings.Rules.DefaultOwner == settings.Rules.DefaultOwner && t.settings.HTTP.PublicURL == settings.HTTP.PublicURL &&
		maps.EqualFunc(t.settings.Owners, settings.Owners, slices.Equal) {
		return t
	}
	next := newRouteTable(settings)
	for _, r := range slices.AppendSeq(slices.Clone(t.removed), maps.Values(t.byKey)) {
		if _, kept := next.byKey[r.key]; !kept {
			next.removed = append(next.removed, r)
		}
	}
	next.removed = next.removed[max(0, len(next.removed)-maxRemoved):]
	return next
}

// of returns an owner's routes, or those of default_owner if it has none.
func (t *routeTable) of(owner string) []route {
	if routes := t.byOwner[owner]; len(routes) > 0 {
		return routes
	}
	return t.byOwner[t.settings.Rules.DefaultOwner]
}

// find looks for the route with this key among the owner's routes, and then among all routes.
func (t *routeTable) find(owner, key string) (route, bool) {
	if r, found := withKey(t.byOwner[owner], key); found {
		return r, true
	}
	r, found := t.byKey[key]
	return r, found
}

func withKey(routes []route, key string) (route, bool) {
	if i := slices.IndexFunc(routes, func(r route) bool { return r.key == key }); i >= 0 {
		return routes[i], true
	}
	return route{}, false
}
