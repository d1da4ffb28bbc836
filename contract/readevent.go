package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
	"contractgateway/internal/format/schema"
)

// besideSchemaKeys are the keys that say, by path, what a schema has no keyword for.
var besideSchemaKeys = []string{"max_null", "null_values", "aliases", "discovered"}

// events reads `event_type` and `events`. The contract's own schema may have given it events already.
func (r *reader) events(n *yamlfile.Node) {
	c, typeNode, list := r.c, n.Get("event_type"), n.Get("events")
	if !c.EventsFromSchema && (typeNode != nil || list != nil) {
		c.EventType = r.eventType(n.Require("event_type", "say what tells the events apart, as in `event_type: {field: type}`"))
		list = n.Require("events", "list every event type, because a discriminator must have a bounded set of values")
		if len(list.Entries()) == 0 {
			list.Fail("`events` lists no event type, so no record can pass", "indent the types under it, as in `placed: {fields: {total: decimal}}`")
		}
	}
	fields := 0
	for i, entry := range list.Entries() {
		if i == MaxEvents {
			entry.Key().Fail(fmt.Sprintf("the contract has more than %d event types", MaxEvents), "tell events apart by their kind, and not by an id")
			return
		}
		e := c.Event(entry.Key().Name())
		switch {
		case e == nil && c.EventsFromSchema:
			entry.Key().Fail("the schema has no event type "+entry.Key().Shown(), text.Suggest(entry.Key().Name(), c.eventNames()))
			continue
		case e == nil:
			e = &Event{Name: entry.Key().Name()}
			c.Events = append(c.Events, e)
		}
		r.event(e, entry, typeNode)
		fields += c.ForEvent(e).weight()
		if fields > maxEventFields && !c.EventsFromSchema {
			entry.Key().Fail(fmt.Sprintf("the event types have more than %d fields in all, since each has its own copy of the common fields and rules", maxEventFields),
				"move the fields and rules that few types need under those types, or split the topic")
			return
		}
	}
}

// weight measures the memory that the validator of a contract without event types takes, in fields. A rule takes
// about as much as ten fields, and a field as much as ten values of an enum.
func (c *Contract) weight() int {
	fields, values := 10*len(c.Rules), 0
	c.Root.Walk(func(_ string, f *Field) { fields, values = fields+1, values+len(f.Enum)+len(f.NullValues) })
	return fields + values/10
}

func (c *Contract) eventNames() (names []string) {
	for _, e := range c.Events {
		names = append(names, e.Name)
	}
	return names
}

func (r *reader) eventType(n *yamlfile.Node) (t EventType) {
	const choices = "write `{field: type}`, `{header: ce_type}` or `schema_name`"
	switch {
	case n == nil:
	case n.Kind() == yamlfile.KindText && n.Text() == "schema_name":
		t.SchemaName = true
		if !r.c.Format.Binary() || r.c.Framing == FramingNone {
			n.Fail("only an Avro or Protobuf record with a schema id has a schema's name", "write `{field: type}` or `{header: ce_type}`")
		}
	case n.Kind() != yamlfile.KindMap || len(n.Only("field", "header").Entries()) != 1:
		n.Fail("`event_type` must name one field, one header or the schema's name", choices)
	default:
		t.Field, t.Header = n.Get("field").Name(), n.Get("header").Name()
		if r.c.Format == FormatOpaque {
			failIfOpaque(n.Get("field"))
		}
		if r.c.Format.Binary() && r.c.Framing == FramingNone && t.Field != "" && r.c.Schema == nil {
			n.Fail("with `framing: none`, nothing says which event's schema can read the field",
				"write `{header: ce_type}`, or give the contract one `schema` for all events")
		}
	}
	return t
}

