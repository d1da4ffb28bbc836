package validate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

const shopEvents = header + `
fields: {id: integer, type: {type: string, aliases: [kind]}}
event_type: {field: type}
events:
  placed: {fields: {total: number, coupon: {type: string, max_null: 5%}}}
  cancelled: {fields: {reason: string, by: {type: object, nullable: true, fields: {type: string}}}}
`

// outcomeOf reads "event code:field...".
func outcomeOf(r *validate.Result) string {
	words := []string{r.Event()}
	for _, v := range r.Violations {
		words = append(words, string(v.Code)+":"+v.Field)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func TestEventsByField(t *testing.T) {
	const union = `schema: {oneOf: [
  {type: object, properties: {type: {const: a}, n: {type: integer}}, required: [n]},
  {type: object, properties: {type: {const: b}, s: {type: string}}, required: [type, s]}]}`
	for document, examples := range map[string]map[string]string{
		shopEvents: {
			`{"id":1,"type":"placed","total":1}`:                                "placed",
			`	{ "total" : 1 , "id" : 1 , "type" : "pl\u0061ced" }	`:             "placed",
			`{"id":1,"\u0074ype":"placed","total":"1"}`:                         "placed wrong_type:total",
			`{"id":1,"kind":"cancelled","reason":""}`:                           "cancelled",
			`{"kind":"cancelled","id":1,"total":1,"type":"placed"}`:             "placed",
			`{"by":{"type":"placed"},"id":1,"type":"cancelled","reason":""}`:    "cancelled",
			`{"type":"cancelled","id":1,"total":1,"by":{"type":"placed"}}`:      "cancelled required:reason",
			`{"id":1,"type":"placed","total":1,"type":"cancelled","reason":""}`: "placed duplicate_key:type",
			`{"id":"1","type":"secret"}`:                                        "unknown_event:type wrong_type:id",
			`{"id":1,"by":{"type":"placed"},"total":1}`:                         "required:type",
			`{"id":1,"type":null}`:                                              "required:type",
			`{"type":7}`:                                                        "wrong_type:type required:id",
			`[{"id":1,"type":"placed","total":1}]`:                              "wrong_type:",
			`{"id":1,"type":"placed"`:                                           "malformed:",
		},
		header + "event_type: {field: meta.code}\nevents: {1: {fields: {a: string}}, -20: {}}\nfields: {meta: {type: object, fields: {code: integer}}}": {
			`{"meta":{"code":1},"a":""}`:      "1",
			`{"code":1,"meta":{"code":-2e1}}`: "-20",
			`{"meta":{"code":1.0}}`:           "1 required:a",
			`{"meta":{"code":"1"}}`:           "wrong_type:meta.code",
			`{"meta":{"code":3}}`:             "unknown_event:meta.code",
			`{}`:                              "required:meta",
		},
		header + "event_type: {field: ok}\nevents: {true: {fields: {ok: boolean}}, false: {fields: {ok: boolean, why: string}}}": {
			`{"ok":true}`: "true", `{"ok":false}`: "false required:why", `{"ok":"true"}`: "wrong_type:ok", `{}`: "required:ok",
		},
		header + union: {
			`{"type":"a","n":"1"}`: "a wrong_type:n", `{"type":"c","n":1}`: "unknown_event:type", `{"n":1}`: "", `{"s":""}`: "constraint:",
		},
		header + "schema: {oneOf: [{properties: {type: {const: a}}}, {properties: {type: {const: b}}}]}": {
			`{"type":"a"}`: "a", `[{"type":"a"},"padding"]`: "constraint:",
		},
	} {
		v := compileDocument(t, document, "")
		var r validate.Result
		for record, want := range examples {
			valid := v.Validate([]byte(record), &r)
			if outcomeOf(&r) != want || valid == strings.Contains(want, ":") || strings.Contains(fmt.Sprint(r.Violations), "secret") {
				t.Errorf("%s gives %t and %q, want %q: %v", record, valid, outcomeOf(&r), want, r.Violations)
			}
		}
	}
}

func TestEventsHaveTheirOwnNullRates(t *testing.T) {
	v := compileDocument(t, shopEvents, "")
	fields, counts := v.NullFields(), make([]validate.NullCount, len(v.NullFields()))
	var r validate.Result
	for _, record := range []string{`{"id":1,"type":"placed","total":1,"coupon":"A"}`, `{"id":1,"type":"cancelled","reason":""}`, `{"id":1,"type":"other"}`} {
		v.Validate([]byte(record), &r)
		r.AddNulls(counts)
	}
	var got []string
	for i, f := range fields {
		got = append(got, fmt.Sprint(f.Event, " ", f.Path, " ", counts[i]))
	}
	if !slices.Equal(got, []string{"placed coupon {0 1}", "cancelled by {1 1}"}) || !slices.Equal(v.NullFieldsOf("cancelled"), fields[1:]) {
		t.Errorf("got %q", got)
	}
}

func TestEventsNeedNotShareTheirTimeField(t *testing.T) {
	const (
		timed = "{type: object, additionalProperties: false, properties: {type: {const: a}, at: {type: string, format: date-time}}}"
		fresh = "topic: t\nversion: 1\nowner: o\nfreshness: {max_age: 1h, time_field: at}\n"
	)
	for _, document := range []string{
		"fields: {type: string}\nevent_type: {field: type}\nevents: {a: {fields: {at: timestamp}}, b: {fields: {at: {type: timestamp, nullable: true}}}}",
		"schema: {oneOf: [" + timed + ", " + strings.Replace(timed, "const: a", "const: b", 1) + "]}",
		"schema: {oneOf: [" + timed + ", {type: object, additionalProperties: false, properties: {type: {const: b}}}]}",
	} {
		v := compileDocument(t, fresh+document, "")
		var r validate.Result
		for record, want := range map[string]bool{`{"type":"a","at":"2026-01-01T00:00:00Z"}`: true, `{"type":"b"}`: false} {
			valid := v.Validate([]byte(record), &r)
			_, hasTime := r.Time()
			if !valid || hasTime != want {
				t.Errorf("under %s, %s gives %q, and has a time: %t", document, record, outcomeOf(&r), hasTime)
			}
		}
	}
}

func TestEventsOfOneSchemaHaveTheirOwnNullValues(t *testing.T) {
	const shared = header + "schema: {type: object, properties: {type: {type: string}, n: {type: integer, multipleOf: 5}}}\nevent_type: {field: type}\n"
	for _, events := range []string{"events: {a: {null_values: {n: [-1]}}, b: {}}", "events: {b: {}, a: {null_values: {n: [-1]}}}"} {
		v := compileDocument(t, shared+events, "")
		var r validate.Result
		for record, want := range map[string]string{`{"type":"a","n":-1}`: "a", `{"type":"b","n":-1}`: "b constraint:n"} {
			v.Validate([]byte(record), &r)
			if outcomeOf(&r) != want {
				t.Errorf("with %s, %s gives %q, want %q", events, record, outcomeOf(&r), want)
			}
		}
	}
}

func TestEventsThatAreUnknownAreStillStripped(t *testing.T) {
	const document = header + "event_type: {field: type}\nevents: {a: {fields: {type: string, user: {type: object, fields: {id: integer}}}}}"
	var r validate.Result
	compileDocument(t, document, contract.UnknownStrip).Validate([]byte(`{"type":"b","ssn":1,"user":{"id":"1","ssn":1}}`), &r)
	if outcomeOf(&r) != "unknown_event:type" || string(r.Rewritten) != `{"type":"b","user":{"id":"1"}}` {
		t.Errorf("got %q and %s", outcomeOf(&r), r.Rewritten)
	}
}

func TestAKeyThatAnotherBranchDeclaresIsNeitherStrippedNorForbidden(t *testing.T) {
	c, _, err := contract.Parse("c.yaml", []byte(header+`max_null: {note: 1%}
schema: {oneOf: [
  {type: object, required: [type], properties: {type: {const: a}, note: {type: object, properties: {text: {type: string}}}}},
  {type: object, required: [type], properties: {type: {const: b}}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	const record = `{"type":"b","note":{"text":"x","secret":1},"other":1}`
	for policy, want := range map[contract.UnknownFields]string{
		contract.UnknownStrip:  `b {"type":"b","note":{"text":"x"}}`,
		contract.UnknownForbid: "b unknown_field:note.secret unknown_field:other ",
	} {
		v, err := validate.Compile(c, validate.Options{UnknownFields: policy})
		if err != nil {
			t.Fatal(err)
		}
		var r validate.Result
		v.Validate([]byte(record), &r)
		got := outcomeOf(&r) + " " + string(r.Rewritten)
		if got != want {
			t.Errorf("under %s: got %q, want %q", policy, got, want)
		}
		if slices.ContainsFunc(v.NullFields(), func(f validate.NullField) bool { return f.Event == "b" && f.MaxNull != nil }) {
			t.Errorf("under %s, b has the null SLA of a", policy)
		}
	}
}

func headersOf(pairs ...string) (headers []validate.Header) {
	for pair := range slices.Chunk(pairs, 2) {
		headers = append(headers, validate.Header{Key: []byte(pair[0]), Value: []byte(pair[1])})
	}
	return headers
}

func TestEventsByHeader(t *testing.T) {
	const byHeader = header + "event_type: {header: ce_type}\nheaders: {ce_type: string}\n"
	for _, tc := range []struct{ document, value string }{
		{"events: {a: {fields: {n: integer}}, b: {fields: {s: string}}}", `{"n":1}`},
		{"format: avro\nframing: none\nevents:\n  a: {schema: " + recordOf(`"long"`) + "}\n  b: {schema: " + recordOf(`"string"`) + "}", long(9)},
	} {
		v := compileDocument(t, byHeader+tc.document, "")
		var r validate.Result
		for _, example := range []struct {
			want    string
			headers []validate.Header
		}{
			{"a", headersOf("ce_type", "b", "ce_type", "a")},
			{"unknown_event:(headers).ce_type", headersOf("ce_type", "c")},
			{"required:(headers).ce_type", headersOf("CE_TYPE", "a")},
		} {
			v.ValidateRecord(validate.Record{Value: []byte(tc.value), Headers: example.headers}, &r)
			if outcomeOf(&r) != example.want {
				t.Errorf("%s with %q gives %q, want %q", tc.document, example.headers, outcomeOf(&r), example.want)
			}
		}
		if v.ValidateRecord(validate.Record{Value: []byte(tc.value), Headers: headersOf("ce_type", "b")}, &r) {
			t.Errorf("%s: a record of one type passes as the other", tc.document)
		}
	}
}

const (
	placedAvro    = `{"type":"record","name":"shop.Placed","fields":[{"name":"total","type":"long"},{"name":"type","type":"string"}]}`
	cancelledAvro = `{"type":"record","name":"shop.Cancelled","fields":[{"name":"why","type":["null","string"]},
 {"name":"type","type":{"type":"enum","name":"Type","symbols":["placed","cancelled","other"]}},{"name":"total","type":"long"}]}`
	eventsProto = `syntax = "proto3"; package shop; enum Type { placed = 0; cancelled = 5; }
message Placed { int64 total = 1; optional string why = 2; Type type = 3; }`
	byTypeField = "event_type: {field: type}\nfields: {type: string}\nevents: {placed: {fields: {total: {type: integer, min: 1}}}, cancelled: {fields: {why: string}}}"
	bySchema    = "event_type: schema_name\nevents: {Placed: {fields: {total: {type: integer, min: 1}}}, shop.Refunded: {}}"
)

func TestEventsInAvroAndProtobuf(t *testing.T) {
	text := func(s string) string { return long(int64(len(s))) + s }
	placed, union, proto := parseAvro(t, placedAvro), parseAvro(t, "["+cancelledAvro+","+placedAvro+"]"), parseProto(t, eventsProto)
	for _, tc := range []struct {
		document      string
		writer        *schema.Schema
		payload, want string
	}{
		{byTypeField, placed, long(1) + text("placed"), "placed"},
		{byTypeField, placed, long(0) + text("placed"), "placed constraint:total"},
		{byTypeField, placed, long(1) + text("cancelled"), "cancelled required:why"},
		{byTypeField, placed, long(1) + text(text("placed")), "unknown_event:type"},
		{byTypeField, placed, long(1) + text("placed") + "\x00", "malformed:"},
		{byTypeField, union, long(0) + long(1) + text("late") + long(1) + long(0), "cancelled"},
		{byTypeField, union, long(0) + long(0) + long(2) + long(0), "unknown_event:type"},
		{byTypeField, union, long(1) + long(1) + text("placed"), "placed"},
		{byTypeField, proto, "\x08\x01", "placed"},
		{byTypeField, proto, "\x12\x01x\x18\x05", "cancelled"},
		{byTypeField, proto, "\x18\x00\x08\x01\x18\x05", "cancelled required:why"},
		{byTypeField, proto, "\x18\x07", "unknown_event:type"},
		{bySchema, placed, long(0) + text(""), "Placed constraint:total"},
		{bySchema, union, long(1) + long(1) + text(""), "Placed"},
		{bySchema, union, long(0) + long(0) + long(0) + long(0), "unknown_event:"},
		{bySchema, union, long(2), "malformed:"},
		{bySchema, proto, "\x08\x01", "Placed"},
	} {
		plan := compileDocument(t, header+"format: "+string(tc.writer.Format)+"\n"+tc.document, "").Plan(tc.writer, true)
		var r validate.Result
		payload := []byte(tc.payload)
		valid := plan.Validate(payload, &r)
		if outcomeOf(&r) != tc.want || valid == strings.Contains(tc.want, ":") {
			t.Errorf("%s %q gives %q, want %q", tc.writer.Format, tc.payload, outcomeOf(&r), tc.want)
		}
		if valid && testing.AllocsPerRun(10, func() { plan.Validate(payload, &r) }) > 0 {
			t.Errorf("%s %q allocates", tc.writer.Format, tc.payload)
		}
	}
}

// FuzzEvents compares the validator with the plain validators of its event types, of which at most one accepts a record.
func FuzzEvents(f *testing.F) {
	for _, seed := range []string{`{"by":{"type":"placed"},"id":1,"type":"cancelled","reason":""}`, `{"id":1,"kind":"placed","total":1}`, "\x02\x02\x0cplaced", "\x12\x01x\x18\x05"} {
		f.Add([]byte(seed))
	}
	type check func([]byte, *validate.Result) bool
	var wholes []check
	var plain []map[string]check
	for _, writer := range []*schema.Schema{nil, parseAvro(f, "["+cancelledAvro+","+placedAvro+"]"), parseProto(f, eventsProto)} {
		document, checkOf := shopEvents, func(c *contract.Contract) check { return compileContract(f, c, "").Validate }
		if writer != nil {
			document = header + "format: " + string(writer.Format) + "\n" + byTypeField
			checkOf = func(c *contract.Contract) check { return compileContract(f, c, "").Plan(writer, true).Validate }
		}
		c, _, err := contract.Parse("contract.yaml", []byte(document))
		if err != nil {
			f.Fatal(err)
		}
		byName := map[string]check{}
		for name, one := range c.ByEvent() {
			byName[name] = checkOf(one)
		}
		wholes, plain = append(wholes, checkOf(c)), append(plain, byName)
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		var r validate.Result
		for i, whole := range wholes {
			want := ""
			for name, one := range plain[i] {
				if one(record, &r) {
					want = name
				}
			}
			valid := whole(record, &r)
			if valid != (want != "") || valid && r.Event() != want || valid != (len(r.Violations) == 0) {
				t.Errorf("format %d gives %q, but the record's type is %q", i, outcomeOf(&r), want)
			}
		}
	})
}
