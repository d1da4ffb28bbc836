// Package protobuf parses Protobuf schemas into the shared tree, and renders their records as canonical JSON.
package protobuf

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/bufbuild/protocompile/sourceinfo"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"contractgateway/internal/format/schema"
)

// rootPath names the schema's own file, which has no import path.
const rootPath = "<schema>"

// SyntaxError is a mistake at one place in the text of a .proto file.
type SyntaxError struct {
	// File is the import path of a reference, and is empty for the schema's own text.
	File string
	// Line and Column count from 1.
	Line, Column int
	Cause        string
}

func (e *SyntaxError) Error() string {
	place := fmt.Sprintf("line %d, column %d", e.Line, e.Column)
	if e.File != "" {
		place = e.File + ", " + place
	}
	return place + ": " + e.Cause
}

// Parse compiles a schema. Its text and each reference may be a .proto file or a FileDescriptorProto in base64.
func Parse(source schema.Source) (_ *schema.File, err error) {
	defer recoverCompiler(&err)
	l := loader{texts: map[string]string{}, files: map[string]linker.File{}, routes: map[string]int{}}
	size := len(source.Text)
	for _, reference := range source.References {
		size += len(reference.Text)
		l.texts[reference.Name] = reference.Text
	}
	if size > schema.MaxText {
		return nil, errTooLong
	}
	l.texts[rootPath] = source.Text
	root, err := l.load(rootPath)
	if err != nil {
		return nil, err
	}
	return buildFile(source, root), nil
}

// Imports lists the files that a schema imports directly, apart from those that are built in.
func Imports(text string) (_ []string, err error) {
	defer recoverCompiler(&err)
	parsed, err := read(rootPath, text)
	if err != nil {
		return nil, locate(rootPath, err)
	}
	return slices.DeleteFunc(parsed.FileDescriptorProto().GetDependency(), builtIn), nil
}

// recoverCompiler turns a panic of the libraries into an error, because any producer can register a schema.
func recoverCompiler(err *error) {
	cause := recover()
	if cause != nil {
		*err = fmt.Errorf("the Protobuf compiler failed on this schema (%v); check it with protoc", cause)
	}
}

// loader compiles a file after the files that it imports.
type loader struct {
	texts    map[string]string
	files    map[string]linker.File
	registry protoregistry.Files
	symbols  linker.Symbols
	// chain holds the files that are waiting for their imports.
	chain []string
	// routes counts the ways from each file through public imports. The compiler tries every one for each name.
	routes       map[string]int
	declarations int
}

func (l *loader) load(path string) (linker.File, error) {
	switch {
	case l.files[path] != nil:
		return l.files[path], nil
	case slices.Contains(l.chain, path):
		cycle := strings.Join(l.chain[slices.Index(l.chain, path):], " imports ")
		return nil, fmt.Errorf("the imports form a cycle: %s imports %s; remove one of them", cycle, path)
	case len(l.chain) >= maxNesting:
		return nil, fmt.Errorf("the imports are more than %d files deep; shorten the chain", maxNesting)
	}
	l.chain = append(l.chain, path)
	file, err := l.open(path)
	l.chain = l.chain[:len(l.chain)-1]
	if err != nil {
		return nil, err
	}
	if len(l.files) >= maxFiles {
		return nil, fmt.Errorf("the schema has more than %d files; import fewer", maxFiles)
	}
	l.files[path] = file
	return file, locate(path, l.registry.RegisterFile(file))
}

// open prefers a reference to a built-in file, except for protoc's own files, which the others depend on.
func (l *loader) open(path string) (linker.File, error) {
	standard := standardFile(path)
	text, supplied := l.texts[path]
	switch {
	case standard != nil:
		return linker.NewFileRecursive(standard)
	case supplied:
		return l.compile(path, text)
	case confluentFiles[path] != "":
		return l.compile(path, confluentFiles[path])
	case googleTypeFile(path) != nil:
		return linker.NewFileRecursive(googleTypeFile(path))
	}
	return nil, fmt.Errorf("the import %q is missing; supply it as a reference of the schema", path)
}

