package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
)

func parseWriter(t *testing.T, language schema.Format, text string) *schema.Schema {
	t.Helper()
	file, err := format.Parse(schema.Source{Format: language, Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return file.Schemas[0]
}

func TestTheTextOfAWritersFieldsIsBounded(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	for _, leaf := range [][2]string{
		{`"name":"` + long + `","type":"int"`, `"properties":{"` + long + `":{}}`},
		{`"name":"a","type":"int","doc":"` + long + `"`, `"description":"` + long + `"`},
		{`"name":"a","type":{"type":"enum","name":"E","symbols":["` + long + `"]}`, `"enum":["` + long + `"]`},
	} {
		avro, definitions := `{"type":"record","name":"R0","fields":[{`+leaf[0]+`}]}`, `"R0":{`+leaf[1]+`}`
		for i := range 11 {
			avro = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, i+1, avro, i)
			definitions += fmt.Sprintf(`,"R%d":{"properties":{"a":{"$ref":"#/$defs/R%d"},"b":{"$ref":"#/$defs/R%[2]d"}}}`, i+1, i)
		}
		for language, text := range map[schema.Format]string{schema.Avro: avro, schema.JSON: `{"$ref":"#/$defs/R11","$defs":{` + definitions + `}}`} {
			size := 0
			contract.FieldsWithSymbols(parseWriter(t, language, text)).Walk(func(path string, f *contract.Field) {
				size += len(path) + len(f.Description)
				for _, value := range f.Enum {
					size += len(value)
				}
			})
			if size < len(long) || size > 10<<20 {
				t.Errorf("%s with %.30s gives %d bytes", language, leaf[0], size)
			}
		}
	}
}

func TestARegisteredSchemaMatchesTheContractThatIgnoresItsFormat(t *testing.T) {
	const text = `{"properties":{"a":{"$ref":"#a"}},"$defs":{"a":{"$anchor":"a","format":"emial"}}}`
	c := parseBody(t, "schema_formats: {ignore: [emial]}\nschema: "+text)
	if parseWriter(t, schema.JSON, text).Fingerprint() != c.Schema.Writer.Fingerprint() {
		t.Error("the fingerprints differ")
	}
}

func TestRulesThatCannotApplyAreWarnedOf(t *testing.T) {
	for body, want := range map[string]string{
		protoContract("Order next = 1;"):                                            "not enforced at `next`",
		protoContract("int32 a = 1;"):                                               "",
		"format: protobuf\nfields: {a: {type: array, items: string, max_null: 1%}}": "`max_null` of `a`",
		"format: protobuf\nfields: {a: {type: string, max_null: 1%}}":               "only if the producer's field has presence",
	} {
		_, warnings, err := contract.Parse("c.yaml", []byte(binaryHead+"freshness: {every: 1h}\n"+body))
		if err != nil || (len(warnings) == 0) != (want == "") || !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("%s: got %v, %v", body, warnings, err)
		}
	}
}

func TestTypesThatAreWiderOnlyInJSON(t *testing.T) {
	for was, now := range map[string]string{"bytes": "string", "{type: timestamp, format: unix_ms}": "number", "{type: timestamp, format: unix_s}": "decimal"} {
		for _, language := range []string{"json", "avro", "protobuf"} {
			head := "format: " + language + "\nfields:\n  a: "
			changes := contract.Compare(parseBody(t, head+was), parseBody(t, head+now))
			if changes[0].BreaksProducers != (language != "json") {
				t.Errorf("%s, %s to %s: got %v", language, was, now, changes)
			}
		}
	}
}
