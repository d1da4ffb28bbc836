package catalog

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
)

func familyOf(glob, rest string) string {
	return fmt.Sprintf("topic: %q\nversion: 1\nowner: payments\nfields: {id: integer, email: {type: string, max_null: 1%%}}\n%s\n", glob, rest)
}

func TestWhichTopicsAFamilyCovers(t *testing.T) {
	for _, c := range []struct{ glob, policy, members, others string }{
		{"*", "", "orders a.b", "dead-letter.orders _gateway.ledger __consumer_offsets _schemas app-store-changelog connect-offsets refunds a/b"},
		{"*.orders", "", "x.orders", "dead-letter.x.orders _x.orders"},
		{"orders.*", "policy: {dead_letter_topic: '{topic}.dlq'}", "orders.a orders.dlq", "orders.a.dlq orders.a.dlq.dlq"},
		{"orders.*", "policy: {dead_letter_topic: orders.bad}", "orders.a", "orders.bad"},
		{"billing.*-changelog", "", "billing.store-changelog", "billing.store-repartition"},
		{"_audit.*", "", "_audit.eu", "_schemas"},
	} {
		snapshot := newTimeline(t, config.Rules{}, familyOf(c.glob, c.policy), refunds).Snapshot()
		for _, name := range strings.Fields(c.members) {
			rules := snapshot.Topic(name)
			if rules.Topic != name || rules.Family != c.glob || !rules.Enforced() || snapshot.Fingerprint(name) != rules.Fingerprint() {
				t.Errorf("%s does not enforce %s", c.glob, name)
			}
		}
		if members := snapshot.Members(strings.Fields(c.others)); members != nil {
			t.Errorf("%s covers %s", c.glob, members[0].Topic)
		}
	}
}

