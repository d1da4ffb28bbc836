package validate_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/server/demo/orders"
	"contractgateway/validate"
)

func compileFields(tb testing.TB, fields string, unknown contract.UnknownFields) *validate.Validator {
	tb.Helper()
	return compileDocument(tb, header+"fields: {"+fields+"}", unknown)
}

// summary lists a record's violations as code@field.
func summary(t *testing.T, v *validate.Validator, r *validate.Result, record string) string {
	t.Helper()
	b := []byte(record)
	if valid := v.Validate(b, r); valid != (len(r.Violations) == 0) || string(b) != record {
		t.Errorf("%.80s: valid is %v with %v, or the record changed", record, valid, r.Violations)
	}
	var found []string
	for _, violation := range r.Violations {
		found = append(found, string(violation.Code)+"@"+violation.Field)
	}
	return strings.Join(found, " ")
}

// numbered joins count copies of format, each given its number.
func numbered(format string, count int) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func TestValues(t *testing.T) {
	const wrong, broken, required, duplicate = "wrong_type@a", "constraint@a", "required@a", "duplicate_key@a"
	million := strings.Repeat("9", 1_000_000)
	var r validate.Result
	for field, values := range map[string]map[string]string{
		"int64": {
			"9223372036854775807": "", "9223372036854775808": wrong, "-9223372036854775808": "", "-9223372036854775809": wrong,
			"9.223372036854775807e18": "", "7e40000000": wrong, million: wrong,
		},
		"int32": {"2147483647": "", "2147483648": wrong, "-2147483648": "", "-2147483649": wrong, "1.0": ""},
		"integer": {
			"3.0": "", "3e2": "", "3.5": wrong, "9223372036854775808": "", "7e40000000": "", "7e-40000000": wrong,
			million: "", "1e" + million: "", `"3"`: wrong, "null": required, "true": wrong, "[1]": wrong, "{}": wrong,
		},
		"{type: number, min: 0.1, max: 9007199254740992}": {
			"0.1": "", "0.09999999999999999999": broken, "9007199254740992": "", "9007199254740993": broken, "1e999999999": broken,
		},
		"{type: number, enum: [1, 2.5]}":  {"1.0": "", "25e-1": "", "2": broken},
		"{type: boolean, enum: [true]}":   {"true": "", "false": broken, "1": wrong},
		"{type: string, enum: [paid, é]}": {`"paid"`: "", `"p\u0061id"`: "", `"\u00e9"`: "", `"pai"`: broken, `"paid\u0000"`: broken},
		"{type: string, min_length: 2, max_length: 3}": {
			`"😀😀😀"`: "", `"\ud83d\ude00"`: broken, `"\n\n"`: "", `"abcd"`: broken,
		},
		"{type: string, pattern: 'b+$'}": {`"ab"`: "", `"a\u0062"`: "", `"ba"`: broken},
		"uuid":                           {`"2eb8aa08-aa98-11ea-b4aa-73b441d1638\u0030"`: "", `"2eb8aa08"`: wrong},
		"date":                           {`"2024-02-29"`: "", `"2026-02-29"`: wrong},
		"timestamp":                      {`"2026-03-01T10:00:00.123456+02:00"`: "", `"2026-03-01T10:00:00"`: wrong, "1": wrong},
		"{type: timestamp, zone: utc}":   {`"2026-03-01T10:00:00Z"`: "", `"2026-03-01T10:00:00+00:00"`: "", `"2026-03-01T10:00:00+02:00"`: broken},
		"{type: timestamp, zone: '+02:00'}": {
			`"2026-03-01T10:00:00+02:00"`: "", `"2026-03-01T10:00:00Z"`: broken, `"2026-03-01T10:00:00-02:00"`: broken,
		},
		"{type: timestamp, format: local}":  {`"2026-03-01T10:00:00"`: "", `"2026-03-01 10:00:00.5"`: "", `"2026-03-01T10:00:00Z"`: wrong},
		"{type: timestamp, format: unix_s}": {"1772352000": "", "1772352000.25": "", "1772352000000": wrong, `"1772352000"`: wrong},
		"{type: [uuid, int32]}":             {"1": "", `"1"`: wrong, "1.5": wrong},
		"{type: string, nullable: true}":    {"null": "", "1": wrong},
		"any":                               {"1": "", `{"x":[null]}`: "", "null": required, `[{"x":{"k":1,"k":1}}]`: duplicate},
		"object":                            {`{"x":1}`: "", `{"x":1,"\u0078":1}`: duplicate, `{"x":{"x":1},"y":{"x":1}}`: "", "[]": wrong},
		"{type: map, values: integer}":      {`{"u1":2}`: "", `{"u1":"2"}`: "wrong_type@a{}", `{"u":1,"u":1}`: duplicate},
		"{type: array, items: string, min_length: 1, max_length: 2}": {
			`["x"]`: "", "[]": broken, `["x",1,null]`: "wrong_type@a[] required@a[] " + broken,
		},
	} {
		v := compileFields(t, "a: "+field, contract.UnknownForbid)
		for value, want := range values {
			for _, layout := range []string{`{"a":%s}`, " {\t\"a\" : %s\r\n}                 "} {
				if got := summary(t, v, &r, fmt.Sprintf(layout, value)); got != want {
					t.Errorf("%.60s as %s: got %q, want %q", value, field, got, want)
				}
			}
		}
	}
}

