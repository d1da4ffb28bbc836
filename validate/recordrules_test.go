package validate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"contractgateway/validate"
)

// ruleOutcome gives "pass", "fail" or "skip" for the rule r, which has max_failing, or else the record's violations.
func ruleOutcome(v *validate.Validator, r *validate.Result) string {
	if len(r.Violations) > 0 {
		return sortedViolations(r)
	}
	counts := make([]validate.NullCount, len(v.NullFields()))
	r.AddNulls(counts)
	at := slices.IndexFunc(v.NullFields(), func(f validate.NullField) bool { return f.Path == "(rules).r" })
	return map[validate.NullCount]string{{}: "skip", {Total: 1}: "pass", {Nulls: 1, Total: 1}: "fail"}[counts[at]]
}

func withRateRule(tb testing.TB, body, condition string) *validate.Validator {
	tb.Helper()
	return compileDocument(tb, fmt.Sprintf("%s%s\nrules: {r: {require: %q, max_failing: 1%%}}", header, body, condition), "")
}

func TestRulesOnValues(t *testing.T) {
	const (
		money  = "a: decimal, b: number, c: {type: decimal, nullable: true}, n: {type: integer, nullable: true}"
		status = "status: {type: string, nullable: true}, reason: {type: string, nullable: true, null_values: ['']}"
		lines  = "total: decimal, lines: {type: array, items: {type: object, fields: {price: {type: decimal, nullable: true}, quantity: integer}}}"
		nested = "ship: {type: object, nullable: true, fields: {zip: {type: string, nullable: true}, a-b: {type: int32, nullable: true}}}"
	)
	type records = map[string]string
	for _, c := range []struct {
		fields, condition string
		want              records
	}{
		{money, "value.a + value.b == value.c", records{
			`"a":0.1,"b":0.2,"c":"0.30"`: "pass", `"a":0.1,"b":0.2,"c":0.30000000000000004`: "fail", `"a":1,"b":2`: "skip", `"a":1,"b":2,"c":null`: "skip",
			`"a":1e30,"b":1e-30,"c":1000000000000000000000000000000.000000000000000000000000000001`: "pass", `"a":7e40000000,"b":0,"c":7e40000000`: "fail",
		}},
		{money, "value.a > 0 && value.b * value.n <= 0.3", records{`"a":1,"b":0.1,"n":3`: "pass", `"a":0,"b":1`: "fail", `"a":1,"b":1`: "skip"}},
		{money, "value.a == -0.12345678901234567890123", records{`"a":-0.12345678901234567890123,"b":0`: "pass", `"a":-0.12345678901234567890124,"b":0`: "fail"}},
		{money, "value.n + 1 > value.n", records{`"a":0,"b":0,"n":9223372036854775807`: "pass"}},
		{money, "value.a / value.b == 3.5", records{`"a":7,"b":2`: "pass", `"a":7,"b":0`: "fail"}},
		{money, "value.a / 3 * 3 == value.a && value.b % 0.05 == 0", records{`"a":1,"b":1.15`: "pass", `"a":1,"b":1.16`: "fail"}},
		{money, "round(value.a * 0.19, 2) == value.b", records{`"a":10.5,"b":2`: "pass", `"a":-10.5,"b":-2`: "pass", `"a":10.5,"b":1.99`: "fail"}},
		{money, "abs(value.a - value.b) <= 0.01 && int(value.a) == 2 && string(value.b) == '2.5'", records{`"a":2.49,"b":2.50`: "pass", `"a":2.48,"b":2.5`: "fail"}},
		{status, `value.status != "cancelled" || has(value.reason)`, records{
			`"status":"paid"`: "pass", `"status":"cancelled","reason":"late"`: "pass", `"status":"c\u0061ncelled"`: "fail",
			`"status":"cancelled","reason":null`: "fail", `"status":"cancelled","reason":""`: "fail", `"status":null`: "skip",
		}},
		{status, `(value.status == null) == (null == value.reason) && value.status != null`, records{`"status":"a","reason":"b"`: "pass", `"status":"a"`: "fail"}},
		{status, `value.status.lowerAscii().matches("^a+$") && number(value.reason) > 1`, records{
			`"status":"Aa","reason":"1.5"`: "pass", `"status":"b","reason":"2"`: "fail", `"status":"a","reason":"x"`: "fail", `"status":"a"`: "skip",
		}},
		{status, `{"a": 1, "b": 2.5}[value.status] > 2`, records{`"status":"b"`: "pass", `"status":"a"`: "fail", `"status":"c"`: "skip"}},
		{lines, "value.total == sum(value.lines.map(l, l.price * l.quantity))", records{
			`"total":0.7,"lines":[{"price":0.1,"quantity":3},{"quantity":2,"price":"0.20"}]`: "pass", `"total":0,"lines":[]`: "pass",
			`"total":1,"lines":[{"price":0.1,"quantity":3}]`: "fail", `"total":1,"lines":[{"price":1,"quantity":1},{"quantity":1}]`: "skip",
		}},
		{lines, "value.lines.filter(l, has(l.price)).map(l, l.price).sum() == value.lines[0].quantity", records{
			`"total":0,"lines":[{"quantity":2},{"price":2,"quantity":1}]`: "pass", `"total":0,"lines":[]`: "skip",
		}},
		{lines, "value.lines.all(key, key.price > 0)", records{
			`"total":0,"lines":[{"quantity":2},{"price":0,"quantity":1}]`: "fail", `"total":0,"lines":[{"quantity":2},{"price":1,"quantity":1}]`: "skip",
		}},
		{nested, `has(value.ship.zip)`, records{`"ship":{"zip":"1"}`: "pass", `"ship":{}`: "fail", `"ship":null`: "fail"}},
		{nested, `!has(value.ship) || value.ship["a-b"] in [1, 2.0]`, records{``: "pass", `"ship":{"a-b":2}`: "pass", `"ship":{"a-b":3}`: "fail", `"ship":{}`: "skip"}},
		{"start: {type: timestamp, format: local, zone: Europe/Berlin}, end: {type: timestamp, format: unix_ms}", "value.end > value.start", records{
			`"start":"1970-01-01 01:00:01","end":1001`: "pass", `"start":"1970-01-01T01:00:01","end":1000`: "fail",
		}},
		{"start: date, end: {type: timestamp, format: iso8601}", `value.end - value.start <= duration("24h") && date(value.end) >= date("2026-03-02")`, records{
			`"start":"2026-03-01","end":"2026-03-02T02:00:00+02"`: "pass", `"start":"2026-03-01","end":"2026-03-02T00:00:00.001Z"`: "fail",
		}},
		{"at: timestamp", `value.at.getHours("Asia/Tokyo") == 9`, records{`"at":"2026-03-01T00:30:00Z"`: "pass", `"at":"2026-03-01T00:30:00+01:00"`: "fail"}},
		{"labels: map, tags: array", `"a" in value.labels && value.labels.all(k, k in value.tags) && value.labels.a == 1`, records{
			`"labels":{"a":1.0,"z":null},"tags":[null,{},"a"]`: "pass", `"labels":{"a":"1"},"tags":["a"]`: "fail", `"labels":{"a":null},"tags":["a"]`: "fail",
		}},
		{"x: any, y: any", "value.x != value.y", records{`"x":1,"y":"1"`: "pass", `"x":[1],"y":2`: "pass", `"x":true,"y":true`: "fail", `"x":[1],"y":[1]`: "fail"}},
		{"x: {type: array, items: {type: array, items: integer}}", "value.x[0] == value.x[1] && value.x.all(row, sum(row) == 3)", records{
			`"x":[[1,2],[1,2.0],[3]]`: "pass", `"x":[[1,2],[2,1]]`: "fail", `"x":[[3],[3],[]]`: "fail",
		}},
		{"b: bytes, ok: boolean", `value.ok ? value.b == b"hi" : size(value.b) == 1`, records{`"b":"aGk","ok":true`: "pass", `"b":"aGk=","ok":false`: "fail"}},
		{"total: {type: number, aliases: [sum]}", "value.total > 1", records{`"extra":{"total":0},"sum":2`: "pass", `"sum":1`: "fail", `"sum":1,"total":2`: "pass"}},
		{"total: {type: number, min: 5}", "value.total > 1", records{`"total":0`: "constraint total  (at least 5)", `"total":[]`: "wrong_type total  (number)"}},
	} {
		v := withRateRule(t, "policy: {unknown_fields: strip}\nfields: {"+c.fields+"}", c.condition)
		var r validate.Result
		for record, want := range c.want {
			v.Validate([]byte("{"+record+"}"), &r)
			if got := ruleOutcome(v, &r); got != want {
				t.Errorf("%s on {%s}: got %s, want %s", c.condition, record, got, want)
			}
		}
	}
}

