package profile_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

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

func TestWhatIsNewIsDrainedFirst(t *testing.T) {
	var collector profile.Collector
	later := start.Add(5 * time.Minute)
	for i := range 10 {
		send(&collector, fmt.Sprint(i), start, 0, `{"a":1}`)
	}
	collector.Drain(start, 0)
	for i := range 10 {
		send(&collector, fmt.Sprint(i), later.Add(time.Duration(i)), 0, `{"a":1}`)
	}
	send(&collector, "9", later, 0, `{"b":1}`)
	drained := func(at time.Time) (producers []string) {
		for _, w := range collector.Drain(at, time.Minute) {
			producers = append(producers, w.Producer)
		}
		return slices.Sorted(slices.Values(producers))
	}
	if first, rest := drained(later.Add(time.Second)), drained(later.Add(2*time.Minute)); fmt.Sprint(first, rest) != "[0 1 2 3 9] [4 5 6 7 8]" {
		t.Errorf("it drained %v, and then %v", first, rest)
	}
}
