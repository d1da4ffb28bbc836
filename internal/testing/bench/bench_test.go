//go:build e2e && linux

package bench

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/text"
	"contractgateway/internal/testing/e2e/rig"
)

var (
	rounds     = flag.Int("rounds", 5, "how often to run each workload")
	orderCount = flag.Int("records", 300_000, "orders in one run")
	only       = flag.String("only", "", "a regular expression that picks workloads by name")
	brokers    = flag.String("brokers", "", "a Kafka cluster to use, in place of a broker of the benchmark's own")
	otherAddr  = flag.String("other", "", "the bootstrap address of another proxy, running before -brokers")
	otherPID   = flag.Int("other-pid", 0, "that proxy's process id")
	out        = flag.String("out", "", "a folder for performance.md and performance.svg")
)

func TestMain(m *testing.M) { rig.Main(m) }

// A plan says which workloads a comparison runs, and how large they are.
type plan struct {
	rounds, orders, contracts int
	only                      *regexp.Regexp
	// warmUp is the minimum time for which a new gateway runs the workloads before it is measured.
	warmUp time.Duration
}

func BenchmarkProxies(b *testing.B) {
	picked, err := regexp.Compile(*only)
	switch {
	case err != nil:
		b.Fatalf("ONLY is not a regular expression: %v", err)
	case *rounds < 1 || *orderCount < 1000:
		b.Fatal("set ROUNDS to 1 or more, and RECORDS to 1000 or more")
	case (*otherAddr != "") != (*otherPID != 0) || *otherAddr != "" && *brokers == "":
		b.Fatal("to measure another proxy, set OTHER to its address, OTHER_PID to its process id, and BROKERS to the cluster behind it")
	}
	issues, schema := githubCorpus(b)
	a := newTestbed(b, *brokers, schema)
	var others []*contender
	if *otherAddr != "" {
		_, err := cpuTime(*otherPID)
		rig.Must(b, err)
		others = append(others, a.addContender(&contender{name: other, pid: *otherPID, options: []kgo.Opt{kgo.SeedBrokers(*otherAddr)}}))
	}
	report := a.compare(plan{*rounds, *orderCount, 1000, picked, 30 * time.Second}, issues, others...)
	if picked.MatchString("Validator") {
		report.Rows = append(report.Rows, validatorRows(b, *rounds)...)
	}
	if len(report.Rows) == 0 {
		b.Fatalf("no workload's name matches ONLY=%s; docs/reference/performance.md lists them", *only)
	}
	fmt.Printf("\n%s\n", report.Table())
	if *out != "" {
		var plot bytes.Buffer
		rig.Must(b, report.Plot(&plot, cpuMeasure+" (less is better)"))
		rig.Must(b, os.MkdirAll(*out, 0o755))
		rig.Must(b, os.WriteFile(filepath.Join(*out, "performance.svg"), plot.Bytes(), 0o644))
		rig.Must(b, os.WriteFile(filepath.Join(*out, "performance.md"), []byte(report.Table()), 0o644))
	}
}

func (a *testbed) compare(p plan, issues []record, others ...*contender) (report Report) {
	ours, _ := a.startGateway(gateway, map[string]string{})
	contenders := append([]*contender{a.direct, a.startHAProxy(), ours}, others...)
	for _, c := range contenders {
		report.Contenders = append(report.Contenders, c.name)
	}
	all := workloads(p.orders, issues)
	// A workload with bad records is compared with the same workload without them, so selecting the first also
	// selects the second.
	picked := slices.DeleteFunc(slices.Clone(all), func(w *workload) bool {
		return !slices.ContainsFunc(all, func(v *workload) bool { return p.only.MatchString(v.name) && (v == w || v.clean == w.name) })
	})
	measured, between := a.interleave(p, picked, contenders, a.run)
	for _, w := range picked {
		report.Rows = append(report.Rows, measured.rows(w)...)
	}
	if len(picked) > 0 {
		report.Rows = append(report.Rows, memoryRow(a, contenders), Row{Workload: allWorkloads, Measure: "CPU between runs, % of a core", Figures: between})
	}
	if name := text.Number(int64(p.contracts)) + " contracts and connections"; p.only.MatchString(name) {
		report.Rows = append(report.Rows, a.scaleRows(p, name, all[0], ours)...)
	}
	return report
}