func TestRulesOnKeysAndHeaders(t *testing.T) {
	const id = "fields: {id: integer, name: string}\n"
	for _, c := range []struct{ body, condition, key, headers, want string }{
		{id, "key == value.name", "ann", "", "pass"},
		{id, "key == value.name", "bob", "", "fail"},
		{id, "key == value.name", "", "", "skip"},
		{id, "has(key)", "", "", "fail"},
		{id + "key: int64", "key == value.id", "7", "", "pass"},
		{id + "key: {fields: {id: decimal, tags: {type: array, nullable: true}}}", "key.id == value.id && size(key.tags) == 1", `{"x":1,"id":"7.0","tags":[1]}`, "", "pass"},
		{id + "key: {fields: {id: integer}}", "key.id == value.id", `{"id":8}`, "", "fail"},
		{id, `headers["x-id"] == value.name`, "", "x-id=bob x-id=ann", "pass"},
		{id, `headers["x-id"] == value.name`, "", "X-Id=ann", "skip"},
		{id, `has(headers["x-id"]) || "trace" in headers`, "", "trace=", "pass"},
		{id, `has(headers["x-id"]) || "trace" in headers`, "", "", "fail"},
		{id + "headers: {try: integer, live: boolean, at: {type: timestamp, format: unix_s}}", `headers.try < 3 && headers.live && headers.at > date("2020-01-01")`,
			"", "try=2 live=true at=1800000000", "pass"},
		{id + "headers: {try: {type: integer, nullable: true, null_values: [none]}}", "headers.try < 3", "", "try=none", "skip"},
		{"format: opaque", `key.startsWith(headers.tenant + "/")`, "a/1", "tenant=a", "pass"},
		{"format: opaque", `key.startsWith(headers.tenant + "/")`, "b/1", "tenant=a", "fail"},
	} {
		record := validate.Record{Value: []byte(`{"id":7,"name":"ann"}`)}
		if c.key != "" {
			record.Key = []byte(c.key)
		}
		for pair := range strings.FieldsSeq(c.headers) {
			name, value, _ := strings.Cut(pair, "=")
			record.Headers = append(record.Headers, validate.Header{Key: []byte(name), Value: []byte(value)})
		}
		v := withRateRule(t, c.body, c.condition)
		var r validate.Result
		v.ValidateRecord(record, &r)
		if got := ruleOutcome(v, &r); got != c.want || r.Unknown != 0 {
			t.Errorf("%s with the key %q and the headers %q: got %s, want %s", c.condition, c.key, c.headers, got, c.want)
		}
		v.Validate(record.Value, &r)
		if got := ruleOutcome(v, &r); got != "skip" {
			t.Errorf("%s on a value alone: got %s", c.condition, got)
		}
	}
}

