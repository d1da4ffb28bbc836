package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
)

var (
	start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	lead  = DefaultTiming.Delay
	// calm is a time well after the start, when no change is pending.
	calm = start.Add(time.Hour)
)

const (
	orders  = "topic: orders\nversion: 1\nowner: payments\nfields: {id: integer}\n"
	revised = "topic: orders\nversion: 1\nowner: payments\nfields: {id: string}\n"
	refunds = "topic: refunds\nversion: 1\nowner: support\nschema: {type: object, minProperties: 1}\n"
)

func source(t *testing.T, rules config.Rules, contracts ...string) Source {
	t.Helper()
	s := Source{Rules: rules}
	for _, text := range contracts {
		c, _, err := contract.Parse("contract.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		s.Contracts = append(s.Contracts, c)
	}
	return s
}

// timeline is a catalog under test.
type timeline struct {
	*Catalog
	t *testing.T
}

func newTimeline(t *testing.T, rules config.Rules, contracts ...string) timeline {
	t.Helper()
	c, err := New(source(t, rules, contracts...), DefaultTiming, start)
	if err != nil {
		t.Fatal(err)
	}
	return timeline{c, t}
}

func (c timeline) tick(now time.Time) bool {
	c.t.Helper()
	applied, err := c.Tick(now)
	if err != nil {
		c.t.Fatal(err)
	}
	return applied
}

func (c timeline) update(now time.Time, rules config.Rules, contracts ...string) {
	c.t.Helper()
	if err := c.Update(source(c.t, rules, contracts...), now); err != nil {
		c.t.Fatal(err)
	}
}

// at calls Tick, then checks the modes of orders, refunds and clicks.
func (c timeline) at(now time.Time, want string) {
	c.t.Helper()
	c.tick(now)
	var got []string
	for _, topic := range []string{"orders", "refunds", "clicks"} {
		rules := c.Snapshot().Topic(topic)
		got = append(got, string(rules.Policy.Mode))
	}
	if strings.Join(got, " ") != want {
		c.t.Errorf("after %s: got %q, want %q", now.Sub(start), got, want)
	}
}

func TestATickWithNothingDueKeepsTheSnapshot(t *testing.T) {
	c := newTimeline(t, config.Rules{}, orders)
	if first := c.Snapshot(); c.tick(calm) || c.Snapshot() != first {
		t.Error("a tick with nothing due made a new snapshot")
	}
}

// fingerprintsChanged names the topics whose fingerprints differ between two snapshots.
func fingerprintsChanged(a, b *Snapshot) string {
	return strings.Join(slices.DeleteFunc([]string{"orders", "refunds", "clicks"}, func(topic string) bool {
		return a.Fingerprint(topic) == b.Fingerprint(topic)
	}), " ")
}

func TestAChangeAppliesAfterItsLead(t *testing.T) {
	for name, tc := range map[string]struct {
		rules     config.Rules
		contracts []string
		// after is the modes once the change applies, and changed is the topics whose fingerprints it changes.
		after, changed string
	}{
		"other fields":     {contracts: []string{revised, refunds}, after: "enforce enforce observe", changed: "orders"},
		"contract removed": {contracts: []string{orders}, after: "enforce observe observe", changed: "refunds"},
		"contract added": {
			contracts: []string{orders, refunds, strings.Replace(orders, "orders", "clicks", 1)},
			after:     "enforce enforce enforce", changed: "clicks",
		},
		"policy": {
			rules:     config.Rules{Defaults: contract.Policy{UnknownFields: contract.UnknownForbid}},
			contracts: []string{orders, refunds}, after: "enforce enforce observe", changed: "orders refunds",
		},
		"override": {
			rules:     config.Rules{Overrides: []config.Override{{Match: "*", Mode: contract.ModeOff}}},
			contracts: []string{orders, refunds}, after: "off off off", changed: "orders refunds",
		},
		"only the dead letters": {
			contracts: []string{orders + "policy: {dead_letter_retention: 90d}", refunds},
			after:     "enforce enforce observe", changed: "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTimeline(t, config.Rules{}, orders, refunds)
			c.tick(calm)
			unusable := c.Snapshot()
			c.update(calm, tc.rules, tc.contracts...)
			if c.tick(calm.Add(lead - 1)) {
				t.Error("the change applied before its lead was over")
			}
			c.at(calm.Add(lead-1), "enforce enforce observe")
			if !c.tick(calm.Add(lead)) {
				t.Error("the change did not apply")
			}
			c.at(calm.Add(lead), tc.after)
			<-unusable.Replaced()
			if got := fingerprintsChanged(unusable, c.Snapshot()); got != tc.changed {
				t.Errorf("the fingerprints of %q changed, want %q", got, tc.changed)
			}
			if old := unusable.Topic("orders"); !old.Enforced() || old.Policy.Owner != "payments" {
				t.Errorf("an earlier snapshot changed: %+v", old)
			}
		})
	}
}

