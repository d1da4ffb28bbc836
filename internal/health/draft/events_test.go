package draft_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

var typeNames = strings.Fields("placed paid packed shipped delivered returned refunded cancelled held released split merged rated disputed archived")

// fifteenTypes returns records whose field key names their type, among enums, optional keys and nulls that name none.
func fifteenTypes(rng *rand.Rand, key string, count int) []string {
	return repeated(count, func(i int) string {
		name, optional := typeNames[rng.IntN(len(typeNames))], []string{``, `"note":null,`, `"note":"a b",`}[rng.IntN(3)]
		return fmt.Sprintf(`{"id":%d,"currency":%q,%s%q:%q,"data":{"seq":1,"%[5]s_by":"a b","%[5]s_n":%[1]d}}`,
			i, []string{"EUR", "USD", "GBP"}[rng.IntN(3)], optional, key, name)
	})
}

func stored(t *testing.T, p *profile.Profile) *profile.Profile {
	t.Helper()
	var read profile.Profile
	if text, err := json.Marshal(p); err != nil || json.Unmarshal(text, &read) != nil {
		t.Fatal(err)
	}
	return &read
}

func wantIn(t *testing.T, yaml string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(yaml, want) {
			t.Errorf("no %q in:\n%s", want, yaml)
		}
	}
}

func TestAFieldBelongsToItsType(t *testing.T) {
	values := repeated(1000, func(i int) string {
		if i%10 == 0 {
			return fmt.Sprintf(`{"type": "cancelled", "id": %d, "reason": "late"}`, i)
		}
		return fmt.Sprintf(`{"type": "placed", "id": %d, "total": 9.5, "coupon": %s}`, i, map[bool]string{true: `null`, false: `"a b"`}[i%50 == 1])
	})
	values = append(values, `{"type": "archived", "id": 1}`)
	d, c := draftOf(t, profileOf(values...))
	wantIn(t, d.YAML, "fields:\n  type: string\n  id: int64\nevent_type:", "# 900 records (90%).\n  placed:", "null in 20 of 900", "Too few to be sure")
	if rejected(t, c, values) > 0 || rejected(t, c, values[:1]) > 0 || rejected(t, c, []string{`{"type":"placed","id":1}`}) != 1 || strings.Contains(d.YAML, "late") {
		t.Errorf("the draft is:\n%s", d.YAML)
	}
}

func TestFifteenTypesAreFoundHoweverTheRecordsAreDivided(t *testing.T) {
	for seed := range uint64(12) {
		rng, key := rand.New(rand.NewPCG(seed, 0)), []string{"type", "category"}[seed%2]
		values := fifteenTypes(rng, key, 600)
		if seed%4 >= 2 { // Each type comes in one run.
			slices.SortFunc(values, func(a, b string) int {
				return strings.Compare(strings.SplitN(a, key, 2)[1], strings.SplitN(b, key, 2)[1])
			})
		}
		total := &profile.Profile{}
		for window := range slices.Chunk(values, []int{len(values), 7, 90}[seed/4]) {
			total.Merge(stored(t, profileOf(window...)))
			total = stored(t, total)
		}
		d, c := draftOf(t, total)
		if c.EventType.Field != key || len(c.Events) != 15 || c.Root.Lookup("data.seq") == nil || rejected(t, c, values) > 0 {
			t.Fatalf("seed %d:\n%s", seed, d.YAML)
		}
		for _, e := range c.Events {
			if own := e.Root.Lookup("data").Fields; len(own) != 2 || own[0].Name != e.Name+"_by" || own[0].Nullable {
				t.Fatalf("seed %d: %s has the fields of other types:\n%s", seed, e.Name, d.YAML)
			}
		}
	}
}

