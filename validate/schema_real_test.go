package validate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

const (
	schemaHead = "topic: t\nversion: 1\nowner: o\nfreshness: {every: 1h}\n"
	naiveTimes = `{"type":"object","properties":{"at":{"type":"string","format":"date-time"},
		"t":{"type":"string","format":"time"},"d":{"type":"string","format":"duration"}}}`
	relaxTimes = "schema_formats: {relax: [time, date-time, duration]}\n"
)

// loadSchemaFile loads a contract that has the extra keys, and whose schema is in a file of its own.
func loadSchemaFile(t *testing.T, schema, extra string) (*contract.Contract, []contract.Warning, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"schema.json": schema, "contract.yaml": schemaHead + "schema: schema.json\n" + extra} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return contract.Load(filepath.Join(dir, "contract.yaml"))
}

// firstViolation returns the code and message of a record's first violation, or "".
func firstViolation(t *testing.T, c *contract.Contract, record string) string {
	t.Helper()
	v, err := validate.Compile(c, validate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var result validate.Result
	if v.Validate([]byte(record), &result) {
		return ""
	}
	return string(result.Violations[0].Code) + ": " + result.Violations[0].Message
}

func TestSchemasAsPeopleWriteThem(t *testing.T) {
	const address = `{"$id":"Address","type":"object","properties":{"city":{"type":"string"}}}`
	runaway := strings.Repeat("a", 40) + "!"
	for _, c := range []struct{ name, schema, extra, warning, good, bad, violation string }{
		{
			name:    "unknown-format",
			schema:  `{"properties":{"id":{"type":"string","format":"uuid4"},"n":{"type":"integer","format":"int64"}}}`,
			warning: `schema.json:1:47: the format "uuid4" is not checked`,
			good:    `{"id":"3f2b8c1e-4a5d-4e6f-8a7b-9c0d1e2f3a4b","n":1}`, bad: `{"id":1}`, violation: "wrong_type",
		},
		{
			name: "iglu-metaschema",
			schema: `{"$schema":"http://iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0#",
				"self":{"vendor":"com.example","name":"click","format":"jsonschema","version":"1-0-0"},
				"properties":{"id":{"type":"string"},"n":{"minimum":0,"exclusiveMinimum":true,"multipleOf":2}}}`,
			good: `{"id":"a"}`, bad: `{"n":0}`, violation: "constraint",
		},
		{
			name: "repeated-id", schema: `{"properties":{"ship":` + address + `,"bill":` + address + `}}`,
			good: `{"ship":{"city":"a"}}`, bad: `{"bill":{"city":1}}`, violation: "bill.city must be string",
		},
		{
			name: "lookahead-pattern", schema: `{"properties":{"price":{"type":"string","pattern":"^(?!\\.$)[0-9]*\\.?[0-9]*$"}}}`,
			good: `{"price":"9.99"}`, bad: `{"price":"."}`, violation: "constraint: price must be a match",
		},
		{
			name: "naive-datetime", schema: naiveTimes, extra: relaxTimes,
			good: `{"at":"2026-01-02T03:04:05","t":"09:30:00","d":"PT1.5S"}`, bad: `{"at":"today"}`, violation: `format "relaxed date-time"`,
		},
		{
			name: "a naive datetime points to the key", schema: naiveTimes,
			good: `{"at":"2026-01-02T03:04:05Z"}`, bad: `{"at":"2026-01-02T03:04:05"}`, violation: "schema_formats: {relax: [date-time]}",
		},
		{
			name: "formats change in the library too", extra: "schema_formats: {relax: time, ignore: [email, emial]}\n",
			schema: `{"prefixItems":[{"format":"time"},{"format":"email"},{"format":"emial"}]}`,
			good:   `["09:30","a","a"]`, bad: `["noon"]`, violation: "constraint",
		},
		{
			name: "a keyword that the draft ignores", warning: `draft-07 ignores "maxLength" beside "$ref"`,
			schema: `{"$schema":"http://json-schema.org/draft-07/schema#","items":{"$ref":"#/definitions/a","maxLength":1},"definitions":{"a":{"type":"string"}}}`,
			good:   `["abc"]`, bad: `[1]`, violation: "wrong_type",
		},
		{
			name: "a key that matches a pattern", schema: `{"patternProperties":{"^(?!x-)":{"required":["a"]}}}`,
			good: `{"x-b":{}}`, bad: `{"":{}}`, violation: "required: {}.a is required",
		},
		{
			name: "a key that matches no pattern", schema: `{"patternProperties":{"^(?!x-)":true},"additionalProperties":false}`,
			good: `{"a":1}`, bad: `{"a":1,"x-b":1}`, violation: "unknown_field",
		},
		{
			name: "the step limit on the fast path", schema: `{"pattern":"^(?=a)(a+)+$"}`,
			good: `"aa"`, bad: `"` + runaway + `"`, violation: "limit: ",
		},
		{
			name: "the step limit under not", schema: `{"not":{"pattern":"^(?=a)(a+)+$"}}`,
			good: `"b"`, bad: `"` + runaway + `"`, violation: "limit: ",
		},
		{
			name: "the step limit on a key", schema: `{"patternProperties":{"^(?=a)(a+)+$":true}}`,
			good: `{"aa":1}`, bad: `{"` + runaway + `":1}`, violation: "limit: ",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			loaded, warnings, err := loadSchemaFile(t, c.schema, c.extra)
			if err != nil {
				t.Fatal(err)
			}
			if (c.warning == "") != (warnings == nil) || c.warning != "" && !strings.Contains(warnings[0].String(), c.warning) {
				t.Errorf("got the warnings %v, want %q", warnings, c.warning)
			}
			printed, _, err := contract.Parse("printed.yaml", []byte(contract.Print(loaded, nil)))
			if err != nil || len(contract.Compare(loaded, printed)) > 0 {
				t.Fatalf("the printed contract fails or differs: %v", err)
			}
			for _, version := range []*contract.Contract{loaded, printed} {
				good, bad := firstViolation(t, version, c.good), firstViolation(t, version, c.bad)
				if good != "" || !strings.Contains(bad, c.violation) {
					t.Errorf("the good record got %q, and the bad one %q, want %q", good, bad, c.violation)
				}
			}
		})
	}
}

