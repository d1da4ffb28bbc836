package server

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/health/drift"
	"contractgateway/internal/ops"
	"contractgateway/internal/watch/pager/fakes"
	"contractgateway/internal/web/api"
)

// addTopics creates topics. If text is not empty, it is a contract that must come to cover them.
func (d *drifting) addTopics(text string, topics ...string) {
	_, err := kadm.NewClient(d.producer).CreateTopics(d.Context(), 1, 1, nil, topics...)
	d.must(err)
	if text != "" {
		d.write("contracts/more.yaml", "version: 1\nowner: payments\n"+text)
		d.await("the contract is in force", func() bool { return len(d.server.rules.catalog.Snapshot().Topic(topics[0]).Versions) > 0 })
	}
}

func (d *drifting) sendAll(topic string, values ...string) error {
	var batch []*kgo.Record
	for _, value := range values {
		batch = append(batch, &kgo.Record{Topic: topic, Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}})
	}
	return d.producer.ProduceSync(d.Context(), batch...).FirstErr()
}

// awaitCompared waits until a topic's baselines have learned from so many records.
func (d *drifting) awaitCompared(topic string, records int) {
	d.Helper()
	d.await("the records are compared", func() bool {
		check, _ := api.CheckDrift.Call(d.Context(), d.api, api.CheckDriftRequest{Topic: topic}) // It is refused until the first record.
		var sum int64
		for _, s := range check.Standings {
			sum += s.Records
		}
		return sum >= int64(records)
	})
}

// awaitEvents waits until a topic has had at least count drift events, and returns them all.
func (d *drifting) awaitEvents(topic string, count int) (events []ops.DriftEvent) {
	d.Helper()
	d.await("there is drift", func() bool {
		events = use(d, api.ListDrift, api.ListDriftRequest{Topic: topic, All: true}).Events
		return len(events) >= count
	})
	return events
}

// wantOnPage checks that a page of the console shows a text.
func (d *drifting) wantOnPage(path, text string) {
	d.Helper()
	page := probe(d.server.HTTPAddr(), path)
	if !strings.Contains(page, text) {
		d.Errorf("%s lacks %q:\n%s", path, text, page)
	}
}

func TestARunOfEachEventTypeIsNoDrift(t *testing.T) {
	const types = 15
	record := func(i int) string { return fmt.Sprintf(`{"type":"kind_%c","id":7,"note_%[1]c":"a note"}`, 'a'+i) }
	declared, union := "fields: {type: string, id: int32}\nevent_type: {field: type}\nevents:\n", "schema:\n  oneOf:\n"
	for i := range types {
		declared += fmt.Sprintf("  kind_%c: {fields: {note_%[1]c: string}}\n", 'a'+i)
		union += fmt.Sprintf("  - {type: object, required: [type, id, note_%c], properties: {type: {const: kind_%[1]c}, id: {type: integer}, note_%[1]c: {type: string}}}\n", 'a'+i)
	}
	for name, text := range map[string]string{"no contract": "", "events": "topic: mixed\n" + declared, "oneOf": "topic: mixed\n" + union} {
		t.Run(name, func(t *testing.T) {
			d := newDrifting(t, "unknown_fields: adopt")
			d.addTopics(text, "mixed")
			var mix []string
			for i := range 20 * types {
				mix = append(mix, record(i%types))
			}
			d.must(d.sendAll("mixed", mix...))
			d.awaitCompared("mixed", len(mix))
			use(d, api.SetBaseline, api.BaselineRequest{Topic: "mixed"})
			for i := range types {
				d.must(d.sendAll("mixed", slices.Repeat([]string{record(i)}, 250)...))
			}
			d.must(d.sendAll("mixed", slices.Repeat([]string{strings.Replace(record(2), "note_c", "note_c_text", 1)}, 20)...))

			events := d.awaitEvents("mixed", 1)
			if len(events) != 1 || events[0].String() != "note_c was renamed to note_c_text in kind_c events" {
				t.Fatalf("events %v", events)
			}
			d.wantOnPage("/drift", "in kind_c events")
			d.wantOnPage("/drift/check?topic=mixed", "kind_c events")
			d.wantOnPage("/topics/mixed/drift", "<dd>kind_c</dd>")
			reset := use(d, api.ResetBaseline, api.BaselineRequest{Topic: "mixed", EventType: "kind_a"}).Baselines
			if len(reset) != 1 || reset[0].What() != "reset, for kind_a events" {
				t.Errorf("baselines %+v", reset)
			}
			if text == "" {
				return
			}
			accepted := use(d, api.AcceptDrift, api.AcceptDriftRequest{ID: events[0].ID, Body: ops.DriftAcceptance{Remap: true}})
			if !accepted.Remapped || accepted.Next == nil || !strings.Contains(accepted.Next.Source, "note_c_text: string") {
				t.Errorf("accepted %v, with the next version %+v %s", accepted, accepted.Next, accepted.NoNext)
			}
			d.must(d.sendAll("mixed", strings.Replace(record(4), "{", `{"channel":"web",`, 1)))
			d.await("a new field is adopted for its own type", func() bool {
				c := d.server.rules.catalog.Snapshot().Topic("mixed").Versions[0].Contract
				return c.Lookup("kind_e", "channel") != nil && c.Lookup("kind_a", "channel") == nil
			})
		})
	}
}

