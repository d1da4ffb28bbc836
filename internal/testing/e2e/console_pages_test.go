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

// A consoleFixture is a browser that is signed in to a gateway. The gateway has one topic for each scenario.
type consoleFixture struct {
	consoleUser
	kafka   *rig.Cluster
	gateway *rig.Gateway
	topics  map[string]string
}

// longName is a producer name with no place for a line break.
var longName = strings.Repeat("checkoutservice", 5)[:70]

func (u consoleFixture) send(scenario, version, producer string, count int, values ...string) error {
	var records []audit.Record
	for i := range count {
		for _, value := range values {
			records = append(records, audit.Record{Key: fmt.Append(nil, "key-", i), Value: []byte(value)})
		}
	}
	return sendBatch(u.T, fixture{u.kafka, u.gateway, u.topics[scenario]}.franz(u.T), records,
		kgo.RecordHeader{Key: "contract-version", Value: []byte(version)}, kgo.RecordHeader{Key: "contract-producer", Value: []byte(producer)})
}

func (u consoleFixture) open(path string) int64 {
	return u.load(chromedp.Navigate(u.gateway.URL + "/" + path))
}

func (u consoleFixture) openTopic(scenario, tab string) { u.open("topics/" + u.topics[scenario] + tab) }

func (u consoleFixture) text(part string) string {
	return inBrowser(u.consoleUser, chromedp.Evaluate[string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, part)))
}

// wantText checks the page without reloading it, because a reload would clear the page's notice.
func (u consoleFixture) wantText(part, text string) {
	u.Helper()
	if shown := u.text(part); !strings.Contains(shown, text) {
		u.Fatalf("%s lacks %q:\n%s", part, text, shown)
	}
}

func (u consoleFixture) wantNoText(part, text string) {
	u.Helper()
	if shown := u.text(part); strings.Contains(shown, text) {
		u.Fatalf("%s has %q:\n%s", part, text, shown)
	}
}

