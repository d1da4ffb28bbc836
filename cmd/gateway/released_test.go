//go:build unix

package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"contractgateway/internal/testing/samples"
)

// This test reads only data that never expires, so it keeps passing as the fixtures age.
func TestServeStartsOnEachReleasesData(t *testing.T) {
	t.Parallel()
	samples.Each(t, func(t *testing.T, dir string) {
		output, stop := launch(t, nil, "HTTP: ", append([]string{"serve", "--embedded", "--data", filepath.Join(dir, "data")}, freePorts...)...)
		defer stop()
		wantMatches(t, output, `Contracts: 5\b`)
		ask := func(args ...string) string {
			var answer strings.Builder
			args = append(args, "--server", regexp.MustCompile(`HTTP: (\S+)`).FindStringSubmatch(output)[1])
			if status := run(t.Context(), args, nil, &answer, &answer); status != 0 {
				t.Fatalf("%q exits with %d:\n%s", args, status, &answer)
			}
			return answer.String()
		}
		wantMatches(t, ask("dlq", "history", "orders", "--json"), `"published": 1\b`, `"identical": 1\b`, `"superseded": 1\b`, `"left": 1\b`)

		// Applying the files from that release again must change nothing.
		for _, name := range []string{"refunds.yaml", "shipments.yaml"} {
			wantMatches(t, ask("apply", "--dry-run", filepath.Join(dir, "contracts", name)), `unchanged`)
		}
	})
}
