package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/protobuf"
	"contractgateway/internal/format/schema"
)

// maxImports is the most files that one schema may import, directly or not.
const maxImports = 1000

// anySchema reads the `schema` of the contract n, in the contract's format.
func (r *reader) anySchema(n *yamlfile.Node) {
	node := n.Get("schema")
	switch {
	case r.c.Format.Binary():
		n.Get("schema_formats").Key().Fail("`schema_formats` is only for a JSON Schema", "remove it")
		w := writerReader{reader: r, node: node, places: map[string]schemaText{}}
		w.read(n)
	case formatOfFile(node) != "":
		node.Fail(node.Shown()+" is not a JSON Schema", "add `format: "+string(formatOfFile(node))+"`")
	default:
		r.schema(node, n.Get("schema_formats"))
		if r.c.Schema != nil {
			file := &schema.File{Source: schema.Source{Format: schema.JSON}}
			r.c.Schema.Writer = &schema.Schema{Format: schema.JSON, Document: r.c.Schema.Document, File: file}
			file.Schemas = []*schema.Schema{r.c.Schema.Writer}
		}
	}
}

// formatOfFile returns the format that the extension of a file's name stands for, if n holds such a name.
func formatOfFile(n *yamlfile.Node) Format {
	if n.Kind() != yamlfile.KindText || strings.Contains(n.Text(), "\n") {
		return ""
	}
	return map[string]Format{".avsc": FormatAvro, ".proto": FormatProtobuf}[strings.ToLower(filepath.Ext(n.Text()))]
}

// writerReader reads an Avro or Protobuf schema with its imports.
type writerReader struct {
	*reader
	node   *yamlfile.Node
	source schema.Source
	// places holds the texts by import name. The schema's own has the empty name.
	places map[string]schemaText
	// size counts the bytes of the imports that were found beside the schema.
	size int
}

// schemaText is one text of a schema, and where it came from. The path is empty if it is inline.
type schemaText struct {
	text, path string
	node       *yamlfile.Node
}

func (w *writerReader) read(n *yamlfile.Node) {
	root, ok := w.text(w.node)
	w.source, w.places[""] = schema.Source{Format: schema.Format(w.c.Format), Text: root.text}, root
	for _, entry := range n.Get("imports").Entries() {
		imported, found := w.text(entry)
		name := entry.Key().Name()
		ok = ok && found && name != ""
		w.places[name] = imported
		if w.c.Format == FormatAvro {
			w.source.References = append(w.source.References, schema.Reference{Name: name, Text: imported.text})
		}
	}
	if !ok || w.c.Format == FormatProtobuf && !w.addImports("", map[string]bool{}) {
		return
	}
	file, err := format.Parse(w.source)
	if err != nil {
		w.report("", err)
		return
	}
	writer, document := file.Schemas, json.RawMessage(root.text)
	if w.c.Format == FormatProtobuf {
		w.refuseUnused(n.Get("imports"))
		writer, document = w.message(file, n.Get("message")), schema.AppendString(nil, []byte(root.text))
	}
	if len(writer) == 1 {
		w.c.Schema = &Schema{Document: document, Lowered: true, Writer: writer[0]}
		if w.c.Envelope == EnvelopeDebezium && w.c.Framing == FramingNone && connect.RowSchema(writer[0]) == nil {
			w.node.Fail("with `framing: none`, the schema must be that of the whole change event, with before, after and op",
				"give the schema that the converter wrote the records with")
		}
		lowering := typeLowering{symbolsOnly: true, reader: true}
		w.c.Root = lowering.root(w.c.rowSchema(writer[0]).Root)
		w.warnUnchecked(slices.Compact(lowering.unchecked))
	}
}

