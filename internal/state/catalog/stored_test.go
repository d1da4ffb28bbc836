package catalog

import (
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
)

func TestWhichOverrideWins(t *testing.T) {
	override := func(topic string, mode contract.Mode) store.Override {
		return store.Override{Topic: topic, Mode: mode, Until: calm, Actor: "ada"}
	}
	all, one := override("", contract.ModeObserve), override("orders", contract.ModeEnforce)
	for name, tc := range map[string]struct {
		file   []config.Override
		stored []store.Override
		topic  string
		want   contract.Mode
	}{
		"the newer, for all":       {nil, []store.Override{all, one}, "orders", contract.ModeObserve},
		"the newer, for one":       {nil, []store.Override{one, all}, "orders", contract.ModeEnforce},
		"the file's":               {[]config.Override{{Match: "*", Mode: contract.ModeOff}}, []store.Override{one}, "orders", contract.ModeOff},
		"none on a topic left off": {nil, []store.Override{all}, "app-changelog", contract.ModeOff},
	} {
		s := source(t, config.Rules{Overrides: tc.file}, orders)
		s.Stored.Overrides = tc.stored
		c, err := New(s, DefaultTiming, start)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Snapshot().Topic(tc.topic).Policy.Mode; got != tc.want {
			t.Errorf("%s: the mode is %s, want %s", name, got, tc.want)
		}
	}
}

func (c timeline) store(now time.Time, stored store.Rules, contracts ...string) {
	c.t.Helper()
	s := source(c.t, config.Rules{}, contracts...)
	s.Stored = stored
	if err := c.Update(s, now); err != nil {
		c.t.Fatal(err)
	}
}

func TestStoredOverrideEndsWithoutTheStore(t *testing.T) {
	c, until := newTimeline(t, config.Rules{}, orders), calm.Add(time.Hour)
	c.store(calm, store.Rules{Overrides: []store.Override{{Topic: "orders", Mode: contract.ModeObserve, Until: until}}}, orders)
	for _, step := range []struct {
		at       time.Time
		enforced bool
	}{{calm, true}, {calm.Add(lead), false}, {until.Add(-lead + time.Millisecond), false}, {until.Add(time.Millisecond), true}} {
		c.tick(step.at)
		if c.Snapshot().Topic("orders").Enforced() != step.enforced {
			t.Errorf("at %s enforced is not %t", step.at, step.enforced)
		}
	}
}

func TestBreachIsPhasedIn(t *testing.T) {
	const sparse = "topic: orders\nversion: 1\nowner: payments\nfields: {email: {type: string, max_null: 2%}}\n"
	for _, tc := range []struct {
		policy, version string
		acts            bool
	}{{"enforce", "1", true}, {"enforce", "2", false}, {"page", "1", false}} {
		text := sparse + "policy: {on_null_breach: " + tc.policy + "}"
		c := newTimeline(t, config.Rules{}, text)
		c.tick(calm)
		c.store(calm, store.Rules{Breaches: []store.Breach{{Topic: "orders", Version: tc.version, Field: "email"}}}, text)
		before := c.Snapshot()
		if before.Topic("orders").Versions[0].ForbidsNullIn("", "email") {
			t.Errorf("%+v: the breach acts before its lead is over", tc)
		}
		c.tick(calm.Add(lead))
		changed := fingerprintsChanged(before, c.Snapshot()) == "orders"
		if changed != tc.acts || c.Snapshot().Topic("orders").Versions[0].ForbidsNullIn("", "email") != tc.acts {
			t.Errorf("%+v, applied: the fingerprint changed is %t", tc, changed)
		}
	}
}

func TestCheckChangesNothing(t *testing.T) {
	c := newTimeline(t, config.Rules{}, orders)
	err := c.Check(source(t, config.Rules{}, orders+"policy: {default_version: 2}").Contracts)
	if err == nil || !strings.Contains(err.Error(), "default_version is 2") {
		t.Errorf("got %v", err)
	}
	if err := c.Check(source(t, config.Rules{}, refunds).Contracts); err != nil || c.tick(calm) {
		t.Errorf("got %v, or new rules", err)
	}
}