func TestMembersShareValidatorsButHaveTheirOwnPolicy(t *testing.T) {
	s := source(t, config.Rules{Topics: []config.TopicRule{
		{Match: "orders.eu*", Policy: contract.Policy{UnknownFields: contract.UnknownStrip}},
		{Match: "orders.?", Policy: contract.Policy{Mode: contract.ModeObserve}},
	}}, familyOf("orders.*", "policy: {on_null_breach: enforce, dead_letter_topic: 'bad.{topic}'}"))
	s.Stored = store.Rules{
		Pauses:         []store.Pause{{Topic: "orders.us1", Producer: "web"}},
		Breaches:       []store.Breach{{Topic: "orders.us1", Version: "1", Field: "email"}},
		SchemaVersions: []store.SchemaVersion{{Topic: "orders.*", Fingerprint: "f", Version: "1"}},
		Rollout:        &store.Rollout{Started: start.Add(-time.Hour), Ends: calm, Topics: []string{"orders.old"}},
	}
	c, err := New(s, DefaultTiming, start)
	if err != nil {
		t.Fatal(err)
	}
	topic := c.Snapshot().Topic
	for name, want := range map[string]string{
		"orders.us1": "enforce allow bad.orders.us1 1 true 1",
		"orders.us2": "enforce allow bad.orders.us2 0 false 1",
		"orders.eu1": "enforce strip bad.orders.eu1 0 false 1",
		"orders.x":   "observe allow bad.orders.x 0 false 1",
		"orders.old": "observe allow bad.orders.old 0 false 1",
		"orders.*":   "enforce allow bad.orders.* 0 false 1",
	} {
		r := topic(name)
		p := r.PolicyOf(&r.Versions[0])
		got := fmt.Sprintf("%s %s %s %d %t %s", p.Mode, p.UnknownFields, p.DeadLetterTopic, len(r.Pauses), r.Versions[0].ForbidsNullIn("", "email"), r.SchemaVersions["f"])
		if got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
	validator := func(name string) string { return fmt.Sprintf("%p", topic(name).Versions[0].Validator) }
	if validator("orders.us1") != validator("orders.x") || validator("orders.eu1") != validator("orders.eu2") || validator("orders.eu1") == validator("orders.us1") {
		t.Error("the members do not have one validator for each policy")
	}
}

func TestTheCacheOfMembersIsBounded(t *testing.T) {
	snapshot := newTimeline(t, config.Rules{}, familyOf("t.*", "")).Snapshot()
	for n := range maxCachedMembers + 50 {
		snapshot.Topic(fmt.Sprint("t.", n))
	}
	if size := len(snapshot.current.members.byName); size != maxCachedMembers {
		t.Errorf("the cache holds %d members", size)
	}
	snapshot.Fingerprint("t.0")
	if allocations := testing.AllocsPerRun(10, func() { snapshot.Topic("t.0"); snapshot.Fingerprint("t.0") }); allocations != 0 {
		t.Errorf("a cached member costs %v allocations", allocations)
	}
}

func TestAClosedFamilyRejectsItsMembersRecords(t *testing.T) {
	s := source(t, config.Rules{}, refunds)
	s.Closed = []string{"*"}
	topic := fromCopy(t, s, start).Snapshot().Topic
	if r := topic("orders"); !r.LoadFailed || !r.Enforced() || r.Policy.OnViolation != contract.OnViolationReject || r.Family != "*" {
		t.Errorf("a member has %+v", r)
	}
	if topic("refunds").LoadFailed || topic("dead-letter.orders").LoadFailed {
		t.Error("the family closes topics that it does not cover")
	}
}

func TestFamiliesThatCannotBePutInForce(t *testing.T) {
	c := newTimeline(t, config.Rules{}, orders)
	for want, contracts := range map[string][]string{
		"both match the topic a.b":                                 {familyOf("a.*", ""), familyOf("*.b", "")},
		"topic a.x.dlq has a contract but also takes dead letters": {familyOf("a.*", "policy: {dead_letter_topic: '{topic}.dlq'}"), familyOf("a.x.dlq", "")},
		"topic a.*: `dead_letter_retention` is 1d": {
			familyOf("a.*", "policy: {dead_letter_topic: bad, dead_letter_retention: 1d}"), familyOf("b", "policy: {dead_letter_topic: bad}"),
		},
	} {
		if err := c.Check(source(t, config.Rules{}, contracts...).Contracts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestAGlobOverrideLeavesOutWhatItCouldHarm(t *testing.T) {
	c := newTimeline(t, config.Rules{}, orders)
	c.store(calm, store.Rules{Overrides: []store.Override{{Topic: "*", Mode: contract.ModeEnforce, Until: calm.Add(time.Hour)}}},
		familyOf("o*", "policy: {mode: observe}"), refunds+"policy: {mode: 'off'}")
	c.at(calm.Add(lead), "enforce off observe")
}

func TestASunsetAppliesAtItsExactTimeWithoutTheRegistry(t *testing.T) {
	sunset := time.Now().Add(time.Hour).Truncate(time.Second)
	s := source(t, config.Rules{}, familyOf("orders.*", "sunset: "+sunset.Format(time.RFC3339)), strings.Replace(familyOf("orders.*", ""), "version: 1", "version: 2", 1),
		refunds+"sunset: 2020-01-01")
	c := fromCopy(t, s, sunset.Add(-time.Minute))
	for _, step := range []struct {
		at       time.Duration
		versions int
	}{{-time.Second, 2}, {-time.Nanosecond, 2}, {0, 1}} {
		c.tick(sunset.Add(step.at))
		if got := len(c.Snapshot().Topic("orders.eu").Versions); got != step.versions {
			t.Errorf("%s after the sunset there are %d versions", step.at, got)
		}
	}
	if len(c.Snapshot().Topic("refunds").Versions) != 1 {
		t.Error("a sunset has left a topic without a contract")
	}
}

func TestASunsetCannotBringInADefaultVersionWithoutAContract(t *testing.T) {
	lower := orders + "policy: {default_version: 0.9}"
	higher := strings.Replace(orders, "version: 1", "version: 2", 1)
	c := newTimeline(t, config.Rules{}, lower, higher)
	err := c.Check(source(t, config.Rules{}, lower, higher+"sunset: 2999-01-01").Contracts)
	if err == nil || !strings.Contains(err.Error(), "once a sunset makes version 1 the highest, default_version is 0.9") {
		t.Errorf("error %v", err)
	}
}

func TestRulesThatFailAtASunsetCanBeReplaced(t *testing.T) {
	rules := config.Rules{Topics: []config.TopicRule{{Match: "orders", Policy: contract.Policy{DeadLetterTopic: "{topic}.bad"}}}}
	higher := strings.Replace(orders, "version: 1", "version: 2", 1) + "policy: {dead_letter_topic: bad}\nsunset: " + calm.Format(time.RFC3339)
	c := newTimeline(t, rules, orders, higher, familyOf("orders.bad", ""))
	if _, err := c.Tick(calm); err == nil {
		t.Fatal("the dead letters of orders go to a topic with a contract")
	}
	c.update(calm, rules, orders, refunds)
	c.at(calm.Add(lead), "enforce enforce observe")
}

func TestTopicsThatLookInternalAreLeftOutUntilSomeoneDecides(t *testing.T) {
	rules := config.Rules{Topics: []config.TopicRule{{Match: "*-changelog", Policy: contract.Policy{Mode: contract.ModeOff}}}}
	snapshot := newTimeline(t, rules, familyOf("*", ""), familyOf("own.heartbeats", "")).Snapshot()
	got := snapshot.LeftOut("*", strings.Fields("a a.heartbeats own.heartbeats a-changelog _schemas dead-letter.a.heartbeats"))
	if fmt.Sprint(got) != "[a.heartbeats]" {
		t.Errorf("%v are left out", got)
	}
}
