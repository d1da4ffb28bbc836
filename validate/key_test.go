package validate_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

func TestKeysAndHeadersArePlainText(t *testing.T) {
	for rule, examples := range map[string]map[string]string{
		"{type: integer, min: 1}":           {"42": "", "0": "constraint", "4.5": "wrong_type", `"42"`: "wrong_type", "": "wrong_type", "\t1": "wrong_type"},
		"{type: string, max_length: 3}":     {"42": "", "\"\\\n": "", "äöü": "", "": "", "abcd": "constraint", "\xff": "wrong_type"},
		"{type: bytes, max_length: 5}":      {"\x00\x00\x00\x00\xff": "", "abcdef": "constraint"},
		"boolean":                           {"true": "", "True": "wrong_type"},
		"uuid":                              {"0b7e3f3e-6f0a-4c55-9d0e-0c1f2a3b4c5d": "", "7": "wrong_type"},
		"{type: timestamp, format: unix_s}": {"1700000000": "", "2026-03-01T10:00:00Z": "wrong_type"},
		"{type: decimal, scale: 2}":         {"1.50": "", "1.505": "constraint"},
	} {
		v := compileDocument(t, header+"format: opaque\nkey: "+rule+"\nheaders: {h: "+rule+"}", "")
		var r validate.Result
		for text, code := range examples {
			record, want := validate.Record{Key: []byte(text), Value: []byte("x"), Headers: headersOf("h", text)}, ""
			if code != "" {
				want = code + ":(key) " + code + ":(headers).h"
			}
			valid := v.ValidateRecord(record, &r)
			if outcomeOf(&r) != want || valid != (want == "") {
				t.Errorf("%q under %s gives %v, want %q", text, rule, r.Violations, want)
			}
			if valid && testing.AllocsPerRun(10, func() { v.ValidateRecord(record, &r) }) > 0 {
				t.Errorf("%q under %s allocates", text, rule)
			}
		}
	}
}

func TestKeysAndHeadersOfWholeRecords(t *testing.T) {
	const (
		scalar     = "fields: {n: integer}\nkey: string\nheaders: {try: integer, trace: {type: string, nullable: true}}"
		structured = "fields: {n: integer}\nkey: {fields: {id: integer}}"
		wrapped    = `{"schema":{"type":"struct","fields":[{"field":"day","type":"int32","name":"io.debezium.time.Date"}]},"payload":{"day":19753}}`
		id         = "\x00\x00\x00\x00\x07"
	)
	value, try := []byte(`{"n":1}`), headersOf("try", "1")
	for _, tc := range []struct {
		document      string
		record        validate.Record
		want, message string
	}{
		{scalar, validate.Record{Key: []byte("k"), Value: value, Headers: try}, "", ""},
		{scalar, validate.Record{Value: []byte(`{}`)}, "required:n required:(key) required:(headers).try", ""},
		{scalar, validate.Record{Key: []byte("k"), Value: value, Headers: headersOf("try", "x", "try", "y", "try", "1")}, "wrong_type:(headers).try", "(headers).try must be integer"},
		{scalar, validate.Record{Key: []byte("k"), Value: value, Headers: []validate.Header{{Key: []byte("try")}, {Key: []byte("trace")}}}, "required:(headers).try", "is null"},
		{scalar, validate.Record{Key: []byte(id + "\x02k"), Value: value, Headers: try}, "wrong_type:(key)", "seems to have a schema id"},
		{scalar, validate.Record{Key: []byte("k")}, "", ""},
		{scalar, validate.Record{Headers: try}, "required:(key)", ""},
		{structured, validate.Record{Key: []byte(id + `{"id":1,"more":1}`), Value: value}, "", ""},
		{structured + "\npolicy: {unknown_fields: strip}", validate.Record{Key: []byte(`{"id":1,"more":1}`), Value: value}, "", ""},
		{structured + "\npolicy: {unknown_fields: forbid}", validate.Record{Key: []byte(`{"id":1,"more":1}`), Value: value}, "unknown_field:(key).more", ""},
		{structured, validate.Record{Key: []byte(`{"id":"1"}`), Value: value}, "wrong_type:(key).id", "(key).id must be integer, found string"},
		{structured, validate.Record{Key: []byte(`k`), Value: value}, "malformed:(key)", "the key is not JSON at byte 0: expected"},
		{structured + "\nformat: avro", validate.Record{Key: []byte(id + "\x02")}, "unknown_schema:(key)", ""},
		{"envelope: debezium\nfields: {n: integer}\nkey: {fields: {day: date}}", validate.Record{Key: []byte(wrapped)}, "", ""},
	} {
		var r validate.Result
		compileDocument(t, header+tc.document, "").ValidateRecord(tc.record, &r)
		if outcomeOf(&r) != tc.want || !strings.Contains(fmt.Sprint(r.Violations), tc.message) || r.Rewritten != nil {
			t.Errorf("%q gives %v, want %q with %q", tc.record, r.Violations, tc.want, tc.message)
		}
	}
}

func ExampleValidator_ValidateRecord() {
	c, _, err := contract.Parse("orders.yaml", []byte(`
topic: orders
version: 1
owner: payments
key: integer
event_type: {header: ce_type}
events:
  placed: {fields: {total: decimal}}
  cancelled: {fields: {reason: string}}
`))
	if err != nil {
		log.Fatal(err)
	}
	v, err := validate.Compile(c, validate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var r validate.Result
	v.ValidateRecord(validate.Record{
		Key:     []byte("order-7"),
		Value:   []byte(`{"total": 9.50}`),
		Headers: []validate.Header{{Key: []byte("ce_type"), Value: []byte("placed")}},
	}, &r)
	fmt.Println(r.Event()+":", r.Violations[0].Message)
	// Output: placed: (key) must be integer, found string
}