func TestOrdinaryFieldsAreNoDiscriminators(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	for name, value := range map[string]func(int) string{
		"an enum": func(int) string { return pick(`{"type":"card","n":1}`, `{"type":"cash","n":1}`) },
		"an enum beside optional keys": func(int) string {
			return `{` + pick(``, `"a":1,`) + pick(``, ``, `"b":1,`) + `"type":"` + pick("x", "y", "z") + `","status":"` + pick(typeNames...) + `"}`
		},
		"a status that makes fields null":  func(int) string { return pick(`{"status":"paid","a":1,"b":null}`, `{"status":"open","a":null,"b":1}`) },
		"a type that makes one field null": func(int) string { return pick(`{"type":"paid","a":1}`, `{"type":"open","a":null}`) },
		"a status that adds keys":          func(int) string { return pick(`{"status":"sent","a":1,"b":1}`, `{"status":"open"}`) },
		"an id":                            func(i int) string { return `{"ref":"r` + letters(i) + `",` + pick(`"a":1}`, `"b":1}`) },
		"a person":                         func(int) string { return pick(`{"user":"jane","a":1}`, `{"user":"john","b":1}`) },
		"an address": func(int) string {
			return pick(`{"type":"jane@example.com","a":1}`, `{"type":"john@example.com","b":1}`)
		},
		"a build that renames a key": func(int) string {
			return pick(`{"app_version":"old","api":"v1","a":1}`, `{"app_version":"new","api":"v2","b":1}`)
		},
	} {
		for _, count := range []int{30, 6000} {
			p := profileOf(repeated(count, value)...)
			if d, c := draftOf(t, p); len(c.Events) > 0 {
				t.Errorf("%s:\n%s", name, d.YAML)
			}
			if count > 5000 && overhead(t, p) > 3 {
				t.Errorf("%s: the search makes the profile %.1f times as large", name, overhead(t, p))
			}
		}
	}
}

// overhead returns a profile's stored size, relative to that without its splits.
func overhead(t *testing.T, p *profile.Profile) float64 {
	t.Helper()
	with, _ := json.Marshal(p)
	without, err := json.Marshal(p.WithoutEvents())
	if err != nil {
		t.Fatal(err)
	}
	return float64(len(with)) / float64(len(without))
}

func TestOnlyTheCorpusWithTypesIsSplit(t *testing.T) {
	needCorpus(t)
	for _, name := range []string{"issues", "pull_request"} {
		values := recordsIn(t, corpus+"/github/"+name+".ndjson")
		d, c := draftOf(t, profileOf(values...))
		if c.EventType.Field != "action" || c.Event("labeled").Root.Lookup("label") == nil || c.Root.Lookup("sender.login") == nil || rejected(t, c, values) > 0 {
			t.Errorf("%s is drafted as:\n%.1000s", name, d.YAML)
		}
	}
	streams := map[string][]string{"earthquakes": recordsIn(t, corpus+"/earthquakes.ndjson")}
	for _, name := range []string{"flights-winter", "airport-weather"} {
		packed, err := os.ReadFile(corpus + "/streams/" + name + ".ndjson.gz")
		if err != nil {
			t.Fatal(err)
		}
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(reader)
		if err != nil {
			t.Fatal(err)
		}
		streams[name] = strings.Fields(string(text))
	}
	for name, values := range streams {
		var finder profile.Finder
		total := &profile.Profile{}
		for window := range slices.Chunk(values, 200) {
			p := profileOf(window...)
			finder.Add(p)
			total.Merge(p)
		}
		t.Logf("%s is stored in %.2f times the size", name, overhead(t, total))
		if finder.EventType != (contract.EventType{}) || total.Events != nil || overhead(t, total) > 1.2 {
			t.Errorf("%s is split by %v and %v", name, finder.EventType, total.EventType)
		}
	}
}

func TestNullsOfSeveralFieldsShowTypesUnderAConventionalName(t *testing.T) {
	values := slices.Repeat([]string{`{"meta":{"kind":1},"a":1,"b":null}`, `{"meta":{"kind":2},"a":null,"b":1}`}, 50)
	d, c := draftOf(t, profileOf(values...))
	if c.EventType.Field != "meta.kind" || rejected(t, c, values) > 0 || rejected(t, c, []string{`{"meta":{"kind":1},"a":null,"b":null}`}) != 1 {
		t.Errorf("the draft is:\n%s", d.YAML)
	}
}

