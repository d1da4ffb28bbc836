package draft_test

import (
	"encoding/hex"
	"os"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

const debezium = "../../format/connect/testdata/"

var columnTypes = []string{
	"envelope: debezium", "id: int32", "ref: uuid", "total: {type: decimal, scale: 2}", "rate: {type: decimal, nullable: true}", "placed: date",
	"created: {type: timestamp, zone: utc}", "note: {type: string, nullable: true}",
}

func TestAChangeEventIsDraftedAsItsRow(t *testing.T) {
	for file, want := range map[string][]string{
		"wrapped.jsonl": append(columnTypes, "from 3 records"),
		"bare.jsonl":    {"envelope: debezium", "total: string", "check any decimal"},
		"toast.jsonl":   {"envelope: debezium"},
	} {
		values := recordsIn(t, debezium+file)
		d, c := draftOf(t, stored(t, profileOf(values...)))
		wantIn(t, d.YAML, want...)
		if rejected(t, c, values) > 0 || d.Rejected > 0 || c.Root.Lookup("after") != nil || c.Root.Lookup("schema") != nil {
			t.Errorf("%s is drafted as:\n%s", file, d.YAML)
		}
	}
}

func TestAnAvroChangeEventIsDraftedAsItsRow(t *testing.T) {
	text, err := os.ReadFile(debezium + "orders.avsc")
	if err != nil {
		t.Fatal(err)
	}
	lines, err := os.ReadFile(debezium + "orders.avro.hex")
	if err != nil {
		t.Fatal(err)
	}
	writer, p := parseSchema(t, schema.Avro, string(text))[0], &profile.Profile{}
	var payloads [][]byte
	for line := range strings.FieldsSeq(string(lines)) {
		payload, _ := hex.DecodeString(line)
		payloads = append(payloads, payload)
		p.Add(profile.Record{Value: payload, Writer: writer, Framed: true})
	}
	d, c := draftOf(t, p)
	wantIn(t, d.YAML, append(columnTypes, "format: avro")...)
	v, err := validate.Compile(c, validate.Options{})
	if err != nil || c.Misfits(writer) != nil {
		t.Fatal(err, c.Misfits(writer))
	}
	for _, payload := range payloads {
		var r validate.Result
		if !v.Plan(writer, true).Validate(payload, &r) {
			t.Errorf("%v under:\n%s", r.Violations, d.YAML)
		}
	}
}

func TestOnlyConnectsOwnWrapperIsTakenOff(t *testing.T) {
	const wrapped = `{"schema":{"type":"struct","fields":[{"field":"day","type":"int32","name":"org.apache.kafka.connect.data.Date"},
		{"field":"tags","type":"map","keys":{"type":"string"},"values":{"type":"int32"}}]},"payload":{"day":19782,"tags":{"a":1}}}`
	values := append([]string{`{"day":1}`}, same(5, wrapped)...)
	d, c := draftOf(t, profileOf(values...))
	wantIn(t, d.YAML, "envelope: connect", "day: date", "type: map", "would reject 1 record whose envelope")
	if rejected(t, c, values) != 1 || d.Rejected != 1 || d.Records != 6 {
		t.Errorf("%d of %d records are rejected by:\n%s", d.Rejected, d.Records, d.YAML)
	}
	if d, c := draftOf(t, profileOf(`{"schema":"orders","payload":{"a":1}}`, `{"op":"c","after":{},"user":1}`)); c.Envelope != "" {
		t.Errorf("an application's own keys are drafted as:\n%s", d.YAML)
	}
}

func TestRowsTakeThePlaceOfTheChangeEventsThatRelease1Profiled(t *testing.T) {
	total := profileOf(same(100, `{"op":"?","before":null,"after":{"id":1}}`)...).WithoutEvents()
	total.Merge(profileOf(`{"op":"c","before":null,"after":{"id":1}}`))
	d, c := draftOf(t, stored(t, total))
	if c.Envelope != contract.EnvelopeDebezium || len(c.Root.Fields) != 1 || d.Rejected != 0 || !strings.Contains(d.YAML, "leaves out 100 records") {
		t.Errorf("the draft is:\n%s", d.YAML)
	}
}
