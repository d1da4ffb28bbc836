//go:build e2e && linux

package bench

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"contractgateway/internal/testing/e2e/rig"
)

const (
	allWorkloads = "All of the above"
	cpuMeasure   = "CPU seconds per million records"
	speedMeasure = "Records a second"
)

// results holds each round's result, by workload and then by contender.
type results map[string]map[string][]result

func (all results) add(w *workload, c *contender, r result) {
	if all[w.name] == nil {
		all[w.name] = map[string][]result{}
	}
	all[w.name][c.name] = append(all[w.name][c.name], r)
}

// row builds a report row that compares the gateway with HAProxy. A value of 0 means "not measured", and is left
// out.
func (all results) row(w *workload, measure string, target Target, of func(result) float64) Row {
	row := Row{Workload: w.name, Measure: measure, Figures: map[string]Series{}, Against: haProxy, Target: target}
	for name, rounds := range all[w.name] {
		for _, r := range rounds {
			if value := of(r); value > 0 {
				row.Figures[name] = append(row.Figures[name], value)
			}
		}
	}
	row.Judged = row.Figures[gateway].Over(row.Figures[haProxy])
	return row
}

func (w *workload) cpuPerMillion(r result) float64 {
	return r.cpu.Seconds() * 1e6 / float64(len(w.records))
}

func (all results) rows(w *workload) []Row {
	speed := all.row(w, speedMeasure, w.speed, func(r result) float64 { return float64(len(w.records)) / r.elapsed.Seconds() })
	cpu := all.row(w, cpuMeasure, w.cpu, w.cpuPerMillion)
	cpu.Plotted = w.plotted
	switch {
	case w.rate > 0:
		return []Row{
			all.row(w, "p50 latency, ms", Target{AtMost: 1.25}, func(r result) float64 { return r.latencies.Quantile(0.5) }),
			all.row(w, "p99 latency, ms", Target{AtMost: 1.5}, func(r result) float64 { return r.latencies.Quantile(0.99) }),
		}
	case w.consumed:
		size := float64(w.bytes())
		cpu = all.row(w, "CPU seconds per GB", w.cpu, func(r result) float64 { return r.cpu.Seconds() * 1e9 / size })
	case w.clean != "":
		clean := all.rows(&workload{name: w.clean, records: w.records})
		for i, row := range []*Row{&speed, &cpu} {
			row.Judged, row.Against = row.Figures[gateway].Over(clean[i].Figures[gateway]), "Clean"
		}
	}
	return []Row{speed, cpu}
}

func memoryRow(t testing.TB, contenders []*contender) Row {
	row := Row{Workload: allWorkloads, Measure: "Peak memory, MB", Figures: map[string]Series{}, Target: Target{AtMost: 100}}
	for _, c := range contenders {
		if c.pid != 0 {
			peak, err := peakMemory(c.pid)
			rig.Must(t, err)
			row.Figures[c.name] = Series{peak}
		}
	}
	row.Judged = row.Figures[gateway]
	return row
}

// validatorRows runs the benchmarks of package validate, and builds rows from the ratios that those benchmarks
// report.
func validatorRows(t testing.TB, rounds int) (rows []Row) {
	command := rig.Command(t.Context(), "go", "test", "contractgateway/validate", "-v", "-run", "^$", "-bench", ".", "-benchtime", "200ms", "-count", strconv.Itoa(rounds))
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, b := range []struct {
		name, workload, unit, against string
		atLeast                       float64
	}{
		{"Orders", "Validator, orders", "x-peer", "jsonschema/v5", 60},
		{"OrdersUnderSchema", "Validator, orders under `schema`", "x-peer", "jsonschema/v5", 0},
		{"ShuffledOrders", "Validator, shuffled keys", "x-peer", "jsonschema/v5", 30},
		{"GitHubIssues", "Validator, GitHub issues", "x-peer", "jsonschema/v5", 40},
		{"TwoCores", "Validator, two cores", "x-one-core", "One core", 1.8},
	} {
		row := Row{Workload: b.workload, Measure: "Speed", Against: b.against, Target: Target{AtLeast: b.atLeast}}
		for _, match := range regexp.MustCompile(`(?m)^Benchmark`+b.name+`\b.*\s([\d.]+) `+b.unit).FindAllSubmatch(output, -1) {
			ratio, err := strconv.ParseFloat(string(match[1]), 64)
			rig.Must(t, err)
			row.Judged = append(row.Judged, ratio)
		}
		if row.Judged != nil {
			rows = append(rows, row)
		} else if !strings.Contains(string(output), "--- SKIP: Benchmark"+b.name) {
			t.Fatalf("Benchmark%s reports no %s:\n%s", b.name, b.unit, output)
		}
	}
	return rows
}
