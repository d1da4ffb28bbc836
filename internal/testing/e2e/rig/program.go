//go:build e2e

package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
)

// StartProgram starts a server with a command that the test supplies, and waits until readyURL responds with
// status 200. The server is killed when the test ends.
func StartProgram(t testing.TB, name, readyURL string, command func() *exec.Cmd) *Server {
	t.Helper()
	s := &Server{name: name, logPath: filepath.Join(t.TempDir(), "log"), command: command, ready: func(ctx context.Context) error {
		_, err := Get(ctx, readyURL)
		return err
	}}
	s.startForTest(t)
	return s
}

// Get returns the response body of a GET request. Any status other than 200 is an error.
func Get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s responds with %s: %s", url, response.Status, Tail(string(body)))
	}
	return string(body), err
}
