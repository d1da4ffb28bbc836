package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"contractgateway/internal/format/jsonschema"
)

// maxAvroFiles bounds the files that are searched for a named type.
const maxAvroFiles = 10_000

var avroPrimitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}

// avroFile lists the full names of the types that an Avro schema defines and uses.
type avroFile struct {
	name          string
	defines, uses []string
}

// avroImports returns the .avsc files beside a schema that define the types it uses, each after those that it uses itself.
// Avro has no import statement, so the names are the only link. The parser reports any type that is still missing.
func avroImports(path string) (imports []*avroFile) {
	dir := filepath.Dir(path)
	var definers map[string]*avroFile
	defined := map[string]bool{}
	var follow func(file *avroFile)
	follow = func(file *avroFile) {
		for _, name := range file.defines {
			defined[name] = true
		}
		for _, name := range file.uses {
			if defined[name] {
				continue
			}
			if definers == nil {
				definers = avroDefiners(dir)
			}
			if definers[name] != nil {
				follow(definers[name])
				imports = append(imports, definers[name])
			}
		}
	}
	follow(readAvroFile(dir, filepath.Base(path)))
	return imports
}

// avroDefiners maps each type's name to a file that defines it. It prefers the file in which the type comes first.
func avroDefiners(dir string) map[string]*avroFile {
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed offers no types.
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.EqualFold(filepath.Ext(e.Name()), ".avsc") })
	definers := map[string]*avroFile{}
	for _, entry := range entries[:min(len(entries), maxAvroFiles)] {
		file := readAvroFile(dir, entry.Name())
		for i, name := range file.defines {
			if definers[name] == nil || i == 0 && definers[name].defines[0] != name {
				definers[name] = file
			}
		}
	}
	return definers
}

// readAvroFile finds no names in a file that cannot be read, so that a broken neighbour does no harm.
func readAvroFile(dir, name string) *avroFile {
	file := &avroFile{name: name}
	var document any
	data, err := jsonschema.FilesIn(dir)(name)
	if err == nil && json.Unmarshal(data, &document) == nil {
		file.collect(document, "")
	}
	return file
}

func (f *avroFile) collect(node any, namespace string) {
	switch node := node.(type) {
	case string:
		if !slices.Contains(avroPrimitives, node) {
			f.uses = append(f.uses, avroFullName(node, namespace))
		}
	case []any:
		for _, branch := range node {
			f.collect(branch, namespace)
		}
	case map[string]any:
		switch node["type"] {
		case "record", "error", "enum", "fixed":
			f.define(node, namespace)
		case "array", "map":
			f.collect([]any{node["items"], node["values"]}, namespace)
		default:
			f.collect(node["type"], namespace)
		}
	}
}

func (f *avroFile) define(node map[string]any, namespace string) {
	name, _ := node["name"].(string)
	own, hasOwn := node["namespace"].(string)
	if hasOwn {
		namespace = own
	}
	name = avroFullName(name, namespace)
	f.defines = append(f.defines, name)
	f.collect(node["fields"], name[:max(0, strings.LastIndexByte(name, '.'))])
}

func avroFullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}
