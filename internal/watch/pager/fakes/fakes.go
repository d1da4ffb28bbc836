// Package fakes runs fake paging services on loopback, for tests and the demo. Each fake refuses a request that
// breaks its service's documented format. The fakes share no code with the pager, so that they can catch its bugs.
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
	// maxRequests is how many requests are remembered. The oldest are dropped first.
	maxRequests = 10_000
	maxBody     = 1 << 20
)

// Request is one request to a service, with the status of its response.
type Request struct {
	// Inbox distinguishes several routes to the same service.
	Service, Inbox string
	At             time.Time
	Header         http.Header
	Body           []byte
	Status         int
	// Fault says how the request broke the service's format. The status is then 400.
	Fault string
	// Text is what a person would read, without markup. It is empty for PagerDuty's acknowledge and resolve.
	Text string
	// Action is trigger, acknowledge or resolve for PagerDuty, firing or resolved
	// for Alertmanager's last alert, and the type of a webhook's event.
	Action string
	// Key is PagerDuty's dedup_key, or the webhook-id.
	Key string
}

// Response is a response that a fake gives instead of its usual one.
type Response struct {
	Status int
	// RetryAfter and Location become those headers, unless they are empty.
	RetryAfter, Location string
	Body                 string
	// Hang sends no response, and waits until the client disconnects.
	Hang bool
}

type address struct{ service, inbox string }

// Services serves all five fakes on one port.
type Services struct {
	// Now is the services' clock. A test may replace it before the first request.
	Now func() time.Time

	server *http.Server
	base   string

	mu       sync.Mutex
	requests []Request
	scripts  map[address][]Response
	outages  map[address]Response
}

// Start listens on a free port of the loopback address.
func Start() (*Services, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the stand-ins for the paging services: %w", err)
	}
	s := &Services{Now: time.Now, base: "http://" + listener.Addr().String(), scripts: map[address][]Response{}, outages: map[address]Response{}}
	mux := http.NewServeMux()
	for service, fake := range fakes {
		mux.HandleFunc("POST /"+service+"/{inbox}"+fake.path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, service) })
	}
	s.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }() // It returns at Close.
	return s, nil
}

// Close stops the server, and drops the requests in flight.
func (s *Services) Close() { _ = s.server.Close() }

// URL returns the URL for a route. The inbox can be any plain word.
func (s *Services) URL(service, inbox string) string { return s.base + "/" + service + "/" + inbox }

// Route returns a one-line entry for an owner's routes in gateway.yaml, with any extra
// settings, such as "min_severity: info".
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

// Script sets the responses to an inbox's next requests, one for each request.
func (s *Services) Script(service, inbox string, responses ...Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := address{service, inbox}
	s.scripts[at] = append(s.scripts[at], responses...)
}

// Break makes an inbox give the same response to every request until restore is called.
// Responses set by Script come first.
func (s *Services) Break(service, inbox string, response Response) (restore func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outages[address{service, inbox}] = response
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.outages, address{service, inbox})
	}
}

// Requests returns every request to any service, oldest first.
func (s *Services) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Calls returns every request to an inbox, oldest first.
func (s *Services) Calls(service, inbox string) []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Service != service || r.Inbox != inbox })
}

// Pages returns the requests that an inbox accepted, oldest first.
func (s *Services) Pages(service, inbox string) []Request {
	return slices.DeleteFunc(s.Calls(service, inbox), func(r Request) bool { return r.Status/100 != 2 })
}

func (s *Services) serve(w http.ResponseWriter, r *http.Request, service string) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	if err != nil {
		return
	}
	request := Request{Service: service, Inbox: r.PathValue("inbox"), At: s.Now(), Header: r.Header, Body: body}
	response := fakes[service].accepted
	if err := fakes[service].check(&request); err != nil {
		request.Fault, response = err.Error(), Response{Status: http.StatusBadRequest, Body: err.Error()}
	}
	response = s.record(request, response)
	if response.Hang {
		<-r.Context().Done()
		return
	}
	for name, value := range map[string]string{"Retry-After": response.RetryAfter, "Location": response.Location} {
		if value != "" {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(response.Status)
	_, _ = io.WriteString(w, response.Body)
}

// record stores a request, and returns the response to send, which Script or Break may have replaced.
func (s *Services) record(request Request, response Response) Response {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := address{request.Service, request.Inbox}
	if script := s.scripts[at]; len(script) > 0 {
		response, s.scripts[at] = script[0], script[1:]
	} else if outage, broken := s.outages[at]; broken {
		response = outage
	}
	request.Status = response.Status
	s.requests = append(s.requests[max(0, len(s.requests)+1-maxRequests):], request)
	return response
}
