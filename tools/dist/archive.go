package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

type file struct {
	name string
	mode int64
	data []byte
}

// pack returns a gzipped tar archive with files in one folder. The same arguments always give the same bytes.
func pack(folder string, modified time.Time, files []file) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}

// publish removes the earlier archives from dir, writes the new ones, and lists their
// checksums in SHA256SUMS. The keys of archives are file names.
func publish(dir string, archives map[string][]byte) error {
	earlier, err := filepath.Glob(filepath.Join(dir, "gateway_*.tar.gz"))
	for _, path := range earlier {
		err = errors.Join(err, os.Remove(path))
	}
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		if err := os.WriteFile(filepath.Join(dir, name), archives[name], 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archives[name]), name)
		fmt.Println("wrote", filepath.Join(dir, name))
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o644)
}
