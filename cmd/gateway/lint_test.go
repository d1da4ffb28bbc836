package main

import (
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

// FuzzParseContract requires that every error has a position in the file, and
// that every contract that loads can be enforced.
func FuzzParseContract(f *testing.F) {
	for _, body := range []string{
		"fields: {a: {type: [string, int32], enum: [x, 1], min: 0, max_length: 3, pattern: x, max_null: 2%}}",
		"fields: {a: &t {type: timestamp, format: local, zone: +02:00}, b: {type: map, values: *t}}\nfreshness: {max_age: 1h, time_field: a}",
		"types: {m: decimal}\nkey: m\nheaders: {h: uuid}\nfields: {k: string}\nevent_type: {field: k}\nevents: {a: {fields: {n: m}, rules: {r: value.n == key}}}",
		"envelope: debezium\nschema: {anyOf: [{properties: {k: {const: a}, n: {$ref: '#'}}}, {properties: {k: {const: b}}}]}\nnull_values: {n: ['']}",
		"format: opaque\nfreshness: {every: PT1H, active: {days: mon-fri, hours: 9-17}}\npolicy: {mode: off, drift_rules: [{change: added}]}",
		"schema: {properties: {a: {type: array, items: {minimum: 1}}}}\nmax_null: {a: 1%}\nconsumers: [{name: n, fields: ['a[]']}]",
	} {
		f.Add("topic: t\nversion: 1\nowner: o\n" + body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, _, err := contract.Parse("c", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "c:") {
				t.Fatalf("no place in %v", err)
			}
			return
		}
		if _, err := validate.Compile(c, validate.Options{}); err != nil {
			t.Fatalf("it loads, but does not compile: %v", err)
		}
	})
}
