//go:build e2e

package rig

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
)

// BuildWithOverlay builds cmd/gateway into dir and returns the binary's path. The replace map is a `go build
// -overlay` mapping from a source file to its replacement. A file that is mapped to "" is left out of the build.
func BuildWithOverlay(dir string, replace map[string]string) (string, error) {
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	overlay, path := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "gateway")
	if err := os.WriteFile(overlay, text, 0o600); err != nil {
		return "", err
	}
	_, err = run("go", "build", "-buildvcs=false", "-overlay", overlay, "-o", path, "contractgateway/cmd/gateway")
	return path, err
}

// UseBinary makes the server run the program at path when it is next started.
func (s *Server) UseBinary(path string) {
	command := s.command
	s.command = func() *exec.Cmd {
		cmd := command()
		cmd.Path = path
		return cmd
	}
}
