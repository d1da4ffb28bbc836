package jsonschema

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

const asDraft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`

var refusals = []struct{ schema, want string }{
	{`{"type":}`, "not JSON: line 1"},
	{`[]`, "cannot be of type array"},
	{`{"type":"string","type":"null"}`, `key "type" is written twice`},
	{`{"properties":{"a":{"type":"text"}}}`, "at #/properties/a/type: this is not valid JSON Schema"},
	{`{"properties":{"a":{"required":true}}}`, "at #/properties/a/required: this is not valid JSON Schema"},
	{`{"items":{"requierd":["a"]}}`, `at #/items/requierd: unknown keyword "requierd"; rename it to "required"`},
	{`{"max_length":3}`, `rename it to "maxLength"`},
	{`{"ref":"#"}`, `rename it to "$ref"`},
	{`{"min":1}`, `rename it to "minimum"`},
	{`{"format":"emial"}`, `at #/format: unknown format "emial"; rename it to "email"`},
	{`{"format":"date_time"}`, `rename it to "date-time"`},
	{`{"format":"UUID"}`, `rename it to "uuid"`},
	{`{"enum":[]}`, `"enum" is empty`},
	{`{"pattern":"^(?!a"}`, "at #/pattern: the pattern does not compile: a ( has no closing )"},
	{`{"patternProperties":{"(a)\\2":true}}`, "none of the 1 groups"},
	{`{"minimum":1e999999999}`, "at #/minimum: the number has more than 400"},
	{`{"maxLength":1e30}`, `"maxLength" is above`},
	{`{"$schema":"https://a.example/meta"}`, "not a known draft"},
	{`{"$ref":"https://a.example/b.json"}`, "never read"},
	{`{"$ref":"#/$defs/a"}`, "names no schema"},
	{`{"anyOf":[{"type":"null"},{"$ref":"#"}]}`, "refers to itself"},
	{`{"$ref":"#x","$defs":{"a":{"$anchor":"x"},"b":{"$anchor":"x","type":"null"}}}`, `also that of "#/$defs/a"`},
	{`{"$dynamicAnchor":"x","items":{"$id":"b","$dynamicAnchor":"x","items":{"$dynamicRef":"#x"}}}`, "several schemas"},
	{`{"$ref":"bad.json"}`, "at bad.json#/minLength: this is not valid JSON Schema"},
	{`{"$ref":"old.json"}`, "at old.json#/$schema: the rest of the schema is draft 2020-12"},
	{`{"properties":{"\u001b":{"enum":[]}}}`, `at #/properties/\x1b/enum`},
	{strings.Repeat(`{"not":`, 300) + "true" + strings.Repeat("}", 300), "nests deeper"},
}

