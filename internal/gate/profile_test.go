package gate_test

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/server/demo/orders"
)

// profiled simulates a connection whose batches are all written. It has its own clock.
type profiled struct {
	rules *gate.Rules
	now   time.Time
	gate  gate.Gate
	batch tally.Batch
	book  tally.Aggregator
}

func newProfiled(rules *gate.Rules) *profiled {
	p := &profiled{rules: rules, now: now}
	p.gate.Profiles = &p.book.Profiles
	return p
}

func (p *profiled) judge(records ...gate.Record) {
	p.batch.Reset()
	p.now = p.now.Add(time.Duration(len(records)) * 10 * time.Microsecond)
	p.gate.Begin(p.rules, "client", p.now, &p.batch)
	for i := range records {
		p.gate.Judge(&records[i])
	}
}

func (p *profiled) send(records ...gate.Record) {
	p.judge(records...)
	p.book.Commit(&p.batch, tally.Observed, p.now)
}

// warm sends a batch until only a sample of it is examined.
func (p *profiled) warm(batch []gate.Record) {
	for range 25_000 / len(batch) {
		p.send(batch...)
	}
	p.drain()
}

func (p *profiled) drain() *profile.Profile {
	total := &profile.Profile{}
	for _, w := range p.book.Profiles.Drain(p.now, 0) {
		total.Merge(w.Profile)
	}
	return total
}

func batchOf(count int, value func(i int) string) (batch []gate.Record) {
	for i := range count {
		batch = append(batch, record("1", value(i)))
	}
	return batch
}

const loose = "version: 1\nowner: o\nfields: {a: integer, b: {type: any, nullable: true}, c: {type: array, items: any}}\n"

func withAndWithoutAContract(t *testing.T, test func(*testing.T, *profiled)) {
	t.Run("with a contract", func(t *testing.T) { test(t, newProfiled(rulesOf(t, contract.Policy{}, loose))) })
	t.Run("without", func(t *testing.T) { test(t, newProfiled(rulesOf(t, contract.Policy{}))) })
}

func TestUnderLoadNothingNewIsMissed(t *testing.T) {
	const usual = `{"a":1,"b":{"x":"s"},"c":[1,2],"u":[{"v":1}]}`
	withAndWithoutAContract(t, func(t *testing.T, p *profiled) {
		batch := batchOf(100, func(int) string { return usual })
		p.warm(batch)
		p.send(batch...)
		for _, change := range [][2]string{
			{`"a":1`, `"a":4294967296`}, {`"a":1`, `"a":"1"`}, {`"a":1,`, ``}, {`"a":1`, `"a":1,"z":1`},
			{`{"x":"s"}`, `null`}, {`"x":"s"`, `"x":null`}, {`"x":"s"`, `"y":"s"`}, {`"x":"s"`, `"x":true`},
			{`[1,2]`, `[1,2.5]`}, {`[1,2]`, `[1,[2]]`}, {`{"v":1}`, `{"v":1},{}`}, {`{"v":1}`, `{"v":1},{"v":1,"w":1}`},
		} {
			odd := strings.Replace(usual, change[0], change[1], 1)
			p.drain()
			p.send(append(batch, record("1", odd))...)
			got, want := p.drain(), &profile.Profile{}
			for _, p := range []*profile.Profile{got, want} {
				p.Add(profile.Record{Value: []byte(usual)})
			}
			want.Add(profile.Record{Value: []byte(odd)})
			if got.Fingerprint() != want.Fingerprint() || got.Examined > 10 {
				t.Errorf("%s was missed, or %d records were examined", odd, got.Examined)
			}
		}
	})
}

func TestASampleEstimatesRatesAndCostsNoAllocation(t *testing.T) {
	withAndWithoutAContract(t, func(t *testing.T, p *profiled) {
		batch := batchOf(100, func(i int) string { return fmt.Sprintf(`{"a":1,"b":%s,"c":[]}`, []string{"1", "1", "1", "null"}[i%4]) })
		p.warm(batch)
		for range 1000 {
			p.now = p.now.Add(50 * time.Millisecond)
			p.send(batch...)
		}
		got := p.drain()
		b := got.Root.Field("b")
		// The rate's standard error is about 0.01.
		if rate := float64(b.Nulls(&got.Root)) / float64(b.Chances(&got.Root)); got.Records != 100_000 || got.Examined > 4000 || math.Abs(rate-0.25) > 0.07 {
			t.Errorf("%d records, %d examined, null rate %v", got.Records, got.Examined, rate)
		}
		if allocations := testing.AllocsPerRun(200, func() { p.send(batch...) }); allocations > 0 {
			t.Errorf("a batch allocates %v times", allocations)
		}
	})
}

