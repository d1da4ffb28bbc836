package drift

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

func withPolicy(policy string) string { return ordersContract + "policy: " + policy + "\n" }

func TestBaselineSettlesAfterItsRecordsOrADay(t *testing.T) {
	for name, test := range map[string]struct {
		records int
		wait    time.Duration
		want    string
	}{
		"too soon": {SettleRecords - 1, settleAfter - time.Second, ""},
		"records":  {SettleRecords, 0, "renamed amount amount_total open"},
		"a day":    {20, settleAfter, "renamed amount amount_total open"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, 0, "")
			f.sendTexts(repeat(test.records, same(`{"amount":1}`))...)
			f.now = f.now.Add(test.wait)
			f.stored().sendTexts(`{"amount_total":1}`)
			f.want(test.want)
		})
	}
}

func TestContractIsTheBaselineFromTheFirstRecord(t *testing.T) {
	f := newFeed(t, 0, ordersContract)
	f.send(1, renameAmount)
	f.want("renamed amount_net amount_total open")
	f.Events[0].ID = 7
	got := f.Events[0].Finding()
	if got.Summary != "amount_net was renamed to amount_total in records from checkout" || got.Action != "gateway drift accept 7 --remap" ||
		got.Severity != incident.Critical || !slices.Equal(got.Consumers, []string{"ledger"}) {
		t.Errorf("finding %+v", got)
	}
}

func TestRules(t *testing.T) {
	for rules, want := range map[string]string{
		`[]`:                                        "critical alert open",
		`[{change: removed, action: ignore}]`:       "critical alert open",
		`[{change: renamed, action: ignore}]`:       "",
		`[{field: "^id$", action: ignore}]`:         "critical alert open",
		`[{from_types: [string], action: ignore}]`:  "critical alert open",
		`[{from_types: [number], severity: info}]`:  "info accept accepted",
		`[{action: accept}, {action: pause}]`:       "critical accept accepted",
		`[{severity: warning, channels: [slack]}]`:  "warning alert open slack",
		`[{field: "^amount_", action: pause}]`:      "critical pause open paused",
		`[{action: pause}], mode: observe`:          "critical pause open not paused under observe",
		`[{change: renamed, to: sum, remap: true}]`: "critical alert open",

		`[{change: renamed, to: amount_total, remap: true}]`:                "critical alert open amount_total",
		`[{change: renamed, to: amount_total, remap: true}], mode: observe`: "critical alert open not remapped under observe",
	} {
		f := newFeed(t, 0, withPolicy("{drift_rules: "+rules+"}"))
		f.send(60, renameAmount)
		var got []string
		for _, c := range f.Events {
			got = append(append(got, fmt.Sprint(c.Severity, " ", c.Action, " ", c.State)), c.Channels...)
			if c.Note != "" {
				got = append(got, c.Note)
			}
		}
		if f.Paused()["checkout"] != nil {
			got = append(got, "paused")
		}
		for _, e := range f.Edits {
			got = append(got, e.Alias)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %q, want %q", rules, got, want)
		}
	}
}

func TestRuleFindsARenameToAnUnlikeName(t *testing.T) {
	f := newFeed(t, 0, withPolicy(`{drift_rules: [{change: renamed, field: "^amount_net$", to: total, remap: true}]}`))
	f.send(5, func(_ *feed, r record, _ int) record { return r.rename("amount_net", "total") })
	f.want("renamed amount_net total open")
	if len(f.Edits) != 1 || f.Edits[0].Alias != "total" {
		t.Errorf("edits %+v", f.Edits)
	}
}

func TestEventIsGoneOnceItsProducersAreFixed(t *testing.T) {
	for name, fix := range map[string]func(f *feed){
		"put right":           func(f *feed) { f.send(610, nil) },
		"on the next version": func(f *feed) { f.version = "2"; f.send(610, renameAmount) },
		"replaced":            func(f *feed) { f.producer, f.now = "older", f.now.Add(time.Hour); f.send(1, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, 1, ordersContract)
			f.send(20, renameAmount)
			f.producer = "other"
			f.send(900, nil)
			f.want("renamed amount_net amount_total open")
			f.producer = "checkout"
			f.send(1, renameAmount)
			fix(f.stored())
			f.want("renamed amount_net amount_total gone")
		})
	}
}

func TestShiftHoldsUntilAWholeWindowIsRight(t *testing.T) {
	f := settledFeed(t, 0, ordersContract)
	f.send(2000, inCents)
	f.want("scale_shift amount_net open")
	f.send(1000, nil)
	f.want("scale_shift amount_net gone")
}

