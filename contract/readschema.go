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
	r.loaded = loaded.Root
	r.c.Schema.RelaxedFormats, r.c.Schema.IgnoredFormats = formats.Relaxed, formats.Ignored
}

func (r *reader) schemaFile(n *yamlfile.Node, formats schemaFormats) {
	file := r.besideContract(n, "schema")
	if file != nil {
		r.schemaDocument(file.Root, filepath.Dir(r.pathOf(n)), formats)
		r.schemaWarnings, r.schemaErr = append(r.schemaWarnings, file.Warnings()...), errors.Join(r.schemaErr, file.Err())
	}
}

// besideContract parses the file whose relative path n holds. what is the file's content, for messages. It returns nil after an error.
func (r *reader) besideContract(n *yamlfile.Node, what string) *yamlfile.File {
	if filepath.IsAbs(n.Name()) || strings.Contains(n.Name(), "://") {
		n.Invalid("a relative path", "copy the "+what+" next to the contract, since it is never read from the network")
		return nil
	}
	if r.dir == "" {
		n.Fail("this contract is not in a folder, so it cannot refer to "+n.Shown(), "write the "+what+" inline")
		return nil
	}
	file, err := parseFile(r.pathOf(n))
	unreadable, isUnreadable := errors.AsType[*fs.PathError](err)
	if isUnreadable {
		n.Fail("cannot read the "+what+" "+n.Shown()+": "+unreadable.Err.Error(), "give its path from the contract's folder")
		return nil
	}
	if err != nil {
		r.schemaErr = errors.Join(r.schemaErr, err)
		return nil
	}
	return file
}

func (r *reader) pathOf(n *yamlfile.Node) string {
	return filepath.Join(r.dir, filepath.FromSlash(n.Name()))
}

// convertSchema returns a loaded JSON Schema as a bundle and as fields.
func convertSchema(loaded *jsonschema.Document) (*Schema, *Field) {
	root, exact := lowerSchema(loaded.Root)
	return &Schema{Document: loaded.Root.JSON(), Lowered: exact}, root
}
