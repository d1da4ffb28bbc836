package validate_test

import (
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

func TestLocationHasIndexesAndNoValues(t *testing.T) {
	const (
		objects = `fields: {a: {type: array, items: {type: object, fields: {b: integer}}}}`
		// The compiled fields cannot express these schemas, so the JSON Schema library checks them.
		multiples = `schema: {properties: {a: {items: {multipleOf: 2}}, b: {multipleOf: 2}}}`
		closed    = `schema: {items: {if: true, then: {required: [b], properties: {b: true}, additionalProperties: false}}}`
	)
	for _, tc := range []struct {
		rules, record string
		want          []string
	}{
		{objects, `{"a":1}`, []string{""}},
		{objects, `{"a":[{"b":1},{"b":"SECRET"},{}]}`, []string{"a[1].b", "a[2].b"}},
		{objects, `{"a":[{"b":1},{"b":1,"c":1,"SECRET@example.com":1}]}`, []string{"a[1].c", "a[1]{}"}},
		{objects, `{"a":[{"b":1},{"b":?}]}`, []string{"a[1].b"}},
		{`fields: {a: {type: map, values: {type: array, items: {type: array, items: integer}}}}`, `{"a":{"SECRET":[[],[1,2,true]]}}`, []string{"a{}[1][2]"}},
		{multiples, `{"b":1}`, []string{""}},
		{multiples, `{"a":[` + strings.Repeat("2,", 9) + `1,1,1]}`, []string{"a[9]"}},
		{closed, `[{"b":1},{},{"b":1,"SECRET@example.com":1}]`, []string{"[2]{}", "[1].b"}},
	} {
		c, _, err := contract.Parse("t.yaml", []byte("topic: t\nversion: 1\nowner: o\n"+tc.rules))
		if err != nil {
			t.Fatal(err)
		}
		var options validate.Options
		if tc.rules == objects {
			options.UnknownFields = contract.UnknownForbid
		}
		v, err := validate.Compile(c, options)
		if err != nil {
			t.Fatal(err)
		}
		var r validate.Result
		v.Validate([]byte(tc.record), &r)
		var got []string
		for _, violation := range r.Violations {
			got = append(got, violation.Location)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s has the locations %q, want %q: %+v", tc.record, got, tc.want, r.Violations)
		}
	}
}
