package validate

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
)

var pairs = flag.Int("pairs", 3000, "how many pairs of contracts the test of Compare draws")

// contractGenerator generates small contracts from few names and values, so that random
// records often match them. Changing a few of its choices gives a slightly different contract.
type contractGenerator struct {
	choices []int
	next    int
}

func (d *contractGenerator) below(n int) int {
	d.next++
	return d.choices[d.next%len(d.choices)] % n
}

func (d *contractGenerator) one(texts ...string) string { return texts[d.below(len(texts))] }

// apart runs draw on a separate range of the choices, so that a change in its result does not shift later draws.
func (d *contractGenerator) apart(draw func(*contractGenerator) string) string {
	d.next++
	return draw(&contractGenerator{d.choices, d.next * 37})
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func (d *contractGenerator) members(format string, depth int, draw func(*contractGenerator, int) string) string {
	var members []string
	for _, name := range []string{"a", "b", "c"} {
		if text := d.apart(func(d *contractGenerator) string { return draw(d, depth+1) }); d.below(3) > 0 {
			members = append(members, fmt.Sprintf(format, name, text))
		}
	}
	return "{" + joined(members...) + "}"
}

func (d *contractGenerator) schema(depth int) string {
	inner := func() string { return d.apart(func(d *contractGenerator) string { return d.schema(depth + 1) }) }
	kind := d.below(8)
	if depth == 0 {
		kind = 0
	} else if depth > 2 {
		kind = 4 + kind%4
	}
	switch kind {
	case 0, 1:
		return "{" + joined(`"type": "object"`, `"properties": `+d.members(`%q: %s`, depth, (*contractGenerator).schema),
			d.one("", "", `"required": ["a"]`, `"required": []`, `"required": ["a", "b"]`, `"required": ["b", "a"]`),
			d.one("", "", `"additionalProperties": true`, `"additionalProperties": false`, `"additionalProperties": `+inner()),
			d.one("", "", "", "", "", "", `"minProperties": 1`, `"maxProperties": 1`, `"patternProperties": {"^c": `+inner()+"}")) + "}"
	case 2:
		return "{" + joined(`"type": "array"`, d.one("", `"items": `+inner()), d.one("", "", `"uniqueItems": true`, `"minItems": 1`, `"maxItems": 1`)) + "}"
	case 3:
		return d.one(`{"anyOf": [`+inner()+", "+inner()+"]}", `{"allOf": [`+inner()+", "+inner()+"]}", `{"oneOf": [`+inner()+", "+inner()+"]}", `{"not": `+inner()+"}")
	case 4:
		return "{" + joined(`"type": `+d.one(`"integer"`, `"number"`, `["integer", "null"]`), d.one("", "", `"minimum": 1`, `"maximum": 1`, `"exclusiveMinimum": 1`, `"multipleOf": 2`)) + "}"
	case 5:
		return "{" + joined(`"type": `+d.one(`"string"`, `["string", "null"]`, `["string", "array"]`), d.one("", "", `"minLength": 2`, `"maxLength": 1`, `"pattern": "x"`, `"format": "date"`)) + "}"
	case 6:
		return d.one(`{"enum": [1, "x"]}`, `{"enum": ["x", null]}`, `{"const": 2}`, `{"enum": [[1], {}]}`, `{"enum": [[], {}]}`)
	}
	return d.one("{}", "true", "false", `{"type": "boolean"}`)
}

func (d *contractGenerator) field(depth int) string {
	inner := func() string { return d.apart(func(d *contractGenerator) string { return d.field(depth + 1) }) }
	rules := []string{
		"type: integer", "type: number, min: 1", "type: int32, max: 1", "type: string", "type: string, max_length: 1", "type: date", "type: any",
		"type: [string, integer]", "type: string, enum: [x]", "type: timestamp, format: unix_s", "type: object", "type: array",
		"type: decimal", "type: decimal, scale: 0", "type: decimal, min: 1", "type: decimal, enum: [1]", "type: [string, number], enum: [1]", "type: [string, number]",
		"type: bytes", "type: bytes, max_length: 1", "type: timestamp", "type: timestamp, format: iso8601", "type: timestamp, format: unix_ns",
	}
	if depth < 3 {
		rules = append(rules, "type: array, items: "+inner(), "type: map, values: "+inner(), "type: object, fields: "+d.members("%s: %s", depth, (*contractGenerator).field))
	}
	return "{" + joined(d.one(rules...), d.one("", "nullable: false", "nullable: true", "nullable: true", "nullable: true"), d.one("", "", "", "", "", "", "", "aliases: [d]")) + "}"
}

func (d *contractGenerator) contract() string {
	policy := d.one("allow", "allow", "forbid", "strip")
	payload := d.one("schema: "+d.apart(func(d *contractGenerator) string { return d.schema(0) }), "fields: "+d.members("%s: %s", 0, (*contractGenerator).field))
	return "topic: t\nversion: 1\nowner: o\npolicy: {unknown_fields: " + policy + "}\n" + payload + "\n"
}

func anyRecord(r *rand.Rand, depth int) string {
	switch kind := r.IntN(10); {
	case depth == 0, kind < 2 && depth < 3:
		var members []string
		for _, name := range []string{"a", "b", "c", "d"} {
			if r.IntN(5) < 2 {
				members = append(members, fmt.Sprintf("%q: %s", name, anyRecord(r, depth+1)))
			}
		}
		return "{" + joined(members...) + "}"
	case kind == 2 && depth < 3:
		item := anyRecord(r, depth+1)
		return []string{"[]", "[" + item + "]", "[" + item + "," + item + "]"}[r.IntN(3)]
	}
	scalars := []string{
		"0", "1", "2", "1.5", "9000000000000", `"x"`, `"yy"`, `"2026-01-01"`, "null", "true",
		`"1"`, `"0.5"`, `"QUJD"`, `"2026-01-01T00:00:00Z"`, `"2026-01-01T00:00:00+02"`,
	}
	return scalars[r.IntN(len(scalars))]
}

// A change with Unless assumes that producers send no undeclared keys, so it is tested only on records without them.
func TestCompareNeverHidesARecordThatWouldStopPassing(t *testing.T) {
	t.Parallel()
	claims := map[string]int{}
	for seed := range uint64(*pairs) {
		r := rand.New(rand.NewPCG(seed, 13))
		choices := make([]int, 211)
		for i := range choices {
			choices[i] = r.IntN(1 << 20)
		}
		edited := slices.Clone(choices)
		for range 1 + r.IntN(12) {
			edited[r.IntN(len(edited))] = r.IntN(1 << 20)
		}
		texts := [2]string{(&contractGenerator{choices: choices}).contract(), (&contractGenerator{choices: edited}).contract()}
		var contracts [2]*contract.Contract
		var validators [2]*Validator
		for i, text := range texts {
			if c, _, err := contract.Parse("c.yaml", []byte(text)); err == nil {
				contracts[i] = c
				validators[i], _ = Compile(c, Options{UnknownFields: c.Policy.UnknownFields}) // A contract that does not load is skipped.
			}
		}
		if texts[0] == texts[1] || validators[0] == nil || validators[1] == nil {
			continue
		}
		changes := contract.Compare(contracts[0], contracts[1])
		if slices.ContainsFunc(changes, func(c contract.Change) bool { return c.BreaksProducers }) {
			continue
		}
		conditional := slices.ContainsFunc(changes, func(c contract.Change) bool { return c.Unless != "" })
		for range 300 {
			record := anyRecord(r, 0)
			var before, after Result
			passed, passes := validators[0].Validate([]byte(record), &before), validators[1].Validate([]byte(record), &after)
			if passed && !passes && (!conditional || before.Unknown == 0) || len(changes) == 0 && passed != passes {
				listed, _ := json.Marshal(changes) // Plain data always encodes.
				t.Fatalf("seed %d: %s passed: %t, and passes: %t, yet the changes are %s\n%s\n%s", seed, record, passed, passes, listed, texts[0], texts[1])
			}
			if passed {
				claims[fmt.Sprint("with changes: ", len(changes) > 0)]++
			}
		}
	}
	t.Log(claims)
	if claims["with changes: true"] < *pairs || claims["with changes: false"] == 0 {
		t.Error("too few records pass for the test to show anything")
	}
}
