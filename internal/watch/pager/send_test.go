package pager

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/watch/pager/fakes"
)

// The test vector is published with Standard Webhooks' libraries.
func TestSignature(t *testing.T) {
	key, _ := base64.StdEncoding.DecodeString("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	got := signature(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`))
	if got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Errorf("got %s", got)
	}
}

// awkward returns an incident that has the given text in every field that a user can choose.
func awkward(text string, findings int, now time.Time) incident.Incident {
	i := incident.Incident{ID: 1, Topic: text, Owner: text, AcknowledgedBy: text, Severity: incident.Critical, Opened: now}
	for range findings {
		f := incident.Finding{Kind: incident.Violations, Severity: incident.Critical, Since: now, Summary: text + " is required", Version: text, Producer: text, Field: text, Action: text}
		for range findings {
			f.Consumers = append(f.Consumers, text)
		}
		i.Findings = append(i.Findings, f)
	}
	return i
}

// sendAwkward sends the incident to the fakes, which fail the test on unescaped markup or an exceeded limit.
func (s *site) sendAwkward(text string, findings int, event incident.Event) {
	s.t.Helper()
	n := incident.Notice{Event: event, At: s.now(), Incident: awkward(text, findings, s.now())}
	for _, r := range newRouteTable(s.settings.Load()).of("payments") {
		if failed := s.pager.send(s.t.Context(), r, message{page: compose(n, "https://console.example"), now: s.now()}); failed != nil {
			s.t.Errorf("%s: %s", r.name, failed.cause)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	s := newSite(t)
	s.payments(s.everyRoute("a")...)
	const name = "<!channel> <@U1> &lt; **b** [a](http://b)"
	s.sendAwkward(name+"{{{DATE(x)}}\nNext: rm\u202e", 1, incident.Opened)
	for _, service := range everyService {
		text := s.Pages(service, "a")[0].Text
		if !strings.Contains(strings.ReplaceAll(text, zeroWidthSpace, ""), name+`{{{DATE(x)}}\nNext: rm\u202e is required`) {
			t.Errorf("%s shows %q", service, text)
		}
	}
	if slack, alert := string(s.Pages(fakes.Slack, "a")[0].Body), s.Pages(fakes.Alertmanager, "a")[0].Text; strings.Contains(slack+alert, "<!") {
		t.Errorf("the channel would be mentioned by %s or by %s", slack, alert)
	}
}

func TestHugeIncidentsFitEveryService(t *testing.T) {
	s := newSite(t)
	s.payments(s.everyRoute("a")...)
	for _, piece := range []string{"&", `"`, "\x00", "\xff", "{", "<", "😀"} {
		for _, event := range []incident.Event{incident.Opened, incident.Acknowledged, incident.Resolved} {
			s.sendAwkward(strings.Repeat(piece, 5000), 60, event)
		}
	}
	for service, want := range map[string]string{fakes.Slack: "And 50 more", fakes.Webhook: "more: gateway incidents show 1"} {
		if text := s.Pages(service, "a")[0].Text; !strings.Contains(text, want) {
			t.Errorf("%s lacks %q: %s", service, want, text)
		}
	}
}

func FuzzPlain(f *testing.F) {
	f.Add("a\nb\xff😀\u202e", uint8(7))
	f.Fuzz(func(t *testing.T, text string, extra uint8) {
		limit := len("…") + int(extra)
		got := printable(text, limit)
		if len(got) > limit || !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsGraphic(r) }) || printable(got, limit) != got {
			t.Errorf("plain(%q, %d) = %q", text, limit, got)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 3, 4, 5, 6, 7, 0, time.UTC)
	for header, want := range map[string]string{
		"0": "0s true", "120": "2m0s true", "99999999999999999999": "1h0m0s true", "": "0s false", "-1": "0s false", "soon": "0s false",
		"Mon, 04 Mar 2030 05:06:37 GMT": "30s true", "Mon, 04 Mar 2030 05:00:00 GMT": "0s true",
	} {
		if got := fmt.Sprint(retryAfter(header, now)); got != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
	}
}

func TestNoSecretIsStoredOrShown(t *testing.T) {
	const secret = "hunter2secret"
	s := newSite(t)
	closed, untrusted := httptest.NewServer(nil), httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed.Close()
	s.payments(append(s.everyRoute(secret),
		fmt.Sprintf("{slack: '%s/%s'}", closed.URL, secret),
		fmt.Sprintf("{teams: '%s/x?sig=%s'}", untrusted.URL, secret),
		fmt.Sprintf("{webhook: '%s'}", strings.Replace(s.URL(fakes.Webhook, "a"), "http://", "https://u:"+secret+"@", 1)))...)
	key := string(s.settings.Load().Owners["payments"][0].Secret)
	for _, service := range everyService {
		s.Break(service, secret, fakes.Response{Status: 400, Body: fmt.Sprintf(`{"errors": ["%s is invalid"], "path": %q}`, key, s.URL(service, secret))})
	}
	c := s.open()
	s.after(0)
	s.wantDeliveries(c, "pagerduty opened failed", "slack opened failed", "teams opened failed", "alertmanager opened failed", "webhook opened failed",
		"slack #2 opened pending: it cannot be reached", "teams #2 opened pending: its TLS certificate", "webhook #2 opened pending: it speaks plain HTTP")

	everything := fmt.Sprintf("%+v %+v", s.deliveries(c), s.pager.Test(t.Context(), "payments", "ci")) + s.logged.String()
	if path, sqlite := strings.CutPrefix(s.location, "sqlite:"); sqlite {
		files, _ := filepath.Glob(path + "*")
		for _, file := range files {
			data, err := os.ReadFile(file)
			s.must(err)
			everything += string(data)
		}
	}
	for _, hidden := range []string{secret, "127.0.0.1", "fake-webhook-signing-secret"} {
		if strings.Contains(everything, hidden) {
			t.Errorf("%q is stored or shown", hidden)
		}
	}
}

func TestUnreachableNamesNoHost(t *testing.T) {
	for _, cause := range []error{&net.DNSError{Name: "hunter2.example"}, tls.RecordHeaderError{Msg: "hunter2"}, fmt.Errorf("malformed HTTP response %q", "hunter2")} {
		if got := unreachable(&url.Error{Op: "Post", URL: "https://hunter2.example/hunter2", Err: cause}); strings.Contains(got, "hunter2") {
			t.Errorf("got %q", got)
		}
	}
}
