package console

import (
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

func TestAColumnIsMarkedInsideItsEnvelope(t *testing.T) {
	const row = "fields: {id: integer, op: {type: integer, nullable: true}, day: {type: date, nullable: true, enum: [2024-01-01]}}\n"
	const debezium = "envelope: debezium\npolicy: {unknown_fields: forbid}\n" + row
	for _, tc := range []struct {
		contract, record string
		want             []string
	}{
		{debezium, `{"before":{"id":"a"},"after":{"id":"b"},"op":"u"}`, []string{`"id": "b"`}},
		{debezium, ` {"schema":null,"payload":{"before":null,"after":{"id":1,"op":"x"},"op":"c"}}`, []string{`"op": "x"`}},
		{debezium, `{"before":{},"after":{"day":3},"op":"u"}`, []string{`"day": 3`, `"id"`}},
		{debezium, `{"before":{"id":1,"ssn":"1"},"after":null,"op":"d"}`, []string{`"ssn": "1"`}},
		{"envelope: connect\n" + row, `{"schema":null,"payload":{"id":true}}`, []string{`"id": true`}},
		{"fields: {after: {type: object, fields: {id: integer}}}", `{"before":null,"after":{"id":"b"},"op":"c"}`, []string{`"id": "b"`}},
	} {
		c, _, err := contract.Parse("t.yaml", []byte("topic: t\nversion: 1\nowner: o\n"+tc.contract))
		if err != nil {
			t.Fatal(err)
		}
		validator, err := validate.Compile(c, validate.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var result validate.Result
		validator.Validate([]byte(tc.record), &result)
		for _, names := range []*recordNames{aliasesOf([]*contract.Contract{c}, "1"), nil} {
			var marked []string
			for _, line := range markRecord(tc.record, result.Violations, names) {
				if line.Notes != nil {
					marked = append(marked, strings.TrimSpace(line.Text))
				}
			}
			if !slices.Equal(marked, tc.want) {
				t.Errorf("%s with the names %v has %q marked, want %q", tc.record, names, marked, tc.want)
			}
		}
	}
}
