// Package avrogen draws random Avro schemas and records for property tests.
// It shares no code with the packages that it tests, and twmb/avro encodes its records.
package avrogen

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"
	"pgregory.net/rapid"
)

// Schema is a random schema, from which records can be drawn.
type Schema struct {
	Text   string
	Oracle *avro.Schema
	root   *node
}

// Record is one value of a Schema, in Avro without any framing and in canonical JSON.
type Record struct {
	Payload, JSON []byte
}

// node is a type. Its draw returns a value for the encoder, and one for encoding/json.
// Values stop growing when room is used up.
type node struct {
	text string
	// branch is the type's name in a union.
	branch string
	draw   func(t *rapid.T, room int) (native, canonical any)
}

// Any draws a schema whose root is of any type.
func Any(t *rapid.T) *Schema { return finish(t, new(generator).anyType(t, 3)) }

// OfRecord draws a schema whose root is a record, with fields named f0, f1 and so on.
func OfRecord(t *rapid.T) *Schema { return finish(t, new(generator).record(t, 3)) }

func finish(t *rapid.T, root *node) *Schema {
	oracle, err := avro.Parse(root.text)
	if err != nil {
		t.Fatalf("%s: %v", root.text, err)
	}
	return &Schema{Text: root.text, Oracle: oracle, root: root}
}

// Record draws a valid record.
func (s *Schema) Record(t *rapid.T) Record {
	native, canonical := s.root.draw(t, 5)
	payload, err := s.Oracle.Encode(&native)
	if err != nil {
		t.Fatalf("%s: %v", s.Text, err)
	}
	text, err := json.Marshal(canonical)
	if err != nil {
		t.Fatal(err)
	}
	return Record{Payload: payload, JSON: text}
}

type generator struct {
	names int
	// records holds the records so far, including unfinished ones, so that a union can be recursive.
	records []*node
}

func (g *generator) name() string {
	g.names++
	return fmt.Sprintf("gen.T%d", g.names)
}

func (g *generator) anyType(t *rapid.T, depth int) *node {
	if depth > 0 && rapid.IntRange(0, 3).Draw(t, "union") == 3 {
		return g.union(t, depth)
	}
	return g.single(t, depth)
}

// single draws any type but a union.
func (g *generator) single(t *rapid.T, depth int) *node {
	if depth <= 0 || rapid.Bool().Draw(t, "scalar") {
		return scalar(t, g.name())
	}
	switch rapid.IntRange(0, 2).Draw(t, "container") {
	case 0:
		return g.record(t, depth)
	case 1:
		return arrayOf(g.anyType(t, depth-1))
	}
	return mapOf(g.anyType(t, depth-1))
}

func (g *generator) record(t *rapid.T, depth int) *node {
	name := g.name()
	fields := make([]*node, rapid.IntRange(0, 5).Draw(t, "fields"))
	draw := func(t *rapid.T, room int) (any, any) {
		native, canonical := map[string]any{}, map[string]any{}
		for i, field := range fields {
			key := fmt.Sprint("f", i)
			native[key], canonical[key] = field.draw(t, room-1)
		}
		return native, canonical
	}
	g.records = append(g.records, &node{`"` + name + `"`, name, draw})
	texts := make([]string, len(fields))
	for i := range fields {
		fields[i] = g.anyType(t, depth-1)
		texts[i] = fmt.Sprintf(`{"name":"f%d","type":%s}`, i, fields[i].text)
	}
	return &node{fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(texts, ",")), name, draw}
}

// union draws null and one or two other branches, with null in any position.
func (g *generator) union(t *rapid.T, depth int) *node {
	var branches []*node
	if len(g.records) > 0 && rapid.Bool().Draw(t, "reuse") {
		branches = append(branches, rapid.SampledFrom(g.records).Draw(t, "record"))
	}
	other := g.single(t, depth-1)
	if other != null {
		branches = append(branches, other)
	}
	branches = slices.Insert(branches, rapid.IntRange(0, len(branches)).Draw(t, "null"), null)
	var texts []string
	for _, branch := range branches {
		texts = append(texts, branch.text)
	}
	return &node{text: "[" + strings.Join(texts, ",") + "]", draw: func(t *rapid.T, room int) (any, any) {
		branch := branches[rapid.IntRange(0, len(branches)-1).Draw(t, "branch")]
		if room <= 0 || branch == null {
			return nil, nil
		}
		native, canonical := branch.draw(t, room)
		return map[string]any{branch.branch: native}, canonical
	}}
}

func arrayOf(item *node) *node {
	return &node{`{"type":"array","items":` + item.text + `}`, "array", func(t *rapid.T, room int) (any, any) {
		size := rapid.IntRange(0, 3).Draw(t, "items")
		native, canonical := make([]any, size), make([]any, size)
		for i := range size {
			native[i], canonical[i] = item.draw(t, room-1)
		}
		return native, canonical
	}}
}

func mapOf(value *node) *node {
	return &node{`{"type":"map","values":` + value.text + `}`, "map", func(t *rapid.T, room int) (any, any) {
		native, canonical := map[string]any{}, map[string]any{}
		for _, key := range rapid.SliceOfN(rapid.String(), 0, 3).Draw(t, "keys") {
			native[key], canonical[key] = value.draw(t, room-1)
		}
		return native, canonical
	}}
}