func TestOnlyCommittedRecordsAreProfiled(t *testing.T) {
	p := newProfiled(rulesOf(t, contract.Policy{}))
	p.warm(batchOf(100, func(int) string { return `{"a":1}` }))
	p.judge(record("1", `{"a":1,"denied":1,"retried":1}`))
	p.judge(record("1", `{"a":1,"retried":1}`))
	p.send(record("1", `{"a":1,"retried":1}`), gate.Record{Version: []byte("1")})
	if got := p.drain(); got.Records != 1 || got.Unreadable != 0 || got.Root.Field("denied") != nil || got.Root.Field("retried") == nil {
		t.Errorf("the profile is %+v", got)
	}
}

func TestProfilesAreByVersionAndProducer(t *testing.T) {
	p := newProfiled(rulesOf(t, contract.Policy{}))
	named := record("v2.0", `{}`)
	named.Producer = []byte("web")
	p.send(record("", `{}`), named, record("2", `{}`), record("2", `{}`))
	got := map[profile.Key][2]int64{}
	for _, w := range p.book.Profiles.Drain(p.now, 0) {
		got[w.Key] = [2]int64{w.Profile.Records, w.Profile.Unversioned}
	}
	if want := "map[{orders  client}:[1 1] {orders 2 client}:[2 0] {orders 2 web}:[1 0]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestEverNewProducersAndKeysStayBounded(t *testing.T) {
	p := newProfiled(rulesOf(t, contract.Policy{}))
	for i := range 3000 {
		r := record("1", fmt.Sprintf(`{"k%d":1}`, i))
		r.Producer = fmt.Append(nil, i)
		p.send(r)
	}
	windows, paths := p.book.Profiles.Drain(p.now, 0), 0
	for _, w := range windows {
		w.Profile.Root.Walk(func(string, *profile.Node, *profile.Node) { paths++ })
	}
	if len(windows) != 2001 || paths > 2*len(windows) || p.book.Profiles.Skipped() != 0 {
		t.Errorf("%d windows with %d paths, and %d records skipped", len(windows), paths, p.book.Profiles.Skipped())
	}
}

func TestBatchesInFlightHoldBoundedProfiles(t *testing.T) {
	keys := make([]string, 500)
	for i := range keys {
		keys[i] = fmt.Sprintf(`"k%d":[[["%s"]]]`, i, strings.Repeat("x", 64))
	}
	wide := record("1", "{"+strings.Join(keys, ",")+"}")
	p, waiting := newProfiled(rulesOf(t, contract.Policy{})), make([]tally.Batch, 40)
	for i := range waiting {
		p.gate.Begin(p.rules, "client", now, &waiting[i])
		p.gate.Judge(&wide)
	}
	for i := range waiting {
		p.book.Commit(&waiting[i], tally.Observed, now)
		waiting[i].Reset()
	}
	p.send(wide)
	// Each batch holds 2,002 paths, so thirty batches fit within the limit.
	if got := p.drain(); got.Examined != 31 || got.Skipped != 10 {
		t.Errorf("%d were examined and %d skipped", got.Examined, got.Skipped)
	}
}

// cpuTime returns the nanoseconds of CPU time that the process has used.
func cpuTime(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkProfiling alternates between gates on the same batches, and reports the
// CPU time of each against validation alone.
func BenchmarkProfiling(b *testing.B) {
	generator := orders.New(1, 0)
	all := batchOf(10_000, func(int) string { value, _ := generator.Next(); return string(value) })
	enforced := rulesOf(b, contract.Policy{}, strings.Replace(orders.Contract, "topic: orders\n", "", 1))
	gates := []*profiled{newProfiled(enforced), newProfiled(enforced), newProfiled(rulesOf(b, contract.Policy{}))}
	gates[0].gate.Profiles = nil
	var spent [3]float64
	pass := func() {
		for i, p := range gates {
			before := cpuTime(b)
			for from := 0; from < len(all); from += 40 {
				p.send(all[from : from+40]...)
			}
			spent[i] += cpuTime(b) - before
		}
	}
	for range 10 {
		pass()
	}
	for spent = [3]float64{}; b.Loop(); {
		pass()
	}
	b.ReportMetric(spent[0]/float64(b.N*len(all)), "validated-ns/record")
	b.ReportMetric(spent[1]/spent[0], "profiled-too/validated")
	b.ReportMetric(spent[2]/spent[0], "no-contract/validated")
}
