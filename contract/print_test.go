package contract

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func mustParse(t testing.TB, text string) *Contract {
	t.Helper()
	c, _, err := Parse("orders.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return c
}

// sameModel reports whether two contracts are equal but for where they came from.
func sameModel(a, b Contract) bool {
	a.File, a.source, b.File, b.source = "", "", "", ""
	return reflect.DeepEqual(a, b)
}

func TestPrintWritesWhatAPersonWould(t *testing.T) {
	const text = `# Drafted from 900 records.
topic: orders
version: "1.10"
owner: payments
fields:
  order_id: uuid
  # Null in 1.1%.
  # evil: true
  email: {type: string, max_null: 2.5%}
  status: {type: string, enum: [placed, "no", "1"]}
  ref: [string, int32]
  labels: map
  items:
    type: array
    items:
      type: object
      fields: {sku: string, quantity: int32}
freshness:
  every: 1h30m
  active: {days: mon-fri, hours: "09:00-17:00", timezone: Europe/Berlin}
producers: [checkout]
consumers:
  - {name: ledger, fields: [email]}
policy:
  enforce_from: 2027-03-01
  dead_letter_retention: 30d
`
	got := Print(mustParse(t, text), map[string]string{"": "Drafted from 900 records.", "email": "Null in\r1.1%.\nevil: true"})
	if got != text {
		t.Errorf("got\n%s\nwant\n%s", got, text)
	}
}

var awkward = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a1 \n\t#:-,[{'\"?&*!|>%@`\\\u0085\u2028\ufeff"))),
	rapid.SampledFrom([]string{"null", "~", "true", "no", "1e999", "0x10", "1_0", "<<", ".inf", "2027-03-01", "a: b", "a #b", "---", "one\ntwo\n"}))

func drawField(t *rapid.T, depth int) *Field {
	f := &Field{Description: awkward.Draw(t, "description"), Discovered: rapid.Bool().Draw(t, "discovered")}
	switch rapid.IntRange(0, 2).Draw(t, "nulls") {
	case 1:
		f.Nullable, f.Optional = true, true
	case 2:
		f.Nullable, f.Optional, f.MaxNull = true, true, new(float64(rapid.IntRange(0, 1e6).Draw(t, "share"))/1e6)
	}
	switch rapid.IntRange(0, 3+min(depth, 1)*3).Draw(t, "kind") {
	case 0:
		f.Types = TypeString
		for _, value := range rapid.SliceOfN(awkward, 0, 3).Draw(t, "enum") {
			var text strings.Builder
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(value)
			f.Enum = append(f.Enum, json.RawMessage(strings.TrimSpace(text.String())))
		}
	case 1:
		f.Types, f.Min, f.Max = TypeNumber|TypeBoolean, rapid.SampledFrom([]json.Number{"", "0.10", "-1e400"}).Draw(t, "min"), "9223372036854775807123"
	case 2:
		f.Types, f.TimeFormat, f.Zone = TypeTimestamp, TimeLocal, rapid.SampledFrom([]string{"", "utc", "+02:00", "Europe/Berlin"}).Draw(t, "zone")
	case 3:
		f.Types, f.MaxLength, f.Pattern = TypeString, new(rapid.IntRange(0, 9).Draw(t, "most")), rapid.SampledFrom([]string{"", `^\d{2,3}$`, "[a-z]: #"}).Draw(t, "pattern")
	case 4:
		f.Types, f.Fields = TypeObject, drawFields(t, depth-1)
	case 5:
		f.Types, f.Items = TypeArray, drawField(t, depth-1)
	case 6:
		f.Types, f.Values = TypeMap, drawField(t, depth-1)
	}
	return f
}

func drawFields(t *rapid.T, depth int) (fields []*Field) {
	for _, name := range rapid.SliceOfNDistinct(awkward, 0, 4, rapid.ID).Draw(t, "names") {
		f := drawField(t, depth)
		f.Name, fields = name, append(fields, f)
	}
	return fields
}

