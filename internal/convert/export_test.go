package convert

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"pgregory.net/rapid"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/validate"
)

type exportFunc = func(*contract.Contract) (string, []contract.Warning, error)

type failer interface{ Fatalf(string, ...any) }

// roundTrip returns the export of c, which must import back as c without a warning.
func roundTrip(t failer, c *contract.Contract, export exportFunc) string {
	text, _, err := export(c)
	if err != nil {
		t.Fatalf("%v", err)
	}
	back, warnings, err := importText("exported", []byte(text), Options{})
	if err != nil || len(warnings) > 0 {
		t.Fatalf("%v %q from\n%s", err, warnings, text)
	}
	if changes := contract.Compare(c, back[0]); changes != nil || back[0].Topic != c.Topic || back[0].Version != c.Version || (back[0].Schema == nil) != (c.Schema == nil) {
		t.Fatalf("%+v\n%s\nbecame\n%s\nthrough\n%s", changes, contract.Print(c, nil), contract.Print(back[0], nil), text)
	}
	return text
}

func officialSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	if _, err := os.Stat(corpus); err != nil {
		t.Skip("no corpus")
	}
	return jsonschema.MustCompile(corpus + "/odcs-json-schema-v3.1.0.json")
}

func decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func checkOfficial(t failer, official *jsonschema.Schema, text string) {
	file, err := yamlfile.Parse("exported", []byte(text))
	if err == nil {
		err = official.Validate(decode(file.Root.JSON()))
	}
	if err != nil {
		t.Fatalf("%#v\n%s", err, text)
	}
}

func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, property)
}

// leafFields are definitions of fields without children. More options can be appended to each.
var leafFields = []string{
	"type: string", "type: boolean", "type: integer", "type: int32", "type: int64", "type: number", "type: uuid", "type: date",
	"type: any", "type: object", "type: array", "type: map", "type: timestamp", "type: timestamp, format: rfc3339, zone: utc",
	"type: timestamp, zone: '+02:00'", "type: timestamp, format: local", "type: timestamp, format: local, zone: utc",
	"type: timestamp, format: local, zone: '+02:00'", "type: timestamp, format: unix_s", "type: timestamp, format: unix_us",
	"type: timestamp, format: unix_ns", "type: timestamp, format: iso8601, zone: Europe/Berlin", "type: decimal", "type: bytes",
	"type: string, min_length: 1, max_length: 3", "type: string, max_length: 0", `type: string, pattern: '^\d'`, "type: uuid, pattern: '^0'",
	"type: string, enum: [a, 'no', '1', '1e6', '']", "type: any, enum: [1, true, a]", "type: number, enum: [1.0, 1e3]", "type: date, enum: [2026-03-01]",
	"type: int32, min: -1e20, max: 3", "type: number, min: 0.5, max: 1e400", "type: integer, min: 1.5",
	"type: [string, int32], min: 1, max_length: 1", "type: [date, timestamp], zone: utc", "type: [uuid, timestamp], pattern: '^0', zone: utc",
	"type: [int32, timestamp], format: unix_s, max: 3", "type: [string, array], min_length: 1", "type: [date, array], max_length: 1",
	"type: [string, timestamp], zone: utc", "type: [int64, number]",
	"type: string, format: email", "type: string, min_length: 2, null_values: ['', -1]", "type: int32, null_values: [0, a]",
}

var awkward = rapid.SampledFrom([]string{"a", "b", "c", "a.b", "a, b", "", " é ", "no", "1e6", "<<", "<b>\n#", "required"})

func quoted(text string) string {
	written, _ := json.Marshal(text)
	return string(written)
}

func drawField(t *rapid.T, depth int) string {
	shape := rapid.SampledFrom(leafFields).Draw(t, "shape")
	switch rapid.IntRange(0, min(depth, 1)*6).Draw(t, "nesting") {
	case 3:
		shape = "type: object, fields: " + drawFields(t, depth-1)
	case 4:
		shape = "type: array, max_length: 2, items: " + drawField(t, depth-1)
	case 5:
		shape = "type: map, values: " + drawField(t, depth-1)
	case 6:
		shape = "type: [object, array], fields: " + drawFields(t, depth-1) + ", items: " + drawField(t, depth-1)
	}
	nulls := rapid.SampledFrom([]string{"", ", nullable: true", ", max_null: 0%", ", max_null: 0.07%", ", max_null: 100%, discovered: true"})
	return "{" + shape + nulls.Draw(t, "nulls") + ", description: " + quoted(awkward.Draw(t, "description")) + "}"
}

