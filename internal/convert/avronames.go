package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/schema"
)

// avroNames copies Avro types so that each named type is defined exactly once, at its first use. That is what
// joins several schemas into one union, and what splits a union into schemas that stand alone.
type avroNames struct {
	definitions map[string]avroDefinition
	// written holds the names that the schema at hand has defined.
	written map[string]bool
	// clashes lists the names that two different types have.
	clashes []string
}

// avroDefinition is a named type, and the namespace of the types inside it.
type avroDefinition struct {
	node      *yamlfile.Node
	namespace string
}

func newAvroNames() *avroNames {
	return &avroNames{definitions: map[string]avroDefinition{}, written: map[string]bool{}}
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// copy copies a type that lies in the given namespace.
func (a *avroNames) copy(n *yamlfile.Node, namespace string) *yaml.Node {
	switch {
	case n.Kind() == yamlfile.KindList:
		return out.List(append([]*yamlfile.Node{}, n.List()...), func(branch *yamlfile.Node) *yaml.Node { return a.copy(branch, namespace) })
	case n.Kind() != yamlfile.KindMap:
		name := fullName(textOf(n), namespace)
		if a.definitions[name].node == nil {
			return copied(n)
		}
		return a.define(name)
	case !slices.Contains([]string{"record", "error", "enum", "fixed"}, textOf(n.Get("type"))):
		return a.members(n, namespace).node()
	}
	if n.Get("namespace") != nil {
		namespace = textOf(n.Get("namespace"))
	}
	name := fullName(textOf(n.Get("name")), namespace)
	known := a.definitions[name].node
	if known == nil {
		a.definitions[name] = avroDefinition{n, name[:max(0, strings.LastIndexByte(name, '.'))]}
	} else if !sameValue(known, n) {
		a.clashes = append(a.clashes, name)
	}
	return a.define(name)
}

// define returns a named type's definition the first time, and then its name.
func (a *avroNames) define(name string) *yaml.Node {
	if a.written[name] {
		return out.Quoted(name)
	}
	a.written[name] = true
	definition := a.definitions[name]
	m := a.members(definition.node, definition.namespace)
	if definition.namespace != "" && !strings.Contains(textOf(definition.node.Get("name")), ".") {
		m.set("namespace", out.Quoted(definition.namespace))
	}
	return m.node()
}

// members copies the attributes of a type or of a record's field.
func (a *avroNames) members(n *yamlfile.Node, namespace string) *mapping {
	var m mapping
	for _, entry := range n.Entries() {
		key := entry.Key().Text()
		switch {
		case key == "type" || key == "items" || key == "values":
			m.set(key, a.copy(entry, namespace))
		case key == "fields" && entry.Kind() == yamlfile.KindList:
			m.set(key, out.List(append([]*yamlfile.Node{}, entry.List()...), func(field *yamlfile.Node) *yaml.Node { return a.members(field, namespace).node() }))
		default:
			m.set(key, copied(entry))
		}
	}
	return &m
}

// JoinAvro returns one schema that needs no imports: that of the only writer, or else a union of the writers' records.
func JoinAvro(writers []*schema.Schema) (string, error) {
	var sources []schema.Source
	for _, writer := range writers {
		sources = append(sources, writer.File.Source)
	}
	joined, err := joinAvro(sources)
	if err != nil {
		return "", err
	}
	return string(appendJSON(nil, joined)), nil
}

func joinAvro(sources []schema.Source) (*yaml.Node, error) {
	names := newAvroNames()
	read := func(text string) (*yaml.Node, error) {
		file, err := yamlfile.Parse("the Avro schema", []byte(text))
		if err != nil {
			return nil, err
		}
		return names.copy(file.Root, ""), nil
	}
	for _, source := range sources {
		for _, reference := range source.References {
			_, err := read(reference.Text)
			if err != nil {
				return nil, err
			}
		}
	}
	clear(names.written)
	var branches []*yaml.Node
	for _, source := range sources {
		branch, err := read(source.Text)
		if err != nil {
			return nil, err
		}
		branches = append(branches, branch)
	}
	if len(branches) == 1 {
		return branches[0], nil
	}
	if names.clashes != nil {
		return nil, errors.New("the event types define " + text.Quote(names.clashes[0]) + " in different ways, so one union cannot hold them")
	}
	union := list(branches...)
	_, err := avro.Parse(schema.Source{Format: schema.Avro, Text: string(appendJSON(nil, union))})
	if err != nil {
		return nil, fmt.Errorf("one union cannot hold the event types: %w", err)
	}
	return union, nil
}
