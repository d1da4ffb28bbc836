package server

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

// familyStatus returns the status of the topics that match shop.*, which has no family before its contract is in force.
func (e *estate) familyStatus() ops.Status {
	status, _ := api.GetStatus.Call(e.Context(), e.apiOf(e.server), api.StatusRequest{Topic: "shop.*"})
	return status
}

func newFamilyEstate(t *testing.T, text string) *estate {
	e := newEstate(t, "", nil)
	e.want(e.apply(`"shop.*"`, text, false), "200 ")
	e.await("the family is in force", func() bool { return e.familyStatus().Family != nil })
	return e
}

// sendToTenants sends one value to each of some numbered topics, from a producer that is named after its topic.
func (e *estate) sendToTenants(first, last int, value string) {
	var records []*kgo.Record
	for n := first; n <= last; n++ {
		records = append(records, recordsOf(fmt.Sprintf("shop.t%02d", n), fmt.Sprint("checkout-", n), value)...)
	}
	e.must(e.producer.ProduceSync(e.Context(), records...).FirstErr())
}

func TestOneBugOnThirtyTenantsIsOnePageAndAnotherBugASecond(t *testing.T) {
	e := newFamilyEstate(t, "fields: {total: number, note: {type: string, nullable: true}}\nfreshness: {every: 1h}\npolicy: {null_window: 1s}")
	if status := e.familyStatus(); status.Family.Condition != ops.ConditionUnknown {
		t.Errorf("a family without any topic is %s", status.Family.Condition)
	}
	e.sendToTenants(1, 1, badOrder)
	e.want(e.awaitPages("opened")[0], "[critical] shop.*: on shop.t01, records from checkout-1 ", "wrong_type at total", "Next: gateway dlq replay 'shop.*'")
	for _, last := range []int{3, 30} {
		e.sendToTenants(2, last, badOrder)
		e.await("the tenants have joined", func() bool { return len(e.familyStatus().Families[0].Incidents[0].Topics) == last })
	}
	e.sendToTenants(31, 32, `{"total":1,"note":2}`)
	e.want(e.awaitPages("opened", "opened")[1], "wrong_type at note")
	e.want(e.ask("incidents?topic=shop.*", ""), `"topic":"shop.*"`, `"topic":"shop.t32"`)

	e.await("the first bug is resolved", func() bool {
		time.Sleep(100 * time.Millisecond)
		e.sendToTenants(1, 30, goodOrder)
		return len(e.pagers.Requests()) > 2
	})
	e.want(e.awaitPages("opened", "opened", "resolved")[2], "wrong_type at total", "29 more topics")
	family := e.familyStatus().Families[0]
	if family.Topics != 32 || family.NeedAttention != 2 || family.LastHour.Diverted != 34 {
		t.Errorf("the family is %+v", family)
	}
	e.want(e.ask("rollout?topic=shop.t0*", ""), `"topic":"shop.t01","owner":"payments","stage":"enforced","has_contract":true`)
}

func TestASilentTenantPagesUntilItsTopicIsDeleted(t *testing.T) {
	e := newFamilyEstate(t, "fields: {total: number}\nfreshness: {every: 2s}")
	e.sendToTenants(1, 1, goodOrder)
	e.want(e.awaitPages("opened")[0], "on shop.t01, records have stopped", "Next: gateway status 'shop.*'")
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.Topics = []string{"shop.t01"}, []kmsg.DeleteTopicsRequestTopic{{Topic: new("shop.t01")}}
	e.producer.PurgeTopicsFromClient("shop.t01")
	_, err := request.RequestWith(t.Context(), e.producer)
	e.must(err)
	e.want(e.awaitPages("opened", "resolved")[1], "the topic has been deleted")
	if status := e.familyStatus(); len(status.Topics) != 0 || status.Family.Condition != ops.ConditionUnknown {
		t.Errorf("the status is %+v", status)
	}
}