func TestAFailedRuleIsAViolationWithoutValues(t *testing.T) {
	v := compileDocument(t, header+`
schema: {type: object, properties: {at: {type: string}, n: {type: integer, multipleOf: 2}}}
rules:
  small: value.n < 10
  timed: >
    timestamp(value.at)
      > timestamp("2020-01-01T00:00:00Z")`, "")
	var r validate.Result
	v.Validate([]byte(`{"at":"secret","n":4242}`), &r)
	got := fmt.Sprint(r.Violations)
	if len(r.Violations) != 2 || strings.Contains(got, "secret") || strings.Contains(got, "4242") ||
		!strings.Contains(got, "{rule (rules).small  value.n < 10 false the record fails the rule small: value.n < 10}") ||
		!strings.Contains(got, `timed: timestamp(value.at) > timestamp("2020-01-01T00:00:00Z"); it has no result`) {
		t.Errorf("got %s", got)
	}
	if v.Validate([]byte(`{"n":11}`), &r) || len(r.Violations) != 1 || r.Violations[0].Code != validate.CodeConstraint {
		t.Errorf("a record that breaks the schema has the violations %v", r.Violations)
	}
}

func TestOnlyRulesThatOutgrowTheRecordPassTheCostLimit(t *testing.T) {
	numbers := func(count int) []byte { return []byte(`{"s":"ab","a":[` + strings.Repeat("1,", count-1) + "1]}") }
	doubled := func(start, twice string) string { return "[" + start + "]" + strings.Repeat(".map(x, "+twice+")", 40) }
	for _, c := range []struct {
		condition string
		items     int
		want      string
	}{
		{"value.a.all(x, x > 0)", 50_000, "pass"},
		{"value.a.filter(x, x / 3 > 0).size() == size(value.a)", 10_000, "pass"},
		{"value.a.all(x, value.a.all(y, x == y))", 50, "pass"},
		{"value.a.all(x, value.a.all(y, x == y))", 1000, "limit"},
		{"value.a.all(x, value.a.exists_one(y, x == y) || true) || true", 1000, "limit"},
		{"value.a.all(x, !(2 in value.a))", 2000, "limit"},
		{"size(value.a) > 0", 200_000, "limit"},
		{"size(" + doubled("value.s", "x + x") + "[0]) > 0", 1, "limit"},
		{"2 in " + doubled("value.a", "x + x") + "[0]", 1, "limit"},
		{doubled("value.a[0] + 1", "x * x") + "[0] > 0", 1, "fail"},
	} {
		v := withRateRule(t, "fields: {s: string, a: {type: array, items: integer}}", c.condition)
		var r validate.Result
		v.Validate(numbers(c.items), &r)
		if got := ruleOutcome(v, &r); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.60s on %d items: got %s, want %s", c.condition, c.items, got, c.want)
		}
	}
}