func TestARecordWithoutATypeIsRejectedOnlyIfTheDiscriminatorIsNamed(t *testing.T) {
	values := append(fifteenTypes(rand.New(rand.NewPCG(1, 1)), "type", 300), `{"id":1}`)
	d, c := draftOf(t, profileOf(values...))
	wantIn(t, d.YAML, "the field type, but it names no type in 1 record")
	named, withEvents := draftWith(t, profileOf(values...), draft.Options{Owner: "o", EventType: "type"})
	if rejected(t, c, values) != 0 || named.Rejected != 1 || rejected(t, withEvents, values) != 1 {
		t.Errorf("the drafts are:\n%s\n%s", d.YAML, named.YAML)
	}
}

func TestTypesAreDraftedBesideAProfileOfRelease1(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	total := stored(t, profileOf(fifteenTypes(rng, "type", 300)...).WithoutEvents())
	total.Merge(profileOf(fifteenTypes(rng, "type", 1)...))
	total.Merge(profileOf(fifteenTypes(rng, "type", 100)...))
	if d, c := draftOf(t, total); len(c.Events) > 0 {
		t.Errorf("a few records outweigh the rest:\n%s", d.YAML)
	}
	total.Merge(profileOf(fifteenTypes(rng, "type", 300)...))
	d, c := draftOf(t, total)
	wantIn(t, d.YAML, "It leaves out 301 records")
	if len(c.Events) != 15 || len(c.Event("paid").Root.Lookup("data").Fields) != 2 {
		t.Errorf("the draft is:\n%s", d.YAML)
	}
}

func TestOnlyASteadyTypeGetsACadence(t *testing.T) {
	p := &profile.Profile{}
	for minute := range 1000 {
		at := start.Add(time.Duration(minute) * time.Minute)
		p.Add(profile.Record{Value: []byte(`{"type":"tick","a":1}`), Arrival: at})
		if minute >= 300 && minute < 500 {
			p.Add(profile.Record{Value: []byte(`{"type":"burst","b":1}`), Arrival: at})
		}
	}
	d, c := draftOf(t, p)
	if tick := c.Event("tick").Freshness; tick == nil || tick.Every != time.Minute || c.Event("burst").Freshness != nil {
		t.Errorf("the draft is:\n%s", d.YAML)
	}
}

