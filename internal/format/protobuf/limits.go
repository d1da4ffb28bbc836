package protobuf

import (
	"fmt"
	"strings"
	"text/scanner"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"contractgateway/internal/format/schema"
)

// These limits are checked before the compiler sees a file, because it has none of its own.
const (
	// maxNesting bounds brackets, nested descriptors and chains of imports.
	maxNesting = 100
	maxFiles   = 1000
	// maxName bounds a full name, which the compiler copies for every declaration inside it.
	maxName = 1024
	// maxParts bounds the tokens of a file, and the messages in a descriptor.
	maxParts = 8 * schema.MaxTypes
	// maxColumns bounds the sum of all tokens' columns. The compiler finds each by counting from the start of its line.
	maxColumns = 200_000_000
)

var (
	errTooLong  = fmt.Errorf("the schema and its references are longer than %d bytes; split the schema", schema.MaxText)
	errTooMany  = fmt.Errorf("the schema is too large: at most %d types and fields are allowed; split the schema", schema.MaxTypes)
	errLongName = fmt.Errorf("a full name is longer than %d bytes; shorten it", maxName)
)

// checkText refuses text that would cost the compiler too much. It leaves other mistakes to the compiler.
func checkText(text string) error {
	var s scanner.Scanner
	s.Init(strings.NewReader(text))
	s.Mode = scanner.ScanIdents | scanner.ScanStrings | scanner.ScanChars | scanner.ScanComments | scanner.SkipComments
	s.Error = func(*scanner.Scanner, string) {}
	var depth, name, tokens, columns int
	var previous rune
	for token := s.Scan(); token != scanner.EOF; token = s.Scan() {
		switch token {
		case '{', '[', '<':
			depth++
			name = 0
		case '}', ']', '>':
			depth = max(depth-1, 0)
			name = 0
		case ';', '=', ',', ':':
			name = 0
		default:
			if token == scanner.Ident && previous == scanner.Ident {
				name = 0
			}
			if token != scanner.String && token != scanner.Char {
				name += len(s.TokenText())
			}
		}
		previous = token
		tokens++
		columns += s.Column
		var cause string
		switch {
		case tokens > maxParts:
			return errTooMany
		case depth > maxNesting:
			cause = fmt.Sprintf("brackets are nested more than %d deep; flatten the schema", maxNesting)
		case name > maxName:
			cause = errLongName.Error()
		case columns > maxColumns:
			cause = "the lines are too long; put each declaration on its own line"
		default:
			continue
		}
		return &SyntaxError{Line: s.Line, Column: s.Column, Cause: cause}
	}
	return nil
}

// countParts counts the messages in an encoded descriptor, without allocating them. It stops at the first mistake.
func countParts(message protoreflect.MessageDescriptor, encoded []byte, depth int) int {
	count := 1
	for len(encoded) > 0 && depth < maxNesting {
		number, wire, size := protowire.ConsumeField(encoded)
		if size < 0 {
			break
		}
		field := message.Fields().ByNumber(number)
		if wire == protowire.BytesType && field != nil && field.Message() != nil {
			_, _, tag := protowire.ConsumeTag(encoded)
			inner, _ := protowire.ConsumeBytes(encoded[tag:])
			count += countParts(field.Message(), inner, depth+1)
		}
		encoded = encoded[size:]
	}
	return count
}

// countFile adds a file's declarations to those of the whole schema.
func (l *loader) countFile(file *descriptorpb.FileDescriptorProto) error {
	top := &descriptorpb.DescriptorProto{
		Name: file.Package, NestedType: file.GetMessageType(), EnumType: file.GetEnumType(), Extension: file.GetExtension(),
	}
	for _, service := range file.GetService() {
		l.declarations += 1 + len(service.GetMethod())
		if len(service.GetName()) > maxName {
			return errLongName
		}
	}
	return l.countMessage(top, 0)
}

func (l *loader) countMessage(message *descriptorpb.DescriptorProto, prefix int) error {
	prefix += len(message.GetName())
	l.declarations += len(message.GetNestedType()) + len(message.GetField()) + len(message.GetExtension()) + len(message.GetOneofDecl())
	for _, enum := range message.GetEnumType() {
		l.declarations += 1 + len(enum.GetValue())
	}
	if prefix > maxName {
		return errLongName
	}
	if l.declarations > schema.MaxTypes {
		return errTooMany
	}
	for _, nested := range message.GetNestedType() {
		err := l.countMessage(nested, prefix+1)
		if err != nil {
			return err
		}
	}
	return nil
}