func TestPauseLastsUntilSomeoneActs(t *testing.T) {
	f := newFeed(t, 1, withPolicy("{drift_rules: [{action: pause}]}"))
	broken := func(f *feed, r record, n int) record { return dropStatus(f, renameAmount(f, r, n), n) }
	f.send(20, broken)
	f.send(900, nil)
	f.want("renamed amount_net amount_total open; removed status open")
	if f.Events[0].Finding().Kind != incident.Paused {
		t.Fatalf("finding %+v", f.Events[0].Finding())
	}
	f.Resume(f.Events[0])
	f.send(20, broken)
	if len(f.Paused()) > 0 {
		t.Errorf("paused again: %v", f.Paused())
	}
}

func TestIgnoredChangeIsReportedAgainAfterAWeekWithoutIt(t *testing.T) {
	f := newFeed(t, 1, ordersContract)
	f.send(20, dropStatus)
	f.Events[0].Ignore("ann", f.now)
	f.send(20, dropStatus)
	f.want("removed status ignored")
	f.now = f.now.Add(ForgottenAfter)
	f.send(300, nil)
	f.send(300, dropStatus)
	f.want("removed status ignored; removed status open")
}

func TestPromotedEventStaysOpen(t *testing.T) {
	f := settledFeed(t, 1, "")
	f.send(20, func(_ *feed, r record, _ int) record { return r.set("channel", `"web"`) })
	f.Events[0].Promote("ann")
	f.send(900, nil)
	if f.events() != "added channel open" || f.Events[0].Severity != incident.Warning {
		t.Errorf("event %+v", f.Events[0].Event)
	}
}

func TestProducersMayDiffer(t *testing.T) {
	f := newFeed(t, 2, "")
	both := func(second edit) {
		f.producer = "checkout"
		f.send(600, nil)
		f.producer = "till"
		f.send(600, second)
	}
	till := func(f *feed, r record, n int) record { return inCents(f, r, n).without("note") }
	both(till)
	f.SetBaseline("1", "test", f.now)
	both(till)
	f.want("")

	// A change that was accepted for one producer is not required of the other.
	renamed := func(f *feed, r record, n int) record { return renameAmount(f, till(f, r, n), n) }
	both(renamed)
	f.Accept(f.Events[0], "ann", f.now)
	both(renamed)
	f.want("renamed amount_net amount_total accepted")
}

func TestResetLearnsAfresh(t *testing.T) {
	f := settledFeed(t, 1, "")
	f.send(20, dropStatus)
	f.ResetBaseline("1", "ann", f.now)
	f.send(300, dropStatus)
	f.want("removed status gone")
	if standing := f.Check(f.terms)[0]; !standing.Settled.IsZero() || standing.Records != 300 {
		t.Errorf("standing %+v", standing)
	}
}

func TestAdoptTakesNewFieldsButNoRename(t *testing.T) {
	f := newFeed(t, 0, withPolicy("{unknown_fields: adopt}"))
	f.send(100, func(f *feed, r record, n int) record {
		return renameAmount(f, r, n).set("till", `{"number":4}`).set("unset", "null")
	})
	if len(f.Edits) != 1 || f.Edits[0].Field.Name != "till" || f.Edits[0].Field.Lookup("number").Types != contract.TypeNumber {
		t.Errorf("edits %+v after %s", f.Edits, f.events())
	}
}

func TestRevisionsAreEvents(t *testing.T) {
	f := newFeed(t, 0, withPolicy("{drift_rules: [{change: now_required, action: alert}]}"))
	after := strings.NewReplacer("status: string", "status: {type: uuid, description: New}", "note: {type: string, nullable: true}", "note: string",
		"owner: payments", "owner: billing").Replace(ordersContract)
	f.Revise(f.terms, parse(t, ordersContract), parse(t, after), f.now)
	f.send(700, func(_ *feed, r record, _ int) record { return r.set("note", `"a b"`) })
	f.want("narrowed status accepted; description_changed status accepted; now_required note open")
}

