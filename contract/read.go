package contract

import (
	"errors"
	"fmt"
	"slices"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/format/jsonschema"
)

// reader builds one Contract from one file.
type reader struct {
	file *yamlfile.File
	// dir is the folder that relative paths start from. If it is empty, the contract cannot refer to other files.
	dir   string
	c     *Contract
	types *namedTypes
	// fields and paths are an index of c.Root, which is built on first use.
	fields map[string]*Field
	paths  []string
	// loaded is the contract's JSON Schema, if it has one.
	loaded *jsonschema.Value
	// schemaErr holds the errors in a separate schema file, whose positions refer to that file.
	schemaErr error
	// schemaWarnings holds the warnings about that file.
	schemaWarnings []yamlfile.Warning
}

func read(file *yamlfile.File, name, dir string) (*Contract, []Warning, error) {
	r := reader{file: file, dir: dir, c: &Contract{File: name, source: file.Source()}}
	r.types = &namedTypes{definitions: map[string]*yamlfile.Node{}}
	root := file.Root
	switch {
	case root.Kind() == yamlfile.KindNull:
		root.Fail("the file is empty", "a contract needs `topic`, `version`, `owner` and `fields`")
	case looksLikeSchema(root):
		root.Fail("this is a JSON Schema, not a contract", "write a contract with `topic`, `version` and `owner`, and name this file under `schema`")
	case looksLikeODCS(root):
		root.Fail("this is a contract in the ODCS format", "convert it with `gateway import`")
	case looksLikeConfig(root):
		root.Fail("this is the gateway's configuration, not a contract", "give it to `gateway serve --config`, which checks it at start-up")
	case looksLikeTypes(root):
		root.Fail("this is a file of named types, and none of the given contracts uses it", "list it under `types` in a contract and check that, or move it out of the folder")
	default:
		r.contract(root)
	}
	if err := errors.Join(file.Err(), r.schemaErr, r.types.err()); err != nil {
		return nil, nil, err
	}
	var warnings []Warning
	for _, warning := range append(file.Warnings(), r.schemaWarnings...) {
		warnings = append(warnings, Warning(warning))
	}
	return r.c, warnings, nil
}

var contractKeys = []string{
	"topic", "version", "owner", "description", "format", "framing", "fields", "schema", "schema_formats", "message", "imports",
	"max_null", "null_values", "aliases", "discovered", "types", "envelope", "key", "headers", "event_type", "events", "rules", "sunset",
	"freshness", "producers", "consumers", "policy",
}

func (r *reader) contract(n *yamlfile.Node) {
	n.Only(contractKeys...)
	c := r.c
	c.Topic = yamlfile.As(n.Require("topic", "name the Kafka topic, as in `topic: orders`"), "a topic name", policyfile.ParseTopicOrGlob)
	c.Version = yamlfile.As(n.Require("version", "start with `version: 1`"), "a version", ParseVersion)
	c.Owner = n.Require("owner", "name the team that answers for the topic, as in `owner: payments`").Name()
	c.Description = n.Get("description").Text()
	r.format(n)
	r.readNamedTypes(n.Get("types"))
	r.payload(n, true)
	refuseStrayFormats(n)
	c.Key, c.Headers = r.key(n.Get("key")), r.headers(n.Get("headers"))
	c.Rules = readRules(n.Get("rules"), nil)
	r.events(n)
	r.warnOfNullSLAs(n)
	c.Freshness = r.freshness(n.Get("freshness"))
	if c.Freshness == nil && !slices.ContainsFunc(c.Events, func(e *Event) bool { return e.Freshness != nil }) {
		n.Warn("the contract promises no freshness; add one, as in `freshness: {every: 1h}`")
	}
	c.Sunset = n.Get("sunset").Time()
	c.Producers = n.Get("producers").Texts()
	r.consumers(n.Get("consumers"))
	r.policy(n.Get("policy"))
	r.refuseRewrites(n)
	r.checkRules(n)
}

func (r *reader) warnOfNullSLAs(n *yamlfile.Node) {
	limits := 0
	for _, one := range r.c.ByEvent() {
		one.Root.Walk(func(_ string, f *Field) {
			if f.MaxNull != nil {
				limits++
			}
		})
	}
	if limits > MaxNullSLAs {
		n.Warn(fmt.Sprintf("only the first %d of the contract's %d null SLAs are watched; make the other fields `nullable`", MaxNullSLAs, limits))
	}
}

