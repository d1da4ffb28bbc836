package contract_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
)

const binaryHead = "topic: orders\nversion: 1\nowner: payments\n"

func avroRecord(fields string) string {
	return `{"type":"record","name":"Order","fields":[` + fields + `]}`
}

func protoMessage(fields string) string { return `syntax = "proto3"; message Order { ` + fields + ` }` }

func avroContract(fields string) string { return "format: avro\nschema: " + avroRecord(fields) + "\n" }

func protoContract(fields string) string {
	return "format: protobuf\nschema: '" + protoMessage(fields) + "'\n"
}

var schemaFiles = map[string]string{
	"order.avsc": "{\"type\": \"record\", \"name\": \"Order\", \"doc\": \"caf\\u00e9 \\/ <b>\",\r\n\t\"fields\": [\n" +
		`{"name":"id","type":{"type":"string","logicalType":"uuid"}}, {"name":"email","type":["null","string"]},
		{"name":"rate","type":"double","default":1e-3}, {"name":"next","type":["null","Order"],"default":null},
		{"name":"state","type":{"type":"enum","name":"State","symbols":["ON","true"]}}]}`,
	"bare.avsc":   `"bytes"`,
	"user.avsc":   avroRecord(`{"name":"order","type":"Money"}`),
	"money.avsc":  `{"type":"fixed","name":"Money","size":8}`,
	"broken.avsc": "{\n\"type\": record}",
	"shop/order.proto": "\ufeffsyntax = \"proto3\"; \r\npackage shop;\nimport \"shop/money.proto\";\nimport \"google/protobuf/timestamp.proto\";\n" +
		"message Order {\n\tint64 id = 1;\n\toptional string email = 2;\n\tMoney total = 3;\n\tgoogle.protobuf.Timestamp at = 4;\n}\nmessage Refund {}",
	"shop/money.proto": "  syntax = \"proto3\";\npackage shop;\nmessage Money { uint32 cents = 1; }\n\n",
	"uses.proto":       `syntax = "proto3"; import "broken.proto"; message A {}`,
	"broken.proto":     "syntax = \"proto3\";\n\nmessage B { nothing b = 1; }",
	"cycle.proto":      `syntax = "proto3"; import "cycle.proto"; message A {}`,
	"escape.proto":     `syntax = "proto3"; import "../x.proto"; message A {}`,
}

