package contract

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"contractgateway/internal/schemadoc"
	"contractgateway/internal/yamlfile"
)

// loadSchema bundles a JSON Schema and lowers it into fields. Relative file
// references are read from dir, and an empty dir forbids them. A refusal is a
// *schemadoc.Error.
func loadSchema(document []byte, dir string) (*Schema, *Field, error) {
	var read schemadoc.ReadFile
	if dir != "" {
		read = func(path string) ([]byte, error) {
			text, err := readReferencedSchema(filepath.Join(dir, filepath.FromSlash(path)))
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err // the refusal names the file
			}
			return text, err
		}
	}
	loaded, err := schemadoc.Load(document, read)
	if err != nil {
		return nil, nil, err
	}
	root, exact := lowerSchema(loaded.Root)
	return &Schema{Document: loaded.Root.JSON(), Lowered: exact}, root, nil
}

func readReferencedSchema(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe would wait for ever
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(yamlfile.Text(file), schemadoc.MaxBytes+1))
}