// payload reads what describes the record. whole says that n is the contract, and not one of its events.
func (r *reader) payload(n *yamlfile.Node, whole bool) {
	fields, schema := n.Get("fields"), n.Get("schema")
	switch {
	case r.c.Format == FormatOpaque:
		for _, key := range append([]string{"fields", "schema"}, besideSchemaKeys...) {
			failIfOpaque(n.Get(key))
		}
	case fields != nil && schema != nil:
		schema.Key().Fail("`schema` and `fields` both describe the record", "keep one")
	case schema != nil:
		r.anySchema(n)
		if whole && r.loaded != nil {
			r.eventsOfSchema(r.loaded, n.Get("event_type"))
		}
		r.besideSchema(n)
	default:
		if whole && n.Get("events") == nil && n.Require("fields", "list them, give a schema under `schema`, or set `format: opaque`") == nil {
			break
		}
		r.c.Root = &Field{Types: TypeObject, Fields: r.readFields(fields)}
		r.warnNeverNull(fields)
		for _, key := range besideSchemaKeys {
			n.Get(key).Key().Fail("a top-level `"+key+"` goes with `schema`", "set `"+key+"` on each field")
		}
	}
}

func failIfOpaque(n *yamlfile.Node) {
	n.Key().Fail(n.Key().Shown()+" cannot be enforced on an opaque payload", "remove it, or remove `format: opaque`")
}

// declared returns the field at the path that n holds.
func (r *reader) declared(n *yamlfile.Node) *Field {
	path := n.Name()
	if path == "" || r.c.Root == nil {
		return nil
	}
	if r.fields == nil {
		r.fields = map[string]*Field{}
		r.c.Root.Walk(func(path string, f *Field) { r.fields[path], r.paths = f, append(r.paths, path) })
	}
	if r.fields[path] == nil && !r.file.Full() {
		n.Fail(n.Shown()+" is not a declared field", text.Suggest(path, r.paths[1:]))
	}
	return r.fields[path]
}

// single returns the field at the path that n holds, which must not be inside an array or a map. plural is what a
// record would otherwise have many of.
func (r *reader) single(n *yamlfile.Node, plural, remedy string) *Field {
	if r.declared(n) == nil {
		return nil
	}
	trail := r.c.Root.trail("", n.Name())
	for i, parent := range trail[1:] {
		if parent.Items == trail[i] || parent.Values == trail[i] {
			n.Fail(n.Shown()+" is inside an array or a map, so a record could have many "+plural, remedy)
			return nil
		}
	}
	return trail[0]
}

func (r *reader) consumers(list *yamlfile.Node) {
	names := map[string]bool{}
	for _, n := range list.List() {
		n.Only("name", "owner", "fields")
		name, fields := n.Require("name", "name the consumer"), n.Get("fields")
		consumer := Consumer{Name: name.Name(), Owner: n.Get("owner").Name(), Fields: fields.Texts()}
		if names[consumer.Name] {
			name.Fail("the consumer "+name.Shown()+" is listed twice", "merge the two entries")
		}
		names[consumer.Name] = true
		if r.c.Format == FormatOpaque {
			failIfOpaque(fields)
		}
		for _, path := range fields.List() {
			if !slices.ContainsFunc(r.c.Events, func(e *Event) bool { return e.Root.Lookup(path.Name()) != nil }) {
				r.declared(path)
			}
		}
		r.c.Consumers = append(r.c.Consumers, consumer)
	}
}

func (r *reader) policy(n *yamlfile.Node) {
	c := r.c
	policyfile.Read(n, c.Policy.Keys())
	if c.Format == FormatOpaque && c.Policy.UnknownFields != UnknownAllow {
		failIfOpaque(n.Get("unknown_fields"))
	}
	if c.Policy.OnStale == ReactionEnforce && !c.HasMaxAge() {
		n.Get("on_stale").Warn("`on_stale: enforce` does nothing for this version, which has no `freshness.max_age`")
	}
	// A contract without a folder may come from the registry, where it must stay readable.
	policyfile.RefuseSwitch(n.Get("dead_letter_topic"), c.Policy.DeadLetterTopic, r.dir == "")
	if c.Policy.DeadLetterTopic == "" || c.Topic == "" {
		return
	}
	target, name := n.Get("dead_letter_topic"), policyfile.DeadLetterTopic(c.Policy.DeadLetterTopic, c.Topic)
	if name == c.Topic {
		target.Fail("`dead_letter_topic` is the topic itself", "name another, such as `dead-letter.{topic}`")
	} else if _, err := policyfile.ParseTopicOrGlob(name); err != nil {
		target.Fail("`dead_letter_topic` is too long for this topic", err.Error())
	}
}
