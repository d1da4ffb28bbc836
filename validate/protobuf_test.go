package validate_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/server/demo/orders"
	"contractgateway/validate"
)

const ordersProto = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
message Order {
  string event_id = 1; google.protobuf.Timestamp ts = 2; Status status = 3; int64 order_id = 4; int64 user_id = 5;
  int32 version = 6; double total = 7; string currency = 8; string channel = 9; string email = 10;
  optional string coupon = 11; optional string note = 12; bool gift = 13; Ship ship = 14; repeated Item items = 15;
}
enum Status { created = 0; paid = 1; shipped = 2; cancelled = 3; refunded = 4; }
message Ship { string country = 1; string city = 2; string zip = 3; }
message Item { string sku = 1; int32 qty = 2; double price = 3; }`

// encodeProto writes a JSON object as an ordinary serializer would, with the types that ordersProto uses.
func encodeProto(tb testing.TB, of *schema.Type, object json.RawMessage) (out []byte) {
	var members map[string]json.RawMessage
	unmarshalOrFail(tb, object, &members)
	for _, f := range of.Fields {
		item, values := f.Type, []json.RawMessage{members[f.Name]}
		if item.Kind == schema.Array {
			item, values = item.Elem, nil
			unmarshalOrFail(tb, members[f.Name], &values)
		}
		for _, value := range values {
			if string(value) != "null" && string(value) != "false" {
				out = appendProtoField(tb, out, protowire.Number(f.Number), item, value)
			}
		}
	}
	return out
}

func unmarshalOrFail[T any](tb testing.TB, text []byte, into *T) {
	err := json.Unmarshal(text, into)
	if err != nil {
		tb.Fatal(err)
	}
}

func appendProtoField(tb testing.TB, out []byte, number protowire.Number, of *schema.Type, value json.RawMessage) []byte {
	var text string
	var amount float64
	switch {
	case of.Logical == schema.Timestamp:
		var when time.Time
		unmarshalOrFail(tb, value, &when)
		return protoBytes(out, number, encodeProto(tb, of, fmt.Appendf(nil, `{"seconds":%d,"nanos":%d}`, when.Unix(), when.Nanosecond())))
	case of.Kind == schema.Record:
		return protoBytes(out, number, encodeProto(tb, of, value))
	case of.Kind == schema.String:
		unmarshalOrFail(tb, value, &text)
		return protoBytes(out, number, []byte(text))
	case of.Kind == schema.Enum:
		unmarshalOrFail(tb, value, &text)
		amount = float64(slices.IndexFunc(of.Symbols, func(s schema.Symbol) bool { return s.Name == text }))
	case of.Kind == schema.Boolean:
		amount = 1
	default:
		unmarshalOrFail(tb, value, &amount)
	}
	switch {
	case amount == 0:
		return out
	case of.Kind == schema.Double:
		return protowire.AppendFixed64(protowire.AppendTag(out, number, protowire.Fixed64Type), math.Float64bits(amount))
	}
	return protowire.AppendVarint(protowire.AppendTag(out, number, protowire.VarintType), uint64(amount))
}

func protoBytes(out []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, number, protowire.BytesType), value)
}

func protoOrders(tb testing.TB, count int) (*validate.Validator, *validate.Plan, [][]byte) {
	v, writer, records := compileDocument(tb, orders.Contract, ""), parseProto(tb, ordersProto), goodOrders(count)
	for i, record := range records {
		records[i] = encodeProto(tb, writer.Root, record)
	}
	return v, v.Plan(writer, true), records
}

func fromSpacedHex(tb testing.TB, text string) []byte {
	payload, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		tb.Fatal(err)
	}
	return payload
}

func TestProtobufOrdersMatchJSON(t *testing.T) {
	v, plan, records := protoOrders(t, 200)
	var r validate.Result
	for i, record := range goodOrders(len(records)) {
		v.Validate(record, &r)
		want := protoOutcome(v, &r)
		allocations := testing.AllocsPerRun(1, func() { plan.Validate(records[i], &r) })
		if protoOutcome(v, &r) != want || allocations > 0 && !raceDetector {
			t.Fatalf("order %d: got %s with %v allocations, want %s", i, protoOutcome(v, &r), allocations, want)
		}
	}
}

func TestProtobufRules(t *testing.T) {
	writer := parseProto(t, protoImports+`message M { int32 a = 1; string b = 2; M c = 3; repeated int32 d = 4;
		oneof o { int32 e = 5; M f = 6; } map<string, int32> g = 7; bytes h = 8; double i = 9;
		google.protobuf.Timestamp t = 10; google.type.Date day = 11; google.protobuf.Struct s = 12; }`)
	for _, c := range []struct{ name, fields, payload, want string }{
		{"an omitted scalar is zero", "a: {type: integer, min: 1}", "", "constraint a"},
		{"the last scalar wins", "a: {type: integer, min: 1}", "0800 0801", ""},
		{"an earlier scalar does not count", "a: {type: integer, min: 1}", "0801 0800", "constraint a"},
		{"messages merge", "c: {type: object, fields: {a: {type: integer, min: 1}, b: {type: string, min_length: 1}}}", "1a020801 1a03120141", ""},
		{"lists append", "d: {type: array, items: {type: integer, max: 2}}", "2001 22020203", "constraint d[] d[2]"},
		{"a oneof keeps its last member", "e: integer", "2801 3200", "required e"},
		{"a map's last key wins", "g: {type: map, values: {type: integer, min: 1}}", "3a030a016b 3a050a016b1001", ""},
		{"a map as an object", "g: {type: object, fields: {k: integer, l: integer}}", "3a030a016b", "required g.l"},
		{"a Struct as an object", "s: {type: object, fields: {k: boolean}}", "6209 0a070a016b12022001", ""},
		{"an empty Value is null", "s: {type: object, fields: {k: boolean}}", "6205 0a030a016b", "required s.k"},
		{"bytes are not a string", "h: string", "420141 420141", "wrong_type h"},
		{"NaN is not a string", "i: string", "49 000000000000f87f", "wrong_type i"},
		{"a timestamp in any format", "t: {type: timestamp, format: unix_ms}", "5200 52020801", ""},
		{"a wrong wire type", "a: {type: integer, min: 1}", "0a0141", "wrong_type a"},
		{"a wrong wire type before a right one", "a: integer", "0a0141 0801", "wrong_type a"},
		{"a wrong wire type in an undeclared field", "a: integer", "1001", "wrong_type b"},
		{"cut short", "a: integer", "120541", "cut short"},
		{"trailing bytes", "a: integer", "0801 00", "at byte 2"},
		{"a replaced string", "a: integer", "1201ff 1200", "UTF-8"},
		{"a replaced member", "a: integer", "320108 2801", "cut short"},
		{"a five-byte negative", "a: integer", "08ffffffff0f", "32 bits"},
		{"a partial date", "a: integer", "5a03 08e80f", ""},
		{"a partial date is no date", "day: date", "5a03 08e80f", "wrong_type day"},
		{"a thirteenth month", "a: integer", "5a02 100d", "Date is out of range"},
		{"an unknown field hides no value", "s: {type: object, fields: {k: {type: string, nullable: true}}}", "620b 0a070a016b12022001 4801", "wrong_type s.k"},
		{"an unknown field in a timestamp", "t: timestamp", "5204 0801 4801", ""},
		{"a huge length", "a: integer", "22 ffffffffffffffff7f", "cut short"},
		{"JSON", "a: integer", hex.EncodeToString([]byte(`{"a": 1}`)), "the payload is JSON"},
		{"Avro", "a: integer", "02 06666f6f", "not Avro"},
		{"no message indexes", "a: integer", "01 120141", "message indexes"},
	} {
		var r validate.Result
		valid := compileDocument(t, header+"fields: {"+c.fields+"}", "").Plan(writer, true).Validate(fromSpacedHex(t, c.payload), &r)
		var got string
		for _, v := range r.Violations {
			got += fmt.Sprintf("%s %s %s: %s", v.Code, v.Field, v.Location, v.Message)
		}
		if valid != (c.want == "") || len(r.Violations) > 1 || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestProtobufLimits(t *testing.T) {
	writer := parseProto(t, `syntax = "proto3"; message M { M a = 1; repeated M b = 2; map<int32, M> c = 3; bool `+strings.Repeat("n", 1000)+` = 4; }`)
	v := compileRoot(t, &contract.Field{Types: contract.TypeAny}, "")
	nested := func(count int, numbers ...protowire.Number) (payload []byte) {
		for range count {
			for _, number := range numbers {
				payload = protoBytes(nil, number, payload)
			}
		}
		return payload
	}
	for i, c := range []struct {
		payload []byte
		want    validate.Code
	}{
		{nested(99, 1), ""},
		{nested(100, 1), validate.CodeLimit},
		{nested(63, 2), ""},
		{nested(99, 2), validate.CodeLimit},
		{nested(100, 2), validate.CodeLimit},
		{nested(49, 2, 3), ""},
		{nested(50, 2, 3), validate.CodeLimit},
		{bytes.Repeat([]byte{0x2b}, 1<<20), validate.CodeLimit},
		{bytes.Repeat([]byte{0x12, 0}, 6000), ""},
		{bytes.Repeat([]byte{0x12, 0}, 20_000), validate.CodeMalformed},
	} {
		var r validate.Result
		var got validate.Code
		if !v.Plan(writer, true).Validate(c.payload, &r) {
			got = r.Violations[0].Code
		}
		if got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
		agreeWithProtoJSON(t, v, writer, c.payload, &r)
	}
}

func TestProtobufShapesWithoutAllocations(t *testing.T) {
	writer := parseProto(t, `syntax = "proto3";
		message M { optional int32 a = 1; repeated int32 b = 2; oneof o { int32 c = 3; int32 d = 4; } map<int32, int32> e = 5; }`)
	for _, fields := range []string{"a: {type: integer, nullable: true}, b: {type: array, items: integer}", "e: any"} {
		plan := compileDocument(t, header+"fields: {"+fields+"}", "").Plan(writer, true)
		var r validate.Result
		groups := map[uint64]int{}
		for group, payloads := range [][]string{
			{""}, {"0800", "0801 0802"}, {"1001", "12020102"}, {"1801", "2001 1801"}, {"2001"}, {"2a00", "2a00 2a021001"}, {"3001", "3001 3002"},
		} {
			for i, text := range payloads {
				payload := fromSpacedHex(t, text)
				allocations := testing.AllocsPerRun(1, func() { plan.Validate(payload, &r) })
				earlier, seen := groups[r.Shape()]
				if r.Shape() == 0 || seen != (i > 0) || seen && earlier != group || allocations > 0 && !raceDetector {
					t.Errorf("%s: %q has the shape %x after %v, with %v allocations", fields, text, r.Shape(), groups, allocations)
				}
				groups[r.Shape()] = group
			}
		}
	}
}

func TestProtobufUnderJSONSchema(t *testing.T) {
	v := compileJSONSchema(t, `{"type": "object", "properties": {"a": {"type": "integer", "multipleOf": 2}}}`)
	plan := v.Plan(parseProto(t, `syntax = "proto3"; message M { int32 a = 1; }`), false)
	var r validate.Result
	if !plan.Validate([]byte{8, 2}, &r) || plan.Validate([]byte{8, 3}, &r) || r.Violations[0].Field != "a" {
		t.Errorf("multipleOf is not applied: %v", r.Violations)
	}
}

func BenchmarkOrdersProtobuf(b *testing.B) {
	v, plan, records := protoOrders(b, 10_000)
	batch := bytes.Join(records, nil)
	b.SetBytes(int64(len(batch) / len(records)))
	for i, record := range records {
		records[i], batch = batch[:len(record)], batch[len(record):]
	}
	var result validate.Result
	nulls := make([]validate.NullCount, len(v.NullFields()))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if i == len(records) {
			i = 0
		}
		if !plan.Validate(records[i], &result) {
			b.Fatal(result.Violations)
		}
		result.AddNulls(nulls)
	}
}

func TestForbidCoversTheUnknownFieldsOfWellKnownTypes(t *testing.T) {
	writer := parseProto(t, `syntax = "proto3"; import "google/protobuf/timestamp.proto"; message M { google.protobuf.Timestamp t = 1; }`)
	plan := compileDocument(t, header+"fields: {t: timestamp}", contract.UnknownForbid).Plan(writer, true)
	var r validate.Result
	if plan.Validate(fromSpacedHex(t, "0a04 0801 4801"), &r) || r.Violations[0].Code != validate.CodeUnknownField {
		t.Errorf("got %v", r.Violations)
	}
}

func TestEverySymbolMeetsAPatternThatBacktracks(t *testing.T) {
	v := compileDocument(t, header+"fields: {a: {type: string, pattern: '^(?!TEST)'}}", "")
	avro := v.Plan(parseAvro(t, recordOf(`{"type":"enum","name":"E","symbols":["LIVE","TEST"]}`)), true)
	proto := v.Plan(parseProto(t, `syntax = "proto3"; message M { E a = 1; } enum E { LIVE = 0; TEST = 1; }`), true)
	var r validate.Result
	if !avro.Validate([]byte{0}, &r) || avro.Validate([]byte{2}, &r) || !proto.Validate(nil, &r) || proto.Validate([]byte{8, 1}, &r) {
		t.Error("LIVE must pass, and TEST must not")
	}
}