func TestARunOfOneBranchOfAUnionIsNoDrift(t *testing.T) {
	d := newDrifting(t, "")
	d.addTopics(`topic: mixed
schema:
  oneOf:
  - {type: object, required: [type, total], properties: {type: {const: placed}, total: {type: number}, coupon: {type: [string, "null"]}}}
  - {type: object, required: [type, reason], properties: {type: {const: cancelled}, reason: {type: string}}}
`, "mixed")
	d.must(d.sendAll("mixed", slices.Repeat([]string{`{"type":"placed","total":9.5,"coupon":"A"}`}, 1000)...))
	d.awaitCompared("mixed", 1000)
	use(d, api.SetBaseline, api.BaselineRequest{Topic: "mixed"})
	d.must(d.sendAll("mixed", slices.Repeat([]string{`{"type":"cancelled","reason":"late"}`}, 1000)...))
	d.awaitCompared("mixed", 2000)
	if events := d.awaitEvents("mixed", 0); len(events) > 0 {
		t.Errorf("events %v", events)
	}
}

func TestNullValuesAreNoDrift(t *testing.T) {
	d := newDrifting(t, "")
	d.addTopics(`topic: sparse
fields:
  total: {type: number, nullable: true, null_values: ["N/A"]}
  ref: {type: uuid, nullable: true, null_values: [""]}
  size: {type: string, enum: [small], nullable: true, null_values: [not known, -1]}
`, "sparse")
	d.must(d.sendAll("sparse", slices.Repeat([]string{
		`{"total":"N/A","ref":"","size":"not known"}`, `{"total":1,"ref":"0b9d1c1e-5a55-4c8e-9f0a-3d2f6f1b7a10","size":-1}`,
	}, 100)...))
	d.awaitCompared("sparse", 200)
	if events := d.awaitEvents("sparse", 0); len(events) > 0 {
		t.Errorf("events %v", events)
	}
}

func TestARenamedColumnIsOnePageAfterOneRejectedRecord(t *testing.T) {
	for _, file := range []string{"bare.jsonl", "wrapped.jsonl"} {
		t.Run(file, func(t *testing.T) {
			d := newDrifting(t, "")
			text, err := os.ReadFile(filepath.Join("..", "format", "connect", "testdata", file))
			d.must(err)
			lines := strings.Split(string(text), "\n")
			d.addTopics("topic: rows\nenvelope: debezium\nfields: {id: int32, ref: uuid, total: {type: decimal, scale: 2}, rate: {type: decimal, nullable: true},\n"+
				"  placed: date, packed: {type: any, nullable: true}, created: any, paid: {type: timestamp, nullable: true},\n"+
				"  status: {type: string, nullable: true}, note: {type: string, nullable: true}}", "rows")
			d.must(d.sendAll("rows", lines[:3]...))
			d.must(d.sendAll("rows", slices.Repeat(lines[3:4], 200)...))
			if d.sendAll("rows", strings.ReplaceAll(lines[1], `"ref"`, `"token"`)) == nil {
				t.Fatal("the record was not rejected")
			}
			events := d.awaitEvents("rows", 1)
			if len(events) != 1 || events[0].String() != "ref was renamed to token" || events[0].Remappable != (file == "bare.jsonl") {
				t.Fatalf("events %v", events)
			}
			if !events[0].Remappable {
				d.wantOnPage("/topics/rows/drift", "because its records carry their own schema")
			}
			d.await("the owner is paged", d.paged("incident.opened"))
			pages := d.pagers.Pages(fakes.Webhook, "a")
			if len(pages) != 1 || !strings.Contains(pages[0].Text, "ref was renamed to token") || !strings.Contains(pages[0].Text, "rejected") {
				t.Errorf("pages %+v", pages)
			}
		})
	}
}

func TestOneAcceptServesAFamily(t *testing.T) {
	d := newDrifting(t, "unknown_fields: adopt")
	var members []string
	for i := range 31 {
		members = append(members, fmt.Sprint("sales.t", i))
	}
	d.addTopics("topic: sales.*\nfields: {total: number, id: int32}", members...)
	const changed = `{"order_total":1,"id":"a"}`
	for _, topic := range members[1:] {
		d.must(d.sendAll(topic, changed, changed, changed))
	}
	events := d.awaitEvents("sales.*", 60)
	first := func(field string) int64 {
		return events[slices.IndexFunc(events, func(e ops.DriftEvent) bool { return e.Field == field })].ID
	}
	d.wantOnPage("/topics/sales.%2A/drift", "each of its topics that shows this change")
	remapped := use(d, api.AcceptDrift, api.AcceptDriftRequest{ID: first("total"), Body: ops.DriftAcceptance{Remap: true}})
	if len(remapped.Members) != 29 || !remapped.Remapped || remapped.Next == nil || remapped.NextFile() != "sales.all.v2.yaml" {
		t.Fatalf("accepted on %v, with the next version %+v", remapped.Members, remapped.Next)
	}
	next := use(d, api.AcceptDrift, api.AcceptDriftRequest{ID: first("id")}).Next.Source
	if !strings.Contains(next, "sales.*") || !strings.Contains(next, "order_total: number") || !strings.Contains(next, "id: string") {
		t.Errorf("the next version is\n%s", next)
	}
	familyHas := func(text string) func() bool {
		return func() bool {
			return strings.Contains(d.server.rules.catalog.Snapshot().Topic(members[0]).Versions[0].Contract.YAML(), text)
		}
	}
	d.await("the family has the alias", familyHas("order_total"))

	// A member that shows the change only now needs no decision, and what it adds is adopted for all.
	d.must(d.sendAll(members[0], slices.Repeat([]string{`{"order_total":1,"id":"a","channel":"web"}`}, 3)...))
	d.await("the family has the new field", familyHas("channel"))
	d.awaitEvents(members[0], 2)
	for _, e := range d.awaitEvents("sales.*", 62) {
		if e.State != drift.Accepted {
			t.Errorf("%v on %s is %s", e, e.Topic, e.State)
		}
	}
}