func TestChangesApplyInTheirOrder(t *testing.T) {
	c := newTimeline(t, config.Rules{}, orders, refunds)
	c.update(calm, config.Rules{}, orders)
	c.update(calm.Add(time.Second), config.Rules{}, orders, refunds)
	c.at(calm.Add(lead), "enforce observe observe")
	c.at(calm.Add(lead+time.Second), "enforce enforce observe")
}

func TestAnOverrideEndsByItself(t *testing.T) {
	later := calm.Add(time.Hour)
	c := newTimeline(t, config.Rules{Overrides: []config.Override{
		{Match: "refunds", Mode: contract.ModeOff, Until: later},
		{Match: "orders", Mode: contract.ModeObserve, Until: calm},
	}}, orders, refunds)
	c.at(calm.Add(-lead-time.Second), "observe off observe")
	c.at(calm.Add(-lead+time.Second), "observe off observe")
	c.at(calm.Add(time.Second), "enforce off observe")
	// A replica that was suspended past the override's end still waits for Timing.Lead before it ends the override.
	c.at(later.Add(time.Hour), "enforce off observe")
	c.at(later.Add(time.Hour+lead), "enforce enforce observe")
}

func TestAFloodOfChangesIsBounded(t *testing.T) {
	for _, gap := range []time.Duration{time.Millisecond, time.Second} {
		c, now := newTimeline(t, config.Rules{}, orders, refunds), calm
		for i := range 40 {
			now = now.Add(gap)
			c.update(now, config.Rules{}, refunds, fmt.Sprintf("topic: orders\nversion: %d\nowner: o\nfields: {id: integer}", i+1))
			c.tick(now)
			if len(c.pending) > maxPending {
				t.Fatalf("%d rule sets are kept", len(c.pending))
			}
		}
		c.at(now.Add(lead), "enforce enforce observe")
		if got := c.Snapshot().Topic("orders").Versions[0].Name; got != "40" {
			t.Errorf("version %s is in force, not the last", got)
		}
	}
}

func TestABadChangeLeavesTheRulesServing(t *testing.T) {
	uncompilable := source(t, config.Rules{}, revised)
	uncompilable.Contracts[0].Root.Fields[0].Pattern = "("
	for want, bad := range map[string]Source{
		"topic orders, version 1":        uncompilable,
		"default_version is 2":           source(t, config.Rules{}, orders+"policy: {default_version: 2}"),
		"topic refunds has a contract":   source(t, config.Rules{}, refunds, orders+"policy: {dead_letter_topic: refunds}"),
		"topic orders has two contracts": source(t, config.Rules{}, orders, revised),
	} {
		if _, err := New(bad, DefaultTiming, start); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("at the start: got %v, want %q", err, want)
		}
		c := newTimeline(t, config.Rules{}, orders)
		c.tick(calm)
		if serving := c.Snapshot(); c.Update(bad, calm) == nil || c.tick(calm.Add(time.Hour)) || c.Snapshot() != serving {
			t.Errorf("%s: the change was taken", want)
		}
	}
}

func TestTheHighestVersionSuppliesThePolicy(t *testing.T) {
	version := func(name, rest string) string {
		return "topic: orders\nfields: {id: integer}\nversion: " + name + "\n" + rest
	}
	c := newTimeline(t, config.Rules{}, version("1.10", "owner: new\npolicy: {on_violation: reject}"), version("1.9", "owner: old"))
	withContract := c.Snapshot().WithContracts()
	if len(withContract) != 1 {
		t.Fatalf("%d topics have a contract", len(withContract))
	}
	if r := withContract[0]; r.Versions[0].Name != "1.9" || r.Policy.Owner != "new" || r.Policy.OnViolation != contract.OnViolationReject {
		t.Errorf("got %+v", r)
	}
}

func TestHoldsDeadLetters(t *testing.T) {
	rule := func(match, template string) config.TopicRule {
		return config.TopicRule{Match: match, Policy: contract.Policy{DeadLetterTopic: template}}
	}
	rules := config.Rules{Topics: []config.TopicRule{rule("logs.*", "{topic}.dlq"), rule("iot.*", "iot-rejects"), rule("pay*", "{topic}.bad.{topic}")}}
	s := newTimeline(t, rules, orders+"policy: {dead_letter_topic: 'bad.{topic}'}").Snapshot()
	for name, want := range map[string]bool{
		"dead-letter.anything": true, "dead-letter.orders": true, "dead-letter.": false, "orders": false, "": false,
		"bad.orders": true, "bad.refunds": false, "iot-rejects": true,
		"logs.app.dlq": true, "connect.dlq": false, ".dlq": false, // An application may have a dead-letter topic of its own.
		"pay.bad.pay": true, "payroll.bad.payroll": true, "pay.bad.out": false, "pay.bad.pays": false,
	} {
		if s.HoldsDeadLetters(name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}
