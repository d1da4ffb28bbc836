//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/server/demo/orders"
)

// cpuTime is the user and system time that work costs this process, on all cores.
func cpuTime(b *testing.B, work func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC() // Earlier garbage is not charged to work.
	start := used()
	work()
	return used() - start
}

// peerInvalid counts a file's bad lines with encoding/json and jsonschema/v5.
func peerInvalid(b *testing.B, path string) (invalid int) {
	schema := jsonschema.MustCompileString("orders.json", orders.Schema)
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		decoder := json.NewDecoder(bytes.NewReader(lines.Bytes()))
		decoder.UseNumber()
		var record any
		if decoder.Decode(&record) != nil || schema.Validate(record) != nil {
			invalid++
		}
	}
	return invalid
}

// BenchmarkCheck reports as x-peer how many times less CPU time the whole command
// takes than encoding/json with jsonschema/v5, on 200,000 orders of which 1% are bad.
func BenchmarkCheck(b *testing.B) {
	var text []byte
	generator := orders.New(1, 0.01)
	for range 200_000 {
		record, _ := generator.Next()
		text = append(append(text, record...), '\n')
	}
	dir := b.TempDir()
	contractFile, recordFile := filepath.Join(dir, "orders.yaml"), filepath.Join(dir, "orders.jsonl")
	for path, content := range map[string][]byte{contractFile: []byte(orders.Contract), recordFile: text} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	b.SetBytes(int64(len(text)))

	var want int
	peer := cpuTime(b, func() { want = peerInvalid(b, recordFile) })
	var ours time.Duration
	for b.Loop() {
		var output bytes.Buffer
		ours += cpuTime(b, func() {
			run(b.Context(), []string{"check", "--json", contractFile, recordFile}, strings.NewReader(""), &output, io.Discard)
		})
		var report struct{ Invalid int }
		if err := json.Unmarshal(output.Bytes(), &report); err != nil || report.Invalid != want {
			b.Fatalf("check found %d bad records and the peer %d: %v", report.Invalid, want, err)
		}
	}
	b.ReportMetric(float64(peer)*float64(b.N)/float64(ours), "x-peer")
}