func TestKeys(t *testing.T) {
	wide := numbered("f%d: integer", 150)
	var r validate.Result
	for _, c := range []struct{ fields, record, want string }{
		{"amt: integer", `{"amt":"x","amt":5}`, "wrong_type@amt duplicate_key@amt"},
		{"a: integer", `{"a":1,"\u0061":2}`, "duplicate_key@a"},
		{"a: integer", `{"a":1,"b":1,"b":2}`, "duplicate_key@b"},
		{"a: integer", `{"a":1,"b":{"c":1,"c":2}}`, "duplicate_key@"},
		{"a: integer", `{"a":{"c":1,"c":2}}`, "wrong_type@a duplicate_key@a"},
		{"a: integer", `[]`, "wrong_type@"},
		{"a: integer", `null`, "wrong_type@"},
		{"id: integer, note: {type: string, nullable: true}", `{"id":1}`, ""},
		{"a_name_of_many_bytes_1: integer", `{"a_name_of_many_bytes_2":1}`, "required@a_name_of_many_bytes_1"},
		{`'a"': integer`, `{"a\"":1}`, ""},
		{`'a"': integer`, `{"a"":1}                `, "malformed@"},
		{`'a\n': integer`, `{"a\n":1}                `, `required@["a\\n"]`},
		{wide, "{" + numbered(`"f%d":1`, 150) + "}", ""},
		{wide, "{" + numbered(`"f%d":1`, 149) + `,"f70":1}`, "duplicate_key@f70 required@f149"},
		{"a: object", `{"a":{` + numbered(`"k%d":0`, 200_000) + `,"k\u0037":0}}`, "duplicate_key@a"},
		{"a: any", `{"a":` + strings.Repeat("[", 127) + strings.Repeat("]", 127) + "}", ""},
		{"a: any", `{"a":` + strings.Repeat("[", 128) + strings.Repeat("]", 128) + "}", "limit@a"},
		{"a: integer", strings.Repeat(`{"a":`, 1_000_000), "limit@a"},
	} {
		if got := summary(t, compileFields(t, c.fields, ""), &r, c.record); got != c.want {
			t.Errorf("%.60s under %.60s: got %q, want %q", c.record, c.fields, got, c.want)
		}
	}
}

