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
	// paths maps a property's dotted name, which service levels use, to its field path.
	paths map[string]string
}

// place identifies a property by its field path and by its dotted ODCS name.
type place struct{ path, dotted string }

// field holds one ODCS property while it is converted to a contract field.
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
	// missing holds the quality rules that count other values than null as missing.
	missing []qualityRule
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
			im.warn(name, "that the key "+name.Shown()+" must exist is not enforced, since an absent key counts as null; declare it with `required: true` to forbid both")
		}
	}
	return fields.Always()
}

func (im *fieldImporter) field(n *yamlfile.Node, at place) *field {
	f := &field{fieldImporter: im, name: text.Quote(at.path), options: get(n, "logicalTypeOptions"), required: get(n, "required").Bool()}
	im.warnUnknownKeys(n, propertyKeys)
	f.readType(n)
	f.offerEnum(get(n, "enum"))
	f.offerEnum(f.option("enum"))
	f.offerEnum(customProperty(n, "enum"))
	for _, rule := range n.Get("quality").List() {
		f.quality(rule)
	}
	f.readNullValues()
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
		fields := im.properties(n, at)
		if len(fields.Content) > 0 {
			nested.set("fields", fields)
		}
	case "array":
		items := get(n, "items")
		if items != nil {
			nested.set("items", im.field(items, place{fieldpath.Items(at.path), at.dotted + "[]"}).node())
		}
	case "map":
		value := get(n.Get("map"), "value")
		if value != nil {
			nested.set("values", im.field(value, place{fieldpath.Values(at.path), at.dotted + "{}"}).node())
		}
		key := get(n.Get("map"), "key")
		if key != nil && !anyText(key) {
			im.warn(key, f.name+": rules for a map's keys are not enforced")
		}
	}
	for key, value := range nested.values {
		f.set(key, value)
		f.extendKey(&f.mapping, extension.Get(key), f.name+": ")
	}
	for key, logical := range map[string]string{"properties": "object", "items": "array", "map": "map"} {
		if f.logical != logical {
			im.warn(get(n, key), f.name+": `"+key+"` is dropped, since the type is not "+logical)
		}
	}
	im.warnUnusedOptions(f.options, f.name, f.used)
	im.warnRelations(n, f.name)
	return f
}

// anyText reports whether a property allows every string.
func anyText(n *yamlfile.Node) bool {
	return cmp.Or(word(n.Get("logicalType")), "string") == "string" && cmp.Or(get(n, "logicalTypeOptions"), get(n, "enum"), get(n, "quality")) == nil
}

// check records an error at the property n if its rules contradict each other.
func (f *field) check(n *yamlfile.Node) {
	plain := !slices.ContainsFunc(f.keys, func(key string) bool {
		return f.values[key] != nil && key != "type" && key != "nullable" && key != "description"
	})
	if plain || f.file.Full() {
		return
	}
	_, problem := loadField(f.node())
	if problem != nil {
		n.Fail(f.name+": "+problem.Cause, problem.Remedy)
	}
}

// loadField parses one field with the contract loader.
func loadField(n *yaml.Node) (*contract.Field, *yamlfile.Error) {
	probe := probeContract()
	probe.set("fields", pair("field", n))
	c, problem := load(probe)
	if problem != nil {
		return nil, problem
	}
	return c.Root.Fields[0], nil
}

// option returns one of `logicalTypeOptions`, and marks it as used. Unused options give a warning.
func (f *field) option(key string) *yamlfile.Node {
	f.used = append(f.used, key)
	return get(f.options, key)
}

func (im *importer) warnUnusedOptions(options *yamlfile.Node, name string, used []string) {
	for _, option := range options.Entries() {
		key := option.Key().Text()
		noEffect := key == "uniqueItems" && word(option) == "false" || key == "minProperties" && word(option) == "0"
		if !noEffect && !slices.Contains(used, key) {
			im.warn(option, name+": "+option.Key().Shown()+" is not enforced, since a field of this type has no such option")
		}
	}
}

func (im *importer) warnRelations(n *yamlfile.Node, name string) {
	for _, key := range []string{"unique", "primaryKey"} {
		if get(n, key).Bool() {
			im.warn(n.Get(key), name+": `"+key+"` compares records with each other, so it cannot be enforced on a stream")
		}
	}
	for _, relationship := range n.Get("relationships").List() {
		im.warn(relationship, name+": a relationship refers to other data, so it cannot be enforced on a stream")
	}
}

// offerEnum sets the field's enum, unless an earlier call has. Call it in order of precedence.
func (f *field) offerEnum(values *yamlfile.Node) {
	switch {
	case values == nil:
		return
	case f.enum != nil:
		if !sameValue(f.enum, values) {
			f.warn(values, f.name+": this list of values is dropped, since another one has precedence")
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
		f.warn(values, f.name+": this list of values is not enforced, since an `enum` needs single values other than null")
		return
	}
	f.enum = values
	f.set("enum", list(allowed...))
}
