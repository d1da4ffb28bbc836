//go:build e2e

package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/rig"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the console's pages")

// tour is a signed-in browser at a gateway that has a topic for each story.
type tour struct {
	reader
	kafka   *rig.Cluster
	gateway *rig.Gateway
	topics  map[string]string
}

// longName is a producer's, with nowhere to break a line.
var longName = strings.Repeat("checkoutservice", 5)[:70]

func (u tour) send(story, version, producer string, count int, values ...string) error {
	var records []audit.Record
	for i := range count {
		for _, value := range values {
			records = append(records, audit.Record{Key: fmt.Append(nil, "key-", i), Value: []byte(value)})
		}
	}
	return sendBatch(u.T, route{u.kafka, u.gateway, u.topics[story]}.franz(u.T), records,
		kgo.RecordHeader{Key: "contract-version", Value: []byte(version)}, kgo.RecordHeader{Key: "contract-producer", Value: []byte(producer)})
}

func (u tour) open(path string) int64 { return u.load(chromedp.Navigate(u.gateway.URL + "/" + path)) }

func (u tour) openTopic(story, tab string) { u.open("topics/" + u.topics[story] + tab) }

func (u tour) text(part string) string {
	return inBrowser(u.reader, chromedp.Evaluate[string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, part)))
}

// shows and lacks look at the page as it is, since a reload would take its notice away.
func (u tour) shows(part, text string) {
	u.Helper()
	if shown := u.text(part); !strings.Contains(shown, text) {
		u.Fatalf("%s lacks %q:\n%s", part, text, shown)
	}
}

func (u tour) lacks(part, text string) {
	u.Helper()
	if shown := u.text(part); strings.Contains(shown, text) {
		u.Fatalf("%s has %q:\n%s", part, text, shown)
	}
}

