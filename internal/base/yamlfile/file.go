// Package yamlfile reads YAML and JSON files strictly. Every value knows its position, so an error is reported as
// file:line:column with a remedy. Reading an invalid value records an error and returns the zero value. One pass
// therefore finds all of a file's errors, and the caller checks File.Err once, at the end.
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

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on one file. The last three apply after anchors are expanded.
const (
	// MaxSize is the largest file, in bytes.
	MaxSize     = 4 << 20
	maxErrors   = 50
	maxDepth    = 200
	maxNodes    = 250_000
	maxExpanded = 4 * MaxSize
)

// File is one parsed document, with the errors and warnings recorded so far.
type File struct {
	// Root is the document's value. It is never nil.
	Root *Node

	name     string
	source   []byte
	errors   []*Error
	overflow bool
	warnings []Warning
}

// Read returns a file's bytes. It stops one byte past MaxSize, which is enough for Parse to reject a file that is too
// large.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

// Text reads a file as UTF-8. It removes a byte order mark, and decodes UTF-16 if the mark says so.
// Other input passes unchanged, so that the caller can still report invalid UTF-8.
func Text(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// Parse reads one YAML or JSON document. The name is used in messages only.
func Parse(name string, data []byte) (*File, error) { return ParseWithVariables(name, data, nil) }

// ParseWithVariables is like Parse, but replaces ${NAME} and ${NAME:-default} inside values,
// unless lookup is nil. A variable's value is never parsed as YAML, and never shown in a message.
func ParseWithVariables(name string, data []byte, lookup func(string) (string, bool)) (*File, error) {
	f := &File{name: name}
	if err := f.decode(data); err != nil {
		return nil, err
	}
	document := f.document(f.source, lookup != nil)
	if document == nil {
		return nil, f.Err()
	}
	b := builder{file: f, lookup: lookup, jsonStyle: isJSONStyle(document)}
	f.Root = b.build(document, "the file", 0)
	if b.stopped {
		return nil, f.Err()
	}
	return f, nil
}

// decode sets f.source to the file's text, as valid UTF-8 with LF line endings.
func (f *File) decode(data []byte) error {
	if len(data) > MaxSize {
		f.fail(1, 1, fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20), "check that it is the right file")
		return f.Err()
	}
	text, err := io.ReadAll(Text(bytes.NewReader(data)))
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	f.source = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	for offset, r := range string(f.source) {
		cause := "the text is not valid UTF-8"
		if r == 0 {
			cause = "the text has zero bytes, as UTF-16 without a byte order mark does"
		} else if r != utf8.RuneError || bytes.HasPrefix(f.source[offset:], []byte("\ufffd")) {
			continue
		}
		at := cursor{text: f.source}
		line, column := at.advance(offset)
		f.fail(line, column, cause, "save the file as UTF-8")
		return f.Err()
	}
	return nil
}

func (f *File) fail(line, column int, cause, remedy string) {
	f.add(&Error{File: f.name, Line: line, Column: column, Cause: cause, Remedy: remedy}, false)
}

// add records an error. It keeps one error for each position, unless sharePosition is set: a second
// error there is usually a consequence of the first, or the same error reached through an anchor.
func (f *File) add(e *Error, sharePosition bool) {
	known := slices.ContainsFunc(f.errors, func(old *Error) bool {
		return old.Line == e.Line && old.Column == e.Column && (!sharePosition || old.Cause == e.Cause)
	})
	switch {
	case known:
	case len(f.errors) == maxErrors:
		f.overflow = true
	default:
		f.errors = append(f.errors, e)
	}
}

// Source returns the text that was parsed: UTF-8, without a byte order mark or carriage returns.
func (f *File) Source() string { return string(f.source) }

// Failed reports whether an error has been recorded. A check that compares several values should be skipped then,
// because an invalid value reads as zero.
func (f *File) Failed() bool { return len(f.errors) > 0 }

// Full reports whether the file has so many errors that further errors are discarded.
func (f *File) Full() bool { return f.overflow }

// Err returns the file's errors joined, one *Error for each line of the message, sorted by position.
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

// cursor converts increasing byte offsets to lines and columns, in one pass over the text.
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
