// Package chaos holds the fault test, which docs/faults.md describes. It needs
// the build tag e2e.
package chaos
