package incident

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

func TestOwnersAreWarnedThreeTimesAndNeverWoken(t *testing.T) {
	date := monday.AddDate(0, 0, 20)
	settings := config.Rules{Defaults: contract.Policy{EnforceFrom: date}}
	w, idle := Evaluator{Health: Health{Topic: "clicks", Arrivals: Arrivals{LastSeen: monday}}}, Evaluator{}
	var open Tracked
	var got []string
	for now := monday; !now.After(date); now = now.Add(time.Hour) {
		rules := TopicRules{Policy: settings.Resolve("clicks", nil, now)}
		findings := w.Evaluate(rules, now, nil)
		if len(findings) == 0 && open.Opened.IsZero() {
			continue
		}
		if news := open.Review(findings, rules, &w, now, 0).Notify; news != "" {
			got = append(got, fmt.Sprint(date.Sub(now).Hours()/24, " ", news, " ", open.Severity))
		}
		rules.Contracts = []*contract.Contract{{}}
		if spared := append(w.evaluateDeadline(rules, now), idle.evaluateDeadline(TopicRules{Policy: rules.Policy}, now)...); len(spared) > 0 {
			t.Fatalf("a topic with nothing to lose is warned: %v", spared)
		}
	}
	if want := []string{"14 opened warning", "7 updated warning", "1 updated warning", "0 resolved warning"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestForecasts(t *testing.T) {
	var w Evaluator
	send := func(producer string, at time.Duration, bad int64) {
		e := tally.Entry{Key: tally.Key{Producer: producer}, Sum: tally.Sum{Accepted: 1, Flagged: bad}, LastSeen: monday.Add(at)}
		e.Revision = 1
		if at > 0 {
			e.Revision = 2
		}
		if bad > 0 {
			e.Causes = []tally.Cause{{Code: validate.CodeRequired, Field: "id", Records: bad}}
		}
		w.Add(TopicRules{Policy: config.Effective{Policy: contract.Policy{NullWindow: time.Hour}}, Revisions: map[string]uint64{"": e.Revision}}, e, e.LastSeen)
	}
	send("gone", -time.Minute, 5)
	send("repaired", -time.Minute, 5)
	send("repaired", time.Minute, 0)
	send("wrong", -time.Minute, 5)
	send("wrong", time.Minute, 2)
	for hasContract, want := range map[bool][]string{
		true:  {"gone untested 0 []", "repaired ready 0 []", "wrong some_blocked 2 [required at id]"},
		false: {"gone all_blocked 0 [no_contract]", "repaired all_blocked 0 [no_contract]", "wrong all_blocked 0 [no_contract]"},
	} {
		rules := TopicRules{Revisions: map[string]uint64{"": 2}}
		if hasContract {
			rules.Contracts = []*contract.Contract{{}}
		}
		var got []string
		for _, f := range w.Forecasts(rules, monday) {
			got = append(got, fmt.Sprintf("%s %s %d %v", f.Producer, f.Outlook, f.Blocked, f.Causes))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if rules := (TopicRules{Policy: config.Effective{Pending: true, Policy: contract.Policy{EnforceFrom: monday.Add(time.Hour)}}, Contracts: []*contract.Contract{{}}, Revisions: map[string]uint64{"": 2}}); len(w.evaluateDeadline(rules, monday)) != 1 {
		t.Error("the owner of records that break their contract is not warned")
	}
}
