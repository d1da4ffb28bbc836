package convert

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
	"contractgateway/internal/format/jsonschema"
)

// eventSchemas returns a union with one branch for each event type. If a field tells them apart, it is a oneOf
// whose branches differ in that field's constant.
func (e *exporter) eventSchemas() *mapping {
	keyword := "oneOf"
	if e.c.EventType.Field == "" {
		keyword = "anyOf"
		e.warn(e.source.Get("event_type"), "a JSON Schema cannot see "+e.c.EventType.String()+", so a record may match any event type")
	}
	var branches []*yaml.Node
	for name, one := range e.byEvent() {
		var branch mapping
		branch.set("title", out.Quoted(name))
		fields := e.schema("", one.Root)
		for _, key := range fields.keys {
			branch.set(key, fields.values[key])
		}
		if e.c.Event(name).Description != "" {
			branch.set("description", out.Quoted(e.c.Event(name).Description))
		}
		if one.Schema != nil && !one.Schema.Lowered {
			branch.set("allOf", list(e.embedded(one.Schema.Document, fmt.Sprintf("#/%s/%d/allOf/0", keyword, len(branches)))))
		}
		branches = append(branches, branch.node())
	}
	var m mapping
	m.set(keyword, list(branches...))
	return &m
}

// embedded returns an event's own JSON Schema as a part of the export, at the given JSON pointer.
func (e *exporter) embedded(document json.RawMessage, pointer string) *yaml.Node {
	var schema mapping
	loaded, err := jsonschema.Load(document, nil)
	var file *yamlfile.File
	if err == nil {
		rebase(loaded.Root, pointer)
		file, err = yamlfile.Parse("", loaded.Root.JSON())
	}
	if err != nil || file.Root.Get("$schema") != nil && !strings.Contains(textOf(file.Root.Get("$schema")), "2020-12") {
		e.warn(e.eventNode().Get("schema"), "this schema is not of draft 2020-12, so its rules that fields cannot express are dropped")
		return schema.node()
	}
	schema.overlay(file.Root, "$schema", "$id", "$anchor", "$dynamicAnchor")
	return schema.node()
}

// rebase makes each $ref of a bundled schema start from pointer.
func rebase(v *jsonschema.Value, pointer string) {
	if v.Target != nil {
		ref := v.Get("$ref")
		ref.Scalar = pointer + strings.TrimPrefix(ref.Text(), "#")
	}
	for _, inner := range v.Elems {
		rebase(inner, pointer)
	}
}

// withNullValues lets the schema m accept the values that f counts as missing, or refuse them if f may not be null.
func withNullValues(m *mapping, f *contract.Field) *mapping {
	values := pair("enum", out.List(f.NullValues, out.JSON))
	switch {
	case values == nil:
	case f.MayBeNull():
		var either mapping
		either.set("anyOf", list(m.node(), values))
		return &either
	default:
		m.set("not", values)
	}
	return m
}

// eventsWithoutPayloads returns a contract's `events` without the keys that describe their records, or nil.
func eventsWithoutPayloads(events *yamlfile.Node) *yaml.Node {
	var kept out.Map
	for _, event := range events.Entries() {
		var m mapping
		m.overlay(event, "fields", "schema", "max_null", "null_values", "aliases", "discovered")
		kept.Set(event.Key().Text(), m.node())
	}
	return kept.Node()
}
