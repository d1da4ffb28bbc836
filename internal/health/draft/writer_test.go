package draft

import (
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/format"
	writer "contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
)

func TestDraftsFromRegisteredSchemas(t *testing.T) {
	type traffic struct {
		schema   string
		payloads []string
	}
	avro := func(fields string) string { return `{"type":"record","name":"R","fields":[` + fields + `]}` }
	for name, c := range map[string]struct {
		format  writer.Format
		traffic []traffic
		want    []string
	}{
		"avro": {writer.Avro, []traffic{
			{avro(`{"name":"id","type":"int"},{"name":"old","type":"string"}`), []string{"\x02\x0csecret"}},
			{avro(`{"name":"id","type":"long"},{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"raw","type":"bytes"},
				{"name":"tags","type":{"type":"map","values":"int"}}`), []string{"\x02\x02\x00\x02\x0csecret\x02\x00"}},
		}, []string{"format: avro", "id: int64", "type: timestamp", "type: bytes", "type: map", "old:"}},
		"NaN": {writer.Avro, []traffic{{avro(`{"name":"x","type":"float"}`), []string{"\x00\x00\xc0\x7f"}}}, []string{"x: any"}},
		"partial date": {writer.Protobuf, []traffic{
			{`syntax = "proto3"; import "google/type/date.proto"; message M { google.type.Date d = 1; }`, []string{"\x0a\x02\x10\x02"}},
		}, []string{"type: any"}},
		"plain avro": {writer.Avro, []traffic{{`"long"`, []string{"\x02"}}}, []string{"format: avro", "schema:"}},
		"protobuf": {writer.Protobuf, []traffic{
			{`syntax = "proto3"; message M { optional int32 a = 1; }`, []string{"\x08\x01"}},
			{`syntax = "proto3"; message M { optional int32 a = 1; string b = 2; }`, []string{"\x08\x01", "\x08\x01\x12\x06secret"}},
		}, []string{"format: protobuf", "a: {type: int32, max_null:", "b: {type: string, nullable: true}"}},
		"json": {writer.JSON, []traffic{
			{`{"type":"object","required":["a","b"],"properties":{"a":{"type":"number"},"b":{"type":"integer"},"c":{"type":"boolean"}}}`, []string{`{"a":1,"b":"secret"}`}},
		}, []string{"a: number", "b: string", "c: {type: boolean, nullable: true}"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := &profile.Profile{}
			var schemas []*writer.Schema
			for _, sent := range c.traffic {
				file, err := format.Parse(writer.Source{Format: c.format, Text: sent.schema})
				if err != nil {
					t.Fatal(err)
				}
				schemas = append(schemas, file.Schemas[0])
				for i := range 200 {
					p.Add(profile.Record{Value: []byte(sent.payloads[i%len(sent.payloads)]), Writer: file.Schemas[0], Framed: true})
				}
			}
			drafts, err := FromWindows([]profile.Window{{Key: profile.Key{Topic: "orders"}, Profile: p}}, Options{Owner: "shop"})
			if err != nil || drafts[0].Rejected != 0 || strings.Contains(drafts[0].YAML, "secret") {
				t.Fatal(drafts, err)
			}
			for _, want := range c.want {
				if !strings.Contains(drafts[0].YAML, want) {
					t.Errorf("the draft lacks %q:\n%s", want, drafts[0].YAML)
				}
			}
			drafted, _, _ := contract.Parse("draft", []byte(drafts[0].YAML))
			for _, s := range schemas {
				if misfits := drafted.Misfits(s); misfits != nil && c.format != writer.JSON {
					t.Errorf("the draft does not accept a schema: %v", misfits)
				}
			}
		})
	}
}
