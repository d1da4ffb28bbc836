package drift

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

func moveTime(by time.Duration) edit {
	return func(f *feed, r record, _ int) record {
		return r.set("placed_at", "%q", f.placed.Add(by).Format(time.RFC3339))
	}
}

// injections are the rows of the table in docs/concepts/drift.md.
var injections = []struct {
	what   string
	kind   contract.ChangeKind
	field  string
	change edit
	// learned marks a change that breaks no contract, so only a learned baseline can show it.
	learned bool
}{
	{"A required field is dropped", contract.ChangeRemoved, "status", dropStatus, false},
	{"An optional field is dropped", contract.ChangeRemoved, "note", func(_ *feed, r record, _ int) record { return r.without("note") }, false},
	{"`amount_net` becomes `amount_total`", contract.ChangeRenamed, "amount_net", renameAmount, false},
	{"An optional `note` becomes `order_note`", contract.ChangeRenamed, "note", func(_ *feed, r record, _ int) record { return r.rename("note", "order_note") }, false},
	{"A number is quoted", contract.ChangeType, "amount_net", func(f *feed, r record, _ int) record { return r.set("amount_net", `"%.2f"`, f.amount) }, false},
	{"Amounts lose their fractions", contract.ChangeNarrowed, "amount_net", func(f *feed, r record, _ int) record { return r.set("amount_net", "%.0f", f.amount) }, true},
	{"A field is never null any more", contract.ChangeNowRequired, "coupon", func(f *feed, r record, _ int) record { return r.set("coupon", `"SAVE%06d"`, f.sent) }, true},
	{"`Z` becomes `+02:00`", contract.ChangeTimezoneShift, "placed_at", func(f *feed, r record, _ int) record {
		return r.set("placed_at", "%q", f.placed.In(time.FixedZone("", 7200)).Format(time.RFC3339))
	}, false},
	{"The offset is lost", contract.ChangeTimezoneShift, "placed_at", func(f *feed, r record, _ int) record {
		return r.set("placed_at", "%q", f.placed.Format("2006-01-02T15:04:05"))
	}, false},
	{"India's time is written with `Z`", contract.ChangeTimezoneShift, "placed_at", moveTime(330 * time.Minute), false},
	{"New York's time is written with `Z`", contract.ChangeTimezoneShift, "placed_at", moveTime(-5 * time.Hour), false},
	{"An id outgrows int32", contract.ChangeWidened, "id", func(f *feed, r record, _ int) record { return r.set("id", "%d", 1<<42+f.sent) }, false},
	{"One value in ten is null", contract.ChangeNowNullable, "ref", func(_ *feed, r record, n int) record {
		if n%10 == 0 {
			r.set("ref", "null")
		}
		return r
	}, false},
	{"One record in ten lacks a field", contract.ChangeNowNullable, "status", func(f *feed, r record, n int) record {
		if n%10 == 0 {
			return dropStatus(f, r, n)
		}
		return r
	}, false},
	{"Cents for dollars", contract.ChangeScaleShift, "amount_net", inCents, false},
	{"Milliseconds for seconds", contract.ChangeScaleShift, "paid_ts", func(f *feed, r record, _ int) record { return r.set("paid_ts", "%d", f.placed.UnixMilli()) }, false},
	{"One status in ten is new", contract.ChangeNewValue, "status", func(_ *feed, r record, n int) record {
		if n%10 == 0 {
			r.set("status", `"refunded"`)
		}
		return r
	}, false},
	{"A field is added", contract.ChangeAdded, "channel", func(_ *feed, r record, _ int) record { return r.set("channel", `"web"`) }, false},
	{"Two fields change places", contract.ChangeReordered, "", func(_ *feed, r record, _ int) record {
		r[0], r[1] = r[1], r[0]
		return r
	}, false},
}

func documented(t *testing.T, row string) {
	t.Helper()
	if page, err := os.ReadFile("../../../docs/concepts/drift.md"); err != nil || !strings.Contains(string(page), row+"\n") {
		t.Errorf("docs/concepts/drift.md lacks the row (%v)\n%s", err, row)
	}
}

