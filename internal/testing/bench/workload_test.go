//go:build e2e && linux

package bench

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/testing/e2e/rig"
)

const (
	batchSize = 16 << 10
	// These batch sizes hold exactly one order, or exactly one GitHub issue.
	oneOrder, oneIssue = 720, 20 << 10
	badShare           = 0.01
)

var usualCPU, usualSpeed = Target{AtMost: 2}, Target{AtLeast: 0.85}

type record struct {
	value []byte
	bad   bool
}

// A workload describes the records that one run sends, and the producer settings that it uses.
type workload struct {
	name string
	// dataset is "orders" or "github", and selects the topic and the contract.
	dataset   string
	records   []record
	codec     kgo.CompressionCodec
	batchSize int32
	// rate is the number of records to send per second, or 0 for no limit.
	rate int
	// consumed means that the records are written directly to Kafka, and the run measures reading them through the
	// proxy.
	consumed bool
	// clean is set on a workload with bad records, and names the same workload without them. Only the gateway runs
	// workloads with bad records.
	clean string

	cpu, speed Target
	plotted    bool
}

func (w *workload) bytes() (n int) {
	for _, r := range w.records {
		n += len(r.value)
	}
	return n
}

func newOrders(count int, badShare float64) []record {
	generator, records := orders.New(1, badShare), make([]record, count)
	for i := range records {
		records[i].value, records[i].bad = generator.Next()
	}
	return records
}

// githubCorpus returns GitHub's "issue opened" events and their JSON Schema, or zero values if the corpus is
// missing.
func githubCorpus(t testing.TB) (issues []record, schema string) {
	dir := filepath.Join(rig.Root(t), "..", "shared", "corpus", "github")
	lines, err := os.ReadFile(filepath.Join(dir, "issues.ndjson"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Logf("there is no %s, so the GitHub workload is left out", dir)
		return nil, ""
	}
	rig.Must(t, err)
	for _, line := range bytes.Split(lines, []byte("\n"))[14:18] {
		issues = append(issues, record{value: line})
	}
	text, err := os.ReadFile(filepath.Join(dir, "issues-opened.schema.json"))
	rig.Must(t, err)
	return issues, string(text)
}

// workloads returns all workloads, each sized to take about as long as sending count orders.
func workloads(count int, issues []record) []*workload {
	clean, dirty := newOrders(count, 0), newOrders(count, badShare)
	var all []*workload
	for _, c := range []struct {
		name  string
		codec kgo.CompressionCodec
		cpu   Target
	}{
		{"Orders", kgo.NoCompression(), usualCPU},
		{"Orders, lz4", kgo.Lz4Compression(), Target{AtMost: 2.5}},
		{"Orders, zstd", kgo.ZstdCompression(), usualCPU},
	} {
		all = append(all,
			&workload{name: c.name, dataset: "orders", records: clean, codec: c.codec, batchSize: batchSize, cpu: c.cpu, speed: usualSpeed, plotted: true},
			&workload{name: c.name + ", 1% bad", dataset: "orders", records: dirty, codec: c.codec, batchSize: batchSize, clean: c.name, speed: Target{AtLeast: 0.6}})
	}
	all = append(all,
		&workload{name: "One order a request", dataset: "orders", records: clean[:count/25], batchSize: oneOrder},
		&workload{name: "2,000 orders a second", dataset: "orders", records: clean[:count/50], batchSize: batchSize, rate: 2000})
	if issues != nil {
		all = append(all, &workload{name: "GitHub issues", dataset: "github", records: slices.Repeat(issues, count/40/len(issues)), batchSize: oneIssue,
			cpu: usualCPU, speed: usualSpeed})
	}
	return append(all, &workload{name: "Consuming orders", dataset: "orders", records: clean, batchSize: batchSize, consumed: true, cpu: Target{AtMost: 1.5}})
}
