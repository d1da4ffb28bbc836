package server

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/ops"
)

const tenants = "topics/orders.%2A"

// applyInForce publishes a contract, and waits until a topic has it.
func (e *estate) applyInForce(source, topic string) {
	e.Helper()
	quoted, err := json.Marshal(source)
	e.must(err)
	e.want(e.ask("contracts", `{"force":true,"contracts":[{"source":`+string(quoted)+`}]}`), `200 {"ok":true`)
	e.await("the contract is in force", func() bool {
		for _, c := range e.server.rules.catalog.Snapshot().Topic(topic).Contracts() {
			if c.YAML() == source {
				return true
			}
		}
		return false
	})
}

func (e *estate) replayTenants(request string) (r ops.Replay) {
	e.Helper()
	read := func(response string) {
		e.want(response, "200 ")
		r = ops.Replay{}
		e.must(json.Unmarshal([]byte(response[4:]), &r))
	}
	read(e.ask(tenants+"/replays", request))
	for r.State == ops.ReplayRunning {
		time.Sleep(50 * time.Millisecond)
		read(e.ask(fmt.Sprint("replays/", r.ID), ""))
	}
	return r
}

func TestOneBugOnThirtyTenantsIsOnePageAndOneReplay(t *testing.T) {
	e := newEstate(t, "", nil)
	e.applyInForce(contractOf("'orders.*'", "fields: {total: number}"), "orders.any")
	records := recordsOf("orders.healthy", "web", goodOrder)
	for n := range 30 {
		records = append(records, recordsOf(fmt.Sprint("orders.t", n), "web", goodOrder, badOrder, badOrder)...)
	}
	e.must(e.producer.ProduceSync(e.Context(), records...).FirstErr())
	e.want(e.awaitPages("opened")[0], "orders.*")
	list := e.ask(tenants+"/dead-letters?limit=100", "")
	if strings.Count(list, `"wrong_type"`) != 60 || strings.Contains(list, `"more"`) {
		t.Errorf("the list is %.2000s", list)
	}
	e.want(e.ask(tenants+"/dead-letters?limit=3", ""), `"more":true`)
	e.want(probe(e.server.HTTPAddr(), "/"+tenants+"/dead-letters"), "200 ", "<strong>60</strong> are waiting", "<th>Topic</th>", tenants+"/replays")
	e.want(probe(e.server.HTTPAddr(), "/topics/orders.t7/versions"), "200 ", "the contract of the family", "total: number")

	e.applyInForce(contractOf("'orders.*'", "fields: {total: [number, string]}"), "orders.t0")
	for _, request := range []string{`{"dry_run":true}`, `{}`} {
		r := e.replayTenants(request)
		if r.State != ops.ReplayDone || r.Published != 60 || r.Left != 0 || len(r.Topics) != 30 || r.TopicsDone != 31 {
			t.Fatalf("the replay %s gave %+v", request, r)
		}
	}
	if r := e.replayTenants(`{"dry_run":true}`); r.Published != 0 || r.Earlier != 60 {
		t.Errorf("a further replay gives %+v", r)
	}
	e.want(probe(e.server.HTTPAddr(), "/replays/2"), "200 ", "31 of 31 done", "orders.t29")
	e.want(e.ask("topics/orders.t7/replays", ""), `"published":2,`)

	consumer := e.client(e.server, kgo.ConsumeRegex(), kgo.ConsumeTopics(`^orders\.t`), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for repaired := 0; repaired < 60; {
		consumer.PollFetches(e.Context()).EachRecord(func(r *kgo.Record) { repaired += strings.Count(string(r.Value), badOrder) })
	}
	e.awaitPages("opened")
}

func TestAFailureOnOneTenantDoesNotStopTheReplayOfTheOthers(t *testing.T) {
	e := newEstate(t, "", nil)
	e.applyInForce(contractOf("'orders.*'", "fields: {total: number}"), "orders.any")
	for n := range 10 {
		e.send(fmt.Sprint("orders.t", n), "web", badOrder)
	}
	e.applyInForce(contractOf("'orders.*'", "fields: {total: [number, string]}"), "orders.any")
	e.want(e.ask(tenants+"/replays", "{}"), `"topics_matched":10`)
	e.want(e.ask("topics/orders.t1/replays", "{}"), "409 ", "replay 1 of orders.*")
	// The last topic waits for its turn, so it is gone before its replay starts.
	_, err := kadm.NewClient(e.producer).DeleteTopic(e.Context(), "orders.t9")
	e.must(err)
	e.want(e.awaitAnswer("replays/1", `"cause":"on 1 of 10 topics`), `"published":9,`, `"topics_done":9`, `{"topic":"orders.t9","state":"failed"`)
}

func TestASunsetRetiresAVersionOnTheRunningGateway(t *testing.T) {
	e := newEstate(t, "", nil)
	e.applyInForce(strings.Replace(ordersContract, "version: 1", "version: 2", 1), "orders")
	sunset := time.Now().Add(3 * time.Second).UTC().Format(time.RFC3339)
	e.want(e.apply("orders", "fields: {total: number}\nsunset: "+sunset, false), `"sunset":"`+sunset)
	e.awaitAnswer("audit?topic=orders", "retired version 1, whose sunset was "+sunset)
	e.await("version 1 is out of force", func() bool { return len(e.server.Contracts()) == 1 })
	e.send("orders", "web", goodOrder)
	e.want(e.ask("topics/orders/dead-letters", ""), "unknown_version")
}

func TestANewVersionOfAFamilyCapturesNoOldProducerOnANewTenant(t *testing.T) {
	s := newSchemaSite(t, "")
	family := strings.Replace(avroOrders, "orders", "'ord*'", 1)
	s.write("contracts/orders.yaml", fmt.Sprintf(family, 1, smallTotal))
	server := s.start()
	s.must(s.send(s.client(server), avro(1, 7)))
	s.write("contracts/orders.v2.yaml", fmt.Sprintf(family, 2, "total: {type: integer, max: 5}"))
	s.await("the choice and version 2 are in force", func() bool {
		rules := server.rules.catalog.Snapshot().Topic("ordinals")
		return len(rules.Versions) == 2 && len(rules.SchemaVersions) == 1
	})
	client := s.client(server)
	_, err := kadm.NewClient(client).CreateTopic(s.Context(), 1, 1, nil, "ordinals")
	s.must(err)
	s.must(client.ProduceSync(s.Context(), &kgo.Record{Topic: "ordinals", Value: []byte(avro(1, 7))}).FirstErr())
	page, err := server.ops.Load().DeadLetters().List(s.Context(), "ord*", ops.LetterFilter{}, ops.LetterSearch{}, "", 10)
	if err != nil || len(page.Letters) > 0 {
		t.Errorf("the dead letters are %+v; error %v", page.Letters, err)
	}
}
