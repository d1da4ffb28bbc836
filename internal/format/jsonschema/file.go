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

// FilesIn reads the files that a schema in dir refers to: JSON, or YAML if the
// name says so. For an empty dir it is nil.
func FilesIn(dir string) ReadFile {
	if dir == "" {
		return nil
	}
	return func(name string) ([]byte, error) {
		text, err := readText(filepath.Join(dir, filepath.FromSlash(name)))
		if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, unreadable.Err // The refusal names the file.
		}
		if extension := strings.ToLower(filepath.Ext(name)); err != nil || extension != ".yaml" && extension != ".yml" {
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
	if !info.Mode().IsRegular() { // Opening a pipe would wait for ever.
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

// Report records why Load refused the schema that is written at n, at the
// keyword at fault if that is in n.
func Report(n *yamlfile.Node, err error) {
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.File == "" {
		n.At(refusal.Pointer).Fail(refusal.Cause, refusal.Remedy)
	} else {
		n.Fail("the schema cannot be enforced: "+err.Error(), "")
	}
}
