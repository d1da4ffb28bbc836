package contract

import (
	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile"
)

// plainTextTypes are the types that a header, or a key without fields, may have. Both are read as plain text.
const plainTextTypes = everyType &^ (TypeObject | TypeArray | TypeMap | TypeAny)

// key reads `key`, which is a scalar type or an object with `fields`.
func (r *reader) key(n *yamlfile.Node) *Field {
	if n == nil {
		return nil
	}
	var f *Field
	if n.Get("fields") != nil && n.Get("type") == nil {
		f = &Field{Types: TypeObject, Fields: r.readFields(n.Only("fields", "nullable", "description").Get("fields"))}
		f.Nullable, f.Description = n.Get("nullable").Bool(), n.Get("description").Text()
		f.Optional = f.Nullable
	} else {
		f = r.readField(n)
	}
	switch {
	case f.Types&^plainTextTypes == 0:
	case f.Types != TypeObject || len(f.Fields) == 0:
		n.Fail("a key is plain text or an object with `fields`, not "+f.Types.String(), "give it a type such as `uuid`, or list its `fields`")
	case r.c.Format == FormatOpaque:
		n.Fail("a key with `fields` is in the contract's format, which is opaque", "give the key a type such as `string`")
	case r.c.Format.Binary() && r.c.Framing == FramingNone:
		n.Fail("a key with `framing: none` does not name the schema that wrote it, so nothing can decode its `fields`", "give the key the type `bytes`")
	}
	refuseValueOptions(n, f, "key")
	return f
}

func (r *reader) headers(n *yamlfile.Node) []*Field {
	if n.Kind() == yamlfile.KindNull && n != nil {
		n.Fail("`headers` is empty", "indent the headers under it, as in `traceparent: string`")
	}
	var headers []*Field
	for _, entry := range n.Entries() {
		f := r.readField(entry)
		f.Name = entry.Key().Name()
		if f.Types&^plainTextTypes != 0 {
			entry.Fail("a header is plain text, not "+f.Types.String(), "give it a type such as `string` or `integer`")
		}
		refuseValueOptions(entry, f, "header")
		headers = append(headers, f)
	}
	return headers
}

// refuseValueOptions refuses the options that work only in a record's value.
func refuseValueOptions(n *yamlfile.Node, root *Field, part string) {
	root.Walk(func(_ string, f *Field) {
		switch {
		case f.MaxNull != nil:
			n.Fail("a "+part+" has no null SLA", "use `nullable: true`, and a rule with `max_failing` to limit how often it is missing")
		case f.Aliases != nil || f.Discovered:
			n.Fail("a "+part+" is never rewritten, so it takes neither `aliases` nor `discovered`", "remove them")
		}
	})
}

func (p printer) key(f *Field) *yaml.Node {
	if f == nil {
		return nil
	}
	return p.field(fieldpath.RecordKey, f)
}
