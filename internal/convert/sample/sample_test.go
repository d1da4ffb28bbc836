package sample

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/validate"
)

const (
	head   = "topic: t\nversion: 1\nowner: o\n"
	corpus = "../../../../shared/corpus"
)

func parse(t *testing.T, body string) *contract.Contract {
	t.Helper()
	c, _, err := contract.Parse("c.yaml", []byte(head+body))
	if err != nil {
		t.Fatalf("%v\n%s", err, body)
	}
	return c
}

func records(c *contract.Contract, options Options, count int) (made []Record, _ error) {
	g, err := New(c, options)
	for ; err == nil && count > 0; count-- {
		var record Record
		record, err = g.Next()
		made = append(made, record)
	}
	return made, err
}

// validRecords makes records of a JSON contract, and checks them with a validator of its own. Their null rates
// must be within the limits.
func validRecords(t *testing.T, c *contract.Contract, count int) []Record {
	t.Helper()
	made, err := records(c, Options{Seed: 1}, count)
	if err != nil {
		t.Fatalf("%v\n%.3000s", err, contract.Print(c, nil))
	}
	v, err := validate.Compile(c, validate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	nulls := make([]validate.NullCount, len(v.NullFields()))
	for _, record := range made {
		var r validate.Result
		if !v.ValidateRecord(validate.Record{Key: record.Key, Value: record.JSON, Headers: record.Headers}, &r) || r.Event() != record.Event {
			t.Fatalf("%s, of the type %q: %v", record.JSON, r.Event(), r.Violations)
		}
		r.AddNulls(nulls)
	}
	for i, f := range v.NullFields() {
		if f.MaxNull != nil && float64(nulls[i].Nulls) > *f.MaxNull*float64(nulls[i].Total) {
			t.Errorf("%s is null in %d of %d", f.Path, nulls[i].Nulls, nulls[i].Total)
		}
	}
	return made
}

var leaves = []string{
	"type: string", "type: boolean", "type: integer", "type: int32, min: 2147483640", "type: int64, max: -9223372036854775800", "type: uuid", "type: date",
	"type: number, min: 0.001, max: 0.002", "type: number, min: 1e30", "type: decimal, scale: 0, min: 0.5, max: 1.5", "type: decimal, scale: 4",
	"type: any", "type: object", "type: array", "type: map", "type: bytes, min_length: 30, max_length: 30", "type: bytes, enum: [QUJD]",
	"type: timestamp", "type: timestamp, zone: '-05:30'", "type: timestamp, format: local, zone: Europe/Berlin", "type: timestamp, format: iso8601",
	"type: timestamp, format: unix_s", "type: timestamp, format: unix_ns", "type: [string, int32], min: 900, max_length: 1", "type: [date, array], max_length: 1",
	"type: string, max_length: 0", "type: string, min_length: 300", "type: string, enum: [a, 'no', '']", "type: number, enum: [1.0, 1e3]",
	`type: string, pattern: '^[A-Z]{2}\d{2}[a-z]+$', min_length: 40, max_length: 40`, `type: string, pattern: '\p{Greek}é', min_length: 5`, "type: uuid, pattern: '^00'",
	`type: string, pattern: '^(?=.*\d)(?=.*[A-Z])(?!.*x).{8,}$'`, `type: string, pattern: '^(\w{3})-\1\u0041$'`, `type: string, pattern: '^(?i)(ab|cd)+$'`,
	"type: string, format: email, max_length: 12", `type: string, format: email, pattern: '@shop\.test$'`, "type: string, format: uri, min_length: 60",
	"type: string, format: hostname", "type: string, format: ipv4", "type: string, format: ipv6", "type: string, format: duration", "type: string, format: time",
	"type: int32, min: 0, max: 1, null_values: [0]",
}

func drawField(r *rand.Rand, depth int) string {
	shape := leaves[r.IntN(len(leaves))]
	switch r.IntN(1 + 5*min(depth, 1)) {
	case 1:
		shape = "type: object, fields: " + drawFields(r, "n", depth-1)
	case 2:
		shape = "type: array, min_length: 2, max_length: 4, items: " + drawField(r, depth-1)
	case 3:
		shape = "type: map, values: " + drawField(r, depth-1)
	}
	return "{" + shape + []string{"", "", ", nullable: true", ", max_null: 0%", ", max_null: 20%"}[r.IntN(5)] + "}"
}

func drawFields(r *rand.Rand, prefix string, depth int) string {
	var fields []string
	for _, name := range []string{"id", "email", "created_at", "a b"}[:1+r.IntN(4)] {
		fields = append(fields, fmt.Sprintf("%q: %s", prefix+"_"+name, drawField(r, depth)))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func TestEachKindOfFieldGetsValidValues(t *testing.T) {
	for _, leaf := range leaves {
		validRecords(t, parse(t, "fields: {v: {"+leaf+"}}"), 20)
	}
}

func TestGeneratedContractsGetValidRecords(t *testing.T) {
	around := []string{
		"", "envelope: debezium", "envelope: connect", "key: uuid", "key: {fields: {id: int64, day: date}}", "policy: {unknown_fields: forbid}",
		"headers: {traceparent: string, attempt: {type: int32, nullable: true}, raw: bytes}",
	}
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		body := "fields: " + drawFields(r, "c", 2) + "\n" + around[r.IntN(len(around))]
		if r.IntN(2) == 0 {
			body += "\nevent_type: {header: ce_type}\nevents: {a: {fields: " + drawFields(r, "e", 1) + "}, b: {}}"
		}
		validRecords(t, parse(t, body), 12)
	}
}

const ruleFields = `fields:
  id: uuid
  status: {type: string, enum: [placed, paid, cancelled]}
  reason: {type: string, nullable: true}
  note: {type: string, max_null: 1%}
  gift: boolean
  start: timestamp
  end: {type: timestamp, format: unix_ms}
  day: date
  total: {type: decimal, scale: 2, min: 0}
  net: {type: decimal, scale: 2, min: 0}
  tax: {type: decimal, scale: 2, min: 0}
  count: int32
  labels: {type: map, values: string}
  ship: {type: object, nullable: true, fields: {city: {type: string, nullable: true}}}
  lines: {type: array, items: {type: object, fields: {price: {type: decimal, scale: 2, min: 0}, quantity: {type: int32, min: 1}}}}
`

// The rules here hold for so few random records that only solving them finds one.
func TestRulesAreSolved(t *testing.T) {
	for _, rules := range [][]string{
		{"value.end > value.start", "value.end - value.start <= duration('5s')"},
		{"value.total == value.net + value.tax", "value.tax == round(value.net * 0.19, 2)"},
		{"value.total == sum(value.lines.map(l, l.price * l.quantity))", "value.net < value.total / 100", "value.count == size(value.lines)"},
		{"sum(value.lines.map(l, l.price)) == 1.25", "size(value.lines) == 7"},
		{"value.status != 'cancelled' || has(value.reason)", "value.status == 'cancelled' || value.reason == null"},
		{"value.status == 'paid' ? value.total > 1000000 : value.total == 0"},
		{"key == value.id", "headers['x-route'] == value.status + ':' + string(value.count)", "has(headers.tenant)"},
		{"value.note.startsWith('ord-') && value.note.endsWith('.x')", "value.reason in ['late', 'lost'] && has(value.reason)"},
		{"value.note.matches('^[A-Z]{9}$')", "'region' in value.labels && value.labels.region == 'eu'", "has(value.ship.city)"},
		{"value.lines.all(l, l.price > 9000 && l.quantity % 50 == 7)", "value.lines.exists(l, l.price == 9999.99)"},
		{"value.start < timestamp('2001-01-01T00:00:00Z')", "value.day == date(value.start)", "value.gift == (value.total > 100000)"},
		{"abs(value.net - value.tax) < 0.02", "!(value.count <= 1000000)", "value.start.getHours() < 8"},
	} {
		body := ruleFields + "rules:\n"
		for i, rule := range rules {
			body += fmt.Sprintf("  r%d: {require: %q, max_failing: 0%%}\n", i, rule)
		}
		validRecords(t, parse(t, body), 30)
	}
}

func TestAnOpaqueContractGetsItsKeyAndHeaders(t *testing.T) {
	record := validRecords(t, parse(t, "format: opaque\nkey: int64\nevent_type: {header: ce_type}\nevents: {a: {rules: {r: key < 0}}}"), 1)[0]
	if !bytes.HasPrefix(record.Key, []byte("-")) || string(record.Headers[0].Value) != "a" {
		t.Errorf("the key is %q, and the headers are %q", record.Key, record.Headers)
	}
}

func TestAKeyThatOnlyARuleReadsIsWritten(t *testing.T) {
	record := validRecords(t, parse(t, "fields: {id: uuid}\nrules: {r: key == value.id}"), 1)[0]
	if record.Key == nil || !bytes.Contains(record.JSON, record.Key) {
		t.Errorf("the key of %s is %q", record.JSON, record.Key)
	}
}

func TestWhatIsInTheWayIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		"fields: {a: int32, b: {type: string, pattern: '^x{9}$', max_length: 3}}":                     "could be made: b must",
		"fields: {a: {type: int32, max: 5}}\nrules: {fine: value.a > 0, never: value.a > 6}":          "fails the rule never",
		"fields: {a: {type: string, max_null: 1%}}\nrules: {r: '!has(value.a)'}":                      "a is null more often",
		"fields: {a: {type: array, min_length: 2000000000}}":                                          "could be made: a must",
		"fields: {a: {type: string, min_length: 2000000000}}":                                         "could be made: a must",
		"schema: {type: object, required: [next], properties: {next: {$ref: '#'}}}":                   "next",
		"event_type: {header: h}\nevents: {odd: {schema: {type: integer, multipleOf: 2, enum: [1]}}}": "event type `odd`",
	} {
		_, err := records(parse(t, body), Options{}, 1)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %.300v, want %q", body, err, want)
		}
	}
}