func TestMessages(t *testing.T) {
	v := compileFields(t, `
  s: {type: string, nullable: true, enum: [a, b]}, n: {type: int32, nullable: true, max: 5}, t: {type: timestamp, nullable: true},
  m: {type: map, nullable: true, values: {type: array, items: {type: array, max_length: 1, items: string}}}`, contract.UnknownForbid)
	var r validate.Result
	for record, want := range map[string]string{
		``:                                "the record is not JSON at byte 0: it is empty",
		"\ufeff{}":                        "the record is not JSON at byte 0: it starts with a byte order mark; send UTF-8 without one",
		`{"n":"SECRET","s":"SECRET`:       "the record is not JSON at byte 25, in s: the text ends early",
		"{\"s\":\"\xff\"}":                "the record is not JSON at byte 6, in s: invalid UTF-8",
		`{"s":"\ud800"}`:                  `the record is not JSON at byte 6, in s: a \u escape is half of a surrogate pair`,
		`{"n":1,}`:                        "the record is not JSON at byte 7: expected a key in double quotes",
		`{"n":NaN}`:                       "the record is not JSON at byte 5, in n: expected a value",
		`{}{}`:                            "the record is not JSON at byte 2: more text follows the value",
		`{"s":"SECRET"}`:                  `s must be one of "a", "b"`,
		`{"n":6}`:                         "n must be at most 5",
		`{"n":1e10}`:                      "n must be int32, found integer beyond that range",
		`{"t":"2026-03-01T10:00:00"}`:     "t must be timestamp, found string without an offset such as Z or +02:00",
		`{"m":{"SECRET":[[],[],[7]]}}`:    "m{}[2][0] must be string, found integer",
		`{"m":{"SECRET":[["a","b"]]}}`:    "m{}[0] must be at most 1 item long",
		`{"m":{"SECRET":[],"SECRET":[]}}`: "m repeats a key at byte 18",
		`{"\u001b[0m":"SECRET"}`:          "{} is not in the contract; its key is not shown, since it does not look like a field's name",

		`{"x` + strings.Repeat("é", 500) + `":1}`: "{} is not in the contract; its key is not shown, since it does not look like a field's name",
	} {
		v.Validate([]byte(record), &r)
		if len(r.Violations) != 1 || r.Violations[0].Message != want || strings.Contains(fmt.Sprint(r.Violations), "SECRET") {
			t.Errorf("%.60q: got %+v, want the message %q", record, r.Violations, want)
		}
	}
}

func TestWrongStringsAreToldTheirForm(t *testing.T) {
	var r validate.Result
	for field, want := range map[string]string{
		"timestamp":                         "timestamp, found string that is not a time in the form YYYY-MM-DDThh:mm:ssZ or YYYY-MM-DDThh:mm:ss+hh:mm",
		"{type: timestamp, format: local}":  "timestamp (local), found string that is not a time in the form YYYY-MM-DDThh:mm:ss",
		"{type: timestamp, format: unix_s}": "timestamp (unix_s), found string",
		"date":                              "date, found string that is not a day in the form YYYY-MM-DD",
		"uuid":                              "uuid, found string that is not 8-4-4-4-12 hexadecimal digits",
	} {
		compileFields(t, "a: "+field, "").Validate([]byte(`{"a":"2026-03-01T10:00:00+0200"}`), &r)
		if len(r.Violations) != 1 || r.Violations[0].Message != "a must be "+want {
			t.Errorf("%s: got %+v", field, r.Violations)
		}
	}
}

func TestViolationNamesTypes(t *testing.T) {
	var r validate.Result
	compileFields(t, "id: int64", "").Validate([]byte(`{"id":9223372036854775808}`), &r)
	want := validate.Violation{
		Code: validate.CodeWrongType, Field: "id", Expected: "int64", Found: "integer",
		Message: "id must be int64, found integer beyond that range",
	}
	if !slices.Equal(r.Violations, []validate.Violation{want}) {
		t.Errorf("got %+v", r.Violations)
	}
}

func TestViolationsAreCapped(t *testing.T) {
	var r validate.Result
	for field, item := range map[string]string{
		"string": "%d", "{type: integer, max: -1}": "%d", "{type: integer, enum: [-1]}": "%d",
		"{type: string, pattern: x}": `"%d"`, "{type: string, min_length: 9}": `"%d"`,
		"{type: timestamp, zone: utc}":         `"%04d-01-01T00:00:00+01:00"`,
		"{type: object, fields: {b: integer}}": `{"c%d":1}`,
		"{type: map, values: any}":             `{"c%[1]d":null,"c%[1]d":1}`,
	} {
		v := compileFields(t, "a: {type: array, items: "+field+"}", contract.UnknownForbid)
		v.Validate([]byte(`{"a":[`+numbered(item, 100)+"]}"), &r)
		if len(r.Violations) != validate.MaxViolations {
			t.Errorf("%s: %d violations", field, len(r.Violations))
		}
	}
}

