package drift

import (
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
)

// schemaFeed sends records with writer schemas, and stores the topic after each flush.
type schemaFeed struct {
	*feed
	sources map[string]*schema.Source
}

func newSchemaFeed(t *testing.T, text string) schemaFeed {
	if text != "" {
		text = "topic: orders\nversion: 1\nowner: shop\n" + text
	}
	return schemaFeed{newFeed(t, 0, text), map[string]*schema.Source{}}
}

func (f schemaFeed) write(source schema.Source, payload string, count int) {
	f.Helper()
	file, err := format.Parse(source)
	if err != nil {
		f.Fatal(err)
	}
	f.now = f.now.Add(time.Minute)
	p := f.newProfile()
	for range count {
		p.Add(profile.Record{Value: []byte(payload), Writer: file.Schemas[0], Framed: true, Arrival: f.now})
	}
	if p.Unreadable > 0 {
		f.Fatal("the payload does not match its schema")
	}
	f.sources[file.Schemas[0].Fingerprint()] = &source
	f.Sources = func(fingerprint string) *schema.Source { return f.sources[fingerprint] }
	f.add(p)
	if len(f.Edits) > 0 {
		f.Fatalf("the contract would be edited: %+v", f.Edits)
	}
	f.stored()
}

func proto(fields string) schema.Source {
	return schema.Source{Format: schema.Protobuf, Text: `syntax = "proto3"; message Order {` + fields + `}`}
}

func avro(fields string) schema.Source {
	return schema.Source{Format: schema.Avro, Text: `{"type":"record","name":"Order","fields":[` + fields + `]}`}
}

func TestANewSchemaIsDriftFromItsFirstRecordAndOnlyOnce(t *testing.T) {
	const old = "int32 id = 1; string zip = 2; enum S {A = 0;} S s = 3;"
	for _, c := range [][3]string{
		{"string zip = 2;", "string zip = 2; bool gift = 4;", "added gift accepted"},
		{"string zip = 2;", "", "removed zip open"},
		{"string zip", "string postcode", "renamed zip postcode open"},
		{"string zip", "bool zip", "type_changed zip open"},
		{"zip = 2", "zip = 7", "type_changed zip open"},
		{"int32", "int64", "widened id open"},
		{"string zip", "optional string zip", "now_nullable zip open"},
		{"A = 0;", "A = 0; B = 1;", "new_value s open"},
	} {
		for _, terms := range []string{"", "settled", "format: protobuf\nfields: {id: int32, zip: string, s: {type: string, enum: [A]}}"} {
			t.Run(c[2], func(t *testing.T) {
				f, changed := newSchemaFeed(t, strings.TrimPrefix(terms, "settled")), proto(strings.Replace(old, c[0], c[1], 1))
				f.write(proto(old), "", 300)
				if terms == "settled" {
					f.SetBaseline("1", "test", f.now)
				}
				f.write(changed, "", 1)
				f.want(c[2])
				for range 10 {
					f.write(proto(old), "", 100)
					f.write(changed, "", 100)
				}
				f.want(c[2])
				if f.Events[0].Remappable || f.Events[0].Pairable() {
					t.Error("the event offers to rewrite binary records")
				}
				f.Accept(f.Events[0], "test", f.now)
				for range 10 {
					f.write(changed, "", 300)
					f.write(proto(old), "", 300)
				}
				f.want(strings.Replace(c[2], "open", "accepted", 1))
			})
		}
	}
}

func TestAChangeOutlastsLaterSchemasUntilOneUndoesIt(t *testing.T) {
	f := newSchemaFeed(t, "")
	f.write(proto("int32 id = 1;"), "", 20)
	f.write(proto("string id = 1;"), "", 20)
	for range 90 {
		f.write(proto("string id = 1; bool gift = 2;"), "", 20)
	}
	f.want("type_changed id open; added gift accepted")
	for range 90 {
		f.write(proto("int32 id = 1; bool gift = 2;"), "", 20)
	}
	f.want("type_changed id gone; added gift accepted")
}

func TestASecondChangeToAnAcceptedFieldIsReported(t *testing.T) {
	f := newSchemaFeed(t, "")
	f.write(proto("int32 id = 1;"), "", 1)
	f.producer = "second"
	f.write(proto("string id = 1;"), "", 1)
	f.Accept(f.Events[0], "test", f.now)
	f.producer = "checkout"
	f.write(proto("string id = 1; bool gift = 2;"), "", 1)
	f.write(proto("bool id = 1; bool gift = 2;"), "", 1)
	f.want("type_changed id accepted; added gift accepted; type_changed id open")
}

func TestCanonicalJSONIsNoDriftUnderAContract(t *testing.T) {
	f := newSchemaFeed(t, `format: avro
fields: {at: {type: timestamp, format: unix_ms}, raw: bytes, price: {type: decimal, scale: 2}, note: string, tags: {type: map, values: int32}}`)
	source := avro(`{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"raw","type":"bytes"},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
		{"name":"note","type":["null","string"]},{"name":"tags","type":{"type":"map","values":"int"}}`)
	for range 12 {
		f.write(source, "\x02\x02a\x02\x07\x02\x02n\x02\x02k\x02\x00", 1000)
	}
	f.want("")
}

func TestAnAvroAliasProvesARenameThatTheNextVersionTakes(t *testing.T) {
	const first = `{"name":"zip","type":"int"},{"name":"n","type":"int","default":0}`
	for _, terms := range []string{"fields: {zip: int32, n: int32}", "schema: " + avro(first).Text} {
		f := newSchemaFeed(t, "format: avro\n"+terms)
		f.terms.Policy.DriftRules = []contract.DriftRule{{Change: contract.ChangeRenamed, Remap: true}}
		f.terms.Policy.Mode = contract.ModeEnforce
		f.write(avro(`{"name":"postcode","type":"int","aliases":["zip"]},{"name":"n","type":"int"}`), "\x02\x02", 50)
		f.want("renamed zip postcode open")
		f.Accept(f.Events[0], "test", f.now)
		next := parse(t, f.terms.Contracts[0].YAML())
		f.Amend(next)
		next.Schema = nil
		read := parse(t, next.YAML())
		if read.Root.Lookup("postcode") == nil || read.Root.Lookup("zip") != nil || contract.Compare(next, read) != nil {
			t.Errorf("the next version is\n%s", next.YAML())
		}
	}
}

func TestALiveVersionsOwnSchemaIsNoDrift(t *testing.T) {
	own := avro(`{"name":"id","type":"long"}`)
	f := newSchemaFeed(t, "format: avro\nschema: "+own.Text)
	f.write(avro(`{"name":"id","type":"int"}`), "\x02", 50)
	f.write(own, "\x02", 50)
	f.want("")
}

func TestAJSONSchemaAndItsRecordsGiveOneEvent(t *testing.T) {
	of := func(kind string) schema.Source {
		return schema.Source{Format: schema.JSON, Text: `{"type":"object","required":["id"],"properties":{"id":{"type":"` + kind + `"}}}`}
	}
	f := newSchemaFeed(t, "")
	f.write(of("integer"), `{"id":1}`, 300)
	f.SetBaseline("1", "test", f.now)
	f.write(of("string"), `{"id":"a"}`, 300)
	f.want("type_changed id open")
	f.Accept(f.Events[0], "test", f.now)
	f.write(of("string"), `{"id":"a"}`, 300)
	f.write(of("string"), `{"id":"a"}`, 300)
	f.want("type_changed id accepted")
}
