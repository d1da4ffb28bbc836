package validate_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	oracle "github.com/twmb/avro"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/server/demo/orders"
	"contractgateway/validate"
)

const ordersAvro = `{"type":"record","name":"Order","fields":[
 {"name":"event_id","type":{"type":"string","logicalType":"uuid"}},
 {"name":"ts","type":{"type":"long","logicalType":"timestamp-millis"}},
 {"name":"status","type":{"type":"enum","name":"Status","symbols":["created","paid","shipped","cancelled","refunded"]}},
 {"name":"order_id","type":"long"},{"name":"user_id","type":"long"},{"name":"version","type":"int"},
 {"name":"total","type":"double"},{"name":"currency","type":"string"},{"name":"channel","type":"string"},
 {"name":"email","type":"string"},{"name":"coupon","type":["null","string"]},{"name":"note","type":["null","string"]},
 {"name":"gift","type":"boolean"},
 {"name":"ship","type":{"type":"record","name":"Ship","fields":[
  {"name":"country","type":"string"},{"name":"city","type":"string"},{"name":"zip","type":"string"}]}},
 {"name":"items","type":{"type":"array","items":{"type":"record","name":"Item","fields":[
  {"name":"sku","type":"string"},{"name":"qty","type":"int"},{"name":"price","type":"double"}]}}}]}`

// avroOrders returns the orders contract, and goodOrders in Avro.
func avroOrders(tb testing.TB, count int) (*validate.Validator, *schema.Schema, [][]byte) {
	tb.Helper()
	encoder, records := oracle.MustParse(ordersAvro), goodOrders(count)
	for i, record := range records {
		var order map[string]any
		err := json.Unmarshal(record, &order)
		if err == nil {
			order["ts"], err = time.Parse(time.RFC3339, order["ts"].(string))
		}
		if err == nil {
			records[i], err = encoder.Encode(order)
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	return compileDocument(tb, orders.Contract, ""), parseAvro(tb, ordersAvro), records
}

func long(n int64) string { return string(binary.AppendVarint(nil, n)) }

func recordOf(avroType string) string {
	return `{"type":"record","name":"R","fields":[{"name":"a","type":` + avroType + `}]}`
}

func TestAvroValues(t *testing.T) {
	const (
		instant = `{"type":"long","logicalType":"timestamp-millis"}`
		local   = `{"type":"long","logicalType":"local-timestamp-millis"}`
		longs   = `{"type":"array","items":"long"}`
		numbers = `{"type":"map","values":"long"}`
	)
	nan := string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(math.NaN())))
	for _, c := range []struct{ name, field, writer, payload, want string }{
		{"cut short", "string", `"string"`, "\x06ab", "malformed a"},
		{"trailing bytes", "integer", `"long"`, "\x02\x02", "malformed "},
		{"invalid UTF-8", "any", `"string"`, "\x02\xff", "malformed a"},
		{"overlong varint", "integer", `"long"`, "\x82\x00", "malformed a"},
		{"int beyond 32 bits", "integer", `"int"`, long(1 << 31), "malformed a"},
		{"boolean of 2", "boolean", `"boolean"`, "\x02", "malformed a"},
		{"year 10000", "timestamp", instant, long(253_402_300_800_000), "malformed a"},
		{"empty decimal", "any", `{"type":"bytes","logicalType":"decimal","precision":4}`, "\x00", "malformed a"},
		{"a billion longs", "any", longs, long(1e9) + "\x02", "malformed a"},
		{"a billion nulls", "any", `{"type":"array","items":"null"}`, long(1e9) + "\x00", "malformed a"},
		{"sized block", "any", longs, "\x01\x02\x02\x00", ""},
		{"wrong block size", "any", longs, "\x01\x04\x02\x00", "malformed a"},
		{"deepest", "any", `["null","R"]`, strings.Repeat("\x02", 99) + "\x00", ""},
		{"too deep", "any", `["null","R"]`, strings.Repeat("\x02", 100) + "\x00", "limit a"},
		{"repeated key", "any", numbers, "\x04\x02k\x00\x02k\x00\x00", "duplicate_key a"},
		{"repeated field", "{type: object, fields: {k: integer}}", numbers, "\x04\x02k\x00\x02k\x00\x00", "duplicate_key a.k"},
		{"NaN is no number", "number", `"double"`, nan, "wrong_type a"},
		{"NaN is no string", "string", `"double"`, nan, "wrong_type a"},
		{"NaN is any", "any", `"double"`, nan, ""},
		{"bytes are no string", "string", `"bytes"`, "\x02a", "wrong_type a"},
		{"lengths count bytes", "{type: bytes, max_length: 1}", `"bytes"`, "\x02a", ""},
		{"instant as Unix time", "{type: timestamp, format: unix_s}", instant, long(-1500), ""},
		{"instant is not local", "{type: timestamp, format: local}", instant, "\x02", "wrong_type a"},
		{"local is no Unix time", "{type: timestamp, format: unix_ms}", local, "\x02", "wrong_type a"},
		{"long as Unix time", "{type: timestamp, format: unix_ms}", `"long"`, "\x02", ""},
	} {
		var r validate.Result
		v := compileDocument(t, header+"fields: {a: "+c.field+"}", "")
		valid := v.Plan(parseAvro(t, recordOf(c.writer)), false).Validate([]byte(c.payload), &r)
		var got []string
		for _, violation := range r.Violations {
			got = append(got, string(violation.Code)+" "+violation.Field)
		}
		if strings.Join(got, ",") != c.want || valid != (c.want == "") {
			t.Errorf("%s: got %v, want %q", c.name, r.Violations, c.want)
		}
	}
}