func TestUnknownFields(t *testing.T) {
	const document = header + "policy: {unknown_fields: forbid}\n" +
		"fields: {a: {type: object, fields: {b: integer}}, free: object, m: {type: map, values: any}}"
	const record = `{"x":{"y":1},"a":{"b":1,"z":2},"free":{"k":1},"m":{"k":1}}`
	var r validate.Result
	for policy, want := range map[contract.UnknownFields]struct{ violations, stripped string }{
		contract.UnknownAllow: {},
		contract.UnknownAdopt: {},
		contract.UnknownStrip: {stripped: `{"a":{"b":1},"free":{"k":1},"m":{"k":1}}`},
		"":                    {violations: "unknown_field@x unknown_field@a.z"},
	} {
		got := summary(t, compileDocument(t, document, policy), &r, record)
		if got != want.violations || string(r.Rewritten) != want.stripped || r.Unknown != 2 {
			t.Errorf("%q: got %q, %d unknown, stripped %s", policy, got, r.Unknown, r.Rewritten)
		}
	}
}

func TestStripKeepsOtherBytes(t *testing.T) {
	v := compileFields(t, "a: {type: any, nullable: true}, b: {type: any, nullable: true}", contract.UnknownStrip)
	var r validate.Result
	for record, want := range map[string]string{
		`{"a":1}`:                               "",
		`{"x":1,"a":`:                           "",
		`{"x":1}`:                               `{}`,
		`{"x":1,"y":2}`:                         `{}`,
		`{"x":1,"y":2,"\u0061":1.50}`:           `{"\u0061":1.50}`,
		`{"a":",","x":[1],"y":2,"b":1e0,"z":3}`: `{"a":",","b":1e0}`,

		"{\n  \"x\": 1,\n  \"a\": 2,\n  \"y\": 3\n}\n": "{\n  \"a\": 2\n}\n",
	} {
		v.Validate([]byte(record), &r)
		if string(r.Rewritten) != want || (r.Rewritten == nil) != (want == "") {
			t.Errorf("%q: stripped to %q, want %q", record, r.Rewritten, want)
		}
	}
}

func TestSchemaJudgesTheStrippedRecord(t *testing.T) {
	v := compileDocument(t, header+"schema: {properties: {a: {multipleOf: 2}}, additionalProperties: false}", contract.UnknownStrip)
	var r validate.Result
	for record, want := range map[string]string{`{"a":2,"x":1}`: "", `{"a":3,"x":1}`: "constraint@a", `{"a":2,"a":2}`: "duplicate_key@a"} {
		if got := summary(t, v, &r, record); got != want {
			t.Errorf("%s: got %q, want %q", record, got, want)
		}
	}
}

func TestTime(t *testing.T) {
	var r validate.Result
	for _, c := range []struct{ options, value, want string }{
		{"", `"2026-03-01T10:00:00.123456+02:00"`, "2026-03-01T08:00:00.123456Z"},
		{"", `"2026-03-01T10:00:00"`, ""},
		{"", `"2016-12-31T23:59:60Z"`, "2017-01-01T00:00:00Z"},
		{"", "null", ""},
		{"", `"2026-03-01T10:00:00Z",`, ""},
		{"format: local, zone: Europe/Paris", `"2026-07-01T10:00:00"`, "2026-07-01T08:00:00Z"},
		{"format: local, zone: '-03:30'", `"2026-07-01T10:00:00"`, "2026-07-01T13:30:00Z"},
		{"format: unix_s", "1772352000.25", "2026-03-01T08:00:00.25Z"},
		{"format: unix_ms", "1772352000123", "2026-03-01T08:00:00.123Z"},
		{"format: unix_ms", "-1", "1969-12-31T23:59:59.999Z"},
		{"format: unix_us", "1.772352000123456e15", "2026-03-01T08:00:00.123456Z"},
	} {
		v := compileDocument(t, header+"freshness: {max_age: 1h, time_field: a.ts}\nfields: {other: timestamp, "+
			"a: {type: object, fields: {ts: {type: timestamp, nullable: true, "+c.options+"}}}}", "")
		v.Validate([]byte(`{"a":{"ts":`+c.value+`},"other":"2000-01-01T00:00:00Z"}`), &r)
		if got, ok := r.Time(); ok != (c.want != "") || ok && got.Format(time.RFC3339Nano) != c.want {
			t.Errorf("%s with %q: got %v, %v; want %q", c.value, c.options, got, ok, c.want)
		}
	}
}