func drawFields(t *rapid.T, depth int) string {
	var fields []string
	for _, name := range rapid.SliceOfNDistinct(awkward, 0, 3, rapid.ID).Draw(t, "names") {
		fields = append(fields, quoted(name)+": "+drawField(t, depth))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func drawContract(t *rapid.T) *contract.Contract {
	c := mustParse(t, "topic: '1.0'\nversion: 1.10\nowner: 'no'\nfields: "+drawFields(t, 2))
	c.Description = awkward.Draw(t, "description")
	c.Policy.UnknownFields = rapid.SampledFrom([]contract.UnknownFields{"", "forbid", "strip"}).Draw(t, "unknown")
	length := rapid.SampledFrom([]time.Duration{1, 1500 * time.Millisecond, 90 * time.Minute, 48 * time.Hour})
	c.Freshness = &contract.Freshness{Every: length.Draw(t, "every"), Grace: length.Draw(t, "grace") / 2, MaxAge: length.Draw(t, "age")}
	c.Root.Walk(func(path string, _ *contract.Field) {
		if givesAge(c, path) {
			c.Freshness.TimeField = path
		}
	})
	return mustParse(t, contract.Print(c, nil))
}

func TestExportsImportBackTheSame(t *testing.T) {
	check(t, func(t *rapid.T) {
		c := drawContract(t)
		roundTrip(t, c, ToODCS)
		roundTrip(t, c, ToJSONSchema)
	})
	for _, c := range samples(t) {
		roundTrip(t, c, ToODCS)
		if c.Root != nil {
			roundTrip(t, c, ToJSONSchema)
		}
	}
}

// samples are the contracts in testdata, and one contract with all of leafFields.
func samples(t *testing.T) []*contract.Contract {
	t.Helper()
	contracts, _, err := contract.LoadAll("testdata")
	if err != nil {
		t.Fatal(err)
	}
	text := "topic: t\nversion: 1\nowner: o\nfields:\n"
	for i, shape := range leafFields {
		text += fmt.Sprintf("  f%d: {%s}\n", i, shape)
	}
	return append(contracts, mustParse(t, text))
}

func TestExportsPassTheOfficialSchema(t *testing.T) {
	official := officialSchema(t)
	for _, c := range samples(t) {
		checkOfficial(t, official, roundTrip(t, c, ToODCS))
	}
	check(t, func(t *rapid.T) {
		text, _, _ := ToODCS(drawContract(t))
		checkOfficial(t, official, text)
	})
}

var values = strings.Split(`null true 0 1 1.0 1.5 2 3 4 1000 -1 2147483647 2147483648 -2147483649 9223372036854775807 9223372036854775808 `+
	`253402300799.5 253402300800 -62167219200 -62167219201 253402300800000000 "" "a" "1" "no" "éééé" "2026-03-01" "2026-02-30" `+
	`"2026-03-01T09:00:00Z" "2026-03-01t09:00:00.5-00:00" "2026-03-01T09:00:00+02:00" "2026-03-01T09:00:00" "2026-03-01T24:00:00" `+
	`"00000000-0000-0000-0000-00000000000A" "10000000-0000-0000-0000-000000000000" [] [1] [null] ["a","a","a"] {} {"a":1} {"a":null} {"a":1,"z":1}`, " ")

// checkVerdicts compares the contract with jsonschema/v5 on its export.
func checkVerdicts(t failer, c *contract.Contract, records []string) {
	text, _, _ := ToJSONSchema(c)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	_ = compiler.AddResource("exported.json", strings.NewReader(text))
	schema, err := compiler.Compile("exported.json")
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	validator, err := validate.Compile(c, validate.Options{})
	if err != nil {
		t.Fatalf("%v", err)
	}
	for _, record := range records {
		var result validate.Result
		validator.Validate([]byte(record), &result)
		if err := schema.Validate(decode([]byte(record))); (err == nil) != (len(result.Violations) == 0) {
			t.Fatalf("%s: the contract says %v, the schema %v\n%s", record, result.Violations, err, text)
		}
	}
}

func TestJSONSchemaGivesTheContractsVerdicts(t *testing.T) {
	records := []string{"{}", "[]", "null", `{"v":1,"other":1}`}
	for _, value := range values {
		records = append(records, `{"v":`+value+`}`)
	}
	const head = "topic: t\nversion: 1\nowner: o\npolicy: {unknown_fields: forbid}\nfields:\n  v: "
	for _, shape := range leafFields {
		checkVerdicts(t, mustParse(t, head+"{"+shape+"}"), records)
		checkVerdicts(t, mustParse(t, head+"{"+shape+", nullable: true}"), records)
	}
	check(t, func(t *rapid.T) { checkVerdicts(t, mustParse(t, head+drawField(t, 1)), records) })
}

func TestExportsReportWhatTheyCannotSay(t *testing.T) {
	for _, test := range []struct {
		file   string
		export exportFunc
		want   []string
	}{
		{"fields", ToODCS, []string{
			"7:32: `placed_at`: what ODCS cannot say (`zone`)", "`seen_at`", "`amount`: what ODCS cannot say (`aliases`)", "`ref`", "`labels`",
			"26:3: `grace`", "`active`", "`unknown_fields`", "`default_version`", "`enforce_from`", "`mode`",
		}},
		{"fields", ToJSONSchema, []string{
			"8:33: `shipped_at`: a local time", "`amount`: a JSON Schema cannot rename", "`email`: a JSON Schema cannot limit", "24:1: a JSON Schema cannot say `freshness`",
			"`default_version`", "`enforce_from`", "`mode`",
		}},
		{"schema", ToODCS, []string{"4:1: `note`: the difference", "4:1: `properties` holds only a part", "`the record`: the rule for undeclared keys"}},
	} {
		c, _, err := contract.Load("testdata/" + test.file + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		_, warnings, _ := test.export(c)
		for _, want := range test.want {
			if !strings.Contains(fmt.Sprint(warnings), want) {
				t.Errorf("no %q in %q", want, warnings)
			}
		}
		if test.file == "fields" && len(warnings) != len(test.want) {
			t.Errorf("got %q", warnings)
		}
	}
}

func TestEditsOfAnExportAreNotLostSilently(t *testing.T) {
	edit := func(file string, export exportFunc, before, after string) (*contract.Contract, []contract.Warning) {
		c, _, _ := contract.Load("testdata/" + file + ".yaml")
		text, _, _ := export(c)
		contracts, warnings, err := importText("edited", []byte(strings.Replace(text, before, after, 1)), Options{})
		if err != nil {
			t.Fatal(err)
		}
		return contracts[0], warnings
	}
	if c, warnings := edit("fields", ToODCS, "254", "100"); *c.Root.Lookup("email").MaxLength != 100 || len(warnings) != 0 {
		t.Errorf("ODCS: %q\n%s", warnings, c.YAML())
	}
	if c, warnings := edit("fields", ToJSONSchema, "254", "100"); *c.Root.Lookup("email").MaxLength != 100 || len(warnings) != 1 {
		t.Errorf("JSON Schema: %q\n%s", warnings, c.YAML())
	}
	if _, warnings := edit("fields", ToODCS, "seen_at\n        logicalType: number", "seen_at\n        logicalType: string"); len(warnings) != 1 {
		t.Errorf("ODCS of a Unix time: %q", warnings)
	}
	if _, warnings := edit("schema", ToODCS, "format: email", "format: uri"); len(warnings) != 1 {
		t.Errorf("ODCS of a schema: %q", warnings)
	}
}

func TestImportBundlesASchemasFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"order.json": `{"description": "Orders.", "properties": {"total": {"$ref": "money.json"}}}`,
		"money.json": "\ufeff" + `{"type": "number", "minimum": 0.10}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	contracts, _, err := Import(filepath.Join(dir, "order.json"), Options{Topic: "orders", Owner: "payments"})
	if err != nil {
		t.Fatal(err)
	}
	if c := mustParse(t, contracts[0].YAML()); c.Root.Lookup("total").Min != "0.10" || c.Description != "Orders." {
		t.Errorf("got\n%s", c.YAML())
	}
}

func TestSortingAnExportsKeysIsNoEdit(t *testing.T) {
	text, _, _ := ToJSONSchema(mustParse(t, everyRule(t)))
	sorted, _ := json.Marshal(decode([]byte(text)))
	if contracts, warnings, err := importText("sorted", sorted, Options{}); err != nil || len(warnings) > 0 || contracts[0].Schema != nil {
		t.Errorf("got %q, %v", warnings, err)
	}
}
