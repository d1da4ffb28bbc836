package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
	"contractgateway/internal/format/schema"
)

// In Avro and Protobuf, each event type is a record or a message of its own.

const oneAtATime = "export each event type by itself, with --event NAME"

// ownSource returns the text of a contract's own schema, or nil unless it has one in the export's format.
func (e *writerExporter) ownSource(s *contract.Schema) *schema.Source {
	if e.c.Format != e.format || s == nil || s.Writer == nil {
		return nil
	}
	source := &s.Writer.File.Source
	at := cmp.Or(e.eventNode(), e.source)
	e.warn(at.Get("discovered"), "the discovered fields are not in the schema")
	if e.format == contract.FormatAvro && e.event != "" {
		return source // The union of the event types takes in their imports.
	}
	for _, reference := range source.References {
		e.warn(at.Get("schema"), "the schema also needs its import "+text.Quote(reference.Name)+", which is not in the export")
	}
	return source
}

// nameEvents names the record or message of each event type, as `schema_name` expects it if the language allows that.
// Protobuf has one package for a whole file, so there the names lose the namespace that they share.
func (e *writerExporter) nameEvents() (namespace string) {
	e.eventTypes = map[string]string{}
	if e.format == contract.FormatProtobuf {
		first := e.c.Events[0].Name
		namespace = first[:strings.LastIndexByte(first, '.')+1]
	}
	elsewhere := func(event *contract.Event) bool { return !strings.HasPrefix(event.Name, namespace) }
	if !e.c.EventType.SchemaName || !qualifiedName.MatchString(namespace+"A") || slices.ContainsFunc(e.c.Events, elsewhere) {
		namespace = ""
	}
	for _, event := range e.c.Events {
		name := strings.TrimPrefix(event.Name, namespace)
		allowed := identifier.MatchString(name) || e.format == contract.FormatAvro && qualifiedName.MatchString(name)
		if e.c.EventType.SchemaName && allowed {
			e.eventTypes[event.Name], e.typeNames[name] = name, true
		}
	}
	for _, event := range e.c.Events {
		if e.eventTypes[event.Name] != "" {
			continue
		}
		e.eventTypes[event.Name] = e.newTypeName(event.Name)
		if e.c.EventType.SchemaName && event.Schema == nil {
			e.warn(e.source.Get("events").Get(event.Name), e.language+" does not allow this name here, so it becomes "+
				text.Quote(e.eventTypes[event.Name])+", which `schema_name` does not take for this event type")
		}
	}
	return strings.TrimSuffix(namespace, ".")
}

// avroEvents returns a union of the event types' records, or the schema of the only one.
func (e *writerExporter) avroEvents() (*yaml.Node, error) {
	e.nameEvents()
	var sources []schema.Source
	for _, one := range e.byEvent() {
		source := e.ownSource(one.Schema)
		if source == nil {
			source = &schema.Source{Text: string(appendJSON(nil, e.avroType("", one.Root)))}
		}
		if !slices.ContainsFunc(sources, func(other schema.Source) bool { return other.Text == source.Text }) {
			sources = append(sources, *source)
		}
	}
	union, err := joinAvro(sources)
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s: %w", e.c.File, err), oneAtATime)
	}
	return union, nil
}

// sharedProto returns the .proto file that declares the messages of all event types, or "" if none has its own.
// Separate files cannot be joined without a risk to their packages and imports.
func (e *writerExporter) sharedProto() (string, error) {
	var texts []string
	for _, one := range e.byEvent() {
		texts = append(texts, cmp.Or(e.ownSource(one.Schema), &schema.Source{}).Text)
	}
	if len(slices.Compact(texts)) > 1 {
		return "", hint.With(errors.New(e.c.File+": the event types do not share one .proto file"), oneAtATime)
	}
	return texts[0], nil
}

// eventsOfUnion returns the `events` for an Avro schema that is a union of several records, or else nil.
func eventsOfUnion(writer *schema.Schema) *yaml.Node {
	branches := writer.Root.Branches
	file, err := yamlfile.Parse("", []byte(writer.File.Source.Text))
	if err != nil || len(branches) < 2 || slices.ContainsFunc(branches, func(t *schema.Type) bool { return t.Kind != schema.Record }) {
		return nil
	}
	var full []string
	for _, branch := range branches {
		full = append(full, branch.Name)
	}
	names := newAvroNames()
	var events out.Map
	for i, name := range shortNames(full) {
		clear(names.written)
		var m out.Map
		m.Set("description", out.Text(branches[i].Doc))
		m.Set("schema", names.copy(file.Root.List()[i], ""))
		events.Set(name, m.Node())
	}
	return events.Node()
}

// shortNames returns the names without their namespaces, or in full if two would be the same.
func shortNames(full []string) (names []string) {
	for _, name := range full {
		names = append(names, name[strings.LastIndexByte(name, '.')+1:])
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return full
	}
	return names
}

// splitMessages returns the top-level messages of a .proto file that no other message uses, and then the rest.
func splitMessages(file *schema.File) (free, parts []string) {
	used, seen := map[string]bool{}, map[*schema.Type]bool{}
	var visit func(t, holder *schema.Type)
	visit = func(t, holder *schema.Type) {
		if t == nil {
			return
		}
		if holder != nil && holder.Name != t.Name && !strings.HasPrefix(holder.Name, t.Name+".") {
			used[t.Name] = true
		}
		visit(t.Elem, holder)
		if seen[t] {
			return
		}
		seen[t] = true
		for _, f := range t.Fields {
			visit(f.Type, t)
		}
	}
	for _, message := range file.Schemas {
		visit(message.Root, nil)
	}
	for _, message := range file.Schemas {
		if used[message.Root.Name] {
			parts = append(parts, message.Root.Name)
		} else {
			free = append(free, message.Root.Name)
		}
	}
	return free, parts
}

// OnlyEvent returns a copy of c with just one of its event types.
func OnlyEvent(c *contract.Contract, name string) (*contract.Contract, error) {
	event, err := c.FindEvent(name)
	if err != nil {
		return nil, err
	}
	one := *c
	one.Events = []*contract.Event{event}
	return &one, nil
}
