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

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func profileOf(values ...string) *profile.Profile {
	p := &profile.Profile{}
	for _, value := range values {
		p.Add(profile.Record{Value: []byte(value)})
	}
	return p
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
	if gap := p.Arrivals.LongestGap(); gap != 10*time.Hour || len(p.Arrivals.Times) > 128 || !p.Arrivals.First().Equal(start) {
		t.Errorf("the longest gap is %v, in %d spans from %v", gap, len(p.Arrivals.Times), p.Arrivals.First())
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
