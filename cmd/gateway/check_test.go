package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/validate"
)

func TestCheckStopsWhileWaitingForInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "orders.yaml")
	if err := os.WriteFile(path, []byte(orders.Contract), 0o600); err != nil {
		t.Fatal(err)
	}
	stdin, feed := io.Pipe()
	defer feed.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(feed, "{}\n")
		interrupt()
	}()
	var stderr bytes.Buffer
	if status := run(ctx, []string{"check", path}, stdin, io.Discard, &stderr); status != exitCannotRun || !strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("got status %d and %q", status, &stderr)
	}
}

func TestCheckBoundsItsGroups(t *testing.T) {
	var report checkReport
	for i := range maxCheckGroups + 5 {
		report.add(checkPlace{}, "", validate.Violation{Code: validate.CodeUnknownField, Field: fmt.Sprint("k", i)})
	}
	var text output
	report.writeViolations(&text)
	if len(report.groups) != maxCheckGroups || report.Ungrouped != 5 || !strings.Contains(text.String(), "And 985 violations") {
		t.Errorf("got %d groups, %d violations outside them, and\n%s", len(report.groups), report.Ungrouped, &text)
	}
}

func TestNullRateAtItsLimitPasses(t *testing.T) {
	for tenths := range int64(1000) {
		limit := validate.NullField{MaxNull: new(float64(tenths) / 10 / 100)}
		var report checkReport
		report.addNullRates([]validate.NullField{limit, limit}, []validate.NullCount{{Nulls: tenths, Total: 1000}, {Nulls: tenths*1e6 + 1, Total: 1e9}})
		if at, over := report.NullRates[0], report.NullRates[1]; at.Breached || !over.Breached {
			t.Fatalf("at the limit: %s; just over it: %s", at.cells(), over.cells())
		}
	}
}

func TestCheckProgress(t *testing.T) {
	var progress checkProgress
	progress.bytes.Store(2_500_000)
	progress.records.Store(6001)
	var terminal strings.Builder
	progress.draw(&terminal, 10_000_000)
	progress.draw(&terminal, 0)
	progress.erase(&terminal)
	want := strings.Join([]string{"", "Checking: 25%, 6,001 records, 0 invalid", "Checking: 2.5 MB, 6,001 records, 0 invalid", ""}, eraseLine)
	if terminal.String() != want {
		t.Errorf("got %q, want %q", terminal.String(), want)
	}
}

func TestCheckSchemaReadsEveryLineEnding(t *testing.T) {
	dir := t.TempDir()
	contractFile, schemaFile := filepath.Join(dir, "orders.yaml"), filepath.Join(dir, "order.proto")
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		err := errors.Join(
			os.WriteFile(contractFile, []byte("{topic: orders, version: 1, owner: payments, format: protobuf, fields: {id: string}}"), 0o600),
			os.WriteFile(schemaFile, []byte(`syntax = "proto3"; // Orders`+ending+"message Order { string id = 1; }"), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		var output strings.Builder
		status := run(t.Context(), []string{"check", contractFile, "--schema", schemaFile}, nil, &output, &output)
		if status != 0 {
			t.Errorf("%q: got status %d and %s", ending, status, &output)
		}
	}
}
