package convert

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"

	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// fieldImporter reads the properties of one ODCS object.
type fieldImporter struct {
	*importer
	v30 bool
	// paths maps the dotted names by which an SLA knows a property to its field's path.
	paths map[string]string
}

// place is where a property stands: in a record, and by its logical names.
type place struct{ path, dotted string }

// field is one property on its way to a field.
type field struct {
	*fieldImporter
	mapping
	// name is the path, quoted for a message.
	name     string
	logical  string
	options  *yamlfile.Node
	used     []string
	required bool
	maxNull  string
	enum     *yamlfile.Node
}

func (im *fieldImporter) properties(parent *yamlfile.Node, at place) *yaml.Node {
	var fields out.Map
	required := map[string]bool{}
	seen := map[string]bool{}
	for _, n := range parent.Get("properties").List() {
		name := cmp.Or(get(n, "physicalName"), n.Get("name"))
		if name == nil {
			n.Fail("the property has no name", "add `name`")
			continue
		}
		key := name.Text()
		if seen[key] {
			name.Fail("two properties are named "+name.Shown(), "remove or rename one")
		}
		child := place{fieldpath.Key(at.path, key), at.dotted + "." + textOf(n.Get("name"))}
		im.paths[child.dotted[1:]] = child.path
		f := im.field(n, child)
		fields.Set(key, f.node())
		seen[key], required[key], required[textOf(n.Get("name"))] = true, f.required, f.required
	}
	for _, name := range parent.Get("logicalTypeOptions").Get("required").List() {
		if !required[textOf(name)] {
			im.lose(name, "that the key "+name.Shown()+" must exist is not enforced, since an absent key counts as null; declare it with `required: true` to forbid both")
		}
	}
	return fields.Always()
}

func (im *fieldImporter) field(n *yamlfile.Node, at place) *field {
	f := &field{fieldImporter: im, name: text.Quote(at.path), options: get(n, "logicalTypeOptions"), required: get(n, "required").Bool()}
	im.unknownKeys(n, propertyKeys)
	f.readType(n)
	f.offerEnum(get(n, "enum"))
	f.offerEnum(f.option("enum"))
	f.offerEnum(customProperty(n, "enum"))
	for _, rule := range n.Get("quality").List() {
		f.quality(rule)
	}
	if !f.required {
		f.set("nullable", out.True(f.maxNull == ""))
		f.set("max_null", out.Plain(f.maxNull))
	}
	f.set("description", out.Text(textOf(n.Get("description"))))
	extension := customProperty(n, odcsExtension)
	f.extendField(n, extension)
	f.check(n)

	var nested mapping
	switch f.logical {
	case "object":
		if fields := im.properties(n, at); len(fields.Content) > 0 {
			nested.set("fields", fields)
		}
	case "array":
		if items := get(n, "items"); items != nil {
			nested.set("items", im.field(items, place{fieldpath.Items(at.path), at.dotted + "[]"}).node())
		}
	case "map":
		if value := get(n.Get("map"), "value"); value != nil {
			nested.set("values", im.field(value, place{fieldpath.Values(at.path), at.dotted + "{}"}).node())
		}
		if key := get(n.Get("map"), "key"); key != nil && !anyText(key) {
			im.lose(key, f.name+": rules for a map's keys are not enforced")
		}
	}
	for key, value := range nested.values {
		f.set(key, value)
		f.extendKey(&f.mapping, extension.Get(key), f.name+": ")
	}
	for key, logical := range map[string]string{"properties": "object", "items": "array", "map": "map"} {
		if f.logical != logical {
			im.lose(get(n, key), f.name+": `"+key+"` is dropped, since the type is not "+logical)
		}
	}
	im.loseOptions(f.options, f.name, f.used)
	im.loseRelations(n, f.name)
	return f
}

// anyText reports whether a property allows every string.
func anyText(n *yamlfile.Node) bool {
	return cmp.Or(word(n.Get("logicalType")), "string") == "string" && cmp.Or(get(n, "logicalTypeOptions"), get(n, "enum"), get(n, "quality")) == nil
}

// check refuses, at its own place, a property that contradicts itself.
func (f *field) check(n *yamlfile.Node) {
	plain := !slices.ContainsFunc(f.keys, func(key string) bool {
		return f.values[key] != nil && key != "type" && key != "nullable" && key != "description"
	})
	if plain || f.file.Full() {
		return
	}
	if _, mistake := loadField(f.node()); mistake != nil {
		n.Fail(f.name+": "+mistake.Cause, mistake.Remedy)
	}
}

// loadField puts one field through the contract's own reader.
func loadField(n *yaml.Node) (*contract.Field, *yamlfile.Error) {
	probe := probeContract()
	probe.set("fields", pair("field", n))
	c, mistake := load(probe)
	if mistake != nil {
		return nil, mistake
	}
	return c.Root.Fields[0], nil
}

// option takes one of `logicalTypeOptions`. Those that nothing takes are reported.
func (f *field) option(key string) *yamlfile.Node {
	f.used = append(f.used, key)
	return get(f.options, key)
}

// leftOver reports the rules of an object that are about no one field.
func (im *fieldImporter) leftOver(object *yamlfile.Node, name string) {
	im.loseOptions(get(object, "logicalTypeOptions"), name, []string{"required"})
	im.loseRelations(object, name)
}

func (im *fieldImporter) loseOptions(options *yamlfile.Node, name string, used []string) {
	for _, option := range options.Entries() {
		key := option.Key().Text()
		idle := key == "uniqueItems" && word(option) == "false" || key == "minProperties" && word(option) == "0"
		if !idle && !slices.Contains(used, key) {
			im.lose(option, name+": "+option.Key().Shown()+" is not enforced, since a field of this type has no such option")
		}
	}
}

func (im *fieldImporter) loseRelations(n *yamlfile.Node, name string) {
	for _, key := range []string{"unique", "primaryKey"} {
		if get(n, key).Bool() {
			im.lose(n.Get(key), name+": `"+key+"` compares records with each other, so it cannot be enforced on a stream")
		}
	}
	for _, relationship := range n.Get("relationships").List() {
		im.lose(relationship, name+": a relationship refers to other data, so it cannot be enforced on a stream")
	}
}

// offerEnum takes the first list of values that it is given, which has precedence.
func (f *field) offerEnum(values *yamlfile.Node) {
	switch {
	case values == nil:
		return
	case f.enum != nil:
		if !sameValue(f.enum, values) {
			f.lose(values, f.name+": this list of values is dropped, since another one has precedence")
		}
		return
	}
	var allowed []*yaml.Node
	for _, value := range values.List() {
		value = cmp.Or(value.Get("value"), value)
		switch {
		case value.Kind() == yamlfile.KindNull:
		case f.logical == "string":
			allowed = append(allowed, out.Quoted(value.Text()))
		default:
			allowed = append(allowed, copied(value))
		}
	}
	if allowed == nil || slices.Contains([]string{"object", "array", "map"}, f.logical) {
		f.lose(values, f.name+": this list of values is not enforced, since an `enum` needs single values other than null")
		return
	}
	f.enum = values
	f.set("enum", list(allowed...))
}