// drawEvents gives some contracts event types, rules, a key, headers, an envelope and a sunset.
func drawEvents(t *rapid.T, c *Contract) {
	if rapid.Bool().Draw(t, "plain") {
		return
	}
	names := rapid.SampledFrom([]string{"a", "1", "no", "null", "a.b", "a: b", "<<", "é #", "2027-03-01"})
	rules := func(name string) []Rule {
		condition := rapid.SampledFrom([]string{"", "has(key)", "headers[\"x: y\"] != '#'\n|| !has(key)"}).Draw(t, "condition")
		if condition == "" {
			return nil
		}
		return []Rule{{Name: name, Require: condition, MaxFailing: rapid.SampledFrom([]*float64{nil, new(0.0), new(0.015)}).Draw(t, "failing")}}
	}
	c.Topic, c.Sunset = rapid.SampledFrom([]string{"*.orders", "[a-z]?", "orders"}).Draw(t, "family"), time.Date(2099, 1, 1, rapid.IntRange(0, 1).Draw(t, "hour"), 0, 0, 0, time.UTC)
	c.Envelope = rapid.SampledFrom([]Envelope{"", EnvelopeDebezium, EnvelopeConnect}).Draw(t, "envelope")
	c.Key = rapid.SampledFrom([]*Field{nil, {Types: TypeUUID}, {Types: TypeObject, Nullable: true, Optional: true, Fields: []*Field{{Name: "type", Types: TypeInt64}}}}).Draw(t, "key")
	c.Headers = []*Field{{Name: names.Draw(t, "header"), Types: TypeString, StringFormat: "uri", NullValues: []json.RawMessage{[]byte(`""`), []byte(`"-1"`), []byte("-1")}}}
	c.Rules, c.EventType = rules("common"), EventType{Header: names.Draw(t, "discriminator") + "_type"}
	for _, name := range rapid.SliceOfNDistinct(names, 1, 3, rapid.ID).Draw(t, "events") {
		e := &Event{Name: name, Description: awkward.Draw(t, "description"), Root: &Field{Types: TypeObject}, Rules: rules(name)}
		for _, f := range drawFields(t, 1) {
			if !c.Root.hasName(f.Name) {
				e.Root.Fields = append(e.Root.Fields, f)
			}
		}
		e.Freshness = rapid.SampledFrom([]*Freshness{nil, {MaxAge: time.Hour}, {Every: time.Hour}}).Draw(t, "freshness")
		c.Events = append(c.Events, e)
	}
}

func TestPrintedContractsReadBackTheSame(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		duration := rapid.Int64Range(1, int64(1000*time.Hour))
		c := &Contract{
			Topic: rapid.SampledFrom([]string{"orders", "1.0", "null"}).Draw(t, "topic"), Owner: "no", Format: FormatJSON,
			Version:     Version{1, rapid.Uint32Range(0, 10).Draw(t, "minor"), rapid.Uint32Range(0, 1).Draw(t, "patch")},
			Description: awkward.Draw(t, "description"),
			Root:        &Field{Types: TypeObject, Fields: drawFields(t, 2)},
			Freshness:   &Freshness{Every: time.Duration(duration.Draw(t, "every")), Grace: time.Duration(duration.Draw(t, "grace") - 1)},
		}
		drawEvents(t, c)
		comments := map[string]string{}
		for _, e := range c.Events {
			e.Root.Walk(func(path string, _ *Field) { comments[EventComment(e.Name, path)] = awkward.Draw(t, "comment") })
		}
		c.Root.Walk(func(path string, _ *Field) { comments[path] = awkward.Draw(t, "comment") })
		for _, text := range []string{Print(c, nil), Print(c, comments)} {
			read, _, err := Parse("printed", []byte(text))
			if err != nil || !sameModel(*read, *c) {
				t.Fatalf("error %v, or another contract, from\n%s", err, text)
			}
			if changes := Compare(c, read); changes != nil {
				t.Fatalf("it differs from itself: %+v", changes)
			}
		}
	})
}

