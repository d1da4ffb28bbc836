package console

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/ops"
	"contractgateway/validate"
)

func violationsOf(t testing.TB) func(record string) []validate.Violation {
	c, _, err := contract.Parse("orders.yaml", []byte(`
topic: orders
version: 1
owner: payments
fields:
  total: {type: number, min: 0}
  "a.b": {type: string, nullable: true}
  items: {type: array, nullable: true, items: {type: object, fields: {sku: {type: string, min_length: 1}}}}
  grid: {type: array, nullable: true, items: {type: array, items: integer}}
  "x[1]": {type: array, nullable: true, items: {type: object, fields: {id: {type: integer, min: 0, aliases: [key]}}}}
  labels: {type: map, nullable: true, values: string}`))
	if err != nil {
		t.Fatal(err)
	}
	validator, err := validate.Compile(c, validate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return func(record string) []validate.Violation {
		var result validate.Result
		validator.Validate([]byte(record), &result)
		return result.Violations
	}
}

func TestAHiddenKeyMarksNoField(t *testing.T) {
	hidden := []validate.Violation{{Code: validate.CodeUnknownField, Field: "{}", Message: "{} is not in the contract"}}
	lines := markRecord(`{"total":1,"jane@example.com":2}`, hidden, nil)
	if len(lines) != 4 || lines[1].Notes != nil || len(lines[2].Notes) != 1 {
		t.Errorf("lines %+v, want only the address marked", lines)
	}
}

func TestOnlyTheFailingFieldsAreMarked(t *testing.T) {
	violations := violationsOf(t)
	for record, want := range map[string][]string{
		`{"total":"9.50","items":[]}`:     {`"total": "9.50",`},
		`{"total":-1e999}`:                {`"total": -1e999`},
		`{"\u0074otal":{"total":1}}`:      {`"\u0074otal": {`},
		`{"total":null}`:                  {`"total": null`},
		`{}`:                              {`absent "total"`},
		`{"total":1,"a":{"b":2},"a.b":3}`: {`"a.b": 3`},
		`{"total":1,"items":[{"sku":"a"},{"sku":7}]}`:              {`"sku": 7`},
		`{"total":1,"items":[{"sku":"a"},{"id":1}]}`:               {`absent "sku"`},
		`{"total":1,"items":[{"sku":"a"},{"sku":""},{"sku":"c"}]}`: {`"sku": ""`},
		`{"total":1,"labels":{"a":"x","b":true}}`:                  {`"b": true`},
		"{\"total\":\"\u202e1\"}":                                  {`"total": "\u202e1"`},
		`{"total":1,"grid":[[1.5,2],[3,4.5]]}`:                     {`1.5,`, `4.5`},
		`{"total":1,"x[1]":[{"id":-1},{"id":2}]}`:                  {`"id": -1`},
		`{"total":1,"items":[{"sku":"a"},{"sku":"\ud800"}]}`:       {`"sku": "\ud800"`},
		`{"total":`: nil,
		`{"pad":[` + strings.Repeat("0,", 5000) + `0],"total":"late"}`: {`"total": "late"`},
	} {
		lines := markRecord(record, violations(record), nil)
		marked := markedLines(lines)
		if !slices.Equal(marked, want) || len(lines) > maxRecordLines+3 {
			t.Errorf("%.60s has the marks %q in %d lines, want %q", record, marked, len(lines), want)
		}
	}
}

func markedLines(lines []recordLine) (marked []string) {
	for _, line := range lines {
		text := strings.TrimSpace(line.Text)
		if line.Absent {
			marked = append(marked, "absent "+text)
		} else if len(line.Notes) > 0 {
			marked = append(marked, text)
		}
	}
	return marked
}

func TestAnAliasIsMarkedInTheFailingElement(t *testing.T) {
	const record = `{"total":1,"x[1]":[{"key":1},{"key":-2}]}`
	lines := markRecord(record, violationsOf(t)(record), &recordNames{aliases: map[string]string{`["x[1]"][].key`: `["x[1]"][].id`}})
	if got := markedLines(lines); !slices.Equal(got, []string{`"key": -2`}) {
		t.Errorf("the marks are %q", got)
	}
}

func TestViolationsWithoutALocationMarkNoElement(t *testing.T) {
	const record = `{"total":"1","items":[{"sku":"a"},{"sku":""},{}]}`
	violations := violationsOf(t)(record)
	for i := range violations {
		violations[i].Location = "" // Dead letters from release 1 have none.
	}
	lines := markRecord(record, violations, nil)
	if got := markedLines(lines); len(violations) != 3 || !slices.Equal(got, []string{`"total": "1",`}) {
		t.Errorf("%+v give the marks %q", violations, got)
	}
}

func TestANullSLAMarksEveryNullOfItsField(t *testing.T) {
	breach := []validate.Violation{{Code: validate.CodeNullSLA, Field: "items[].note"}}
	lines := markRecord(`{"items":[{"note":null},{"note":"a"},{}]}`, breach, nil)
	if got := markedLines(lines); !slices.Equal(got, []string{`"note": null`, `absent "note"`}) {
		t.Errorf("the marks are %q", got)
	}
}

func TestJSONIsShownWhateverItsSchemaID(t *testing.T) {
	const prefix, record = "\x00\x00\x01\x86\xa1", `{"total":"9.50"}`
	encoded := func(sent string) ops.Bytes {
		return ops.Bytes{Text: base64.StdEncoding.EncodeToString([]byte(sent)), Base64: true}
	}
	rendered := encoded(prefix + record)
	rendered.JSON = record
	lines, inBase64 := markValue(rendered, violationsOf(t)(record), nil)
	if inBase64 || len(lines) != 3 || len(lines[1].Notes) != 1 {
		t.Errorf("the record shows as %+v", lines)
	}
	binary := encoded(prefix + "\"\xff\"")
	lines, inBase64 = markValue(binary, nil, nil)
	if !inBase64 || len(lines) != 1 || lines[0].Text != binary.Text {
		t.Errorf("bytes that are not text show as %+v", lines)
	}
}

func FuzzMarkRecord(f *testing.F) {
	for _, seed := range []string{`{"total":"1","items":[{},{"sku":[]}],"labels":{"":{}}}`, ` [1, "a:,", [[]], null] `, `7`, `{"a"`} {
		f.Add(seed)
	}
	violations := violationsOf(f)
	f.Fuzz(func(t *testing.T, record string) {
		var shown strings.Builder
		for _, line := range markRecord(record, violations(record), nil) {
			if !line.Absent {
				shown.WriteString(line.Text)
			}
		}
		var got, want bytes.Buffer
		if json.Compact(&want, []byte(record)) != nil || len(record) > maxRecordLines || visible(record, len(record)) != record {
			return
		}
		if err := json.Compact(&got, []byte(shown.String())); err != nil || got.String() != want.String() {
			t.Errorf("%s shows as %s", record, shown.String())
		}
	})
}
