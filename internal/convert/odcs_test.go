package convert

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
)

const corpus = "../../../shared/corpus/odcs"

func mustParse(t failer, text string) *contract.Contract {
	c, _, err := contract.Parse("orders.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return c
}

// odcs returns an ODCS file with one topic. Its property is on line 7, and the rest starts on line 8.
func odcs(version, property, rest string) string {
	return "apiVersion: " + version + "\nkind: DataContract\nteam: {name: payments}\nschema:\n- name: orders\n  properties:\n  - {name: a, " + property + "}\n" + rest
}

// checkImport expects file to import as a contract with the given body, with one warning for each text in lost.
func checkImport(t *testing.T, file, body string, lost ...string) {
	t.Helper()
	contracts, warnings, err := importText("in.yaml", []byte(file), Options{})
	if err != nil {
		t.Errorf("%v\n%s", err, file)
		return
	}
	if !strings.Contains(body, "topic:") {
		body = "topic: orders\nversion: 1\nowner: payments\n" + body
	}
	if got, want := contract.Print(contracts[0], nil), contract.Print(mustParse(t, body), nil); got != want {
		t.Errorf("from\n%s\ngot\n%s\nwant\n%s", file, got, want)
	}
	if !slices.EqualFunc(warnings, lost, func(w contract.Warning, want string) bool { return w.Line > 0 && strings.Contains(w.String(), want) }) {
		t.Errorf("from\n%s\nreported %q, want %q", file, warnings, lost)
	}
}

func TestProperties(t *testing.T) {
	const (
		str, integer = "required: true, logicalType: string, ", "required: true, logicalType: integer, logicalTypeOptions: "
		stamp        = "required: true, logicalType: timestamp, logicalTypeOptions: "
		nulls        = "logicalType: string, quality: [{metric: nullValues, "
		nullable     = "{type: string, nullable: true}"
		valid        = "{metric: invalidValues, arguments: {validValues: [q]}, "
	)
	for _, row := range [][]string{
		{"logicalType: string", nullable},
		{str + "semanticType: x, synonyms: [b], deprecated: true", "string"},
		{"required: true", "any"},
		{"required: true, physicalType: VARCHAR(20)", "string"},
		{"required: true, physicalType: bigint", "integer"},
		{"required: true, physicalType: double, logicalType: string", "string"},
		{"required: true, physicalType: geometry", "any", "`geometry` does not say how JSON writes it"},
		{"required: true, logicalType: object", "object"},
		{"required: true, logicalType: array", "array"},
		{"required: true, logicalType: vector", "{type: array, items: number}"},
		{"required: true, logicalType: time", "string", "time of day"},
		{"required: true, logicalType: decimal", "any", "`decimal` is not a type"},
		{"logicalType: string, requird: true", nullable, "in.yaml:7:36: `requird` is not a key of ODCS, and is dropped; did you mean `required`?"},
		{"properties: [{name: B, physicalName: b, required: true}]", "{type: object, nullable: true, fields: {b: any}}"},
		{"required: true, properties: [{name: b}], logicalTypeOptions: {required: [b]}", "{type: object, fields: {b: {type: any, nullable: true}}}", "`b` must exist"},
		{"required: true, logicalType: map, map: {key: {logicalType: integer}, value: {" + str + "}}", "{type: map, values: string}", "map's keys"},
		{"required: true, items: {logicalType: string}, logicalTypeOptions: {maxItems: 3, uniqueItems: true}", "{type: array, max_length: 3, items: " + nullable + "}", "`uniqueItems`"},
		{str + "properties: [{name: b}]", "string", "`properties` is dropped"},

		{str + "logicalTypeOptions: {format: uuid, maxLength: 36}", "uuid"},
		{str + "logicalTypeOptions: {format: uuid, maxLength: 32}", "uuid", "`maxLength`"},
		{str + "logicalTypeOptions: {format: email}", "{type: string, format: email}"},
		{str + "logicalTypeOptions: {format: password}", "string", "`password` is not enforced"},
		{str + `logicalTypeOptions: {pattern: '\u00e9\\u0041'}`, `{type: string, pattern: '\x{00e9}\\u0041'}`},
		{str + "logicalTypeOptions: {pattern: '^(?>x)'}", "string", "neither RE2 nor ECMA-262"},
		{integer + "{format: i32, minimum: 1}", "{type: int32, min: 1}"},
		{integer + "{format: u8, maximum: 300}", "{type: integer, min: 0, max: 255}"},
		{integer + "{exclusiveMinimum: -1.5, exclusiveMaximum: 9223372036854775808}", "{type: integer, min: -1, max: 9223372036854775807}"},
		{integer + "{minimum: 1, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false}", "{type: integer, min: 2, max: 9}"},
		{integer + "{multipleOf: 5}", "integer", "`multipleOf`"},
		{"required: true, logicalType: number, logicalTypeOptions: {exclusiveMinimum: 0}", "{type: number, min: 0}", "exactly `0` passes"},
		{"required: true, logicalType: date", "date"},
		{stamp + `{format: "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'"}`, "{type: timestamp, zone: utc}"},
		{stamp + "{format: 'yyyy-MM-dd HH:mm:ss', defaultTimezone: Europe/Berlin}", "{type: timestamp, format: local, zone: Europe/Berlin}"},
		{stamp + "{format: dd/MM/yyyy}", "string", "not RFC 3339"},
		{stamp + "{minimum: '2020-01-01'}", "timestamp", "`minimum`"},

		{str + "enum: [{value: x}], logicalTypeOptions: {enum: [z]}", "{type: string, enum: [x]}", "precedence"},
		{str + "customProperties: [{property: enum, value: [1, null]}], quality: [" + valid + "mustBe: 0}]", `{type: string, enum: ["1"]}`, "precedence"},
		{str + "quality: [" + valid + "mustBe: 0}]", "{type: string, enum: [q]}"},
		{str + "quality: [{rule: validValues, validValues: [q]}]", "{type: string, enum: [q]}"},
		{str + "quality: [{metric: invalidValues, arguments: {pattern: x}, mustBe: 0}]", "{type: string, pattern: x}"},
		{str + "quality: [" + valid + "mustBeLessThan: 5, unit: percent}]", "string", "tolerates"},
		{str + "quality: [" + valid + "mustBe: 0, severity: Minor}]", "string", "only warns"},
		{str + "quality: [" + valid + "mustBe: 0, severty: warning}]", "{type: string, enum: [q]}", "did you mean `severity`?"},
		{str + "quality: [{metric: invalidValues, arguments: {pattern: x, minLength: 3}, mustBe: 0}]", "{type: string, pattern: x}", "argument `minLength`"},

		{nulls + "mustBe: 0}]", "string"},
		{nulls + "mustBe: 0, filter: b = 1}]", "string", "`filter` is not a key"},
		{nulls + "mustBe: 0, arguments: {missingValues: ['']}}]", "string", "argument `missingValues`"},
		{nulls + "mustBe: 0, severity: warning}]", "{type: string, max_null: 0%}"},
		{nulls + "mustBeLessThan: 5}]", nullable, "number of null rows"},
		{nulls + "mustBeLessOrEqualTo: 0.5, unit: '%'}]", "{type: string, max_null: 0.5%}"},
		{nulls + "mustBeLessThan: 5, unit: Percentage}]", "{type: string, max_null: 5%}", "exactly `5` percent"},
		{nulls + "mustBeBetween: [1, 5], unit: percent}]", "{type: string, max_null: 5%}", "only the upper bound"},
		{nulls + "mustBeGreaterThan: 5, unit: percent}]", nullable, "one upper bound"},
		{"logicalType: string, quality: [{metric: missingValues, arguments: {missingValues: [null, n/a]}, mustBe: 0}]", "{type: string, null_values: [n/a]}"},
		{"logicalType: string, quality: [{metric: missingValues, arguments: {missingValues: [n/a]}, mustBe: 0}]", nullable, "`n/a` does not count"},
		{str + "quality: [{metric: missingValues, arguments: {missingValues: [null, '']}, mustBeLessOrEqualTo: 5, unit: percent}]", "string", "does not count"},
		{
			str + "unique: true, quality: [{type: sql, mustBe: 0}, {type: custom}, {description: x}, {metric: rowCount}, {rule: duplicateValues}]",
			"string", "`unique`", "`sql`", "`custom`", "`text`", "`rowCount`", "`duplicateValues`",
		},
	} {
		checkImport(t, odcs("v3.2.0", row[0], ""), "fields: {a: "+row[1]+"}", row[2:]...)
	}
	checkImport(t, odcs("v3.0.2", "required: true, logicalType: date", ""), "fields: {a: [date, timestamp]}")
	checkImport(t, odcs("v3.3.0", "required: true, logicalType: date", ""), "fields: {a: date}")
}

func TestTheExtensionNeverOverrulesSilently(t *testing.T) {
	const unix, utc = "{type: timestamp, format: unix_ms}", `logicalTypeOptions: {format: "yyyy-MM-dd'T'HH:mm:ss'Z'"}`
	for _, row := range [][]string{ // The standard keys, the extension, the field and the warnings.
		{"logicalType: number", unix, unix},
		{"logicalType: object", "{type: map}", "map"},
		{"logicalType: string", "{type: uuid}", "uuid"},
		{"logicalType: string", unix, unix, "in.yaml:7:31: `a`: ODCS's own keys give `string`, which is ignored, since `type` under `contractGateway`"},
		{"logicalType: boolean", "{type: [string, int64]}", "[string, int64]", "give `boolean`"},
		{"logicalType: array", "{type: map}", "map", "give `array`"},
		{"logicalType: timestamp", unix, unix, "give `timestamp`"},
		{"logicalType: integer, logicalTypeOptions: {minimum: 5}", "{min: 1}", "{type: integer, min: 1}", "give `5`, which is ignored, since `min`"},
		{"logicalType: timestamp, " + utc, "{zone: '+02:00'}", "{type: timestamp, zone: '+02:00'}", "give `utc`"},
		{"logicalType: array, items: {required: true}", "{items: string}", "{type: array, items: string}", "since `items`"},
	} {
		property := "required: true, " + row[0] + ", customProperties: [{property: contractGateway, value: " + row[1] + "}]"
		checkImport(t, odcs("v3.1.0", property, ""), "fields: {a: "+row[2]+"}", row[3:]...)
	}
	const grace = "  customProperties: [{property: contractGateway, value: {freshness: {grace: 5m}}}]\nslaProperties: [{property: freshness, value: 1h}]"
	checkImport(t, odcs("v3.1.0", "required: true", grace), "fields: {a: any}\nfreshness: {every: 1h, grace: 5m}", "give `0s`")
}

func TestServiceLevels(t *testing.T) {
	for _, row := range [][]string{
		{"{property: Latency, value: 4, unit: d}", "{max_age: 4d}"},
		{"{property: ly, value: PT1H, element: orders.a}", "{max_age: 1h, time_field: a}"},
		{"{property: ly, value: 1 hour, element: a}", "{max_age: 1h, time_field: a}"},
		{"{property: ly, value: 1, unit: h, element: 'orders.b, orders.a'}", "{max_age: 1h, time_field: a}", "`b` does not give"},
		{"{property: ly, value: 1, unit: h}]\nslaDefaultElement: orders.a\ntags: [", "{max_age: 1h, time_field: a}"},
		{"{property: ly, value: 1h, elemnt: a}", "{max_age: 1h}", "did you mean `element`?"},
		{"{property: FRESHNESS, value: 5, unit: m}", "{every: 5m, grace: 0s}"},
		{"{property: fy, value: daily, schedule: 0 20 * * *}", "{every: 1d}", "`schedule`"},
		{"{property: frequency, value: 1, valueExt: 2, unit: d}, {property: fy, value: 1h}", "{every: 1d}", "`valueExt`", "an earlier one"},
		{"{property: frequency, value: 5, unit: m}", "", "minutes or months"},
		{"{property: frequency, value: P1Y}", "", "not a fixed length"},
		{"{property: frequency, value: 5}", "", "not a fixed length"},
		{"{property: frequency, value: 0 20 * * *}", "", "not a fixed length"},
		{"{property: endOfLife, value: '2042-05-12T09:30:10Z'}", "", "set `sunset`"},
		{"{property: retention, value: 3, unit: y}", "", "`retention` is not enforced"},
	} {
		want := "fields: {a: timestamp}"
		if row[1] != "" {
			want += "\nfreshness: " + row[1]
		}
		checkImport(t, odcs("v3.1.0", "required: true, logicalType: timestamp", "slaProperties: ["+row[0]+"]"), want, row[2:]...)
	}
}

func TestTopicOwnerAndFormat(t *testing.T) {
	const fields, custom = "\nversion: 1\nfields: {a: any}", "customProperties: [{property: topic, value: custom}]"
	file := func(rest string) string { return odcs("v3.1.0", "required: true", rest) }
	checkImport(t, file("  physicalName: physical"), "topic: physical\nowner: payments"+fields)
	checkImport(t, file("  physicalName: physical\nservers: [{type: kafka, "+custom+"}]"), "topic: custom\nowner: payments"+fields)
	checkImport(t, file("servers: [{type: kafka, topic: own, "+custom+"}]"), "topic: own\nowner: payments"+fields)
	checkImport(t, file("servers: [{type: kafka, format: xml}]"), "format: opaque", "no rule of `a`", "cannot read `xml`")
	checkImport(t, file("servers: [{type: kafka, format: avro}]"), "format: avro\nfields: {a: any}")
	checkImport(t, file("status: retired\nsupport: [{channel: x, url: 'https://example.com'}]"), "fields: {a: any}", "`retired`", "not paged")
	const members = "[{username: left, role: owner, dateOut: 2020-01-01}, {username: dpo, role: dpo}, {username: here, role: Owner}]"
	for _, team := range []string{members, "{members: " + members + "}"} {
		checkImport(t, strings.Replace(file(""), "{name: payments}", team, 1), "topic: orders\nowner: here"+fields)
	}
}

func TestSeveralObjects(t *testing.T) {
	file := []byte(odcs("v3.1.0", "", "  physicalType: topic\n- {name: refunds, physicalType: topic}\n- {name: archive}\n"+
		"slaProperties: [{property: fy, value: 1h, element: refunds.a}, {property: ly, value: 1h, element: gone.a}]"))
	contracts, warnings, err := importText("in", file, Options{})
	if err != nil || len(contracts) != 2 || contracts[0].Freshness != nil || contracts[1].Freshness == nil || len(warnings) != 2 {
		t.Fatalf("got %v, %q, %v", contracts, warnings, err)
	}
	contracts, _, err = importText("in", file, Options{Object: "archive", Topic: "old", Owner: "us", Version: "2"})
	if err != nil || len(contracts) != 1 || contract.Print(contracts[0], nil) != "topic: old\nversion: 2\nowner: us\nfields: {}\n" {
		t.Errorf("got %v, %v", contracts, err)
	}
}

func TestRefusals(t *testing.T) {
	for file, want := range map[string]string{
		odcs("v2.2.2", "", ""):                  "in:1:13: `apiVersion` must be v3.x",
		odcs("v3.1.0", "", "version: 1.0-beta"): "or give --version",
		odcs("v3.1.0", "", "  - {name: a}"):     "in:8:12: two properties",
		odcs("v3.1.0", "", "- {name: orders}"):  "pick one with --object",
		odcs("v3.1.0", "logicalType: number, logicalTypeOptions: {minimum: 2, maximum: 1}", ""):        "in:7:5: `a`: `max` is below `min`",
		odcs("v3.1.0", "quality: [{metric: nullValues, unit: percent, mustBeLessOrEqualTo: 101}]", ""): "from 0 to 100",
		"apiVersion: v1\nkind: ConfigMap":  "must be `DataContract`",
		"dataContractSpecification: 1.1.0": "datacontract export odcs",
		"topic: orders":                    "a contract already",
		`{"type": "record", "fields": []}`: "--topic",
		`{"type": "object"}`:               "give --topic and --owner",
		"{\"x-contract-gateway\": {\"topic\": \"t\", \"owner\": \"o\"},\n\"type\": \"text\"}": "in:2:9",
		"": "neither ODCS nor",
	} {
		if _, _, err := importText("in", []byte(file), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %q", file, err, want)
		}
	}
}

func TestOfficialExamples(t *testing.T) {
	official := officialSchema(t)
	paths, _ := filepath.Glob(corpus + "/examples/*/*.yaml")
	if len(paths) < 18 {
		t.Fatalf("only %d examples", len(paths))
	}
	withoutData := []string{"service-and-operational-roles", "azure-server", "database-table-sla", "basic-four-dpo"}
	for _, path := range paths {
		contracts, warnings, err := Import(path, Options{Owner: "us"})
		if slices.Contains(withoutData, strings.TrimSuffix(filepath.Base(path), ".odcs.yaml")) {
			if err == nil || !strings.Contains(err.Error(), "describes no data") {
				t.Errorf("%s: %v", path, err)
			}
			continue
		}
		if err != nil {
			t.Error(err)
		}
		t.Logf("%s: %d contracts, %d warnings", filepath.Base(path), len(contracts), len(warnings))
		for _, c := range contracts[:min(len(contracts), 5)] {
			checkOfficial(t, official, roundTrip(t, c, ToODCS))
		}
	}
}

func FuzzImport(f *testing.F) {
	f.Add(odcs("v3.1.0", "logicalType: integer, logicalTypeOptions: {format: u8}, quality: [{metric: nullValues, mustBe: 0}]", "slaProperties: [{property: ly, value: 1h, element: a}]"))
	f.Add(`{"properties": {"a": {"$ref": "#"}}, "x-contract-gateway": {"max_null": {"a": "1%"}}}`)
	for _, export := range []exportFunc{ToODCS, ToJSONSchema} {
		text, _, _ := export(mustParse(f, everyRule(f)))
		f.Add(text)
	}
	path := filepath.Join(f.TempDir(), "in")
	f.Fuzz(func(t *testing.T, text string) {
		contracts, _, _ := importText(path, []byte(text), Options{Topic: "t", Owner: "o"})
		for _, c := range contracts {
			roundTrip(t, c, ToODCS)
		}
	})
}

func everyRule(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/fields.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