// warnUnchecked names the first few paths at which the contract does not hold records to its schema's types.
func (w *writerReader) warnUnchecked(paths []string) {
	const mostNamed = 5
	if len(paths) == 0 {
		return
	}
	var names []string
	for _, path := range paths[:min(len(paths), mostNamed)] {
		names = append(names, text.Quote(cmp.Or(path, "the record")))
	}
	list := strings.Join(names, ", ")
	if len(paths) > mostNamed {
		list += fmt.Sprintf(" and %d more", len(paths)-mostNamed)
	}
	w.node.Key().Warn("the schema's types are not enforced at " + list +
		", where it is recursive, too deep, too large or a union that no field can describe; a record need only fit its writer schema there")
}

// text returns the schema that n holds or names.
func (w *writerReader) text(n *yamlfile.Node) (_ schemaText, ok bool) {
	isAvro, kind, named := w.c.Format == FormatAvro, n.Kind(), formatOfFile(n)
	switch {
	case isAvro && (kind == yamlfile.KindMap || kind == yamlfile.KindList):
		return schemaText{text: string(avroDocument(string(n.JSON()))), node: n}, true
	case kind != yamlfile.KindText:
		n.Fail("the schema is "+kind.String(), "give the relative path of an .avsc or .proto file, or write its text")
	case named != "" && named != w.c.Format:
		n.Fail(n.Shown()+" is not a schema for `format: "+string(w.c.Format)+"`", "set `format: "+string(named)+"`")
	case named == "" && (!isAvro || strings.ContainsAny(n.Text(), "{[")):
		return w.checked(schemaText{text: n.Text(), node: n})
	case filepath.IsAbs(n.Text()) || strings.Contains(n.Text(), "://"):
		n.Invalid("a relative path", "copy the schema next to the contract, since it is never read from the network")
	case w.dir == "":
		n.Fail("this contract is not in a folder, so it cannot refer to "+n.Shown(), "write the schema inline")
	default:
		found, err := readSchemaText(w.dir, n.Text(), n)
		if err == nil {
			return w.checked(found)
		}
		n.Fail("cannot read the schema "+n.Shown()+": "+err.Error(), "give its path from the contract's folder")
	}
	return schemaText{}, false
}

func readSchemaText(dir, name string, n *yamlfile.Node) (schemaText, error) {
	data, err := jsonschema.FilesIn(dir)(name)
	content := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(string(data), "\uFFFD"))
	return schemaText{text: content, path: filepath.Join(dir, filepath.FromSlash(name)), node: n}, err
}

// checked reports where an Avro schema is not JSON, and otherwise gives it the form that it has when it is inline.
func (w *writerReader) checked(t schemaText) (_ schemaText, ok bool) {
	if w.c.Format != FormatAvro {
		return t, true
	}
	syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(t.text), new(json.RawMessage)))
	if broken {
		before := t.text[:max(0, min(int(syntax.Offset), len(t.text))-1)]
		w.fail(t, 1+strings.Count(before, "\n"), len(before)-strings.LastIndexByte(before, '\n'), "the schema is not valid JSON: "+syntax.Error())
		return t, false
	}
	file, err := yamlfile.Parse(t.path, avroDocument(t.text))
	if err == nil {
		t.text = string(avroDocument(string(file.Root.JSON())))
		err = file.Err()
	}
	if err != nil {
		t.node.Fail("the schema cannot be read: "+err.Error(), "")
	}
	return t, err == nil
}

// avroDocument compacts an Avro schema. It wraps a bare type name in an object, lest it be read back as a file's name.
func avroDocument(text string) json.RawMessage {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, `"`) {
		text = `{"type":` + text + `}`
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) != nil {
		return json.RawMessage(text)
	}
	return compact.Bytes()
}

