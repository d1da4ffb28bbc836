package contract_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
)

const eventsHead = "topic: t\nversion: 1\nowner: o\nfreshness: {every: 1h}\n"

// readAndReprint fails unless the contract loads, and its printed form loads as the same contract.
func readAndReprint(t *testing.T, body string) *contract.Contract {
	t.Helper()
	c, _, err := contract.Parse("c.yaml", []byte(eventsHead+body))
	if err != nil {
		t.Fatal(err)
	}
	printed := contract.Print(c, nil)
	again, _, err := contract.Parse("printed.yaml", []byte(printed))
	if err != nil || contract.Print(again, nil) != printed || outline(again) != outline(c) {
		t.Fatalf("the printed contract does not read back (%v):\n%s", err, printed)
	}
	return c
}

// outline lists each event's paths. A null SLA is marked by %, a field that may be null by ?, and an enum by its values.
func outline(c *contract.Contract) string {
	var events []string
	for name, one := range c.ByEvent() {
		one.Root.Walk(func(path string, f *contract.Field) {
			switch {
			case path == "":
				return
			case f.MaxNull != nil:
				path += fmt.Sprintf("%%%g", *f.MaxNull*100)
			case f.MayBeNull():
				path += "?"
			case f.Enum != nil:
				path += fmt.Sprintf("=%s", f.Enum)
			}
			name += " " + path
		})
		events = append(events, strings.TrimSpace(name))
	}
	return strings.Join(events, "; ")
}

const placedOrCancelled = `
    - {type: object, required: [type, total], properties: {type: {const: placed}, total: {type: number}, coupon: {type: string}}}
    - {type: object, required: [type], properties: {type: {const: cancelled}}}
`

