package contract

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// JSON Schema has no keyword for a null SLA, a discovered field or an alias. A `schema:` contract therefore lists them
// by path, under the top-level keys `max_null`, `discovered` and `aliases`.

func (r *reader) schemaDiscovered(n *yamlfile.Node) {
	for _, entry := range n.Entries() {
		f := readField(entry)
		object, name := r.c.Root.parentOf(entry.Key().Name())
		switch {
		case r.c.Root == nil:
		case object == nil || object.Types&TypeObject == 0 || object.Closed || object.Values != nil:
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
		case f.Nullable || f.Optional:
			f.MaxNull = &share
		case r.c.Format == FormatProtobuf:
			limit.Key().Fail(limit.Key().Shown()+" is never null, because Protobuf reads an omitted field without presence as zero or empty",
				"declare a scalar `optional` in the schema, or remove this limit")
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

// besideSchema prints the top-level `max_null`, `aliases` and `discovered`.
func (p printer) besideSchema(root *Field) (limits, aliases, discovered *yaml.Node) {
	var l, a, d out.Map
	var visit func(path string, f *Field)
	visit = func(path string, f *Field) {
		if f.Discovered {
			plain := *f
			plain.Discovered = false
			d.Set(path, p.field(path, &plain), p.comments[path])
			return
		}
		l.Set(path, printShare(f.MaxNull), p.comments[path])
		a.Set(path, out.Texts(f.Aliases))
		for childPath, child := range f.children(path) {
			visit(childPath, child)
		}
	}
	if root != nil {
		visit("", root)
	}
	return l.Node(), a.Node(), d.Node()
}
