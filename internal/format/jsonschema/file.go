package jsonschema

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// ReadFile returns the JSON text of a file that a $ref names, given its
// slash-separated path relative to the schema.
type ReadFile func(path string) ([]byte, error)

// FilesIn returns a ReadFile for a schema in dir. Files named *.yaml or *.yml are
// converted to JSON. It returns nil if dir is empty.
func FilesIn(dir string) ReadFile {
	if dir == "" {
		return nil
	}
	return func(name string) ([]byte, error) {
		text, err := readText(filepath.Join(dir, filepath.FromSlash(name)))
		unreadable, ok := errors.AsType[*fs.PathError](err)
		if ok {
			return nil, unreadable.Err // The caller's message names the file.
		}
		extension := strings.ToLower(filepath.Ext(name))
		if err != nil || extension != ".yaml" && extension != ".yml" {
			return text, err
		}
		file, err := yamlfile.Parse(name, text)
		if err != nil {
			return nil, err
		}
		text = file.Root.JSON()
		return text, file.Err()
	}
}

func readText(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // Opening a named pipe could block for ever.
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(yamlfile.Text(file), maxBytes+1))
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it has zero bytes, as UTF-16 without a byte order mark does; save it as UTF-8")
	}
	return text, err
}

// Report records an error from Load against the YAML node n, which holds the schema.
// The error points at the offending keyword, unless that is in another file.
func Report(n *yamlfile.Node, err error) {
	refusal, ok := errors.AsType[*Error](err)
	if ok && refusal.File == "" {
		n.At(refusal.Pointer).Fail(refusal.Cause, refusal.Remedy)
	} else {
		n.Fail("the schema cannot be enforced: "+err.Error(), "")
	}
}

// Warn records the document's warnings against the YAML node n, which holds the schema.
func (d *Document) Warn(n *yamlfile.Node) {
	for _, warning := range d.Warnings {
		if warning.File == "" {
			n.At(warning.Pointer).Warn(warning.Cause + "; " + warning.Remedy)
		} else {
			n.Warn(warning.Error())
		}
	}
}