func TestRatesAndCadencesAreThoseOfEachEventType(t *testing.T) {
	e := newEstate(t, "", map[string]string{"signups": `fields: {type: string, email: {type: string, max_null: 5%}}
policy: {on_null_breach: enforce}
event_type: {field: type}
events:
  joined: {freshness: {every: 3s}}
  viewed: {}`})
	e.send("signups", "web", append(times(5000, `{"type":"viewed","email":"a"}`), times(100, `{"type":"joined"}`)...)...)
	e.want(e.awaitPages("opened")[0], "email was null in 100% of records of the event type joined", "Event type: joined")
	var status ops.TopicStatus
	e.await("the nulls of one type are refused", func() (refused bool) {
		status, _ = api.GetTopicStatus.Call(t.Context(), e.apiOf(e.server), api.TopicRequest{Topic: "signups"})
		return status.Nulls[0].Enforced
	})
	if status.Nulls[0].Event != "joined" || status.Nulls[1].Enforced || status.Events[0].Good != 100 || status.Events[1].Good != 5000 {
		t.Errorf("the rates are %+v, and the event types %+v", status.Nulls, status.Events)
	}
	e.want(e.awaitPages("opened", "updated")[1], "records of the event type joined have stopped")
	e.want(probe(e.server.HTTPAddr(), "/metrics"), `gateway_event_records_total{event="viewed",outcome="accepted",topic="signups"} 5000`)
}

func TestARulesRatePagesInItsOwnWords(t *testing.T) {
	e := newEstate(t, "", map[string]string{"stays": "fields: {nights: integer}\nrules: {positive: {require: value.nights > 0, max_failing: 1%}}"})
	e.send("stays", "web", append(times(97, `{"nights":1}`), times(3, `{"nights":0}`)...)...)
	page := e.awaitPages("opened")[0]
	e.want(page, "the rule positive failed for 3% of records; its limit is 1%")
	if strings.Contains(page, "null") {
		t.Errorf("the page speaks of nulls:\n%s", page)
	}
	e.want(e.ask("topics/stays/status", ""), `"nulls":[]`, `"rule":"positive","limit":0.01,"failed":3,"total":100`)
}

func TestAFamilyIsWarnedOnceOfASunset(t *testing.T) {
	const fields = "fields: {total: number}\npolicy: {null_window: 1s}\n"
	e := newFamilyEstate(t, fields)
	second, err := json.Marshal("topic: shop.*\nversion: 2\nowner: payments\n" + fields)
	e.must(err)
	e.want(e.ask("contracts", fmt.Sprintf(`{"contracts":[{"source":%s}]}`, second)), "200 ")
	e.sendToTenants(1, 2, goodOrder)
	e.awaitAnswer("topics/shop.*/status", `"version":"1","producer":"checkout-2","records":1`)
	e.want(e.apply(`"shop.*"`, fields+"sunset: "+time.Now().AddDate(0, 0, 5).Format(time.DateOnly), false), "200 ")
	e.want(e.awaitPages("opened")[0], "[warning] shop.*: version 1 will be retired at", "still sent by checkout-1, checkout-2")
	e.await("the warning is resolved", func() bool {
		time.Sleep(100 * time.Millisecond)
		for _, record := range append(recordsOf("shop.t01", "checkout-1", goodOrder), recordsOf("shop.t02", "checkout-2", goodOrder)...) {
			record.Headers[0].Value = []byte("2")
			e.must(e.producer.ProduceSync(t.Context(), record).FirstErr())
		}
		return len(e.pagers.Requests()) > 1
	})
	e.want(e.awaitPages("opened", "resolved")[1], "no producer sends the version any more")
}

func TestATenantThatBypassesTheGatewayIsFound(t *testing.T) {
	e := newFamilyEstate(t, "fields: {total: number}")
	e.sendToTenants(1, 1, goodOrder)
	direct, err := kgo.NewClient(kgo.SeedBrokers(e.options.Brokers...))
	e.must(err)
	defer direct.Close()
	e.await("the bypass is paged", func() bool {
		time.Sleep(100 * time.Millisecond)
		e.must(e.produce(direct, "shop.t01", badOrder))
		return len(e.pagers.Requests()) > 0
	})
	e.want(e.awaitPages("opened")[0], "[warning] shop.*: on shop.t01, the topic grows by more records")
}