func TestAvroTimeField(t *testing.T) {
	writer := parseAvro(t, recordOf(`{"type":"long","logicalType":"timestamp-millis"}`))
	for _, bound := range []json.Number{"", "-1500"} {
		field := &contract.Field{Name: "a", Types: contract.TypeTimestamp, TimeFormat: contract.TimeUnixMs, Min: bound}
		v := compileContract(t, &contract.Contract{
			Root: &contract.Field{Types: contract.TypeObject, Fields: []*contract.Field{field}}, Freshness: &contract.Freshness{TimeField: "a"},
		}, "")
		var r validate.Result
		plan := v.Plan(writer, false)
		valid := plan.Validate([]byte(long(-1500)), &r)
		when, _ := r.Time()
		if !valid || !when.Equal(time.UnixMilli(-1500)) || plan.Validate([]byte(long(-1501)), &r) != (bound == "") {
			t.Errorf("min %q: got %v and %v", bound, when, r.Violations)
		}
	}
}

func TestAvroShapesDiffer(t *testing.T) {
	writer := parseAvro(t, recordOf(`["null","int","long",{"type":"array","items":"int"},
		{"type":"record","name":"X","fields":[]},{"type":"record","name":"Y","fields":[]}]`))
	for _, fields := range []string{"{a: {type: any, nullable: true}}", "{b: {type: any, nullable: true}}"} {
		plan, shapes := compileDocument(t, header+"fields: "+fields, "").Plan(writer, false), map[uint64]int{}
		// Only the last two payloads have the same shape.
		for _, payload := range []string{"\x00", "\x02\x00", "\x04\x00", "\x08", "\x0a", "\x06\x00", "\x06\x02\x00\x00", "\x06\x04\x02\x04\x00"} {
			var r validate.Result
			plan.Validate([]byte(payload), &r)
			shapes[r.Shape()]++
		}
		if len(shapes) != 7 || shapes[0] != 0 {
			t.Errorf("%s: got the shapes %v", fields, shapes)
		}
	}
}

func TestValidateReadsTheContractsOwnSchema(t *testing.T) {
	var r validate.Result
	writer := parseAvro(t, `"bytes"`)
	c := &contract.Contract{Format: contract.FormatAvro, Root: &contract.Field{Types: contract.TypeBytes}}
	if compileContract(t, c, "").Validate([]byte("\x02a"), &r) || r.Violations[0].Code != validate.CodeUnknownSchema {
		t.Errorf("without a schema, got %v", r.Violations)
	}
	c.Schema = &contract.Schema{Writer: writer}
	v := compileContract(t, c, "")
	if !v.Validate([]byte("\x02a"), &r) || v.Validate([]byte("a"), &r) || !v.Plan(writer, true).Validate([]byte("a"), &r) {
		t.Error("top-level bytes must have a length, unless they are framed")
	}
}

func TestAvroMeetsAJSONSchemaThatIsNotLowered(t *testing.T) {
	var r validate.Result
	plan := compileJSONSchema(t, `{"properties":{"a":{"multipleOf":2}}}`).Plan(parseAvro(t, recordOf(`"int"`)), false)
	if !plan.Validate([]byte(long(4)), &r) || plan.Validate([]byte(long(3)), &r) {
		t.Error("only even numbers must pass")
	}
}

func TestAvroPlansAreBounded(t *testing.T) {
	root := &contract.Field{Types: contract.TypeObject}
	var fields []string
	for i := range 800 {
		root.Fields = append(root.Fields, &contract.Field{Name: fmt.Sprint("f", i), Types: contract.TypeObject})
		fields = append(fields, fmt.Sprintf(`{"name":"f%d","type":["null","R"]}`, i))
	}
	writer := parseAvro(t, `{"type":"record","name":"R","fields":[`+strings.Join(fields, ",")+`]}`)
	var r validate.Result
	if compileRoot(t, root, "").Plan(writer, false).Validate(bytes.Repeat([]byte{0}, 800), &r) || r.Violations[0].Code != validate.CodeLimit {
		t.Errorf("got %v", r.Violations)
	}
}

func TestGoodAvroRecordsDoNotAllocate(t *testing.T) {
	v, writer, payloads := avroOrders(t, 100)
	plan := v.Plan(writer, true)
	var r validate.Result
	allocations := testing.AllocsPerRun(5, func() {
		for _, payload := range payloads {
			if !plan.Validate(payload, &r) {
				t.Fatal(r.Violations)
			}
		}
	})
	if allocations != 0 && !raceDetector {
		t.Errorf("got %v allocations", allocations)
	}
}