func TestEachChangeIsClassified(t *testing.T) {
	const seeds = 4
	for _, injected := range injections {
		t.Run(injected.what, func(t *testing.T) {
			right := map[string]int{}
			for _, text := range []string{"", ordersContract} {
				for seed := range uint64(seeds) {
					f := settledFeed(t, seed, text)
					f.send(900, from(50, injected.change))
					if injected.learned && text != "" {
						f.want("")
						continue
					}
					if len(f.Events) != 1 || f.Events[0].Kind != injected.kind || f.Events[0].Field != injected.field || f.Events[0].State == Gone {
						t.Errorf("seed %d, contract %t: %s", seed, text != "", f.events())
						continue
					}
					right[text]++
					// After the change is accepted, the same traffic must raise no event.
					f.stored()
					if f.Events[0].State == Open {
						f.Accept(f.Events[0], "test", f.now)
					}
					f.send(400, injected.change)
					if len(f.Events) != 1 {
						t.Errorf("seed %d, contract %t, after accepting: %s", seed, text != "", f.events())
					}
				}
			}
			declared := fmt.Sprintf("%d of %d", right[ordersContract], seeds)
			if injected.learned {
				declared = "No event"
			}
			documented(t, fmt.Sprintf("| %s | `%s` | %d of %d | %s |", injected.what, injected.kind, right[""], seeds, declared))
		})
	}
}

func TestStreamsWithoutChangeRaiseNothing(t *testing.T) {
	const streams = 100
	quiet := 0
	for seed := range uint64(streams) {
		f := newFeed(t, 1000+seed, []string{"", "", ordersContract}[seed%3]).settled()
		f.send(1000, nil)
		if len(f.Events) == 0 {
			quiet++
		} else {
			t.Errorf("seed %d: %s", seed, f.events())
		}
	}
	documented(t, fmt.Sprintf("| Nothing changes | %d of %d |", quiet, streams))
}

func TestBackfillIsNoTimezoneShift(t *testing.T) {
	runs, quiet := 0, 0
	for _, age := range []time.Duration{time.Hour, 5 * time.Hour, 8 * time.Hour, 30 * 24 * time.Hour} {
		for seed, speed := range []int{2, 10, 60} {
			f := settledFeed(t, uint64(seed), "")
			f.send(900, func(f *feed, r record, n int) record {
				f.placed = f.placed.Add(min(0, -age+time.Duration(n*(speed-1))*time.Second))
				return r.set("placed_at", "%q", f.placed.Format(time.RFC3339)).set("paid_ts", "%d", f.placed.Unix())
			})
			runs++
			if len(f.Events) == 0 {
				quiet++
			} else {
				t.Errorf("from %s back at %d times the speed: %s", age, speed, f.events())
			}
		}
	}
	documented(t, fmt.Sprintf("| A backfill from 1 h, 5 h, 8 h or 30 days back, at 2, 10 or 60 times the speed | %d of %d |", quiet, runs))
}

func TestRecordsHeldUpOnTheWayAreNoTimezoneShift(t *testing.T) {
	f := newFeed(t, 1, "").settled()
	for range 10 {
		p := &profile.Profile{}
		for range 100 {
			f.now = f.now.Add(time.Second)
			p.Add(profile.Record{Value: []byte(moveTime(-time.Hour)(f, f.order(), 0).text()), Arrival: f.now, Timestamp: f.now.Add(-time.Hour)})
		}
		f.add(p)
	}
	f.want("")
}

func TestSecondHalfOfEarthquakesRaisesNothingCritical(t *testing.T) {
	text, err := os.ReadFile("../../../../shared/corpus/earthquakes.ndjson")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the shared corpus is absent")
	} else if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(bytes.TrimSpace(text)), "\n")
	first, second := lines[:len(lines)/2], lines[len(lines)/2:]
	for _, drafted := range []string{"", draftOf(t, first)} {
		for _, flush := range []int{5, 50, len(lines)} {
			f := newFeed(t, 0, drafted)
			for i, half := range [][]string{first, second} {
				for chunk := range slices.Chunk(half, flush) {
					f.now = f.now.Add(time.Minute)
					f.sendTexts(chunk...)
				}
				if i == 0 {
					f.SetBaseline("1", "test", f.now)
				}
			}
			t.Logf("contract %t, flushes of %d: %s", drafted != "", flush, f.events())
			if slices.ContainsFunc(f.Events, func(c *TrackedEvent) bool { return c.Severity == incident.Critical }) {
				t.Errorf("contract %t, flushes of %d: %s", drafted != "", flush, f.events())
			}
			f.sendTexts(strings.Replace(second[0], `"magType"`, `"mag_type"`, 1))
			if !strings.Contains(f.events(), "renamed properties.magType properties.mag_type open") {
				t.Errorf("a real change is missed: %s", f.events())
			}
		}
	}
}

