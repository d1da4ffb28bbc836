// Package fakes stands in for the paging services, on loopback, for tests and
// the demo. Each fake refuses a request that breaks its service's documented
// format. They share no code with the pager, so that they can catch its faults.
package fakes

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// The services, named as their routes are in gateway.yaml.
const (
	PagerDuty    = "pagerduty"
	Slack        = "slack"
	Teams        = "teams"
	Alertmanager = "alertmanager"
	Webhook      = "webhook"
)

// The credentials that Route writes. The fake webhook checks its signature.
const (
	routingKey    = "fa4e0000000000000000000000000001"
	webhookSecret = "whsec_ZmFrZS13ZWJob29rLXNpZ25pbmctc2VjcmV0"
)

const (
	// maxRequests is how many are remembered. The oldest go first.
	maxRequests = 10_000
	maxBody     = 1 << 20
)

// Request is one call to a service, with the answer that it got.
type Request struct {
	// Inbox tells one route of a service from another.
	Service, Inbox string
	At             time.Time
	Header         http.Header
	Body           []byte
	Status         int
	// Fault says how it broke the service's format. The status is then 400.
	Fault string
	// Text is what a person would read, without markup. PagerDuty's
	// acknowledge and resolve have none.
	Text string
	// Action is trigger, acknowledge or resolve for PagerDuty, firing or resolved
	// for Alertmanager's last alert, and the type of a webhook's event.
	Action string
	// Key is PagerDuty's dedup_key, or the webhook-id.
	Key string
}

// Answer is a reply in place of the usual one.
type Answer struct {
	Status int
	// RetryAfter and Location become those headers, unless they are empty.
	RetryAfter, Location string
	Body                 string
	// Hang answers nothing, until the caller gives up.
	Hang bool
}

type address struct{ service, inbox string }

// Services is all five, on one port.
type Services struct {
	// Now is the services' clock, which a test may replace before the first call.
	Now func() time.Time

	server *http.Server
	base   string

	mu       sync.Mutex
	requests []Request
	scripts  map[address][]Answer
	outages  map[address]Answer
}

// Start listens on a free port of the loopback address.
func Start() (*Services, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the stand-ins for the paging services: %w", err)
	}
	s := &Services{Now: time.Now, base: "http://" + listener.Addr().String(), scripts: map[address][]Answer{}, outages: map[address]Answer{}}
	mux := http.NewServeMux()
	for service, fake := range fakes {
		mux.HandleFunc("POST /"+service+"/{inbox}"+fake.path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, service) })
	}
	s.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }() // It returns at Close.
	return s, nil
}

// Close drops the calls in flight.
func (s *Services) Close() { _ = s.server.Close() }

// URL is the address to give a route. Any plain word will do as the inbox.
func (s *Services) URL(service, inbox string) string { return s.base + "/" + service + "/" + inbox }

// Route is an entry for an owner's list in gateway.yaml, on one line, with any
// further settings, such as "min_severity: info".
func (s *Services) Route(service, inbox string, settings ...string) string {
	keys := []string{fmt.Sprintf("%s: %q", service, s.URL(service, inbox))}
	switch service {
	case PagerDuty:
		// PagerDuty tells routes apart by their keys, so each inbox has its own.
		key := (inbox + routingKey)[:len(routingKey)]
		keys = []string{fmt.Sprintf("pagerduty: %q, url: %q", key, s.URL(service, inbox))}
	case Webhook:
		keys = append(keys, "secret: "+webhookSecret)
	}
	return "{" + strings.Join(append(keys, settings...), ", ") + "}"
}

// Script gives an inbox's next calls these answers, one each.
func (s *Services) Script(service, inbox string, answers ...Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := address{service, inbox}
	s.scripts[at] = append(s.scripts[at], answers...)
}

// Break gives every call to an inbox one answer, once its script has run out,
// until mend is called.
func (s *Services) Break(service, inbox string, answer Answer) (mend func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outages[address{service, inbox}] = answer
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.outages, address{service, inbox})
	}
}

// Requests returns every call to any service, oldest first.
func (s *Services) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Calls returns every call to an inbox, oldest first.
func (s *Services) Calls(service, inbox string) []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Service != service || r.Inbox != inbox })
}

// Pages returns the calls that an inbox accepted, oldest first.
func (s *Services) Pages(service, inbox string) []Request {
	return slices.DeleteFunc(s.Calls(service, inbox), func(r Request) bool { return r.Status/100 != 2 })
}

func (s *Services) serve(w http.ResponseWriter, r *http.Request, service string) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	if err != nil {
		return
	}
	request := Request{Service: service, Inbox: r.PathValue("inbox"), At: s.Now(), Header: r.Header, Body: body}
	answer := fakes[service].accepted
	if err := fakes[service].check(&request); err != nil {
		request.Fault, answer = err.Error(), Answer{Status: http.StatusBadRequest, Body: err.Error()}
	}
	answer = s.record(request, answer)
	if answer.Hang {
		<-r.Context().Done()
		return
	}
	for name, value := range map[string]string{"Retry-After": answer.RetryAfter, "Location": answer.Location} {
		if value != "" {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(answer.Status)
	_, _ = io.WriteString(w, answer.Body)
}

// record returns the answer to give, which a script or an outage may have changed.
func (s *Services) record(request Request, answer Answer) Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := address{request.Service, request.Inbox}
	if script := s.scripts[at]; len(script) > 0 {
		answer, s.scripts[at] = script[0], script[1:]
	} else if outage, broken := s.outages[at]; broken {
		answer = outage
	}
	request.Status = answer.Status
	s.requests = append(s.requests[max(0, len(s.requests)+1-maxRequests):], request)
	return answer
}
