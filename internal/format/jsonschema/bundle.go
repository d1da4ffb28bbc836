package jsonschema

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"
)

// bundler resolves every $ref itself and rewrites it as a pointer into one
// document, so that the lowering and the library cannot resolve it differently.
type bundler struct {
	read           ReadFile
	bytes, schemas int
	draft          draft
	// names maps the URL of each $id and anchor to its schema.
	names map[string]*Value
	files map[string]*Value
	// embedded holds the referenced files, in the order read.
	embedded []*Value
	refs     []reference
	// declared holds every key that the schema names.
	declared map[string]bool
	// dynamicAnchors counts the schemas that have each $dynamicAnchor.
	dynamicAnchors map[string]int
}

// reference is a schema that has a $ref, and the URL that it is relative to.
type reference struct {
	schema *Value
	base   *url.URL
	// dynamic marks one that was written $dynamicRef.
	dynamic bool
}

func (b *bundler) bundle(text []byte) (*Value, error) {
	root, err := b.addFile(text, "")
	if err != nil {
		return nil, err
	}
	// Files come first, since a $ref may name the $id of a file that a later
	// one brings in. Either step can find more references.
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
	base, _ := url.Parse(rootURL) // a constant
	if file != "" {
		// Each file has a folder of its own, so that a relative $ref from it is
		// unknown until it has been looked for beside that file.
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
		b.draft = draftOf(root)
	}
	base := fileURL(file)
	b.files[file], b.names[base.String()] = root, root
	return root, b.visit(root, base)
}

// visit checks a schema and those inside it, and notes their names and references.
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
	dynamic := b.draft == draft2020 && schema.Get("$ref") == nil && schema.rename("$dynamicRef", "$ref")
	if anchor := schema.Get("$dynamicAnchor"); anchor != nil {
		b.dynamicAnchors[anchor.Text()]++
	}
	if err := b.draft.vet(schema); err != nil {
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
	if id := schema.Get(b.draft.idKeyword()); id.Is(String) && (b.draft >= draft2019 || schema.Get("$ref") == nil) {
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
		if anchor := schema.Get(word); anchor.Is(String) {
			names = append(names, base.String()+"#"+anchor.Text())
		}
	}
	for _, name := range names {
		if other := b.names[name]; other != nil && other != schema {
			return nil, schema.refuse("rename one of them", "its $id or anchor is also that of %q", other.file+"#"+other.pointer)
		}
		b.names[name] = schema
	}
	return base, nil
}

// locate resolves a $ref or $id into the URL of a resource and a fragment.
func locate(base *url.URL, ref *Value) (resource *url.URL, fragment string, err error) {
	address, fragment, _ := strings.Cut(ref.Text(), "#")
	if address == "" {
		return base, fragment, nil
	}
	if resource, err = base.Parse(address); err != nil {
		return nil, "", ref.refuse("escape its special characters with %", "%q is not a URI reference", ref.Text())
	}
	return resource, fragment, nil
}

// relativeFile is the file that a $ref names, if it is a relative path.
func relativeFile(ref *Value) (string, bool) {
	address, _, _ := strings.Cut(ref.Text(), "#")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "" || parsed.Host != "" || parsed.Path == "" || path.IsAbs(parsed.Path) || strings.Contains(parsed.Path, `\`) {
		return "", false
	}
	return path.Join(path.Dir(ref.file), parsed.Path), true
}

func (b *bundler) readFile(r reference) error {
	ref := r.schema.Get("$ref")
	resource, _, err := locate(r.base, ref)
	if err != nil {
		return err
	}
	file, ok := relativeFile(ref)
	if !ok || b.read == nil || b.names[resource.String()] != nil || b.files[file] != nil {
		return nil
	}
	text, err := b.read(file)
	if err != nil {
		return ref.refuse("give a path relative to the file that holds the $ref", "cannot read %q: %v", file, err)
	}
	root, err := b.addFile(text, file)
	if err == nil {
		b.embedded = append(b.embedded, root)
	}
	return err
}

func (b *bundler) resolve(r reference) error {
	ref := r.schema.Get("$ref")
	resource, fragment, err := locate(r.base, ref)
	if err != nil {
		return err
	}
	root := b.names[resource.String()]
	if file, ok := relativeFile(ref); ok && root == nil {
		root = b.files[file]
		if root == nil {
			return ref.refuse(`copy that schema under "$defs", or load the contract from its folder`, "%q names a file, and none can be read here", ref.Text())
		}
		resource = fileURL(file)
		if id := root.Get(b.draft.idKeyword()); id.Is(String) {
			if named, _, err := locate(resource, id); err == nil && b.names[named.String()] == root {
				resource = named
			}
		}
	}
	if root == nil {
		return ref.refuse("save that schema beside this one and give its relative path", "%q is outside the schema, and URLs and absolute paths are never read", ref.Text())
	}
	target := b.names[resource.String()+"#"+fragment]
	if fragment == "" || fragment[0] == '/' {
		target = root.follow(pointerTokens(fragment))
	}
	if !target.Is(Object) && !target.Is(Boolean) {
		return ref.refuse("correct the reference, or add the definition", "%q names no schema", ref.Text())
	}
	r.schema.Target = target
	return b.visit(target, resource)
}

// refuseDynamic finds a $dynamicRef with several possible targets, which the
// library sometimes picks wrongly among. With one, it is a plain $ref.
func (b *bundler) refuseDynamic() error {
	for _, r := range b.refs {
		ref, anchor := r.schema.Get("$ref"), r.schema.Target.Get("$dynamicAnchor").Text()
		if r.dynamic && b.dynamicAnchors[anchor] > 1 && strings.HasSuffix(ref.Text(), "#"+anchor) {
			return ref.refuse(`name the one that is meant with "$ref"`, "several schemas have the $dynamicAnchor %q", anchor)
		}
	}
	return nil
}

// refuseLoops finds a schema that applies itself to the same value for ever.
func (b *bundler) refuseLoops() error {
	done := map[*Value]bool{} // false while the schema is being followed
	var loops func(*Value) *Value
	loops = func(schema *Value) *Value {
		if finished, seen := done[schema]; finished {
			return nil
		} else if seen {
			return schema
		}
		done[schema] = false
		for _, next := range inPlace(schema) {
			if found := loops(next); found != nil {
				return found
			}
		}
		done[schema] = true
		return nil
	}
	for _, r := range b.refs {
		if schema := loops(r.schema); schema != nil {
			return schema.refuse(`refer back only from inside "properties" or "items"`, "the schema refers to itself without end")
		}
	}
	return nil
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

// rewrite turns references into pointers, and drops the names that they used.
func (b *bundler) rewrite(root *Value) {
	fragments := map[*Value]string{}
	for _, r := range b.refs {
		fragments[r.schema.Target] = ""
	}
	var walk func(*Value, []string)
	walk = func(v *Value, tokens []string) {
		if _, wanted := fragments[v]; wanted {
			fragments[v] = strings.Join(tokens, "/")
		}
		if v.isSchema && v != root {
			for _, word := range []string{b.draft.idKeyword(), "$schema", "$anchor", "$dynamicAnchor"} {
				v.remove(word)
			}
		}
		for i, elem := range v.Elems {
			walk(elem, append(slices.Clip(tokens), url.PathEscape(v.token(i))))
		}
	}
	walk(root, []string{"#"})
	for _, r := range b.refs {
		r.schema.Get("$ref").Scalar = fragments[r.schema.Target]
	}
}
