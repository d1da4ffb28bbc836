package contract

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

const contractHead = "topic: orders\nversion: 1\nowner: payments\n"

const everyKey = `
topic: orders
version: 1.10
owner: payments
description: Placed orders.
fields:
  placed_at: {type: timestamp, zone: UTC}
  status: {type: string, enum: [placed, no, "1", null], nullable: true, aliases: [state]}
  amount: {type: number, min: 0.10, max: 9223372036854775807}
  email: {type: string, max_null: 2 %, pattern: '@', min_length: 3, max_length: 80}
  a.b: [string, int32]
  ship: &address
    type: object
    fields: {since: {type: timestamp, format: local, zone: Europe/Berlin}}
  bill: {<<: *address, nullable: true, discovered: true}
  items: {type: array, items: {type: object, fields: {sku: string}}}
  labels: map
freshness:
  every: 1 hour
  max_age: 15m
  time_field: ship.since
  active: {days: [fri-mon, Wednesday], hours: "22:00-06:30", timezone: Asia/Tokyo}
producers: [checkout]
consumers:
  - {name: ledger, owner: finance, fields: [amount, "items[].sku", '["a.b"]']}
policy:
  mode: off
  enforce_from: 2027-03-01
  on_violation: reject
  default_version: 1.10
  unknown_fields: adopt
  tombstones: forbid
  null_window: 1h
  null_min_records: 5
  on_null_breach: enforce
  on_stale: page
  dead_letter_topic: "{topic}.dlq"
  dead_letter_retention: 6w
  on_overtaken: hold
  log_every_batch: false
  drift_rules:
    - {change: renamed, field: "^amount_", from_types: [int32], to: total, severity: info, action: alert, remap: true, channels: [slack]}
`

func TestEveryKeyIsRead(t *testing.T) {
	got, warnings, err := Parse("c", []byte(everyKey))
	if err != nil {
		t.Fatal(err)
	}
	tokyo, _ := time.LoadLocation("Asia/Tokyo")
	address := []*Field{{Name: "since", Types: TypeTimestamp, TimeFormat: TimeLocal, Zone: "Europe/Berlin"}}
	want := &Contract{
		File: "c", Topic: "orders", Version: Version{1, 10, 0}, Owner: "payments", Description: "Placed orders.", Format: FormatJSON,
		Root: &Field{Types: TypeObject, Fields: []*Field{
			{Name: "placed_at", Types: TypeTimestamp, Zone: "utc"},
			{
				Name: "status", Types: TypeString, Nullable: true, Optional: true, Aliases: []string{"state"},
				Enum: []json.RawMessage{[]byte(`"placed"`), []byte(`"no"`), []byte(`"1"`)},
			},
			{Name: "amount", Types: TypeNumber, Min: "0.10", Max: "9223372036854775807"},
			{Name: "email", Types: TypeString, Nullable: true, Optional: true, MaxNull: new(0.02), Pattern: "@", MinLength: 3, MaxLength: new(80)},
			{Name: "a.b", Types: TypeString | TypeInt32},
			{Name: "ship", Types: TypeObject, Fields: address},
			{Name: "bill", Types: TypeObject, Fields: address, Nullable: true, Optional: true, Discovered: true},
			{Name: "items", Types: TypeArray, Items: &Field{Types: TypeObject, Fields: []*Field{{Name: "sku", Types: TypeString}}}},
			{Name: "labels", Types: TypeMap, Values: &Field{Types: TypeAny, Nullable: true, Optional: true}},
		}},
		Freshness: &Freshness{
			Every: time.Hour, Grace: 30 * time.Minute, MaxAge: 15 * time.Minute, TimeField: "ship.since",
			Active: &Calendar{
				Days: []time.Weekday{time.Sunday, time.Monday, time.Wednesday, time.Friday, time.Saturday},
				From: 22 * time.Hour, To: 390 * time.Minute, Location: tokyo,
			},
		},
		Producers: []string{"checkout"},
		Consumers: []Consumer{{"ledger", "finance", []string{"amount", "items[].sku", `["a.b"]`}}},
		Policy: Policy{
			ModeOff, time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC), OnViolationReject, &Version{1, 10, 0}, UnknownAdopt, TombstonesForbid,
			time.Hour, 5, ReactionEnforce, ReactionPage, "{topic}.dlq", 1008 * time.Hour, OvertakenHold, new(false),
			[]DriftRule{{"renamed", "", "^amount_", TypeInt32, "total", "info", "alert", true, []string{"slack"}}},
		},
	}
	want.source = everyKey
	if !reflect.DeepEqual(got, want) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		t.Errorf(" got %s\nwant %s", gotText, wantText)
	}
	if len(warnings) != 0 {
		t.Errorf("warnings: %v", warnings)
	}
}

