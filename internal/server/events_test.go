package server

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/ops"
)

// guideContracts returns the contracts of the CloudEvents guide, for binary and for structured mode.
func guideContracts(t *testing.T) (binary, structured string) {
	page, err := os.ReadFile("../../docs/guides/cloudevents.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	return blocks[0][1], blocks[1][1]
}

// wholeRecords returns each record of the topic orders as "headers value".
func (s *site) wholeRecords(server *Server) (written []string) {
	all, err := server.kafka.Reader.Open(s.Context(), "orders", time.Time{})
	s.must(err)
	s.must(all.Read(s.Context(), func(r *kgo.Record) error {
		text := ""
		for _, h := range r.Headers {
			text += h.Key + "=" + string(h.Value) + " "
		}
		written = append(written, text+string(r.Value))
		return nil
	}))
	return written
}

// wantEventLetters takes "event code field" for each dead letter, oldest first.
func (s *site) wantEventLetters(server *Server, want ...string) {
	s.Helper()
	page, err := server.ops.Load().DeadLetters().List(s.Context(), "orders", ops.LetterFilter{}, ops.LetterSearch{}, "", 100)
	s.must(err)
	var got []string
	for _, l := range slices.Backward(page.Letters) {
		got = append(got, strings.TrimSpace(fmt.Sprint(l.Event, " ", l.Violations[0].Code, " ", l.Violations[0].Field)))
	}
	if !slices.Equal(got, want) {
		s.Errorf("the dead letters are %q, want %q", got, want)
	}
}

func TestCloudEventsInBinaryMode(t *testing.T) {
	t.Parallel()
	s := &schemaSite{site: newSite(t)}
	s.kafka()
	text, _ := guideContracts(t)
	s.write("gateway.yaml", tokensYAML+"defaults: {mode: enforce}\n")
	s.write("contracts/orders.yaml", text)
	server := s.start()
	event := func(kind, version, data string) *kgo.Record {
		record := &kgo.Record{Topic: "orders", Value: []byte(data)}
		for _, h := range [][2]string{{"ce_id", "7"}, {"ce_source", "/shop"}, {"ce_specversion", version}, {"ce_type", "com.shop.order." + kind}} {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: h[0], Value: []byte(h[1])})
		}
		return record
	}
	const placed, attributes = `{"order_id":7,"total":9.50}`, "ce_id=7 ce_source=/shop ce_specversion=1.0 ce_type=com.shop.order."
	s.must(s.client(server).ProduceSync(s.Context(),
		event("placed", "1.0", placed), event("cancelled", "1.0", placed), event("placed", "0.3", placed), event("paid", "1.0", `{"order_id":7}`)).FirstErr())
	s.wantEventLetters(server,
		"com.shop.order.cancelled required reason", "com.shop.order.placed constraint (headers).ce_specversion", "unknown_event (headers).ce_type")

	overHTTP := []string{"Ce-Specversion: 1.0", "Ce-Id: 7", "Ce-Source: %2Fshop", "Ce-Type: com.shop.order.placed", "Content-Type: application/json"}
	for _, tc := range [][3]string{
		{"?header=trace:a:b,c&header=Trace:", placed, "200"},
		{"", "[" + placed + "]", "422"},
		{"?header=trace", placed, "422"},
		{"?header=Contract-Version:2", placed, "422"},
		{"?header=a:b" + strings.Repeat("&header=a:b", 64), placed, "422"},
	} {
		status, answer := s.ask(server, http.MethodPost, "/api/v1/topics/orders/records"+tc[0], publishToken, tc[1], overHTTP...)
		if strconv.Itoa(status) != tc[2] {
			t.Errorf("%q: status %d, %s", tc, status, answer)
		}
	}
	want := []string{attributes + "placed " + placed, attributes + "placed content-type=application/json trace=a:b,c Trace= " + placed}
	got := s.wholeRecords(server)
	if !slices.Equal(got, want) {
		t.Errorf("the topic holds %q, want %q", got, want)
	}

	s.write("contracts/orders.yaml", strings.Replace(text, "events:\n", "events:\n  com.shop.order.paid: {fields: {order_id: integer}}\n", 1))
	s.await("the new event type is in force", func() bool {
		return len(server.ops.Load().Catalog.Snapshot().Topic("orders").Versions[0].Contract.Events) == 3
	})
	s.replay(server)
	got = s.wholeRecords(server)
	if len(got) != 3 || !strings.HasPrefix(got[2], attributes+"paid gateway.timestamp") {
		t.Errorf("after the replay, the topic holds %q", got)
	}
}

