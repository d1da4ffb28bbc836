package jsonschema

import (
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"strings"
)

// BundleRegistered returns a schema from a Schema Registry as one document, which equals that of a contract with the
// same schema. The map references holds the text of each schema that it refers to, under a name that may be a URL.
// Nothing is read from files or from the network.
//
// No record is checked against a registered schema, so it need not pass the checks of Load. One that
// cannot even be bundled is returned as it is, provided that it is JSON and within the limit on size.
func BundleRegistered(text []byte, references map[string]string) (json.RawMessage, error) {
	b := newBundler(nil, Formats{})
	b.registered, b.lenient = references, true
	root, err := b.bundle(text)
	switch {
	case err == nil:
		return root.JSON(), nil
	case len(text) <= maxBytes && json.Valid(text):
		return text, nil
	}
	return nil, err
}

// addRegistered adds the registered schema that a $ref names, if there is one, under the URL that the $ref resolves to.
func (b *bundler) addRegistered(ref *Value, resource *url.URL) error {
	name, found := b.registeredName(ref, resource)
	if !found || b.names[resource.String()] != nil {
		return nil
	}
	root := b.files[name]
	if root == nil {
		var err error
		root, err = b.addFile([]byte(b.registered[name]), name)
		if err != nil {
			return err
		}
		b.embedded = append(b.embedded, root)
	}
	added := map[string]*Value{resource.String(): root}
	for known, target := range b.names {
		base, anchor, isAnchor := strings.Cut(known, "#")
		if isAnchor && b.names[base] == root {
			added[resource.String()+"#"+anchor] = target
		}
	}
	maps.Copy(b.names, added)
	return nil
}

// registeredName tries a $ref as resolved against an $id, as resolved against the name of its own schema, and as written.
func (b *bundler) registeredName(ref *Value, resource *url.URL) (name string, found bool) {
	written, _, _ := strings.Cut(ref.Text(), "#")
	if written == "" || b.registered == nil {
		return "", false
	}
	names := []string{resource.String()}
	own, err := url.Parse(ref.file)
	if err == nil && own.IsAbs() {
		beside, err := own.Parse(written)
		if err == nil {
			names = append(names, beside.String())
		}
	}
	file, _ := relativeFile(ref)
	for _, name := range append(names, file, written, path.Clean(written), "./"+written, written+"#") {
		if name != "" && b.registered[name] != "" {
			return name, true
		}
	}
	return "", false
}
