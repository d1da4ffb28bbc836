// Package install tests what users install, outside the checkout: the archive
// of `make dist`, and `go install` from a clone. It needs the build tag e2e.
package install
