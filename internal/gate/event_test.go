package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/gate"
)

const typed = `version: 1
owner: payments
sunset: 2999-01-01
key: integer
fields: {type: string}
event_type: {field: type}
events:
  placed: {fields: {coupon: {type: string, max_null: 5%}}, freshness: {every: 1h, max_age: 1m}}
  cancelled: {fields: {coupon: {type: string, max_null: 50%}}}
`

var enforced = contract.Policy{Mode: contract.ModeEnforce, OnStale: contract.ReactionEnforce}

func keyed(key string, rec gate.Record) *gate.Record {
	rec.Key = []byte(key)
	return &rec
}

func TestEventsAreCountedApart(t *testing.T) {
	g, counts := begin(rulesOf(t, enforced, typed))
	good := []*gate.Record{keyed("1", record("1", `{"type":"placed","coupon":"A"}`)), keyed("1", record("1", `{"type":"cancelled"}`))}
	allocations := testing.AllocsPerRun(9, func() {
		for _, rec := range good {
			g.Judge(rec)
		}
	})
	if len(counts.PerKey) != 2 || allocations > 0 {
		t.Fatalf("good records made %d lines and %v allocations", len(counts.PerKey), allocations)
	}
	g.Judge(keyed("x", record("1", `{"type":"placed"}`)))
	g.Judge(keyed("1", record("1", `{"type":"other"}`)))
	g.Judge(keyed("1", gate.Record{Version: []byte("1")}))
	var got []string
	for _, line := range counts.PerKey {
		got = append(got, fmt.Sprintf("%s %d %d %v", line.Event, line.Good, line.Bad, line.Nulls))
	}
	if !slices.Equal(got, []string{"placed 10 1 [{0 10}]", "cancelled 10 0 [{10 10}]", " 1 1 []"}) {
		t.Errorf("got %q", got)
	}
}

