package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"contractgateway/contract"
)

const ruleFields = eventsHead + `headers: {tenant: string}
fields:
  total: decimal
  status: {type: string, enum: [paid, cancelled], null_values: [none]}
  at: timestamp
  extra: any
  ship: {type: object, fields: {zip: string}}
  lines: {type: array, items: {type: object, fields: {price: decimal, tags: {type: array, items: string}}}}
rules:
`

func parseRule(condition string) (*contract.Contract, []contract.Warning, error) {
	return contract.Parse("c.yaml", fmt.Appendf(nil, "%s  r: %q", ruleFields, condition))
}

func TestARuleThatCannotBeEnforcedIsRefusedAtItsLine(t *testing.T) {
	for condition, want := range map[string]string{
		"value.totl > 0":                       "`value.totl` is not a declared field; did you mean `total`?",
		"value.lines.all(l, l.prize > 0)":      "`value.lines[].prize` is not a declared field; did you mean `price`?",
		"total > 0":                            "write `value.total`",
		"value.status == paid":                 "put strings in quotes",
		"value.total":                          "its result is number, not true or false",
		"value.total > '5'":                    "`>` does not apply to (number, string)",
		"value.at > '2026-01-01'":              "(timestamp, string); give it values of fitting types",
		"value.total = 1":                      "not valid CEL at `= 1`; compare with `==`",
		"value.total > 0 and true":             "write `&&`",
		"value.total >":                        "it ends early",
		"value.at < now()":                     "cannot read the clock; limit a record's age with `freshness.max_age`",
		"value.status.startswith('p')":         "did you mean `startsWith`?",
		"key == value.total":                   "as in `key: integer`",
		"headers.x-id == 'a'":                  "write `headers[\"x-id\"]`",
		"has(headers.tenent)":                  "write `tenant`, or declare it",
		"size(headers) > 0":                    "read an object's fields by name",
		"value.extra.a == 1":                   "looks inside `value.extra`, whose type is not declared",
		"value.extra.all(x, x > 1)":            "looks inside `value.extra`",
		"value.lines[0] == value.lines[1]":     "compares whole objects",
		"double(value.total) > 1.0":            "one exact type",
		"value.total > 1e-9999":                "exponent is too long",
		"value.extra in [null]":                "test for a value with `has()`",
		"has(value.total + 1)":                 "only a field, the key or a header",
		"value.at > timestamp('2026-01-01')":   "`timestamp()` fails on every record; write the time as in",
		"value.at + duration('1d') > value.at": "write it in hours",
		"value.status.matches('(?=a)')":        "write it in RE2 syntax",
		"value.status.matches(key)":            "is not a literal",
		"value.at.getHours('Local') > 1":       "is not a known one",
		"size([1]" + strings.Repeat(".map(x, {x: x})", 40) + ") > 0": "a key of a map is not a literal",
		"size([1]" + strings.Repeat(".map(x, [[x]])", 4) + ") > 0":   "more than 8 levels deep",
		"value.extra == int":                  "`int` is not a variable",
		strings.Repeat("true && ", 600) + "a": "more than 4096 characters",
	} {
		_, _, err := parseRule(condition)
		if err == nil || !strings.HasPrefix(err.Error(), "c.yaml:14:6: the rule `r` cannot be enforced: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\ngave %v\nwant %s", condition, err, want)
		}
	}
}

func TestARuleIsCheckedAgainstEachOfItsEvents(t *testing.T) {
	const events = "fields: {type: string}\nevent_type: {field: type}\nevents:\n  placed: {fields: {total: decimal}}\n  cancelled:\n    fields: {reason: string}\n"
	for body, want := range map[string]string{
		events + "rules: {r: value.total > 0}":                               "11:12: the rule `r` cannot be enforced on the event `cancelled`: `value.total` is not a declared field; move the rule under the events",
		events + "    rules:\n      r:\n        require: value.raeson != ''": "13:18: the rule `r` cannot be enforced on the event `cancelled`: `value.raeson` is not a declared field; did you mean",
		"format: opaque\nrules: {r: has(value)}":                             "the payload is opaque",
	} {
		_, _, err := contract.Parse("c.yaml", []byte(eventsHead+body))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", body, err, want)
		}
	}
	_, warnings, err := contract.Parse("c.yaml", []byte(eventsHead+events+`rules: {r: 'value.type != "placed" || has(key)'}`))
	if err != nil || len(warnings) > 0 {
		t.Errorf("a common rule about one event type gave %v and %v", err, warnings)
	}
}

func TestAPartOfARuleThatNeverVariesIsAWarning(t *testing.T) {
	for condition, want := range map[string]string{
		`value.status != "canceled" || value.total == 0`: "which is not in its enum; did you mean `cancelled`?",
		`value.status in ["paid", "piad"]`:               "with `piad`",
		`value.status != "none"`:                         "with one of its null_values",
		`has(value.ship.zip)`:                            "tests for `value.ship.zip`, which a good record always has",
	} {
		_, warnings, err := parseRule(condition)
		if err != nil || len(warnings) != 1 || warnings[0].Line != 14 || !strings.Contains(warnings[0].Message, want) {
			t.Errorf("%s gave %v and %v", condition, err, warnings)
		}
	}
}

func TestRulePaths(t *testing.T) {
	c, _, err := parseRule(`value.lines.exists(l, key in l.tags) && value.ship.zip == headers["x-zip"]`)
	if err != nil {
		t.Fatal(err)
	}
	paths, err := c.RulePaths(c.Rules[0])
	if got := strings.Join(paths, " "); err != nil || got != "(headers).x-zip (key) lines lines[].tags lines[].tags[] ship.zip" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestEachEventOfAnAvroUnionHasItsOwnBranch(t *testing.T) {
	const union = `format: avro
event_type: schema_name
schema: [{type: record, name: shop.A, fields: [{name: a, type: [int, "null"]}]}, {type: record, name: shop.B, fields: [{name: b, type: int}]}]
max_null: {a: 1%}
`
	got := outline(readAndReprint(t, union+"events: {A: {}, shop.B: {rules: {r: value.b > 0}}}"))
	if got != "A a%1; shop.B b" {
		t.Errorf("got %s", got)
	}
	_, _, err := contract.Parse("c.yaml", []byte(eventsHead+union+"events: {C: {}}"))
	if err == nil || !strings.Contains(err.Error(), "the schema's union has no record `C`") {
		t.Errorf("got %v", err)
	}
}

func TestARuleWithAHugePatternIsRefused(t *testing.T) {
	_, _, err := contract.Parse("c.yaml", []byte(eventsHead+`fields: {a: string}
rules: {r: 'value.a.matches("(?:abcdefgh){800}")'}`))
	if err == nil || !strings.Contains(err.Error(), "more than 5000 parts") {
		t.Errorf("got %v", err)
	}
}
