// Package yamlfile reads YAML and JSON files strictly. Every value knows its
// place, so a mistake is reported as file:line:column with a remedy. Reading a
// wrong value records the mistake and yields a zero, which lets one pass find
// all of a file's mistakes; the caller checks File.Err once, at the end.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"
)

// The bounds on one file. The last three apply after anchors are expanded.
const (
	// MaxSize is the largest file, in bytes.
	MaxSize     = 4 << 20
	maxErrors   = 50
	maxDepth    = 200
	maxNodes    = 250_000
	maxExpanded = 4 * MaxSize
)

// File is one parsed document and what was found wrong with it so far.
type File struct {
	// Root is the document's value. It is never nil.
	Root *Node

	name     string
	source   []byte
	errors   []*Error
	overflow bool
	warnings []Warning
}

// Read returns a file's bytes, stopping just past MaxSize so that Parse can
// refuse a larger one without the rest being read.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

// Parse reads one YAML or JSON document. The name is used in messages only.
func Parse(name string, data []byte) (*File, error) { return parse(name, data, nil) }

// ParseWithVariables is Parse with ${NAME} and ${NAME:-default} replaced inside
// values. What a variable holds is never read as YAML, and never shown.
func ParseWithVariables(name string, data []byte, lookup func(string) (string, bool)) (*File, error) {
	return parse(name, data, lookup)
}

func parse(name string, data []byte, lookup func(string) (string, bool)) (*File, error) {
	f := &File{name: name}
	text, err := f.decode(data)
	if err != nil {
		return nil, err
	}
	f.source = text
	document := f.document(text, lookup != nil)
	if document == nil {
		return nil, f.Err()
	}
	b := builder{file: f, lookup: lookup}
	f.Root = b.build(document, "the file", 0)
	if b.stopped {
		return nil, f.Err()
	}
	return f, nil
}

// decode gives the file as UTF-8 with one kind of line ending.
func (f *File) decode(data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		f.fail(1, 1, fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20), "check that it is the right file")
		return nil, f.Err()
	}
	text, err := io.ReadAll(Text(bytes.NewReader(data)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size == 1 {
			at := cursor{text: text}
			line, column := at.advance(offset)
			f.fail(line, column, "the text is not valid UTF-8", "save the file as UTF-8")
			return nil, f.Err()
		}
		offset += size
	}
	return text, nil
}

// fail keeps one mistake per place: a second is a consequence of the first, or
// the same one reached through an anchor.
func (f *File) fail(line, column int, cause, remedy string) {
	f.add(&Error{File: f.name, Line: line, Column: column, Cause: cause, Remedy: remedy}, false)
}

func (f *File) add(e *Error, sharePlace bool) {
	known := slices.ContainsFunc(f.errors, func(old *Error) bool {
		return old.Line == e.Line && old.Column == e.Column && (!sharePlace || old.Cause == e.Cause)
	})
	switch {
	case known:
	case len(f.errors) == maxErrors:
		f.overflow = true
	default:
		f.errors = append(f.errors, e)
	}
}

// Source is the text as it was parsed: UTF-8, without a BOM or carriage returns.
func (f *File) Source() string { return string(f.source) }

// Failed reports whether a mistake was recorded. Checks that compare values
// use it to keep quiet about the zeros that mistakes leave behind.
func (f *File) Failed() bool { return len(f.errors) > 0 }

// Full reports whether further mistakes are no longer kept, nor worth explaining.
func (f *File) Full() bool { return f.overflow }

// Err joins the file's mistakes, one *Error a line, from the top of the file.
func (f *File) Err() error {
	slices.SortStableFunc(f.errors, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	all := make([]error, 0, len(f.errors)+1)
	for _, e := range f.errors {
		all = append(all, e)
	}
	if f.overflow {
		all = append(all, &Error{File: f.name, Cause: "there are more mistakes", Remedy: "fix these and try again"})
	}
	return errors.Join(all...)
}

// Warnings lists the file's warnings.
func (f *File) Warnings() []Warning { return f.warnings }

// cursor turns rising byte offsets into lines and columns in one pass.
type cursor struct {
	text                 []byte
	offset, line, column int
}

func (c *cursor) advance(offset int) (line, column int) {
	for _, r := range string(c.text[c.offset:offset]) {
		c.column++
		if r == '\n' {
			c.line, c.column = c.line+1, 0
		}
	}
	c.offset = offset
	return c.line + 1, c.column + 1
}
