//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/watch/pager/fakes"
)

const consoleToken = "the-token-of-whoever-is-on-call"

// A consoleUser drives the web console in a browser, and finds links and buttons by their visible text.
type consoleUser struct {
	*testing.T
	tab context.Context
}

func inBrowser[T any](r consoleUser, action chromedp.Action[T]) T {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.tab, rig.Timeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	rig.Must(r.T, err)
	return result
}

// load performs a browser action that loads a page, and returns the HTTP status of that page.
func (r consoleUser) load(step chromedp.Action[chromedp.Void]) int64 {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.tab, rig.Timeout)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	rig.Must(r.T, err)
	return response.Status
}

func (r consoleUser) press(label string) int64 {
	r.Helper()
	return r.load(chromedp.Click(fmt.Sprintf(`(//main//*[self::a or self::button][normalize-space()=%q])[1]`, label)))
}

// awaitText reloads the page until the elements that match the CSS selector part contain text.
func (r consoleUser) awaitText(part, text string) {
	r.Helper()
	rig.Eventually(r, fmt.Sprintf("%q in %s", text, part), func(context.Context) error {
		shown := inBrowser(r, chromedp.Evaluate[string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, part)))
		if strings.Contains(shown, text) {
			return nil
		}
		r.load(chromedp.Reload())
		return fmt.Errorf("it says %q", shown)
	})
}

func TestConsole(t *testing.T) {
	t.Parallel()
	kafka, w := rig.Shared(t), newWatchedTopics(t)
	topic := w.topic("renamed", "policy: {null_window: 5s}")
	// A gateway without tokens lets in any browser on its own machine.
	open := kafka.StartGateway(t, rig.GatewayOptions{Contracts: w.contracts})
	guarded := kafka.StartGateway(t, rig.GatewayOptions{Config: w.config, Contracts: w.contracts})
	guarded.WriteConfig(t, fmt.Sprintf("%shttp: {public_url: %q, tokens: [{name: on-call, role: admin, token: %s}]}\n", w.config, guarded.URL, consoleToken))
	r := consoleUser{t, rig.StartBrowser(t)}
	r.load(chromedp.Navigate(guarded.URL))
	r.awaitText("h1", "Sign in")

	const renamed = 300
	producer := fixture{kafka, guarded, topic}.franz(t)
	rig.Must(t, sendBatch(t, producer, []audit.Record{numbered(1)}, versionOne...))
	var records []audit.Record
	for i := range renamed {
		records = append(records, audit.Record{Value: fmt.Appendf(nil, `{"order_id":%d,"note":"<script>document.title='run'</script>"}`, i)})
	}
	rig.Must(t, sendBatch(t, producer, records, versionOne...))

	t.Log("the link in the page leads, by way of signing in, to the incident")
	var link string
	rig.Eventually(t, "a page", func(context.Context) error {
		for _, page := range w.pagers.Calls(fakes.Webhook, topic) {
			link = string(regexp.MustCompile(`http://[^"\\]+/incidents/\d+`).Find(page.Body))
		}
		if link == "" {
			return errors.New("no page has a link")
		}
		return nil
	})
	r.load(chromedp.Navigate(link))
	inBrowser(r, chromedp.SendKeys(chromedp.CSS("[name=token]"), consoleToken))
	r.press("Sign in")
	r.awaitText(".headline", "id was renamed to order_id")

	t.Log("a page of another origin can do nothing, though the browser is signed in")
	wantNoForgery(r, guarded, link+"/acknowledge", http.StatusUnauthorized)
	wantNoForgery(r, open, open.URL+"/topics/"+topic+"/replays", http.StatusForbidden)
	rig.Must(t, checkCommand(t.Context(), open, 0, `"replays": []`, "dlq", "history", topic, "--json"))
	r.load(chromedp.Navigate(link))
	r.press("Acknowledge")
	r.awaitText(".timeline", "Acknowledged by on-call")

	t.Log("from there to a dead letter, the drift and the replay")
	r.press("See the dead letters")
	r.load(chromedp.Click(chromedp.CSS("a.letter")))
	r.awaitText(".failing", `"id" is absent`)
	r.awaitText(".source", `"note": "<script>document.title='run'</script>"`)
	r.load(chromedp.Navigate(link))
	r.press("Review the change")
	r.press("Accept and remap")
	r.awaitText("article", "Accepted and remapped by on-call")
	r.press("Go to the dead letters")
	r.press("Replay")
	inBrowser(r, chromedp.WaitVisible(chromedp.CSS(".badge.done"))) // The page refreshes itself during the replay.
	r.awaitText("#published", fmt.Sprint(renamed))

	written := kafka.Read(t, topic)
	if len(written) != 1+renamed || slices.ContainsFunc(written, func(record *kgo.Record) bool { return !strings.HasPrefix(string(record.Value), `{"id":`) }) {
		t.Errorf("the topic has %d records, want %d, all with the old name", len(written), 1+renamed)
	}
}

// wantNoForgery checks the protection against cross-site requests. It serves a page from another port of the
// gateway's host, because the browser sends the same cookies to every port of a host.
func wantNoForgery(r consoleUser, gateway *rig.Gateway, action string, apiStatus int64) {
	r.Helper()
	foreign := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprintf(w, `<main><form method="post" action="%s"><button>Console</button></form>
			<form method="post" action="%s/api/v1/incidents/1/ack"><button>API</button></form></main>`, action, gateway.URL)
	}))
	defer foreign.Close()
	for button, want := range map[string]int64{"Console": http.StatusForbidden, "API": apiStatus} {
		r.load(chromedp.Navigate(foreign.URL))
		if status := r.press(button); status != want {
			r.Errorf("a foreign form for the %s got %d, want %d", button, status, want)
		}
	}
	r.load(chromedp.Navigate(foreign.URL))
	for _, path := range []string{"/incidents", "/api/v1/incidents"} {
		read := fmt.Sprintf(`fetch(%q, {credentials: "include"}).then(r => r.text(), () => "refused")`, gateway.URL+path)
		if got := inBrowser(r, chromedp.Evaluate[string](read, chromedp.EvalAwaitPromise)); got != "refused" {
			r.Errorf("a foreign script read %s: %s", path, got)
		}
	}
}
