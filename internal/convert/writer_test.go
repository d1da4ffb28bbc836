package convert

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/contract"
)

const everyType = `topic: 2-orders
version: 1
owner: o
description: "Two\nlines"
fields:
  id: uuid
  n: {type: integer, min: 1}
  email: {type: string, max_null: 2%, pattern: "@"}
  state: {type: string, enum: [placed, paid]}
  price: {type: decimal, scale: 2}
  count: {type: decimal, scale: 0}
  day: date
  at: {type: timestamp, format: unix_ms, nullable: true}
  either: [string, uuid, int32]
  free: any
  a-b: {type: bytes, nullable: true}
  labels: {type: map, values: {type: array, items: boolean}}
  items: {type: array, items: {type: object, fields: {sku: string}}}
`

func importSaved(t *testing.T, name, text string, options Options) (*contract.Contract, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	err := os.WriteFile(path, []byte(text), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	contracts, _, err := Import(path, options)
	if err != nil {
		return nil, err
	}
	return contracts[0], nil
}

func TestWriterSchemasAreExportedImportedAndCarriedByOtherExports(t *testing.T) {
	type export = func(*contract.Contract) (string, []contract.Warning, error)
	for name, to := range map[string]export{"o.avsc": ToAvro, "o.json": ToAvro, "o.proto": ToProtobuf} {
		c, _, err := contract.Parse("c.yaml", []byte(everyType))
		if err != nil {
			t.Fatal(err)
		}
		document, warnings, err := to(c)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"`min`", "`pattern`", "rate of nulls", "`a_b`", "`either`", "64 bits"} {
			if !strings.Contains(fmt.Sprint(warnings), want) {
				t.Errorf("%s: no warning of %s in %v", name, want, warnings)
			}
		}
		options := Options{Topic: "t", Owner: "o"}
		imported, err := importSaved(t, name, document, options)
		if err != nil {
			t.Fatalf("%s\n%v", document, err)
		}
		c.Format = imported.Format
		for _, misfit := range c.Misfits(imported.Schema.Writer) {
			if misfit.Certain {
				t.Errorf("%s does not fit its contract: %v", name, misfit)
			}
		}
		again, _, _ := to(imported)
		if again != document {
			t.Errorf("%s\nis exported as\n%s", document, again)
		}
		for _, original := range []*contract.Contract{c, imported} {
			for _, carry := range []export{ToODCS, ToJSONSchema} {
				text, _, _ := carry(original)
				back, err := importSaved(t, "export.yaml", text, Options{})
				if err != nil || contract.Print(back, nil) != contract.Print(original, nil) {
					t.Errorf("%s does not read back: %v", text, err)
				}
			}
		}
	}
}
