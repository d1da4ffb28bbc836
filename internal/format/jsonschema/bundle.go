package jsonschema

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"contractgateway/internal/format/pattern"
)

// bundler joins a schema and the files that it refers to into one document. It rewrites every $ref as a
// JSON pointer, so that the contract loader and the schema library cannot resolve a reference differently.
type bundler struct {
	read           ReadFile
	bytes, schemas int
	draft          draft
	// names maps the URL of each $id and anchor to its schema.
	names map[string]*Value
	// namesakes holds the further schemas that have a name in names. Generators repeat an $id wherever a type is used.
	namesakes map[string][]*Value
	files     map[string]*Value
	// registered holds the texts of a registered schema's references, by name.
	registered map[string]string
	// lenient lets through the keywords that a contract may not have.
	lenient bool
	// embedded holds the referenced files, in the order read.
	embedded []*Value
	refs     []reference
	// declared holds every key that appears under "properties" anywhere in the schema.
	declared map[string]bool
	// dynamicAnchors counts the schemas that have each $dynamicAnchor.
	dynamicAnchors map[string]int
	formats        Formats
	// usedFormats holds every name that appears under "format".
	usedFormats map[string]bool
	// backtracking maps the stand-in of each pattern that is beyond RE2 to that pattern.
	backtracking map[string]*pattern.Pattern
	warnings     warnings
}

// reference is a schema that has a $ref, with the base URL for resolving the $ref.
type reference struct {
	schema *Value
	base   *url.URL
	// dynamic is true if the schema wrote $dynamicRef.
	dynamic bool
}

func (b *bundler) bundle(text []byte) (*Value, error) {
	root, err := b.addFile(text, "")
	if err != nil {
		return nil, err
	}
	// Read all files before resolving, because a $ref may name the $id of a file that
	// only a later $ref loads. Both steps can add to b.refs.
	for read, resolved := 0, 0; resolved < len(b.refs) && err == nil; {
		if read < len(b.refs) {
			err = b.readFile(b.refs[read])
			read++
		} else {
			err = b.resolve(b.refs[resolved])
			resolved++
		}
	}
	if err = cmp.Or(err, b.refuseDynamic(), b.refuseLoops(), b.embed(root)); err != nil {
		return nil, err
	}
	b.rewrite(root)
	return root, nil
}

func fileURL(file string) *url.URL {
	base, _ := url.Parse(rootURL) // rootURL is a valid URL.
	if file != "" {
		// Give each file its own URL folder. The same relative $ref in two files then has
		// two URLs, and is looked up beside each file.
		base.Host, base.Path = "file", "/"+url.PathEscape(file)+"/root"
	}
	return base
}

func (b *bundler) addFile(text []byte, file string) (*Value, error) {
	b.bytes += len(text)
	if b.bytes > maxBytes {
		return nil, (&Value{file: file}).refuse("remove the definitions that it does not use", "the schema is larger than %d MiB", maxBytes>>20)
	}
	root, err := parse(text, file)
	if err != nil {
		return nil, err
	}
	if !root.Is(Object) && !root.Is(Boolean) {
		return nil, root.refuse(`write an object such as {"type": "object"}`, "a schema cannot be of type %s", root.Kind)
	}
	if file == "" {
		nameDraft(root)
		b.draft = draftOf(root)
	}
	base := fileURL(file)
	b.files[file], b.names[base.String()] = root, root
	return root, b.visit(root, base)
}

// visit checks a schema and its subschemas, and records their ids, anchors and references.
func (b *bundler) visit(schema *Value, base *url.URL) error {
	if schema.isSchema {
		return nil
	}
	schema.isSchema = true
	b.schemas++
	if b.schemas > maxSchemas {
		return schema.refuse("remove the definitions that it does not use", "the schema has more than %d parts", maxSchemas)
	}
	if !schema.Is(Object) {
		return nil
	}
	dynamic := b.draft == draft2020 && schema.Get("$ref") == nil && schema.Get("$dynamicRef") != nil
	if dynamic {
		schema.add("$ref", schema.Get("$dynamicRef"))
		schema.remove("$dynamicRef")
	}
	anchor := schema.Get("$dynamicAnchor")
	if anchor != nil {
		b.dynamicAnchors[anchor.Text()]++
	}
	if err := b.check(schema); err != nil {
		return err
	}
	base, err := b.name(schema, base)
	if err != nil {
		return err
	}
	if schema.Get("$ref").Is(String) {
		b.refs = append(b.refs, reference{schema, base, dynamic})
	}
	for name := range schema.Get("properties").Members {
		b.declared[name] = true
	}
	for word, value := range schema.Members {
		for _, inner := range keywords[word].schemasIn(value) {
			if err := b.visit(inner, base); err != nil {
				return err
			}
		}
	}
	return nil
}

// name registers a schema's $id and anchors, and returns its base URL.
func (b *bundler) name(schema *Value, base *url.URL) (*url.URL, error) {
	var names []string
	id := schema.Get(b.draft.idKeyword())
	if id.Is(String) && (b.draft >= draft2019 || schema.Get("$ref") == nil) {
		resource, fragment, err := locate(base, id)
		if err != nil {
			return nil, err
		}
		if *resource != *base {
			base, names = resource, append(names, resource.String())
		}
		if fragment != "" && fragment[0] != '/' {
			names = append(names, base.String()+"#"+fragment)
		}
	}
	for _, word := range []string{"$anchor", "$dynamicAnchor"} {
		anchor := schema.Get(word)
		if anchor.Is(String) {
			names = append(names, base.String()+"#"+anchor.Text())
		}
	}
	for _, name := range names {
		other := b.names[name]
		if other == nil {
			b.names[name] = schema
		} else if other != schema {
			b.namesakes[name] = append(b.namesakes[name], schema)
		}
	}
	return base, nil
}

// embed copies the referenced files into the root's definitions.
func (b *bundler) embed(root *Value) error {
	word := "definitions"
	if b.draft >= draft2019 {
		word = "$defs"
	}
	for _, file := range b.embedded {
		if root.Get(word) == nil {
			root.add(word, &Value{Kind: Object})
		}
		definitions := root.Get(word)
		if !definitions.Is(Object) {
			return definitions.refuse("map names to schemas there", "%q is not an object", word)
		}
		name := path.Base(file.file)
		for definitions.Get(name) != nil {
			name += "_"
		}
		definitions.add(name, file)
	}
	return nil
}

// rewrite turns each $ref into a JSON pointer, and removes the ids and anchors that are then unused.
func (b *bundler) rewrite(root *Value) {
	// A pointer is written twice, because the library's copy of the schema has stand-ins for some keys.
	type pointer struct{ own, library string }
	pointers := map[*Value]pointer{}
	for _, r := range b.refs {
		pointers[r.schema.Target] = pointer{}
	}
	var walk func(v *Value, own, library []string)
	walk = func(v *Value, own, library []string) {
		_, wanted := pointers[v]
		if wanted {
			pointers[v] = pointer{strings.Join(own, "/"), strings.Join(library, "/")}
		}
		if v.isSchema && v != root {
			for _, word := range []string{b.draft.idKeyword(), "$schema", "$anchor", "$dynamicAnchor"} {
				v.remove(word)
			}
		}
		for i, elem := range v.Elems {
			token := url.PathEscape(v.token(i))
			walk(elem, append(own, token), append(library, cmp.Or(elem.keyStandIn, token)))
		}
	}
	walk(root, []string{"#"}, []string{"#"})
	for _, r := range b.refs {
		ref, target := r.schema.Get("$ref"), pointers[r.schema.Target]
		ref.Scalar, ref.standIn = target.own, target.library
	}
}
