// Package record makes a release's samples, as testdata/README.md describes.
// It needs the build tags e2e and record.
package record
