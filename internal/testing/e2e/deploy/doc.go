// Package deploy tests the files under deploy/ without a container engine. It checks each file with that file's
// own tool, such as helm or promtool, and runs the real gateway binary with the settings that the file specifies.
// The tests need the build tag e2e.
package deploy