func (l *loader) compile(path, text string) (linker.File, error) {
	parsed, err := read(path, text)
	if err != nil {
		return nil, locate(path, err)
	}
	file := parsed.FileDescriptorProto()
	err = l.countFile(file)
	if err != nil {
		return nil, locate(path, err)
	}
	var imports linker.Files
	routes := 0
	l.routes[path] = 0
	for i, name := range file.GetDependency() {
		imported, err := l.load(name)
		if err != nil {
			return nil, err
		}
		imports = append(imports, imported)
		routes += 1 + l.routes[name]
		if slices.Contains(file.GetPublicDependency(), int32(i)) {
			l.routes[path] += 1 + l.routes[name]
		}
		if routes > maxFiles {
			return nil, locate(path, fmt.Errorf("the file has more than %d imports, with the public imports of those; import fewer", maxFiles))
		}
	}
	linked, err := l.link(parsed, imports)
	return linked, locate(path, err)
}

// link resolves names and options. It does not use protocompile.Compiler, whose goroutines could panic beyond recovery.
func (l *loader) link(parsed parser.Result, imports linker.Files) (linker.File, error) {
	if parsed.AST() == nil {
		file, err := protodesc.NewFile(parsed.FileDescriptorProto(), &l.registry)
		if err != nil {
			return nil, err
		}
		return linker.NewFile(file, imports)
	}
	handler := reporter.NewHandler(nil)
	file, err := linker.Link(parsed, imports, &l.symbols, handler)
	if err != nil {
		return nil, err
	}
	index, err := options.InterpretOptions(file, handler)
	if err != nil {
		return nil, err
	}
	err = file.ValidateOptions(handler, &l.symbols)
	if err != nil {
		return nil, err
	}
	parsed.FileDescriptorProto().SourceCodeInfo = sourceinfo.GenerateSourceInfo(parsed.AST(), index)
	file.PopulateSourceCodeInfo()
	return file, handler.Error()
}

// read parses one file in either form. No .proto file is valid base64, since each declaration has a semicolon or a brace.
func read(path, text string) (parser.Result, error) {
	if len(text) > schema.MaxText {
		return nil, errTooLong
	}
	encoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err == nil && len(encoded) > 0 {
		return readDescriptor(path, encoded)
	}
	err = checkText(text)
	if err != nil {
		return nil, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	if tree.Edition != nil && tree.Edition.Edition.AsString() != "2023" {
		at := tree.NodeInfo(tree.Edition).Start()
		cause := fmt.Sprintf("edition %q is not supported in source text; use edition 2023, proto3 or proto2", tree.Edition.Edition.AsString())
		return nil, &SyntaxError{Line: at.Line, Column: at.Col, Cause: cause}
	}
	return parser.ResultFromAST(tree, true, handler)
}

func readDescriptor(path string, encoded []byte) (parser.Result, error) {
	file := &descriptorpb.FileDescriptorProto{}
	descriptor := file.ProtoReflect().Descriptor()
	if countParts(descriptor, encoded, 0) > maxParts {
		return nil, errTooMany
	}
	err := proto.UnmarshalOptions{RecursionLimit: maxNesting}.Unmarshal(encoded, file)
	if err != nil {
		return nil, fmt.Errorf("the schema is base64, but not a FileDescriptorProto of at most %d levels: %w", maxNesting, err)
	}
	file.Name = &path
	return parser.ResultWithoutAST(file), nil
}

// locate adds the file to an error, and keeps its line and column if it has them.
func locate(path string, err error) error {
	if path == rootPath {
		path = ""
	}
	var syntax *SyntaxError
	var placed reporter.ErrorWithPos
	switch {
	case errors.As(err, &syntax):
		syntax.File = path
	case errors.As(err, &placed) && placed.GetPosition().Line > 0:
		at := placed.GetPosition()
		if at.Filename != rootPath {
			path = at.Filename
		}
		return &SyntaxError{File: path, Line: at.Line, Column: at.Col, Cause: placed.Unwrap().Error()}
	case err != nil && path != "":
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}
