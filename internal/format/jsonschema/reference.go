package jsonschema

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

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

// relativeFile returns the file that a $ref names, if the $ref is a relative path.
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
	if b.registered != nil {
		return b.addRegistered(ref, resource)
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
	root, err := b.named(resource.String(), ref)
	if err != nil {
		return err
	}
	file, ok := relativeFile(ref)
	if ok && root == nil {
		root = b.files[file]
		if root == nil {
			return ref.refuse(`copy that schema under "$defs", or load the contract from its folder`, "%q names a file, and none can be read here", ref.Text())
		}
		resource = fileURL(file)
		id := root.Get(b.draft.idKeyword())
		if id.Is(String) {
			named, _, err := locate(resource, id)
			if err == nil && b.names[named.String()] == root {
				resource = named
			}
		}
	}
	if root == nil {
		return ref.refuse("save that schema beside this one and give its relative path", "%q is outside the schema, and URLs and absolute paths are never read", ref.Text())
	}
	target, err := b.named(resource.String()+"#"+fragment, ref)
	if err != nil {
		return err
	}
	if fragment == "" || fragment[0] == '/' {
		target = root.follow(pointerTokens(fragment))
	}
	if !target.Is(Object) && !target.Is(Boolean) {
		return ref.refuse("correct the reference, or add the definition", "%q names no schema", ref.Text())
	}
	r.schema.Target = target
	return b.visit(target, resource)
}

// named returns the schema that ref means by an $id or anchor, or nil. If several schemas have that name, it is the
// innermost one that contains ref. If none contains ref, they must all be equal.
func (b *bundler) named(name string, ref *Value) (*Value, error) {
	first := b.names[name]
	contains := func(schema *Value) bool {
		rest, found := strings.CutPrefix(ref.pointer, schema.pointer)
		return found && schema.file == ref.file && strings.HasPrefix(rest, "/")
	}
	for _, schema := range slices.Backward(b.namesakes[name]) {
		if contains(schema) {
			return schema, nil
		}
	}
	if first == nil || contains(first) {
		return first, nil
	}
	for _, schema := range b.namesakes[name] {
		if !equal(first, schema) {
			return nil, schema.refuse("rename one of them", "its $id or anchor is also that of %q, which differs, and %q refers to that name",
				first.file+"#"+first.pointer, ref.file+"#"+ref.pointer)
		}
	}
	delete(b.namesakes, name) // They are interchangeable, so later references need not compare them again.
	return first, nil
}

// refuseDynamic refuses a $dynamicRef with several possible targets, because the library
// sometimes picks the wrong one. With one target, a $dynamicRef acts as a $ref.
func (b *bundler) refuseDynamic() error {
	for _, r := range b.refs {
		ref, anchor := r.schema.Get("$ref"), r.schema.Target.Get("$dynamicAnchor").Text()
		if r.dynamic && b.dynamicAnchors[anchor] > 1 && strings.HasSuffix(ref.Text(), "#"+anchor) {
			return ref.refuse(`name the one that is meant with "$ref"`, "several schemas have the $dynamicAnchor %q", anchor)
		}
	}
	return nil
}

// refuseLoops refuses a cycle of references that never descends into the value, because validation would not end.
func (b *bundler) refuseLoops() error {
	done := map[*Value]bool{} // The value is false while the schema is on the current path.
	var loops func(*Value) *Value
	loops = func(schema *Value) *Value {
		finished, seen := done[schema]
		if finished {
			return nil
		}
		if seen {
			return schema
		}
		done[schema] = false
		for _, next := range inPlace(schema) {
			found := loops(next)
			if found != nil {
				return found
			}
		}
		done[schema] = true
		return nil
	}
	for _, r := range b.refs {
		schema := loops(r.schema)
		if schema != nil {
			return schema.refuse(`refer back only from inside "properties" or "items"`, "the schema refers to itself without end")
		}
	}
	return nil
}