func TestEventsHaveTheirOwnAgeAndBreachesInADescription(t *testing.T) {
	rules := rulesOf(t, enforced, typed)
	before := rules.Fingerprint()
	rules.Versions[0] = rules.Versions[0].ForbidNullsIn("cancelled", []string{"coupon"})
	if !rules.LogsEveryBatch() || rules.Fingerprint() == before {
		t.Error("the ledger would not learn of an event's max_age, or of its breach")
	}
	described, err := gate.FromDescription("orders", rules.Describe(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []*gate.Rules{rules, described} {
		g, _ := begin(r)
		for value, want := range map[string]string{
			`{"type":"placed"}`:                 "placed: payments 1 stale:",
			`{"type":"cancelled","coupon":"A"}`: "cancelled: payments 1",
			`{"type":"cancelled"}`:              "cancelled: payments 1 null_sla:coupon",
		} {
			v := g.Judge(&gate.Record{Key: []byte("1"), Version: []byte("1"), Value: []byte(value), Timestamp: now.Add(-time.Hour).UnixMilli()})
			if v.Event+": "+summary(v) != want {
				t.Errorf("%s gives %s: %s, want %s", value, v.Event, summary(v), want)
			}
		}
	}
}

func TestEventsAndKeysInFingerprints(t *testing.T) {
	original := rulesOf(t, enforced, typed).Fingerprint()
	for edit, matters := range map[[2]string]bool{
		{"2999", "2998"}:                             false,
		{"every: 1h", "every: 2h"}:                   false,
		{"placed: {", "placed: {description: new, "}: false,
		{"max_age: 1m", "max_age: 2m"}:               true,
		{"key: integer", "key: string"}:              true,
		{"key:", "headers: {a: uuid}\nkey:"}:         true,
		{"key:", "envelope: connect\nkey:"}:          true,
		{"key:", "rules: {r: key > 0}\nkey:"}:        true,
		{"{field: type}", "{header: type}"}:          true,
		{"cancelled", "returned"}:                    true,
		{"50%", "50%, null_values: ['']"}:            true,
	} {
		edited := rulesOf(t, enforced, strings.Replace(typed, edit[0], edit[1], 1))
		if (edited.Fingerprint() != original) != matters {
			t.Errorf("the edit %q must change the fingerprint: %t", edit, matters)
		}
		described, err := gate.FromDescription("orders", edited.Describe(), nil)
		if err != nil || described.Fingerprint() != edited.Fingerprint() {
			t.Errorf("the edit %q does not survive a description: %v", edit, err)
		}
	}
}

func TestAFamilySurvivesADescription(t *testing.T) {
	rules := rulesOf(t, enforced, typed)
	family := *rules.Versions[0].Contract
	family.Topic = "orders.*"
	version, err := gate.Compile(&family, &rules.Policy)
	if err != nil {
		t.Fatal(err)
	}
	rules.Topic, rules.Family, rules.Versions[0] = "orders.eu", family.Topic, version
	described, err := gate.FromDescription(rules.Topic, rules.Describe(), nil)
	if err != nil || described.Fingerprint() != rules.Fingerprint() {
		t.Errorf("the described rules differ: %v", err)
	}
}

func TestBadRecordsOfAnyEventTypeAreStripped(t *testing.T) {
	rules := rulesOf(t, contract.Policy{Mode: contract.ModeEnforce, UnknownFields: contract.UnknownStrip},
		"version: 1\nowner: o\nevent_type: {header: type}\nevents: {a: {fields: {n: integer}}, b: {fields: {s: string}}}")
	g, _ := begin(rules)
	g.AlreadyPassed = true
	for _, tc := range [][3]string{{"1", "a", `{"n":"1"}`}, {"9", "b", `{"s":""}`}, {"1", "c", `{"n":"1","s":""}`}} {
		rec := record(tc[0], `{"n":"1","s":"","ssn":1}`)
		addHeader(&rec, "type", tc[1])
		v := g.Judge(&rec)
		if v.Action != gate.Rewrite || string(v.Value) != tc[2] {
			t.Errorf("%q became %s", tc, v.Value)
		}
	}
}

func TestTombstonesHaveTheirKeyChecked(t *testing.T) {
	g, _ := begin(rulesOf(t, enforced, v1+"key: integer\nheaders: {trace: string}", v2+"key: boolean"))
	for _, tc := range [][3]string{
		{"1", "7", "legacy 1"}, {"1", "true", "legacy 1 wrong_type:(key)"}, {"", "7", "payments"}, {"", "true", "payments"}, {"", "x", "payments wrong_type:(key)"},
	} {
		got := summary(g.Judge(keyed(tc[1], gate.Record{Version: []byte(tc[0])})))
		if got != tc[2] {
			t.Errorf("version %q with the key %s gives %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}

// manySchemas is a cache in which each Avro schema's id is its index. Other ids cannot be looked up.
type manySchemas struct {
	oneSchema
	files []*schema.File
}

func schemasOf(tb testing.TB, texts ...string) *manySchemas {
	cache := new(manySchemas)
	for _, text := range texts {
		file, err := format.Parse(schema.Source{Format: schema.Avro, Text: text})
		if err != nil {
			tb.Fatal(err)
		}
		cache.files = append(cache.files, file)
	}
	return cache
}

func (s *manySchemas) Known(_ string, id confluent.ID) (schema.Entry, bool) {
	if int(id.Number) >= len(s.files) {
		return schema.Entry{}, false
	}
	return schema.Entry{File: s.files[id.Number]}, true
}

func (s *manySchemas) Request(topic string, id confluent.ID) (schema.Entry, bool) {
	return s.Known(topic, id)
}

func withID(id int, payload string) string { return "\x00\x00\x00\x00" + string(rune(id)) + payload }

func avroRecord(name, field string) string {
	return `{"type":"record","name":"` + name + `","fields":[{"name":"` + field + `","type":"long"}]}`
}

func TestKeysWithWriterSchemas(t *testing.T) {
	const text = "owner: payments\nformat: avro\nkey: {fields: {id: {type: integer, min: 1}}}\nevent_type: schema_name\n"
	rules := rulesOf(t, enforced, text+"version: 1\nevents: {Placed: {fields: {total: integer}}}", text+"version: 2\nevents: {Paid: {}}")
	rules.Schemas = schemasOf(t, avroRecord("Key", "id"), avroRecord("Placed", "total"), avroRecord("Paid", "n"))
	placed := []byte(withID(1, "\x02"))
	inHeader := keyed("\x02", gate.Record{Value: placed})
	addHeader(inHeader, "__key_schema_id", withID(0, ""))
	for rec, want := range map[*gate.Record]string{
		keyed(withID(0, "\x02"), gate.Record{Value: placed}):                    "payments 1",
		keyed(withID(0, "\x02"), gate.Record{Value: []byte(withID(2, "\x02"))}): "payments 2",
		keyed(withID(0, "\x02"), gate.Record{Value: []byte(withID(0, "\x02"))}): "payments 2 unknown_event:",
		inHeader: "payments 1",
		keyed(withID(0, "\x00"), gate.Record{Value: placed}): "payments 1 constraint:(key).id",
		keyed(withID(0, "\x00"), gate.Record{}):              "payments 2 constraint:(key).id",
		keyed(withID(1, "\x02"), gate.Record{Value: placed}): "payments 1 required:(key).id",
		keyed("text", gate.Record{Value: placed}):            "payments 1 malformed:(key)",
		keyed(withID(9, "\x02"), gate.Record{Value: placed}): "unknown_schema:",
		keyed(withID(9, "\x02"), gate.Record{}):              "unknown_schema:",
	} {
		g, _ := begin(rules)
		g.Lookups = new(gate.Lookups)
		err := g.Lookups.Note(rules, rec)
		v := g.Judge(rec)
		retry := want == "unknown_schema:"
		if summary(v) != want || err != nil || (v.Action == gate.Retry) != retry || g.Lookups.Complete() == retry {
			t.Errorf("%q and %q give %q with the action %d, want %q", rec.Key, rec.Value, summary(v), v.Action, want)
		}
	}
}

func TestEventsWithTheirOwnSchemasNeedNoFraming(t *testing.T) {
	g, _ := begin(rulesOf(t, enforced, "version: 1\nowner: o\nformat: avro\nframing: none\nevent_type: {header: type}\n"+
		"events: {a: {schema: "+avroRecord("A", "n")+"}, b: {schema: "+strings.Replace(avroRecord("B", "s"), "long", "string", 1)+"}}"))
	for _, tc := range [][3]string{{"a", "\x04", "o 1"}, {"b", "\x04", "o 1 malformed:s"}, {"b", "\x02x", "o 1"}, {"c", "\x04", "o 1 unknown_event:(headers).type"}} {
		rec := record("1", tc[1])
		addHeader(&rec, "type", tc[0])
		got := summary(g.Judge(&rec))
		if got != tc[2] {
			t.Errorf("%q gives %q", tc, got)
		}
	}
}
