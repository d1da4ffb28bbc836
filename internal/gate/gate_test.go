package gate_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

const (
	v1     = "version: 1\nowner: legacy\nfields: {id: integer, note: {type: string, max_null: 5%}}\n"
	v2     = "version: 2.1\nowner: payments\nfields: {id: string}\n"
	opaque = "version: 3\nowner: media\nformat: opaque\n"
	timed  = "version: 1\nowner: payments\nfields: {at: {type: timestamp, nullable: true}}\nfreshness: {max_age: 15m, time_field: at}\n"
	aged   = v1 + "freshness: {max_age: 15m}\n"
	prefix = "\x00\x00\x00\x01\x07"
)

// rulesOf compiles contracts for the topic orders, lowest version first.
func rulesOf(t testing.TB, defaults contract.Policy, contracts ...string) *gate.Rules {
	t.Helper()
	settings := config.Rules{DefaultOwner: "platform", Defaults: defaults}
	rules := &gate.Rules{Topic: "orders", Policy: settings.Resolve("orders", nil, now)}
	for _, text := range contracts {
		c, _, err := contract.Parse("orders.yaml", []byte("topic: orders\n"+text))
		if err != nil {
			t.Fatal(err)
		}
		rules.Policy = settings.Resolve("orders", c, now)
		version, err := gate.Compile(c, &rules.Policy)
		if err != nil {
			t.Fatal(err)
		}
		rules.Versions = append(rules.Versions, version)
	}
	return rules
}

func record(version, value string) gate.Record {
	return gate.Record{Version: []byte(version), Value: []byte(value), Timestamp: now.UnixMilli()}
}

func begin(rules *gate.Rules) (*gate.Gate, *tally.Batch) {
	var (
		g      gate.Gate
		counts tally.Batch
	)
	g.Begin(rules, "client", now, &counts)
	return &g, &counts
}

// summary reads "owner version code:field...".
func summary(v *gate.Verdict) string {
	text := v.Owner + " " + v.Version
	for _, violation := range v.Violations {
		text += fmt.Sprintf(" %s:%s", violation.Code, violation.Field)
	}
	return strings.Join(strings.Fields(text), " ")
}

