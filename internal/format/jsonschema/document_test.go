package jsonschema

import (
	"errors"
	"io/fs"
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
	{`{"nullable":true}`, `list "null" under "type"`},
	{`{"format":"phone"}`, `format "phone" cannot be checked`},
	{`{"enum":[]}`, `"enum" is empty`},
	{`{"pattern":"^(?!a)"}`, "write it in RE2"},
	{`{"patternProperties":{"(a)\\1":true}}`, "write it in RE2"},
	{`{"minimum":1e999999999}`, "at #/minimum: the number has more than 400"},
	{`{"maxLength":1e30}`, `"maxLength" is above`},
	{`{"then":false}`, `does nothing without "if"`},
	{`{"prefixItems":[true],"additionalItems":false}`, `draft 2020-12 ignores "additionalItems"`},
	{`{` + asDraft7 + `"prefixItems":[true]}`, `draft-07 ignores "prefixItems"`},
	{`{` + asDraft7 + `"items":{"$ref":"#","maxItems":1}}`, `ignores "maxItems" beside "$ref"`},
	{`{"$schema":"https://a.example/meta"}`, "not a known draft"},
	{`{"$ref":"https://a.example/b.json"}`, "never read"},
	{`{"$ref":"#/$defs/a"}`, "names no schema"},
	{`{"anyOf":[{"type":"null"},{"$ref":"#"}]}`, "refers to itself"},
	{`{"$defs":{"a":{"$anchor":"x"},"b":{"$anchor":"x"}}}`, `also that of "#/$defs/a"`},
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
