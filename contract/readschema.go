package contract

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format/jsonschema"
)

func (r *reader) schema(n, formatsNode *yamlfile.Node) {
	formats := readSchemaFormats(formatsNode)
	switch n.Kind() {
	case yamlfile.KindMap, yamlfile.KindBool:
		r.schemaDocument(n, r.dir, formats)
	case yamlfile.KindText:
		r.schemaFile(n, formats)
	default:
		n.Fail("`schema` is "+n.Kind().String(), "write a JSON Schema under it, or the relative path of one")
	}
}

// schemaDocument reads the schema that n holds. Relative file references are read from dir. If dir is empty, they are
// errors.
func (r *reader) schemaDocument(n *yamlfile.Node, dir string, formats schemaFormats) {
	loaded, err := jsonschema.LoadWithFormats(n.JSON(), jsonschema.FilesIn(dir), formats.Formats)
	if err != nil {
		jsonschema.Report(n, err)
		return
	}
	loaded.Warn(n)
	formats.refuseUnused(loaded.UsedFormats)
	r.c.Schema, r.c.Root = convertSchema(loaded)
	r.c.Schema.RelaxedFormats, r.c.Schema.IgnoredFormats = formats.Relaxed, formats.Ignored
}

func (r *reader) schemaFile(n *yamlfile.Node, formats schemaFormats) {
	name := n.Name()
	if filepath.IsAbs(name) || strings.Contains(name, "://") {
		n.Invalid("a relative path", "copy the schema next to the contract, since it is never read from the network")
		return
	}
	if r.dir == "" {
		n.Fail("this contract is not in a folder, so it cannot refer to "+n.Shown(), "write the schema inline")
		return
	}
	path := filepath.Join(r.dir, filepath.FromSlash(name))
	file, err := parseFile(path)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		n.Fail("cannot read the schema "+n.Shown()+": "+unreadable.Err.Error(), "give its path from the contract's folder")
		return
	}
	if err == nil {
		r.schemaDocument(file.Root, filepath.Dir(path), formats)
		r.schemaWarnings, err = file.Warnings(), file.Err()
	}
	r.schemaErr = err
}

// convertSchema returns a loaded JSON Schema as a bundle and as fields.
func convertSchema(loaded *jsonschema.Document) (*Schema, *Field) {
	root, exact := lowerSchema(loaded.Root)
	return &Schema{Document: loaded.Root.JSON(), Lowered: exact}, root
}
