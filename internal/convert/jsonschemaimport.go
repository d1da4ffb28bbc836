package convert

import (
	"cmp"
	"path/filepath"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
	"contractgateway/internal/format/jsonschema"
)

// schemaExtension is the keyword that holds the contract which a schema was exported from.
const schemaExtension = "x-contract-gateway"

func looksLikeJSONSchema(root *yamlfile.Node) bool {
	return root.Kind() == yamlfile.KindMap && slices.ContainsFunc(root.Entries(), func(entry *yamlfile.Node) bool {
		key := entry.Key().Text()
		return key == "$schema" || key == schemaExtension || jsonschema.IsRule(key)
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
		draft.set("description", out.Text(textOf(root.Get("description"))))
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
	if loaded, err := jsonschema.Load(toJSON(schema.node()), jsonschema.FilesIn(filepath.Dir(im.path))); err != nil {
		jsonschema.Report(root, err)
	} else {
		draft.set("schema", out.JSON(loaded.Root.JSON()))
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
		return (jsonschema.IsRule(key) || key == "$ref") && !sameValue(file.Root.Get(key), schema.Get(key))
	})
}
