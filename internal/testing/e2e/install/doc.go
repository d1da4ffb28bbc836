// Package install tests the two ways to install the gateway: the archive that
// `make dist` builds, and `go install` from a clone. It needs the build tag e2e.
package install
