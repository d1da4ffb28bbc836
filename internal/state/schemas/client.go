package schemas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/time/rate"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/logonce"
	"contractgateway/internal/config"
)

const (
	// requestsPerSecond is a third of what Confluent Cloud allows all the clients of one registry.
	requestsPerSecond = 25
	requestTimeout    = 5 * time.Second
	firstBackoff      = 500 * time.Millisecond
	maxBackoff        = 8 * time.Second
	// schemaNotFound is the error code for an unknown id, and for an unknown GUID too.
	schemaNotFound = 40403
)

var (
	errUnknown  = errors.New("the Schema Registry does not know the schema")
	errTooLarge = errors.New("the schema is too large")
	// errRefused concerns one request, so it does not hold up the others as errOutage does.
	errRefused = errors.New("the Schema Registry refused a request")
	errOutage  = errors.New("cannot read from the Schema Registry")
)

// client sends requests to the Schema Registry at a limited rate, and backs off while the registry is down.
type client struct {
	servers   []*sr.Client
	transport *transport
	context   string
	limiter   *rate.Limiter
	// preferred is the server that answered last.
	preferred atomic.Int64
	failing   atomic.Bool
	outages   logonce.Log
	refusals  logonce.Log

	mu      sync.Mutex
	outage  error
	backoff time.Duration
	retryAt time.Time
}

func newClient(settings config.SchemaRegistry, log *slog.Logger) (*client, error) {
	if len(settings.URLs) == 0 {
		return nil, hint.With(errors.New("the Schema Registry has no URL"), "set schema_registry.url")
	}
	t, err := newTransport(settings, log)
	if err != nil {
		return nil, err
	}
	c := &client{
		transport: t, context: settings.Context, limiter: rate.NewLimiter(requestsPerSecond, requestsPerSecond),
		outages: logonce.Log{Logger: log, Recovered: "the Schema Registry answers again"}, refusals: logonce.Log{Logger: log},
	}
	// Each server has its own sr.Client, because one client would not move on from a server that answers with an error.
	for _, address := range settings.URLs {
		server, err := sr.NewClient(sr.URLs(address), sr.UserAgent("contract-gateway"),
			sr.HTTPClient(&http.Client{Transport: t, Timeout: requestTimeout, CheckRedirect: refuseRedirect}))
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, server)
	}
	return c, nil
}

// get decodes the response of the first server that is up.
func get[T any](ctx context.Context, c *client, path string, params ...sr.Param) (response T, err error) {
	ctx = sr.WithParams(ctx, params...)
	first := int(c.preferred.Load())
	var pause time.Duration
	for i := range c.servers {
		err = c.awaitTurn(ctx)
		if err != nil {
			return response, err
		}
		server := (first + i) % len(c.servers)
		err = classify(c.servers[server].Do(ctx, http.MethodGet, path, nil, &response), isOptional(path))
		if !errors.Is(err, errOutage) {
			c.preferred.Store(int64(server))
			break
		}
		busy, ok := errors.AsType[*busyError](err)
		if ok && busy.delay > pause {
			pause = busy.delay
		}
		if ok && busy.status == http.StatusTooManyRequests { // The servers share one rate limit.
			break
		}
	}
	if ctx.Err() == nil {
		c.record(err, pause)
	}
	return response, err
}

func (c *client) awaitTurn(ctx context.Context) error {
	err := c.backingOff()
	if err != nil {
		return err
	}
	if c.limiter.Wait(ctx) != nil {
		return errLimited
	}
	return c.backingOff()
}

// backingOff returns the last failure until the next attempt is due.
func (c *client) backingOff() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.retryAt) {
		return c.outage
	}
	return nil
}

// record notes the outcome of a request. pause is what the Schema Registry asked for, if anything.
func (c *client) record(err error, pause time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	switch {
	case errors.Is(err, errOutage):
		if !now.Before(c.retryAt) { // Requests that fail together count once.
			c.backoff = min(max(2*c.backoff, firstBackoff), maxBackoff)
			c.retryAt = now.Add(c.backoff)
		}
		if now.Add(pause).After(c.retryAt) {
			c.retryAt = now.Add(pause)
		}
		c.outage = err
		c.failing.Store(true)
		c.outages.Result("new schema ids cannot be looked up; "+hint.Of(err), err)
	case !now.Before(c.retryAt):
		c.backoff = 0
		c.failing.Store(false)
		c.outages.Report()
	}
}

// isOptional reports whether a path is one of the calls that a registry without contexts may lack.
func isOptional(path string) bool {
	return strings.HasSuffix(path, "/versions") || strings.HasSuffix(path, "/ids")
}

// classify never repeats a response's body, because a proxy's error page may hold the request's credentials.
func classify(err error, optional bool) error {
	if err == nil {
		return nil
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	if tooLarge {
		return errTooLarge
	}
	response, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return hint.With(fmt.Errorf("%w: %w", errOutage, withoutURL(err)), cmp.Or(hint.Of(err), "check that the Schema Registry is up, and check schema_registry.url and tls"))
	}
	kind, remedy := errOutage, "check the Schema Registry's health"
	switch status := response.StatusCode; {
	case status == http.StatusNotFound && response.ErrorCode == schemaNotFound:
		return errUnknown
	case status == http.StatusUnauthorized:
		remedy = "check the credentials in schema_registry"
	case status == http.StatusForbidden:
		kind, remedy = errRefused, "let the gateway's user read the topic's subject, and the subjects that its schemas refer to"
	case status == http.StatusTooManyRequests:
		remedy = "wait, or raise the Schema Registry's rate limit"
	case status < http.StatusInternalServerError:
		remedy = "check that schema_registry.url, with its path, is the root of a Confluent-compatible API"
		// Only the registry itself sends codes such as 40401. A plain 404 comes from a wrong URL, which is an outage.
		if optional || response.ErrorCode/100 == status || status == http.StatusBadRequest || status == http.StatusRequestURITooLong {
			kind = errRefused
		}
	}
	return hint.With(fmt.Errorf("%w: it answered with status %d and error code %d", kind, response.StatusCode, response.ErrorCode), remedy)
}

// withoutURL removes the wrappers that name the request's URL, because its id may be part of a record's value.
func withoutURL(err error) error {
	for strings.Contains(err.Error(), "/schemas/") {
		err = errors.Unwrap(err)
		if err == nil {
			return errors.New("the request failed")
		}
	}
	return err
}
