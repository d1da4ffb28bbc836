package validate_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/contract"
	"contractgateway/validate"
)

// schemaGenerator generates schemas and records from few names and values, so that they often match.
type schemaGenerator struct{ *rand.Rand }

var (
	diceKeys    = []string{`"a"`, `"b"`, `"c"`}
	diceTypes   = []string{`"null"`, `"boolean"`, `"integer"`, `"number"`, `"string"`, `"array"`, `"object"`}
	diceNumbers = []string{"-1", "0", "1", "1.0", "1.5", "15e-1", "2", "9007199254740993", "9007199254740992"}
	diceScalars = append([]string{
		"null", "true", "false", `""`, `"a"`, `"\u0061"`, `"ab"`, `"é😀b"`, `"2024-02-29"`,
		`"2024-02-29T10:00:00Z"`, `"2eb8aa08-aa98-11ea-b4aa-73b441d16380"`, `"https://a.example/b"`,
	}, diceNumbers...)
)

func (d schemaGenerator) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// some picks between one and most of the choices, applies each to them, and joins the results.
func (d schemaGenerator) some(choices []string, most int, each func(string) string) string {
	var parts []string
	for _, i := range d.Perm(len(choices))[:1+d.IntN(most)] {
		parts = append(parts, each(choices[i]))
	}
	return strings.Join(parts, ",")
}

func (d schemaGenerator) list(choices []string, most int) string {
	return "[" + d.some(choices, most, func(choice string) string { return choice }) + "]"
}

func (d schemaGenerator) record(depth int) string {
	switch roll := d.IntN(12); {
	case depth == 0 || roll < 6:
		return d.pick(diceScalars...)
	case roll < 7:
		return d.pick("[]", "{}")
	case roll < 9:
		return "[" + d.some(diceKeys, 3, func(string) string { return d.record(depth - 1) }) + "]"
	}
	return "{" + d.some(diceKeys, 3, func(key string) string { return key + ":" + d.record(depth-1) }) + "}"
}

var (
	diceLeaves = strings.Fields(`type enum const minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
		minItems maxItems pattern format required`)
	diceWords = append(strings.Fields(`properties additionalProperties items allOf anyOf oneOf $ref
		not patternProperties prefixItems if unevaluatedProperties dependentSchemas`), diceLeaves...)
)

func (d schemaGenerator) schema(depth int) string {
	if d.IntN(12) == 0 {
		return d.pick("true", "false", "{}")
	}
	words := diceWords
	if depth == 0 {
		words = diceLeaves
	}
	members := d.some(words, 3, func(word string) string { return `"` + word + `":` + d.keyword(word, depth-1) })
	if !strings.Contains(members, `"type"`) && d.IntN(2) == 0 {
		members += `,"type":` + d.pick(diceTypes...)
	}
	return "{" + members + "}"
}

func (d schemaGenerator) keyword(word string, depth int) string {
	switch word {
	case "type":
		return d.list(diceTypes, 3)
	case "enum":
		return d.list(append([]string{"[1]", `{"a":1}`}, diceScalars...), 4)
	case "const":
		return d.pick(diceScalars...)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return d.pick(diceNumbers...)
	case "minLength", "maxLength", "minItems", "maxItems":
		return d.pick("0", "1", "2.0", "3")
	case "pattern":
		return d.pick(`"^a"`, `"b$"`, `"2"`)
	case "format":
		return d.pick(`"date"`, `"date-time"`, `"uuid"`, `"uri"`)
	case "required":
		return d.list(diceKeys, 2)
	case "$ref":
		return d.pick(`"#/$defs/shared"`, `"#/$defs/shared"`, `"#"`)
	case "properties", "patternProperties", "dependentSchemas":
		return "{" + d.some(diceKeys, 3, func(key string) string { return key + ":" + d.schema(depth) }) + "}"
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return "[" + d.some(diceKeys, 3, func(string) string { return d.schema(depth) }) + "]"
	case "if":
		return d.schema(depth) + "," + d.pick(`"then":`, `"else":`) + d.schema(depth)
	}
	return d.schema(depth)
}

// agreeOnSchema checks one random schema against the bare library, and reports
// whether contract.Field could express all of its rules.
func agreeOnSchema(t *testing.T, seed uint64) (lowered bool) {
	dice := schemaGenerator{rand.New(rand.NewPCG(seed, 0))}
	schema := `{"$defs":{"shared":` + dice.schema(1) + `},"allOf":[` + dice.schema(1+dice.IntN(3)) + "]}"
	c, v, err := loadUnderSchema(schema)
	if err != nil {
		if !strings.Contains(err.Error(), "refers to itself") {
			t.Fatalf("%s: %v", schema, err)
		}
		return false
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	if err := compiler.AddResource("peer.json", strings.NewReader(schema)); err != nil {
		t.Fatal(err)
	}
	peer := compiler.MustCompile("peer.json")
	var result validate.Result
	for range 60 {
		record := dice.record(3)
		decoder := json.NewDecoder(strings.NewReader(record))
		decoder.UseNumber()
		var decoded any
		if err := decoder.Decode(&decoded); err != nil {
			t.Fatal(err)
		}
		if want := peer.Validate(decoded); v.Validate([]byte(record), &result) != (want == nil) {
			t.Fatalf("seed %d: %s (lowered: %t) on %s: got %v, want %v", seed, schema, c.Schema.Lowered, record, result.Violations, want)
		}
		for _, violation := range result.Violations {
			if violation.Code == validate.CodeLimit {
				t.Fatalf("seed %d: %s on %s: %v", seed, schema, record, violation)
			}
		}
	}
	return c.Schema.Lowered
}

func TestSchemasAgreeWithTheLibrary(t *testing.T) {
	const schemas = 1000
	lowered := 0
	for seed := range uint64(schemas) {
		if agreeOnSchema(t, seed) {
			lowered++
		}
	}
	if lowered < schemas/4 || lowered > schemas*3/4 {
		t.Errorf("%d of %d schemas were lowered whole, which leaves one path barely tested", lowered, schemas)
	}
}

func FuzzSchemasAgreeWithTheLibrary(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) { agreeOnSchema(t, seed) })
}

// FuzzSchemaText checks that any schema which loads also compiles, loads again
// from its bundle, and gets the same verdict from its compiled fields as from the library.
func FuzzSchemaText(f *testing.F) {
	dice := schemaGenerator{rand.New(rand.NewPCG(1, 1))}
	for range 20 {
		f.Add(dice.schema(2), dice.record(2))
	}
	f.Add(`{"$id":"urn:a","$defs":{"b":{"$id":"b","$anchor":"c","items":{"$ref":"#c"}}},"$ref":"#/$defs/b"}`, "[[]]")
	f.Fuzz(func(t *testing.T, schema, record string) {
		c, v, err := loadUnderSchema(schema)
		if c == nil || c.Schema == nil || !json.Valid([]byte(schema)) {
			return
		}
		if err != nil {
			t.Fatalf("it loads but does not compile: %v", err)
		}
		library, err := validate.Compile(&contract.Contract{
			Root:   &contract.Field{Types: contract.TypeAny, Nullable: true},
			Schema: &contract.Schema{Document: c.Schema.Document},
		}, validate.Options{})
		if err != nil {
			t.Fatalf("its bundle does not load: %v", err)
		}
		var got, want validate.Result
		if !library.Validate([]byte(record), &want) && want.Violations[0].Code == validate.CodeLimit {
			return
		}
		if v.Validate([]byte(record), &got) != (len(want.Violations) == 0) {
			t.Fatalf("got %v, want %v", got.Violations, want.Violations)
		}
	})
}