func TestEachEventHasTheCommonFieldsAndItsOwn(t *testing.T) {
	for name, test := range map[string]struct{ body, want string }{
		"by a field": {`
fields: {type: string, id: uuid}
event_type: {field: type}
events:
  placed: {fields: {total: {type: decimal, max_null: 5%}}}
  cancelled:
`, `placed type=["placed"] id total%5; cancelled type=["cancelled"] id`},
		"by a nested number, in an object that an event extends": {`
fields: {meta: {type: object, fields: {kind: int32}}}
event_type: {field: meta.kind}
events:
  1: {fields: {meta: {type: object, fields: {trace: string}}}}
  2: {}
`, `1 meta meta.kind=[1] meta.trace; 2 meta meta.kind=[2]`},
		"by a header, without common fields": {`
event_type: {header: ce_type}
events: {a.b: {fields: {x: string}}, c: {schema: {type: object, properties: {y: {type: string}}}, max_null: {y: 1%}}}
`, `a.b x; c y%1`},
		"by the schema's name": {`
format: avro
event_type: schema_name
events:
  placed: {schema: {type: record, name: shop.Placed, fields: [{name: total, type: double}]}}
  Cancelled: {fields: {reason: string}}
`, `placed total; Cancelled reason`},
		"from oneOf": {"max_null: {coupon: 5%}\nschema:\n  oneOf:" + placedOrCancelled,
			`placed type=["placed"] total coupon%5; cancelled type=["cancelled"]`},
		"from anyOf, with a limit and a discovered field for one event": {
			"max_null: {coupon: 5%}\nevents: {placed: {max_null: {coupon: 9%}}, cancelled: {discovered: {why: string}}}\nschema:\n  anyOf:" + placedOrCancelled,
			`placed type=["placed"] total coupon%9; cancelled type=["cancelled"] why`},
		"from a union that allOf joins to common keys": {
			"schema:\n  allOf:\n  - {required: [id], properties: {id: {type: string}}}\n  - oneOf:" + placedOrCancelled,
			`placed id type=["placed"] total coupon?; cancelled id type=["cancelled"]`},
		"not from a union whose branches share a constant": {
			"schema:\n  oneOf:" + strings.Replace(placedOrCancelled, "cancelled", "placed", 1), `type=["placed"] total? coupon?`},
		"over one schema": {`
schema: {type: object, required: [type], properties: {type: {type: string}, note: {type: string}}}
event_type: {field: type}
events: {a: {max_null: {note: 1%}}, b: {}}
`, `a type=["a"] note%1; b type=["b"] note?`},
	} {
		t.Run(name, func(t *testing.T) {
			got := outline(readAndReprint(t, test.body))
			if got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestOnlyABranchWithOtherRulesIsLeftToTheSchema(t *testing.T) {
	c := readAndReprint(t, "schema:\n  oneOf:"+strings.Replace(placedOrCancelled, "{type: number}", "{type: number, multipleOf: 2}", 1))
	if c.Event("placed").Schema.Lowered || !c.Event("cancelled").Schema.Lowered {
		t.Errorf("lowered: placed %t, cancelled %t", c.Event("placed").Schema.Lowered, c.Event("cancelled").Schema.Lowered)
	}
}

func TestTheTimeFieldServesEachEvent(t *testing.T) {
	const branch = "{required: [k, at], properties: {k: {const: %s}, at: {type: string, format: date-time}}}"
	c, warnings, err := contract.Parse("c.yaml", fmt.Appendf(nil, "topic: t\nversion: 1\nowner: o\nfreshness: {every: 1h, time_field: at}\n"+
		"events: {a: {freshness: {max_age: 1h}}}\nschema: {type: object, oneOf: ["+branch+", "+branch+"]}", "a", "b"))
	if err != nil || warnings != nil || c.ForEvent(c.Event("a")).Freshness.TimeField != "at" {
		t.Errorf("%v %v", err, warnings)
	}
}

func TestAnEventInheritsMaxAgeButNotCadence(t *testing.T) {
	c, _, err := contract.Parse("c.yaml", []byte(`{topic: t, version: 1, owner: o, freshness: {every: 1m, max_age: 1h, time_field: at},
  event_type: {header: h}, events: {a: {fields: {at: timestamp}}, b: {fields: {at: timestamp}, freshness: {every: 2h}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	a, b := c.ForEvent(c.Events[0]).Freshness, c.ForEvent(c.Events[1]).Freshness
	if a.Every != 0 || a.MaxAge.Hours() != 1 || b.Every.Hours() != 2 || b.TimeField != "at" {
		t.Errorf("a has %+v, and b has %+v", a, b)
	}
}

func TestKeysHeadersRulesAndNamedTypesAreRead(t *testing.T) {
	c := readAndReprint(t, `
types:
  money: {type: decimal, scale: 2, min: 0}
  price: {type: money, max: 100}
key: {fields: {id: uuid}}
headers: {traceparent: string, attempt: {type: integer, nullable: true}}
envelope: debezium
fields:
  total: money
  discount: {type: price, min: 1, max_null: 2%}
  email: {type: string, format: email, null_values: ["", -1]}
rules:
  within: value.discount <= value.total
  mostly: {require: "has(headers.attempt)", max_failing: 1%}
sunset: 2027-06-01
`)
	total, discount, email := c.Root.Fields[0], c.Root.Fields[1], c.Root.Fields[2]
	got := fmt.Sprintln(total.Types, *total.Scale, total.Min, total.Max == "", discount.Min, discount.Max, *discount.Scale, email.StringFormat,
		len(email.NullValues), c.Key.Fields[0].Types, c.Headers[1].Optional, c.Envelope, c.Rules[0].Require, *c.Rules[1].MaxFailing, c.Sunset.Month())
	if want := "decimal 2 0 true 1 100 2 email 2 uuid true debezium value.discount <= value.total 0.01 June\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestMistakesInEventsKeysAndTypesAreRefusedAtTheirLine(t *testing.T) {
	doubling := "types:\n  t0: string\n"
	for i := 1; i < 30; i++ {
		doubling += fmt.Sprintf("  t%d: {type: object, fields: {a: t%d, b: t%[2]d}}\n", i, i-1)
	}
	numbered := func(count int, format string) (text string) {
		for i := range count {
			text += fmt.Sprintf(format, i, i+1)
		}
		return text
	}
	ofEnums := strings.Replace(strings.Split(doubling, "  t10")[0], "string", "{type: string, enum: ["+numbered(1000, "v%d-%d,")+"]}", 1)
	manyEvents := "event_type: {field: k}\nevents: {" + numbered(500, "e%d-%d: {},") + "}\n"
	for body, want := range map[string]string{
		ofEnums + "fields: {x: t9}": "make more than 4 MiB",
		"types: {" + numbered(40, "t%d: t%d,") + "t40: string}\nfields: {x: t0}":                             "nested more than 32 deep",
		manyEvents + "fields: {k: string, " + numbered(400, "f%d-%d: string,") + "}":                         "more than 200000 fields in all",
		manyEvents + "fields: {k: string}\nrules: {" + numbered(40, "r%d-%d: 'true',") + "}":                 "more than 200000 fields in all",
		"fields: {k: {type: string, pattern: ^b}}\nevent_type: {field: k}\nevents: {a: {}}":                  "7:10: the event type `a` is not a value that `k` allows",
		"fields: {k: {type: string, null_values: [a]}}\nevent_type: {field: k}\nevents: {a: {}}":             "is not a value that `k` allows",
		"headers: {h: {type: string, enum: [b]}}\nevent_type: {header: h}\nevents: {a: {}}":                  "is not in the enum of `h`",
		"fields: {id: uuid}\nevent_type: {field: id}\nevents: {a: {}}":                                       "6:21: `id` is uuid, whose values are unbounded",
		"fields: {k: string}\nevent_type: {field: k}":                                                        "a bounded set of values",
		"fields: {k: string}\nevents: {a: {}}":                                                               "say what tells the events apart",
		"fields: {k: {type: array, items: string}}\nevent_type: {field: 'k[]'}\nevents: {a: {}}":             "inside an array",
		"fields: {k: {type: string, nullable: true}}\nevent_type: {field: k}\nevents: {a: {}}":               "every record needs an event type",
		"fields: {k: {type: string, enum: [b]}}\nevent_type: {field: k}\nevents: {a: {}}":                    "is not in the enum",
		"fields: {k: integer}\nevent_type: {field: k}\nevents: {a: {}}":                                      "name each event by its number",
		"fields: {k: string}\nevent_type: {field: k}\nevents: {a: {fields: {k: any}}}":                       "7:23: `k` is common to all events",
		"fields: {k: string}\nevent_type: schema_name\nevents: {a: {}}":                                      "only an Avro or Protobuf record",
		"format: avro\nevent_type: schema_name\nevents: {A: {}, shop.A: {}}":                                 "can name the same schema",
		"events: {plcaed: {}}\nschema:\n  oneOf:" + placedOrCancelled:                                        "5:10: the schema has no event type",
		"events: {placed: {fields: {a: any}}}\nschema:\n  oneOf:" + placedOrCancelled:                        "already describes every event",
		"types: {a: {type: array, items: b}, b: a}\nfields: {x: a}":                                          "the types form a cycle",
		"types: {uuid: string}\nfields: {x: uuid}":                                                           "is a built-in type",
		"types: {money: decimal}\nfields: {x: mony}":                                                         "money",
		"types: {money: decimal}\nfields: {x: [money, string]}":                                              "cannot be one of several types",
		"types: [shared.yaml]\nfields: {x: string}":                                                          "write the types inline",
		doubling + "fields: {x: string}":                                                                     "make more than 4 MiB",
		strings.Split(doubling, "  t16")[0] + "fields: {a: t15, b: t15, c: t15, x: string}":                  "make more than 4 MiB",
		"fields: {x: string}\nkey: array":                                                                    "a key is plain text or an object",
		"fields: {x: string}\nheaders: {h: {type: string, max_null: 1%}}":                                    "a header has no null SLA",
		"fields: {x: {type: string, null_values: [null]}}":                                                   "must be a string or a number",
		"fields: {x: {type: string, format: email, enum: [nobody]}}":                                         "breaks the field's",
		"format: avro\nenvelope: connect\nfields: {x: string}":                                               "only JSON records",
		"fields: {k: string}\nrules: {r: 'true'}\nevent_type: {field: k}\nevents: {a: {rules: {r: 'true'}}}": "common to all events already",
	} {
		_, _, err := contract.Parse("c.yaml", []byte(eventsHead+body))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\ngave %v\nwant %s", body, err, want)
		}
	}
}

func TestASchemaWithVeryManyUnionsIsLeftAsOneType(t *testing.T) {
	for count, want := range map[int]int{10: 2, 300: 0} {
		var unions string
		for i := range count {
			unions += fmt.Sprintf("  - anyOf: [{required: [a%d]}, {required: [b%[1]d]}]\n", i)
		}
		union := "  - oneOf: [{properties: {type: {const: a}}}, {properties: {type: {const: b}}}]"
		c, _, err := contract.Parse("c.yaml", []byte(eventsHead+"schema:\n  allOf:\n"+unions+union))
		if err != nil {
			t.Fatal(err)
		}
		if len(c.Events) != want {
			t.Errorf("after %d other unions, the schema has %d event types, want %d", count, len(c.Events), want)
		}
	}
}

func TestATimeFieldThatOneEventLacksNamesThatEvent(t *testing.T) {
	_, _, err := contract.Parse("c.yaml", []byte(`{topic: t, version: 1, owner: o, freshness: {max_age: 1h, time_field: at},
event_type: {header: h}, events: {a: {fields: {at: timestamp}}, b: {}}}`))
	if err == nil || !strings.Contains(err.Error(), "the event type `b` has no field") {
		t.Errorf("got %v", err)
	}
}

func TestAFolderPassesOverTheFilesOfTypes(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
		if err != nil {
			t.Fatal(err)
		}
	}
	write("a-types.yaml", "currency: {type: string, enum: [EUR, USD]}\n")
	write("orders.yaml", strings.Replace(eventsHead, "topic: t", `topic: "orders.*"`, 1)+"types: [a-types.yaml]\nfields: {currency: currency}\n")
	contracts, _, err := contract.LoadAll(dir)
	if err != nil || len(contracts) != 1 || !contracts[0].IsFamily() {
		t.Fatalf("loaded %d contracts: %v", len(contracts), err)
	}
	stored, _, err := contract.Parse("stored", []byte(contracts[0].YAML()))
	if err != nil || !slices.EqualFunc(stored.Root.Fields[0].Enum, contracts[0].Root.Fields[0].Enum, slices.Equal) {
		t.Errorf("the stored form lacks the shared type: %v", err)
	}

	write("a-types.yaml", "currency:\n  type: strng\n")
	_, _, err = contract.LoadAll(dir)
	if err == nil || !strings.Contains(err.Error(), "a-types.yaml:2:9: unknown type") || strings.Contains(err.Error(), "topic") {
		t.Errorf("a mistake in a type gave: %v", err)
	}
}
