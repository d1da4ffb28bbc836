package server

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/contract"
	"contractgateway/internal/watch/pager/fakes"
	"contractgateway/internal/web/api"
)

// privateEmail is a value of every record, which no page or log line may hold.
const privateEmail = "ada-4111@example.com"

// binaryFormat describes an order, with a total, a time and an optional email, in one format.
type binaryFormat struct {
	name     string
	language sr.SchemaType
	// schema has the id 11. renamed has the id 12, and calls the total amount.
	schema, renamed string
	// indexes come between the schema id and the payload.
	indexes string
	encode  func(total int64, at time.Time, email string) []byte
}

const (
	avroOrder = `{"type":"record","name":"Order","fields":[{%s,"type":"long"},` +
		`{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"email","type":["null","string"]}]}`
	protoOrder = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; ` +
		`message Order { int64 %s = 1; google.protobuf.Timestamp at = 2; optional string email = 3; }`
	orderFields = "fields: {total: integer, at: timestamp, email: {type: string, max_null: 10%}}\n"
)

var binaryFormats = []binaryFormat{{
	name: "avro", language: sr.TypeAvro,
	schema: fmt.Sprintf(avroOrder, `"name":"total"`), renamed: fmt.Sprintf(avroOrder, `"name":"amount","aliases":["total"]`),
	encode: func(total int64, at time.Time, email string) []byte {
		payload := binary.AppendVarint(binary.AppendVarint(nil, total), at.UnixMilli())
		if email == "" {
			return append(payload, 0)
		}
		return append(binary.AppendVarint(append(payload, 2), int64(len(email))), email...)
	},
}, {
	name: "protobuf", language: sr.TypeProtobuf, indexes: "\x00",
	schema: fmt.Sprintf(protoOrder, "total"), renamed: fmt.Sprintf(protoOrder, "amount"),
	encode: func(total int64, at time.Time, email string) []byte {
		payload := protowire.AppendVarint([]byte{0x08}, uint64(total))
		payload = protowire.AppendBytes(append(payload, 0x12), protowire.AppendVarint([]byte{0x08}, uint64(at.Unix())))
		if email == "" {
			return payload
		}
		return protowire.AppendString(append(payload, 0x1a), email)
	},
}}

// binarySite is a gateway with a Schema Registry, an owner with a webhook, and a producer that sends no headers.
type binarySite struct {
	*drifting
	schemas *schemaSite
	format  binaryFormat
}

// inBinaryFormats runs a test for Avro and for Protobuf, and then checks that no page or log line holds a record's value.
func inBinaryFormats(t *testing.T, test func(*binarySite)) {
	t.Parallel()
	for _, format := range binaryFormats {
		t.Run(format.name, func(t *testing.T) {
			schemas := newSchemaSite(t, "")
			schemas.register(11, format.language, format.schema)
			schemas.register(12, format.language, format.renamed)
			pagers, err := fakes.Start()
			schemas.must(err)
			t.Cleanup(pagers.Close)
			b := &binarySite{&drifting{site: schemas.site, pagers: pagers}, schemas, format}
			test(b)
			b.wantLogged(0, privateEmail)
			for _, page := range pagers.Requests() {
				if strings.Contains(string(page.Body), privateEmail) {
					t.Errorf("a page holds a record's value: %s", page.Body)
				}
			}
		})
	}
}

func (b *binarySite) contract(rest string) string {
	return "topic: orders\nversion: 1\nowner: payments\nformat: " + b.format.name + "\n" + rest
}

func (b *binarySite) ownSchema() string { return "schema: |\n  " + b.format.schema + "\n" }

func (b *binarySite) serve(contractText string) {
	b.write("gateway.yaml", "schema_registry: {url: '"+b.schemas.registry.URL()+"'}\ndefault_owner: payments\n"+
		"defaults: {null_window: 2s, null_min_records: 10}\nowners: {payments: ["+b.pagers.Route(fakes.Webhook, "a")+"]}")
	b.write("contracts/orders.yaml", contractText)
	b.server = b.start()
	b.api, b.producer = b.apiOf(b.server), b.client(b.server)
}

func (b *binarySite) order(id uint32, at time.Time, email string) string {
	return framed(id, b.format.indexes+string(b.format.encode(7, at, email)))
}

func (b *binarySite) send(values ...string) { b.must(b.schemas.send(b.producer, values...)) }

func (b *binarySite) keepSending(id uint32, email, what string, done func() bool) {
	b.Helper()
	b.await(what, func() bool {
		b.send(b.order(id, time.Now(), email))
		return done()
	})
}

func (b *binarySite) wantPage(text string) {
	b.Helper()
	pages := b.pagers.Pages(fakes.Webhook, "a")
	if !strings.Contains(pages[0].Text, text) {
		b.Errorf("the first page lacks %q: %s", text, pages[0].Text)
	}
}

// sendSteadily sends good records with the first schema until the topic's profile has many of them, and returns their draft.
func (b *binarySite) sendSteadily() (draft string) {
	b.await("the records are profiled", func() bool {
		b.send(slices.Repeat([]string{b.order(11, time.Now(), privateEmail)}, 5)...)
		live, err := api.GetDrafts.Call(b.Context(), b.api, api.DraftsRequest{Topic: "orders"})
		if err != nil || len(live.Drafts) == 0 {
			return false
		}
		draft = live.Drafts[0].YAML
		return live.Drafts[0].Records >= 200
	})
	return draft
}

func (b *binarySite) driftEvents() (changes []string) {
	for _, e := range use(b.drifting, api.ListDrift, api.ListDriftRequest{All: true}).Events {
		changes = append(changes, fmt.Sprintf("%s %s %s", e.Kind, e.Field, e.To))
	}
	return changes
}

func TestBinaryNullBreachPagesItsOwner(t *testing.T) {
	inBinaryFormats(t, func(b *binarySite) {
		b.serve(b.contract(orderFields))
		b.send(b.order(11, time.Now(), privateEmail))
		b.keepSending(11, "", "the owner is paged", b.paged("incident.opened"))
		b.wantPage("email was null")
		b.schemas.wantLetters(b.server)
	})
}

func TestBinaryRecordsAreAgedByTheirTimeField(t *testing.T) {
	inBinaryFormats(t, func(b *binarySite) {
		b.serve(b.contract(orderFields + "freshness: {max_age: 1h, time_field: at}\npolicy: {on_stale: enforce}"))
		fresh := b.order(11, time.Now(), privateEmail)
		b.send(fresh, b.order(11, time.Now().Add(-2*time.Hour), privateEmail), b.order(11, time.Now().Add(2*time.Hour), privateEmail))
		b.schemas.wantStored(b.server, fresh)
		b.schemas.wantLetters(b.server, "1 stale: at was ... old", "1 stale: at was ... in the future")
		b.await("the owner is paged", b.paged("incident.opened"))
	})
}

func TestBinaryDraftAcceptsItsTraffic(t *testing.T) {
	inBinaryFormats(t, func(b *binarySite) {
		b.serve(strings.Replace(ordersContract, "orders", "other", 1))
		draft := b.sendSteadily()
		if !strings.Contains(draft, "format: "+b.format.name) {
			b.Fatalf("the draft has another format:\n%s", draft)
		}
		b.write("contracts/draft.yaml", draft)
		b.await("the draft is enforced", func() bool {
			return use(b.drifting, api.GetTopicStatus, api.TopicRequest{Topic: "orders"}).Mode == contract.ModeEnforce
		})
		good := b.order(11, time.Now(), privateEmail)
		b.send(good, good[:len(good)-1])
		b.schemas.wantLetters(b.server, "1 malformed")
	})
}

func TestBinaryRenameIsOneDriftEventFromItsFirstRecord(t *testing.T) {
	for _, kind := range []string{"fields", "schema", "no contract"} {
		t.Run(kind, func(t *testing.T) {
			inBinaryFormats(t, func(b *binarySite) {
				b.serve(map[string]string{
					"fields": b.contract(orderFields), "schema": b.contract(b.ownSchema()),
					"no contract": strings.Replace(ordersContract, "orders", "other", 1),
				}[kind])
				b.sendSteadily()
				if len(b.driftEvents()) > 0 {
					b.Fatalf("a steady topic has the drift events %q", b.driftEvents())
				}
				b.send(b.order(12, time.Now(), privateEmail))
				hasEvent := func() bool { return len(b.driftEvents()) > 0 }
				if kind == "no contract" { // An observed record passes unread while its schema is being fetched.
					b.keepSending(12, privateEmail, "there is a drift event", hasEvent)
				} else {
					b.await("there is a drift event", hasEvent)
					b.await("the owner is paged", b.paged("incident.opened"))
				}
				if !slices.Equal(b.driftEvents(), []string{"renamed total amount"}) {
					b.Fatalf("the drift events are %q, want one rename", b.driftEvents())
				}
				accepted := use(b.drifting, api.AcceptDrift, api.AcceptDriftRequest{ID: 1})
				switch kind {
				case "schema":
					if accepted.Next != nil || !strings.Contains(accepted.NoNext, "new version") {
						b.Errorf("accepting gave %+v, and the reason %q", accepted.Next, accepted.NoNext)
					}
				case "fields":
					if accepted.Next == nil {
						b.Fatalf("there is no next version: %s", accepted.NoNext)
					}
					b.write("contracts/v2.yaml", accepted.Next.Source)
					b.await("version 2 is in force", func() bool { return len(b.server.Contracts()) == 2 })
					b.send(b.order(12, time.Now(), privateEmail), b.order(11, time.Now(), privateEmail))
					b.schemas.wantLetters(b.server, "1 ") // Only the renamed record from before version 2 is there.
				}
			})
		})
	}
}

func TestBinaryRecordsWithoutFraming(t *testing.T) {
	inBinaryFormats(t, func(b *binarySite) {
		b.serve(b.contract("framing: none\n" + b.ownSchema()))
		bare := string(b.format.encode(7, time.Now(), privateEmail))
		for _, value := range []string{bare, bare[:len(bare)-1], b.order(11, time.Now(), privateEmail)} {
			b.must(b.produce(b.producer, "orders", value))
		}
		b.send(bare)
		b.schemas.wantStored(b.server, bare)
		b.schemas.wantLetters(b.server, "1 malformed ... cut short", "1 malformed ... set framing: confluent", " missing_version")
		b.await("the owner is paged", b.paged("incident.opened"))
	})
}
