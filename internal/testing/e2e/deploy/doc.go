// Package deploy tests the files under deploy/ without a container engine: with
// their own tools, and by running the real binary as each of them would. Its
// tests need the build tag e2e.
package deploy