func TestRulesReadAvroLogicalTypes(t *testing.T) {
	const cents = `{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`
	for _, c := range []struct{ field, writer, payload, equals string }{
		{"decimal", cents, "\x04\xfb\x2e", "-12.34"},
		{"decimal", cents, "\x12\x01" + strings.Repeat("\x00", 8), "184467440737095516.16"},
		{"number", `"float"`, "\xcd\xcc\xcc\x3d", "0.1"},
		{"date", `{"type":"int","logicalType":"date"}`, long(-1), `date("1969-12-31")`},
		{"{type: timestamp, format: unix_ms}", `"long"`, long(-1500), `timestamp("1969-12-31T23:59:58.5Z")`},
		{"{type: timestamp, format: local, zone: '+02:00'}", `{"type":"long","logicalType":"local-timestamp-millis"}`, long(7_200_000), "timestamp(0)"},
		{"uuid", `{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, strings.Repeat("\xab", 16), `"abababab-abab-abab-abab-abababababab"`},
		{"bytes", `"bytes"`, "\x04hi", `b"hi"`},
		{"any", `"bytes"`, "\x04hi", `"aGk="`},
		{"map", `{"type":"record","name":"M","fields":[{"name":"k","type":"int"}]}`, long(3), `{"k": 3}`},
	} {
		v := withRateRule(t, "format: avro\nfields: {a: "+c.field+"}", "value.a == "+c.equals)
		var r validate.Result
		v.Plan(parseAvro(t, recordOf(c.writer)), false).Validate([]byte(c.payload), &r)
		if got := ruleOutcome(v, &r); got != "pass" {
			t.Errorf("%s written as %s is not %s: %s", c.field, c.writer, c.equals, got)
		}
	}
}

func TestRulesKeepALimitedAmountOfText(t *testing.T) {
	symbols := `{"type":"array","items":{"type":"enum","name":"E","symbols":["` + strings.Repeat("A", 1000) + `"]}}`
	v := withRateRule(t, "format: avro\nfields: {a: {type: array, items: string}}", "size(value.a) > 0")
	var r validate.Result
	v.Plan(parseAvro(t, recordOf(symbols)), false).Validate([]byte(long(20_000)+strings.Repeat("\x00", 20_001)), &r)
	if got := ruleOutcome(v, &r); !strings.HasPrefix(got, "limit") {
		t.Errorf("20 MB of symbols gave %s", got)
	}
}
