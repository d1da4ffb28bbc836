package contract

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format/jsonschema"
)

func (r *reader) schema(n *yamlfile.Node) {
	switch n.Kind() {
	case yamlfile.KindMap, yamlfile.KindBool:
		r.schemaDocument(n, r.dir)
	case yamlfile.KindText:
		r.schemaFile(n)
	default:
		n.Fail("`schema` is "+n.Kind().String(), "write a JSON Schema under it, or the relative path of one")
	}
}

func (r *reader) schemaDocument(n *yamlfile.Node, dir string) {
	var err error
	if r.c.Schema, r.c.Root, err = loadSchema(n.JSON(), dir); err != nil {
		jsonschema.Report(n, err)
	}
}

func (r *reader) schemaFile(n *yamlfile.Node) {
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
		r.schemaDocument(file.Root, filepath.Dir(path))
		err = file.Err()
	}
	r.schemaErr = err
}

// loadSchema bundles a JSON Schema and converts it to fields. Relative file references are read from dir. If dir is
// empty, they are errors.
func loadSchema(document []byte, dir string) (*Schema, *Field, error) {
	loaded, err := jsonschema.Load(document, jsonschema.FilesIn(dir))
	if err != nil {
		return nil, nil, err
	}
	root, exact := lowerSchema(loaded.Root)
	return &Schema{Document: loaded.Root.JSON(), Lowered: exact}, root, nil
}