// event reads one entry of `events` into e.
func (r *reader) event(e *Event, n, typeNode *yamlfile.Node) {
	n.Only(append([]string{"description", "fields", "schema", "message", "imports", "freshness", "rules"}, besideSchemaKeys...)...)
	e.Description = n.Get("description").Text()

	// The event is read as a small contract of its own.
	own := *r.c
	own.Root, own.Schema, own.Events = e.Root, e.Schema, nil
	part := &reader{file: r.file, dir: r.dir, c: &own, types: r.types}
	part.eventPayload(n, r.c)
	e.Root, e.Schema = own.Root, own.Schema
	r.schemaErr, r.schemaWarnings = errors.Join(r.schemaErr, part.schemaErr), append(r.schemaWarnings, part.schemaWarnings...)

	whole := &reader{file: r.file, c: r.c.ForEvent(&Event{Root: e.Root, Schema: e.Schema})}
	if r.c.EventType.Field != "" && !r.c.EventsFromSchema && r.c.Format != FormatOpaque {
		e.Value = whole.eventValue(n.Key(), typeNode.Get("field"))
	}
	for _, header := range r.c.Headers {
		if header.Name == r.c.EventType.Header && header.Types == TypeString {
			refuseImpossibleName(n.Key(), typeNode.Get("header"), header, text.JSON(e.Name))
		}
	}
	if r.c.EventType.SchemaName {
		r.refuseSameSchemaName(e, n.Key())
	}
	e.Freshness = whole.freshness(n.Get("freshness"))
	e.Rules = readRules(n.Get("rules"), r.c.Rules)
}

// eventPayload reads what describes the records of one event type. parent is the whole contract.
func (r *reader) eventPayload(n *yamlfile.Node, parent *Contract) {
	fields, schema := n.Get("fields"), n.Get("schema")
	r.refuseStraySchemaKeys(n)
	switch {
	case parent.Schema != nil:
		for _, extra := range []*yamlfile.Node{fields, schema} {
			extra.Key().Fail("the contract's `schema` already describes every event", "remove "+extra.Key().Shown()+", or move the schema under each event")
		}
		if r.c.Schema == nil {
			r.c.Root, r.c.Schema = parent.Root.clone(), parent.Schema
			if parent.EventType.SchemaName {
				r.chooseBranch(n.Key())
			}
		}
		r.besideSchema(n)
	case schema != nil && parent.Root != nil && len(parent.Root.Fields) > 0:
		schema.Key().Fail("an event's `schema` describes its whole record, so the contract can have no common `fields`", "remove one of them")
	default:
		r.payload(n, false)
		if r.c.Schema == nil && r.c.Root != nil && parent.Root != nil {
			refuseRedeclared(fields, parent.Root, r.c.Root)
		}
	}
}

// chooseBranch narrows an event of an Avro schema that is a union to the branch with the event's name.
func (r *reader) chooseBranch(name *yamlfile.Node) {
	writer := r.c.Schema.Writer
	if writer == nil || writer.Root == nil || writer.Root.Kind != schema.Union {
		return
	}
	var names []string
	for _, branch := range NamedBranches(writer) {
		if (&Event{Name: name.Name()}).NamesSchema(branch.Name) {
			own := FieldsOf(&schema.Schema{Format: writer.Format, Root: branch})
			inherit(own, r.c.Root)
			r.c.Root = own
			return
		}
		if branch.Name != "" {
			names = append(names, branch.Name)
		}
	}
	name.Fail("the schema's union has no record "+name.Shown(), text.Suggest(name.Name(), names))
}

// refuseRedeclared lets an event add fields to a common object, but not change what is common to all events.
func refuseRedeclared(fields *yamlfile.Node, common, own *Field) {
	for i, entry := range fields.Entries() {
		f := own.Fields[i]
		shared := common.Lookup(fieldpath.Key("", f.Name))
		switch {
		case shared == nil && !common.hasName(f.Name) && !slices.ContainsFunc(f.Aliases, common.hasName):
		case shared != nil && shared.Types == TypeObject && reflect.DeepEqual(f, &Field{Name: f.Name, Types: TypeObject, Fields: f.Fields}):
			refuseRedeclared(entry.Get("fields"), shared, f)
		default:
			entry.Key().Fail(entry.Key().Shown()+" is common to all events already",
				"declare it under the contract's `fields` or under each event; to add keys to a common object, write only `type: object` and `fields`")
		}
	}
}

