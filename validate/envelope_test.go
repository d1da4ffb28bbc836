package validate_test

import (
	"bytes"
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

const (
	debezium     = header + "envelope: debezium\n"
	capturedRows = `fields:
  id: {type: int32, min: 1}
  ref: uuid
  total: {type: decimal, scale: 2, max: 20}
  rate: {type: decimal, nullable: true}
  placed: date
  packed: {type: timestamp, format: unix_ms, nullable: true}
  created: {type: timestamp, format: unix_us}
  paid: {type: timestamp, nullable: true}
  status: {type: string, nullable: true}
  note: {type: string, pattern: "^x+$", max_null: 50%}
freshness: {max_age: 1h, time_field: created}
`
)

// captured returns the lines of a file of real Debezium's records.
func captured(tb testing.TB, name string) [][]byte {
	tb.Helper()
	text, err := os.ReadFile("../internal/format/connect/testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

func changeSchema(tb testing.TB, language schema.Format, text string) *schema.Schema {
	tb.Helper()
	file, err := format.Parse(schema.Source{Format: language, Text: text})
	if err != nil {
		tb.Fatal(err)
	}
	return file.Schemas[0]
}

// capturedOrders is one table's changes in one encoding.
type capturedOrders struct {
	name     string
	records  [][]byte
	validate func([]byte, *validate.Result) bool
}

func capturedEncodings(tb testing.TB, fields string) []capturedOrders {
	v := compileDocument(tb, debezium+fields, "")
	plan := compileDocument(tb, debezium+"format: avro\n"+fields, "").Plan(changeSchema(tb, schema.Avro, string(captured(tb, "orders.avsc")[0])), true)
	var payloads [][]byte
	for _, line := range captured(tb, "orders.avro.hex") {
		payload, _ := hex.DecodeString(string(line))
		payloads = append(payloads, payload)
	}
	return []capturedOrders{
		{"wrapped", captured(tb, "wrapped.jsonl"), v.Validate}, {"bare", captured(tb, "bare.jsonl"), v.Validate}, {"avro", payloads, plan.Validate},
	}
}

func TestRealChangeEventsMeetTheirRowsContract(t *testing.T) {
	for _, e := range capturedEncodings(t, capturedRows) {
		var r validate.Result
		nulls := make([]validate.NullCount, 5)
		for i, record := range e.records {
			if !e.validate(record, &r) || (r.Row() != nil) != (i < 3) || (len(r.Unavailable()) > 0) != (i == 2) {
				t.Errorf("%s record %d has the row %s, without %q, and %v", e.name, i, r.Row(), r.Unavailable(), r.Violations)
			}
			r.AddNulls(nulls)
			at, _ := r.Time()
			if want, known := map[int]time.Time{0: time.UnixMicro(1709209845123456), 3: time.UnixMilli(1798694480408)}[i]; known && !at.Equal(want) {
				t.Errorf("%s record %d has the time %s, want %s", e.name, i, at, want)
			}
			if i != 2 && !raceDetector && testing.AllocsPerRun(10, func() { e.validate(record, &r) }) > 0 {
				t.Errorf("%s record %d allocates", e.name, i)
			}
		}
		if note := nulls[4]; note != (validate.NullCount{Nulls: 1, Total: 3}) {
			t.Errorf("%s: the note's nulls are %+v, want only the snapshot's among three rows", e.name, note)
		}
	}
	for _, e := range capturedEncodings(t, strings.NewReplacer("max: 20", "max: 19.98", "status:", "state: string\n  status:").Replace(capturedRows)) {
		var r validate.Result
		if e.validate(e.records[0], &r); faultsOf(&r) != "constraint:total required:state" {
			t.Errorf("%s has %v", e.name, r.Violations)
		}
	}
}

func wrapChange(columns, event string) string {
	row := `"type":"struct","optional":true,"fields":[` + columns + `]}`
	return wrap(`{"type":"struct","fields":[{"field":"before",`+row+`,{"field":"after",`+row+`]}`, event)
}

const (
	smallRow = "fields: {id: {type: integer, aliases: [number]}, day: {type: date, nullable: true}, tags: {type: array, items: integer, nullable: true}}\n"
	twoKinds = `fields: {kind: string}
event_type: {field: kind}
events:
  dated: {fields: {at: date}}
  priced: {fields: {at: {type: decimal, scale: 1, max: 1}, ssn: string}}
`
	largeRow    = "fields: {n: integer, doc: {type: object, fields: {a: {type: string, nullable: true}}}}\nrules: {r: has(value.doc.a) && value.n > 0}"
	optionalSSN = `{"field":"id","type":"int32"},{"field":"ssn","type":"string","optional":true}`
	requiredSSN = `{"field":"id","type":"int32"},{"field":"ssn","type":"string"}`
)

var envelopeCases = []struct {
	contract             string
	policy               contract.UnknownFields
	record, want, faults string
}{
	{contract: debezium + smallRow, record: `{"op": "d", "before": {"id": 4}, "after": null}`},
	{contract: debezium + smallRow, record: `{"schema": {"type": "struct"}, "payload": {"op": "d", "before": {"id": 4}, "after": null}}`},
	{contract: debezium + smallRow, record: `{"op":"u","before":{"id":"bad","day":"bad"},"after":{"id":1}}`},
	{contract: debezium + smallRow, record: `{"op":"u","before":{"id":1},"after":{"id":1,"id":2}}`, faults: "duplicate_key:id"},
	{contract: debezium + smallRow, record: `{"op":"c","after":{"id":1,"tags":["__debezium_unavailable_value"]}}`},
	{contract: debezium + smallRow, record: `{"op":"r","after":{"id":1,"tags":["__debezium_unavailable_value"]}}`, faults: "wrong_type:tags[]"},
	{contract: debezium + smallRow, record: `{"op":"u","after":{"id":1,"tags":"__debezium_unavailable_value","tags":"bad"}}`, faults: "duplicate_key:tags"},
	{contract: debezium + smallRow, record: `{"op":"c","after":{"id":"__debezium_unavailable_value"}}`, faults: "wrong_type:id"},
	{contract: debezium + "fields: {id: {type: string, max_length: 1, aliases: [number]}}", record: `{"op":"u","after":{"number":"__debezium_unavailable_value"}}`, want: `{"op":"u","after":{"id":"__debezium_unavailable_value"}}`},
	{contract: debezium + smallRow, record: `{"op":"u","after":{"id":"bad","number":"__debezium_unavailable_value"}}`, faults: "wrong_type:id"},
	{contract: debezium + smallRow, policy: contract.UnknownForbid, record: `{"op":"u","after":{"id":1,"ssn":"__debezium_unavailable_value"}}`, faults: "unknown_field:ssn"},
	{contract: debezium + smallRow, record: `{"id":1}`, faults: "wrong_type:"},
	{contract: debezium + smallRow, record: `{"op":"c","after":{"id":1}`, faults: "malformed:"},
	{contract: debezium + "schema: {properties: {a: {type: string, not: {minLength: 2}}}}", record: `{"op":"u","after":{"a":"__debezium_unavailable_value"}}`},
	{contract: debezium + "schema: {properties: {a: {type: string, not: {minLength: 2}}}}", record: `{"op":"u","after":{"a":"__"}}`, faults: "constraint:a"},

	// A placeholder excuses a row only from what depends on its column.
	{
		contract: debezium + "schema: {properties: {a: {type: string, not: {minLength: 2}}, n: {type: integer}}}\nrules: {r: value.n > 0}",
		record:   `{"op":"u","after":{"a":"__debezium_unavailable_value","n":0}}`, faults: "rule:(rules).r",
	},
	{contract: debezium + largeRow, record: `{"op":"u","after":{"doc":"__debezium_unavailable_value","n":0}}`, faults: "rule:(rules).r"},
	{contract: debezium + largeRow, record: `{"op":"u","after":{"doc":"__debezium_unavailable_value","n":1}}`},

	// Only the rows' keys are rewritten, and their values stay as they were written.
	{
		contract: debezium + smallRow, policy: contract.UnknownStrip,
		record: `{"before":{"ssn":1,"number":"x"},"after":{"number":1,"day":3,"ssn":2},"op":"u","extra":{"ssn":3}}`,
		want:   `{"before":{"id":"x"},"after":{"id":1,"day":3},"op":"u","extra":{"ssn":3}}`,
	},
	{
		contract: debezium + smallRow, policy: contract.UnknownStrip,
		record: `{"after":{"ssn":2},"op":"u","before":{"ssn":1}}`, want: `{"after":{},"op":"u","before":{}}`, faults: "required:id",
	},
	{
		contract: debezium + smallRow, policy: contract.UnknownStrip,
		record: wrapChange(optionalSSN, `{"before":{"id":1,"ssn":"1"},"op":"d"}`), want: wrapChange(optionalSSN, `{"before":{"id":1},"op":"d"}`),
	},
	{contract: debezium + smallRow, policy: contract.UnknownStrip, record: wrapChange(requiredSSN, `{"before":{"id":1,"ssn":"1"},"op":"d"}`), faults: "unsafe_rewrite:ssn"},
	{contract: debezium + smallRow, policy: contract.UnknownStrip, record: wrapChange(requiredSSN, `{"after":{"id":1,"ssn":"1"},"op":"c"}`), faults: "unsafe_rewrite:ssn"},
	{contract: debezium + smallRow, record: wrapChange(optionalSSN, `{"after":{"number":1},"op":"c"}`), faults: "unsafe_rewrite:id"},
	{contract: debezium + smallRow, record: wrap("null", `{"after":{"number":1},"op":"c"}`), want: wrap("null", `{"after":{"id":1},"op":"c"}`)},
	{contract: debezium + smallRow, policy: contract.UnknownForbid, record: `{"before":null,"after":{"id":1},"op":"c","source":{"db":"shop"}}`},
	{contract: debezium + smallRow, policy: contract.UnknownForbid, record: `{"before":{"id":1,"ssn":null},"op":"d"}`},
	{contract: debezium + smallRow, policy: contract.UnknownForbid, record: `{"before":{"id":1,"ssn":"1"},"op":"d"}`, faults: "unknown_field:ssn"},
	{contract: debezium + smallRow, policy: contract.UnknownForbid, record: `{"before":{"ssn":"1"},"after":{"id":1,"ssn":"1"},"op":"u"}`, faults: "unknown_field:ssn"},

	// Each event type reads a column in its own way.
	{contract: debezium + twoKinds, record: `{"op":"c","after":{"kind":"dated","at":3}}`},
	{contract: debezium + twoKinds, record: `{"op":"c","after":{"kind":"priced","at":"Cw==","ssn":""}}`, faults: "constraint:at"},
	{contract: debezium + twoKinds, record: `{"op":"c","after":{"kind":"other"}}`, faults: "unknown_event:kind"},
	{contract: debezium + twoKinds, record: `{"op":"d","before":{"kind":""}}`},
	{contract: debezium + twoKinds, policy: contract.UnknownForbid, record: `{"op":"u","before":{"kind":"priced","ssn":"1"},"after":{"kind":"dated","at":3}}`},
	{
		contract: debezium + twoKinds, policy: contract.UnknownStrip,
		record: `{"op":"u","before":{"ssn":"1"},"after":{"kind":"dated","at":3,"ssn":"1"}}`, want: `{"op":"u","before":{},"after":{"kind":"dated","at":3}}`,
	},
	{
		contract: debezium + twoKinds, policy: contract.UnknownStrip,
		record: `{"op":"d","before":{"kind":"dated","ssn":"1"}}`, want: `{"op":"d","before":{"kind":"dated"}}`,
	},

	{contract: header + "envelope: connect\n" + smallRow, record: wrap(`{"type":"struct","fields":[{"field":"day","type":"int32","name":"org.apache.kafka.connect.data.Date"}]}`, `{"id":1,"day":3}`)},
	{contract: header + "envelope: connect\n" + smallRow, record: wrap("null", `{"id":1,"day":3}`), faults: "wrong_type:day"},
	{contract: header + "envelope: connect\n" + smallRow, record: `{"id":1}`, faults: "wrong_type:"},
	{contract: header + "envelope: connect\n" + smallRow, policy: contract.UnknownStrip, record: wrap(connectSchema, `{"id":1,"note":"a"}`), want: wrap(connectSchema, `{"id":1}`)},
}

func TestAnEnvelopesRowIsChecked(t *testing.T) {
	var r validate.Result // It is reused, to check that one record does not affect the next.
	for _, tc := range envelopeCases {
		good := compileDocument(t, tc.contract, tc.policy).Validate([]byte(tc.record), &r)
		if got := faultsOf(&r); got != tc.faults || string(r.Rewritten) != tc.want || good != (tc.faults == "") {
			t.Errorf("%s became %s with %v, want %s with %q", tc.record, r.Rewritten, r.Violations, tc.want, tc.faults)
		}
	}
}

func TestARowCannotGrowWithoutLimit(t *testing.T) {
	const decimals = `{"field":"a","type":"array","items":{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"1000"}}}`
	record := wrapChange(decimals, `{"op":"c","after":{"a":[`+strings.Repeat(`"AQ==",`, 40_000)+`null]}}`)
	var r validate.Result
	compileDocument(t, debezium+"fields: {a: array}", "").Validate([]byte(record), &r)
	if faultsOf(&r) != "limit:" {
		t.Errorf("the violations are %v", r.Violations)
	}
}

func TestAChangeEventWithASchemaIDIsNeverRewritten(t *testing.T) {
	var r validate.Result
	compileDocument(t, debezium+smallRow, contract.UnknownStrip).ValidateRegistered([]byte(`{"op":"d","before":{"id":1,"ssn":null}}`), &r)
	if faultsOf(&r) != "unsafe_rewrite:ssn" || r.Rewritten != nil {
		t.Errorf("it became %s with %v", r.Rewritten, r.Violations)
	}
}

func TestAnUnreadableColumnNamesItsRemedy(t *testing.T) {
	var r validate.Result
	compileDocument(t, debezium+"fields: {total: decimal, created: timestamp}", "").Validate(captured(t, "bare.jsonl")[0], &r)
	if len(r.Violations) != 2 || !strings.Contains(r.Violations[0].Message, "`scale`") || !strings.Contains(r.Violations[1].Message, "unix_us") {
		t.Errorf("the violations are %v", r.Violations)
	}
}

func TestRulesAndKeysOfChangeEvents(t *testing.T) {
	v := compileDocument(t, debezium+`key: {fields: {day: date}}
fields: {day: date, total: {type: decimal, scale: 2}, note: {type: string, nullable: true}}
rules:
  keyed: key.day == value.day
  explained: has(value.note) && value.note.startsWith("because")
`, "")
	const key = `{"schema":{"type":"struct","fields":[{"field":"day","type":"int32","name":"io.debezium.time.Date"}]},"payload":{"day":3}}`
	for _, tc := range []struct{ key, value, faults string }{
		{key, `{"op":"c","after":{"day":3,"total":"AQ==","note":"because"}}`, ""},
		{`{"day":3}`, `{"op":"u","after":{"day":3,"total":"AQ==","note":"__debezium_unavailable_value"}}`, ""},
		{key, `{"op":"u","after":{"day":4,"total":"AQ==","note":"so"}}`, "rule:(rules).keyed rule:(rules).explained"},
		{key, `{"op":"d","before":{"day":0,"note":""}}`, ""},
		{`{}`, `{"op":"d","before":{"day":3}}`, "required:(key).day"},
		{"", `{"op":"t"}`, ""},
		{`{"prefix":"audit"}`, `{"op":"m"}`, ""},
	} {
		record := validate.Record{Value: []byte(tc.value)}
		if tc.key != "" {
			record.Key = []byte(tc.key)
		}
		var r validate.Result
		if v.ValidateRecord(record, &r); faultsOf(&r) != tc.faults {
			t.Errorf("%s with the key %s has %v, want %q", tc.value, tc.key, r.Violations, tc.faults)
		}
	}
}

// The schema has the form that Confluent's ProtobufConverter gives a change event, which does not mark Debezium's dates.
func TestProtobufChangeEvents(t *testing.T) {
	writer := changeSchema(t, schema.Protobuf, `syntax = "proto3"; package shop.orders; import "confluent/type/decimal.proto";
		message Envelope { Value before = 1; Value after = 2; string op = 4; message Value { int32 placed = 1; confluent.type.Decimal total = 2; } }`)
	event := func(field protowire.Number, op string, cents byte) []byte {
		row := []byte{0x08, 3, 0x12, 5, 0x0a, 1, cents, 0x18, 2}
		return protowire.AppendString(append(protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), row), 0x22), op)
	}
	const fields = "format: protobuf\nfields: {placed: date, total: {type: decimal, max: 1}}\n"
	for _, tc := range []struct {
		rest        string
		payload     []byte
		row, faults string
	}{
		{"", event(2, "c", 100), `{"placed":"1970-01-04","total":1.00}`, ""},
		{"", event(2, "u", 101), `{"placed":"1970-01-04","total":1.01}`, "constraint:total"},
		{"", event(1, "d", 101), "", ""},
		{"", event(1, "c", 1), "", "wrong_type:"},
		{"", event(2, "c", 1)[:4], "", "malformed:"},
		{"event_type: schema_name\nevents: {orders.Envelope: {fields: {id: integer}}}", event(2, "c", 1), `{"placed":"1970-01-04","total":0.01}`, "required:id"},
		{"event_type: schema_name\nevents: {refunds.Envelope: {}}", event(2, "c", 1), `{"placed":"1970-01-04","total":0.01}`, "unknown_event:"},
	} {
		var r validate.Result
		compileDocument(t, debezium+fields+tc.rest, "").Plan(writer, true).Validate(tc.payload, &r)
		if faultsOf(&r) != tc.faults || string(r.Row()) != tc.row {
			t.Errorf("%x has the row %s with %v, want %s with %q", tc.payload, r.Row(), r.Violations, tc.row, tc.faults)
		}
	}
}

// A rewritten change event is good as it is, and has no stripped column left in either row.
func FuzzStrippedChangeEvents(f *testing.F) {
	for _, tc := range envelopeCases {
		f.Add([]byte(tc.record))
	}
	strips, forbids := compileDocument(f, debezium+smallRow, contract.UnknownStrip), compileDocument(f, debezium+smallRow, contract.UnknownForbid)
	f.Fuzz(func(t *testing.T, record []byte) {
		var r validate.Result
		if !strips.Validate(record, &r) {
			return
		}
		if r.Rewritten != nil {
			record = slices.Clone(r.Rewritten)
		}
		if !forbids.Validate(record, &r) || !strips.Validate(record, &r) || r.Rewritten != nil {
			t.Errorf("%s has %v, and becomes %s", record, r.Violations, r.Rewritten)
		}
	})
}

func BenchmarkChangeEvents(b *testing.B) {
	for _, e := range capturedEncodings(b, capturedRows) {
		b.Run(e.name, func(b *testing.B) {
			var r validate.Result
			b.SetBytes(int64(len(e.records[0])))
			b.ReportAllocs()
			for b.Loop() {
				if !e.validate(e.records[0], &r) {
					b.Fatal(r.Violations)
				}
			}
		})
	}
}