func parseSchema(t *testing.T, language schema.Format, text string) []*schema.Schema {
	t.Helper()
	file, err := format.Parse(schema.Source{Format: language, Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return file.Schemas
}

func TestBinaryTypesAreDraftedFromTheirOwnSchemas(t *testing.T) {
	const (
		placed    = `{"type":"record","name":"shop.Placed","fields":[{"name":"id","type":"long"},{"name":"total","type":"int"}]}`
		cancelled = `{"type":"record","name":"shop.Cancelled","fields":[{"name":"id","type":"long"},{"name":"late","type":"boolean"}]}`
	)
	avro := func(text string) *schema.Schema { return parseSchema(t, schema.Avro, text)[0] }
	union := avro(`[` + placed + `,` + cancelled + `]`)
	oneSchema := avro(`{"type":"record","name":"E","fields":[{"name":"id","type":"long"},
		{"name":"type","type":{"type":"enum","name":"T","symbols":["placed","cancelled"]}},{"name":"total","type":["null","int"]},{"name":"late","type":["null","boolean"]}]}`)
	messages := parseSchema(t, schema.Protobuf, `syntax = "proto3"; package shop; message Placed { int64 id = 1; int32 total = 2; } message Cancelled { int64 id = 1; bool late = 2; }`)
	for name, c := range map[string]struct {
		writers  [2]*schema.Schema
		payloads [2]string
		want     string
	}{
		"records":  {[2]*schema.Schema{avro(placed), avro(cancelled)}, [2]string{"\x02\x04", "\x02\x01"}, "shop.Placed:\n    fields: {total: int32}"},
		"a union":  {[2]*schema.Schema{union, union}, [2]string{"\x00\x02\x04", "\x02\x02\x01"}, "shop.Placed:\n    fields: {total: int32}"},
		"messages": {[2]*schema.Schema(messages), [2]string{"\x08\x01\x10\x02", "\x08\x01\x10\x01"}, "shop.Placed:\n    fields: {total: int32}"},
		"a field":  {[2]*schema.Schema{oneSchema, oneSchema}, [2]string{"\x02\x00\x02\x04\x00", "\x02\x02\x00\x02\x01"}, "total: {type: int32, max_null:"},
	} {
		p := &profile.Profile{}
		for i := range 400 {
			p.Add(profile.Record{Value: []byte(c.payloads[i%2]), Writer: c.writers[i%2], Framed: true})
		}
		d, drafted := draftOf(t, p)
		wantIn(t, d.YAML, c.want, "fields:\n  id: int64\n")
		v, err := validate.Compile(drafted, validate.Options{UnknownFields: contract.UnknownForbid})
		if err != nil {
			t.Fatal(err)
		}
		for i, writer := range c.writers {
			var r validate.Result
			if !v.Plan(writer, true).Validate([]byte(c.payloads[i]), &r) || r.Event() == "" || d.Rejected > 0 {
				t.Errorf("%s: %v under:\n%s", name, r.Violations, d.YAML)
			}
		}
	}
}

func TestADraftWithTypesAcceptsItsRecords(t *testing.T) {
	withEvents := 0
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 2))
		var values []string
		for _, name := range typeNames[:2+rng.IntN(3)] {
			for _, value := range randomRecords(rng) {
				values = append(values, fmt.Sprintf(`{"event":%q,%[1]q:1,"v":%s}`, name, value))
			}
		}
		rng.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		total := &profile.Profile{}
		for window := range slices.Chunk(values, 1+rng.IntN(len(values))) {
			total.Merge(stored(t, profileOf(window...)))
		}
		d, c := draftOf(t, total)
		if rejected(t, c, values) != d.Rejected {
			t.Fatalf("seed %d: it rejects its own records:\n%s", seed, d.YAML)
		}
		withEvents += min(len(c.Events), 1)
	}
	if withEvents < 120 {
		t.Errorf("only %d drafts had event types", withEvents)
	}
}

func TestValuesThatMayBeDataAreNotDraftedAsEventTypes(t *testing.T) {
	for _, key := range []string{"name", "city", "assignee", "adminUser"} {
		p := profileOf(slices.Repeat([]string{`{"` + key + `":"alice","van":1}`, `{"` + key + `":"bob","bike":1}`}, 100)...)
		d, _ := draftOf(t, p)
		wantIn(t, d.YAML, "the field "+key+", but its values may be data")
		if strings.Contains(d.YAML, "alice") {
			t.Errorf("the draft is:\n%s", d.YAML)
		}
		if named, c := draftWith(t, p, draft.Options{Owner: "o", EventType: key}); len(c.Events) != 2 {
			t.Errorf("the draft is:\n%s", named.YAML)
		}
	}
}

func TestAStrayRecordDoesNotMergeTheTypes(t *testing.T) {
	for _, stray := range []string{`{"id":1}`, `{"id":1,"type":""}`, `"test"`} {
		values := append(fifteenTypes(rand.New(rand.NewPCG(1, 1)), "type", 1000), stray)
		d, c := draftOf(t, profileOf(values...))
		if len(c.Events) != 15 || d.Rejected != 1 || rejected(t, c, values) != 1 {
			t.Errorf("with %s, the draft is:\n%.600s", stray, d.YAML)
		}
	}
}
