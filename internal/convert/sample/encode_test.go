package sample

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"contractgateway/internal/format/avro"
	"contractgateway/validate"
)

const (
	everyAvroType = `{type: record, name: R, fields: [{name: b, type: boolean}, {name: i, type: int}, {name: f, type: float}, {name: d, type: double},
  {name: raw, type: bytes}, {name: s, type: [string, "null"]}, {name: e, type: {type: enum, name: E, symbols: [X, Z]}}, {name: fx, type: {type: fixed, name: F, size: 3}},
  {name: money, type: {type: bytes, logicalType: decimal, precision: 3, scale: 2}}, {name: big, type: {type: bytes, logicalType: big-decimal}},
  {name: small, type: {type: fixed, name: D, size: 4, logicalType: decimal, precision: 6, scale: 1}},
  {name: id, type: {type: fixed, name: U, size: 16, logicalType: uuid}}, {name: day, type: {type: int, logicalType: date}},
  {name: at, type: {type: long, logicalType: timestamp-micros}}, {name: local, type: {type: long, logicalType: local-timestamp-millis}},
  {name: m, type: {type: map, values: {type: array, items: long}}}, {name: next, type: ["null", R]}, {name: nothing, type: "null"},
  {name: u, type: [{type: record, name: A, fields: [{name: x, type: int}]}, {type: record, name: B, fields: [{name: z, type: E}]}]}]}`
	everyProtoType = `|
  syntax = "proto3";
  import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
  import "google/type/date.proto"; import "confluent/type/decimal.proto";
  message R {
    enum E { X = 0; Z = 5; }
    bool b = 1; sint32 i = 2; fixed64 u = 3; sfixed32 n = 4; float f = 5; double d = 6; bytes raw = 7; optional string s = 8; E e = 9;
    google.protobuf.Timestamp at = 10; google.type.Date day = 11; confluent.type.Decimal money = 12; google.protobuf.Int64Value w = 13;
    google.protobuf.Struct object = 14; google.protobuf.Value any = 15; map<int32, R> m = 16; repeated E list = 17; oneof o { string x = 18; int64 z = 19; }
  }
`
	changeEvent = `{type: record, name: Envelope, connect.name: t.Envelope, fields: [
  {name: before, type: ["null", {type: record, name: Value, fields: [{name: day, type: {type: int, connect.name: io.debezium.time.Date}},
    {name: at, type: {type: string, connect.name: io.debezium.time.ZonedTimestamp}}]}]},
  {name: after, type: ["null", Value]}, {name: source, type: {type: record, name: Source, fields: [{name: db, type: string}]}},
  {name: op, type: string}, {name: ts_ms, type: ["null", long]}]}`
)

func TestPayloadsAreWrittenWithTheContractsSchema(t *testing.T) {
	const rule = "\nrules: {r: value.i < -1000 && value.money < 0}"
	for _, body := range []string{
		"format: avro\nschema: " + everyAvroType + rule,
		"format: protobuf\nschema: " + everyProtoType + rule,
		"format: avro\nenvelope: debezium\nschema: " + changeEvent,
	} {
		c := parse(t, body)
		made, err := records(c, Options{}, 20)
		if err != nil {
			t.Fatal(err)
		}
		v, _ := validate.Compile(c, validate.Options{})
		for _, record := range made {
			var r validate.Result
			if !v.Validate(record.Payload, &r) || !json.Valid(record.JSON) {
				t.Fatalf("%s: %v", record.JSON, r.Violations)
			}
		}
	}
}

func TestAContainerFileHoldsEveryEventType(t *testing.T) {
	c := parse(t, `format: avro
key: {fields: {id: int64}}
event_type: schema_name
events:
  A: {schema: {type: record, name: A, fields: [{name: to, type: x.Address}]}, imports: &i {x.Address: {type: record, name: x.Address, fields: [{name: city, type: string}]}}}
  B: {schema: {type: record, name: B, fields: [{name: from, type: x.Address}]}, imports: *i}
`)
	g, err := New(c, Options{})
	if err != nil {
		t.Fatal(err)
	}
	file, err := g.BinaryFile()
	if err != nil {
		t.Fatal(err)
	}
	data := file.Header
	for range 3 {
		record, err := g.Next()
		if err != nil {
			t.Fatal(err)
		}
		data = file.Append(data, record)
	}
	container, err := avro.NewContainer(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	v, _ := validate.Compile(c, validate.Options{})
	var names string
	for {
		payload, err := container.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		var r validate.Result
		if err != nil || !v.Plan(container.Schema, false).Validate(payload, &r) {
			t.Fatal(err, r.Violations)
		}
		names += r.Event()
	}
	if names != "ABA" {
		t.Errorf("the file holds %s", names)
	}
}
