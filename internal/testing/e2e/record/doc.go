// Package record generates the sample data of a release, as testdata/README.md describes. It needs the build tags
// e2e and record.
package record
