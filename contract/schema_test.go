package contract

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/server/demo/orders"
)

func loadSchema(document []byte, dir string) (*Schema, *Field, error) {
	loaded, err := jsonschema.Load(document, jsonschema.FilesIn(dir))
	if err != nil {
		return nil, nil, err
	}
	schema, root := convertSchema(loaded)
	return schema, root, nil
}

// outlineFields writes a line for each field: its path, types and rules.
func outlineFields(root *Field) string {
	var lines []string
	root.Walk(func(path string, f *Field) {
		words := []string{path + ":" + f.Types.String()}
		for _, rule := range []struct {
			holds bool
			word  string
		}{
			{f.Nullable, "nullable"},
			{f.Optional, "optional"},
			{f.Closed, "closed"},
			{f.Enum != nil, fmt.Sprintf("%s", f.Enum)},
			{f.Min != "", fmt.Sprintf("min=%s,%t", f.Min, f.ExclusiveMin)},
			{f.MinLength > 0, fmt.Sprint("min_length=", f.MinLength)},
		} {
			if rule.holds {
				words = append(words, rule.word)
			}
		}
		lines = append(lines, strings.Join(words, " "))
	})
	return strings.Join(lines, "; ")
}

func TestSchemaLowering(t *testing.T) {
	for _, c := range []struct {
		name, schema, fields string
		exact                bool
	}{
		{
			"keys keep their order",
			`{"type":"object","required":["a"],"additionalProperties":false,"properties":{"z":{"type":["string","null"]},"a":{"type":"string","format":"uuid"}}}`,
			":object closed; z:string nullable optional; a:uuid", true,
		},
		{"map", `{"type":"object","additionalProperties":{"type":"integer"}}`, ":map; {}:integer", true},
		{"free-form object", `{"type":"object"}`, ":map; {}:any nullable", true},
		{
			"nullable reference",
			`{"oneOf":[{"$ref":"#/$defs/t"},{"type":"null"}],"$defs":{"t":{"type":"string","format":"date-time"}}}`,
			":timestamp nullable", true,
		},
		{"union of constants", `{"oneOf":[{"const":"a"},{"const":1.0}]}`, `:string or integer ["a" 1.0]`, true},
		{"oneOf that repeats a value", `{"oneOf":[{"const":1},{"const":1.0}]}`, ":integer [1]", false},
		{"allOf", `{"allOf":[{"type":"number","minimum":1e2},{"type":"integer","exclusiveMinimum":100}]}`, ":integer min=100,true", true},
		{
			"draft-04 bound",
			`{"$schema":"http://json-schema.org/draft-04/schema#","type":"number","minimum":0.1,"exclusiveMinimum":true}`,
			":number min=0.1,true", true,
		},
		{"one length for two types", `{"type":["string","array"],"minLength":2}`, ":string or array", false},
		{
			"branches declare their keys",
			`{"type":"object","oneOf":[{"required":["id","a"],"properties":{"id":{"type":"string"}}},{"required":["id"],"properties":{"id":{"type":"integer"}}}]}`,
			":object; id:string or integer; a:any nullable optional", false,
		},
		{
			"conditions declare their keys",
			`{"type":"object","if":{"required":["a"]},"then":{"properties":{"b":{"type":"string"}}}}`,
			":object; a:any nullable optional; b:any nullable optional", false,
		},
		{"recursion", `{"type":"array","minItems":1,"items":{"$ref":"#"}}`, ":array min_length=1; []:any nullable", false},
	} {
		schema, root, err := loadSchema([]byte(c.schema), "")
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := outlineFields(root); got != c.fields || schema.Lowered != c.exact {
			t.Errorf("%s: got %q, exact %t; want %q, %t", c.name, got, schema.Lowered, c.fields, c.exact)
		}
	}
}

func TestOrdersSchemaLowersWhole(t *testing.T) {
	if schema, _, err := loadSchema([]byte(orders.Schema), ""); err != nil || !schema.Lowered {
		t.Errorf("it is not lowered whole: %v", err)
	}
}

func TestGitHubSchemaLowersWhole(t *testing.T) {
	document, err := os.ReadFile("../../shared/corpus/github/issues-opened.schema.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the shared corpus is absent")
	}
	if schema, _, err := loadSchema(document, ""); err != nil || !schema.Lowered {
		t.Errorf("it is not lowered whole: %v", err)
	}
}

func TestSchemaThatDoublesStaysSmall(t *testing.T) {
	definitions := `"d60":{"type":"string"}`
	for i := range 60 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		definitions += fmt.Sprintf(`,"d%d":{"properties":{"a":%s,"b":%[2]s}}`, i, next)
	}
	for _, uses := range []string{`"$ref":"#/$defs/d0"`, `"allOf":[{"$ref":"#/$defs/d0"},{"$ref":"#/$defs/d1"}]`} {
		schema, root, err := loadSchema([]byte(`{`+uses+`,"$defs":{`+definitions+`}}`), "")
		if err != nil {
			t.Fatal(err)
		}
		fields := 0
		root.Walk(func(string, *Field) { fields++ })
		if schema.Lowered || fields > 2*maxLoweredFields {
			t.Errorf("%s: %d fields, exact %t", uses, fields, schema.Lowered)
		}
	}
}

func TestSchemaFilesAreBundled(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "common"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"common/address.json": "\ufeff{\"type\": \"object\",\r\n\"properties\": {\"zip\": {\"$ref\": \"zip.yaml\"}}}",
		"common/zip.yaml":     "$ref: ../types.json#zip",
		"types.json":          `{"$id":"https://a.example/types.json","$defs":{"a/b c":{"$anchor":"zip","type":"string","minLength":4}}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const want = ":object; ship:object optional; ship.zip:string optional min_length=4"
	schema, root, err := loadSchema([]byte(`{"$id":"https://a.example/order.json","type":"object","properties":{"ship":{"$ref":"common/address.json"}}}`), dir)
	if err != nil || outlineFields(root) != want {
		t.Fatalf("got %q, %v", outlineFields(root), err)
	}
	again, root, err := loadSchema(schema.Document, "")
	if err != nil || outlineFields(root) != want || string(again.Document) != string(schema.Document) {
		t.Fatalf("the bundle %s loads as %q, %v", schema.Document, outlineFields(root), err)
	}

	absolute := filepath.ToSlash(filepath.Join(dir, "types.json"))
	for ref, want := range map[string]string{
		absolute:             "never read",
		"file://" + absolute: "never read",
		"common":             "not a regular file",
		"missing.json":       `cannot read "missing.json"`,
	} {
		if _, _, err := loadSchema(fmt.Appendf(nil, `{"$ref":%q}`, ref), dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", ref, err, want)
		}
	}
}
