package profile_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
)

// send commits one batch.
func send(c *profile.Collector, producer string, now time.Time, values ...string) {
	var batch profile.Batch
	var sampler profile.Sampler
	sampler.Begin(c, &batch, profile.Source{Key: profile.Key{Topic: "t", Version: "1", Producer: producer}}, now)
	for _, value := range values {
		sampler.Add([]byte(value), -1, 0)
	}
	c.Commit(&batch, now)
}

func TestWhatIsNewIsDrainedFirst(t *testing.T) {
	var collector profile.Collector
	later := start.Add(5 * time.Minute)
	for i := range 10 {
		send(&collector, fmt.Sprint(i), start, `{"a":1}`)
	}
	collector.Drain(start, 0)
	for i := range 10 {
		send(&collector, fmt.Sprint(i), later.Add(time.Duration(i)), `{"a":1}`)
	}
	send(&collector, "9", later, `{"b":1}`)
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

func TestAFamilyLeavesRoomForOtherTopics(t *testing.T) {
	var collector profile.Collector
	family := &contract.Contract{Topic: "orders.*", Root: &contract.Field{}}
	record := `{"id":1`
	for i := range 400 {
		record += fmt.Sprintf(`,"%c%c":1`, 'A'+i/26, 'a'+i%26)
	}
	for i := range 200 {
		var batch profile.Batch
		var sampler profile.Sampler
		sampler.Begin(&collector, &batch, profile.Source{Key: profile.Key{Topic: fmt.Sprint("orders.", i)}, Contract: family}, start)
		sampler.Add([]byte(record+"}"), -1, 0)
		collector.Commit(&batch, start)
	}
	skipped := collector.Skipped()
	send(&collector, "other", start, record+"}")
	if skipped == 0 || collector.Skipped() != skipped {
		t.Errorf("%d records of the family were skipped, and %d of another topic", skipped, collector.Skipped()-skipped)
	}
}
