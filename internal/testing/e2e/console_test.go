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

// reader uses the console as a person does, by what its links and buttons say.
type reader struct {
	*testing.T
	tab context.Context
}

func inBrowser[T any](r reader, action chromedp.Action[T]) T {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.tab, rig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	must(r.T, err)
	return result
}

// load takes a step that leads to another page, and returns that page's status.
func (r reader) load(step chromedp.Action[chromedp.Void]) int64 {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.tab, rig.Patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	must(r.T, err)
	return response.Status
}

func (r reader) press(label string) int64 {
	r.Helper()
	return r.load(chromedp.Click(fmt.Sprintf(`(//main//*[self::a or self::button][normalize-space()=%q])[1]`, label)))
}

// sees reloads the page until a part of it holds a text.
func (r reader) sees(part, text string) {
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
	kafka, w := rig.Shared(t), newWatched(t)
	topic := w.topic("renamed", "policy: {null_window: 5s}")
	// Without tokens, the browser's machine is all that the gateway asks for.
	open := kafka.StartGateway(t, rig.GatewayOptions{Contracts: w.contracts})
	guarded := kafka.StartGateway(t, rig.GatewayOptions{Config: w.config, Contracts: w.contracts})
	guarded.WriteConfig(t, fmt.Sprintf("%shttp: {public_url: %q, tokens: [{name: on-call, role: admin, token: %s}]}\n", w.config, guarded.URL, consoleToken))
	r := reader{t, rig.StartBrowser(t)}
	r.load(chromedp.Navigate(guarded.URL))
	r.sees("h1", "Sign in")

	const renamed = 300
	producer := route{kafka, guarded, topic}.franz(t)
	must(t, sendBatch(t, producer, []audit.Record{numbered(1)}, versionOne...))
	var records []audit.Record
	for i := range renamed {
		records = append(records, audit.Record{Value: fmt.Appendf(nil, `{"order_id":%d,"note":"<script>document.title='run'</script>"}`, i)})
	}
	must(t, sendBatch(t, producer, records, versionOne...))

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
	r.sees(".headline", "id was renamed to order_id")

	t.Log("a page of another origin can do nothing, though the browser is signed in")
	wantNoForgery(r, guarded, link+"/acknowledge", http.StatusUnauthorized)
	wantNoForgery(r, open, open.URL+"/topics/"+topic+"/replays", http.StatusForbidden)
	must(t, commandSays(t.Context(), open, 0, `"replays": []`, "dlq", "history", topic, "--json"))
	r.load(chromedp.Navigate(link))
	r.press("Acknowledge")
	r.sees(".timeline", "Acknowledged by on-call")

	t.Log("from there to a dead letter, the drift and the replay")
	r.press("See the dead letters")
	r.load(chromedp.Click(chromedp.CSS("a.letter")))
	r.sees(".failing", `"id" is absent`)
	r.sees(".source", `"note": "<script>document.title='run'</script>"`)
	r.load(chromedp.Navigate(link))
	r.press("Review the change")
	r.press("Accept and remap")
	r.sees("article", "Accepted and remapped by on-call")
	r.press("Go to the dead letters")
	r.press("Replay")
	inBrowser(r, chromedp.WaitVisible(chromedp.CSS(".badge.done"))) // The page follows the replay by itself.
	r.sees("#published", fmt.Sprint(renamed))

	landed := kafka.Read(t, topic)
	if len(landed) != 1+renamed || slices.ContainsFunc(landed, func(record *kgo.Record) bool { return !strings.HasPrefix(string(record.Value), `{"id":`) }) {
		t.Errorf("the topic has %d records, want %d, all with the old name", len(landed), 1+renamed)
	}
}

// wantNoForgery uses a gateway from another port of its host, to which the browser sends the same cookies.
func wantNoForgery(r reader, gateway *rig.Gateway, action string, apiStatus int64) {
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
