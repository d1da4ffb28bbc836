package catalog

import (
	"path/filepath"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
)

// fromCopy builds a catalog from the copy on disk, as a replica does while the registry is down.
func fromCopy(t *testing.T, s Source, now time.Time) timeline {
	t.Helper()
	file := Copy{Path: filepath.Join(t.TempDir(), "rules.json")}
	if err := file.Save(Saved{Source: s}); err != nil {
		t.Fatal(err)
	}
	loaded, err := file.Load()
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(loaded.Source, DefaultTiming, now)
	if err != nil {
		t.Fatal(err)
	}
	return timeline{c, t}
}

func TestReplicasSwitchTogetherWithoutTheRegistry(t *testing.T) {
	s := source(t, config.Rules{}, orders, refunds)
	s.Stored.Rollout = &store.Rollout{Started: start, Ends: calm, Topics: []string{"clicks", "orders"}}
	early, late, busy := fromCopy(t, s, start), fromCopy(t, s, calm.Add(-time.Second)), fromCopy(t, s, start)
	early.at(calm.Add(-lead-1), "observe enforce observe")
	early.at(calm.Add(-lead), "observe enforce observe")
	// A change that is read just before the date does not delay the switch of mode.
	if err := busy.Update(s, calm.Add(-time.Second)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []timeline{early, late, busy} {
		c.tick(calm.Add(-1))
		if c.Snapshot().Topic("clicks").Enforced() || !c.Snapshot().Topic("new").Enforced() {
			t.Error("before the date, only a new topic needs a contract")
		}
		c.tick(calm)
		if !c.Snapshot().Topic("clicks").Enforced() || !c.Snapshot().Topic("orders").Enforced() {
			t.Error("the switch did not come at the date")
		}
		c.at(calm.Add(2*time.Minute), "enforce enforce enforce")
	}
}

func TestEachLevelsDateComes(t *testing.T) {
	rules := config.Rules{
		Defaults: contract.Policy{EnforceFrom: calm.Add(2 * time.Hour)},
		Topics:   []config.TopicRule{{Match: "clicks", Policy: contract.Policy{EnforceFrom: calm.Add(time.Hour)}}},
	}
	c := newTimeline(t, rules, orders+"policy: {enforce_from: "+calm.Format(time.RFC3339)+"}", refunds)
	for i, want := range []string{"enforce observe observe", "enforce observe enforce", "enforce enforce enforce"} {
		date := calm.Add(time.Duration(i) * time.Hour)
		c.tick(date.Add(-time.Second))
		c.at(date, want)
	}
}

func TestAPauseIsPhasedInAndSurvivesARestart(t *testing.T) {
	c, s := newTimeline(t, config.Rules{}, orders, refunds), source(t, config.Rules{}, orders, refunds)
	s.Stored.Pauses = []store.Pause{{Topic: "orders", Producer: "web"}}
	if err := c.Update(s, calm); err != nil {
		t.Fatal(err)
	}
	paused := func(c timeline) bool { return c.Snapshot().Topic("orders").Pauses["web"].Code == "paused" }
	c.at(calm, "enforce enforce observe")
	if paused(c) {
		t.Error("the pause did not wait")
	}
	c.at(calm.Add(lead), "enforce enforce observe")
	if !paused(c) || !paused(fromCopy(t, s, calm)) {
		t.Error("the pause is not in force")
	}
}