func FuzzPrint(f *testing.F) {
	f.Add(everyKey)
	f.Add(commented)
	f.Add(contractHead + "format: opaque\nfreshness: {every: 1h, grace: 0, active: {hours: 0-24}}\npolicy: {drift_rules: []}")
	f.Add(contractHead + "schema: {properties: {a: {multipleOf: 2}, b: {$ref: '#'}}}\nmax_null: {a: 1%}")
	for _, body := range []string{
		"types: {m: {type: decimal, scale: 2}, l: {type: array, items: m}}\nkey: {fields: {id: m}}\nheaders: {h: m}\nenvelope: debezium\nsunset: 2099-01-01\nfields: {a: {type: l, null_values: ['']}}",
		"fields: {k: int32}\nrules: {r: value.k > 0}\nevent_type: {field: k}\nevents: {1: {fields: {a: date}, rules: {s: {require: has(key), max_failing: 1%}}}, 2: {freshness: {every: 1h}}}",
		"schema: {oneOf: [{properties: {k: {const: a}, z: {const: 1}, n: {multipleOf: 2}}}, {properties: {k: {const: b}, z: {const: 2}}}]}\nevent_type: {field: z}\n" +
			"discovered: {d: {type: string, nullable: true}}\nnull_values: {n: [0]}\nevents: {1: {max_null: {d: 1%, n: 2%}, aliases: {n: [m]}}}",
		"format: protobuf\nevent_type: schema_name\nevents: {A: {message: A, schema: &s 'message A {} message B {}'}, B: {message: B, schema: *s}}",
	} {
		mustParse(f, contractHead+body)
		f.Add(contractHead + body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, _, err := Parse("orders.yaml", []byte(text))
		if err != nil {
			return
		}
		c.Owner = "somebody else"
		read := mustParse(t, c.YAML())
		if changes := Compare(c, read); changes != nil || Print(read, nil) != Print(c, nil) {
			t.Errorf("%+v in\n%s", changes, c.YAML())
		}
	})
}

func TestEveryKeyIsPrinted(t *testing.T) {
	c := mustParse(t, everyKey)
	if text := Print(c, nil); !sameModel(*c, *mustParse(t, text)) {
		t.Errorf("another contract:\n%s", text)
	}
}

const commented = `# Orders, from checkout.

topic: orders # since 2024
version: 1
owner: payments
# What is in a record.
fields: # all of them
  # The key.
  id:
    type: uuid # never reused

  amount: {type: number, min: 0} # in euros
  status:
    type: string
    enum:
      - placed # first
      # then
      - paid
consumers:
  # Ask Finance first.
  - name: ledger
# The end.
`

func TestYAMLKeepsTheOwnersText(t *testing.T) {
	c := mustParse(t, "\ufeff"+strings.ReplaceAll(commented, "\n", "\r\n"))
	if got := c.YAML(); got != commented {
		t.Errorf("unchanged, got\n%s", got)
	}
	c.Root.Fields = append(c.Root.Fields, &Field{Name: "note", Types: TypeString, Nullable: true, Optional: true, Discovered: true})
	got := c.YAML()
	if !sameModel(*c, *mustParse(t, got)) {
		t.Errorf("changed, got another contract:\n%s", got)
	}
	for line := range strings.Lines(commented) {
		if _, comment, found := strings.Cut(line, "#"); found && strings.Count(got, "#"+comment) != 1 {
			t.Errorf("want %q once in\n%s", comment, got)
		}
	}
	if !strings.Contains(got, "amount: {type: number, min: 0} # in euros\n") {
		t.Errorf("a comment left its line:\n%s", got)
	}
}

func TestYAMLBundlesSchemaFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"orders.yaml": contractHead + "# Generated.\nschema: order.json\nmax_null: {total: 1%}\n",
		"order.json":  `{"properties": {"total": {"$ref": "money.json"}}}`,
		"money.json":  `{"type": "number", "multipleOf": 0.01}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, _, err := Load(filepath.Join(dir, "orders.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if text := c.YAML(); !sameModel(*c, *mustParse(t, text)) || !strings.Contains(text, "# Generated.\nschema:") {
		t.Errorf("got\n%s", text)
	}
}

func TestRealSchemasSurvivePrinting(t *testing.T) {
	var schemas []json.RawMessage
	_ = filepath.WalkDir("../../shared/corpus/json-schema", func(path string, _ os.DirEntry, _ error) error {
		var suite []struct{ Schema json.RawMessage }
		if text, _ := os.ReadFile(path); json.Unmarshal(text, &suite) == nil {
			for _, group := range suite {
				schemas = append(schemas, group.Schema)
			}
		}
		return nil
	})
	if schemas == nil {
		t.Skip("no corpus")
	}
	printed := 0
	for schema := range slices.Values(schemas) {
		c, _, err := Parse("c.json", []byte(`{"topic": "t", "version": 1, "owner": "o", "schema": `+string(schema)+`}`))
		if err != nil {
			continue
		}
		if text := Print(c, nil); !sameModel(*c, *mustParse(t, text)) {
			t.Errorf("%s became\n%s", schema, text)
		}
		printed++
	}
	if printed < len(schemas)/2 {
		t.Errorf("only %d of %d schemas loaded", printed, len(schemas))
	}
}
