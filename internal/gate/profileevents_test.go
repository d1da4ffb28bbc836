package gate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

func typedContract(types int) string {
	text := "version: 1\nowner: o\nfields: {type: string}\nevent_type: {field: type}\nevents:\n"
	for i := range types {
		text += fmt.Sprintf("  t%c: {fields: {k%[1]c: integer}}\n", 'a'+i)
	}
	return text
}

func typedValue(i int) string {
	return fmt.Sprintf(`{"type":"t%c","k%[1]c":1,"order":"7d444840-9dc0-11d1-b245-5ffdce74fad2","at":"2026-03-01T10:00:00Z","note":"leave it at the door"}`, 'a'+i)
}

func TestEachTypeIsSampledApart(t *testing.T) {
	byHeader := func(value string) gate.Record {
		r := record("1", value)
		r.SetHeaders([]validate.Header{{Key: []byte("ce_type"), Value: []byte(value[9:11])}})
		return r
	}
	byField := func(value string) gate.Record { return record("1", value) }
	for name, c := range map[string]struct {
		contracts []string
		record    func(string) gate.Record
		by        contract.EventType
	}{
		"declared":               {[]string{typedContract(16)}, byField, contract.EventType{Field: "type"}},
		"found":                  {nil, byField, contract.EventType{Field: "type"}},
		"under a plain contract": {[]string{"version: 1\nowner: o\nfields: {type: string}\n"}, byField, contract.EventType{Field: "type"}},
		"by a header":            {nil, byHeader, contract.EventType{Header: "ce_type"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProfiled(rulesOf(t, contract.Policy{}, c.contracts...))
			var batch []gate.Record
			for i := range 150 {
				batch = append(batch, c.record(typedValue(i%15)))
			}
			p.warm(batch)
			p.warm(batch)
			moved := strings.Replace(typedValue(0), `"ka":1`, `"ka":1,"kb":1`, 1)
			p.send(append(batch, c.record(moved), c.record(typedValue(15)))...)
			got := p.drain()
			if got.EventType != c.by || len(got.Events) != 16 || got.Records != 152 || got.Examined > 30 {
				t.Fatalf("%d types by %v, from %d of %d records", len(got.Events), got.EventType, got.Examined, got.Records)
			}
			first, rare := got.Events["ta"], got.Events["tp"]
			if first.Records != 11 || first.Root.Field("kb") == nil || rare.Examined != 1 || !rare.Arrivals.Last().Equal(p.now.Truncate(time.Millisecond)) {
				t.Errorf("the first type is %+v, and the rare one %+v", first, rare)
			}
			for range 500 {
				p.send(batch...)
			}
			if allocations := testing.AllocsPerRun(200, func() { p.send(batch...) }); allocations > 0 {
				t.Errorf("a batch allocates %v times", allocations)
			}
		})
	}
}

func TestAnUndeclaredTypeIsOnlyInTheWholeProfile(t *testing.T) {
	p := newProfiled(rulesOf(t, contract.Policy{}, typedContract(2)))
	p.send(record("1", typedValue(0)), record("1", `{"type":"tb","kb":"bad"}`), record("1", typedValue(5)))
	got := p.drain()
	if got.Records != 3 || len(got.Events) != 2 || got.Events["tb"].Records != 1 || got.Untyped(got.EventType) != 1 {
		t.Errorf("the profile is %+v", got)
	}
}

func TestThePlainWindowsOfASlowTopicStaySmall(t *testing.T) {
	p := newProfiled(rulesOf(t, contract.Policy{}))
	var window *profile.Profile
	for range 40 {
		p.send(record("1", `{"type":"card","a":1}`), record("1", `{"type":"cash"}`), record("1", `{"type":"cash","a":1}`), record("1", `{"type":"card"}`))
		window = p.drain()
	}
	if text, _ := json.Marshal(window); strings.Contains(string(text), `"profile"`) {
		t.Errorf("the window still keeps the values of an enum apart: %s", text)
	}
}

func TestOnlyTheRowOfAChangeEventIsProfiled(t *testing.T) {
	const created, deleted = `{"before":null,"after":{"id":1,"note":"a b"},"op":"c"}`, `{"before":{"id":1},"after":null,"op":"d"}`
	for name, c := range map[string]struct {
		contracts []string
		envelope  contract.Envelope
	}{
		"declared":   {[]string{"version: 1\nowner: o\nenvelope: debezium\nfields: {id: integer}\n"}, contract.EnvelopeDebezium},
		"recognised": {nil, contract.EnvelopeDebezium},
		"whole":      {[]string{"version: 1\nowner: o\nfields: {op: string}\n"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProfiled(rulesOf(t, contract.Policy{}, c.contracts...))
			batch := batchOf(100, func(i int) string { return []string{created, deleted}[i%2] })
			p.warm(batch)
			p.send(append(batch, record("1", strings.Replace(created, "note", "memo", 1)))...)
			got := p.drain()
			if c.envelope == "" {
				if got.Envelope != "" || got.Records != 101 || got.Root.Lookup("after.memo") == nil {
					t.Errorf("the profile is %+v", got)
				}
				return
			}
			if got.Envelope != c.envelope || got.Records != 51 || got.Examined > 10 || got.Root.Field("memo") == nil {
				t.Errorf("the profile is %+v", got)
			}
			p.send(record("1", deleted))
			if got := p.drain(); got.Records != 0 || got.Arrivals.Last().IsZero() {
				t.Errorf("a delete gives %+v", got)
			}
			if allocations := testing.AllocsPerRun(200, func() { p.send(batch...) }); allocations > 0 {
				t.Errorf("a batch allocates %v times", allocations)
			}
		})
	}
}

func TestNullValuesAreProfiledAsNulls(t *testing.T) {
	p := newProfiled(rulesOf(t, contract.Policy{}, "version: 1\nowner: o\nfields: {age: {type: integer, nullable: true, null_values: [N/A, -1]}}\n"))
	p.send(record("1", `{"age":"N/A"}`), record("1", `{"age": -1.0 }`), record("1", `{"age":7}`))
	if age := p.drain().Root.Field("age"); age.Counts != (profile.Counts{Null: 2, Int32: 1}) || age.Numbers.Min != 7 {
		t.Errorf("the field is %+v", age)
	}
}

// BenchmarkProfilingByType alternates between batches that have one event type, and batches that have 15 in turn. It
// reports the CPU time of judging, counting and profiling the second kind against the first. Each type in a batch has a
// fixed cost, so small batches of these small records are the worst case.
func BenchmarkProfilingByType(b *testing.B) {
	const records = 10_000
	for name, contracts := range map[string][]string{"declared": {typedContract(15)}, "found": nil} {
		for _, size := range []int{40, 500} {
			b.Run(fmt.Sprintf("%s/batch=%d", name, size), func(b *testing.B) {
				var gates [2]*profiled
				var batches [2][]gate.Record
				for i, types := range []int{1, 15} {
					gates[i], batches[i] = newProfiled(rulesOf(b, contract.Policy{}, contracts...)), batchOf(size, func(n int) string { return typedValue(n % types) })
					for range 6 {
						gates[i].warm(batches[i])
					}
				}
				var spent [2]float64
				for b.Loop() {
					for i, p := range gates {
						before := cpuTime(b)
						for range records / size {
							p.send(batches[i]...)
						}
						spent[i] += cpuTime(b) - before
					}
				}
				b.ReportMetric(spent[0]/float64(b.N*records), "one-type-ns/record")
				b.ReportMetric(spent[1]/spent[0], "interleaved/one-type")
			})
		}
	}
}
