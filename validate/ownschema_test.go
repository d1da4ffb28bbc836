package validate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

const wrapped = header + `fields:
  schema: {type: any, nullable: true}
  payload:
    type: object
    aliases: [body]
    fields:
      id: {type: integer, aliases: [number]}
      lines: {type: array, nullable: true, items: {type: object, fields: {sku: string}}}
      labels: {type: object, nullable: true, fields: {team: string}}
`

const connectSchema = `{"type":"struct","fields":[{"field":"id","type":"int32"},{"field":"ssn","type":"string"},
{"field":"note","type":"string","optional":true},{"field":"labels","type":"map","values":{"type":"string"}},
{"field":"lines","type":"array","items":{"type":"struct","fields":[{"field":"price"},{"field":"gift","optional":true}]}}]}`

func wrap(schema, payload string) string {
	return `{"schema":` + schema + `,"payload":` + payload + `}`
}

var wrapperCases = []struct{ record, want, faults string }{
	{record: wrap(connectSchema, `{"id":1}`)},
	{record: wrap(connectSchema, `{"number":1}`), faults: "unsafe_rewrite:payload.id"},
	{record: wrap(connectSchema, `{"id":1,"ssn":"1"}`), faults: "unsafe_rewrite:payload.ssn"},
	{record: wrap(connectSchema, `{"id":1,"\u0073sn":"\u0031"}`), faults: "unsafe_rewrite:payload.ssn"},
	{record: wrap(connectSchema, `{"id":1,"note":"a","other":2}`), want: wrap(connectSchema, `{"id":1}`)},
	{record: wrap(connectSchema, `{"id":1,"labels":{"team":"a","b":"c"}}`), want: wrap(connectSchema, `{"id":1,"labels":{"team":"a"}}`)},
	{record: wrap(connectSchema, `{"id":1,"lines":[{"sku":"a","gift":true}]}`), want: wrap(connectSchema, `{"id":1,"lines":[{"sku":"a"}]}`)},
	{record: wrap(connectSchema, `{"id":1,"lines":[{"sku":"a","price":1}]}`), faults: "unsafe_rewrite:payload.lines[].price"},
	{record: ` { "payload" : {"id":1,"ssn":"},"} , "\u0073chema" : ` + connectSchema + ` } `, faults: "unsafe_rewrite:payload.ssn"},
	// A schema that cannot be read may require anything.
	{record: wrap(`{"type":["object"]}`, `{"id":1,"note":"a"}`), faults: "unsafe_rewrite:payload.note"},
	{record: wrap(`null`, `{"number":1,"ssn":"1"}`), want: wrap(`null`, `{"id":1}`)},
	// These are not Connect's wrapper.
	{record: wrap(`"v1"`, `{"number":1,"ssn":"1"}`), want: wrap(`"v1"`, `{"id":1}`)},
	{record: `{"schema":{},"payload":{"number":1},"at":1}`, want: `{"schema":{},"payload":{"id":1}}`},
	{record: `{"schema":{},"body":{"id":1}}`, want: `{"schema":{},"payload":{"id":1}}`},
	{record: `{"payload":{"number":1},"schema":{"`, faults: "malformed:schema"},
}

func faultsOf(result *validate.Result) string {
	var faults []string
	for _, v := range result.Violations {
		faults = append(faults, fmt.Sprintf("%s:%s", v.Code, v.Field))
	}
	return strings.Join(faults, " ")
}

func TestConnectsWrapperKeepsFittingItsSchema(t *testing.T) {
	v := compileDocument(t, wrapped, contract.UnknownStrip)
	var result validate.Result // It is reused, to check that one record's schema does not affect the next.
	for _, tc := range wrapperCases {
		v.Validate([]byte(tc.record), &result)
		if got := faultsOf(&result); got != tc.faults || string(result.Rewritten) != tc.want {
			t.Errorf("%s became %s with %q, want %s with %q", tc.record, result.Rewritten, got, tc.want, tc.faults)
		}
		if record := []byte(tc.record); tc.faults == "" && testing.AllocsPerRun(10, func() { v.Validate(record, &result) }) > 0 {
			t.Errorf("%s allocates", tc.record)
		}
	}
}

func TestTheWrapperItselfIsNotStripped(t *testing.T) {
	for _, tc := range []struct{ fields, schema, faults string }{
		{"{payload: any}", `null`, "unsafe_rewrite:schema"},
		{"{payload: any}", connectSchema, "unsafe_rewrite:schema"},
		{"{payload: any, schema: {type: object, fields: {type: string}}}", connectSchema, "unsafe_rewrite:schema.fields"},
	} {
		var result validate.Result
		compileDocument(t, header+"fields: "+tc.fields, contract.UnknownStrip).Validate([]byte(wrap(tc.schema, `{}`)), &result)
		if got := faultsOf(&result); got != tc.faults || result.Rewritten != nil || !strings.Contains(result.Violations[0].Message, "Connect's") {
			t.Errorf("%s gave %s with %v, want %q", tc.fields, result.Rewritten, result.Violations, tc.faults)
		}
	}
}

// A valid wrapped record must keep its schema, and the field that the schema requires.
func FuzzConnectsWrapper(f *testing.F) {
	for _, tc := range wrapperCases {
		f.Add(tc.record)
	}
	v := compileDocument(f, wrapped, contract.UnknownStrip)
	f.Fuzz(func(t *testing.T, record string) {
		var result validate.Result
		if !v.Validate([]byte(record), &result) || result.Rewritten == nil {
			return
		}
		var before, after map[string]json.RawMessage
		if json.Unmarshal([]byte(record), &before) != nil || json.Unmarshal(result.Rewritten, &after) != nil {
			t.Fatalf("%s became %s", record, result.Rewritten)
		}
		if len(before) != 2 || before["payload"] == nil || string(before["schema"]) != connectSchema {
			return
		}
		var payload map[string]json.RawMessage
		if err := json.Unmarshal(before["payload"], &payload); err != nil || payload["ssn"] != nil || payload["id"] == nil ||
			string(after["schema"]) != connectSchema {
			t.Errorf("%s became %s", record, result.Rewritten)
		}
	})
}
