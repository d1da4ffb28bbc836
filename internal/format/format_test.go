package format

import (
	"strings"
	"testing"

	"contractgateway/internal/format/schema"
)

func TestRegisteredJSONSchemasResolveTheirReferences(t *testing.T) {
	const site, leaf = "https://schemas.invalid/", `{"$defs":{"a":{"$anchor":"a","const":"found"}}}`
	for root, references := range map[string][]schema.Reference{
		`{"$ref":"./leaf.json#/$defs/a"}`:                   {{Name: "leaf.json", Text: leaf}},
		`{"$ref":"urn:shop:leaf#a"}`:                        {{Name: "urn:shop:leaf", Text: leaf}},
		`{"$id":"` + site + `root","$ref":"leaf#/$defs/a"}`: {{Name: site + "leaf", Text: leaf}},
		`{"$ref":"` + site + `middle"}`:                     {{Name: site + "leaf", Text: leaf}, {Name: site + "middle", Text: `{"$ref":"leaf#a"}`}},
	} {
		file, err := Parse(schema.Source{Format: schema.JSON, Text: root, References: references})
		if err != nil || !strings.Contains(string(file.Schemas[0].Document), "found") {
			t.Errorf("%s: %v", root, err)
		}
		file, err = Parse(schema.Source{Format: schema.JSON, Text: root})
		if err != nil || string(file.Schemas[0].Document) != root {
			t.Errorf("%s is not kept as it is without its references: %v", root, err)
		}
	}
}