func TestVerdicts(t *testing.T) {
	type example struct {
		record gate.Record
		want   string
	}
	stamped := func(age time.Duration, value string) gate.Record {
		return gate.Record{Version: []byte("1"), Value: []byte(value), Timestamp: now.Add(-age).UnixMilli()}
	}
	padded := "1" + strings.Repeat(" ", 127)
	enforceAge, version := contract.Policy{OnStale: contract.ReactionEnforce}, func(major uint32) contract.Policy {
		return contract.Policy{DefaultVersion: &contract.Version{Major: major}}
	}
	for name, tc := range map[string]struct {
		rules    *gate.Rules
		examples []example
	}{
		"versions": {rulesOf(t, contract.Policy{}, v1, v2), []example{
			{record("1", `{"id":1}`), "legacy 1"},
			{record(" v1.0.0\n", `{"id":1}`), "legacy 1"},
			{record("1", `{"id":"a","note":1}`), "legacy 1 wrong_type:id wrong_type:note"},
			{record("2.1", `{"id":"a"}`), "payments 2.1"},
			{record("2.10", `{"id":"a"}`), "payments 2.10 unknown_version:"},
			{record("latest", `{"id":1}`), "payments unknown_version:"},
			{record("\x00\x00\x00\x01", `{"id":1}`), "payments unknown_version:"},
			{record("", `{"id":1}`), "payments missing_version:"},
			{record(" ", `{"id":1}`), "payments missing_version:"},
			{record(padded, `{"id":1}`), "legacy 1"},
			{record(padded+"x", `{"id":1}`), "payments unknown_version:"},
			{record(padded+" ", `{"id":1}`), "payments unknown_version:"},
		}},
		"default version": {rulesOf(t, version(1), v1, v2), []example{
			{record("", `{"id":1}`), "legacy 1"},
			{record("2.1", `{"id":"a"}`), "payments 2.1"},
			{record("9", `{"id":1}`), "payments 9 unknown_version:"},
		}},
		"default version that the topic lacks": {rulesOf(t, version(9), v1), []example{{record("", `{"id":1}`), "legacy missing_version:"}}},
		"tombstones": {rulesOf(t, contract.Policy{}, v1), []example{
			{gate.Record{}, "legacy"},
			{gate.Record{Version: []byte("1")}, "legacy 1"},
			{record("1", ""), "legacy 1 malformed:"},
		}},
		"forbidden tombstones": {rulesOf(t, contract.Policy{Tombstones: contract.TombstonesForbid}, v1), []example{{gate.Record{}, "legacy required:"}}},
		"Confluent prefix": {rulesOf(t, contract.Policy{}, v1), []example{
			{record("1", prefix+`{"id":1}`), "legacy 1"},
			{record("1", prefix+`{}`), "legacy 1 required:id"},
			{record("1", prefix+"\x02\x06abc"), "legacy 1 malformed:"},
			{record("1", prefix), "legacy 1 malformed:"},
			{record("1", prefix[:4]), "legacy 1 malformed:"},
			{record("1", "\x01"+prefix[1:]+`{"id":1}`), "legacy 1 malformed:"},
		}},
		"opaque": {rulesOf(t, version(1), opaque), []example{
			{record("", "\xff\x00not JSON"), "media 3"},
			{record("3", ""), "media 3"},
			{record("4", "x"), "media 4 unknown_version:"},
		}},
		"forbid": {rulesOf(t, contract.Policy{UnknownFields: contract.UnknownForbid}, v1), []example{
			{record("1", `{"id":1}`), "legacy 1"},
			{record("1", `{"id":1,"extra":2}`), "legacy 1 unknown_field:extra"},
		}},
		"age by a field": {rulesOf(t, enforceAge, timed), []example{
			{stamped(time.Hour, `{"at":"2026-03-01T11:45:00Z"}`), "payments 1"},
			{stamped(0, `{"at":"2026-03-01T11:44:59Z"}`), "payments 1 stale:at"},
			{stamped(0, `{"at":"2026-03-01T13:00:00+02:00"}`), "payments 1 stale:at"},
			{stamped(0, `{"at":"9999-01-01T00:00:00Z"}`), "payments 1 stale:at"},
			{stamped(time.Hour, `{}`), "payments 1"},
			{stamped(0, `{"at":"2020-01-01T00:00:00Z",`), "payments 1 malformed:"},
		}},
		"age by the Kafka timestamp": {rulesOf(t, enforceAge, aged), []example{
			{stamped(15*time.Minute, `{"id":1}`), "legacy 1"},
			{stamped(16*time.Minute, `{"id":1}`), "legacy 1 stale:"},
			{stamped(16*time.Minute, `{}`), "legacy 1 required:id stale:"},
			{gate.Record{Version: []byte("1"), Value: []byte(`{"id":1}`), Timestamp: -1}, "legacy 1"},
			{gate.Record{Version: []byte("1")}, "legacy 1"},
		}},
		"age that only pages": {rulesOf(t, contract.Policy{}, aged), []example{{stamped(time.Hour, `{"id":1}`), "legacy 1"}}},
		"observed":            {rulesOf(t, contract.Policy{Mode: contract.ModeObserve}, v1), []example{{record("1", `{}`), "legacy 1 required:id"}}},
		"no contract":         {rulesOf(t, contract.Policy{}), []example{{record("7", "anything"), "platform"}}},
		"no contract, enforced": {rulesOf(t, contract.Policy{Mode: contract.ModeEnforce}), []example{
			{record("1", `{}`), "platform no_contract:"},
			{gate.Record{}, "platform"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			// Judge each record after every other record, to show that no state carries over.
			g, _ := begin(tc.rules)
			for _, before := range tc.examples {
				for _, e := range tc.examples {
					g.Judge(&before.record)
					if v := g.Judge(&e.record); summary(v) != e.want || v.Value != nil {
						t.Fatalf("%q, version %q, after version %q: got %q, want %q", e.record.Value, e.record.Version, before.record.Version, summary(v), e.want)
					}
				}
			}
		})
	}
}

func TestVersionViolationsGiveTheRemedy(t *testing.T) {
	g, _ := begin(rulesOf(t, contract.Policy{DefaultVersion: &contract.Version{Major: 9}}, v1, v2))
	for header, want := range map[string]string{
		"":       "the record has no contract-version header, and default_version 9 has no contract; set the header to one of: 1, 2.1",
		"3":      "the record names version 3; set its contract-version header to one of: 1, 2.1",
		"secret": "the record names text that is not a version; set its contract-version header to one of: 1, 2.1",
	} {
		if got := g.Judge(new(record(header, "{}"))).Violations[0].Message; got != want {
			t.Errorf("header %q: got %q", header, got)
		}
	}
}

func TestStripKeepsTheOriginal(t *testing.T) {
	g, _ := begin(rulesOf(t, contract.Policy{UnknownFields: contract.UnknownStrip}, v1))
	for _, tc := range []struct{ value, want string }{
		{`{"extra":[1],"id":1}`, `{"id":1}`},
		{`{"id":1}`, ""},
		{`{"id":"bad","extra":2}`, ""},
	} {
		rec := record("1", tc.value)
		if got := g.Judge(&rec).Value; string(got) != tc.want || (got == nil) != (tc.want == "") || string(rec.Value) != tc.value {
			t.Errorf("%q became %q, and the original %q", tc.value, got, rec.Value)
		}
	}
}

func addHeader(rec *gate.Record, name, value string) {
	rec.SetHeaders(append(rec.Headers, validate.Header{Key: []byte(name), Value: []byte(value)}))
}

func TestHeadersIgnoreCaseAndTheLastCounts(t *testing.T) {
	var rec gate.Record
	for _, h := range [][2]string{{"contract-version", "1"}, {"Contract-Version", "2"}, {"CONTRACT-PRODUCER", "web"}, {"contract-versions", "3"}, {"", "4"}} {
		addHeader(&rec, h[0], h[1])
	}
	if string(rec.Version) != "2" || string(rec.Producer) != "web" {
		t.Errorf("got version %q and producer %q", rec.Version, rec.Producer)
	}
}

func TestProducerNames(t *testing.T) {
	g, _ := begin(rulesOf(t, contract.Policy{}, v1))
	for _, tc := range []struct{ header, want string }{
		{" web ", "web"}, {"", "client"}, {"web", "web"}, {"  ", "client"}, {"a\xff\x00b", "a\uFFFD\uFFFDb"},
		{strings.Repeat("n", 1000), strings.Repeat("n", 128)},
	} {
		if got := g.Judge(&gate.Record{Producer: []byte(tc.header)}).Producer; got != tc.want {
			t.Errorf("header %.20q: got %q", tc.header, got)
		}
	}
	if name := gate.ProducerName([]byte(strings.Repeat("€", 100))); !utf8.ValidString(name) {
		t.Errorf("a name that was cut is not text: %q", name)
	}
}

func TestTheTallyCountsGoodRecordsApart(t *testing.T) {
	rules := rulesOf(t, contract.Policy{}, aged)
	g, counts := begin(rules)
	old, untimed := record("1", `{"id":1,"note":"n"}`), record("1", `{"id":1,"note":"n"}`)
	old.Timestamp, untimed.Timestamp = 0, -1
	for _, rec := range []gate.Record{
		record("1", `{"id":1}`), record("8", `{}`), record("v1", `{"id":1,"note":null,"extra":1}`), old, untimed,
		{Version: []byte("1")}, record("1", `{"id":"a","extra":1}`), record("9", `{}`),
	} {
		g.Judge(&rec)
	}
	if len(counts.PerKey) != 2 || counts.PerKey[1].Key != (tally.Key{Topic: "orders", Producer: "client"}) || counts.PerKey[1].Bad != 2 {
		t.Fatalf("unknown versions must share one line: %+v", counts.PerKey)
	}
	want := tally.KeyCounts{
		Key: tally.Key{Topic: "orders", Version: "1", Producer: "client"}, Owner: "legacy", Revision: rules.Revisions()["1"],
		Good: 5, Bad: 1, Stale: 1, Untimed: 1, Unknown: 1, Tombstones: 1,
		NullFields: rules.Versions[0].Validator.NullFields(), Nulls: []validate.NullCount{{Nulls: 2, Total: 4}},
		Causes: []tally.Cause{{Code: validate.CodeWrongType, Field: "id", Expected: "integer", Found: "string", Records: 1}},
	}
	if !reflect.DeepEqual(counts.PerKey[0], want) {
		t.Errorf("\n got %+v\nwant %+v", counts.PerKey[0], want)
	}
}

func TestBeginForgetsTheLastBatch(t *testing.T) {
	g, counts := begin(rulesOf(t, contract.Policy{}, v1))
	g.Judge(new(record("1", `{"id":1}`)))
	counts.Reset()
	g.Begin(rulesOf(t, contract.Policy{}, v2), "other", now, counts)
	if v := g.Judge(new(record("1", `{"id":1}`))); summary(v) != "payments 1 unknown_version:" || v.Producer != "other" {
		t.Errorf("got %+v", v)
	}
}

func TestGoodRecordsDoNotAllocate(t *testing.T) {
	from := func(producer string, rec gate.Record) gate.Record { rec.Producer = []byte(producer); return rec }
	good := record("1", `{"id":1}`)
	for name, tc := range map[string]struct {
		rules   *gate.Rules
		records []gate.Record
		// perBatch allows for naming the producers.
		perBatch float64
	}{
		"plain":                 {rulesOf(t, contract.Policy{}, v1), []gate.Record{from("web", good)}, 0},
		"stripped":              {rulesOf(t, contract.Policy{UnknownFields: contract.UnknownStrip}, v1), []gate.Record{record("1", `{"id":1,"extra":2}`)}, 0},
		"timed":                 {rulesOf(t, contract.Policy{OnStale: contract.ReactionEnforce}, timed), []gate.Record{record("1", `{"at":"2026-03-01T14:00:00+02:00"}`)}, 0},
		"opaque":                {rulesOf(t, contract.Policy{}, opaque), []gate.Record{record("", "x")}, 0},
		"no contract":           {rulesOf(t, contract.Policy{}), []gate.Record{good}, 0},
		"alternating versions":  {rulesOf(t, contract.Policy{}, v1, v2), []gate.Record{good, record("v2.1", `{"id":"a"}`)}, 0},
		"tombstones in between": {rulesOf(t, contract.Policy{}, v1), []gate.Record{good, {}}, 0},
		"alternating producers": {rulesOf(t, contract.Policy{}, v1), []gate.Record{from("web", good), from("app", good)}, 2},
	} {
		g, counts := begin(tc.rules)
		var book tally.Aggregator
		allocations := testing.AllocsPerRun(10, func() {
			counts.Reset()
			g.Begin(tc.rules, "client", now, counts)
			for i := range 100 {
				if v := g.Judge(&tc.records[i%len(tc.records)]); len(v.Violations) > 0 {
					t.Fatalf("%s: %+v", name, v.Violations)
				}
			}
			book.Commit(counts, tally.Filtered, now)
		})
		if allocations > tc.perBatch {
			t.Errorf("%s: %v allocations for a batch of 100", name, allocations)
		}
	}
}