func (u tour) count(selector string) int {
	return inBrowser(u.reader, chromedp.Evaluate[int](fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).length`, selector)))
}

func (u tour) picture(name string) {
	if *screenshots != "" {
		must(u.T, os.WriteFile(filepath.Join(*screenshots, name+".png"), inBrowser(u.reader, chromedp.FullScreenshot(100)), 0o600))
	}
}

func (u tour) signIn() {
	inBrowser(u.reader, chromedp.SendKeys(chromedp.CSS("[name=token]"), consoleToken))
	u.press("Sign in")
}

func TestConsoleTellsTheTruth(t *testing.T) {
	t.Parallel()
	u := tour{reader: reader{t, rig.StartBrowser(t)}, kafka: rig.Shared(t), topics: map[string]string{}}
	contracts := map[string]string{}
	for story, versions := range map[string][]string{
		"versions": {
			"owner: ml\nfields: {email: {type: string, max_null: 90%}}\nconsumers: [{name: old-reader, owner: bi}]",
			"owner: ml\nfields: {email: {type: string, max_null: 1%}}\nconsumers: [{name: new-reader, owner: bi}]",
		},
		"withheld": {"owner: html\nfields: {total: {type: integer, min: 0}}\npolicy: {on_violation: reject}"},
		"observed": {"owner: payments\nfields: {id: integer}\npolicy: {mode: observe}"},
		"paired":   {"owner: payments-risk\nfields: {id: integer, total_price: {type: number, min: 0}}"},
		"drafted":  nil,
		"refused":  nil,
	} {
		u.topics[story] = rig.Name(story)
		u.kafka.CreateTopic(t, u.topics[story], 1, nil)
		for i, text := range versions {
			contracts[fmt.Sprint(story, i, ".yaml")] = fmt.Sprintf("topic: %s\nversion: %d\n%s\n", u.topics[story], i+1, text)
		}
	}
	u.gateway = u.kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts, Config: fmt.Sprintf(
		"http: {tokens: [{name: on-call, role: admin, token: %s}]}\ntopics: [{match: %s, mode: enforce}]\n", consoleToken, u.topics["refused"])})

	must(t, u.send("versions", "1", "web", 200, `{}`, `{"email":"a"}`))
	must(t, u.send("versions", "2", "web", 200, `{"email":"a"}`))
	must(t, u.send("observed", "1", "web", 300, `{"order_id":1}`))
	must(t, u.send("paired", "1", "web", 150, `{"id":1,"total_amount":2}`, `{"id":1,"total_amount":-2}`))
	must(t, u.send("drafted", "1", "web", 300, `{"id":1}`))
	must(t, u.send("drafted", "first", "web", 2, `{"id":77}`))
	if u.send("withheld", "1", longName, 1, `{"total":1}`, `{"total":2}`, `{"total":-1}`) == nil || u.send("refused", "1", "web", 300, `{"id":1}`) == nil {
		t.Fatal("a batch was not rejected")
	}
	inBrowser(u.reader, chromedp.EmulateViewport(1200, 800))
	u.open("")
	u.signIn()
	for _, story := range []func(tour){tour.counts, tour.notices, tour.remapping, tour.drafts, tour.letters, tour.searching, tour.onAPhone} {
		story(u)
	}
}

func (u tour) counts() {
	u.openTopic("versions", "")
	u.sees("figcaption", "600")
	u.picture("topic")
	if u.count("rect.bad") > 0 || u.count("line.limit") != 2 {
		u.Errorf("%d bars are red in %d null plots, want none in one plot for each version", u.count("rect.bad"), u.count("line.limit"))
	}
	u.shows("main", "old-reader")
	u.shows("main", "new-reader")
	u.openTopic("withheld", "")
	u.sees("figcaption", "2 more were good, but rejected with their batch")
}

func (u tour) openIncident(story string) {
	u.open("incidents?topic=" + u.topics[story])
	u.sees(".incidents", u.topics[story])
	u.load(chromedp.Click(chromedp.CSS(".incidents a")))
}

func (u tour) notices() {
	for _, tab := range []string{"", "/drift", "/versions", "/drafts", "/dead-letters"} {
		if status := u.open("topics/no-such-topic" + tab); status != 404 {
			u.Errorf("the tab %q of a topic that does not exist has the status %d", tab, status)
		}
	}
	u.openIncident("withheld")
	u.shows(".headline", "constraint at total (must be at least 0)")
	u.sees(".timeline", "notice for")
	u.Log("the session ends while the page is open")
	incident := inBrowser(u.reader, chromedp.Location())
	u.load(chromedp.Click(chromedp.CSS("header button")))
	inBrowser(u.reader, chromedp.Evaluate[string](fmt.Sprintf(
		`document.querySelector("main").innerHTML = '<form method="post" action="%s/acknowledge"><input name="from" value="%s"><button>Acknowledge</button></form>'`,
		incident, strings.TrimPrefix(incident, u.gateway.URL))))
	u.press("Acknowledge")
	u.shows(".notice", "Your action was not carried out")
	u.signIn()
	u.shows(".notice", "Your action was not carried out")

	u.press("Acknowledge")
	u.shows(".notice", "Acknowledged.")
	u.lacks(".notice", "routes")
	u.Log("a colleague mutes it for longer than this page is about to")
	number := incident[strings.LastIndex(incident, "/")+1:]
	must(u.T, commandSays(u.Context(), u.gateway, 0, "muted until", "incidents", "mute", number, "--for", "7d", "--token", consoleToken))
	if status := u.press("Mute"); status != 409 {
		u.Errorf("a shorter mute from a stale page has the status %d", status)
	}
	u.press("Go back")
	u.press("Unmute")
	u.shows(".notice", "not muted")
	u.picture("incident")
	u.load(chromedp.Reload())
	if u.count(".notice") > 0 {
		u.Errorf("a reload shows the notice %q", u.text(".notice"))
	}
}

func (u tour) remapping() {
	u.openTopic("observed", "/drift")
	u.sees("article", "only once the topic is enforced")
	u.press("Accept and remap")
	u.shows(".notice", "Consumers still get the new name")
	u.lacks("article", "Accepted")

	u.openTopic("paired", "/drift")
	u.sees("article", "It was renamed to")
	u.picture("drift")
	u.press("Pair and remap")
	u.shows("article", "total_price was renamed to total_amount")
	u.press("Show the next version")
	u.shows("main", "Records with the new name already meet version 1 through its alias")
	rig.Eventually(u, "a letter that fails under the alias", func(context.Context) error {
		must(u.T, u.send("paired", "1", "late", 1, `{"id":1,"total_amount":-2}`))
		u.openTopic("paired", "/dead-letters?code=constraint")
		if u.count("a.letter") == 0 {
			return fmt.Errorf("the page says %s", u.text("main"))
		}
		return nil
	})
	u.load(chromedp.Click(chromedp.CSS("a.letter")))
	u.shows(".failing mark", `"total_amount": -2`)
}

func (u tour) drafts() {
	u.openTopic("drafted", "/drafts")
	u.sees("main", "About 2 of the 302 records")
	u.shows("[role=region]", `"id": 77`)
	u.lacks(".card", "not JSON")
	u.picture("draft")
	u.openTopic("refused", "/drafts")
	u.sees("main", "its records are being refused now")
	if u.count(".card .dot") > 0 {
		u.Error("the page gives an all-clear while every record is refused")
	}
}

func (u tour) letters() {
	for _, story := range []string{"refused", "withheld"} {
		u.openTopic(story, "/dead-letters")
		u.shows("#waiting", "none is waiting")
		if u.count(".replay button") > 0 {
			u.Errorf("a replay is offered on the topic %s", story)
		}
	}
	u.openTopic("paired", "/dead-letters?producer=web")
	u.shows("#waiting", "300 are waiting")
	u.picture("letters")
	u.press("Replay")
	inBrowser(u.reader, chromedp.WaitVisible(chromedp.CSS(".badge.done")))
	u.openTopic("paired", "/dead-letters?producer=web")
	u.sees("#waiting", "150 are waiting")
	for query, want := range map[string]int{"key=key-7": 2, "key=key-7&state=waiting": 1, "key=key-7&state=replayed": 1, "state=rejected": 0} {
		u.openTopic("paired", "/dead-letters?"+query)
		if u.count("a.letter") != want {
			u.Errorf("%s finds %d letters, want %d", query, u.count("a.letter"), want)
		}
	}
}

func (u tour) searching() {
	for address, story := range map[string]string{
		"?owner=payments": "observed", "?q=ml": "versions", "incidents?owner=payments-risk": "paired",
		"incidents?q=" + longName: "withheld", "incidents?q=drift+total_price&all=1": "paired",
	} {
		u.open(address)
		found := u.text("tbody th, main > .incidents strong")
		for other, topic := range u.topics {
			if slices.Contains(strings.Fields(found), topic) != (other == story) {
				u.Errorf("%s finds %q, want only %s", address, found, u.topics[story])
				break
			}
		}
	}
	u.open("")
	u.picture("overview")
}

func (u tour) onAPhone() {
	const width = 360
	inBrowser(u.reader, chromedp.EmulateViewport(width, 740))
	fits := func() {
		if wide := inBrowser(u.reader, chromedp.Evaluate[int](`document.documentElement.scrollWidth`)); wide > width {
			u.Errorf("%s is %d pixels wide", inBrowser(u.reader, chromedp.Location()), wide)
		}
	}
	topic := "topics/" + u.topics["withheld"]
	for _, address := range []string{
		"", "incidents", "drift", "drift/check", "dead-letters", "drafts", "rollout", topic, topic + "/drafts",
		topic + "/dead-letters/0:0", topic + "/dead-letters?producer=" + longName,
	} {
		u.open(address)
		fits()
	}
	u.picture("phone-letters")
	u.openIncident("withheld")
	fits()
	u.picture("phone-incident")
}