// interleave runs every workload on every contender in each round, and rotates the order of the contenders between
// rounds. It first runs at least one warm-up round, whose results are discarded. The between result is the
// percentage of a core that each proxy used outside its timed runs, which includes any work that the proxy
// deferred.
func (a *testbed) interleave(p plan, workloads []*workload, contenders []*contender, run func(*workload, *contender) (result, error)) (kept results, between map[string]Series) {
	round := func(label string, turn int, into results) {
		for _, w := range workloads {
			for i := range contenders {
				c := contenders[(i+turn)%len(contenders)]
				if w.clean != "" && !c.diverts {
					continue
				}
				r, err := run(w, c)
				if err != nil {
					a.Fatalf("%s, %s: %v", w.name, c.name, err)
				}
				fmt.Printf("%-8s %-24s %-9s %6.2f s, %5.2f s of CPU\n", label, w.name, c.name, r.elapsed.Seconds(), r.cpu.Seconds())
				into.add(w, c, r)
			}
		}
	}
	kept, start := results{}, time.Now()
	for warm := len(workloads) == 0; !warm; warm = time.Since(start) > p.warmUp {
		round("warm-up", 0, results{})
	}
	outside := func(c *contender) time.Duration {
		used, err := c.cpu()
		rig.Must(a, err)
		for _, byContender := range kept {
			for _, r := range byContender[c.name] {
				used -= r.cpu
			}
		}
		return used
	}
	before := map[*contender]time.Duration{}
	for _, c := range contenders {
		before[c] = outside(c)
	}
	start, between = time.Now(), map[string]Series{}
	for i := range p.rounds {
		round(fmt.Sprint("round ", i+1), i, kept)
	}
	for _, c := range contenders {
		if c.pid != 0 {
			between[c.name] = Series{100 * float64(outside(c)-before[c]) / float64(time.Since(start))}
		}
	}
	return kept, between
}

// scaleRows measures a gateway with many contracts and connections. It must run last, because the extra topics and
// the extra gateway's background work would slow down the other runs.
func (a *testbed) scaleRows(p plan, name string, w *workload, ours *contender) []Row {
	scale, order := a.startScaleGateway(p.contracts), w.records[0].value
	// The gateway updates profiles and checks for drift in bursts, which a median would hide. These rows therefore
	// report the mean of twice as many rounds.
	p.rounds *= 2
	cpuRow := func(name string, target Target, run func(*workload, *contender) (result, error)) Row {
		measured, _ := a.interleave(p, []*workload{w}, []*contender{ours, scale.contender}, run)
		cpu := measured.row(w, cpuMeasure, Target{}, w.cpuPerMillion).Figures
		return Row{
			Workload: name, Measure: cpuMeasure + ", mean", Figures: map[string]Series{gateway: {cpu[scale.name].Mean()}},
			Judged: Series{cpu[scale.name].Mean() / cpu[gateway].Mean()}, Against: "One of each", Target: target,
		}
	}
	disconnect := scale.connect(order)
	idle := cpuRow(name, Target{AtMost: 1.2}, a.run)
	peak, err := peakMemory(scale.pid)
	rig.Must(a, err)
	disconnect()

	p.warmUp = 0
	busy := cpuRow("The same, all writing", Target{}, func(w *workload, c *contender) (result, error) {
		if c == scale.contender {
			defer scale.connect(order)()
		}
		return a.run(w, c)
	})
	memory := Row{Workload: name, Measure: "Peak memory, MB", Figures: map[string]Series{gateway: {peak}}, Judged: Series{peak}, Target: Target{AtMost: 100}}
	return []Row{idle, memory, busy}
}

// TestBenchmark checks that the benchmark still works, at a size too small to give meaningful figures.
func TestBenchmark(t *testing.T) {
	issues, schema := githubCorpus(t)
	a := newTestbed(t, rig.StartCluster(t, rig.ClusterOptions{}).Bootstrap(rig.Plaintext), schema)
	report := a.compare(plan{rounds: 1, orders: 1000, contracts: 3, only: regexp.MustCompile("")}, issues)
	for _, row := range report.Rows {
		if ours := row.Figures[gateway]; len(ours) != 1 || ours[0] <= 0 || row.Target != (Target{}) && len(row.Judged) != 1 {
			t.Errorf("got %+v, want one figure", row)
		}
	}
	if len(report.Rows) < 20 {
		t.Errorf("rows are missing:\n%s", report.Table())
	}

	dirty := &workload{dataset: "orders", records: newOrders(1000, badShare), batchSize: batchSize}
	if _, err := a.run(dirty, a.direct); err == nil || !strings.Contains(err.Error(), "got 1000 records") {
		t.Errorf("a run that lets bad records through gives %v", err)
	}
	topic := a.direct.topic("orders")
	written := offsetRange{topic: topic, start: a.endOffset(topic), end: a.endOffset(topic) + 1}
	client, err := dirty.producer(a.direct.options, topic)
	rig.Must(t, err)
	defer client.Close()
	_, err = produce(t.Context(), client, dirty.records[:1], 0)
	rig.Must(t, err)
	if err := expect(t.Context(), a.direct.options, written, [][]byte{dirty.records[1].value}); err == nil {
		t.Error("a run that writes another record passes")
	}
}
