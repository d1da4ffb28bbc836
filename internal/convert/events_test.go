package convert

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"contractgateway/contract"
)

const (
	eventsHead = "topic: t\nversion: 1\nowner: o\n"
	address    = "{type: record, name: Address, fields: [{name: city, type: string}]}"
	avroEvents = `format: avro
event_type: schema_name
events:
  Placed: {schema: {type: record, name: Placed, namespace: shop, fields: [{name: to, type: ` + address + `}]}}
  Moved: {schema: {type: record, name: shop.Moved, fields: [{name: from, type: ` + address + `}, {name: to, type: ["null", Address]}]}}
`
	ownSchemas = `event_type: {field: k}
events:
  a: {schema: {type: object, required: [k], properties: {k: {type: string}, n: {$ref: "#/$defs/n"}}, $defs: {n: {multipleOf: 2}}}, max_null: {n: 1%}}
  b: {schema: {type: object, properties: {k: {type: string}, n: {type: number, exclusiveMinimum: 1}}, additionalProperties: false}}
`
)

func loadEvents(t *testing.T) *contract.Contract {
	t.Helper()
	c, _, err := contract.Load("testdata/events.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEveryKindOfEventsImportsBackTheSame(t *testing.T) {
	contracts := []*contract.Contract{loadEvents(t)}
	for _, body := range []string{
		avroEvents, ownSchemas,
		"event_type: {header: ce_type}\nevents: {t: {fields: {x: string}}, 1: {}}",
		"format: opaque\nevent_type: {header: ce_type}\nevents: {a: {freshness: {every: 1h}}, b: {}}",
		"schema: {type: object, properties: {k: {type: string}}}\nevent_type: {header: h}\nevents: {a: {max_null: {k: 1%}}, b: {}}",
		"schema: {oneOf: [{properties: {k: {const: a}, z: {const: 1}}}, {properties: {k: {const: b}, z: {const: 2}}}]}\nevent_type: {field: z}",
		"envelope: debezium\nkey: {fields: {id: int64}}\nfields: {id: int64}",
		"format: protobuf\nevent_type: schema_name\nevents:\n  A: {message: A, schema: &s 'syntax = \"proto3\"; message A {} message B {}'}\n  B: {message: B, schema: *s}",
	} {
		contracts = append(contracts, mustParse(t, eventsHead+body))
	}
	for _, c := range contracts {
		for _, export := range []exportFunc{ToODCS, ToJSONSchema} {
			text, _, err := export(c)
			if err != nil && c.Format == contract.FormatOpaque {
				continue
			}
			back, warnings, err := importText("exported", []byte(text), Options{})
			if err != nil || len(warnings) > 0 || contract.Compare(c, back[0]) != nil || c.Schema == nil && contract.Print(back[0], nil) != contract.Print(c, nil) {
				t.Errorf("%v %v from\n%s", err, warnings, text)
			}
		}
	}
}

func TestAJSONSchemaOfEventsNeedsNoExtensionToBeReadAsEvents(t *testing.T) {
	text, _, _ := ToJSONSchema(loadEvents(t))
	var document map[string]json.RawMessage
	err := json.Unmarshal([]byte(text), &document)
	if err != nil {
		t.Fatal(err)
	}
	delete(document, schemaExtension)
	bare, _ := json.Marshal(document)
	back, _, err := importText("bare", bare, Options{Topic: "t", Owner: "o"})
	if err != nil || back[0].EventType.Field != "type" || back[0].Lookup("placed", "total") == nil || back[0].Lookup("cancelled", "total") != nil {
		t.Errorf("%v from\n%s", err, text)
	}
}

func TestAJSONSchemaOfEventsGivesTheContractsVerdicts(t *testing.T) {
	var records []string
	for _, k := range []string{`"k":"a",`, `"k":"b",`, `"k":"c",`, ""} {
		for _, rest := range []string{`"n":1`, `"n":2`, `"n":3`, `"n":"x"`, `"z":1`} {
			records = append(records, "{"+k+rest+"}")
		}
	}
	checkVerdicts(t, mustParse(t, eventsHead+ownSchemas), records)
	checkVerdicts(t, mustParse(t, eventsHead+"fields: {k: string}\nevent_type: {field: k}\nevents: {a: {fields: {n: int32}}, b: {}}\npolicy: {unknown_fields: forbid}"), records)
}

func TestEditsOfExportedEventsAreKept(t *testing.T) {
	text, _, _ := ToODCS(loadEvents(t))
	back, warnings, err := importText("edited", []byte(strings.Replace(text, "name: reason", "name: why", 1)), Options{})
	if err != nil || len(warnings) > 0 || back[0].Lookup("cancelled", "why") == nil {
		t.Errorf("ODCS: %v %v", err, warnings)
	}
	text, _, _ = ToJSONSchema(mustParse(t, eventsHead+"fields: {k: string}\nevent_type: {field: k}\nevents: {a: {fields: {n: number}, freshness: {every: 1h}}, b: {}}"))
	back, warnings, err = importText("edited", []byte(strings.Replace(text, `"number"`, `"boolean"`, 1)), Options{})
	if err != nil || len(warnings) != 1 || back[0].Lookup("a", "n").Types != contract.TypeBoolean || back[0].Event("a").Freshness == nil {
		t.Errorf("JSON Schema: %v %v", err, warnings)
	}
}

func TestEachExportNamesWhatItCannotSayAboutEvents(t *testing.T) {
	for name, export := range map[string]exportFunc{"ODCS": ToODCS, "JSON Schema": ToJSONSchema, "Avro": ToAvro, "Protobuf": ToProtobuf} {
		lines := []int{6, 7, 17, 18, 22}
		switch name {
		case "JSON Schema":
			lines = append(lines, 11, 25)
		case "ODCS":
			lines = append(lines, 12, 16)
		default:
			lines = append(lines, 11, 12, 21, 25)
		}
		_, warnings, err := export(loadEvents(t))
		for _, line := range lines {
			if !strings.Contains(fmt.Sprint(warnings), fmt.Sprintf("events.yaml:%d:", line)) {
				t.Errorf("%s: no warning for line %d: %v %q", name, line, err, warnings)
			}
		}
	}
}

func TestEventsBecomeRecordsAndMessagesAndComeBack(t *testing.T) {
	const byName = "format: %s\nevent_type: schema_name\nfields: {id: int64}\nevents: {shop.Placed: {fields: {to: {type: object, fields: {city: string}}}}, shop.Moved: {}}"
	for _, test := range []struct {
		file   string
		export exportFunc
		body   string
	}{
		{"e.avsc", ToAvro, avroEvents},
		{"e.json", ToAvro, fmt.Sprintf(byName, "avro")},
		{"e.proto", ToProtobuf, fmt.Sprintf(byName, "protobuf")},
	} {
		c := mustParse(t, eventsHead+test.body)
		text, _, err := test.export(c)
		if err != nil {
			t.Fatal(err)
		}
		back, err := importSaved(t, test.file, text, Options{Topic: "t", Owner: "o"})
		if err != nil || !back.EventType.SchemaName || len(back.Events) != 2 || back.Lookup("Placed", "to.city") == nil {
			t.Fatalf("%v from\n%s", err, text)
		}
		for i, e := range back.Events {
			if !c.Events[i].NamesSchema(e.Schema.Writer.Root.Name) {
				t.Errorf("%s is not the schema of %s", e.Schema.Writer.Root.Name, c.Events[i].Name)
			}
		}
		printed := contract.Print(back, nil)
		changes := contract.Compare(back, mustParse(t, printed))
		if changes != nil || test.body == avroEvents && contract.Compare(c, back)[0].Breaking() || strings.Count(printed, "syntax") > 1 {
			t.Errorf("%+v in\n%s", changes, printed)
		}
	}
}

func TestSchemasThatCannotShareAFileAreExportedOneAtATime(t *testing.T) {
	c := mustParse(t, eventsHead+strings.Replace(avroEvents, "name: city", "name: town", 1))
	_, _, err := ToAvro(c)
	if err == nil || !strings.Contains(err.Error(), "`shop.Address` in different ways") {
		t.Errorf("the union gave %v", err)
	}
	one, err := OnlyEvent(c, "Placed")
	if err != nil {
		t.Fatal(err)
	}
	text, _, err := ToAvro(one)
	if err != nil || !strings.HasPrefix(text, "{") || !strings.Contains(text, "town") {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestMessagesAreChosenByName(t *testing.T) {
	const file = `syntax = "proto3"; message A { B b = 1; } message B { B next = 1; } message C {}`
	for list, want := range map[string]string{"": "A C", "A, B": "A B", "B": ""} {
		c, err := importSaved(t, "e.proto", file, Options{Topic: "t", Owner: "o", Message: list})
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for name := range c.ByEvent() {
			names = append(names, name)
		}
		if strings.Join(names, " ") != want {
			t.Errorf("--message %q gave the events %q", list, names)
		}
	}
}
