package config

import (
	"fmt"
	"testing"
	"time"
)

func TestDatesChooseTheMode(t *testing.T) {
	date := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	rollout := &Rollout{Started: date.AddDate(0, -1, 0), Ends: date, Topics: []string{"_schemas", "old"}}
	for _, tc := range []struct {
		text    string
		rollout *Rollout
		topic   string
		// want is the mode just before the date, and at it.
		want string
	}{
		{"{}", nil, "old", "observe observe"},
		{"{}", rollout, "old", "observe enforce"},
		{"{}", rollout, "new", "enforce enforce"},
		{"{}", rollout, "_schemas", "off off"},
		{"{}", rollout, "new-changelog", "off off"},
		{"defaults: {mode: observe}", rollout, "old", "observe enforce"},
		{"defaults: {mode: 'off'}", rollout, "old", "off off"},
		{"topics: [{match: old, mode: observe}]", rollout, "old", "observe observe"},
		{"topics: [{match: old, mode: enforce}]", rollout, "old", "enforce enforce"},
		{"topics: [{match: new, enforce_from: 2028-01-01}]", rollout, "new", "observe observe"},
		{"overrides: [{match: '*', mode: observe}]", rollout, "old", "observe observe"},
		{"defaults: {mode: enforce, enforce_from: 2027-03-01}", nil, "old", "observe enforce"},
		{"topics: [{match: '*', mode: observe, enforce_from: 2027-03-01}]", nil, "old", "observe enforce"},
		{"topics: [{match: '*', enforce_from: 2027-03-01}]", nil, "_schemas", "off off"},
	} {
		rules := mustParse(t, tc.text).Rules
		rules.Rollout = tc.rollout
		before, after := rules.Resolve(tc.topic, nil, date.Add(-1)), rules.Resolve(tc.topic, nil, date)
		if got := fmt.Sprint(before.Mode, " ", after.Mode); got != tc.want {
			t.Errorf("%s under %s: got %s, want %s", tc.topic, tc.text, got, tc.want)
		}
	}
}
