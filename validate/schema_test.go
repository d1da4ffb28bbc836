package validate

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"contractgateway/internal/format/jsonschema"
)

func schemaVerdict(t *testing.T, schema, record string) []Violation {
	t.Helper()
	document, err := jsonschema.Load([]byte(schema), nil)
	if err != nil {
		t.Fatal(err)
	}
	return checkSchema(document, []byte(record), MaxViolations)
}

func TestSchemaViolations(t *testing.T) {
	for _, c := range []struct {
		schema, record string
		want           []string
	}{
		{
			`{"properties":{"items":{"items":{"properties":{"sku":{"pattern":"^A"}},"required":["qty"]}}}}`,
			`{"items":[{"sku":"SECRET"},{"sku":"SECRET"}]}`,
			[]string{"required: items[].qty is required, but is absent", `constraint: items[].sku must be a match for "^A"`},
		},
		{
			`{"additionalProperties":{"multipleOf":2}}`, `{"SECRET":77777}`,
			[]string{"constraint: {} must be a multiple of 2"},
		},
		{
			`{"properties":{"a/b.c":{"type":["string","boolean"]}}}`, `{"a/b.c":77777}`,
			[]string{`wrong_type: ["a/b.c"] must be string or boolean, found number`},
		},
		{
			`{"patternProperties":{"^x":true},"additionalProperties":false}`, `{"x1":1,"y":"SECRET"}`,
			[]string{"unknown_field: y is not in the contract"},
		},
		{
			`{"allOf":[{"properties":{"a":true}}],"unevaluatedProperties":false}`, `{"a":1,"b":"SECRET"}`,
			[]string{"unknown_field: b is not in the contract"},
		},
		{
			`{"if":{"required":["gift"]},"then":{"required":["note"]},"dependentRequired":{"gift":["to"]}}`, `{"gift":true}`,
			[]string{"required: note is required, but is absent", "required: to is required, but is absent"},
		},
		{
			`{"$defs":{"n":{"type":"null"}},"anyOf":[{"$ref":"#/$defs/n"},{"type":"string","format":"email"}]}`, `"SECRET"`,
			[]string{`constraint: the record must be in the format "email"`},
		},
		{
			`{"oneOf":[{"minimum":1},{"minimum":2}]}`, "77777",
			[]string{`constraint: the record must be a match for exactly one branch of "oneOf"`},
		},
		{
			`{"propertyNames":{"maxLength":2}}`, `{"SECRET":1}`,
			[]string{`constraint: {} must be under a key that matches "propertyNames"`},
		},
		{`{"prefixItems":[true],"items":false}`, "[1,77777]", []string{"constraint: [] must be absent"}},
		{`{"not":{"const":"a"}}`, `"a"`, []string{`constraint: the record must be no match for the schema under "not"`}},
	} {
		violations := schemaVerdict(t, c.schema, c.record)
		var got []string
		for _, v := range violations {
			got = append(got, string(v.Code)+": "+v.Message)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.schema, got, c.want)
		}
		if all := fmt.Sprint(violations); strings.Contains(all, "SECRET") || strings.Contains(all, "77777") {
			t.Errorf("%s: a value of the record is in %s", c.schema, all)
		}
	}
}

func TestSchemaLimits(t *testing.T) {
	const (
		twice = `{"anyOf":[{"type":"array","items":{"$ref":"#"}},{"type":"array","items":{"$ref":"#"},"minItems":1}]}`
		once  = `{"anyOf":[{"type":"integer"},{"type":"array","items":{"$ref":"#"}}]}`
	)
	nested := func(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }
	for _, c := range []struct {
		name, schema, record string
		want                 Code
	}{
		{"huge exponent", `{"multipleOf":2}`, "1e999999999", CodeLimit},
		{"tiny exponent", `{"uniqueItems":true}`, `[{"a":1e-999999},1]`, CodeLimit},
		{"long number", `{"multipleOf":2}`, strings.Repeat("2", 1_000_000), CodeLimit},
		{"largest float64", `{"multipleOf":2}`, "1.7976931348623157e308", ""},
		{"branches that double", twice, nested(100), CodeLimit},
		{"branches that double, shallow", twice, nested(5), CodeConstraint},
		{"branches that differ in type", once, nested(maxDepth), ""},
		{"long array", once, "[" + strings.Repeat("1,", 50_000) + "1]", ""},
	} {
		var got Code
		if violations := schemaVerdict(t, c.schema, c.record); len(violations) > 0 {
			got = violations[0].Code
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestSchemaCheckerIsSharedAndCapsViolations(t *testing.T) {
	document, err := jsonschema.Load([]byte(`{"required":["a","b","c"]}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if got := checkSchema(document, []byte("{}"), 2); len(got) != 2 || got[0].Field != "a" || got[1].Field != "b" {
				t.Errorf("got %v, want a and b", got)
			}
		})
	}
	group.Wait()
}
