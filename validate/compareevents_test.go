package validate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
)

func (d *contractGenerator) part() string {
	return "{" + joined(d.one("type: string", "type: integer", "type: [string, integer]", "type: [string, integer], enum: [1]", "type: integer, enum: [1]",
		"type: bytes", "type: bytes, max_length: 1", "type: decimal", "type: date", "type: string, max_length: 1", "type: boolean"),
		d.one("", "nullable: true", "nullable: true"), d.one("", "", "null_values: [x]")) + "}"
}

// withNullValues draws a field that nearly every record passes, so that its null values decide.
func (d *contractGenerator) withNullValues() string {
	return "{" + joined(d.one("type: any", "type: [string, number]", "type: string, min_length: 2", "type: number, min: 1", "type: string, format: email"),
		d.one("nullable: true", "nullable: true", "max_null: 5%", ""), d.one("", "null_values: [x]", "null_values: [0]", "null_values: [0, x, yy]")) + "}"
}

// union draws a JSON Schema whose branches differ in the constant k.
func (d *contractGenerator) union() string {
	var branches []string
	for _, name := range []string{"p", "q", "r"} {
		branch := d.apart(func(d *contractGenerator) string {
			rest := d.one("{}", d.apart(func(d *contractGenerator) string { return d.schema(0) }), `{"properties": {"a": {"$ref": "#"}}}`, `{"$ref": "#/$defs/even"}`)
			rest = strings.Replace(rest, `"properties": {"`, `"properties": {"k": true, "`, 1)
			return "{" + joined(d.one(`"type": "object"`, `"type": "object"`, ""), d.one(`"required": ["k"]`, `"required": ["k"]`, ""),
				`"properties": {"k": {"const": "`+name+`"}}, "allOf": [`+rest+"]") + "}"
		})
		if d.below(6) > 0 || name == "p" {
			branches = slices.Insert(branches, d.below(len(branches)+1), branch)
		}
	}
	return "{" + joined(`"$defs": {"even": {"properties": {"b": {"multipleOf": 2}}}}`, d.one("", "", "", `"unevaluatedProperties": false`, `"maxProperties": 2`),
		`"`+d.one("oneOf", "oneOf", "anyOf")+`": [`+joined(branches...)+"]") + "}"
}

func (d *contractGenerator) eventContract() string {
	text := "topic: t\nversion: 1\nowner: o\npolicy: {unknown_fields: " + d.one("allow", "allow", "allow", "forbid", "strip") + "}\n"
	text += d.one("", "", "key: "+d.apart((*contractGenerator).part)+"\n") + d.one("", "", "headers: {h: "+d.apart((*contractGenerator).part)+"}\n")
	common := "fields: {k: " + d.one("string", "string", "{type: string, enum: [p, q, r]}") + ", a: " + d.apart((*contractGenerator).withNullValues) + "}\n" +
		d.one("", "", "rules: {r: has(value.a)}\n", "rules: {r: {require: has(value.a), max_failing: 1%}}\n")
	var events []string
	for _, name := range []string{"p", "q", "r"} {
		own := d.one("{}", "{fields: {b: "+d.apart((*contractGenerator).withNullValues)+"}}", "{fields: {c: "+d.apart(func(d *contractGenerator) string { return d.field(2) })+"}}")
		events = append(events, d.one(name+": "+own, name+": "+own, name+": "+own, ""))
	}
	listed := "event_type: " + d.one("{field: k}", "{field: k}", "{header: e}") + "\nevents: {" + joined(events...) + "}\n"
	union := "schema: " + d.apart((*contractGenerator).union)
	return text + d.one(common, common+listed, common+listed, union, union)
}

func anyEventRecord(r *rand.Rand) (record Record, isTyped bool) {
	one := func(texts ...string) []byte {
		at := r.IntN(len(texts) + 1)
		if at == len(texts) {
			return nil
		}
		return []byte(texts[at])
	}
	value, name := anyRecord(r, 0), one("p", "p", "q", "q", "r", "s")
	if name != nil {
		value = "{" + joined(fmt.Sprintf(`"k": %q`, name), value[1:len(value)-1]) + "}"
	}
	texts := []string{"1", "x", "yy", "2026-01-01", "true", "1.5", "\xff"}
	record = Record{Key: one(texts...), Value: []byte(value), Headers: []Header{{[]byte("e"), one("p", "q", "r")}, {[]byte("h"), one(texts...)}}}
	record.Headers = record.Headers[:1+r.IntN(2)]
	return record, name != nil
}