func TestOneSeedGivesTheSameRecords(t *testing.T) {
	c := parse(t, ruleFields+"rules: {r: value.end > value.start && value.total == value.net + value.tax}")
	text := func(seed uint64) string {
		made, err := records(c, Options{Seed: seed}, 20)
		return fmt.Sprint(made, err)
	}
	first := text(1)
	if text(1) != first || text(2) == first {
		t.Error("the records do not follow the seed")
	}
}

func TestRecordsAreFreshAndSometimesNull(t *testing.T) {
	c := parse(t, "fields: {at: timestamp, a: {type: string, max_null: 20%}}\nfreshness: {max_age: 1m, time_field: at}")
	start, nulls := time.Now(), 0
	for _, record := range validRecords(t, c, 200) {
		var value struct {
			At time.Time
			A  *string
		}
		err := json.Unmarshal(record.JSON, &value)
		if err != nil || value.At.Before(start.Add(-time.Minute)) || value.At.After(time.Now()) {
			t.Fatalf("%s: %v", record.JSON, err)
		}
		if value.A == nil {
			nulls++
		}
	}
	if nulls == 0 {
		t.Error("no record has a null")
	}
}

func TestEventTypesTakeTurns(t *testing.T) {
	c := parse(t, "fields: {meta: {type: object, fields: {kind: int32}}}\nevent_type: {field: meta.kind}\nevents: {1: {}, 2: {fields: {a: date}}}")
	var names string
	for _, record := range validRecords(t, c, 3) {
		names += record.Event
	}
	only, err := records(c, Options{Event: "2"}, 2)
	if names != "121" || err != nil || only[1].Event != "2" {
		t.Errorf("the turns are %s; with one type: %v", names, err)
	}
}

