package contract

import (
	"cmp"
	"reflect"
	"slices"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// JSON Schema has no keyword for a null SLA, a null value, a discovered field or an alias. A `schema:` contract
// therefore lists them by path, under the keys `max_null`, `null_values`, `discovered` and `aliases`.

func (r *reader) besideSchema(n *yamlfile.Node) {
	r.schemaDiscovered(n.Get("discovered"))
	r.schemaAliases(n.Get("aliases"))
	for _, entry := range n.Get("null_values").Entries() {
		cmp.Or(r.declared(entry.Key()), &Field{}).readNullValues(entry)
	}
	r.nullLimits(n.Get("max_null"))
	for _, e := range r.c.Events {
		inherit(e.Root, r.c.Root)
	}
	for _, limit := range n.Get("max_null").Entries() {
		measured := func(e *Event) bool { return cmp.Or(e.Root.Lookup(limit.Key().Name()), &Field{}).MaxNull != nil }
		if len(r.c.Events) > 0 && !slices.ContainsFunc(r.c.Events, measured) {
			limit.Key().Warn("no event type lets " + limit.Key().Shown() + " be null or absent, so this limit can never be passed; remove it")
		}
	}
}

// inherit gives an event's fields what the contract says beside its schema, wherever that can apply to the event.
func inherit(f, common *Field) {
	if f == nil || common == nil {
		return
	}
	f.Aliases, f.NullValues = common.Aliases, common.NullValues
	if f.Nullable || f.Optional || f.NullValues != nil {
		f.MaxNull = common.MaxNull
	}
	inherit(f.Items, common.Items)
	inherit(f.Values, common.Values)
	own := membersByName(f)
	for _, child := range common.Fields {
		if child.Discovered && f.isOpenObject() {
			f.Fields = append(f.Fields, child.clone())
		} else {
			inherit(own[child.Name], child)
		}
	}
}

func (r *reader) schemaDiscovered(n *yamlfile.Node) {
	for _, entry := range n.Entries() {
		f := r.readField(entry)
		object, name := r.c.Root.parentOf(entry.Key().Name())
		switch {
		case r.c.Root == nil:
		case object == nil || !object.isOpenObject():
			entry.Key().Fail(entry.Key().Shown()+" is not a key of an object that the schema leaves open", "correct the path, or remove the entry")
		case object.hasName(name) || slices.ContainsFunc(f.Aliases, object.hasName):
			entry.Key().Fail(entry.Key().Shown()+" is declared already", "remove this entry")
		default:
			f.Name, f.Discovered = name, true
			object.Fields = append(object.Fields, f)
		}
	}
}

func (r *reader) schemaAliases(n *yamlfile.Node) {
	for _, entry := range n.Entries() {
		f := r.declared(entry.Key())
		if f == nil {
			continue
		}
		object, _ := r.c.Root.parentOf(entry.Key().Name())
		if object == nil {
			entry.Key().Fail("only a named field can have `aliases`", "remove them")
			continue
		}
		r.refuseAliases(entry)
		f.Aliases = append([]string{}, f.Aliases...)
		for _, alias := range entry.List() {
			if object.hasName(alias.Name()) {
				alias.Fail("the alias "+alias.Shown()+" already names a field of this object", "remove one of them")
			}
			f.Aliases = append(f.Aliases, alias.Name())
		}
	}
}

func (r *reader) nullLimits(n *yamlfile.Node) {
	for _, limit := range n.Entries() {
		share := limit.Share()
		f := r.declared(limit.Key())
		if f == nil {
			continue
		}
		switch {
		case f.Nullable || f.Optional || f.NullValues != nil:
			f.MaxNull = &share
		case r.c.Format == FormatProtobuf:
			limit.Key().Fail(limit.Key().Shown()+" is never null, because Protobuf reads an omitted field without presence as zero or empty",
				"declare a scalar `optional` in the schema, list its zero under `null_values`, or remove this limit")
		default:
			limit.Key().Fail("the schema never lets "+limit.Key().Shown()+" be null or absent", "allow that in the schema, or remove this limit")
		}
	}
}

// parentOf returns the declared field that contains the key at path, and the key's name. The key itself need not be
// declared.
func (f *Field) parentOf(path string) (parent *Field, name string) {
	at, name, isKey := fieldpath.CutKey(path)
	if !isKey || fieldpath.Key(at, name) != path {
		return nil, ""
	}
	return f.Lookup(at), name
}

// hasName reports whether one of an object's fields has this name or alias.
func (f *Field) hasName(name string) bool {
	return slices.ContainsFunc(f.Fields, func(key *Field) bool { return key.Name == name || slices.Contains(key.Aliases, name) })
}

// besideSchema prints `max_null`, `null_values`, `aliases` and `discovered`. It leaves out what an event inherits from
// common, which may be nil.
func (p printer) besideSchema(m *out.Map, root, common *Field) {
	var limits, nullValues, aliases, discovered out.Map
	inherited := map[string]*Field{}
	common.Walk(func(path string, f *Field) { inherited[path] = f })
	var visit func(path string, f *Field)
	visit = func(path string, f *Field) {
		shared := cmp.Or(inherited[path], &Field{})
		if f.Discovered && !shared.Discovered {
			plain := *f
			plain.Discovered = false
			discovered.Set(path, p.field(path, &plain), p.comment(path))
			return
		}
		if !reflect.DeepEqual(f.MaxNull, shared.MaxNull) {
			limits.Set(path, printShare(f.MaxNull), p.comment(path))
		}
		if !reflect.DeepEqual(f.NullValues, shared.NullValues) {
			nullValues.Set(path, out.List(f.NullValues, out.JSON))
		}
		aliases.Set(path, out.Texts(slices.DeleteFunc(slices.Clone(f.Aliases), func(alias string) bool { return slices.Contains(shared.Aliases, alias) })))
		for childPath, child := range f.children(path) {
			visit(childPath, child)
		}
	}
	if root != nil {
		visit("", root)
	}
	m.Set("max_null", limits.Node())
	m.Set("null_values", nullValues.Node())
	m.Set("aliases", aliases.Node())
	m.Set("discovered", discovered.Node())
}
