package contract

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// brief writes changes as "kind path>to:whom", where whom is P, C, both or neither.
func brief(changes []Change) string {
	var all []string
	for _, c := range changes {
		text := strings.TrimSuffix(fmt.Sprintf("%s %s>%s", c.Kind, c.Field, c.To), ">") + ":"
		if c.BreaksProducers {
			text += "P"
		}
		if c.BreaksConsumers {
			text += "C"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func checkChanges(t *testing.T, wrap string, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		before, after := mustParse(t, contractHead+fmt.Sprintf(wrap, c[0])), mustParse(t, contractHead+fmt.Sprintf(wrap, c[1]))
		if got := brief(Compare(before, after)); got != c[2] {
			t.Errorf("%s to %s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestCompareOneField(t *testing.T) {
	checkChanges(t, "fields: {a: %s}", [][3]string{
		{"int32", "int64", "widened a:C"},
		{"int64", "{type: decimal, scale: 2}", "widened a:C"},
		{"number", "{type: decimal, scale: 2}", "widened a:C, narrowed a:P"},
		{"{type: decimal, scale: 2}", "{type: decimal, scale: 3}", "widened a:C"},
		{"{type: decimal, enum: ['1.50']}", "{type: decimal, enum: [1.5]}", ""},
		{"{type: bytes, max_length: 3}", "{type: string, max_length: 3}", "widened a:C, narrowed a:PC"},
		{"timestamp", "{type: timestamp, format: iso8601}", "widened a:C"},
		{"{type: timestamp, format: iso8601}", "{type: timestamp, format: iso8601, zone: Asia/Tokyo}", "timezone_shift a:PC"},
		{"number", "integer", "narrowed a:P"},
		{"string", "uuid", "narrowed a:P"},
		{"string", "[string, boolean]", "widened a:C"},
		{"[int32, number]", "number", ""},
		{"any", "date", "narrowed a:P"},
		{"{type: string, pattern: x}", "{type: integer, min: 1}", "type_changed a:PC"},
		{"string", "{type: string, max_null: 1%}", "now_nullable a:C"},
		{"{type: string, nullable: true}", "string", "now_required a:P"},
		{"{type: string, nullable: true}", "{type: string, max_null: 1%}", "sla_changed a:"},
		{"{type: string, enum: [x, z]}", "{type: string, enum: [z, x]}", ""},
		{"{type: string, enum: [x, z]}", "{type: string, enum: [x, w]}", "narrowed a:P, new_value a:C"},
		{"{type: number, enum: [1.0]}", "{type: number, enum: [1]}", ""},
		{"{type: string, enum: [x]}", "string", "widened a:C"},
		{"{type: number, min: 0.10}", "{type: number, min: 1e-1}", ""},
		{"{type: number, max: 9007199254740993}", "{type: number, max: 9007199254740992}", "narrowed a:P"},
		{"{type: number, min: 0}", "{type: number, max: 9}", "widened a:C, narrowed a:P"},
		{"{type: string, max_length: 3}", "{type: string, min_length: 1, max_length: 20}", "narrowed a:P, widened a:C"},
		{"{type: string, pattern: x}", "{type: string, pattern: z}", "narrowed a:PC"},
		{"timestamp", "{type: timestamp, format: rfc3339}", ""},
		{"timestamp", "{type: timestamp, zone: utc}", "narrowed a:P"},
		{"{type: timestamp, zone: utc}", "{type: timestamp, zone: '+02:00'}", "timezone_shift a:PC"},
		{"timestamp", "{type: timestamp, format: local}", "timezone_shift a:PC"},
		{"timestamp", "{type: timestamp, format: unix_s}", "type_changed a:PC"},
		{"{type: timestamp, format: unix_s}", "{type: timestamp, format: unix_ms}", "scale_shift a:PC"},
		{"{type: timestamp, format: unix_s}", "string", "type_changed a:PC"},
		{"array", "{type: array, items: string}", "narrowed a[]:P, now_required a[]:P"},
		{"{type: map, values: int32}", "{type: map, values: string}", "type_changed a{}:PC"},
		{"map", "{type: object, fields: {b: string}}", "added a.b:P"},
		{"string", "{type: string, description: x, aliases: [b]}", "description_changed a:, metadata_changed a:"},
		{"{type: string, aliases: [b]}", "string", "narrowed a:P"},
	})
}

func TestCompareKeys(t *testing.T) {
	checkChanges(t, "fields: {%s}", [][3]string{
		{"a: string", "a: string, b: {type: string, nullable: true}", "added b:"},
		{"a: string", "b: int32, a: string", "added b:P"},
		{"a: string, b: int32", "a: string", "removed b:C"},
		{"a: string, b: int32", "b: int32, a: string", "reordered :"},
		{"userId: uuid", "user_id: uuid", "renamed userId>user_id:PC"},
		{"amount_cents: int32", "amount_total: int64", "renamed amount_cents>amount_total:PC, widened amount_cents:C"},
		{"id: uuid", "order_id: uuid", "renamed id>order_id:PC"},
		{"qty: int32", "quantity: int32", "renamed qty>quantity:PC"},
		{"custoner: string", "customer: string", "renamed custoner>customer:PC"},
		{"zip: string", "postcode: {type: string, aliases: [zip]}", "renamed zip>postcode:C"},
		{"ship_city: string, bill_city: string", "shipping_city: string, billing_city: string",
			"renamed ship_city>shipping_city:PC, renamed bill_city>billing_city:PC"},
		{"buyer: &o {type: object, fields: {a: date, b: date}}", "customer: {type: object, fields: {a: date, b: date}}", "renamed buyer>customer:PC"},
		{"amount: number", "amount_text: string", "removed amount:C, added amount_text:P"},
		{"created_at: timestamp", "updated_at: timestamp", "removed created_at:C, added updated_at:P"},
		{"user_id: uuid", "order_id: uuid", "removed user_id:C, added order_id:P"},
		{"email: string", "phone: string", "removed email:C, added phone:P"},
	})
}

func TestCompareSchemas(t *testing.T) {
	const loose = "n: {multipleOf: 2}"
	checkChanges(t, "schema: {type: object, %s}", [][3]string{
		{"properties: {a: {type: string}}", "properties: {a: {$ref: '#/$defs/a'}}, $defs: {a: {type: string}}", ""},
		{"properties: {a: {type: string}}", "properties: {a: {type: string}}, required: [a]", "now_required a:P"},
		{"properties: {a: {type: string}}", "properties: {a: {type: [string, 'null']}}", "now_nullable a:C"},
		{"properties: {a: {minimum: 1}}", "properties: {a: {exclusiveMinimum: 1}}", "narrowed a:P"},
		{"properties: {a: true}", "properties: {a: true}, additionalProperties: false", "narrowed :P"},
		{"properties: {a: true, b: true}, additionalProperties: false", "properties: {a: true}, additionalProperties: false", "removed b:PC"},
		{"properties: {a: {type: array}}", "properties: {a: {type: array, uniqueItems: true}}", "narrowed a:P"},
		{"properties: {" + loose + "}", "title: x, properties: {n: {multipleOf: 2.0, description: x}, b: {type: string}}", "description_changed n:, added b:"},
		{"properties: {" + loose + "}", "properties: {n: {multipleOf: 4}}", "type_changed n:PC"},
		{"properties: {" + loose + ", a: {type: string}}", "properties: {" + loose + ", a: {type: integer}}", "type_changed a:PC"},
		{"properties: {a: {not: {type: string}}}", "properties: {a: {not: {type: integer}}}", "type_changed a:PC"},
		{"properties: {a: {$ref: '#'}}", "properties: {a: {$ref: '#'}, b: true}", "added b:"},
	})
}

func TestCompareWholeContracts(t *testing.T) {
	checkChanges(t, "%s", [][3]string{
		{"fields: {a: uuid, b: {type: array, items: {type: number, nullable: true}}}",
			"schema: {type: object, required: [a, b], properties: {a: {type: string, format: uuid}, b: {type: array, items: {type: [number, 'null']}}}}", ""},
		{"fields: {a: uuid}", "format: opaque", "widened :C"},
		{"format: opaque", "fields: {a: uuid}", "narrowed :P"},
		{"fields: {a: uuid}", "fields: {}\npolicy: {unknown_fields: forbid}", "removed a:PC, policy_changed :"},
		{"format: opaque\nfreshness: {every: 60m}", "format: opaque\nfreshness: {every: 1h, grace: 30m}", ""},
		{"format: opaque\nfreshness: {every: 1h}", "format: opaque\ndescription: x\nfreshness: {every: 2h}\nproducers: [a]",
			"description_changed :, sla_changed :, metadata_changed :"},
	})
}

func TestAChangeNamesTheConsumersThatReadTheField(t *testing.T) {
	before := mustParse(t, contractHead+`
fields:
  ship: {type: object, fields: {city: string, zip: string}}
  shipped: boolean
consumers:
  - {name: parent, fields: [ship]}
  - {name: exact, fields: [ship.city]}
  - {name: sibling, fields: [ship.zip, shipped]}
  - {name: everything}
`)
	for fields, want := range map[string][]string{
		"{ship: {type: object, fields: {zip: string}}, shipped: boolean}": {"parent", "exact", "everything"},
		"{shipped: boolean}": {"parent", "exact", "sibling", "everything"},
		"{ship: {type: object, fields: {city: string, zip: string}}}":                 {"sibling", "everything"},
		"{ship: {type: object, fields: {city: string, zip: uuid}}, shipped: boolean}": nil,
	} {
		if got := Compare(before, mustParse(t, contractHead+"fields: "+fields))[0]; !slices.Equal(got.Consumers, want) || !got.Breaking() {
			t.Errorf("%s: got %+v, want a breaking change for %v", fields, got, want)
		}
	}
}

func TestAChangeToASchemaNamesItsFieldAndWhomItBreaks(t *testing.T) {
	const (
		tags   = `{type: object, properties: {tags: {type: array}}}`
		unique = `{type: object, properties: {tags: {type: array, uniqueItems: true}}}`
	)
	for _, c := range []struct{ before, after, field, detail string }{
		{tags, unique, "tags", "the schema's rule `uniqueItems` is new"},
		{strings.Replace(tags, "object,", "object, minProperties: 1,", 1), strings.Replace(unique, "object,", "object, minProperties: 1,", 1), "tags", "the schema's rule `uniqueItems` is new"},
		{
			`{type: object, properties: {id: {type: string}}, additionalProperties: {type: string}}`,
			`{type: object, properties: {id: {type: string}, n: {type: integer}}, additionalProperties: {type: string}}`,
			"n", "integer, may be absent; until now that key could be string",
		},
	} {
		var both [2]*Contract
		for i, schema := range []string{c.before, c.after} {
			var err error
			if both[i], _, err = Parse("c.yaml", []byte("topic: t\nversion: 1\nowner: o\nschema: "+schema)); err != nil {
				t.Fatal(err)
			}
		}
		if got := Compare(both[0], both[1]); len(got) != 1 || got[0].Field != c.field || got[0].Detail != c.detail || !got[0].BreaksProducers {
			t.Errorf("%s to %s: %+v", c.before, c.after, got)
		}
	}
}

func TestCompareKnowsRulesThatMeet(t *testing.T) {
	const (
		strip = "policy: {unknown_fields: strip}\n"
		unix  = "fields: {a: {type: timestamp, format: unix_s}}"
		some  = strip + `schema: {"type": "object", "minProperties": 1, "properties": {"a": {}`
	)
	for name, pair := range map[string][2]string{
		"a Unix time may have a fraction":    {unix, "fields: {a: integer}"},
		"a Unix time may be under a minimum": {unix, "fields: {a: {type: number, min: 1}}"},
		"a removed field is stripped":        {some + `, "b": {}}}`, some + `}}`},
		"free keys are stripped":             {some + `}, "additionalProperties": {"type": "integer"}}`, some + `}}`},
	} {
		var contracts [2]*Contract
		for i, text := range pair {
			var err error
			if contracts[i], _, err = Parse("c.yaml", []byte("topic: t\nversion: 1\nowner: o\n"+text+"\n")); err != nil {
				t.Fatal(err)
			}
		}
		if changes := Compare(contracts[0], contracts[1]); !slices.ContainsFunc(changes, func(c Change) bool { return c.BreaksProducers }) {
			t.Errorf("%s, yet no producer breaks: %+v", name, changes)
		}
	}
}
