package pager

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"contractgateway/internal/config"
	"contractgateway/internal/health/incident"
)

const (
	requestTimeout = 15 * time.Second
	// maxResponse is how many bytes of a response are read.
	maxResponse = 4 << 10
	// longestPause limits the delay that a Retry-After header can set.
	longestPause = time.Hour
	quotaPeriod  = 5 * time.Minute
)

// service describes the paging service behind one channel.
type service struct {
	// body returns the request's JSON. It is called again with fewer findings until the result fits in maxBody bytes.
	body    func(route, message) []byte
	maxBody int
	// path is appended to the route's URL, unless the URL already ends with it.
	path string
	// sign and explain may be nil. explain extracts the cause of a failure from a response body.
	sign    func(http.Header, route, message, []byte)
	explain func([]byte) string

	// minInterval is the least time between requests. throttled is the pause after a 429 response without Retry-After.
	minInterval, throttled time.Duration
	// quota is the most pages in each quotaPeriod, or zero without such a limit.
	quota int
	// selfHosted means that the service may return any status while it is being deployed. So a
	// failure is final only if the status refuses the page itself.
	selfHosted bool
	// alerts means that a page opens an alert, which stays open until it is resolved. repeats means that the
	// alert must be sent again until then. sameOnRetry means that every retry must carry the same content.
	alerts, repeats bool
	sameOnRetry     bool
	// quietOnceAcknowledged means that an update to an acknowledged alert notifies nobody, so an
	// update must open a new alert.
	quietOnceAcknowledged bool
}

var services = map[string]service{
	config.PagerDuty: {
		body: pagerDutyBody, maxBody: 512_000, path: "/v2/enqueue", explain: pagerDutyError,
		minInterval: 500 * time.Millisecond, throttled: 30 * time.Second, alerts: true, quietOnceAcknowledged: true,
	},
	config.Slack: {body: slackBody, maxBody: 40_000, explain: slackError, minInterval: time.Second, throttled: 5 * time.Second},
	// Teams measures its 28 KB limit in UTF-16. A Teams workflow accepts a request before it
	// posts the card, so exceeding the Flow bot's quota would lose pages without any error.
	config.Teams: {body: teamsBody, maxBody: 14_000, minInterval: time.Second, quota: 25, throttled: 5 * time.Second},
	config.Alertmanager: {
		body: alertmanagerBody, maxBody: 64_000, path: "/api/v2/alerts",
		throttled: firstRetry, selfHosted: true, alerts: true, repeats: true,
	},
	config.Webhook: {body: webhookBody, maxBody: 20_000, sign: signWebhook, throttled: firstRetry, selfHosted: true, sameOnRetry: true},
}

// message is a page with the details of one request.
type message struct {
	page
	delivery int64
	now      time.Time
	// previous is the incident as it was in the route's last page, or nil.
	previous *incident.Incident
}

// failure says why a request did not deliver its page. The cause is built from known words,
// because raw errors and responses may contain the secret URL.
type failure struct {
	cause string
	// final means that trying again cannot help.
	final bool
	// pause is how long the route must send no request at all.
	pause time.Duration
}

func (f *failure) Error() string { return f.cause }

func newClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 30 * time.Second, ForceAttemptHTTP2: true},
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// send makes one request, and returns nil if the service accepted it.
func (p *Pager) send(ctx context.Context, r route, m message) *failure {
	s := services[r.Channel]
	body := s.body(r, m)
	for len(body) > s.maxBody && m.shorten() {
		body = s.body(r, m)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(r.URL), bytes.NewReader(body))
	if err != nil {
		return &failure{cause: "the route's URL cannot be used", final: true}
	}
	if s.path != "" {
		request.URL.Path = strings.TrimSuffix(strings.TrimRight(request.URL.Path, "/"), s.path) + s.path
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", source)
	if s.sign != nil {
		s.sign(request.Header, r, m, body)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return &failure{cause: unreachable(err)}
	}
	defer response.Body.Close()
	responseBody, _ := io.ReadAll(io.LimitReader(response.Body, maxResponse)) // The status alone decides success, so a read error is ignored.
	if response.StatusCode/100 == 2 {
		return nil
	}
	return s.refusal(r, response, responseBody, p.now())
}

func (s service) refusal(r route, response *http.Response, responseBody []byte, now time.Time) *failure {
	status := response.StatusCode
	f := &failure{cause: strings.TrimSpace(fmt.Sprintf("it answered %d %s", status, http.StatusText(status)))}
	if s.explain != nil {
		why := s.explain(responseBody)
		if why != "" && !revealsSecret(why, r) {
			f.cause += ": " + printable(why, maxName)
		}
	}
	if status/100 == 3 {
		f.cause += "; redirects are not followed, so give the route the final URL"
	}
	switch status {
	case http.StatusBadRequest, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		f.final = true
	case http.StatusTooManyRequests:
		f.pause = s.throttled
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		f.pause = firstRetry
	default:
		f.final = !s.selfHosted && status < http.StatusInternalServerError && status != http.StatusRequestTimeout
	}
	if pause, named := retryAfter(response.Header.Get("Retry-After"), now); named {
		f.pause = pause
	}
	return f
}

// revealsSecret reports whether a text contains a route's secret, or a piece of its URL.
func revealsSecret(text string, r route) bool {
	pieces := strings.FieldsFunc(string(r.URL)+"/"+string(r.Secret), func(c rune) bool { return strings.ContainsRune(":/@?&=", c) })
	return slices.ContainsFunc(pieces, func(piece string) bool { return len(piece) > 5 && strings.Contains(text, piece) })
}

// retryAfter parses a Retry-After header, which holds either seconds or a date.
func retryAfter(header string, now time.Time) (pause time.Duration, ok bool) {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestPause), true
	}
	at, err := http.ParseTime(header)
	return min(max(at.Sub(now), 0), longestPause), err == nil
}

// unreachable describes a network error without naming the host, because for some services the host is the secret.
func unreachable(err error) string {
	if timeout, ok := errors.AsType[*url.Error](err); ok && timeout.Timeout() {
		return "it did not answer in time"
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name cannot be resolved"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its TLS certificate is not trusted, has expired or is for another name"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return "it cannot be reached: " + errno.Error()
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return "it speaks plain HTTP, but the route's URL starts with https"
	case errors.Is(err, context.Canceled):
		return "the request was cut short"
	default:
		return "the connection ended without an HTTP answer"
	}
}

// encode returns JSON without escaping <, > and &, which would otherwise take six bytes each.
func encode[T any](body T) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // Bodies hold only text, integers and recent times.
	return bytes.TrimSpace(buffer.Bytes())
}