func (u consoleFixture) count(selector string) int {
	return inBrowser(u.consoleUser, chromedp.Evaluate[int](fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).length`, selector)))
}

func (u consoleFixture) screenshot(name string) {
	if *screenshots != "" {
		rig.Must(u.T, os.WriteFile(filepath.Join(*screenshots, name+".png"), inBrowser(u.consoleUser, chromedp.FullScreenshot(100)), 0o600))
	}
}

func (u consoleFixture) signIn() {
	inBrowser(u.consoleUser, chromedp.SendKeys(chromedp.CSS("[name=token]"), consoleToken))
	u.press("Sign in")
}

func TestConsolePagesAreAccurate(t *testing.T) {
	t.Parallel()
	u := consoleFixture{consoleUser: consoleUser{t, rig.StartBrowser(t)}, kafka: rig.Shared(t), topics: map[string]string{}}
	contracts := map[string]string{}
	for scenario, versions := range map[string][]string{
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
		u.topics[scenario] = rig.Name(scenario)
		u.kafka.CreateTopic(t, u.topics[scenario], 1, nil)
		for i, text := range versions {
			contracts[fmt.Sprint(scenario, i, ".yaml")] = fmt.Sprintf("topic: %s\nversion: %d\n%s\n", u.topics[scenario], i+1, text)
		}
	}
	u.gateway = u.kafka.StartGateway(t, rig.GatewayOptions{Contracts: contracts, Config: fmt.Sprintf(
		"http: {tokens: [{name: on-call, role: admin, token: %s}]}\ntopics: [{match: %s, mode: enforce}]\n", consoleToken, u.topics["refused"])})

	rig.Must(t, u.send("versions", "1", "web", 200, `{}`, `{"email":"a"}`))
	rig.Must(t, u.send("versions", "2", "web", 200, `{"email":"a"}`))
	rig.Must(t, u.send("observed", "1", "web", 300, `{"order_id":1}`))
	rig.Must(t, u.send("paired", "1", "web", 150, `{"id":1,"total_amount":2}`, `{"id":1,"total_amount":-2}`))
	rig.Must(t, u.send("drafted", "1", "web", 300, `{"id":1}`))
	rig.Must(t, u.send("drafted", "first", "web", 2, `{"id":77}`))
	if u.send("withheld", "1", longName, 1, `{"total":1}`, `{"total":2}`, `{"total":-1}`) == nil || u.send("refused", "1", "web", 300, `{"id":1}`) == nil {
		t.Fatal("a batch was not rejected")
	}
	inBrowser(u.consoleUser, chromedp.EmulateViewport(1200, 800))
	u.open("")
	u.signIn()
	for _, scenario := range []func(consoleFixture){consoleFixture.counts, consoleFixture.notices, consoleFixture.remapping, consoleFixture.drafts, consoleFixture.letters, consoleFixture.searching, consoleFixture.onAPhone} {
		scenario(u)
	}
}

func (u consoleFixture) counts() {
	u.openTopic("versions", "")
	u.awaitText("figcaption", "600")
	u.screenshot("topic")
	if u.count("rect.bad") > 0 || u.count("line.limit") != 2 {
		u.Errorf("%d bars are red in %d null plots, want none in one plot for each version", u.count("rect.bad"), u.count("line.limit"))
	}
	u.wantText("main", "old-reader")
	u.wantText("main", "new-reader")
	u.openTopic("withheld", "")
	u.awaitText("figcaption", "2 more were good, but rejected with their batch")
}

func (u consoleFixture) openIncident(scenario string) {
	u.open("incidents?topic=" + u.topics[scenario])
	u.awaitText(".incidents", u.topics[scenario])
	u.load(chromedp.Click(chromedp.CSS(".incidents a")))
}

func (u consoleFixture) notices() {
	for _, tab := range []string{"", "/drift", "/versions", "/drafts", "/dead-letters"} {
		if status := u.open("topics/no-such-topic" + tab); status != 404 {
			u.Errorf("the tab %q of a topic that does not exist has the status %d", tab, status)
		}
	}
	u.openIncident("withheld")
	u.wantText(".headline", "constraint at total (must be at least 0)")
	u.awaitText(".timeline", "notice for")
	u.Log("the session ends while the page is open")
	incident := inBrowser(u.consoleUser, chromedp.Location())
	u.load(chromedp.Click(chromedp.CSS("header button")))
	inBrowser(u.consoleUser, chromedp.Evaluate[string](fmt.Sprintf(
		`document.querySelector("main").innerHTML = '<form method="post" action="%s/acknowledge"><input name="from" value="%s"><button>Acknowledge</button></form>'`,
		incident, strings.TrimPrefix(incident, u.gateway.URL))))
	u.press("Acknowledge")
	u.wantText(".notice", "Your action was not carried out")
	u.signIn()
	u.wantText(".notice", "Your action was not carried out")

	u.press("Acknowledge")
	u.wantText(".notice", "Acknowledged.")
	u.wantNoText(".notice", "routes")
	u.Log("a colleague mutes it for longer than this page is about to")
	number := incident[strings.LastIndex(incident, "/")+1:]
	rig.Must(u.T, checkCommand(u.Context(), u.gateway, 0, "muted until", "incidents", "mute", number, "--for", "7d", "--token", consoleToken))
	if status := u.press("Mute"); status != 409 {
		u.Errorf("a shorter mute from a stale page has the status %d", status)
	}
	u.press("Go back")
	u.press("Unmute")
	u.wantText(".notice", "not muted")
	u.screenshot("incident")
	u.load(chromedp.Reload())
	if u.count(".notice") > 0 {
		u.Errorf("a reload shows the notice %q", u.text(".notice"))
	}
}

func (u consoleFixture) remapping() {
	u.openTopic("observed", "/drift")
	u.awaitText("article", "only once the topic is enforced")
	u.press("Accept and remap")
	u.wantText(".notice", "Consumers still get the new name")
	u.wantNoText("article", "Accepted")

	u.openTopic("paired", "/drift")
	u.awaitText("article", "It was renamed to")
	u.screenshot("drift")
	u.press("Pair and remap")
	u.wantText("article", "total_price was renamed to total_amount")
	u.press("Show the next version")
	u.wantText("main", "Records with the new name already meet version 1 through its alias")
	rig.Eventually(u, "a letter that fails under the alias", func(context.Context) error {
		rig.Must(u.T, u.send("paired", "1", "late", 1, `{"id":1,"total_amount":-2}`))
		u.openTopic("paired", "/dead-letters?code=constraint")
		if u.count("a.letter") == 0 {
			return fmt.Errorf("the page says %s", u.text("main"))
		}
		return nil
	})
	u.load(chromedp.Click(chromedp.CSS("a.letter")))
	u.wantText(".failing mark", `"total_amount": -2`)
}

func (u consoleFixture) drafts() {
	u.openTopic("drafted", "/drafts")
	u.awaitText("main", "About 2 of the 302 records")
	u.wantText("[role=region]", `"id": 77`)
	u.wantNoText(".card", "not JSON")
	u.screenshot("draft")
	u.openTopic("refused", "/drafts")
	u.awaitText("main", "its records are being refused now")
	if u.count(".card .dot") > 0 {
		u.Error("the page gives an all-clear while every record is refused")
	}
}

func (u consoleFixture) letters() {
	for _, scenario := range []string{"refused", "withheld"} {
		u.openTopic(scenario, "/dead-letters")
		u.wantText("#waiting", "none is waiting")
		if u.count(".replay button") > 0 {
			u.Errorf("a replay is offered on the topic %s", scenario)
		}
	}
	u.openTopic("paired", "/dead-letters?producer=web")
	u.wantText("#waiting", "300 are waiting")
	u.screenshot("letters")
	u.press("Replay")
	inBrowser(u.consoleUser, chromedp.WaitVisible(chromedp.CSS(".badge.done")))
	u.openTopic("paired", "/dead-letters?producer=web")
	u.awaitText("#waiting", "150 are waiting")
	for query, want := range map[string]int{"key=key-7": 2, "key=key-7&state=waiting": 1, "key=key-7&state=replayed": 1, "state=rejected": 0} {
		u.openTopic("paired", "/dead-letters?"+query)
		if u.count("a.letter") != want {
			u.Errorf("%s finds %d letters, want %d", query, u.count("a.letter"), want)
		}
	}
}

func (u consoleFixture) searching() {
	for address, scenario := range map[string]string{
		"?owner=payments": "observed", "?q=ml": "versions", "incidents?owner=payments-risk": "paired",
		"incidents?q=" + longName: "withheld", "incidents?q=drift+total_price&all=1": "paired",
	} {
		u.open(address)
		found := u.text("tbody th, main > .incidents strong")
		for other, topic := range u.topics {
			if slices.Contains(strings.Fields(found), topic) != (other == scenario) {
				u.Errorf("%s finds %q, want only %s", address, found, u.topics[scenario])
				break
			}
		}
	}
	u.open("")
	u.screenshot("overview")
}

func (u consoleFixture) onAPhone() {
	const width = 360
	inBrowser(u.consoleUser, chromedp.EmulateViewport(width, 740))
	fits := func() {
		if wide := inBrowser(u.consoleUser, chromedp.Evaluate[int](`document.documentElement.scrollWidth`)); wide > width {
			u.Errorf("%s is %d pixels wide", inBrowser(u.consoleUser, chromedp.Location()), wide)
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
	u.screenshot("phone-letters")
	u.openIncident("withheld")
	fits()
	u.screenshot("phone-incident")
}
