package profile_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/health/profile"
)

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

func TestAProfileKeepsNoFreeText(t *testing.T) {
	text, err := json.Marshal(profileOf(`{"a":"SECRET words","b":"SECRET@example.com","c":"SECRET4111111111111111","d":{"SECRET@example.com":1},"e":"paid"}`))
	if err != nil || strings.Contains(string(text), "SECRET") || !strings.Contains(string(text), "paid") {
		t.Errorf("%s %v", text, err)
	}
}

func TestQuantilesAndLags(t *testing.T) {
	var halves [2]profile.Profile
	for i := range 2000 {
		value := fmt.Appendf(nil, `{"n":%d,"at":"2026-03-02T10:00:00+02:00"}`, i-500)
		halves[i%2].Add(profile.Record{Value: value, Arrival: start, Timestamp: start.Add(time.Minute)})
	}
	p := &halves[0]
	p.Merge(&halves[1])
	numbers, times := p.Root.Field("n").Numbers, p.Root.Field("at").Times
	if median := numbers.Quantile(0.5); numbers.Min != -500 || numbers.Max != 1499 || numbers.Count() != 2000 || math.Abs(median-500) > 100 {
		t.Errorf("median %v in %+v", median, numbers)
	}
	if times.Lag.Quantile(0.5) != time.Hour || times.Offsets[120] != 2000 || p.Lag.Quantile(0.5) != -time.Minute {
		t.Errorf("times %+v, Kafka's %v", times, p.Lag)
	}
}

func TestTheLongestGapSurvivesDisorder(t *testing.T) {
	p := &profile.Profile{}
	for _, minute := range rand.New(rand.NewPCG(1, 1)).Perm(5000) {
		if minute <= 1000 || minute >= 1600 {
			p.Add(profile.Record{Value: []byte(`{}`), Arrival: start.Add(time.Duration(minute) * time.Minute)})
		}
	}
	if gap := p.Arrivals.LongestGap(); gap != 10*time.Hour || len(p.Arrivals.Times) > 128 || !p.First().Equal(start) {
		t.Errorf("the longest gap is %v, in %d spans from %v", gap, len(p.Arrivals.Times), p.First())
	}
}

func TestFingerprintsFollowShapeAlone(t *testing.T) {
	base := profileOf(`{"a":1,"b":"x"}`).Fingerprint()
	reordered := profileOf(`{"a":2,"b":"y"}`, `{"b":"z","a":3}`)
	if reordered.Fingerprint() != base || reordered.Root.Reordered != 1 {
		t.Errorf("values or order changed it, or %d were reordered", reordered.Root.Reordered)
	}
	for _, other := range []string{`{"a":1}`, `{"a":1.5,"b":"x"}`, `{"a":1,"b":"x","c":1}`} {
		if profileOf(`{"a":1,"b":"x"}`, other).Fingerprint() == base {
			t.Errorf("%s left it as it was", other)
		}
	}
}
