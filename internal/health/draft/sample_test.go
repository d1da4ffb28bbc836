package draft_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
)

// send commits one batch, with unread extra records that simulate heavy traffic.
func send(c *profile.Collector, producer string, now time.Time, unread int, values ...string) {
	var batch profile.Batch
	var sampler profile.Sampler
	sampler.Begin(c, &batch, profile.Source{Key: profile.Key{Topic: "t", Version: "1", Producer: producer}}, now)
	for range unread {
		sampler.Count()
	}
	for _, value := range values {
		sampler.Add([]byte(value), -1, 0)
	}
	c.Commit(&batch, now)
}

func TestADraftFromASampleAcceptsEveryRecord(t *testing.T) {
	var sent, examined int64
	for seed := range uint64(50) {
		values := randomRecords(rand.New(rand.NewPCG(seed, 1)))
		var collector profile.Collector
		total := &profile.Profile{}
		for i, value := range values {
			now := start.Add(time.Duration(i) * 200 * time.Millisecond)
			send(&collector, "web", now, 10_000, value)
			for _, w := range collector.Drain(now, 0) {
				total.Merge(w.Profile)
			}
		}
		d, c := draftOf(t, total)
		if c.Root != nil {
			// Null limits depend on the sample, and are not tested here.
			c.Root.Walk(func(_ string, f *contract.Field) { f.MaxNull = nil })
		}
		if rejected(t, c, values) > 0 && d.Rejected == 0 {
			t.Fatalf("seed %d: it rejects its own records:\n%s", seed, d.YAML)
		}
		sent, examined = sent+int64(len(values)), examined+total.Examined
	}
	if examined > sent*3/4 {
		t.Errorf("%d of %d records were examined, so sampling was hardly tested", examined, sent)
	}
}

func paths(p *profile.Profile) (count int) {
	p.Root.Walk(func(string, *profile.Node, *profile.Node) { count++ })
	return count
}

// letters spells a number without digits.
func letters(i int) string {
	return strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i))
}

func TestProfilesStayBounded(t *testing.T) {
	wide := func(count int, value string) string {
		return "{" + strings.Join(repeated(count, func(i int) string { return `"` + letters(i) + `":` + value }), ",") + "}"
	}
	for name, c := range map[string]struct {
		values []string
		most   int
	}{
		"numbered keys":   {repeated(3000, func(i int) string { return fmt.Sprintf(`{"id":1,"k%d":{"j%d":1}}`, i, i) }), 4},
		"lettered keys":   {repeated(3000, func(i int) string { return `{"id":1,"k` + letters(i) + `":1}` }), 3},
		"one wide record": {[]string{wide(100, wide(100, "[[1]]"))}, 2100},
		"one deep record": {[]string{strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100)}, 17},
	} {
		p := profileOf(c.values...)
		p.Merge(profileOf(strings.ReplaceAll(c.values[0], `"b`, `"z`)))
		if _, parsed := draftOf(t, p); paths(p) > c.most || rejected(t, parsed, c.values) > 0 {
			t.Errorf("%s: %d paths, or a draft that rejects them", name, paths(p))
		}
	}
}