// addImports adds what the named .proto text imports to the references, each after its own imports.
func (w *writerReader) addImports(name string, seen map[string]bool) (ok bool) {
	names, err := protobuf.Imports(w.places[name].text)
	if err != nil {
		w.report(name, err)
		return false
	}
	for _, imported := range names {
		if seen[imported] {
			continue
		}
		seen[imported] = true
		if len(seen) > maxImports || w.size > schema.MaxText {
			w.node.Fail(fmt.Sprintf("the schema imports more than %d files or %d bytes", maxImports, schema.MaxText), "import less")
			return false
		}
		if !w.findImport(imported) || !w.addImports(imported, seen) {
			return false
		}
		w.source.References = append(w.source.References, schema.Reference{Name: imported, Text: w.places[imported].text})
	}
	return true
}

// findImport looks under `imports`, then in the schema's folder, and then in each folder above it up to the contract's.
func (w *writerReader) findImport(name string) (ok bool) {
	if w.places[name].node != nil && name != "" {
		return true
	}
	dir := w.dir
	if w.places[""].path != "" {
		dir = filepath.Dir(w.places[""].path)
	}
	for dir != "" && fs.ValidPath(name) && strings.HasSuffix(name, ".proto") {
		found, err := readSchemaText(dir, name, w.node)
		if err == nil {
			w.places[name] = found
			w.size += len(found.text)
			return true
		}
		below, err := filepath.Rel(w.dir, dir)
		if err != nil || below == "." || !filepath.IsLocal(below) {
			break
		}
		dir = filepath.Dir(dir)
	}
	w.node.Fail(fmt.Sprintf("cannot read the import %q", name), "put the file beside the schema, or give its path or its text under `imports`")
	return false
}

func (w *writerReader) refuseUnused(imports *yamlfile.Node) {
	for _, entry := range imports.Entries() {
		used := slices.ContainsFunc(w.source.References, func(r schema.Reference) bool { return r.Name == entry.Key().Name() })
		if !used {
			entry.Key().Fail("the schema does not import "+entry.Key().Shown()+", or that file is built in", "remove the entry")
		}
	}
}

// report records an error at its place in the named text, or in the import that the error itself names.
func (w *writerReader) report(name string, err error) {
	syntax, placed := errors.AsType[*protobuf.SyntaxError](err)
	if !placed {
		w.fail(w.places[name], 0, 0, err.Error())
		return
	}
	if syntax.File != "" && w.places[syntax.File].node != nil {
		name = syntax.File
	}
	w.fail(w.places[name], syntax.Line, syntax.Column, syntax.Cause)
}

func (w *writerReader) fail(t schemaText, line, column int, cause string) {
	switch {
	case t.path != "":
		w.schemaErr = errors.Join(w.schemaErr, &yamlfile.Error{File: t.path, Line: line, Column: column, Cause: cause})
	case line > 0:
		t.node.Fail(fmt.Sprintf("line %d, column %d of this schema: %s", line, column, cause), "")
	default:
		t.node.Fail(cause, "")
	}
}

// message returns the one message that n names, in full or without its package. Without n, the file must have just one.
func (w *writerReader) message(file *schema.File, n *yamlfile.Node) (found []*schema.Schema) {
	if n == nil && len(file.Schemas) == 1 {
		return file.Schemas
	}
	var names []string
	name := strings.TrimPrefix(n.Name(), ".")
	for pending := slices.Clone(file.Schemas); len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		pending, names = append(pending, s.Nested...), append(names, s.Root.Name)
		if s.Root.Name == name {
			return []*schema.Schema{s}
		}
		if strings.HasSuffix(s.Root.Name, "."+name) && !slices.Contains(found, s) {
			found = append(found, s)
		}
	}
	switch {
	case len(names) == 0:
		w.node.Fail("the schema declares no message", "name the .proto file that declares the topic's message")
	case n == nil:
		w.node.Key().Fail(fmt.Sprintf("the schema declares %d messages", len(file.Schemas)), "name the topic's, as in `message: "+names[0]+"`")
	case len(found) == 0:
		n.Fail("the schema declares no message "+n.Shown(), text.Suggest(name, names))
	case len(found) > 1:
		n.Fail(n.Shown()+" names several messages", "write the full name, as in `message: "+found[0].Root.Name+"`")
	}
	return found
}