func TestWalkAndLookupAgree(t *testing.T) {
	c, _, err := Parse("c", []byte(everyKey))
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	c.Root.Walk(func(path string, f *Field) {
		paths = append(paths, path)
		if c.Root.Lookup(path) != f {
			t.Errorf("Lookup(%q) is not what Walk visits", path)
		}
	})
	want := strings.Split(` placed_at status amount email ["a.b"] ship ship.since bill bill.since items items[] items[].sku labels labels{}`, " ")
	if !slices.Equal(paths, want) {
		t.Errorf("got %q, want %q", paths, want)
	}
	for _, path := range []string{"a.b", "items.sku", "shipsince", "ship.since.x"} {
		if c.Root.Lookup(path) != nil {
			t.Errorf("found %q", path)
		}
	}
}

func TestWarnings(t *testing.T) {
	for body, want := range map[string]string{
		"format: opaque\nfreshness: {max_age: 1m}\npolicy: {on_stale: enforce}": "",
		"fields: {a: any}": "c:1:1: the contract promises no freshness",
		"fields: {a: timestamp}\nfreshness: {every: 1h, time_field: a}":   "`time_field` does nothing without `max_age`",
		"fields: {}\nfreshness: {every: 1h}\npolicy: {on_stale: enforce}": "`on_stale: enforce` does nothing",
	} {
		_, warnings, err := Parse("c", []byte(contractHead+body))
		if err != nil || (want == "") != (warnings == nil) || want != "" && !strings.Contains(warnings[0].String(), want) {
			t.Errorf("%s\n got %v, %v\nwant %s", body, warnings, err, want)
		}
	}
}

// requireRefusal also requires that one mistake makes one error.
func requireRefusal(t *testing.T, text, want string) {
	t.Helper()
	c, _, err := Parse("c", []byte(text))
	if c != nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("%s\n got %v\nwant %s", text, err, want)
	}
}

func TestFieldsThatCannotBeEnforced(t *testing.T) {
	for field, want := range map[string]string{
		"strng":                           "c:5:6: unknown type `strng`; did you mean `string`?",
		"float":                           "did you mean `number`?",
		"":                                "the type is missing",
		"[string, null]":                  "set `nullable: true`",
		"[any, string]":                   "already covers",
		"[object, map]":                   "cannot be told apart",
		"{sku: string}":                   "put nested fields under `fields`",
		"{tpye: string}":                  "did you mean `type`?",
		"{nullable: true}":                "`a` has no `type`",
		"{type: string, min: 1}":          "c:5:21: `min` does not apply to string",
		"{type: integer, pattern: x}":     "`pattern` does not apply to integer",
		"{type: integer, format: email}":  "`format` does not apply to integer",
		"{type: object, items: string}":   "`items` does not apply to object",
		"{type: string, pattern: '(?=a'}": "a ( has no closing )",
		"{type: string, max_null: 2}":     "a bare number",
		"{type: string, max_null: 2%, nullable: false}":                     "forbids the nulls",
		"{type: string, max_null: 2%, nullable: maybe}":                     "must be true or false",
		"{type: string, min_length: 3, max_length: 2}":                      "below `min_length`",
		"{type: string, min_length: 3, max_length: x}":                      "must be a whole number",
		"{type: number, min: 9007199254740993, max: 9007199254740992}":      "`max` is below `min`",
		"{type: number, min: 1e999999999}":                                  "too long a number",
		"{type: integer, min: 0.1, max: 0.9}":                               "no integer is within",
		"{type: int32, max: -2147483649}":                                   "no int32 is within",
		"{type: string, enum: [1]}":                                         "put it in quotes",
		"{type: string, enum: a}":                                           "must be a list",
		"{type: string, enum: []}":                                          "lists no value",
		"{type: string, enum: [a, null]}":                                   "not nullable",
		"{type: string, enum: [abc], max_length: 2}":                        "breaks the field's bounds",
		"{type: integer, enum: [3.0, 3.5]}":                                 "`3.5` is not of type integer",
		"{type: integer, enum: [1, 7], max: 5}":                             "`7` breaks",
		"{type: date, enum: [2026-02-28, 2026-02-30]}":                      "`2026-02-30` is not of type date",
		"{type: timestamp, enum: ['2026-03-01T9:00:00Z']}":                  "not of type timestamp",
		"{type: timestamp, enum: ['2026-03-01T09:00:00,5Z']}":               "not of type timestamp",
		"{type: timestamp, zone: utc, enum: ['2026-03-01T09:00:00+02:00']}": "not in zone utc",
		"{type: timestamp, zone: Europe/Berlin}":                            "needs `format: local`",
		"{type: timestamp, format: local, zone: Local}":                     "IANA name",
		"{type: timestamp, format: unix_ms, zone: utc}":                     "has no zone",
		"{type: string, aliases: [a]}":                                      "already names a field",
		"{type: array, items: {type: string, aliases: [b]}}":                "only a named field",
	} {
		requireRefusal(t, contractHead+"fields:\n  a: "+field, want)
	}
}

