//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var freePorts = []string{"--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}

// launch runs the command until it has printed a line that holds ready. It returns
// the output so far, and a function that stops it by SIGTERM and returns its log.
func launch(t *testing.T, env []string, ready string, args ...string) (output string, stop func() string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "gateway", args...) // TestMain has put it on the path.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GATEWAY_") }), env...)
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); !strings.Contains(output, ready); output += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatalf("it ended with %v after printing:\n%s%s", cmd.Wait(), output, log.String())
		}
	}
	return output, func() string {
		t.Helper()
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			t.Fatalf("on SIGTERM: %v\n%s", err, log.String())
		}
		return log.String()
	}
}

func produceUnversioned(t *testing.T, gateway, topic string) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(gateway), kgo.RecordDeliveryTimeout(30*time.Second))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("{}")}).FirstErr(); err != nil {
		t.Fatal(err)
	}
}

func wantMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("nothing matches %s in:\n%s", pattern, text)
		}
	}
}

func TestServe(t *testing.T) {
	dir := t.TempDir()
	config := filepath.Join(dir, "gateway.yaml")
	err := errors.Join(
		os.WriteFile(config, []byte("{contracts: ., proxy: {listen: '127.0.0.1:1'}}"), 0o600),
		os.WriteFile(filepath.Join(dir, "orders.yaml"), []byte("{topic: orders, version: 1, owner: payments, fields: {id: integer}}"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	env := []string{"GATEWAY_CONFIG=" + config, "GATEWAY_LISTEN=127.0.0.1:0", "GATEWAY_HTTP=beaten"}
	output, stop := launch(t, env, "}", "serve", "--embedded", "--http", "127.0.0.1:0", "--json")
	var status serving
	if err := json.Unmarshal([]byte(output), &status); err != nil || status.Contracts != 1 || status.Listen == "127.0.0.1:1" {
		t.Fatalf("it printed %s: %v", output, err)
	}
	produceUnversioned(t, status.Listen, "orders")

	log := stop()
	wantMatches(t, log, `"owner":"payments".*"code":"missing_version"`)
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has the line %s", line)
		}
	}
}