func TestNullCounts(t *testing.T) {
	v := compileFields(t, `tip: {type: number, max_null: 5%}, id: integer,
  items: {type: array, nullable: true, items: {type: object, nullable: true, fields: {note: {type: string, nullable: true}}}}`, "")
	fields := v.NullFields()
	counts := make([]validate.NullCount, len(fields))
	var r validate.Result
	r.AddNulls(counts)
	for _, record := range []string{
		`{"id":1,"tip":null}`, `{"id":1,"tip":1.5,"items":[{},{"note":null},{"note":""},null]}`, `{"id":1}`, `{"tip":null,`,
	} {
		v.Validate([]byte(record), &r)
		r.AddNulls(counts)
	}
	var got []string
	for i, field := range fields {
		got = append(got, fmt.Sprint(field.Path, counts[i]))
	}
	if want := []string{"tip{2 3}", "items{2 3}", "items[]{1 4}", "items[].note{2 3}"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if *fields[0].MaxNull != 0.05 || fields[1].MaxNull != nil {
		t.Errorf("wrong SLAs: %+v", fields)
	}
}

func TestOpaqueAcceptsAnyBytes(t *testing.T) {
	v := compileDocument(t, header+"format: opaque", "")
	if got := summary(t, v, new(validate.Result), "\xff\x00"); got != "" {
		t.Error(got)
	}
}

func TestCompileRefusesWhatItCannotEnforce(t *testing.T) {
	shared := &contract.Field{Types: contract.TypeString}
	for range 60 {
		shared = &contract.Field{Types: contract.TypeAny, Items: shared, Values: shared}
	}
	cycle := &contract.Field{Types: contract.TypeArray}
	cycle.Items = cycle
	for want, c := range map[string]contract.Contract{
		"has no fields":       {},
		"100000 paths":        {Root: shared},
		"128 levels":          {Root: cycle},
		"RE2":                 {Root: &contract.Field{Pattern: "(?=a"}},
		"is not a number":     {Root: &contract.Field{Min: "1_000"}},
		"compared exactly":    {Root: &contract.Field{Enum: []json.RawMessage{[]byte("[1e9999999999999999]")}}},
		"is not JSON":         {Root: &contract.Field{Enum: []json.RawMessage{[]byte("paid")}}},
		"use rfc3339":         {Root: &contract.Field{TimeFormat: "unix"}},
		"use utc or":          {Root: &contract.Field{Zone: "Europe/Paris"}},
		"IANA":                {Root: &contract.Field{TimeFormat: contract.TimeLocal, Zone: "Nowhere"}},
		"always UTC":          {Root: &contract.Field{TimeFormat: contract.TimeUnixS, Zone: "+01:00"}},
		"declared twice":      {Root: &contract.Field{Fields: []*contract.Field{{Name: "a"}, {Name: "a"}}}},
		"is not a timestamp":  {Root: &contract.Field{}, Freshness: &contract.Freshness{TimeField: "a"}},
		"use allow, adopt, s": {Root: &contract.Field{}, Policy: contract.Policy{UnknownFields: "drop"}},
	} {
		if _, err := validate.Compile(&c, validate.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestGoodRecordsDoNotAllocate(t *testing.T) {
	for _, c := range []struct {
		fields, record string
		policy         contract.UnknownFields
	}{
		{fields: "a: {type: string, pattern: '^é+[0-9]$', max_length: 99}", record: `{"a":"` + strings.Repeat(`é\u00e9`, 40) + `1"}`},
		{fields: "a: {type: number, enum: [1, 2.5], min: 0.5, max: 1e3}", record: `{"a":25e-1}`},
		{fields: "a: {type: map, values: int64}", record: `{"a":{` + numbered(`"\u0075%[1]d":%[1]d.0`, 5000) + "}}"},
		{fields: numbered("f%d: {type: int32, nullable: true}", 200), record: "{" + numbered(`"f%d":1`, 150) + "}"},
		{fields: "a: date", record: `{"x":[{"y":1}],"a":"2026-01-01"}`, policy: contract.UnknownStrip},
	} {
		if raceDetector && strings.Contains(c.fields, "pattern") {
			continue // sync.Pool, which regexp uses, drops items on purpose under the race detector.
		}
		expectNoAllocation(t, compileFields(t, c.fields, c.policy), []byte(c.record))
	}
	expectNoAllocation(t, compileDocument(t, orders.Contract, ""), goodOrders(100)...)
	expectNoAllocation(t, compileDocument(t, header+"freshness: {max_age: 1h, time_field: a}\nfields: {a: timestamp}", ""),
		[]byte(`{"a":"2026-03-01T10:00:00+02:17"}`))

	long := strings.Repeat("k", 40)
	composite := &contract.Field{Types: contract.TypeAny, Enum: []json.RawMessage{[]byte(`{"` + long + `":["` + long + `",1,null]}`)}}
	expectNoAllocation(t, compileRoot(t, composite, ""), []byte(`{"`+long+`":["`+long+`",1.0,null]}`))
}

func expectNoAllocation(t *testing.T, v *validate.Validator, records ...[]byte) {
	t.Helper()
	var r validate.Result
	counts := make([]validate.NullCount, len(v.NullFields()))
	allocations := testing.AllocsPerRun(10, func() {
		for _, record := range records {
			if !v.Validate(record, &r) {
				t.Fatalf("%.60s: %v", record, r.Violations)
			}
			r.AddNulls(counts)
			r.Time()
		}
	})
	if allocations != 0 {
		t.Errorf("%.60s: %v allocations", records[0], allocations)
	}
}

func TestScratchShrinksAfterAHugeRecord(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	v := compileFields(t, "a: {type: string, min_length: 1}", contract.UnknownStrip)
	var r validate.Result
	before := heap()
	v.Validate([]byte(`{"a":"\n`+strings.Repeat("x", 4<<20)+`",`+numbered(`"k%d":0`, 100_000)+"}"), &r)
	grown := heap() - before
	v.Validate([]byte(`{"a":"x"}`), &r)
	if left := heap() - before; grown < 8<<20 || left > 1<<20 {
		t.Errorf("scratch grew by %d bytes, and %d are left", grown, left)
	}
	runtime.KeepAlive(&r)
}

func TestGoroutinesShareAValidator(t *testing.T) {
	v := compileDocument(t, orders.Contract, "")
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			var r validate.Result
			generator := orders.New(seed, 0.1)
			for range 1000 {
				record, bad := generator.Next()
				if got := summary(t, v, &r, string(record)); got != map[bool]string{true: "wrong_type@total"}[bad] {
					t.Errorf("%s: got %q", record, got)
				}
			}
		})
	}
	group.Wait()
}

func TestGitHubIssuesUnderTheirSchema(t *testing.T) {
	v := compileJSONSchema(t, string(corpus(t, "github/issues-opened.schema.json")))
	var r validate.Result
	var passed []int
	for i, record := range bytes.Split(corpus(t, "github/issues.ndjson"), []byte("\n")) {
		if v.Validate(record, &r) {
			passed = append(passed, i+1)
		}
	}
	if !slices.Equal(passed, []int{15, 16, 17, 18}) {
		t.Errorf("lines %v passed", passed)
	}
}

func TestStringFormatsStayInOnePass(t *testing.T) {
	var r validate.Result
	for format, values := range map[string][2]string{
		"uri":          {`"https:\/\/a.example/b"`, `"a b"`},
		"uri-template": {`"https://a.example/b{/c}"`, `"{"`},
		"email":        {`"a@b.example"`, `"a"`},
		"ipv4":         {`"192.0.2.1"`, `"192.0.2"`},
		"time":         {`"10:00:00Z"`, `"+0:32:23Z"`},
	} {
		c, v, err := loadUnderSchema(`{"properties":{"a":{"format":"` + format + `"}}}`)
		if err != nil || !c.Schema.Lowered {
			t.Fatalf("%s is not lowered: %v", format, err)
		}
		for value, want := range map[string]string{values[0]: "", values[1]: "constraint@a", "1": ""} {
			if got := summary(t, v, &r, `{"a":`+value+"}"); got != want {
				t.Errorf("%s as %s: got %q, want %q", value, format, got, want)
			}
		}
	}
	expectNoAllocation(t, compileJSONSchema(t, `{"format":"uri"}`), []byte(`"https://a.example/b?c=%20"`))
}
