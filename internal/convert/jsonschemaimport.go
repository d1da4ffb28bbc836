package convert

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/schemadoc"
	"contractgateway/internal/yamlfile"
	out "contractgateway/internal/yamlfile/yamlwrite"
)

// schemaExtension is the keyword that holds the contract which a schema was exported from.
const schemaExtension = "x-contract-gateway"

func looksLikeJSONSchema(root *yamlfile.Node) bool {
	return root.Kind() == yamlfile.KindMap && slices.ContainsFunc(root.Entries(), func(entry *yamlfile.Node) bool {
		key := entry.Key().Text()
		return key == "$schema" || key == schemaExtension || schemadoc.IsRule(key)
	})
}

// jsonSchema keeps the schema whole, so no rule is lost: what cannot be enforced is refused.
func (im *importer) jsonSchema(root *yamlfile.Node) *contract.Contract {
	if im.options.Object != "" {
		root.Fail("this is a JSON Schema, which has no objects to pick from", "remove --object")
	}
	extension := root.Get(schemaExtension)
	var draft mapping
	im.identify(&draft, root, extension.Get("topic"), extension.Get("version"), extension.Get("owner"))
	draft.overlay(extension, "topic", "version", "owner")
	if extension == nil {
		draft.set("description", out.Text(text(root.Get("description"))))
	}
	if fields := extension.Get("fields"); fields != nil {
		c := im.finish(&draft, extension)
		if c == nil || exportsAs(c, root) {
			return c
		}
		im.lose(fields, "the schema was edited after the export, so it replaces `fields`, whose null limits, aliases and timestamp formats are dropped")
		draft.set("fields", nil)
	}
	var schema mapping
	schema.overlay(root, schemaExtension)
	loaded, err := schemadoc.Load(toJSON(schema.node()), im.readReferenced)
	if refusal, ok := errors.AsType[*schemadoc.Error](err); ok && refusal.File == "" {
		root.At(refusal.Pointer).Fail(refusal.Cause, refusal.Remedy)
	} else if err != nil {
		root.Fail("the schema cannot be enforced: "+err.Error(), "")
	} else {
		draft.set("schema", fromJSON(loaded.Root.JSON()))
	}
	return im.finish(&draft, cmp.Or(extension, root))
}

// exportsAs reports whether a schema still has the rules that c exports.
func exportsAs(c *contract.Contract, schema *yamlfile.Node) bool {
	exported, _, err := ToJSONSchema(c)
	if err != nil {
		return false
	}
	file, err := yamlfile.Parse("", []byte(exported))
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(file.Root.Entries(), schema.Entries()), func(entry *yamlfile.Node) bool {
		key := entry.Key().Text()
		return (schemadoc.IsRule(key) || key == "$ref") && !sameValue(file.Root.Get(key), schema.Get(key))
	})
}

func (im *importer) readReferenced(name string) ([]byte, error) {
	path := filepath.Join(filepath.Dir(im.path), filepath.FromSlash(name))
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	file, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	document := file.Root.JSON()
	return document, file.Err()
}
