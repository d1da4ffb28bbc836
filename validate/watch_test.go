package validate_test

import (
	"fmt"
	"strings"
	"testing"

	"contractgateway/validate"
)

// nullOutcome gives a record's violations, or else its null counts.
func nullOutcome(v *validate.Validator, r *validate.Result) string {
	var parts []string
	for _, violation := range r.Violations {
		parts = append(parts, string(violation.Code)+" "+violation.Field+violation.Location)
	}
	counts := make([]validate.NullCount, len(v.NullFields()))
	r.AddNulls(counts)
	for i := 0; i < len(counts) && len(r.Violations) == 0; i++ {
		parts = append(parts, fmt.Sprintf("%d/%d", counts[i].Nulls, counts[i].Total))
	}
	return strings.Join(parts, " ")
}

func TestNullValuesInJSON(t *testing.T) {
	const branches = "schema: {type: object, required: [a], properties: {a: {type: integer}, b: {}}, " +
		"anyOf: [{properties: {a: {multipleOf: 2}, b: {multipleOf: 3}}}, {required: [c]}]}\n"
	for body, records := range map[string]map[string]string{
		`fields: {a: {type: string, format: email, max_null: 2%, null_values: [""]}}`: {
			`""`: "1/1", `null`: "1/1", `"a@example.com"`: "0/1", `" "`: "constraint a",
		},
		`fields: {a: {type: int32, min: 0, nullable: true, null_values: [N/A, -1]}}`: {
			`"N/A"`: "1/1", `"N\/A"`: "1/1", `-1.0`: "1/1", `1`: "0/1", `-2`: "constraint a", `"-1"`: "wrong_type a", `1.5`: "wrong_type a", `3000000000`: "wrong_type a",
		},
		`fields: {a: {type: decimal, nullable: true, null_values: [0]}}`: {`"0.00"`: "1/1", `0`: "1/1", `"0.01"`: "0/1"},
		`fields: {a: {type: string, null_values: [""]}}`:                 {`""`: "required a", `"x"`: ""},
		`fields: {a: {type: object, nullable: true, null_values: [""], fields: {b: string}}}`: {
			`""`: "1/1", `{"b":""}`: "0/1", `{}`: "required a.b",
		},
		`fields: {a: {type: array, items: {type: date, max_null: 1%, null_values: ["0000-00-00"]}}}`: {
			`["0000-00-00","2026-01-01",null]`: "2/3", `["0000-00-00","x"]`: "wrong_type a[]a[1]",
		},
		branches + "null_values: {a: [N/A, -1]}\nmax_null: {a: 5%}": {
			`"N/A"`: "1/1 1/1 1/1", `-1,"b":3`: "1/1 0/1 1/1", `2`: "0/1 1/1 1/1", `3`: "constraint ", `-1,"b":4`: "constraint ", `null`: "required a",
		},
		"schema: {type: object, properties: {a: {type: integer, multipleOf: 2}, b: {multipleOf: 3}}}\nnull_values: {a: [-1]}": {
			`-1`: "1/1 1/1", `-1,"b":4`: "constraint b",
		},
	} {
		v := compileDocument(t, header+body, "")
		var r validate.Result
		for value, want := range records {
			v.Validate([]byte(`{"a":`+value+"}"), &r)
			if got := nullOutcome(v, &r); got != want {
				t.Errorf("%s\non %s: got %q, want %q", body, value, got, want)
			}
		}
	}
}

func TestNullValuesCountProtobufZeros(t *testing.T) {
	v := compileDocument(t, header+`format: protobuf
schema: 'syntax = "proto3"; message M { string s = 1; int64 n = 2; E e = 3; bytes b = 4; double d = 5; } enum E { UNSET = 0; SET = 1; }'
null_values: {s: [""], n: [0], e: [UNSET], b: [""], d: [0]}
max_null: {s: 1%, n: 1%, e: 1%, b: 1%, d: 1%}`, "")
	var r validate.Result
	for payload, want := range map[string]string{
		"":                                       "1/1 1/1 1/1 1/1 1/1",
		"0a00 1000 1800 2200":                    "1/1 1/1 1/1 1/1 1/1",
		"0a0161 1001 0a00":                       "1/1 0/1 1/1 1/1 1/1",
		"0a0161 1801 220100 29 000000000000f03f": "0/1 1/1 0/1 0/1 0/1",
	} {
		v.Validate(fromSpacedHex(t, payload), &r)
		if got := nullOutcome(v, &r); got != want {
			t.Errorf("%q: got %q, want %q", payload, got, want)
		}
	}
}

func TestStringFormatsInFields(t *testing.T) {
	for format, good := range map[string]string{
		"email": "a.b+c@example.com", "uri": "https://example.com/a", "hostname": "example.com", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
		"duration": "PT1H", "time": "10:00:00Z", "uri-reference": "../a",
	} {
		v := compileDocument(t, header+"fields: {a: {type: string, format: "+format+"}}", "")
		var r validate.Result
		record := []byte(`{"a":"` + good + `"}`)
		if !v.Validate(record, &r) || v.Validate([]byte(`{"a":"\\ %"}`), &r) {
			t.Errorf("%s is not checked", format)
		}
		if format == "email" && !raceDetector && testing.AllocsPerRun(5, func() { v.Validate(record, &r) }) > 0 {
			t.Error("checking an e-mail address allocates")
		}
	}
}
