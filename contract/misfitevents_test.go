package contract_test

import (
	"fmt"
	"testing"

	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
)

func TestFitWithEventsAndEnvelopes(t *testing.T) {
	record := func(name, fields string) string {
		return `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`
	}
	const (
		events = "events: {Placed: {fields: {total: integer}}, Paid: {fields: {at: date}}}\n"
		byName = "format: avro\nevent_type: schema_name\n" + events
		byType = "event_type: {field: type}\nfields: {type: string}\n" + events
		total  = `{"name":"total","type":"long"}`
		text   = `{"name":"type","type":"string"}`
		enum   = `{"name":"type","type":{"type":"enum","name":"T","symbols":["Placed","Paid","Lost"]}}`
		oneOf  = `{"oneOf":[{"type":"object","properties":{"type":{"const":"Placed"},"total":{"type":"integer"}},"required":["type","total"]},
 {"type":"object","properties":{"type":{"const":"Paid"},"at":{"type":"string","format":"date"}},"required":["type","at"]}]}`
		captured = "format: avro\nenvelope: debezium\nfields: {total: date}"
	)
	change := record("Envelope", `{"name":"before","type":["null",`+record("Value", total)+`]},{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}`)
	for _, tc := range [][3]string{
		{byName, record("shop.Placed", total), "[Placed]"},
		{byName, record("shop.Paid", total), "[] Paid/at/true"},
		{byName, record("Lost", total), "[] //true"},
		{byName, "[" + record("Placed", total) + "," + record("Lost", total) + "]", "[Placed] //false"},
		{"format: avro\n" + byType, record("Any", text+","+total), "[Placed]"},
		{"format: avro\n" + byType, record("Any", text), "[] Placed/total/true"},
		{"format: avro\n" + byType, record("Any", enum+","+total), "[Placed] /type/false Paid/at/false"},
		{byType, oneOf, "[Placed Paid]"},
		{captured, change, "[]"},
		{captured, record("Value", total), "[] //true"},
	} {
		c := parseBody(t, tc[0])
		file, err := format.Parse(schema.Source{Format: schema.Format(c.Format), Text: tc[1]})
		if err != nil {
			t.Fatal(err)
		}
		fitting, misfits := c.Fit(file.Schemas[0])
		got := fmt.Sprint(fitting)
		for _, m := range misfits {
			got += fmt.Sprintf(" %s/%s/%t", m.Event, m.Field, m.Certain)
		}
		if got != tc[2] {
			t.Errorf("%s gives %s, want %s: %v", tc[1], got, tc[2], misfits)
		}
	}
}