func TestGitHubsSchemaGetsValidRecords(t *testing.T) {
	path := corpus + "/github/issues-opened.schema.json"
	if _, err := os.Stat(path); err != nil {
		t.Skip("no corpus")
	}
	c, _, err := contract.ParseIn(filepath.Dir(path), "c.yaml", []byte(head+"schema: "+filepath.Base(path)))
	if err != nil {
		t.Fatal(err)
	}
	validRecords(t, c, 20)
}

// Each schema of the JSON Schema Test Suite that has a valid example can be met.
func TestMostSchemasOfTheSuiteGetValidRecords(t *testing.T) {
	paths, _ := filepath.Glob(corpus + "/json-schema/tests/draft2020-12/*.json")
	if paths == nil {
		t.Skip("no corpus")
	}
	tried, failed := 0, 0
	for _, path := range paths {
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct{ Valid bool }
		}
		data, err := os.ReadFile(path)
		if err := errors.Join(err, json.Unmarshal(data, &groups)); err != nil {
			t.Fatal(err)
		}
		for _, group := range groups {
			c, _, err := contract.Parse("c.json", []byte(`{"topic": "t", "version": 1, "owner": "o", "schema": `+string(group.Schema)+"}"))
			if err != nil || !strings.Contains(fmt.Sprint(group.Tests), "true") {
				continue
			}
			tried++
			_, err = records(c, Options{}, 3)
			if err != nil {
				failed++
				t.Logf("%s, %s: %v", filepath.Base(path), group.Description, err)
			}
		}
	}
	t.Logf("%d of %d schemas got records", tried-failed, tried)
	if tried < 250 || failed > tried/50 {
		t.Error("that is too few")
	}
}