func repeat(count int, text func(n int) string) (texts []string) {
	for n := range count {
		texts = append(texts, text(n))
	}
	return texts
}

func same(text string) func(int) string { return func(int) string { return text } }

func TestEverNewKeysAreNoEvents(t *testing.T) {
	for _, key := range []func(n int) string{
		func(n int) string { return fmt.Sprint("u", n) },
		func(n int) string { return string([]rune{'a' + rune(n%26), 'a' + rune(n/26%26), 'a' + rune(n/676)}) },
	} {
		for _, text := range []string{"", "topic: orders\nversion: 1\nowner: a\nfields: {cart: {type: map, values: integer}}"} {
			f := newFeed(t, 0, text)
			carts := repeat(5000, func(n int) string { return fmt.Sprintf(`{"cart":{%q:2}}`, key(n)) })
			for i, chunk := range slices.Collect(slices.Chunk(carts, 10)) {
				f.sendTexts(chunk...)
				if i == 50 {
					f.SetBaseline("1", "test", f.now)
				}
			}
			f.want("")
			if len(f.States["1"].Baseline) > 3 {
				t.Errorf("the baseline keeps %d paths", len(f.States["1"].Baseline))
			}
		}
	}
}

func TestReportedCases(t *testing.T) {
	const head = "topic: orders\nversion: 1\nowner: a\nfields: "
	const zoned, local = `{"ts":"2026-03-01T10:00:00.123456+02:00"}`, `{"ts":"2026-03-01T10:00:00"}`
	for name, test := range map[string]struct{ contract, before, after, want string }{
		"nulls leave the type unknown":      {"", `{"tip":null}`, `{"tip":1.5}`, "now_required tip open"},
		"losing the offset":                 {"", zoned, local, "timezone_shift ts open"},
		"losing the offset of a string":     {head + "{ts: string}", zoned, local, "timezone_shift ts open"},
		"an optional field that never came": {head + "{id: integer, note: {type: string, nullable: true}}", `{"id":1}`, `{"id":1}`, ""},
		"3.0 is an integer":                 {head + "{id: integer}", `{"id":3}`, `{"id":3.0}`, ""},
		"3.5 is not":                        {head + "{id: integer}", `{"id":3}`, `{"id":3.5}`, "widened id open"},
		"beyond int64":                      {"", `{"id":9223372036854775807}`, `{"id":9223372036854775808}`, "widened id open"},
		"an alias is the field":             {head + "{a: {type: object, aliases: [b], fields: {c: string}}}", `{"a":{"c":"x"}}`, `{"b":{"c":"x"}}`, ""},
		"inside an array":                   {"", `{"items":[{"qty":1}]}`, `{"items":[{"quantity":1}]}`, "renamed items[].qty items[].quantity open"},
		"an object's keys go with it":       {"", `{"a":1,"user":{"b":1,"c":2}}`, `{"a":1}`, "removed user open"},
		"both names are no rename":          {"", `{"amount":1}`, `{"amount":1,"amount_total":1}`, "added amount_total accepted"},
		"unlike names are no rename":        {"", `{"created_at":1}`, `{"updated_at":1}`, "added updated_at accepted; removed created_at open"},
		"unlike types are no rename":        {"", `{"user":1}`, `{"user_name":"a b"}`, "added user_name accepted; removed user open"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, 0, test.contract)
			f.sendTexts(repeat(1000, same(test.before))...)
			f.SetBaseline("1", "test", f.now)
			f.sendTexts(repeat(200, same(test.after))...)
			f.want(test.want)
		})
	}
}

func TestOneSampledRecordIsNotAThousand(t *testing.T) {
	f := newFeed(t, 1, "").settled()
	p := &profile.Profile{}
	p.Add(profile.Record{Value: []byte(f.order().without("note").text()), Arrival: f.now})
	for range 10 {
		var same profile.Profile
		same.Merge(p)
		p.Merge(&same)
	}
	p.Examined = 1
	f.add(p)
	f.want("")
}