func readSample(path string) ([]byte, error) {
	text, found := map[string]string{
		"bad.json":  `{"minLength":-1}`,
		"old.json":  `{` + asDraft7 + `"type":"null"}`,
		"tree.json": `{"type":"array","items":{"$ref":"tree.json"}}`,
	}[path]
	if !found {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}

func TestRefusals(t *testing.T) {
	if _, err := Load([]byte(`{"allOf":[`+strings.Repeat("true,", maxSchemas)+"true]}"), nil); err == nil || !strings.Contains(err.Error(), "parts") {
		t.Errorf("too many subschemas: got %v", err)
	}
	for _, c := range refusals {
		_, err := Load([]byte(c.schema), readSample)
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Remedy == "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v, want %q", c.schema, err, c.want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct{ schema, good, bad string }{
		{`{"$ref":"tree.json"}`, "[[],[[]]]", "[[1]]"},
		{`{"$ref":"#/components/id","components":{"id":{"type":"integer"}}}`, "3.0", "3.5"},
		{`{"type":"null","x-requierd":1,"tsAdditionalProperties":false,"default":{"$ref":"nowhere"}}`, "null", "1"},
		{`{` + asDraft7 + `"type":"string","contentEncoding":"base64","contentMediaType":"application/json"}`, `"%"`, "1"},
		{`{"format":"date-time"}`, `"2026-03-01T10:32:23Z"`, `"2026-03-01T+0:32:23Z"`},
		{`{"format":"regex"}`, `"(?<=a)b"`, `"(?<=a"`},
		{`{"not":{"pattern":"^(?!a)"}}`, `"a"`, `"b"`},
		{`{"propertyNames":{"pattern":"^(.)\\1"}}`, `{"aa":1}`, `{"ab":1}`},
		{`{"patternProperties":{"^(?!x-)":{"type":"null"}}}`, `{"a":null,"x-a":1}`, `{"a":1}`},
		{`{"patternProperties":{"^(?!x-)":{"type":"null"}}}`, `{"":null}`, `{"":1}`},
		{`{"patternProperties":{"^(?=a)":true,"^b":{"type":"null"}},"properties":{"c":true},"additionalProperties":false}`, `{"a":1,"b":null,"c":1}`, `{"d":1}`},
		{`{"patternProperties":{"^(?=a)":true},"additionalProperties":{"type":"null"}}`, `{"a":1,"b":null}`, `{"b":1}`},
		{`{"allOf":[{"patternProperties":{"^(?=a)":true}}],"unevaluatedProperties":false}`, `{"a":1}`, `{"b":1}`},
		{`{"patternProperties":{"^(?=a)":true},"unevaluatedProperties":false}`, `{"a":1}`, `{"b":1}`},
		{`{"patternProperties":{"(?=a)":{"type":"null"}},"items":{"$ref":"#/patternProperties/(%3F=a)"}}`, `[null]`, `[1]`},
		{`{"items":[{"type":"null"}],"additionalItems":false}`, `[null]`, `[null,null]`},
		{`{"items":{"$ref":"t"},"$defs":{"a":{"$id":"t","type":"null"},"b":{"$id":"t","type":"null"}}}`, `[null]`, `[1]`},
		{`{"prefixItems":[{"$id":"t","type":"null"},{"$id":"t","type":"array","items":{"$ref":"t"}}]}`, `[null,[[]]]`, `[null,[null]]`},
		{`{"format":"time"}`, `"15:59:60-08:00"`, `"+0:32:23Z"`},
		{`{"format":"uri-template"}`, `"https://a.example/b{/c}{?d*,e:3}"`, `"https://a.example/{b"`},
	} {
		document, err := Load([]byte(c.schema), readSample)
		if err != nil {
			t.Errorf("%s: %v", c.schema, err)
			continue
		}
		for record, valid := range map[string]bool{c.good: true, c.bad: false} {
			if failures, err := document.Judge([]byte(record), 1); err != nil || valid != (failures == nil) {
				t.Errorf("%s on %s: got %v, %v", c.schema, record, failures, err)
			}
		}
	}
}

func TestWarnings(t *testing.T) {
	for schema, want := range map[string]string{
		`{"title":"a","x-b":1,"discriminator":{},"format":"uuid"}`: "",
		`{"anyOf":[{"format":"uuid4"},{"format":"uuid4"}]}`:        `at #/anyOf/0/format: the format "uuid4" is not checked (the first of 2 places)`,
		`{"format":"cuid"}`:                                        `the format "cuid" is not checked`,
		`{"format":"url"}`:                                         `the format "url" is not checked`,
		`{"format":"datetime"}`:                                    `rename it to "date-time" to have it checked`,
		`{"nullable":true}`:                                        `list "null" under "type"`,
		`{"formatMinimum":"2026-01-01"}`:                           `at #/formatMinimum: the unknown keyword "formatMinimum" is not checked`,
		`{"then":false}`:                                           `does nothing without "if"`,
		`{"prefixItems":[true],"additionalItems":false}`:           `draft 2020-12 ignores "additionalItems"`,
		`{` + asDraft7 + `"prefixItems":[true]}`:                   `draft-07 ignores "prefixItems"`,
		`{` + asDraft7 + `"items":{"$ref":"#","pattern":"(?=a)"}}`: `ignores "pattern" beside "$ref"`,
	} {
		document, err := Load([]byte(schema), nil)
		if err != nil {
			t.Errorf("%s: %v", schema, err)
			continue
		}
		if len(document.Warnings) != min(len(want), 1) || want != "" && !strings.Contains(document.Warnings[0].Error(), want) {
			t.Errorf("%s: got %v, want %q", schema, document.Warnings, want)
		}
	}
}

func TestRelaxedFormats(t *testing.T) {
	for name, c := range map[string]struct{ good, bad []string }{
		"date-time": {
			[]string{"2026-01-02T03:04:05", "2026-01-02 03:04:05.5", "2026-01-02T03:04", "2026-01-02T03:04Z", "2026-01-02T03:04:05+02:00"},
			[]string{"", "2026-01-02", "2026-02-30T03:04:05", "2026-01-02T03:04.5", "2026-01-02T03:04:"},
		},
		"time":     {[]string{"09:30:00", "09:30", "09:30:00.25Z"}, []string{"", "25:00:00", "9:30"}},
		"duration": {[]string{"PT1.5S", "-P1Y35DT1H2S", "P1W2D", "PT0,5S"}, []string{"", "P", "P1DT", "PT1.S", "P1S", "1.5"}},
	} {
		for _, written := range slices.Concat(c.good, c.bad) {
			if Format(Relaxed(name))([]byte(written)) != slices.Contains(c.good, written) {
				t.Errorf("%s: wrong verdict for %q", name, written)
			}
		}
	}
}

func TestURI(t *testing.T) {
	for _, text := range []string{
		"https://a.example", "a:", "urn:isbn:1", "mailto:a@b.example", "file:///a", "git+ssh://git@a.example:22/b.git",
		"http://a:b%40@[2001:db8::7]:80/c%20d?e=/f?#g/?", "http://a.example:",
	} {
		if !isURI([]byte(text)) {
			t.Errorf("%q is a URI", text)
		}
	}
	for _, text := range []string{
		"", "a", ":a", "1a:b", "//a.example", "http://a.example/b c", "http://a.example/%2", "http://a.example/%zz", "http://a.example/é",
		"http://a.example:b", "http://a@b@c", "http://2001:db8::7", "http://[1.2.3.4]", "http://[::1", "http://a/{b}", "a:b#c#d",
	} {
		if isURI([]byte(text)) {
			t.Errorf("%q is no URI", text)
		}
	}
}

// FuzzLoad checks that a schema is refused with advice, or else that its bundle
// loads to the same text.
func FuzzLoad(f *testing.F) {
	for _, c := range refusals {
		f.Add(c.schema)
	}
	f.Add(`{"$id":"a/b","$ref":"tree.json","$defs":{"c":{"$id":"c","$anchor":"d"}},"items":{"$ref":"c#d"}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		document, err := Load([]byte(schema), readSample)
		if err != nil {
			if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Remedy == "" {
				t.Fatalf("no remedy in %v", err)
			}
			return
		}
		bundle := document.Root.JSON()
		if again, err := Load(bundle, nil); err != nil || string(again.Root.JSON()) != string(bundle) {
			t.Fatalf("the bundle %s changes or fails: %v", bundle, err)
		}
	})
}