func TestNextVersionHasEveryAcceptedChange(t *testing.T) {
	before := strings.NewReplacer("status: string", "status: {type: string, enum: [placed, paid, shipped, returned, lost]}",
		"paid_ts: integer", "paid_ts: {type: timestamp, format: unix_s}").Replace(ordersContract)
	f := newFeed(t, 0, before)
	changed := func(f *feed, r record, n int) record {
		return renameAmount(f, r, n).without("ref").rename("placed_at", "placed").set("id", `"o-%d"`, n).set("status", `"refunded"`).
			set("paid_ts", "%d", f.placed.UnixMilli())
	}
	f.send(100, changed)
	for _, c := range f.Events {
		f.Accept(c, "ann", f.now)
	}
	next := parse(t, before)
	f.stored().Amend(next)
	want := strings.NewReplacer("amount_net", "amount_total", "placed_at", "placed", "  ref: uuid\n", "", "id: int32", "id: string",
		"lost]", "lost, refunded]", "unix_s", "unix_ms").Replace(before)
	if got, want := contract.Print(next, nil), contract.Print(parse(t, want), nil); got != want {
		t.Fatalf("after %s:\n%s\nwant\n%s", f.events(), got, want)
	}
	f = newFeed(t, 0, next.YAML())
	f.send(100, changed)
	f.want("")
}

func TestEventsHoldNoValues(t *testing.T) {
	f := settledFeed(t, 1, "")
	f.send(400, func(_ *feed, r record, _ int) record {
		return r.set("status", `"hunter"`).set("id", "987654321987654321")
	})
	f.want("widened id open; new_value status open")
	for _, c := range f.Events {
		if text := fmt.Sprintf("%+v %+v", c.Finding(), c.Detail); strings.Contains(text, "hunter") || strings.Contains(text, "987654") {
			t.Errorf("a value shows in %s", text)
		}
	}
}

func TestStateIsBounded(t *testing.T) {
	f := newFeed(t, 0, ordersContract)
	for n := range 2 * maxLive {
		f.producer = fmt.Sprint("pod-", n)
		f.send(1, func(_ *feed, r record, _ int) record { return r.set(fmt.Sprint("key", n), "1") })
	}
	f.send(20, dropStatus)
	if last := f.Events[len(f.Events)-1]; len(f.Events) != maxLive+1 || last.Kind != contract.ChangeRemoved || len(f.States["1"].Producers) != maxProducers {
		t.Errorf("%d events, the last %s, and %d producers", len(f.Events), last.Change, len(f.States["1"].Producers))
	}
	for n := range 2 * maxVersions {
		f.version = fmt.Sprint(n)
		f.send(1, nil)
	}
	if len(f.States) != maxVersions {
		t.Errorf("%d versions", len(f.States))
	}
}

func TestRuleRemapsAnAcceptedRenameOnceTheTopicIsEnforced(t *testing.T) {
	const rules = "drift_rules: [{change: renamed, to: amount_total, remap: true, action: accept}]"
	f := newFeed(t, 0, withPolicy("{mode: observe, "+rules+"}"))
	f.send(20, renameAmount)
	if len(f.Edits) > 0 {
		t.Fatalf("edits under observe: %+v", f.Edits)
	}
	f.setContract(withPolicy("{" + rules + "}"))
	f.stored().send(60, renameAmount)
	f.want("renamed amount_net amount_total accepted")
	if len(f.Edits) != 1 || f.Edits[0].Alias != "amount_total" {
		t.Errorf("edits %+v", f.Edits)
	}
}

func TestOpenEventFollowsAContractThatComesLater(t *testing.T) {
	f := settledFeed(t, 0, "")
	f.send(20, renameAmount)
	f.setContract(ordersContract)
	f.send(20, renameAmount)
	f.want("renamed amount_net amount_total open")
	if c := f.Events[0]; !c.Remappable || !slices.Equal(c.Consumers, []string{"ledger"}) {
		t.Errorf("event %+v", c.Event)
	}
}

func TestAcceptingAChangeThatIsGoneKeepsTheOldFormUsual(t *testing.T) {
	f := settledFeed(t, 0, "")
	f.send(20, renameAmount)
	f.send(900, nil)
	f.want("renamed amount_net amount_total gone")
	f.Accept(f.Events[0], "ann", f.now)
	f.send(300, nil)
	f.want("renamed amount_net amount_total accepted")
}

func TestProducersWithoutAProfileOfTheirOwnAreNotSaidToBePaused(t *testing.T) {
	f := newFeed(t, 0, withPolicy("{drift_rules: [{action: pause}]}"))
	f.producer = profile.Other
	f.send(20, renameAmount)
	if found := f.Events[0].Finding(); len(f.Paused()) > 0 || !strings.Contains(found.Summary, "not paused") {
		t.Errorf("finding %+v", found)
	}
}
