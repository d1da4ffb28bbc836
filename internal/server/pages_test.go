package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const emailSLA = "fields: {email: {type: string, max_null: 5%}}\n"

func TestOneTopicCannotStopPaging(t *testing.T) {
	var wide strings.Builder
	wide.WriteString("fields:\n")
	for i := range 2000 {
		fmt.Fprintf(&wide, "  f%d: {type: string, max_null: 1%%}\n", i)
	}
	e := newEstate(t, "", map[string]string{"wide": wide.String()})
	e.send("wide", "web", times(400, `{}`)...)
	e.awaitPages("opened")
	e.send("orders", "web", badOrder)
	e.want(e.awaitPages("opened", "opened")[1], "on orders")
	report := e.ask("incidents/1", "")
	e.want(report, "1,979 more findings of the kind null_breach")
	if strings.Count(report, `"kind":"null_breach"`) > 25 {
		t.Error("the incident's findings are not bounded")
	}
}

func TestARateAtItsLimitPagesOnce(t *testing.T) {
	e := newEstate(t, "", map[string]string{"signups": emailSLA + "policy: {null_window: 1s}"})
	for _, perMille := range []int{51, 49, 52, 48} {
		during(2500*time.Millisecond, func() { e.send("signups", "web", withNulls(1000, perMille)...) })
	}
	e.awaitPages("opened")
	e.await("the breach clears", func() bool {
		e.send("signups", "web", withNulls(100, 0)...)
		return len(e.pagers.Requests()) > 1
	})
	e.awaitPages("opened", "resolved")
}

func TestABreachNamesEachProducerThatIsOverTheLimit(t *testing.T) {
	e := newEstate(t, "", map[string]string{"signups": emailSLA})
	e.must(e.producer.ProduceSync(e.Context(), slices.Concat(
		recordsOf("signups", "large", withNulls(5000, 45)...),
		recordsOf("signups", "patchy", withNulls(100, 300)...),
		recordsOf("signups", "broken", withNulls(50, 1000)...))...).FirstErr())
	page := e.awaitPages("opened")[0]
	e.want(page, "(100% from broken, 30% from patchy)", "Producers: broken, patchy")
	if strings.Contains(page, "large") {
		t.Errorf("a producer within the limit is blamed:\n%s", page)
	}
}

func TestASecondFaultIsToldAfterAnAcknowledgement(t *testing.T) {
	e := newEstate(t, "", map[string]string{"signups": "fields: {email: &f {type: string, max_null: 5%}, phone: *f}"})
	e.send("signups", "web", times(200, `{"phone":"1"}`)...)
	e.awaitPages("opened")
	e.want(e.ask("incidents/1/ack", "{}"), "200 ")
	e.awaitPages("opened", "acknowledged")
	e.send("signups", "web", times(200, `{}`)...)
	e.want(e.awaitPages("opened", "acknowledged", "updated")[2], "phone was null")
}

func TestASecondSilentProducerIsTold(t *testing.T) {
	e := newEstate(t, "", map[string]string{"signups": emailSLA + "producers: [app, web]\nfreshness: {every: 2s, grace: 1s}"})
	e.send("signups", "app", `{"email":"a"}`)
	e.await("app's silence is paged", func() bool {
		e.send("signups", "web", `{"email":"a"}`)
		return len(e.pagers.Requests()) > 0
	})
	e.want(e.ask("incidents/1/ack", "{}"), "200 ")
	e.want(e.awaitPages("opened", "acknowledged", "updated")[2], "records from web have stopped")
}

func TestAPageAfterAMuteSaysWhatHoldsThen(t *testing.T) {
	e := newEstate(t, "", map[string]string{
		"signups": "fields: {id: integer}\nproducers: [absent]\nfreshness: {every: 500ms, grace: 0s}\npolicy: {null_window: 2s}",
	})
	steady := func() { e.send("signups", "web", `{"id":1}`) }
	until := func(path, text string) {
		t.Helper()
		e.await(path+" has "+text, func() bool {
			during(100*time.Millisecond, steady)
			return strings.Contains(e.ask(path, ""), text)
		})
	}
	until("incidents/1", `"state":"sent"`)
	e.want(e.ask("incidents/1/mute", `{"for":"1h"}`), "200 ")
	e.send("signups", "web", `{"id":"x"}`)
	until("incidents/1", "held while the incident is muted")
	until("incidents/1", `"cleared":`)
	until("incidents", `"owner":"payments","severity":"warning"`)
	e.want(e.request(http.MethodDelete, "incidents/1/mute", ""), "200 ")
	e.await("the page is released", func() bool {
		during(100*time.Millisecond, steady)
		return len(e.pagers.Requests()) > 1
	})
	e.want(e.awaitPages("opened", "updated")[1], "[warning] signups: no record from absent")
}

func TestSwitchingATopicOffIsNoRecovery(t *testing.T) {
	e := newEstate(t, "", nil)
	e.send("orders", "web", badOrder)
	e.awaitPages("opened")
	e.want(e.ask("overrides", `{"topic":"orders","mode":"off","for":"1h","reason":"a test"}`), "200 ")
	e.want(e.awaitPages("opened", "resolved")[1], "[no longer checked] orders", "Closed, but not fixed", "mode is now off")
}

func TestNewTopicsOfOneOwnerShareAPage(t *testing.T) {
	const topics = 100
	e := newEstate(t, "defaults: {mode: enforce, on_violation: dead_letter}\n", nil)
	var records []*kgo.Record
	for i := range topics {
		records = append(records, recordsOf(fmt.Sprint("new-", i), "web", `{}`)...)
	}
	e.must(e.producer.ProduceSync(e.Context(), records...).FirstErr())
	e.awaitAnswer("incidents?limit=1000", "the same fault is on 100 topics")
	e.await("every topic's incident has been told", func() bool {
		return strings.Count(e.ask("incidents?limit=1000", ""), "paged_with")+len(e.pagers.Requests())-1 >= topics
	})
	// The first few may have been paged before there were enough to group.
	if pages := e.pagers.Requests(); len(pages) > 4 {
		t.Errorf("%d topics made %d pages", topics, len(pages))
	}
	e.want(e.ask("topics/new-7/status", ""), `"condition":"attention"`)
	if status := e.ask("status", ""); strings.Contains(status, `"topic":"several topics"`) {
		t.Error("the group is listed as a topic")
	}
}