// eventValue returns the value that the discriminator has in the records of the event with this name.
func (r *reader) eventValue(name, path *yamlfile.Node) json.RawMessage {
	f := r.single(path, "event types", "name a field that occurs once")
	if f == nil || f.Types == 0 {
		return nil
	}
	value := text.JSON(name.Name())
	switch {
	case f.Types == TypeString:
	case f.Types&^wholeTypes == 0:
		number, err := strconv.ParseInt(name.Name(), 10, 64)
		value = strconv.AppendInt(nil, number, 10)
		if err != nil || string(value) != name.Name() {
			name.Fail("the event type "+name.Shown()+" is not a value of the "+f.Types.String()+" "+path.Shown(), "name each event by its number")
		}
	case f.Types == TypeBoolean:
		value = []byte(yamlfile.Choice(name, "true", "false"))
	default:
		path.Fail(path.Shown()+" is "+f.Types.String()+", whose values are unbounded, so it cannot tell event types apart",
			"name a string, an integer or a boolean that has one value for each kind of event")
	}
	refuseImpossibleName(name, path, f, value)
	if r.c.Schema == nil && slices.ContainsFunc(r.c.Root.trail("", path.Name()), (*Field).MayBeNull) {
		path.Fail(path.Shown()+" may be null, but every record needs an event type", "remove `nullable` and `max_null` from it and from its parents")
	}
	return value
}

// refuseImpossibleName refuses an event type whose value the discriminator f does not allow, since none of its records could pass.
func refuseImpossibleName(name, discriminator *yamlfile.Node, f *Field, value json.RawMessage) {
	switch {
	case f.Enum != nil && notIn([]json.RawMessage{value}, f.Enum) != "":
		name.Fail("the event type "+name.Shown()+" is not in the enum of "+discriminator.Shown(), "add it to the enum, or remove the event")
	case notIn([]json.RawMessage{value}, f.NullValues) == "", f.Types == TypeString && !new(Contract).surelyAccepts(f, value):
		name.Fail("the event type "+name.Shown()+" is not a value that "+discriminator.Shown()+" allows", "loosen its rules, or remove the event")
	}
}

func (r *reader) refuseSameSchemaName(e *Event, name *yamlfile.Node) {
	nameOf := func(e *Event) string { return cmp.Or(e.schemaName(), e.Name) }
	for _, other := range r.c.Events {
		if other != e && (other.NamesSchema(nameOf(e)) || e.NamesSchema(nameOf(other))) {
			name.Fail(name.Shown()+" and "+text.Quote(other.Name)+" can name the same schema", "give each event a schema with another name, and write the names in full")
		}
	}
}

func (p printer) eventType(c *Contract) *yaml.Node {
	var m out.Map
	m.Set("field", out.Text(c.EventType.Field))
	m.Set("header", out.Text(c.EventType.Header))
	switch {
	case c.EventsFromSchema:
		return nil
	case c.EventType.SchemaName:
		return out.Plain("schema_name")
	}
	return m.Node()
}

func (p printer) events(c *Contract) *yaml.Node {
	var events out.Map
	for _, e := range c.Events {
		own := printer{comments: p.comments, event: e.Name}
		var m out.Map
		m.Set("description", out.Text(e.Description))
		switch {
		case c.Schema != nil:
			own.besideSchema(&m, e.Root, c.Root)
		case e.Schema != nil:
			printSchema(&m, &Contract{Format: c.Format, Schema: e.Schema})
			own.besideSchema(&m, e.Root, nil)
		case e.Root != nil:
			m.Set("fields", own.fields("", e.Root).Node())
		}
		m.Set("freshness", printFreshness(e.Freshness))
		m.Set("rules", printRules(e.Rules))
		if m.Node() != nil || !c.EventsFromSchema {
			events.Set(e.Name, m.Always(), own.comment(""))
		}
	}
	return events.Node()
}
