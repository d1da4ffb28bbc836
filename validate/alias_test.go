package validate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

const aliased = header + `fields:
  amount: {type: number, aliases: [total, sum]}
  'a"<b': {type: string, nullable: true, aliases: [odd]}
  items:
    type: array
    nullable: true
    aliases: [lines]
    items: {type: object, fields: {sku: {type: string, aliases: [code]}}}
  labels: {type: map, nullable: true, values: {type: object, fields: {n: {type: integer, aliases: [count]}}}}
`

func TestAliasesAreRewritten(t *testing.T) {
	for _, tc := range []struct {
		policy               contract.UnknownFields
		record, want, faults string
	}{
		{record: `{"amount":1}`},
		{record: ` { "total" :	1.50e0 ,"x":"total"} `, want: ` { "amount" :	1.50e0 ,"x":"total"} `},
		{record: `{"\u0074otal":1,"odd":"\u00e9"}`, want: `{"amount":1,"a\"<b":"\u00e9"}`},
		{record: `{"lines":[{"code":"a"},{"sku":"b"},{"code":"c"}],"sum":1}`, want: `{"items":[{"sku":"a"},{"sku":"b"},{"sku":"c"}],"amount":1}`},
		{record: `{"amount":1,"labels":{"total":{"count":2}}}`, want: `{"amount":1,"labels":{"total":{"n":2}}}`},
		// Only a key of the same object counts, as an alias or as the field's own name.
		{record: `{"amount":1,"code":"a","x":{"total":1}}`},
		{record: `{"total":1,"x":{"amount":1},"y":["a","amount"],"z":"amount"}`, want: `{"amount":1,"x":{"amount":1},"y":["a","amount"],"z":"amount"}`},
		{record: `{"amount":1,"items":[{"code":"a"}],"sku":1}`, want: `{"amount":1,"items":[{"sku":"a"}],"sku":1}`},
		// The field's own name wins in either order, and the alias is then undeclared.
		{record: `{"amount":1,"total":"x"}`},
		{record: `{"total":"x","y":[{}],"\u0061mount":1}`},
		{record: `{"sum":1,"total":"x"}`, want: `{"amount":1,"total":"x"}`},
		{policy: contract.UnknownForbid, record: `{"total":1}`, want: `{"amount":1}`},
		{policy: contract.UnknownForbid, record: `{"total":1,"amount":1}`, faults: "unknown_field:total"},
		{policy: contract.UnknownStrip, record: `{"total":2,"amount":1}`, want: `{"amount":1}`},
		{policy: contract.UnknownStrip, record: `{"x":1,"total":2,"y":1,"odd":null}`, want: `{"amount":2,"a\"<b":null}`},
		{record: `{"total":"1"}`, faults: "wrong_type:amount"},
		{record: `{"total":1,"total":1}`, faults: "duplicate_key:total"},
		{record: `{"total":1,"amou`, faults: "malformed:"},
	} {
		var result validate.Result
		compileDocument(t, aliased, tc.policy).Validate([]byte(tc.record), &result)
		var faults []string
		for _, v := range result.Violations {
			faults = append(faults, fmt.Sprintf("%s:%s", v.Code, v.Field))
		}
		if got := strings.Join(faults, " "); got != tc.faults || got == "" && string(result.Rewritten) != tc.want {
			t.Errorf("%s became %s with %q, want %s with %q", tc.record, result.Rewritten, got, tc.want, tc.faults)
		}
	}
}

func TestAJSONSchemaJudgesTheRewrittenRecord(t *testing.T) {
	v := compileDocument(t, header+"aliases: {amount: [total]}\n"+
		"schema: {type: object, required: [amount], additionalProperties: false, properties: {amount: {type: integer, multipleOf: 5}}}", "")
	var result validate.Result
	if !v.Validate([]byte(`{"total":10}`), &result) || string(result.Rewritten) != `{"amount":10}` || v.Validate([]byte(`{"total":11}`), &result) {
		t.Errorf("got %s, with %v", result.Rewritten, result.Violations)
	}
}

func TestRewritingAllocatesNothing(t *testing.T) {
	v, record := compileDocument(t, aliased, ""), []byte(`{"total":1,"\u0078":1,"lines":[{"code":"a"}]}`)
	var result validate.Result
	if allocations := testing.AllocsPerRun(10, func() { v.Validate(record, &result) }); allocations != 0 || result.Rewritten == nil {
		t.Errorf("%v allocations gave %s", allocations, result.Rewritten)
	}
}

// The rewritten record must meet the contract for a consumer that knows no aliases.
func FuzzRewrittenRecordsNeedNoAliases(f *testing.F) {
	c, _, err := contract.Parse("plain.yaml", []byte(aliased))
	if err != nil {
		f.Fatal(err)
	}
	c.Root.Walk(func(_ string, field *contract.Field) { field.Aliases = nil })
	with, without := compileDocument(f, aliased, ""), compileContract(f, c, "")
	f.Add([]byte(`{"total":1,"lines":[{"code":"a","x":"\",\"sku\":"}],"sum":[{"amount":1}],"labels":{"a":{"count":1,"n":2}}}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		var first, second validate.Result
		if !with.Validate(record, &first) {
			return
		}
		if first.Rewritten != nil {
			record = first.Rewritten
		}
		if !json.Valid(record) || !without.Validate(record, &second) {
			t.Errorf("%s landed, with %v", record, second.Violations)
		}
	})
}
