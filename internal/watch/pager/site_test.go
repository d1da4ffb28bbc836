package pager

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"contractgateway/internal/config"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/logtest"
	"contractgateway/internal/watch/pager/fakes"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// site is a store, fake services and one replica, on a clock that the test moves.
type site struct {
	*fakes.Services
	t        *testing.T
	location string
	store    *store.Store
	pager    *Pager
	settings atomic.Pointer[config.Config]
	millis   atomic.Int64
	logged   logtest.Buffer
	opened   int
}

func newSite(t *testing.T) *site {
	t.Parallel()
	services, err := fakes.Start()
	s := &site{Services: services, t: t, location: storetest.Location(t)}
	s.must(err)
	s.Now = s.now
	s.millis.Store(time.Date(2030, 3, 4, 5, 6, 7, 0, time.UTC).UnixMilli())
	s.store = storetest.OpenAt(t, s.location)
	s.configure("")
	s.restart()
	t.Cleanup(func() {
		services.Close()
		for _, r := range services.Requests() {
			if r.Fault != "" {
				t.Errorf("%s refused a request: %s\n%s", r.Service, r.Fault, r.Body)
			}
		}
	})
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) now() time.Time { return time.UnixMilli(s.millis.Load()).UTC() }

func (s *site) replica() *Pager {
	p := New(storetest.OpenAt(s.t, s.location), s.settings.Load, slog.New(slog.NewTextHandler(&s.logged, nil)), nil)
	p.now = s.now
	return p
}

func (s *site) restart() { s.pager = s.replica() }

// configure loads a gateway.yaml.
func (s *site) configure(format string, args ...any) {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "gateway.yaml")
	s.must(os.WriteFile(path, fmt.Appendf(nil, "http: {public_url: 'https://console.example/'}\n"+format, args...), 0o600))
	settings, _, err := config.Load(path)
	s.must(err)
	s.settings.Store(settings)
}

// payments configures the routes of the owner payments.
func (s *site) payments(routes ...string) {
	s.t.Helper()
	s.configure("owners: {payments: [%s]}", strings.Join(routes, ", "))
}

// after advances the clock, and lets the pager send everything that is then due.
func (s *site) after(d time.Duration) {
	s.t.Helper()
	s.millis.Add(d.Milliseconds())
	s.must(s.pager.round(s.t.Context()))
	s.pager.senders.Wait()
}

// steps calls after several times.
func (s *site) steps(times int, each time.Duration) {
	s.t.Helper()
	for range times {
		s.after(each)
	}
}

func (s *site) finding(kind incident.Kind, severity incident.Severity, channels ...string) incident.Finding {
	return incident.Finding{
		Kind: kind, Severity: severity, Channels: channels, Version: "1", Producer: "checkout", Field: "email", Since: s.now(), Records: 4321,
		Summary: "email has " + string(kind), Consumers: []string{"ledger", "mailer"}, Action: "gateway status orders",
	}
}

// open queues the first notice of an incident on a topic of its own, which is critical unless findings are given.
func (s *site) open(findings ...incident.Finding) *incident.Tracked {
	s.t.Helper()
	if findings == nil {
		findings = append(findings, s.finding(incident.NullBreach, incident.Critical))
	}
	s.opened++
	c := &incident.Tracked{Incident: incident.Incident{Topic: fmt.Sprint("orders-", s.opened), Owner: "payments", Opened: s.now(), Findings: findings}}
	s.save(c, incident.Opened)
	return c
}

// save stores an incident, and queues any notice, as the monitor does.
func (s *site) save(c *incident.Tracked, news incident.Event) {
	s.t.Helper()
	for i, f := range c.Findings {
		if f.Severity.AtLeast(c.Severity) {
			c.Severity = f.Severity
		}
		if news == incident.Resolved {
			c.Resolved, c.Findings[i].Cleared = s.now(), s.now()
		}
	}
	s.must(s.store.Tx(s.t.Context(), store.LockIncidents, func(q store.Queries) error {
		return q.SaveCase(s.t.Context(), c, incident.Change{Notify: news}, s.now())
	}))
}

// tell calls save, and then gives the pager one second to deliver.
func (s *site) tell(c *incident.Tracked, news incident.Event, more ...incident.Finding) {
	s.t.Helper()
	c.Findings = append(c.Findings, more...)
	s.save(c, news)
	s.after(time.Second)
}

func (s *site) deliveries(c *incident.Tracked) []store.Delivery {
	s.t.Helper()
	deliveries, err := s.store.Deliveries(s.t.Context(), c.ID)
	s.must(err)
	return deliveries
}

// wantDeliveries takes the beginning of "route event state: detail" for each.
func (s *site) wantDeliveries(c *incident.Tracked, want ...string) {
	s.t.Helper()
	var got []string
	for _, d := range s.deliveries(c) {
		got = append(got, fmt.Sprintf("%s %s %s: %s", d.Route, d.Event, d.State, d.Detail))
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		s.t.Errorf("deliveries are %q, want %q", got, want)
	}
}

// wantPages takes the action of each page that an inbox accepted, or the first word of a chat message.
func (s *site) wantPages(service, inbox string, want ...string) {
	s.t.Helper()
	var got []string
	for _, r := range s.Pages(service, inbox) {
		if r.Action == "" {
			r.Action = strings.Fields(strings.TrimPrefix(r.Text, "Contract Gateway"))[0]
		}
		got = append(got, strings.TrimPrefix(r.Action, "incident."))
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%s/%s has %q, want %q", service, inbox, got, want)
	}
}

var everyService = []string{fakes.PagerDuty, fakes.Slack, fakes.Teams, fakes.Alertmanager, fakes.Webhook}

func (s *site) everyRoute(inbox string) (routes []string) {
	for _, service := range everyService {
		routes = append(routes, s.Route(service, inbox))
	}
	return routes
}
