package profile

import (
	"errors"
	"testing"
	"time"

	"contractgateway/internal/base/panics"
)

func commitOne(c *Collector, topic string, now time.Time) {
	var sampler Sampler
	var batch Batch
	sampler.Begin(c, &batch, Source{Key: Key{Topic: topic}}, now)
	sampler.Add([]byte(`{"a":1}`), -1, 0)
	c.Commit(&batch, now)
}

func TestAPanicCostsOneProfileAndHoldsNoLock(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for name, trigger := range map[string]func(*Collector){
		"in a commit": func(c *Collector) { commitOne(c, "broken", now.Add(time.Second)) },
		"in a drain":  func(c *Collector) { c.Drain(now.Add(time.Second), time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			c := &Collector{}
			commitOne(c, "broken", now)
			broken := c.states[Key{Topic: "broken"}]
			broken.events[0].known.Root.Fields, broken.events[0].stale = []*Node{nil}, true // Building the next novelty filter panics.

			trigger(c)
			if err := c.TakeFailure(); !errors.Is(err, panics.ErrPanic) || c.TakeFailure() != nil {
				t.Errorf("the failure is %v, want one panic", err)
			}
			if !broken.mu.TryLock() {
				t.Fatal("the lock is still held")
			}
			broken.mu.Unlock()
			commitOne(c, "broken", now)
			commitOne(c, "sound", now)
			windows := c.Drain(now.Add(idleTime), 0)
			if len(windows) != 2 || windows[0].Profile.Records != 1 || windows[1].Profile.Records != 1 || c.heldPaths.Load() != 0 {
				t.Errorf("windows %+v and %d paths held, want a fresh window of each topic and none", windows, c.heldPaths.Load())
			}
		})
	}
}
