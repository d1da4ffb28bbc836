//go:build unix

package validate_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"contractgateway/internal/server/demo/orders"
	"contractgateway/validate"
)

// shuffled writes value again with the keys of every object in a random order.
func shuffled(rng *rand.Rand, value json.RawMessage) json.RawMessage {
	var parts [][]byte
	var members map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case value[0] == '{' && json.Unmarshal(value, &members) == nil:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			parts = append(parts, append([]byte(`"`+key+`":`), shuffled(rng, members[key])...))
		}
		rng.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	case value[0] == '[' && json.Unmarshal(value, &items) == nil:
		for _, item := range items {
			parts = append(parts, shuffled(rng, item))
		}
	default:
		return value
	}
	return slices.Concat(value[:1], bytes.Join(parts, []byte(",")), value[len(value)-1:])
}

// cpuTime returns the process's CPU time for the given passes over records,
// including garbage collection.
func cpuTime(b *testing.B, passes int, records [][]byte, check func([]byte) bool) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	start := used()
	for range passes {
		for _, record := range records {
			if !check(record) {
				b.Fatalf("a good record failed: %s", record)
			}
		}
	}
	return (used() - start) / time.Duration(passes)
}

// sideBySide benchmarks v. It also alternates v with the peer, which is encoding/json
// plus jsonschema/v5, and reports the median ratio of their CPU times as x-peer.
func sideBySide(b *testing.B, v *validate.Validator, schema string, records [][]byte) {
	records = packed(records)
	var result validate.Result
	nulls := make([]validate.NullCount, len(v.NullFields()))
	ours := func(record []byte) bool {
		valid := v.Validate(record, &result)
		result.AddNulls(nulls)
		return valid
	}
	compiled := peerSchema(b, schema)
	peer := func(record []byte) bool { return peerAccepts(compiled, record) }

	ratios := make([]float64, 7)
	for i := range ratios {
		ratios[i] = float64(cpuTime(b, 1, records, peer)) / float64(cpuTime(b, 20, records, ours))
	}
	slices.Sort(ratios)
	b.SetBytes(int64(len(bytes.Join(records, nil)) / len(records)))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if i == len(records) {
			i = 0
		}
		ours(records[i])
	}
	b.ReportMetric(ratios[len(ratios)/2], "x-peer")
}

func BenchmarkOrders(b *testing.B) {
	sideBySide(b, compileDocument(b, orders.Contract, ""), orders.Schema, goodOrders(10_000))
}

// BenchmarkOrdersAvro checks the orders of BenchmarkOrders in Avro.
func BenchmarkOrdersAvro(b *testing.B) {
	v, writer, payloads := avroOrders(b, 10_000)
	plan, payloads := v.Plan(writer, true), packed(payloads)
	var result validate.Result
	nulls := make([]validate.NullCount, len(v.NullFields()))
	b.SetBytes(int64(len(bytes.Join(payloads, nil)) / len(payloads)))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if i == len(payloads) {
			i = 0
		}
		if !plan.Validate(payloads[i], &result) {
			b.Fatal(result.Violations)
		}
		result.AddNulls(nulls)
	}
}

// BenchmarkOrdersWithRules checks the orders in each format under some rules. It alternates them with no
// rules, and reports the median ratio of their CPU times as x-none.
func BenchmarkOrdersWithRules(b *testing.B) {
	var withoutRules func([]byte) bool
	eachOrderFormat(b, 10_000, func(format, rules string, records [][]byte, check func([]byte) bool) {
		if rules == "none" {
			withoutRules = check
		}
		b.Run(format+"/"+rules, func(b *testing.B) {
			ratios := make([]float64, 9)
			for i := range ratios {
				ratios[i] = float64(cpuTime(b, 3, records, check)) / float64(cpuTime(b, 3, records, withoutRules))
			}
			slices.Sort(ratios)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i == len(records) {
					i = 0
				}
				check(records[i])
			}
			b.ReportMetric(ratios[len(ratios)/2], "x-none")
		})
	})
}

func BenchmarkOrdersUnderSchema(b *testing.B) {
	sideBySide(b, compileJSONSchema(b, orders.Schema), orders.Schema, goodOrders(10_000))
}

func BenchmarkShuffledOrders(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	records := goodOrders(10_000)
	for i, record := range records {
		records[i] = shuffled(rng, record)
	}
	sideBySide(b, compileDocument(b, orders.Contract, ""), orders.Schema, records)
}

func BenchmarkGitHubIssues(b *testing.B) {
	schema := string(corpus(b, "github/issues-opened.schema.json"))
	opened := bytes.Split(corpus(b, "github/issues.ndjson"), []byte("\n"))[14:18]
	sideBySide(b, compileJSONSchema(b, schema), schema, slices.Repeat(opened, 50))
}

// BenchmarkTwoCores reports, as x-one-core, the throughput of two goroutines that
// share a validator, divided by the throughput of one goroutine.
func BenchmarkTwoCores(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("it needs -cpu 2 or more")
	}
	v, records := compileDocument(b, orders.Contract, ""), packed(goodOrders(10_000))
	rate := func(cores int) float64 {
		var running sync.WaitGroup
		start := time.Now()
		for range cores {
			running.Go(func() {
				var result validate.Result
				for i := range 10 * len(records) {
					if !v.Validate(records[i%len(records)], &result) {
						b.Error(result.Violations)
					}
				}
			})
		}
		running.Wait()
		return float64(cores) / time.Since(start).Seconds()
	}
	var ratios []float64
	for b.Loop() {
		ratios = append(ratios, rate(2)/rate(1))
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "x-one-core")
}