func drawChoices(r *rand.Rand) []int {
	choices := make([]int, 211)
	for i := range choices {
		choices[i] = r.IntN(1 << 20)
	}
	return choices
}

// A record is passed over only if it is the very case that a change's Unless describes.
func TestCompareOfEventsAndKeysNeverHidesARecordThatWouldStopPassing(t *testing.T) {
	t.Parallel()
	claims := 0
	for seed := range uint64(*pairs) {
		r := rand.New(rand.NewPCG(seed, 16))
		choices := drawChoices(r)
		edited := slices.Clone(choices)
		for range 1 + r.IntN(20) {
			edited[r.IntN(len(edited))] = r.IntN(1 << 20)
		}
		texts := [2]string{(&contractGenerator{choices: choices}).eventContract(), (&contractGenerator{choices: edited}).eventContract()}
		was, _, oldErr := contract.Parse("c.yaml", []byte(texts[0]))
		now, _, newErr := contract.Parse("c.yaml", []byte(texts[1]))
		if texts[0] == texts[1] || oldErr != nil || newErr != nil {
			continue
		}
		changes := contract.Compare(was, now)
		if slices.ContainsFunc(changes, func(c contract.Change) bool { return c.BreaksProducers }) {
			continue
		}
		unless := func(words string) bool {
			return slices.ContainsFunc(changes, func(c contract.Change) bool { return strings.Contains(c.Unless, words) })
		}
		old, next := mustCompileEvents(t, was), mustCompileEvents(t, now)
		for range 200 {
			record, isTyped := anyEventRecord(r)
			var before, after Result
			passed, passes := old.ValidateRecord(record, &before), next.ValidateRecord(record, &after)
			if passed && len(changes) > 0 {
				claims++
			}
			excused := unless("key") && before.Unknown > 0 || unless("records without") && !isTyped || unless("that header") && len(record.Headers) > 1 ||
				unless("fail the rule") && !passes && after.Violations[0].Code == CodeRule
			if passed && !passes && !excused || len(changes) == 0 && passed != passes {
				listed, _ := json.Marshal(changes) // Plain data always encodes.
				t.Fatalf("seed %d: %q passed: %t, and has %v, yet the changes are %s\n%s\n%s", seed, record, passed, after.Violations, listed, texts[0], texts[1])
			}
		}
	}
	if claims < *pairs {
		t.Errorf("only %d records pass, too few for the test to show anything", claims)
	}
}

func mustCompileEvents(t *testing.T, c *contract.Contract) *Validator {
	t.Helper()
	v, err := Compile(c, Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, c.YAML())
	}
	return v
}

func TestTheBranchesOfASchemaAcceptWhatTheWholeSchemaDoes(t *testing.T) {
	t.Parallel()
	passed := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 17))
		text := "topic: t\nversion: 1\nowner: o\nschema: " + (&contractGenerator{choices: drawChoices(r)}).union()
		c, _, err := contract.Parse("c.yaml", []byte(text))
		if err != nil || len(c.Events) == 0 {
			continue
		}
		whole := *c
		whole.EventType, whole.Events, whole.EventsFromSchema = contract.EventType{}, nil, false
		byEvent, asOne := mustCompileEvents(t, c), mustCompileEvents(t, &whole)
		for range 100 {
			record, isTyped := anyEventRecord(r)
			var got, want Result
			if byEvent.Validate(record.Value, &got) != asOne.Validate(record.Value, &want) {
				t.Fatalf("seed %d: %s has %v by event, and %v as a whole\n%s", seed, record.Value, got.Violations, want.Violations, text)
			}
			if isTyped && slices.ContainsFunc(got.Violations, func(v Violation) bool { return v.Field == "" && strings.Contains(v.Message, "branch") }) {
				t.Fatalf("seed %d: the violation of %s names no field: %v\n%s", seed, record.Value, got.Violations, text)
			}
			if len(got.Violations) == 0 {
				passed++
			}
		}
	}
	if passed < 3000 {
		t.Errorf("only %d records pass", passed)
	}
}