func loadBeside(t *testing.T, body string) (*contract.Contract, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range schemaFiles {
		path := filepath.Join(dir, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // If this fails, so does the write.
		err := os.WriteFile(path, []byte(text), 0o600)
		if err != nil {
			t.Fatal(err)
		}
	}
	c, _, err := contract.ParseIn(dir, "c.yaml", []byte(binaryHead+body))
	return c, err
}

func parseBody(t *testing.T, body string) *contract.Contract {
	t.Helper()
	c, _, err := contract.Parse("c.yaml", []byte(binaryHead+body))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestBinaryContractsLoadAndPrintSelfContained(t *testing.T) {
	for body, want := range map[string]string{
		"format: avro\nschema: order.avsc\nmax_null: {email: 2%}":                           "id uuid, email string null, rate number absent, next any null absent, state string",
		"format: avro\nframing: none\nschema: bare.avsc":                                    "",
		"format: avro\nschema: user.avsc\nimports: {Money: money.avsc}":                     "order bytes",
		"format: avro\nfields: {a: string}":                                                 "a string",
		"framing: confluent\nfields: {a: string}":                                           "a string",
		"format: protobuf\nschema: shop/money.proto":                                        "cents int64",
		"format: protobuf\nschema: shop/order.proto\nmessage: Order\nmax_null: {email: 1%}": "id int64, email string null absent, total object null absent, at timestamp null absent",
	} {
		c, err := loadBeside(t, body)
		if err != nil {
			t.Errorf("%s: %v", body, err)
			continue
		}
		var got []string
		for _, f := range c.Root.Fields {
			got = append(got, f.Name+" "+f.Types.String()+map[bool]string{true: " null"}[f.Nullable]+map[bool]string{true: " absent"}[f.Optional])
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q", body, got)
		}
		again, _, err := contract.Parse("", []byte(c.YAML()))
		if err != nil {
			t.Fatalf("%s\n%v", c.YAML(), err)
		}
		changes := contract.Compare(c, again)
		if contract.Print(again, nil) != contract.Print(c, nil) || len(changes) > 0 || again.Framing != c.Framing {
			t.Errorf("%s reads back with %v", c.YAML(), changes)
		}
	}
}

func TestWhatCannotWorkInABinaryContractIsRefused(t *testing.T) {
	for body, want := range map[string]string{
		"format: avro\nframing: none\nfields: {a: string}":                                                 "nothing can decode it",
		"format: opaque\nframing: none":                                                                    "opaque",
		"format: avro\nfields: {a: string}\npolicy: {unknown_fields: strip}":                               "never rewritten",
		"format: avro\nfields: {a: {type: object, fields: {b: {type: any, aliases: c}}}}":                  "never rewritten",
		"format: avro\nschema: order.avsc\naliases: {id: [key]}":                                           "never rewritten",
		"format: avro\nschema: order.avsc\npolicy: {drift_rules: [{change: renamed, to: b, remap: true}]}": "never rewritten",
		"format: avro\nschema: order.avsc\nframing: none\npolicy: {unknown_fields: adopt}":                 "`adopt` cannot work",
		"format: avro\nschema: order.avsc\nmessage: Order":                                                 "`message` goes with",
		"fields: {a: string}\nimports: {}":                                                                 "`imports` goes with",
		"schema: order.avsc":                                                                               "add `format: avro`",
		"format: avro\nschema: uses.proto":                                                                 "set `format: protobuf`",
		"format: avro\nschema: absent.avsc":                                                                "cannot read the schema",
		"format: avro\nschema: broken.avsc":                                                                "broken.avsc:2:9",
		"format: avro\nschema: user.avsc":                                                                  "user.avsc",
		"format: protobuf\nschema: uses.proto":                                                             "broken.proto:3:13",
		"format: protobuf\nschema: cycle.proto":                                                            "cycle",
		"format: protobuf\nschema: escape.proto":                                                           "cannot read the import",
		"format: protobuf\nschema: shop/order.proto":                                                       "message: shop.Order",
		"format: protobuf\nschema: shop/order.proto\nmessage: shop.Ordre":                                  "shop.Order",
		"format: protobuf\nschema: shop/money.proto\nmax_null: {cents: 1%}":                                "without presence",
		"format: protobuf\nschema: shop/money.proto\nimports: {a.proto: uses.proto}":                       "does not import",
	} {
		_, err := loadBeside(t, body)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestMisfits(t *testing.T) {
	const fits, maybe, never = "[]", "[false]", "[true]"
	avro := func(typ string) schema.Source {
		return schema.Source{Format: schema.Avro, Text: avroRecord(`{"name":"a","type":` + typ + `}`)}
	}
	instant := avro(`{"type":"long","logicalType":"timestamp-millis"}`)
	for _, test := range []struct {
		format, field string
		writer        schema.Source
		want          string
	}{
		{"avro", "{type: timestamp, format: unix_s}", instant, fits},
		{"avro", "{type: timestamp, format: local}", instant, never},
		{"avro", "timestamp", avro(`"long"`), never},
		{"avro", "{type: timestamp, format: unix_ms}", avro(`"long"`), fits},
		{"avro", "uuid", avro(`"string"`), maybe},
		{"avro", "string", avro(`"bytes"`), never},
		{"avro", "string", avro(`["null","string"]`), maybe},
		{"avro", "{type: string, nullable: true}", avro(`["null","int"]`), maybe},
		{"avro", "string, b: string", avro(`"string"`), never},
		{"avro", "{type: array, items: string}", avro(`{"type":"array","items":"int"}`), never},
		{"avro", "{type: string, enum: [A]}", avro(`{"type":"enum","name":"E","symbols":["A","B"]}`), maybe},
		{"protobuf", "{type: int64, max_null: 1%}", schema.Source{Format: schema.Protobuf, Text: protoMessage("int64 a = 1;")}, maybe},
		{"protobuf", "{type: int64, max_null: 1%}", schema.Source{Format: schema.Protobuf, Text: protoMessage("optional int64 a = 1;")}, fits},
		{"json", "string", schema.Source{Format: schema.JSON, Text: `{"type":"object","properties":{"a":{"min":1}}}`}, "[false false]"},
		{"protobuf", "string", avro(`"string"`), never},
		{"protobuf", "int32", schema.Source{Format: schema.Protobuf, Text: protoMessage("int64 a = 1;")}, maybe},
		{"json", "string", schema.Source{Format: schema.JSON, Text: `{"type":"object","properties":{"a":{"type":"string"}}}`}, maybe},
		{"json", "string", schema.Source{Format: schema.JSON, Text: `{"type":"object","properties":{"b":{"type":"string"}}}`}, never},
	} {
		file, err := format.Parse(test.writer)
		if err != nil {
			t.Fatal(err)
		}
		misfits := parseBody(t, "format: "+test.format+"\nfields: {a: "+test.field+"}").Misfits(file.Schemas[0])
		var certain []bool
		for _, m := range misfits {
			certain = append(certain, m.Certain)
		}
		if fmt.Sprint(certain) != test.want {
			t.Errorf("%s against %s: got %v", test.writer.Text, test.field, misfits)
		}
	}
}

func TestComparingBinaryContracts(t *testing.T) {
	long, added := `{"name":"a","type":"long"}`, `,{"name":"b","type":["null","int"],"default":null}`
	events := func(x, more string) string {
		return avroContract(`{"name":"e","type":[{"type":"record","name":"Created","fields":[{"name":"x","type":` + x + `}]},` +
			`{"type":"record","name":"Deleted","fields":[{"name":"y","type":"long"}` + more + `]},{"type":"record","name":"Ping","fields":[]}]}`)
	}
	status := func(symbols string) string {
		return avroContract(`{"name":"s","type":[{"type":"enum","name":"Status","symbols":[` + symbols + `]},"long"]}`)
	}
	unit := func(name string) string {
		return avroContract(`{"name":"a","type":{"type":"long","logicalType":"timestamp-` + name + `"}}`)
	}
	for _, test := range []struct {
		before, after, want string
		breaking            bool
	}{
		{"fields: {a: int64}", avroContract(long), "was JSON, now Avro", true},
		{avroContract(long), avroContract(long) + "framing: none", "framing was", true},
		{avroContract(long), avroContract(long + added), "may be absent", false},
		{avroContract(long) + "framing: none", avroContract(long+added) + "framing: none", "another layout", true},
		{avroContract(long), avroContract(`{"name":"total","aliases":["a"],"type":"long"}`), "now total, as its Avro alias", true},
		{avroContract(long), avroContract(`{"name":"a","type":"long","x":1}`), "text changed", false},
		{events(`"long"`, ""), events(`["null","long"]`, ""), "now lets it be null", true},
		{events(`["null","long"]`, ""), events(`"long"`, ""), "no longer lets it be null", true},
		{events(`"long"`, ""), events(`"long"`, `,{"name":"x","type":"long"}`), "was added", true},
		{status(`"A"`), status(`"A","B"`), "the enum gained", true},
		{status(`"A","B"`), status(`"A"`), "the enum lost", true},
		{status(`"A","B"`), status(`"B","A"`), "reads the same records", false},
		{unit("millis"), unit("micros"), "now as timestamp in microseconds", true},
		{protoContract("int64 a = 1;"), protoContract("int64 total = 1;"), "keeps the field number 1", true},
		{protoContract("int64 a = 1;"), protoContract("int64 a = 2;"), "number was 1, now 2", true},
		{protoContract("int64 a = 1;"), protoContract("string b = 1;"), "is reused for `b`", true},
		{protoContract("int64 a = 1;"), protoContract("sint64 a = 1;"), "now as zigzag int64", true},
		{protoContract("int64 a = 1;"), protoContract("int64 a = 1; optional int32 b = 2;"), "may be absent", false},
	} {
		var details string
		var breaking bool
		for _, change := range contract.Compare(parseBody(t, test.before), parseBody(t, test.after)) {
			details, breaking = details+change.Detail+"\n", breaking || change.Breaking()
		}
		if !strings.Contains(details, test.want) || breaking != test.breaking {
			t.Errorf("%s to %s: breaking is %t for:\n%s", test.before, test.after, breaking, details)
		}
	}
}

func TestTypesThatDoubleAtEachLevelGiveBoundedFields(t *testing.T) {
	text := `syntax = "proto3"; message M60 {}`
	for i := range 60 {
		text += fmt.Sprintf(" message M%d { M%d a = 1; M%[2]d b = 2; }", i, i+1)
	}
	c, count := parseBody(t, "format: protobuf\nmessage: M0\nschema: '"+text+"'"), 0
	c.Root.Walk(func(string, *contract.Field) { count++ })
	if count > 21_000 || len(c.Misfits(c.Schema.Writer)) > 0 {
		t.Errorf("there are %d fields, and the misfits %v", count, c.Misfits(c.Schema.Writer))
	}
}
