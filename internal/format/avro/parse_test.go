package avro

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"contractgateway/internal/format/schema"
)

const list = `{"type":"record","name":"List","fields":[{"name":"next","type":["null","List"]}]}`

func mustParse(t interface{ Fatal(...any) }, text string, references ...schema.Reference) *schema.Schema {
	file, err := Parse(schema.Source{Format: schema.Avro, Text: text, References: references})
	if err != nil {
		t.Fatal(err)
	}
	return file.Schemas[0]
}

func TestFingerprintIsPinned(t *testing.T) {
	const money = `{"type":"fixed","name":"pay.Money","size":8,"logicalType":"decimal","precision":18,"scale":2}`
	const order = `{"type":"record","name":"Order","namespace":"my-shop","doc":7,"fields":[
		{"name":"order-id","type":"long","default":"none","aliases":["id"]},
		{"name":"total","type":%s},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},
		{"name":"tags","type":{"type":"map","values":{"type":"enum","name":"Tag","symbols":["a-b"],"default":"c"}}},
		{"name":"parts","type":["null",{"type":"array","items":"Order"}],"default":[]}]}`
	whole := mustParse(t, fmt.Sprintf(order, money))
	split := mustParse(t, fmt.Sprintf(order, `"pay.Money"`), schema.Reference{Name: "pay.Money", Text: money})
	const want = "50651458ca61c6cde7ad096b8839643c"
	if whole.Fingerprint() != want || split.Fingerprint() != want {
		t.Errorf("the fingerprints are %s and %s", whole.Fingerprint(), split.Fingerprint())
	}
	if split.Root.Fields[4].Type.Branches[1].Elem != split.Root || split.Root.Fields[1].Type.Scale != 2 {
		t.Error("a name is not resolved to its definition")
	}
}

// chain returns records of which each holds the one before it twice.
func chain(length int) (references []schema.Reference) {
	last := "null"
	for i := range length {
		name := fmt.Sprint("R", i)
		text := fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"a","type":%q},{"name":"b","type":%[2]q}]}`, name, last)
		references, last = append(references, schema.Reference{Name: name, Text: text}), name
	}
	return references
}

func TestRefusedSchemas(t *testing.T) {
	for i, c := range []struct {
		text, want string
		references []schema.Reference
	}{
		{text: `{"type":`, want: "not valid JSON"},
		{text: `"int" 1`, want: "more text"},
		{text: `"Missing"`, want: "Missing"},
		{text: `[["int"]]`, want: "not valid Avro"},
		{text: strings.Repeat(" ", schema.MaxText+1), want: "the limit is"},
		{text: "[" + strings.Repeat(`"int",`, schema.MaxTypes) + `"int"]`, want: "more than 100000 types"},
		{text: strings.Repeat(`{"type":"array","items":`, 500) + `"int"` + strings.Repeat("}", 500), want: "deep"},
		{text: `{"type":"record","name":"A","fields":[{"name":"a","type":"A"}]}`, want: "must contain itself"},
		{text: `{"type":"record","name":"A","fields":[{"name":"a","type":["A"]}]}`, want: "must contain itself"},
		{text: `{"type":"bytes","logicalType":"decimal","precision":9999,"scale":9999}`, want: "scale"},
		{text: `"R299"`, references: chain(300), want: "deep"},
		{text: `"R1999"`, references: chain(2000), want: "deep"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			_, err := Parse(schema.Source{Text: c.text, References: c.references})
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %.200v, want %q", err, c.want)
			}
		})
	}
}

func FuzzSchemaAndRecord(f *testing.F) {
	f.Add(list, []byte{2, 2, 0})
	f.Add(`{"type":"map","values":{"type":"bytes","logicalType":"big-decimal"}}`, []byte("\x02\x02k\x06\x02\x07\x04\x00"))
	f.Add(`{"type":"array","items":[{"type":"fixed","name":"F","size":1},{"type":"enum","name":"E","symbols":["A"]}]}`, []byte{1, 4, 2, 0, 0})
	f.Fuzz(func(t *testing.T, text string, payload []byte) {
		file, err := Parse(schema.Source{Text: text})
		if err != nil {
			return
		}
		out, err := AppendJSON(nil, file.Schemas[0], payload)
		skip := skipper{in: payload, empties: schema.MaxEmptyValues + len(payload)}
		end := skip.value(file.Schemas[0].Root, 0, 0)
		if err == nil && (!json.Valid(out) || end != len(payload)) {
			t.Fatalf("got %s, and the end at %d", out, end)
		}
	})
}