func TestAnEnumTakesEveryTimeThatARecordMayHold(t *testing.T) {
	for _, field := range []string{
		"type: timestamp, format: local, zone: Europe/Berlin, enum: ['2026-03-01 09:00:00']",
		"type: timestamp, zone: utc, enum: ['2026-03-01t09:00:00z', '1998-12-31T23:59:60-00:00']",
		"type: timestamp, zone: '+02:00', enum: ['2026-03-01T09:00:00+02:00']",
		"type: [string, timestamp], zone: utc, enum: ['2026-03-01T09:00:00+02:00']",
	} {
		if _, _, err := Parse("c", []byte(contractHead+"fields:\n  a: {"+field+"}")); err != nil {
			t.Errorf("%s: %v", field, err)
		}
	}
}

func TestContractsThatCannotBeEnforced(t *testing.T) {
	const fields = contractHead + "fields: {id: uuid, at: {type: timestamp, format: local}, log: {type: array, items: timestamp}}\n"
	for _, c := range []struct{ text, want string }{
		{"# nothing", "the file is empty"},
		{"- a", "must be a mapping, not a list"},
		{`{"type": "object"}`, "this is a JSON Schema"},
		{"apiVersion: v3.1.0\nkind: DataContract\nschema: [{name: orders}]", "convert it with `gateway import`"},
		{"topic: a b\nversion: 1\nowner: o\nformat: opaque", "c:1:8: `topic` must be a topic name"},
		{"topic: a\nversion: 1.x\nowner: o\nformat: opaque", "c:2:10: `version` must be a version"},
		{"topic: a\nversion: 1\nformat: opaque", "has no `owner`"},
		{"topic: a\nversion: 1\nowner: \"a\\nb\"\nformat: opaque", "line break"},
		{contractHead, "has no `fields`"},
		{contractHead + "fields:", "`fields` is empty"},
		{contractHead + "feilds: {}", "did you mean `fields`?"},
		{contractHead + "schema: a.json", "write the schema inline"},
		{contractHead + "schema: https://example.com/a.json", "never read from the network"},
		{contractHead + "schema:\n  properties:\n    a/b: {type: strng}", "c:6:"},
		{contractHead + "schema: {properties: {a: {}}}\nmax_null: {b: 1%}", "`b` is not a declared field"},
		{contractHead + "schema: {properties: {a: {type: string}}, required: [a]}\nmax_null: {a: 1%}", "never lets `a` be null"},
		{contractHead + "format: opaque\npolicy: {unknown_fields: strip}", "opaque payload"},
		{contractHead + "format: opaque\nfreshness: {max_age: 1m, time_field: a}", "opaque payload"},
		{fields + "format: opaque", "c:4:1: `fields` cannot be enforced on an opaque payload"},
		{fields + "schema: {}", "keep one"},
		{fields + "max_null: {id: 1%}", "goes with `schema`"},
		{fields + "freshnes: {every: 1h}", "c:5:1: unknown key `freshnes`; did you mean `freshness`?"},
		{fields + "freshness: {}", "has no `every`"},
		{fields + "freshness: {every: 60}", "a number and a unit"},
		{fields + "freshness: {every: 0s}", "longer than zero"},
		{fields + "freshness: {max_age: 1h, grace: 1m}", "qualify a cadence"},
		{fields + "freshness: {max_age: 1h, time_field: ad}", "did you mean `id`?"},
		{fields + "freshness: {max_age: 1h, time_field: id}", "is uuid, not a timestamp"},
		{fields + "freshness: {max_age: 1h, time_field: at}", "without a zone"},
		{fields + "freshness: {max_age: 1h, time_field: 'log[]'}", "inside an array"},
		{fields + "freshness: {every: 1h, active: {days: [funday]}}", "days of the week"},
		{fields + "freshness: {every: 1h, active: {hours: 9-25}}", "24-hour clock"},
		{fields + "freshness: {every: 1h, active: {days: mon, timezone: Mars/Base}}", "IANA name"},
		{fields + "producers: [a, a]", "listed twice"},
		{fields + "consumers: [{name: a, fields: [nope]}]", "`nope` is not a declared field"},
		{fields + "consumers: [{name: a}, {name: a}]", "listed twice"},
		{fields + "policy: {mode: enforced}", "did you mean `enforce`?"},
		{fields + "policy: {enforce_from: 01/02/2027}", "start with the year"},
		{fields + "policy: {dead_letter_topic: orders}", "is the topic itself"},
		{fields + "policy: {dead_letter_topic: '{topic}'}", "in the topic itself"},
		{fields + "policy: {dead_letter_topic: 'dlq.{name}'}", "`{topic}` for the source"},
		{fields + "policy: {dead_letter_topic: _gateway.ledger}", "internal topics"},
		{fields + "policy: {dead_letter_topic: '" + strings.Repeat("x", 245) + "{topic}'}", "too long"},
		{fields + "policy: {drift_rules: [{change: renamed, remap: true}]}", "never acts on a guess"},
		{fields + "policy: {drift_rules: [{change: renamed, to: key, remap: true, action: ignore}]}", "use `action: accept`"},
		{fields + "policy: {drift_rules: [{change: gone}]}", "cannot be `gone`"},
	} {
		requireRefusal(t, c.text, c.want)
	}
}