func TestFieldsTakeECMAPatterns(t *testing.T) {
	c, _, err := contract.Parse("contract.yaml", []byte(schemaHead+`fields: {a: {type: string, pattern: '^(?!b)(\w+)+\1$'}}`))
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{"aa": "", "bb": "constraint", strings.Repeat("a", 40) + "!": "limit"} {
		code, _, _ := strings.Cut(firstViolation(t, c, `{"a":"`+value+`"}`), ":")
		if code != want {
			t.Errorf("%s: got %q, want %q", value, code, want)
		}
	}
}

func TestSchemaFormatsErrors(t *testing.T) {
	for formats, want := range map[string]string{
		"{relax: [email]}":                "has no relaxed form",
		"{ignore: [tome]}":                "does not use the format `tome`; did you mean `time`?",
		"{relax: [time], ignore: [time]}": "both relaxed and ignored",
		"{relaxed: [time]}":               "unknown key",
	} {
		_, _, err := loadSchemaFile(t, naiveTimes, "schema_formats: "+formats)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", formats, err, want)
		}
	}
	_, _, err := contract.Parse("contract.yaml", []byte(schemaHead+relaxTimes+"fields: {a: string}"))
	if err == nil || !strings.Contains(err.Error(), "goes with `schema`") {
		t.Errorf("beside fields: got %v", err)
	}
}

func TestSchemaFormatsCountInDiff(t *testing.T) {
	load := func(schema, extra string) *contract.Contract {
		c, _, err := loadSchemaFile(t, schema, extra)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	for _, schema := range []string{naiveTimes, `{"minProperties":1,` + naiveTimes[1:]} {
		strict, relaxed := load(schema, ""), load(schema, relaxTimes)
		looser, stricter := contract.Compare(strict, relaxed), contract.Compare(relaxed, strict)
		if len(looser) != 3 || len(stricter) != 3 {
			t.Fatalf("want a change for each field, got %v and %v", looser, stricter)
		}
		for i := range looser {
			if looser[i].BreaksProducers || !looser[i].NeedsNewVersion() || !stricter[i].BreaksProducers {
				t.Errorf("relaxing gives %+v, and undoing it gives %+v", looser[i], stricter[i])
			}
		}
	}
	const tuple = `{"prefixItems":[{"format":"time"}]}`
	for _, formats := range []string{"{relax: time}", "{ignore: time}"} {
		if len(contract.Compare(load(tuple, ""), load(tuple, "schema_formats: "+formats))) == 0 {
			t.Errorf("%s is no change for a format that only the library checks", formats)
		}
	}
}