func TestCloudEventsUnderAPlainContractMayHoldSeveralRecords(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kafka()
	s.write("gateway.yaml", tokensYAML+"defaults: {mode: enforce}\n")
	s.write("contracts/orders.yaml", "{topic: orders, version: 1, owner: payments, fields: {id: integer}, policy: {default_version: 1}}")
	server := s.start()
	for _, body := range []string{`{"id":1}`, `[{"id":2},{"id":3}]`} {
		s.ask(server, http.MethodPost, "/api/v1/topics/orders/records", publishToken, body, "Ce-Specversion: 1.0", "Content-Type: application/json")
	}
	got := s.wholeRecords(server)
	if !slices.Equal(got, []string{`ce_specversion=1.0 content-type=application/json {"id":1}`, `{"id":2}`, `{"id":3}`}) {
		t.Errorf("the topic holds %q", got)
	}
}

func TestCloudEventsInStructuredMode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kafka()
	_, text := guideContracts(t)
	s.write("gateway.yaml", tokensYAML+"defaults: {mode: enforce}\n")
	s.write("contracts/orders.yaml", text)
	server := s.start()
	const event = `{"specversion":"1.0","id":"7","source":"/shop","type":"com.shop.order.%s","data":{"order_id":7,"total":9.50}}`
	placed, cancelled := fmt.Sprintf(event, "placed"), fmt.Sprintf(event, "cancelled")
	s.must(s.client(server).ProduceSync(s.Context(), &kgo.Record{Topic: "orders", Value: []byte(placed)}).FirstErr())
	s.ask(server, http.MethodPost, "/api/v1/topics/orders/records", publishToken, "["+placed+","+cancelled+"]", "Content-Type: application/cloudevents-batch+json")
	s.wantEventLetters(server, "com.shop.order.cancelled required data.reason")
	got := s.wholeRecords(server)
	if !slices.Equal(got, []string{placed, "content-type=application/cloudevents+json " + placed}) {
		t.Errorf("the topic holds %q", got)
	}
}

func TestAvroKeysWaitForTheirSchema(t *testing.T) {
	s := newSchemaSite(t, "mode: enforce")
	s.write("contracts/orders.yaml", "{topic: orders, version: 1, owner: payments, format: avro, key: {fields: {cents: {type: integer, min: 1}}},"+
		" event_type: schema_name, events: {Order: {fields: {total: integer}}}}")
	server := s.start()
	client := s.client(server)
	send := func(key string, value []byte) error {
		return client.ProduceSync(s.Context(), &kgo.Record{Topic: "orders", Key: []byte(key), Value: value}).FirstErr()
	}
	order := avro(1, 5)
	s.must(send("text", []byte(order)))

	s.down.Store(true)
	sent := make(chan error, 1)
	go func() { sent <- send(avro(2, 7), []byte(order)) }()
	s.awaitRetry()
	s.down.Store(false)
	s.must(<-sent)

	s.must(send(avro(2, 0), []byte(order)))
	s.must(send(avro(2, 0), nil))
	s.must(send(avro(99, 7), []byte(order)))
	s.must(send(avro(2, 7), nil))
	s.wantStored(server, order, "")
	s.wantEventLetters(server, "Order malformed (key)", "Order constraint (key).cents", "constraint (key).cents", "Order unknown_schema (key)")
}
