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
	// maxAnswer is how much of an answer is read.
	maxAnswer = 4 << 10
	// longestPause caps what Retry-After can ask for.
	longestPause = time.Hour
	quotaPeriod  = 5 * time.Minute
)

// service is what differs between channels.
type service struct {
	// body returns the request's JSON. It is called with fewer findings until that fits maxBody.
	body    func(route, message) []byte
	maxBody int
	// path is added to the route's URL, unless that ends with it.
	path string
	// sign and explain may be nil. The second finds the cause in an answer's body.
	sign    func(http.Header, route, message, []byte)
	explain func([]byte) string

	// gap is the least time between requests, and throttled the pause after a
	// 429 that names none.
	gap, throttled time.Duration
	// quota is the most pages in each quotaPeriod, or zero without such a limit.
	quota int
	// selfHosted services may answer anything while they are being deployed,
	// so only a refusal of the page itself is final.
	selfHosted bool
	// alerts stay open until they are resolved, and repeats must be sent until then.
	alerts, repeats bool
	sameOnRetry     bool
	// quietOnceAcknowledged services tell nobody of news on an acknowledged alert, so that needs a further alert.
	quietOnceAcknowledged bool
}

var services = map[string]service{
	config.PagerDuty: {
		body: pagerDutyBody, maxBody: 512_000, path: "/v2/enqueue", explain: pagerDutyError,
		gap: 500 * time.Millisecond, throttled: 30 * time.Second, alerts: true, quietOnceAcknowledged: true,
	},
	config.Slack: {body: slackBody, maxBody: 40_000, explain: slackError, gap: time.Second, throttled: 5 * time.Second},
	// Teams counts its 28 KB in UTF-16. A workflow accepts a request before it posts the card,
	// so exceeding the Flow bot's quota would lose pages without any error.
	config.Teams: {body: teamsBody, maxBody: 14_000, gap: time.Second, quota: 25, throttled: 5 * time.Second},
	config.Alertmanager: {
		body: alertmanagerBody, maxBody: 64_000, path: "/api/v2/alerts",
		throttled: firstRetry, selfHosted: true, alerts: true, repeats: true,
	},
	config.Webhook: {body: webhookBody, maxBody: 20_000, sign: signWebhook, throttled: firstRetry, selfHosted: true, sameOnRetry: true},
}

// message is a page as one request carries it.
type message struct {
	page
	delivery int64
	now      time.Time
	// previous is the incident as the route last heard of it, or nil.
	previous *incident.Incident
}

// failure is why a request did not deliver its page. Its cause is put together
// from known words, because errors and answers may repeat the secret URL.
type failure struct {
	cause string
	// final means that trying again cannot help.
	final bool
	// pause is how long the service wants no request at all.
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

// send makes one request, and returns nil if the service took it.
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
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // The status alone decides.
	if response.StatusCode/100 == 2 {
		return nil
	}
	return s.refusal(r, response, answer, p.now())
}

func (s service) refusal(r route, response *http.Response, answer []byte, now time.Time) *failure {
	status := response.StatusCode
	f := &failure{cause: strings.TrimSpace(fmt.Sprintf("it answered %d %s", status, http.StatusText(status)))}
	if s.explain != nil {
		if why := s.explain(answer); why != "" && !reveals(why, r) {
			f.cause += ": " + plain(why, maxName)
		}
	}
	if status/100 == 3 {
		f.cause += "; redirects are not followed, so give the route the final URL"
	}
	switch status {
	case http.StatusBadRequest, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		f.final = true
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusGatewayTimeout:
		f.pause = firstRetry
		if status == http.StatusTooManyRequests {
			f.pause = s.throttled
		}
	default:
		f.final = !s.selfHosted && status < http.StatusInternalServerError && status != http.StatusRequestTimeout
	}
	if pause, named := retryAfter(response.Header.Get("Retry-After"), now); named {
		f.pause = pause
	}
	return f
}

// reveals reports whether a text repeats a route's secret, or a piece of its URL.
func reveals(text string, r route) bool {
	pieces := strings.FieldsFunc(string(r.URL)+"/"+string(r.Secret), func(c rune) bool { return strings.ContainsRune(":/@?&=", c) })
	return slices.ContainsFunc(pieces, func(piece string) bool { return len(piece) > 5 && strings.Contains(text, piece) })
}

// retryAfter reads the header's seconds or date.
func retryAfter(header string, now time.Time) (pause time.Duration, ok bool) {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestPause), true
	}
	at, err := http.ParseTime(header)
	return min(max(at.Sub(now), 0), longestPause), err == nil
}

// unreachable names no host either: with some services the host is the secret.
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

// encode leaves <, > and & as they are, which would otherwise take six bytes each.
func encode[T any](body T) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // Bodies hold only text, integers and recent times.
	return bytes.TrimSpace(buffer.Bytes())
}
