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

// schemaExtension is the keyword under which an exported schema stores its contract.
const schemaExtension = "x-contract-gateway"

func looksLikeJSONSchema(root *yamlfile.Node) bool {
	return root.Kind() == yamlfile.KindMap && slices.ContainsFunc(root.Entries(), func(entry *yamlfile.Node) bool {
		key := entry.Key().Text()
		return key == "$schema" || key == schemaExtension || jsonschema.IsRule(key)
	})
}

// jsonSchema imports a JSON Schema unchanged, so no rule is lost. It refuses a schema that cannot be enforced.
func (im *importer) jsonSchema(root *yamlfile.Node) *contract.Contract {
	if im.options.Object != "" {
		root.Fail("this is a JSON Schema, which has no objects to pick from", "remove --object")
	}
	extension := root.Get(schemaExtension)
	var converted mapping
	im.identify(&converted, root, extension.Get("topic"), extension.Get("version"), extension.Get("owner"))
	converted.overlay(extension, "topic", "version", "owner")
	if extension == nil {
		converted.set("description", out.Text(textOf(root.Get("description"))))
	}
	if contract.Format(textOf(extension.Get("format"))).Binary() {
		c := im.finish(&converted, extension)
		if c != nil && !exportsAs(c, root) {
			im.warn(extension, "the schema was edited after the export, and is ignored: `"+schemaExtension+"` holds the rules of an Avro or Protobuf contract")
		}
		return c
	}
	fields := extension.Get("fields")
	if fields != nil {
		c := im.finish(&converted, extension)
		if c == nil || exportsAs(c, root) {
			return c
		}
		im.warn(fields, "the schema was edited after the export, so it replaces `fields`, whose null limits, null values, aliases and timestamp formats are dropped")
		converted.set("fields", nil)
		converted.set("events", eventsWithoutPayloads(extension.Get("events")))
	}
	var schema mapping
	schema.overlay(root, schemaExtension)
	formats := jsonschema.Formats{Ignored: extension.Get("schema_formats").Get("ignore").Texts()}
	loaded, err := jsonschema.LoadWithFormats(appendJSON(nil, schema.node()), jsonschema.FilesIn(filepath.Dir(im.path)), formats)
	if err != nil {
		jsonschema.Report(root, err)
	} else {
		converted.set("schema", out.JSON(loaded.Root.JSON()))
	}
	return im.finish(&converted, cmp.Or(extension, root))
}

// exportsAs reports whether schema has the same rules as a fresh export of c.
func exportsAs(c *contract.Contract, schema *yamlfile.Node) bool {
	exported := exportedTree(c, ToJSONSchema)
	return exported != nil && !slices.ContainsFunc(slices.Concat(exported.Entries(), schema.Entries()), func(entry *yamlfile.Node) bool {
		key := entry.Key().Text()
		return (jsonschema.IsRule(key) || key == "$ref") && !sameValue(exported.Get(key), schema.Get(key))
	})
}
